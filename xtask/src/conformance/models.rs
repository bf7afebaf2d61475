//! The models, through `plainc run` and the standalone ABI.

use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::{Case, TUNINGS, Tuning, UNTUNED, compiles_strictly, tuned_run};
use crate::models::Model;
use crate::process::Run;
use crate::{npy, tools};

/// The most lines of C that a model may take.
const LINE_LIMITS: [(&str, usize); 1] = [("cnn", 3500)];

pub fn run(corpus: &Path) -> Result<Vec<Case>> {
    Ok(Model::all(corpus)?.par_iter().flat_map(cases).collect())
}

fn cases(model: &Model) -> Vec<Case> {
    let case = |what: &str, outcome| Case::new(format!("{}: {what}", model.name), outcome);
    let mut cases = vec![
        case("results", gives(model, "expected", 1, UNTUNED)),
        case("strict flags", compiles_strictly(&model.module)),
        case("structure", is_structured(model)),
    ];
    cases.extend(TUNINGS.map(|it| case(&format!("{it:?}"), gives(model, "expected", 1, it))));
    if !model.arrays("call3_output").is_empty() {
        cases.push(case("third call", gives(model, "call3_output", 3, UNTUNED)));
    }
    cases
}

/// Checks the results of the last of `calls` calls against the files that start with `prefix`.
fn gives(model: &Model, prefix: &str, calls: u32, tuning: Tuning) -> Result<()> {
    let expected = model.arrays(prefix);
    ensure!(!expected.is_empty(), "there is no {prefix}0.npy");
    let dir = tempfile::tempdir()?;
    let output = |index| dir.path().join(format!("{index}.npy"));
    tuned_run(&model.module, tuning)?
        .arg(format!("--function={}", model.function))
        .arg(format!("--repeat={calls}"))
        .args(model.arrays("input").iter().map(|path| format!("--input=@{}", path.display())))
        .args((0..expected.len()).map(|index| format!("--output=@{}", output(index).display())))
        .succeed()?;
    expected.iter().enumerate().try_for_each(|(index, path)| npy::compare(&output(index), path))
}

/// No loop is made of `goto`s, so every `goto` jumps forward; and the file is not too long.
fn is_structured(model: &Model) -> Result<()> {
    let source = tools::plainc_on("emit", &model.module)?.succeed()?;
    let mut labels = Vec::new();
    for (number, line) in (1..).zip(source.lines()) {
        if line == "}" {
            labels.clear();
        }
        labels.extend(line.trim().trim_end_matches(';').strip_suffix(':'));
        let target = line.split_once("goto ").and_then(|(_, rest)| rest.split(';').next());
        ensure!(!target.is_some_and(|it| labels.contains(&it)), "line {number} jumps backwards");
    }
    if let Some((_, limit)) = LINE_LIMITS.into_iter().find(|(name, _)| *name == model.name) {
        let lines = source.lines().count();
        ensure!(lines <= limit, "it is {lines} lines long, over the limit of {limit}");
    }
    Ok(())
}
