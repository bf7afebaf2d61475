//! MLIR from other projects' repositories: it translates as it is, passes the strict flags, prints
//! what `mlir-runner` printed, and agrees with MLIR's own lowering on seeded inputs.

mod output;
mod seeded;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use rayon::prelude::*;

use super::{Case, compiles_strictly};
use crate::process::Run;
use crate::tools;

/// The share of the files that must translate, and that must print what is expected. The rest need
/// more than plain C, or a library of their own project.
const REQUIRED_PERCENT: usize = 97;

/// What came of each check on one file. A check that does not apply is `None`.
struct Outcomes {
    translates: Result<()>,
    prints: Option<Result<()>>,
    agrees: Option<Result<()>>,
}

pub fn run(corpus: &Path) -> Result<Vec<Case>> {
    let root = corpus.join("real-files");
    let mut files: Vec<PathBuf> = Vec::new();
    for folder in tools::files(&root, "")?.into_iter().filter(|path| path.is_dir()) {
        files.extend(tools::files(&folder, ".mlir")?);
    }
    let outcomes: Vec<Outcomes> =
        files.par_iter().with_max_len(1).map(|file| check(file)).collect();
    let (mut translations, mut printouts, mut cases) = (Vec::new(), Vec::new(), Vec::new());
    for (file, Outcomes { translates, prints, agrees }) in files.iter().zip(outcomes) {
        let name = file.strip_prefix(&root)?.display();
        translations.push(Case::new(format!("{name}"), translates));
        printouts.extend(prints.map(|outcome| Case::new(format!("{name}/expected"), outcome)));
        cases.extend(agrees.map(|outcome| Case::new(format!("{name}/seeded"), outcome)));
    }
    println!("real-files: {} files were compared with MLIR on seeded inputs", cases.len());
    cases.extend(most_of("translate and pass the strict flags", translations));
    cases.extend(most_of("print what is expected", printouts));
    Ok(cases)
}

fn check(file: &Path) -> Outcomes {
    let (translates, expected) = (compiles_strictly(file), file.with_extension("expected"));
    let prints = expected.exists().then(|| prints(file, &expected));
    let agrees = translates.is_ok().then(|| seeded::compare(file).transpose()).flatten();
    Outcomes { translates, prints, agrees }
}

fn prints(file: &Path, expected: &Path) -> Result<()> {
    let entry = if tools::read(file)?.contains("@main(") { "main" } else { "entry" };
    let printed = tools::plainc_on("run", file)?.arg(format!("--function={entry}")).succeed()?;
    output::same_printout(&printed, &tools::read(expected)?)
}

/// `cases`, less those that fail if enough pass. Those are still shown.
fn most_of(what: &str, mut cases: Vec<Case>) -> Vec<Case> {
    let (passed, all) = (cases.iter().filter(|case| case.outcome.is_ok()).count(), cases.len());
    println!("real-files: {passed} of {all} {what}");
    if passed * 100 < all * REQUIRED_PERCENT {
        cases.push(Case::new("share", Err(anyhow!("{REQUIRED_PERCENT}% must {what}"))));
        return cases;
    }
    cases.retain(|Case { name, outcome }| {
        let Err(error) = outcome else { return true };
        let message = format!("{error:#}");
        let reason = message.lines().find(|line| line.contains("error")).unwrap_or(&message);
        println!("  but not {name}: {reason}");
        false
    });
    cases
}
