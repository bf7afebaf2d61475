//! Translates a batch of programs, builds and runs the C, and says what went wrong.

use std::path::Path;
use std::{fs, slice};

use anyhow::Result;

use super::config::Config;
use super::eval::Expected;
use super::model::{Dialect, Program, Window};
use super::print;
use crate::process::Run;
use crate::{driver, tools};

/// A program and what it must do.
pub type Case = (Program, Expected);

#[derive(Debug)]
pub struct Failure {
    /// The program's place in its batch, if it is known.
    pub case: Option<usize>,
    /// A few words that failures with one cause tend to share.
    pub symptom: String,
    pub detail: String,
}

pub const WRONG_RESULT: &str = "wrong result";

pub fn text(cases: &[Case]) -> String {
    print::module(&cases.iter().map(|(program, _)| program).collect::<Vec<_>>())
}

/// Checks `cases`, which share a dialect, as one module.
pub fn check(cases: &[Case], config: &Config) -> Result<Vec<Failure>> {
    let all: Vec<usize> = (0..cases.len()).collect();
    let folder = tempfile::tempdir()?;
    let translate = |which: &[usize]| translate(folder.path(), cases, which, config);
    let build_and_run =
        |which: &[usize], c: &str| build_and_run(folder.path(), cases, which, c, config);
    let whole = match translate(&all)? {
        Ok(c) => return build_and_run(&all, &c),
        Err(failure) => failure,
    };
    let (mut failures, mut rest) = (Vec::new(), Vec::new());
    for case in all {
        match translate(slice::from_ref(&case))? {
            Ok(_) => rest.push(case),
            Err(failure) => failures.push(Failure { case: Some(case), ..failure }),
        }
    }
    if failures.is_empty() {
        failures.push(whole);
    } else if !rest.is_empty() {
        match translate(&rest)? {
            Ok(c) => failures.extend(build_and_run(&rest, &c)?),
            Err(failure) => failures.push(failure),
        }
    }
    Ok(failures)
}

/// The C for all of `cases`, if they translate.
pub fn c_of(cases: &[Case], config: &Config) -> Result<Option<String>> {
    let all = Vec::from_iter(0..cases.len());
    Ok(translate(tempfile::tempdir()?.path(), cases, &all, config)?.ok())
}

/// The C for the cases `which`, which is left in `folder` too.
fn translate(
    folder: &Path,
    cases: &[Case],
    which: &[usize],
    config: &Config,
) -> Result<Result<String, Failure>> {
    let text = print::module(&which.iter().map(|&case| &cases[case].0).collect::<Vec<_>>());
    fs::write(folder.join("in.mlir"), text)?;
    let ran = (config.translator)(folder, &config.options(cases[0].0.dialect))?;
    if ran.status.success() {
        return tools::read(&folder.join("out.c")).map(Ok);
    }
    let detail = format!("{}\n{}", ran.stderr.trim(), ran.status);
    // A panic's first line says only where it was.
    let message = detail.lines().find(|line| !line.contains("panicked at")).unwrap_or_default();
    Ok(Err(Failure { case: None, symptom: symptom(message), detail }))
}

/// `line` without the names and numbers that vary from one program to the next.
fn symptom(line: &str) -> String {
    let unquoted = line.split(['\'', '`']).step_by(2).flat_map(str::split_whitespace);
    let words = unquoted.filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    words.take(12).collect::<Vec<_>>().join(" ")
}

fn build_and_run(
    folder: &Path,
    cases: &[Case],
    which: &[usize],
    c: &str,
    config: &Config,
) -> Result<Vec<Failure>> {
    let functions = include_str!("host/functions.h");
    let (prefix, calls, macros) = match cases[0].0.dialect {
        Dialect::Vm => ("fuzz_", include_str!("host/vm.h"), ""),
        Dialect::EmitC => ("", functions, "#define DIGEST uint64_t"),
        Dialect::Upstream => ("", functions, "#define DIGEST int64_t"),
        Dialect::Tensor => ("fuzz_", functions, "#define DIGEST int64_t\n#define TENSORS"),
    };
    let entries = String::from_iter(which.iter().map(|&case| {
        let entry = format!("{prefix}p{}", cases[case].0.seed);
        let hook = Some(format!("{entry}_hook")).filter(|hook| c.contains(hook));
        format!(" X({entry}, {})", hook.as_deref().unwrap_or("NULL"))
    }));
    for (name, text) in [
        ("programs.h", &*format!("{macros}\n#define PROGRAMS(X){entries}\n")),
        ("calls.h", calls),
        ("opaque.h", include_str!("host/opaque.h")),
        ("startup.h", driver::STARTUP),
        ("host.c", include_str!("host/main.c")),
    ] {
        fs::write(folder.join(name), text)?;
    }
    let mut compiler = config.compiler();
    let built = compiler
        .args(["host.c", "-o", "host", "-lm"])
        .env("LC_ALL", "C")
        .current_dir(folder)
        .finish()?;
    let mut failures = complaints(&built.stderr, c, cases);
    if failures.is_empty() && !(built.status.success() && built.stderr.is_empty()) {
        failures.push(Failure { case: None, symptom: "no build".into(), detail: built.stderr });
    }
    if built.status.success() {
        failures.extend(run(folder, cases, which, config)?);
    }
    Ok(failures)
}

