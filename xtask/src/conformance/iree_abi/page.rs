//! Runs a page of the manual whose commands need more than a C compiler.

use std::{env, fs};

use anyhow::{Context, Result, ensure};

use crate::process::Run;
use crate::tools;

/// Writes each block with a `title="NAME"` to that file, and runs the `$` lines of each `console`
/// block. Its other lines must be what those print, with `...` for any text.
pub fn check(page: &str, variables: &[(&str, &str)]) -> Result<()> {
    let (text, dir) = (tools::read(&tools::root().join(page))?, tempfile::tempdir()?);
    let first = tools::plainc()?.parent().map(Into::into);
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(first.into_iter().chain(env::split_paths(&path)))?;
    let mut sessions = 0;
    for block in text.split("\n```").skip(1).step_by(2) {
        let (opening, body) = block.split_once('\n').context("a block is empty")?;
        if let Some(name) = opening.split('"').nth(1) {
            fs::write(dir.path().join(name), format!("{body}\n"))?;
        } else if opening == "console" {
            let script: Vec<&str> = body.lines().filter_map(|it| it.strip_prefix("$ ")).collect();
            let mut shell = tools::peer("sh")?;
            shell.current_dir(&dir).env("PATH", &path).envs(variables.iter().copied());
            let output =
                shell.arg("-ec").arg(format!("exec 2>&1\n{}", script.join("\n"))).succeed()?;
            let expected: Vec<&str> = body.lines().filter(|it| !it.starts_with("$ ")).collect();
            let fits = |(line, pattern): (&str, &&str)| match pattern.split_once("...") {
                Some((start, end)) => line.starts_with(start) && line.ends_with(end),
                None => line == *pattern,
            };
            let agrees =
                output.lines().count() == expected.len() && output.lines().zip(&expected).all(fits);
            ensure!(agrees, "{}\nprinted:\n{output}", script.join("\n"));
            sessions += 1;
        }
    }
    ensure!(sessions > 0, "{page} shows no commands");
    Ok(())
}
