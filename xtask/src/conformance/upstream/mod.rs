//! `arith`, `scf`, `memref` and `math`: the corpus's kernels, kernels of our own from `linalg`,
//! and every op on edge values. `mlir-runner` is the judge of the last two.

mod checks;
mod edges;
pub mod linalg;
pub mod mlir;

use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{Case, compiles_strictly, sanitized_run};
use crate::process::Run;
use crate::tools;

pub fn run(corpus: &Path) -> Result<Vec<Case>> {
    let from_corpus = |file: &Path| gives(file, &tools::read(&file.with_extension("expected"))?);
    let files = tools::files(&corpus.join("upstream"), ".mlir")?;
    let mut cases: Vec<Case> =
        files.par_iter().map(|file| Case::new(tools::stem(file), from_corpus(file))).collect();
    for file in linalg::kernels()? {
        let case = |&(name, passes): &(&str, &[&str])| {
            Case::new(format!("{} ({name})", tools::stem(&file)), from_linalg(&file, passes))
        };
        cases.par_extend(linalg::PIPELINES.par_iter().map(case));
    }
    cases.extend(edges::run());
    Ok(cases)
}

fn from_linalg(kernel: &Path, passes: &[&str]) -> Result<()> {
    let file = tempfile::Builder::new().suffix(".mlir").tempfile()?;
    linalg::bufferise(kernel, passes, file.path())?;
    gives(file.path(), &mlir::run(file.path(), &[], "i64")?)
}

/// The C for `file` passes the strict flags, and its `@main` returns `checksum` under the sanitizers.
fn gives(file: &Path, checksum: &str) -> Result<()> {
    compiles_strictly(file)?;
    let printed = sanitized_run(file)?.arg("--function=main").succeed()?;
    let (printed, expected) = (printed.trim(), format!("result[0]: i64={}", checksum.trim()));
    ensure!(printed == expected, "printed '{printed}', not '{expected}'");
    Ok(())
}
