//! Builds and runs C for plainc's own tests, under the strict flags.
//!
//! `CC` and `CFLAGS` choose another compiler or add flags, such as the sanitizers.

mod toolchain;

use std::fs;
use std::path::Path;
use std::process::{Command, Output};

use anyhow::{Result, ensure};

pub use toolchain::Toolchain;

/// What the C program in `source` prints.
///
/// # Panics
///
/// If it draws a warning, or does not exit with 0.
#[track_caller]
pub fn run(source: &str) -> String {
    run_with(source, &[])
}

/// [`run`], with more flags for the compiler.
#[track_caller]
pub fn run_with(source: &str, flags: &[&str]) -> String {
    let build_and_run = || {
        let folder = tempfile::tempdir()?;
        build(folder.path(), source, &[flags, &["-lm", "-o", "program"]].concat())?;
        succeed(&mut Command::new(folder.path().join("program")))
    };
    match build_and_run() {
        Ok(printed) => printed,
        Err(error) => panic!("{error:#}\n{source}"),
    }
}

/// Compiles `source` without linking it. The error has what the compiler said.
pub fn compile(source: &str, flags: &[&str]) -> Result<()> {
    build(tempfile::tempdir()?.path(), source, &[flags, &["-c"]].concat())
}

fn build(folder: &Path, source: &str, flags: &[&str]) -> Result<()> {
    fs::write(folder.join("program.c"), source)?;
    succeed(Toolchain::c()?.compiler().current_dir(folder).arg("program.c").args(flags)).map(drop)
}

/// What `command` prints. Any exit status but 0 is an error that shows all its output.
pub fn succeed(command: &mut Command) -> Result<String> {
    let Output { status, stdout, stderr } = command.output()?;
    let (stdout, stderr) = (String::from_utf8_lossy(&stdout), String::from_utf8_lossy(&stderr));
    ensure!(status.success(), "{}: {status}\n{stdout}{stderr}", show(command));
    Ok(stdout.into_owned())
}

/// A command's words. Unlike `Debug`, this leaves out the environment, which does not belong in a log.
pub fn show(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ")
}
