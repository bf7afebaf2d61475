//! `cargo xtask bench`: measures plainc and the C it prints, beside peer tools in the same run.

mod builder;
mod cost;
mod generated;
mod inputs;
mod scaling;
mod translation;
mod upstream;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValuesParser;

use crate::table::Table;
use crate::tools;

/// Prints its tables, given the absolute path of the corpus, and says how it stands to its goals.
type Benchmark = fn(&Path) -> Result<Vec<Goal>>;

const BENCHMARKS: &[(&str, Benchmark)] = &[
    ("vm", translation::run_vm),
    ("emitc", translation::run_emitc),
    ("builder", builder::run),
    ("scaling", scaling::run),
    ("generated", generated::run),
    ("upstream", upstream::run),
];

#[derive(clap::Args)]
pub struct Args {
    /// The corpus that holds the models and kernels [default: ../shared/corpus, from the checkout]
    dir: Option<PathBuf>,
    /// Run only these benchmarks.
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(BENCHMARKS.iter().map(|bench| bench.0)))]
    only: Vec<String>,
}

/// A measured ratio, and the bound that it should keep.
pub struct Goal {
    what: String,
    measured: f64,
    bound: String,
    met: bool,
}

impl Goal {
    pub fn at_least(what: impl Into<String>, measured: f64, bound: f64) -> Self {
        Self { what: what.into(), measured, bound: format!(">= {bound}"), met: measured >= bound }
    }

    pub fn at_most(what: impl Into<String>, measured: f64, bound: f64) -> Self {
        Self { what: what.into(), measured, bound: format!("<= {bound}"), met: measured <= bound }
    }
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let corpus = args.dir.clone().unwrap_or_else(|| tools::root().join("../shared/corpus"));
    let corpus = std::path::absolute(corpus)?;
    tools::plainc()?;
    let mut table = Table::new(&["goal", "measured", "bound", "outcome"]);
    let mut all_met = true;
    for &(name, benchmark) in BENCHMARKS {
        if !args.only.is_empty() && !args.only.iter().any(|only| only == name) {
            continue;
        }
        println!("## {name}\n");
        let goals = benchmark(&corpus).unwrap_or_else(|error| {
            println!("FAILED: {error:#}\n");
            all_met = false;
            Vec::new()
        });
        for Goal { what, measured, bound, met } in goals {
            let outcome = if met { "met" } else { "MISSED" };
            table.row([format!("{name}: {what}"), format!("{measured:.2}"), bound, outcome.into()]);
            all_met &= met;
        }
    }
    print!("## Goals\n\n{table}");
    Ok(if all_met { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
