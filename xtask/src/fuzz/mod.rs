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
mod tensor;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clap::builder::PossibleValuesParser;
use config::{CONFIGS, Config, EVERY_BATCH, TCC};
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
    /// The kinds of program, which take turns batch by batch [default: all].
    #[arg(long, value_delimiter = ',')]
    kind: Vec<Kind>,
    /// Use these configurations in turn, and no others.
    #[arg(long, value_delimiter = ',')]
    #[arg(value_parser = PossibleValuesParser::new(CONFIGS.iter().map(|config| config.name)))]
    config: Vec<String>,
    /// How many programs share a C file [default: from 4 to 250, by kind].
    #[arg(long, value_parser = clap::value_parser!(u64).range(1..))]
    batch: Option<u64>,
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
    configs: Vec<&'static Config>,
}

/// What a batch came to.
struct Outcome {
    calls: usize,
    errors: usize,
    failures: Vec<(&'static Config, Failure)>,
}

pub fn run(args: &Args) -> Result<()> {
    let batches = batches(args)?;
    if args.print {
        let modules: Vec<String> = batches.iter().map(|batch| text(&batch.cases())).collect();
        print!("{}", modules.join("// -----\n"));
        return Ok(());
    }
    tools::plainc()?;
    let outcomes = batches.par_iter().map(Batch::run).collect::<Result<Vec<_>>>()?;
    summarise(&batches, &outcomes);

    let mut by_symptom: BTreeMap<_, Vec<(&Batch, &Config, &Failure)>> = BTreeMap::new();
    for (batch, outcome) in batches.iter().zip(&outcomes) {
        for (config, failure) in &outcome.failures {
            by_symptom
                .entry((batch.kind, &failure.symptom))
                .or_default()
                .push((batch, config, failure));
        }
    }
    let folder =
        args.out.clone().map_or_else(|| tools::target_dir().map(|dir| dir.join("fuzz")), Ok)?;
    for ((kind, symptom), found) in &mut by_symptom {
        found.dedup_by_key(|(batch, _, failure)| (batch.seeds.start, failure.case));
        println!("\n{kind}: {symptom} ({} programs)", found.len());
        for (batch, config, failure) in found.iter().take(args.keep) {
            println!("  {}", keep(batch, config, failure, args.shrink, &folder)?.display());
        }
    }
    ensure!(by_symptom.is_empty(), "some programs failed");
    Ok(())
}

/// The kinds take turns, and each kind goes through the configurations that suit it in rotation.
fn batches(args: &Args) -> Result<Vec<Batch>> {
    let kinds = if args.kind.is_empty() { Kind::value_variants() } else { &args.kind };
    let mut rotations: Vec<_> = kinds.iter().map(|&kind| (kind, rotation(args, kind))).collect();
    rotations.retain(|(_, rotation)| !rotation.is_empty());
    ensure!(!rotations.is_empty(), "none of these configurations is for these kinds");
    let (mut batches, mut first, end) =
        (Vec::new(), args.seed, args.seed.saturating_add(args.count));
    while first < end {
        let (round, place) = (batches.len() / rotations.len(), batches.len() % rotations.len());
        let (kind, rotation) = &rotations[place];
        // Each kind starts elsewhere in its rotation, so that a short run has the usual mix.
        let turn = round + place * rotation.len() / rotations.len();
        let is_added =
            |it: &&Config| it.share == EVERY_BATCH && it.suits(*kind) && args.config.is_empty();
        let mut configs = vec![rotation[turn % rotation.len()]];
        configs.extend(CONFIGS.iter().filter(is_added));
        let seeds = first..end.min(first.saturating_add(args.batch.unwrap_or(kind.batch())));
        first = seeds.end;
        batches.push(Batch { kind: *kind, seeds, configs });
    }
    Ok(batches)
}

fn rotation(args: &Args, kind: Kind) -> Vec<&'static Config> {
    let share = |config: &Config| match &args.config[..] {
        _ if !config.suits(kind) => 0,
        [] => config.share,
        names => names.iter().filter(|name| *name == config.name).count(),
    };
    let rounds = 0..CONFIGS.iter().map(share).max().unwrap_or(0);
    rounds.flat_map(|round| CONFIGS.iter().filter(move |config| round < share(config))).collect()
}

impl Batch {
    fn cases(&self) -> Vec<Case> {
        self.seeds.clone().map(|seed| generate(self.kind, seed)).collect()
    }

    fn run(&self) -> Result<Outcome> {
        let (cases, mut failures) = (self.cases(), Vec::new());
        for &config in &self.configs {
            failures.extend(
                harness::check(&cases, config)?.into_iter().map(|failure| (config, failure)),
            );
        }
        Ok(Outcome {
            calls: cases.iter().map(|(_, expected)| expected.lines.len()).sum(),
            errors: cases.iter().map(|(_, expected)| expected.errors).sum(),
            failures,
        })
    }
}

/// Prints a row for each configuration, then for each kind, and then for all.
fn summarise(batches: &[Batch], outcomes: &[Outcome]) {
    let mut table = Table::new(&["", "Programs", "Calls", "Error statuses", "Failures"]);
    let mut row = |name: String, counts: &dyn Fn(&Batch, &Config) -> bool| {
        let mut totals = [0; 4];
        for (batch, outcome) in batches.iter().zip(outcomes) {
            if batch.configs.iter().any(|config| counts(batch, config)) {
                let failures = outcome.failures.iter().filter(|(config, _)| counts(batch, config));
                let more =
                    [batch.seeds.clone().count(), outcome.calls, outcome.errors, failures.count()];
                totals = std::array::from_fn(|column| totals[column] + more[column]);
            }
        }
        if totals[0] > 0 {
            table.row([name].into_iter().chain(totals.map(|total| total.to_string())));
        }
    };
    for name in CONFIGS.iter().map(|config| config.name) {
        row(format!("--config {name}"), &|_, config| config.name == name);
    }
    for &kind in Kind::value_variants() {
        row(format!("--kind {kind}"), &|batch, _| batch.kind == kind);
    }
    row("all".into(), &|_, _| true);
    print!("{table}");
}

/// Shrinks a failure, and writes it to a file with its C beside it. One that no program shows
/// alone is kept as its whole batch.
fn keep(
    batch: &Batch,
    config: &Config,
    failure: &Failure,
    attempts: u32,
    folder: &Path,
) -> Result<PathBuf> {
    let again = |case: &Case, config: &Config| {
        let failures = harness::check(std::slice::from_ref(case), config).unwrap_or_default();
        failures.into_iter().find(|other| other.symptom == failure.symptom)
    };
    let alone = failure.case.map(|case| generate(batch.kind, batch.seeds.start + case as u64));
    let (cases, detail) = match alone.filter(|case| again(case, config).is_some()) {
        Some(case) => {
            let quick = failure.symptom == WRONG_RESULT
                && TCC.suits(batch.kind)
                && again(&case, &TCC).is_some();
            let config = if quick { &TCC } else { config };
            let small = edit::shrink(case, attempts, |case| again(case, config).is_some());
            let detail = again(&small, config).map(|failure| failure.detail);
            (vec![small], detail.unwrap_or_default())
        }
        None => (batch.cases(), failure.detail.clone()),
    };
    let (kind, seed, count) = (batch.kind, cases[0].0.seed, cases.len());
    let mut notes = format!(
        "cargo xtask fuzz --kind {kind} --seed {seed} --count {count} --batch {count} --config {}\n",
        config.name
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
    if let Some(c) = harness::c_of(&cases, config)? {
        fs::write(path.with_extension("c"), c)?;
    }
    Ok(path)
}
