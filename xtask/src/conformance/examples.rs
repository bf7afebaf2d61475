//! Uses of plainc that need a tool beyond the C compiler: `make` and `gdb`.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::Case;
use crate::process::Run;
use crate::tools;

const LOCATED: &str = r#"
func.func @main() -> i32 {
  %text = emitc.literal "\"stop here\"" : !emitc.ptr<!emitc.opaque<"const char">>
  emitc.call_opaque "puts"(%text) : (!emitc.ptr<!emitc.opaque<"const char">>) -> () loc("user.src":3:1)
  emitc.call_opaque "puts"(%text) : (!emitc.ptr<!emitc.opaque<"const char">>) -> () loc("user.src":17:5)
  %zero = arith.constant 0 : i32 loc("user.src":40:1)
  return %zero : i32 loc("user.src":40:1)
} loc("user.src":1:1)"#;

pub fn run(_corpus: &Path) -> Result<Vec<Case>> {
    Ok(vec![
        Case::new("make", make_builds_the_example()),
        Case::new("gdb", gdb_stops_in_the_source()),
    ])
}

fn make_builds_the_example() -> Result<()> {
    let dir = tempfile::tempdir()?;
    for file in tools::files(&tools::root().join("crates/plainc/examples/make"), "")? {
        fs::copy(&file, dir.path().join(file.file_name().unwrap_or_default()))?;
    }
    let mut make = tools::peer("make")?;
    make.current_dir(&dir).env("PLAINC", tools::plainc()?).succeed()?;
    let output = Command::new(dir.path().join("clamp")).succeed()?;
    ensure!(output.split_whitespace().eq(["0", "0", "3", "9", "9"]), "it printed {output:?}");
    // This fails if anything is left to do.
    make.arg("--question").succeed().map(drop)
}

fn gdb_stops_in_the_source() -> Result<()> {
    let dir = tempfile::tempdir()?;
    fs::write(dir.path().join("in.mlir"), LOCATED)?;
    let mut emit = tools::plainc_on("emit", "in.mlir".as_ref())?;
    emit.current_dir(&dir).args(["--line-directives", "-o", "out.c"]).succeed()?;
    tools::peer("gcc")?.current_dir(&dir).args(["-g", "out.c", "-o", "program"]).succeed()?;
    let mut gdb = tools::peer("gdb")?;
    gdb.current_dir(&dir).args([
        "-batch",
        "-nx",
        "-ex",
        "break user.src:17",
        "-ex",
        "run",
        "program",
    ]);
    let output = gdb.succeed()?;
    let is_stop = |line: &str| line.starts_with("Breakpoint 1,") && line.ends_with("user.src:17");
    ensure!(output.lines().any(is_stop), "gdb printed:\n{output}");
    Ok(())
}
