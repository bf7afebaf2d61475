//! Development chores for plainc.

mod bench;
mod conformance;
mod driver;
mod fuzz;
mod iree_runtime;
mod models;
mod npy;
mod op_reference;
mod package;
mod process;
mod table;
mod tools;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;

/// Development chores for plainc.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run `plainc emit`, optimised, from this checkout.
    #[command(disable_help_flag = true)]
    Emit {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        args: Vec<OsString>,
    },
    /// Check plainc against a corpus and against peer tools.
    Conformance(conformance::Args),
    /// Measure plainc and the C it prints, beside peer tools.
    Bench(bench::Args),
    /// Test plainc on random programs.
    Fuzz(fuzz::Args),
    /// Write docs/ops.md from the op tables.
    Ops(op_reference::Args),
    /// Package and install plainc as its users do, and try the results.
    PackageCheck,
}

fn main() -> Result<ExitCode> {
    match Task::parse() {
        Task::Emit { args } => return emit(&args),
        Task::Conformance(args) => return conformance::run(&args),
        Task::Bench(args) => return bench::run(&args),
        Task::Fuzz(args) => fuzz::run(&args)?,
        Task::Ops(args) => op_reference::run(&args)?,
        Task::PackageCheck => package::run()?,
    }
    Ok(ExitCode::SUCCESS)
}

fn emit(args: &[OsString]) -> Result<ExitCode> {
    let status = Command::new(tools::plainc()?).arg("emit").args(args).status()?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}
