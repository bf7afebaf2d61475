//! Runs [`checks`] through plainc and through `mlir-runner`, and compares the bits.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use plainc::ir::OpKind;
use plainc::ir::ops::{Dialect, arith, math};
use rayon::prelude::*;

use super::checks::{self, Check, Ty};
use super::mlir;
use crate::conformance::Case;
use crate::process::Run;
use crate::tools::{self, SANITIZE, STRICT};

/// Supplies what MLIR's runtime library does.
const HOST: &str = "#include \"out.c\"\n#include <stdio.h>\n\
    void printI64(int64_t value) { printf(\"%lld\", (long long)value); }\n\
    void printNewline(void) { putchar('\\n'); }\n\
    int main(void) { edges_main(); }\n";

/// One case for each op.
pub fn run() -> Vec<Case> {
    let ops = Dialect::Arith.ops().chain(Dialect::Math.ops()).map(|kind| (kind, checks::of(kind)));
    let mut ops: Vec<_> = ops.filter(|(_, checks)| !checks.is_empty()).collect();
    ops.sort_by_key(|op| passes_for(op.0));
    let alike = ops.chunk_by(|a, b| passes_for(a.0) == passes_for(b.0));
    let batches: Vec<_> = alike.flat_map(|ops| ops.chunks(16)).collect();
    let cases = batches.into_par_iter().flat_map(|ops| {
        let failed = |error| vec![Case::new(format!("{} and others", ops[0].0), Err(error))];
        batch(ops, passes_for(ops[0].0)).unwrap_or_else(failed)
    });
    cases.collect()
}

/// The passes that lower `kind` where `--convert-to-llvm` does not, or does so only roughly.
fn passes_for(kind: OpKind) -> &'static [&'static str] {
    match kind {
        arith::SCALING_EXTF | arith::SCALING_TRUNCF => &["--arith-expand=include-f8e8m0"],
        math::EXPM1 | math::LOG1P => &["--convert-math-to-libm"],
        _ => &[
            "--math-expand-ops=ops=clampf",
            "--convert-math-to-funcs=min-width-of-fpowi-exponent=64",
            "--convert-math-to-llvm",
            "--convert-math-to-libm",
            "--convert-arith-to-llvm",
        ],
    }
}

fn batch(ops: &[(OpKind, Vec<Check>)], passes: &[&str]) -> Result<Vec<Case>> {
    let dir = tempfile::tempdir()?;
    let all: Vec<&Check> = ops.iter().flat_map(|(_, checks)| checks).collect();
    let file = dir.path().join("edges.mlir");
    fs::write(&file, for_mlir(module(&all, |check| check.defined)))?;
    let expected = mlir::run(&file, passes, "void")?;
    // Our side runs the undefined rows too, which must not upset the sanitizers.
    fs::write(&file, module(&all, |check| check.rows.len()))?;
    let found = run_ours(&file, dir.path())?;
    let (mut expected, mut found) = (expected.lines(), found.lines());
    let case = |(kind, checks): &(OpKind, Vec<Check>)| {
        let outcomes = checks.iter().map(|check| {
            let lines = |rows| rows * check.results.len();
            let expected: Vec<&str> = expected.by_ref().take(lines(check.defined)).collect();
            let found: Vec<&str> = found.by_ref().take(lines(check.rows.len())).collect();
            ensure!(expected.len() == lines(check.defined), "mlir-runner stopped early");
            ensure!(found.len() == lines(check.rows.len()), "the program stopped early");
            compare(check, &expected, &found)
        });
        Case::new(kind.name(), outcomes.fold(Ok(()), Result::and))
    };
    Ok(ops.iter().map(case).collect())
}

/// MLIR 22 has no lowering of two `math` ops, so its side uses the LLVM intrinsic that they stand
/// for. Its expansion of `math.clampf` exchanges the bounds, so they are exchanged back.
fn for_mlir(mut text: String) -> String {
    for (op, classes) in [(math::ISINF, 0x204), (math::ISNORMAL, 0x108)] {
        for ty in ["f32", "f64"] {
            let test =
                format!("\"llvm.intr.is.fpclass\"(%0) <{{bit = {classes} : i32}}> : ({ty}) -> i1");
            text = text.replace(&format!("{op} %0 : {ty}"), &test);
        }
    }
    text.replace("math.clampf %0 to [%1, %2]", "math.clampf %0 to [%2, %1]")
}

