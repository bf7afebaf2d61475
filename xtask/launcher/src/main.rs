//! What `cargo xtask` runs. It has no dependencies, so each task waits only for the build that it needs.

use std::env;
use std::process::{Command, ExitCode};

const MANIFEST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../Cargo.toml");

fn main() -> std::io::Result<ExitCode> {
    let args: Vec<_> = env::args_os().skip(1).collect();
    let build: &[&str] = match args.first().and_then(|task| task.to_str()) {
        // A first use should not wait for the other tasks, or for an optimised build.
        Some("emit") if env::var_os("PLAINC").is_none() => &["--package=plainc", "--bin=plainc"],
        // The evaluator of random programs is too slow without optimisation.
        Some("fuzz") => &["--package=xtask", "--release"],
        _ => &["--package=xtask"],
    };
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.args(["run", "--quiet", "--manifest-path", MANIFEST]).args(build).arg("--").args(args);
    Ok(cargo.status()?.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}
