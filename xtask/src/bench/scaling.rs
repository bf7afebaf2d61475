//! What ten times the input costs, for the shapes that make compilers quadratic.

use std::fs;

use anyhow::{Context, Result, ensure};

use super::cost::{self, Cost};
use super::inputs::{emitc, upstream, vm};
use super::{Goal, Scope};
use crate::process::Run;
use crate::table::Table;
use crate::tools::{self, COMPILERS, STRICT};

/// Writes a module of the given size.
type Generator = fn(usize) -> String;

/// Each shape, with the larger of its two sizes.
const SHAPES: [(&str, Generator, usize); 11] = [
    ("VM, 20,000 functions", vm::small_functions, 20_000),
    ("VM, 300,000 ops in a line", vm::straight_line, 300_000),
    ("VM, 20,000 loops", vm::loops, 20_000),
    ("VM, 100 MB of weights", vm::weights, 100_000_000),
    ("EmitC, 2,500 functions", emitc::functions, 2500),
    ("EmitC, 300,000 ops in a line", emitc::straight_line, 300_000),
    ("EmitC, 20,000 loops", emitc::loops, 20_000),
    ("EmitC, 100 MB of weights", emitc::weights, 100_000_000),
    ("upstream, 20,000 functions", upstream::functions, 20_000),
    ("upstream, 300,000 ops in a line", upstream::straight_line, 300_000),
    ("upstream, 20,000 loops", upstream::loops, 20_000),
];

/// A C compiler needs gigabytes to read a longer file. Only weights make one.
const COMPILED_BYTES: u64 = 80_000_000;

pub fn run(_: &Scope) -> Result<Vec<Goal>> {
    let headings = ["input", "a tenth, ms", "all, ms", "ratio", "a tenth, MB", "all, MB", "ratio"];
    let mut table = Table::new(&headings);
    let (mut worst_time, mut worst_memory) = (0f64, 0f64);
    for (name, generate, size) in SHAPES {
        let [small, large] = translate(generate, size).context(name)?;
        let time = large.time.div_duration_f64(small.time);
        let memory = large.bytes as f64 / small.bytes as f64;
        let times = [small.milliseconds(), large.milliseconds(), format!("{time:.1}")];
        let memories = [small.megabytes(), large.megabytes(), format!("{memory:.1}")];
        table.row([name.to_owned()].into_iter().chain(times).chain(memories));
        (worst_time, worst_memory) = (worst_time.max(time), worst_memory.max(memory));
    }
    println!("{table}");
    Ok(vec![
        Goal::at_most("time for ten times the input, at worst", worst_time, 12.0),
        Goal::at_most("memory for ten times the input, at worst", worst_memory, 12.0),
    ])
}

/// The costs of a tenth of `size` and of all of it. Also checks that the C is the same for any
/// number of threads, and that compilers take it.
fn translate(generate: Generator, size: usize) -> Result<[Cost; 2]> {
    let dir = tempfile::tempdir()?;
    let output = dir.path().join("out.c");
    let command = |size: usize| {
        let input = dir.path().join(format!("{size}.mlir"));
        fs::write(&input, generate(size))?;
        let mut emit = tools::plainc_on("emit", &input)?;
        emit.arg("-o").arg(&output);
        anyhow::Ok(emit)
    };
    let mut emit = command(size)?;
    let costs = cost::compare([&mut command(size / 10)?, &mut emit], &output)?;
    let source = fs::read(&output)?;
    for threads in ["1", "7"] {
        emit.env("RAYON_NUM_THREADS", threads).succeed()?;
        ensure!(fs::read(&output)? == source, "the C differs with {threads} threads");
    }
    if output.metadata()?.len() <= COMPILED_BYTES {
        for compiler in COMPILERS {
            // gcc reads the file again for each statement to give this warning, which takes minutes.
            let quick = ["-fsyntax-only", "-Wno-misleading-indentation"];
            tools::peer(compiler)?.args(STRICT).args(quick).arg(&output).succeed()?;
        }
    }
    Ok(costs)
}
