//! `cargo xtask bench`: measures plainc and the C it prints, beside peer tools in the same run.

mod builder;
mod cost;
mod costs;
mod generated;
mod inputs;
mod networks;
mod polybench;
mod product;
mod scaling;
mod split;
mod tensors;
mod translation;
mod upstream;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;

use crate::table::Table;
use crate::tools;

/// Prints its tables, and says how it stands to its goals.
type Benchmark = fn(&Scope) -> Result<Vec<Goal>>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("vm", translation::run_vm),
    ("emitc", translation::run_emitc),
    ("builder", builder::run),
    ("split", split::run),
    ("scaling", scaling::run),
    ("generated", generated::run),
    ("upstream", upstream::run),
    ("linalg", tensors::run),
    ("costs", costs::run),
    ("polybench", polybench::run),
    ("product", product::run),
    ("cortex-m4", networks::cortex_m4::run),
    ("litert", networks::host::run_litert),
    ("untuned", networks::host::run_untuned),
    ("onnx", networks::host::run_onnx),
    ("encoder", networks::host::run_encoder),
];

/// Programs that are compared take turns this often, and the best time of each counts.
const ROUNDS: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// The corpus that holds the models and kernels [default: ../shared/corpus, from the checkout]
    dir: Option<PathBuf>,
    /// Run only these benchmarks.
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(BENCHMARKS.iter().map(|bench| bench.0)))]
    only: Vec<String>,
    /// Run only the kernels and networks whose names contain one of these.
    #[arg(long, value_name = "TEXT", value_delimiter = ',')]
    case: Vec<String>,
    /// Tune networks only for these targets.
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(plainc::Target::ALL.map(|target| target.name)))]
    target: Vec<String>,
}

/// What the benchmarks run on.
pub struct Scope<'a> {
    /// The absolute path of the corpus.
    corpus: PathBuf,
    args: &'a Args,
}

impl Scope<'_> {
    /// The entries of `folder` that end in `suffix` and are asked for. A relative `folder` is in
    /// the corpus.
    fn files(&self, folder: impl AsRef<Path>, suffix: &str) -> Result<Vec<PathBuf>> {
        let (mut files, cases) =
            (tools::files(&self.corpus.join(folder), suffix)?, &self.args.case);
        files.retain(|file| {
            cases.is_empty() || cases.iter().any(|it| tools::stem(file).contains(it))
        });
        ensure!(!files.is_empty(), "--case matches nothing");
        Ok(files)
    }

    fn has_target(&self, name: &str) -> bool {
        self.args.target.is_empty() || self.args.target.iter().any(|target| target == name)
    }
}

/// A measured ratio, and the bound that it should keep.
pub struct Goal {
    what: String,
    measured: f64,
    bound: String,
    met: bool,
}

impl Goal {
    pub fn at_least(what: impl Into<String>, measured: f64, bound: f64) -> Self {
        Self { what: what.into(), measured, bound: format!(">= {bound}"), met: measured >= bound }
    }

    pub fn at_most(what: impl Into<String>, measured: f64, bound: f64) -> Self {
        Self { what: what.into(), measured, bound: format!("<= {bound}"), met: measured <= bound }
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let corpus = args.dir.clone().unwrap_or_else(|| tools::root().join("../shared/corpus"));
    let scope = Scope { corpus: std::path::absolute(corpus)?, args };
    tools::plainc()?;
    let mut table = Table::new(&["goal", "measured", "bound", "outcome"]);
    let mut all_met = true;
    for &(name, benchmark) in BENCHMARKS {
        if !args.only.is_empty() && !args.only.iter().any(|only| only == name) {
            continue;
        }
        println!("## {name}\n");
        let goals = benchmark(&scope).unwrap_or_else(|error| {
            println!("FAILED: {error:#}\n");
            all_met = false;
            Vec::new()
        });
        for Goal { what, measured, bound, met } in goals {
            let outcome = if met { "met" } else { "MISSED" };
            table.row([format!("{name}: {what}"), format!("{measured:.2}"), bound, outcome.into()]);
            all_met &= met;
        }
    }
    print!("## Goals\n\n{table}");
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The least that `time` gives for each of `sides`, which take turns.
fn quickest<Side: Copy, const N: usize>(
    sides: [Side; N],
    mut time: impl FnMut(Side) -> Result<f64>,
) -> Result<[f64; N]> {
    let mut best = [f64::INFINITY; N];
    for _ in 0..ROUNDS {
        for (best, side) in best.iter_mut().zip(sides) {
            *best = best.min(time(side)?);
        }
    }
    Ok(best)
}

fn geometric_mean(ratios: &[f64]) -> f64 {
    (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp()
}

/// Cells of a table, with two decimal places.
fn figures(numbers: impl IntoIterator<Item = f64>) -> impl Iterator<Item = String> {
    numbers.into_iter().map(|number| format!("{number:.2}"))
}
