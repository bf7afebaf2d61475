//! The corpus's pin messages: their types as the C compiler judges them, and their way back.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::Case;
use crate::process::Run;
use crate::tools;

pub fn run(corpus: &Path) -> Result<Vec<Case>> {
    let samples = tools::files(&corpus.join("pin"), ".json")?;
    let check = |file: &Path| check_type(file).and_then(|()| check_way_back(file));
    let mut cases: Vec<Case> =
        samples.par_iter().map(|file| Case::new(tools::stem(file), check(file))).collect();
    for file in tools::files(&corpus.join("pin/reject"), ".json")? {
        cases.push(Case::new(format!("reject/{}", tools::stem(&file)), check_refused(&file)));
    }
    Ok(cases)
}

fn convert(file: &Path, from: &str, to: &str) -> Result<Command> {
    let mut command = tools::plainc_on("type", file)?;
    command.args(["--from", from, "--to", to]);
    Ok(command)
}

/// Two declarations of one external variable compile only if their types agree, qualifiers
/// included.
fn check_type(file: &Path) -> Result<()> {
    let ours = convert(file, "pin-json", "c")?.succeed()?;
    let expected = tools::read(&file.with_extension("expected"))?;
    let source = tempfile::Builder::new().suffix(".c").tempfile()?;
    let includes = "#include <stdbool.h>\n#include <stdint.h>";
    std::fs::write(&source, format!("{includes}\nextern {expected};\nextern {ours}"))?;
    let mut gcc = tools::peer("gcc")?;
    gcc.args(tools::STRICT).args(["-Wstrict-prototypes", "-fsyntax-only"]);
    gcc.arg(source.path()).succeed()?;
    // C takes `[]` to agree with any size.
    ensure!(ours.contains("[]") == expected.contains("[]"), "expected {expected}, found {ours}");
    Ok(())
}

/// A message in the current form is written back byte for byte, also by way of MLIR text.
fn check_way_back(file: &Path) -> Result<()> {
    if tools::stem(file).starts_with("early-") {
        return Ok(());
    }
    let mlir = tempfile::NamedTempFile::new()?;
    std::fs::write(&mlir, convert(file, "pin-json", "mlir")?.succeed()?)?;
    for (input, form) in [(file, "pin-json"), (mlir.path(), "mlir")] {
        let written = convert(input, form, "pin-json")?.succeed()?;
        ensure!(written == tools::read(file)?, "from {form}, it is written back as\n{written}");
    }
    Ok(())
}

fn check_refused(file: &Path) -> Result<()> {
    let refusal = convert(file, "pin-json", "c")?.finish()?;
    ensure!(refusal.status.code() == Some(1), "{}\n{}", refusal.status, refusal.stdout);
    let has_path = ["at type", "at the top level"].iter().any(|it| refusal.stderr.contains(it));
    ensure!(has_path, "the error names no key path: {}", refusal.stderr);
    Ok(())
}