fn run_ours(file: &Path, dir: &Path) -> Result<String> {
    let mut emit = tools::plainc_on("emit", file)?;
    emit.current_dir(dir).args(["--prefix", "edges", "-o", "out.c"]).succeed()?;
    fs::write(dir.join("host.c"), HOST)?;
    let mut clang = tools::peer("clang-22")?;
    clang.current_dir(dir).args(STRICT).args(["-fsyntax-only", "out.c"]).succeed()?;
    let mut gcc = tools::peer("gcc")?;
    gcc.current_dir(dir)
        .args(STRICT)
        .args(SANITIZE)
        .args(["host.c", "-lm", "-o", "edges"])
        .succeed()?;
    std::process::Command::new(dir.join("edges")).succeed()
}

fn compare(check: &Check, expected: &[&str], found: &[&str]) -> Result<()> {
    for (line, (expected, found)) in expected.iter().zip(found).enumerate() {
        let (expected, found): (i64, i64) = (expected.parse()?, found.parse()?);
        let (row, ty) =
            (&check.rows[line / check.results.len()], check.results[line % check.results.len()]);
        let is_nan = |bits| matches!(ty, Ty::Float(_)) && ty.float(bits).is_nan();
        ensure!(
            expected == found || (is_nan(expected) && is_nan(found)),
            "{} on the bits {row:x?} gives {found:#x}, not {expected:#x}",
            check.op
        );
    }
    Ok(())
}

/// A module whose `@main` prints the results of the first `rows` of each check, one to a line.
fn module(checks: &[&Check], rows: impl Fn(&Check) -> usize) -> String {
    let mut text =
        String::from("func.func private @printI64(i64)\nfunc.func private @printNewline()\n");
    let mut calls = String::new();
    for (number, check) in checks.iter().enumerate().filter(|(_, check)| rows(check) > 0) {
        text += &function(number, check, rows(check));
        calls += &format!("  call @check{number}() : () -> ()\n");
    }
    text + "func.func @main() {\n" + &calls + "  return\n}\n"
}

fn function(number: usize, check: &Check, rows: usize) -> String {
    let table = format!("memref<{rows}x{}xi64>", check.operands.len());
    let mut body = String::new();
    for (n, &ty) in check.operands.iter().enumerate() {
        body += &if check.is_constant && n == 1 {
            format!("%1 = arith.constant {} : {ty}\n", check.rows[0][1])
        } else {
            format!("%n{n} = arith.constant {n} : index\n")
                + &format!("%in{n} = memref.load %table[%row, %n{n}] : {table}\n")
                + &convert(&format!("%in{n}"), Ty::Int(64), &format!("%{n}"), ty)
        };
    }
    body += &format!("%result:{} = {}\n", check.results.len(), check.op);
    for (n, &ty) in check.results.iter().enumerate() {
        body += &convert(&format!("%result#{n}"), ty, &format!("%out{n}"), Ty::Int(64));
        body += &format!("func.call @printI64(%out{n}) : (i64) -> ()\n");
        body += "func.call @printNewline() : () -> ()\n";
    }
    format!(
        "memref.global \"private\" constant @rows{number} : {table} = dense<{:?}>
func.func private @check{number}() {{
  %table = memref.get_global @rows{number} : {table}
  %first = arith.constant 0 : index
  %step = arith.constant 1 : index
  %count = arith.constant {rows} : index
  scf.for %row = %first to %count step %step {{\n{body}}}
  return
}}\n",
        &check.rows[..rows]
    )
}

/// Ops that define `result`, of type `to`, as the bits of `value`. One of the types is `i64`.
fn convert(value: &str, from: Ty, result: &str, to: Ty) -> String {
    let op = match (from, to) {
        (Ty::Float(32), _) | (_, Ty::Float(32)) if from.bits() != to.bits() => {
            let word = format!("%word_{}", &result[1..]);
            return convert(value, from, &word, Ty::Int(32))
                + &convert(&word, Ty::Int(32), result, to);
        }
        (Ty::Index, _) | (_, Ty::Index) => "index_cast",
        _ if from.bits() < to.bits() => "extsi",
        _ if from.bits() > to.bits() => "trunci",
        _ => "bitcast",
    };
    format!("{result} = arith.{op} {value} : {from} to {to}\n")
}
