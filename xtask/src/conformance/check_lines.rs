//! Corpus files that say how they are checked, with a bash command in a `// check:` line.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::Case;
use crate::process::{Run, excerpt};
use crate::tools::{self, SANITIZE, STRICT};

/// Checks every module in `folder`.
pub fn run(folder: &Path) -> Result<Vec<Case>> {
    let files = tools::files(folder, ".mlir")?;
    Ok(files.par_iter().map(|file| Case::new(tools::stem(file), check(file))).collect())
}

/// Runs the command of `file` in an empty folder, with the plainc under test first on `PATH`.
pub fn check(file: &Path) -> Result<()> {
    let text = tools::read(file)?;
    let command = text.lines().find_map(|line| line.strip_prefix("// check: "));
    let command = command.context("it has no `// check:` line")?;
    let (bin, dir) = (tempfile::tempdir()?, tempfile::tempdir()?);
    std::os::unix::fs::symlink(tools::plainc()?, bin.path().join("plainc"))?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let path = [bin.path().to_owned()].into_iter().chain(env::split_paths(&inherited));
    let mut bash = tools::peer("bash")?;
    bash.args(["-c", command]).current_dir(&dir).env("PATH", env::join_paths(path)?);
    bash.env("F", file).env("STRICT", STRICT.join(" "));
    let ran = bash.env("SAN", format!("-O1 {}", SANITIZE.join(" "))).finish()?;
    let promise = text.lines().next().unwrap_or_default();
    ensure!(ran.status.success(), "{}\n{promise}\n{command}\n{}", ran.status, excerpt(&ran.stderr));
    Ok(())
}
