//! Kernels in upstream dialects: the speed of their C beside MLIR's LLVM route, and the speed of
//! translating them beside MLIR's EmitC route.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::{Goal, Scope, figures, geometric_mean, quickest, translation};
use crate::conformance::upstream::{linalg, mlir};
use crate::process::Run;
use crate::table::Table;
use crate::tools;

pub fn run(scope: &Scope) -> Result<Vec<Goal>> {
    let dir = tempfile::tempdir()?;
    let mut own = Vec::new();
    for kernel in linalg::kernels()? {
        own.push(dir.path().join(kernel.file_name().context("a kernel has no name")?));
        linalg::bufferise(&kernel, linalg::PIPELINES[0].1, &own[own.len() - 1])?;
    }
    let mut table = Table::new(&["kernel", "plainc us", "LLVM route us", "ratio"]);
    let of_corpus = mean_ratio(&scope.files("upstream", ".mlir")?, &mut table)?;
    let of_linalg = mean_ratio(&own, &mut table)?;
    println!("{table}");
    Ok(vec![
        Goal::at_most("time over MLIR's LLVM route, corpus kernels", of_corpus, 1.1),
        Goal::at_most("time over MLIR's LLVM route, linalg kernels", of_linalg, 1.1),
        Goal::at_least("speed over mlir-opt and mlir-translate", translation_speed()?, 5.0),
    ])
}

/// Adds a row for each of `files`, and gives the geometric mean of our time over LLVM's.
fn mean_ratio(files: &[impl AsRef<Path>], table: &mut Table) -> Result<f64> {
    let mut ratios = Vec::new();
    for file in files.iter().map(AsRef::as_ref) {
        let [ours, theirs] = times(file).with_context(|| tools::stem(file))?;
        table.row([tools::stem(file)].into_iter().chain(figures([ours, theirs, ours / theirs])));
        ratios.push(ours / theirs);
    }
    Ok(geometric_mean(&ratios))
}

/// Microseconds for a call of `@main`, through C and through LLVM IR, both built by `clang -O2`.
fn times(file: &Path) -> Result<[f64; 2]> {
    let dir = tempfile::tempdir()?;
    let path = |name| dir.path().join(name);
    fs::write(path("in.mlir"), tools::read(file)?.replace("@main(", "@checksum("))?;
    fs::write(path("host.c"), include_str!("upstream_host.c"))?;
    tools::plainc_on("emit", &path("in.mlir"))?.arg("-o").arg(path("ours.c")).succeed()?;
    mlir::opt(&path("in.mlir"), mlir::TO_LLVM, &path("llvm.mlir"))?;
    let mut translate = tools::peer("mlir-translate-22")?;
    translate
        .current_dir(&dir)
        .args(["--mlir-to-llvmir", "llvm.mlir", "-o", "theirs.ll"])
        .succeed()?;
    let library = mlir::runtime_library()?;
    for (source, program) in [("ours.c", "ours"), ("theirs.ll", "theirs")] {
        let mut clang = tools::peer("clang-22")?;
        clang.current_dir(&dir).args(["-O2", source, "host.c", "-o", program, "-lm"]).arg(&library);
        clang.args(["-Xlinker", "-rpath", "-Xlinker"]).args(library.parent()).succeed()?;
    }
    let mut first_checksum = None;
    quickest(["ours", "theirs"], |program| {
        let printed = Command::new(path(program)).succeed()?;
        let (checksum, time) = printed.trim().split_once(' ').context("no time was printed")?;
        let first = first_checksum.get_or_insert_with(|| checksum.to_owned());
        ensure!(first == checksum, "the two sides disagree: {first} and {checksum}");
        Ok(time.parse()?)
    })
}

fn translation_speed() -> Result<f64> {
    // The harness appends `FILE -o OUTPUT`, which follow the two tools here.
    const PIPELINE: &str = r#""$0" --convert-to-emitc "$2" | "$1" --mlir-to-cpp -o "$4""#;
    let peer = || {
        let mut command = tools::peer("bash")?;
        command.args(["-o", "pipefail", "-c", PIPELINE]);
        command.args([tools::locate("mlir-opt-22")?, tools::locate("mlir-translate-22")?]);
        Ok(command)
    };
    let mut table = translation::table("MLIR");
    let text: String = (0..1000).map(loop_nest).collect();
    let (speed, _) = translation::race_on(&mut table, "1,000 loop nests", &text, peer)?;
    println!("{table}");
    Ok(speed)
}

/// A function of the kind that MLIR's EmitC route accepts: static shapes and plain arithmetic.
fn loop_nest(number: usize) -> String {
    let size = 8 + number % 57;
    let ty = format!("memref<{size}x{size}xf32>");
    format!(
        "func.func @product{number}(%a: {ty}, %b: {ty}, %c: {ty}, %salt: i32) {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.constant {size} : index
  %zero = arith.constant 0.0 : f32
  %factor = arith.constant {number} : i32
  scf.for %i = %c0 to %size step %c1 {{
    scf.for %j = %c0 to %size step %c1 {{
      %sum = scf.for %k = %c0 to %size step %c1 iter_args(%so_far = %zero) -> (f32) {{
        %left = memref.load %a[%i, %k] : {ty}
        %right = memref.load %b[%k, %j] : {ty}
        %term = arith.mulf %left, %right : f32
        %next = arith.addf %so_far, %term : f32
        scf.yield %next : f32
      }}
      %column = arith.index_cast %j : index to i32
      %scaled = arith.muli %column, %factor : i32
      %mixed = arith.xori %scaled, %salt : i32
      %bias = arith.sitofp %mixed : i32 to f32
      %biased = arith.addf %sum, %bias : f32
      %is_positive = arith.cmpf ogt, %biased, %zero : f32
      %kept = arith.select %is_positive, %biased, %zero : f32
      memref.store %kept, %c[%i, %j] : {ty}
    }}
  }}
  return
}}\n"
    )
}
