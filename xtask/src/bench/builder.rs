//! The builder route, from the first op to the finished C file, beside `mlir-translate` reading
//! the same module as text.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Goal, Scope, cost, inputs};
use crate::process::Run;
use crate::table::Table;
use crate::tools;

const EXAMPLE: &str = "many_functions";

pub fn run(_: &Scope) -> Result<Vec<Goal>> {
    let mut build = tools::cargo();
    ensure!(
        build
            .args(["build", "--release", "-p", "plainc", "--example", EXAMPLE])
            .status()?
            .success()
    );
    let dir = tempfile::tempdir()?;
    let (text, output) = (dir.path().join("module.mlir"), dir.path().join("out.c"));
    fs::write(&text, inputs::emitc::functions(2500))?;

    let example = tools::target_dir()?.join("release/examples").join(EXAMPLE);
    let (mut builder, mut peer) = (Command::new(example), tools::peer("mlir-translate-22")?);
    builder.arg(&output).succeed()?;
    let calls = || anyhow::Ok(tools::read(&output)?.matches("= mix(").count());
    let our_calls = calls()?;
    peer.arg("--mlir-to-cpp").arg(&text).arg("-o").arg(&output);
    let [ours, theirs] = cost::compare([&mut builder, &mut peer], &output)?;
    ensure!(our_calls == calls()?, "the example no longer builds the module that the peer reads");

    let mut table = Table::new(&["route", "ms", "MB"]);
    for (route, cost) in [("plainc's builder", ours), ("mlir-translate", theirs)] {
        table.row([route.to_owned(), cost.milliseconds(), cost.megabytes()]);
    }
    println!("{table}");
    let speed = theirs.time.div_duration_f64(ours.time);
    Ok(vec![Goal::at_least("speed over mlir-translate, 2,500 functions", speed, 10.0)])
}
