//! MLIR's own tools, as the judge of what a program gives.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::process::Run;
use crate::tools;

/// From loops over memrefs to the LLVM dialect.
pub const TO_LLVM: &[&str] = &[
    "--expand-strided-metadata",
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
];

/// Runs `mlir-opt` with `passes` on `input`, to make `output`.
pub fn opt(input: &Path, passes: &[&str], output: &Path) -> Result<()> {
    let mut command = tools::peer("mlir-opt-22")?;
    command.arg(input).args(passes).arg("-o").arg(output).succeed().map(drop)
}

/// The library that MLIR's LLVM route calls to print and to copy memrefs.
pub fn runtime_library() -> Result<PathBuf> {
    let runner = tools::locate("mlir-runner-22")?.canonicalize()?;
    let install = runner.ancestors().nth(2).context("mlir-runner-22 is not in a bin folder")?;
    Ok(install.join("lib/libmlir_c_runner_utils.so.22.1"))
}

/// What `mlir-runner` prints after `passes`, for a `@main` whose type of `result` is `i64` or `void`.
pub fn run(input: &Path, passes: &[&str], result: &str) -> Result<String> {
    let lowered = tempfile::NamedTempFile::new()?;
    opt(input, &[passes, TO_LLVM].concat(), lowered.path())?;
    let mut runner = tools::peer("mlir-runner-22")?;
    runner.arg(lowered.path()).args([
        "-e",
        "main",
        "--entry-point-result",
        result,
        "--shared-libs",
    ]);
    runner.arg(runtime_library()?).succeed()
}
