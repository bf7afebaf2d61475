//! How long the C of a large module takes to build on two cores, whole and split.

use std::fs;
use std::path::Path;
use std::time::Instant;

use anyhow::Result;

use super::{Goal, Scope, figures, inputs, quickest};
use crate::process::Run;
use crate::table::Table;
use crate::tools;

const FUNCTIONS: usize = 200;
const FILES: usize = 4;

pub fn run(_: &Scope) -> Result<Vec<Goal>> {
    let dir = tempfile::tempdir()?;
    let module = dir.path().join("module.mlir");
    fs::write(&module, inputs::emitc::functions(FUNCTIONS))?;
    let [whole, split] = [1, FILES].map(|count| dir.path().join(count.to_string()));
    for (folder, count) in [(&whole, 1), (&split, FILES)] {
        fs::create_dir(folder)?;
        let mut emit = tools::plainc_on("emit", &module)?;
        emit.args(["--split", &count.to_string(), "-o"]).arg(folder.join("a.c")).succeed()?;
    }
    let seconds = quickest([&*whole, &*split], build)?;
    let mut table = Table::new(&["C build", "one file, s", "four files, s"]);
    table.row(["gcc -O2, make -j2".to_owned()].into_iter().chain(figures(seconds)));
    println!("{table}");

    let size = |file| anyhow::Ok(fs::metadata(file)?.len() as f64);
    let sizes = tools::files(&split, ".c")?.into_iter().map(size).collect::<Result<Vec<_>>>()?;
    let largest = sizes.iter().copied().fold(0.0, f64::max) / sizes.iter().sum::<f64>();
    Ok(vec![
        Goal::at_most("share of the largest of four files", largest, 0.35),
        Goal::at_least("speed of the split build on two cores", seconds[0] / seconds[1], 1.5),
    ])
}

/// The wall time, in seconds, that two jobs take to compile the C in `folder`.
fn build(folder: &Path) -> Result<f64> {
    let objects = tools::files(folder, ".c")?.into_iter().map(|file| tools::stem(&file) + ".o");
    let mut make = tools::peer("make")?;
    make.current_dir(folder).args(["-B", "-j2", "CC=gcc", "CFLAGS=-O2"]).args(objects);
    let start = Instant::now();
    make.succeed()?;
    Ok(start.elapsed().as_secs_f64())
}
