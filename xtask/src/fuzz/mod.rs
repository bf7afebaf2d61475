//! Differential testing: random programs, as plainc translates them, against an evaluator.
//!
//! `generate` builds a `model::Program` from a seed, `eval` says what it must do, `harness` finds
//! out what its C does, and `edit` shrinks it if the two differ.

mod config;
mod edit;
mod eval;
mod generate;
mod harness;
mod model;
mod number;

mod print;
mod rules;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use config::{CONFIGS, Config, TCC};
use generate::{Kind, generate};
use harness::{Case, Failure, WRONG_RESULT, text};
use rayon::prelude::*;

use crate::table::Table;
use crate::tools;

#[derive(clap::Args)]
pub struct Args {
    /// How many programs to try.
    #[arg(long, default_value_t = 100_000)]
    count: u64,
    /// The seed of the first program. The others follow it.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The kinds of program, which take turns batch by batch.
    #[arg(long, value_delimiter = ',', default_value = "vm,nest,range,emitc,upstream")]
    kind: Vec<Kind>,
    /// Use these configurations in turn, and no others.
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(CONFIGS.iter().map(|config| config.name)))]
    config: Vec<String>,
    /// How many programs share a C file.
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u64).range(1..))]
    batch: u64,
    /// How many smaller programs to try for each failure that is kept.
    #[arg(long, default_value_t = 400)]
    shrink: u32,
    /// How many failures to keep of each symptom.
    #[arg(long, default_value_t = 2)]
    keep: usize,
    /// Where to keep them [default: target/fuzz].
    #[arg(long)]
    out: Option<PathBuf>,
    /// Print the programs as MLIR, and do not run them.
    #[arg(long)]
    print: bool,
}

/// Programs that are translated and built together.
struct Batch {
    kind: Kind,
    seeds: Range<u64>,
    config: &'static Config,
}

/// What a batch came to.
struct Outcome {
    calls: usize,
    errors: usize,
    failures: Vec<Failure>,
}

pub fn run(args: &Args) -> Result<()> {
    let batches = batches(args);
    if args.print {
        let modules: Vec<String> = batches.iter().map(|batch| text(&batch.cases())).collect();
        print!("{}", modules.join("// -----\n"));
        return Ok(());
    }
    // A panic in plainc is reported as a failure, with its message.
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|place| place.file().starts_with("xtask")) {
            hook(panic);
        }
    }));
    let outcomes = batches.par_iter().map(Batch::run).collect::<Result<Vec<_>>>()?;
    summarise(&batches, &outcomes);

    let mut by_symptom: BTreeMap<_, Vec<(&Batch, &Failure)>> = BTreeMap::new();
    for (batch, outcome) in batches.iter().zip(&outcomes) {
        for failure in &outcome.failures {
            by_symptom.entry((batch.kind, &failure.symptom)).or_default().push((batch, failure));
        }
    }
    let folder =
        args.out.clone().map_or_else(|| tools::target_dir().map(|dir| dir.join("fuzz")), Ok)?;
    for ((kind, symptom), found) in &mut by_symptom {
        found.dedup_by_key(|(batch, failure)| (batch.seeds.start, failure.case));
        println!("\n{kind}: {symptom} ({} programs)", found.len());
        for (batch, failure) in found.iter().take(args.keep) {
            println!("  {}", keep(batch, failure, args.shrink, &folder)?.display());
        }
    }
    ensure!(by_symptom.is_empty(), "some programs failed");
    Ok(())
}

/// The kinds take turns, and each kind goes through the configurations in rotation.
fn batches(args: &Args) -> Vec<Batch> {
    let share = |config: &Config| match &args.config[..] {
        [] => config.share,
        names => names.iter().filter(|name| *name == config.name).count(),
    };
    let rounds = 0..CONFIGS.iter().map(share).max().unwrap_or(0);
    let rotation: Vec<&Config> = rounds
        .flat_map(|round| CONFIGS.iter().filter(move |config| round < share(config)))
        .collect();
    let end = args.seed.saturating_add(args.count);
    let batch = |(index, first): (usize, u64)| Batch {
        kind: args.kind[index % args.kind.len()],
        seeds: first..end.min(first.saturating_add(args.batch)),
        config: rotation[index / args.kind.len() % rotation.len()],
    };
    (args.seed..end).step_by(args.batch as usize).enumerate().map(batch).collect()
}

