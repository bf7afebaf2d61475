//! VM modules whose exports test themselves, under the standalone ABI.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;

use super::{Case, compiles_strictly, sanitized_run};
use crate::process::Run;
use crate::tools;

pub fn run_iree_tests(corpus: &Path) -> Result<Vec<Case>> {
    run_folder(&corpus.join("iree-vm"))
}

pub fn run_pitfalls(corpus: &Path) -> Result<Vec<Case>> {
    run_folder(&corpus.join("pitfalls/vm"))
}

fn run_folder(dir: &Path) -> Result<Vec<Case>> {
    Ok(run_files(&tools::files(dir, ".mlir")?, run_standalone))
}

fn run_standalone(file: &Path, text: &str) -> Result<String> {
    compiles_strictly(file)?;
    let mut command = sanitized_run(file)?;
    if text.contains("@yieldable_test.") {
        let host = tools::root().join("xtask/src/conformance/yieldable_test.c");
        command.args(["--prefix=tested", "--link"]).arg(host);
    }
    command.arg("--all").succeed()
}

/// One case for each test that `files` export. `run` takes a file and its text, and gives a line
/// for each export, as `plainc run --all` does. A module that does not compile cleanly, or that
/// crashes or leaks, fails as a whole.
pub(super) fn run_files(
    files: &[PathBuf],
    run: impl Fn(&Path, &str) -> Result<String> + Sync,
) -> Vec<Case> {
    let cases = |file: &PathBuf| {
        let cases = tools::read(file).and_then(|text| judge(file, &text, &run(file, &text)?));
        cases.unwrap_or_else(|error| vec![Case::new(tools::stem(file), Err(error))])
    };
    files.par_iter().flat_map(cases).collect()
}

fn judge(file: &Path, text: &str, output: &str) -> Result<Vec<Case>> {
    let outcomes: HashMap<_, _> = output.lines().filter_map(|line| line.split_once(": ")).collect();
    let case = |name: &str| {
        let outcome = match (name.starts_with("fail_"), outcomes.get(name)) {
            (false, Some(&"ok")) => Ok(()),
            (true, Some(outcome)) if outcome.starts_with("error: ") => Ok(()),
            (_, outcome) => Err(anyhow!("{}", outcome.unwrap_or(&"it was not run"))),
        };
        Case::new(format!("{}: {name}", tools::stem(file)), outcome)
    };
    let cases: Vec<Case> = exported_tests(text).map(case).collect();
    ensure!(!cases.is_empty(), "it exports no test");
    Ok(cases)
}

/// The names are read from the text, so that an export which plainc loses is missed.
pub(super) fn exported_tests(text: &str) -> impl Iterator<Item = &str> {
    let exports = text.lines().filter_map(|line| line.trim().strip_prefix("vm.export @"));
    let names = exports.filter_map(|rest| match rest.split_once("as(\"") {
        Some((_, alias)) => alias.split('"').next(),
        None => rest.split_whitespace().next(),
    });
    names.filter(|name| name.starts_with("test_") || name.starts_with("fail_"))
}
