//! `cargo xtask conformance`: checks plainc against a corpus and against peer tools.

mod bytecode;
pub mod check_lines;
mod emitc;
mod examples;
mod firmware;
mod iree_abi;
mod mlperf_tiny;
mod models;
mod opencl;
mod pin;
mod real_files;
mod spir;
mod tensors;
pub mod upstream;
mod vm;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use anyhow::{Context, Result, anyhow};
use clap::builder::PossibleValuesParser;

use crate::process::Run;
use crate::table::Table;
use crate::tools::{self, COMPILERS, SANITIZE, STRICT};

/// Runs on the corpus at the given absolute path. An error counts as one failed case.
type Suite = fn(&Path) -> Result<Vec<Case>>;

const SUITES: &[(&str, Suite)] = &[
    ("models", models::run),
    ("emitc-22", emitc::run_22),
    ("emitc-17", emitc::run_17),
    ("emitc-pitfalls", emitc::run_pitfalls),
    ("iree-vm", vm::run_iree_tests),
    ("vm-pitfalls", vm::run_pitfalls),
    ("iree-abi", iree_abi::run),
    ("firmware", firmware::run),
    ("upstream", upstream::run),
    ("faults", |corpus| check_lines::run(&corpus.join("faults"))),
    ("printed", |corpus| check_lines::run(&corpus.join("printed"))),
    ("everyday", |corpus| check_lines::run(&corpus.join("everyday"))),
    ("linalg", |corpus| tensors::run(&corpus.join("linalg"))),
    ("onnx", |corpus| tensors::run(&corpus.join("onnx"))),
    ("tosa", |corpus| tensors::run(&corpus.join("tosa"))),
    ("mlperf-tiny", mlperf_tiny::run),
    ("real-files", real_files::run),
    ("bytecode", bytecode::run),
    ("spir", spir::run),
    ("pin", pin::run),
    ("opencl", opencl::run),
    ("examples", examples::run),
];

#[derive(clap::Args)]
pub struct Args {
    /// The corpus: the folder that holds models, emitc-22, iree-vm and the rest.
    dir: PathBuf,
    /// Run only these suites.
    #[arg(long, value_name = "SUITE", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(SUITES.iter().map(|suite| suite.0)))]
    only: Vec<String>,
    /// Name the cases that pass too.
    #[arg(short, long)]
    verbose: bool,
}

/// One check and its outcome.
pub struct Case {
    name: String,
    outcome: Result<()>,
}

impl Case {
    pub fn new(name: impl Into<String>, outcome: Result<()>) -> Self {
        Self { name: name.into(), outcome }
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let corpus = args.dir.canonicalize();
    let corpus = corpus.with_context(|| format!("no corpus at {}", args.dir.display()))?;
    tools::plainc()?;
    let mut table = Table::new(&["suite", "passed", "failed", "seconds"]);
    let (mut all_passed, mut all_failed) = (0, 0);
    for &(name, suite) in SUITES {
        if !args.only.is_empty() && !args.only.iter().any(|only| only == name) {
            continue;
        }
        let start = Instant::now();
        let cases = run_suite(suite, &corpus);
        for case in &cases {
            match &case.outcome {
                Ok(()) if args.verbose => println!("ok {name}/{}", case.name),
                Ok(()) => {}
                Err(error) => println!("FAILED {name}/{}: {error:#}\n", case.name),
            }
        }
        let passed = cases.iter().filter(|case| case.outcome.is_ok()).count();
        let failed = cases.len() - passed;
        let seconds = format!("{:.1}", start.elapsed().as_secs_f64());
        table.row([name.to_owned(), passed.to_string(), failed.to_string(), seconds]);
        all_passed += passed;
        all_failed += failed;
    }
    println!("{table}\n{all_passed} passed, {all_failed} failed");
    Ok(if all_failed == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn run_suite(suite: Suite, corpus: &Path) -> Vec<Case> {
    match suite(corpus) {
        Ok(cases) if cases.is_empty() => vec![Case::new("setup", Err(anyhow!("no case ran")))],
        Ok(cases) => cases,
        Err(error) => vec![Case::new("setup", Err(error))],
    }
}

/// Checks that the C for `file` passes the strict flags with every compiler, just as printed.
fn compiles_strictly(file: &Path) -> Result<()> {
    compiles_strictly_at(file, "-O2")
}

fn compiles_strictly_at(file: &Path, level: &str) -> Result<()> {
    let dir = tempfile::tempdir()?;
    tools::plainc_on("emit", file)?.arg("-o").arg(dir.path().join("out.c")).succeed()?;
    for compiler in COMPILERS {
        // Some of gcc's warnings come from its optimiser. All of clang's come from its front end.
        let depth: &[&str] = if compiler == "gcc" { &[level, "-S"] } else { &["-fsyntax-only"] };
        let mut command = tools::peer(compiler)?;
        command.current_dir(&dir).args(STRICT).args(depth).arg("out.c").succeed()?;
    }
    Ok(())
}

/// A target, and the flags that build one branch of its C for this machine.
type Tuning = (&'static str, &'static [&'static str]);

const UNTUNED: Tuning = ("generic", &[]);

/// The last is the plain branch of the primitives for 16-bit halves.
const TUNINGS: [Tuning; 3] = [
    ("x86-64-v3", &["-march=x86-64-v3"]),
    ("x86-64-v3", &["-march=x86-64-v3", "-DPC_AVX512=0"]),
    ("cortex-m4", &[]),
];

/// `plainc run FILE`, set to build under the strict flags and the sanitizers.
fn sanitized_run(file: &Path) -> Result<Command> {
    tuned_run(file, UNTUNED)
}

fn tuned_run(file: &Path, (target, flags): Tuning) -> Result<Command> {
    let mut command = tools::plainc_on("run", file)?;
    command.args(["--target", target]);
    command.env("CC", "gcc").env("CFLAGS", [&STRICT[..], &SANITIZE, flags].concat().join(" "));
    Ok(command)
}