impl Batch {
    fn cases(&self) -> Vec<Case> {
        self.seeds.clone().map(|seed| generate(self.kind, seed)).collect()
    }

    fn run(&self) -> Result<Outcome> {
        let cases = self.cases();
        Ok(Outcome {
            calls: cases.iter().map(|(_, expected)| expected.lines.len()).sum(),
            errors: cases.iter().map(|(_, expected)| expected.errors).sum(),
            failures: harness::check(&cases, self.config)?,
        })
    }
}

fn summarise(batches: &[Batch], outcomes: &[Outcome]) {
    let mut table =
        Table::new(&["Configuration", "Programs", "Calls", "Error statuses", "Failures"]);
    for name in CONFIGS.iter().map(|config| config.name).chain(["all"]) {
        let own = batches
            .iter()
            .zip(outcomes)
            .filter(|(batch, _)| [batch.config.name, "all"].contains(&name));
        let totals = own.fold([0; 4], |totals, (batch, outcome)| {
            let more = [
                batch.seeds.clone().count(),
                outcome.calls,
                outcome.errors,
                outcome.failures.len(),
            ];
            std::array::from_fn(|column| totals[column] + more[column])
        });
        if totals[0] > 0 {
            table.row([name.to_owned()].into_iter().chain(totals.map(|total| total.to_string())));
        }
    }
    print!("{table}");
}

/// Shrinks a failure, and writes it to a file with its C beside it. One that no program shows
/// alone is kept as its whole batch.
fn keep(batch: &Batch, failure: &Failure, attempts: u32, folder: &Path) -> Result<PathBuf> {
    let again = |case: &Case, config: &Config| {
        let failures = harness::check(std::slice::from_ref(case), config).unwrap_or_default();
        failures.into_iter().find(|other| other.symptom == failure.symptom)
    };
    let alone = failure.case.map(|case| generate(batch.kind, batch.seeds.start + case as u64));
    let (cases, detail) = match alone.filter(|case| again(case, batch.config).is_some()) {
        Some(case) => {
            let quick = failure.symptom == WRONG_RESULT && again(&case, &TCC).is_some();
            let config = if quick { &TCC } else { batch.config };
            let small = edit::shrink(case, attempts, |case| again(case, config).is_some());
            let detail = again(&small, config).map(|failure| failure.detail);
            (vec![small], detail.unwrap_or_default())
        }
        None => (batch.cases(), failure.detail.clone()),
    };
    let (kind, seed, config) = (batch.kind, cases[0].0.seed, batch.config.name);
    let mut notes = format!(
        "cargo xtask fuzz --kind {kind} --seed {seed} --count {} --config {config}\n",
        cases.len()
    );
    notes += &format!("{}\n{}\n", failure.symptom, detail.trim_end());
    for call in cases[0].0.calls.iter().filter(|_| cases.len() == 1) {
        notes += &format!("call: {}, {:?}\n", model::commas(call.numbers), call.windows);
    }
    let comments: String = notes.lines().map(|line| format!("// {line}\n")).collect();
    let slug: String = failure.symptom.chars().filter(char::is_ascii_alphabetic).take(24).collect();
    let path = folder.join(format!("{kind}-{seed}-{slug}.mlir"));
    fs::create_dir_all(folder)?;
    fs::write(&path, comments + &text(&cases))?;
    if let Ok(c) = harness::translate(&cases, &Vec::from_iter(0..cases.len()), batch.config) {
        fs::write(path.with_extension("c"), c)?;
    }
    Ok(path)
}