/// The compiler's warnings and errors about `c`, each laid to the program that it points into, or
/// that the code there was inlined into.
fn complaints(stderr: &str, c: &str, cases: &[Case]) -> Vec<Failure> {
    let named_in = |line: &str| {
        let digits = |rest: &str| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        let mut seeds = line.split('p').skip(1).filter_map(digits);
        seeds.find_map(|seed: u64| cases.iter().position(|case| case.0.seed == seed))
    };
    let complaint = |(before, line): (&str, &str)| {
        let is_complaint = line.contains("warning:") || line.contains("error:");
        let (_, place) = line.split_once("out.c:").filter(|_| is_complaint)?;
        let above: Vec<&str> = c.lines().take(place.split(':').next()?.parse().ok()?).collect();
        let headings = above.iter().copied().rev().filter(|line| !line.starts_with(' '));
        let inliner = Some(before).filter(|before| before.contains("inlined from"));
        let case = inliner.into_iter().chain(headings).find_map(named_in);
        let flag = line.rsplit_once(" [-W").map(|(_, flag)| format!("[-W{flag}"));
        let symptom = flag.unwrap_or_else(|| symptom(place));
        Some(Failure { case, symptom, detail: format!("{line}\n{}", above.last()?) })
    };
    [""].into_iter().chain(stderr.lines()).zip(stderr.lines()).filter_map(complaint).collect()
}

/// Runs the host, and starts it again after each program that ends it.
fn run(folder: &Path, cases: &[Case], which: &[usize], config: &Config) -> Result<Vec<Failure>> {
    let (mut failures, mut next) = (Vec::new(), 0);
    while next < which.len() {
        let calls = (next..which.len()).flat_map(|place| encode(place, &cases[which[place]].0));
        fs::write(folder.join("calls"), calls.collect::<Vec<u8>>())?;
        let ran = config.runner(&folder.join("host"))?.current_dir(folder).finish()?;
        let mut lines = ran.stdout.lines();
        let mut finished = 0;
        for &case in &which[next..] {
            let wanted = [&cases[case].1.lines[..], &["leaked=0".to_owned()]].concat();
            let got: Vec<&str> = lines.by_ref().take(wanted.len()).collect();
            if got.len() < wanted.len() {
                break;
            }
            if let Some(call) = got.iter().zip(&wanted).position(|(got, wanted)| got != wanted) {
                let symptom =
                    if call + 1 == wanted.len() { "leak" } else { WRONG_RESULT }.to_owned();
                let detail = format!(
                    "call {call} should give {}\n         but gave {}",
                    wanted[call], got[call]
                );
                failures.push(Failure { case: Some(case), symptom, detail });
            }
            finished += 1;
        }
        next += finished;
        if next < which.len() || !ran.status.success() || !ran.stderr.is_empty() {
            let report = ran
                .stderr
                .lines()
                .find(|line| line.contains("runtime error") || line.contains("ERROR"));
            let symptom = report.map_or_else(|| ran.status.to_string(), symptom);
            failures.push(Failure { case: which.get(next).copied(), symptom, detail: ran.stderr });
            next += 1;
        }
    }
    Ok(failures)
}

/// A program's memory and calls, as `host/main.c` reads them.
fn encode(place: usize, program: &Program) -> Vec<u8> {
    let word = |word: usize| (word as u64).to_ne_bytes();
    let mut bytes = [place, program.memory.len(), program.calls.len()].map(word).concat();
    bytes.extend(&program.memory);
    let outputs = program.output_sizes();
    for call in &program.calls {
        bytes.extend(call.numbers.iter().flat_map(|number| number.bits.to_ne_bytes()));
        for window in call.windows {
            let words = match window {
                Window::Null => [0, 0, 0],
                Window::Again(earlier) => [1, earlier, 0],
                Window::Bytes { start, length, writable } => {
                    [2 + usize::from(writable), start, length]
                }
            };
            bytes.extend(words.map(word).concat());
        }
        bytes.extend([0, 1].map(|output| word(outputs.get(output).copied().unwrap_or(0))).concat());
    }
    bytes
}
