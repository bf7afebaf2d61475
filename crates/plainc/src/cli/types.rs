//! `plainc type`, `plainc mangle` and `plainc demangle`.

use anyhow::{Result, bail};

/// The subcommands that deal in types.
#[derive(clap::Subcommand)]
pub enum Command {}

/// Runs `command`, and returns the text for standard output.
pub fn run(_command: &Command) -> Result<String> {
    bail!("not written yet")
}
