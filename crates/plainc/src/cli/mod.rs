//! The command line: its subcommands, and the files and processes that they touch.

mod chunks;
mod expectations;
mod input;
mod mlir_translate;
mod options;
mod output;
mod report;
mod run;
mod signals;
mod threads;
mod translate;
mod types;

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use report::Format;

const AFTER_HELP: &str = "\
Examples:
  plainc emit model.mlir -o model.c --header model.h
  plainc run model.mlir --function=predict --input=@digit.npy
  plainc --mlir-to-cpp kernel.mlir -o kernel.cpp    (in place of mlir-translate)

Exit status: 0 done, 1 the input was refused or the call failed, 2 wrong usage.";

/// Turns MLIR (TOSA, linalg, affine, vector, scf, EmitC or IREE's VM) into plain C.
#[derive(Parser)]
#[command(name = "plainc", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// How errors and warnings are shown on standard error
    #[arg(long, global = true, value_name = "FORMAT", value_enum, default_value_t)]
    #[arg(help_heading = "Diagnostics")]
    diagnostic_format: Format,
}

#[derive(Subcommand)]
enum Command {
    Emit(translate::Emit),
    Check(translate::Check),
    Print(translate::Print),
    Run(run::Args),
    #[command(flatten)]
    Types(types::Command),
    /// Print the script that lets a shell complete plainc's arguments
    #[command(after_help = "Example:\n  source <(plainc completions bash)")]
    Completions {
        /// The shell to print it for
        shell: clap_complete::Shell,
    },
}

pub fn main(args: Vec<OsString>) -> ExitCode {
    let Cli { command, diagnostic_format: format } = match mlir_translate::recognise(&args) {
        Some(cli) => cli,
        None => Cli::parse_from(args),
    };
    execute(&command, format).map_or_else(|error| format.fail(&error), |()| ExitCode::SUCCESS)
}

fn execute(command: &Command, format: Format) -> Result<()> {
    if !matches!(command, Command::Types(_) | Command::Completions { .. }) {
        threads::start();
    }
    match command {
        Command::Emit(args) => args.run(format),
        Command::Check(args) => args.run(format),
        Command::Print(args) => args.run(format),
        Command::Run(args) => args.run(format),
        Command::Types(command) => output::print(&types::run(command)?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "plainc", &mut script);
            output::print(&String::from_utf8(script)?)
        }
    }
}
