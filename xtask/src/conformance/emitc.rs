//! LLVM's own tests of EmitC, and the inputs that C emitters tend to get wrong.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde_json::Value;

use super::{Case, compiles_strictly, compiles_strictly_at};
use crate::process::Run;
use crate::tools::{self, COMPILERS, STRICT};

/// The files in `reject` that are valid as another release spells things, and so must verify.
/// LLVM 17's own tests of the emitter have an empty constant.
const VALID_ELSEWHERE: [&str; 1] = ["emitc-22/reject/empty_constant.mlir"];

pub fn run_22(corpus: &Path) -> Result<Vec<Case>> {
    let dir = corpus.join("emitc-22");
    let mut cases = run_release(&dir)?;
    for folder in ["emit", "accept"] {
        cases.extend(each(&dir.join(folder), "mlir-opt reads it back", llvm_accepts_printed)?);
    }
    let list = tools::read(&dir.join("self-contained-c.txt"))?;
    cases.par_extend(list.par_lines().map(|name| {
        // An optimiser finds these files' own undefined behaviour, such as returning `&local`.
        let outcome = compiles_strictly_at(&dir.join("emit").join(name), "-O0");
        Case::new(format!("emit/{name}: compiles as C"), outcome)
    }));
    Ok(cases)
}

pub fn run_17(corpus: &Path) -> Result<Vec<Case>> {
    run_release(&corpus.join("emitc-17"))
}

pub fn run_pitfalls(corpus: &Path) -> Result<Vec<Case>> {
    let mut cases = each(&corpus.join("pitfalls/emitc"), "runs", driver_passes)?;
    let refused = |file: &Path| located_errors("emit", file, &[]).map(drop);
    cases.extend(each(&corpus.join("pitfalls/reject"), "is refused", refused)?);
    Ok(cases)
}

fn run_release(dir: &Path) -> Result<Vec<Case>> {
    let mut cases = each(&dir.join("emit"), "emits as C++", emits_cpp)?;
    cases.extend(each(&dir.join("emit"), "round-trips", round_trips)?);
    cases.extend(each(&dir.join("accept"), "verifies", verifies)?);
    cases.extend(each(&dir.join("reject"), "is refused", is_refused_as_expected)?);
    Ok(cases)
}

fn each(dir: &Path, what: &str, check: impl Fn(&Path) -> Result<()> + Sync) -> Result<Vec<Case>> {
    let name = |file: &Path| format!("{}/{}: {what}", tools::stem(dir), tools::stem(file));
    let files = tools::files(dir, ".mlir")?;
    Ok(files.par_iter().map(|file| Case::new(name(file), check(file))).collect())
}

fn emits_cpp(file: &Path) -> Result<()> {
    let text = tools::read(file)?;
    let id = text.split_once("emitc.file \"").and_then(|(_, rest)| rest.split('"').next());
    let mut command = tools::plainc_on("--mlir-to-cpp", file)?;
    let source = command.args(id.map(|id| format!("--file-id={id}"))).succeed()?;
    ensure!(!source.trim().is_empty(), "nothing was printed");
    Ok(())
}

fn printed(file: &Path, options: &[&str]) -> Result<tempfile::NamedTempFile> {
    let copy = tempfile::NamedTempFile::new()?;
    fs::write(&copy, tools::plainc_on("print", file)?.args(options).succeed()?)?;
    Ok(copy)
}

fn round_trips(file: &Path) -> Result<()> {
    let first = tools::plainc_on("print", file)?.succeed()?;
    for options in [&[][..], &["--generic"]] {
        let again = tools::plainc_on("print", printed(file, options)?.path())?.succeed()?;
        ensure!(again == first, "it changes when read back from `print {}`", options.concat());
    }
    Ok(())
}

fn llvm_accepts_printed(file: &Path) -> Result<()> {
    for options in [&[][..], &["--generic"]] {
        tools::peer("mlir-opt-22")?.arg(printed(file, options)?.path()).succeed()?;
    }
    Ok(())
}

/// What `mlir-translate` cannot print must also be refused with a location, or else compile.
fn verifies(file: &Path) -> Result<()> {
    tools::plainc_on("check", file)?.succeed()?;
    if !tools::stem(file).starts_with("unemittable-") {
        return Ok(());
    }
    located_errors("emit", file, &[]).map(drop).or_else(|_| compiles_strictly(file))?;
    if located_errors("emit", file, &["--lang=c++"]).is_err() {
        let source = tempfile::Builder::new().suffix(".cpp").tempfile()?;
        fs::write(&source, tools::plainc_on("emit", file)?.arg("--lang=c++").succeed()?)?;
        tools::peer("g++")?.arg("-fsyntax-only").arg(source.path()).succeed()?;
    }
    Ok(())
}

/// The line and message of each error with which `subcommand` refuses `file`.
fn located_errors(subcommand: &str, file: &Path, options: &[&str]) -> Result<Vec<(u64, String)>> {
    let mut command = tools::plainc_on(subcommand, file)?;
    let run = command.args(options).arg("--diagnostic-format=json").finish()?;
    ensure!(run.status.code() == Some(1), "{}\n{}", run.status, run.stderr);
    ensure!(run.stdout.is_empty(), "it was refused, but printed output too");
    let locate = |line| {
        let error: Value = serde_json::from_str(line)?;
        let line = error["line"].as_u64().filter(|_| error["column"].is_u64());
        let message = error["message"].as_str().unwrap_or_default().to_owned();
        Ok((line.with_context(|| format!("no location: {message}"))?, message))
    };
    let errors = run.stderr.lines().map(locate).collect::<Result<Vec<_>>>()?;
    ensure!(!errors.is_empty(), "it was refused with no message");
    Ok(errors)
}

fn is_refused_as_expected(file: &Path) -> Result<()> {
    if VALID_ELSEWHERE.iter().any(|name| file.ends_with(name)) {
        return verifies(file);
    }
    let text = tools::read(file)?;
    let (line, reason) = expected_error(&text).context("it has no expected-error comment")?;
    let errors = located_errors("check", file, &[])?;
    let found = errors.iter().any(|(at, message)| *at == line && gives_reason(message, reason));
    ensure!(found, "expected at line {line}: {reason}\nfound: {errors:?}");
    Ok(())
}

fn expected_error(text: &str) -> Option<(u64, &str)> {
    (1u64..).zip(text.lines()).find_map(|(number, line)| {
        let (place, reason) = line.split_once("expected-error")?.1.split_once("{{")?;
        let offset = place.trim().strip_prefix('@').map_or(Ok(0), str::parse).ok()?;
        Some((number.checked_add_signed(offset)?, reason.trim_end().strip_suffix("}}")?))
    })
}

/// Releases word one rule differently, so two thirds of the words of the reason will do. The name
/// of the op, which every message about it has, does not count.
fn gives_reason(message: &str, reason: &str) -> bool {
    fn words(text: &str) -> Vec<&str> {
        text.split(|c: char| !c.is_alphanumeric()).filter(|word| word.len() > 1).collect()
    }
    let names_op = reason.starts_with('\'') || reason.starts_with("custom op '");
    let rest = reason.split_once("' ").filter(|_| names_op).map_or(reason, |(_, rest)| rest);
    let wanted = words(rest.strip_prefix("op ").unwrap_or(rest));
    let given = words(message);
    3 * wanted.iter().filter(|word| given.contains(word)).count() >= 2 * wanted.len()
}

fn driver_passes(file: &Path) -> Result<()> {
    let dir = tempfile::tempdir()?;
    let program = dir.path().join("program");
    tools::plainc_on("emit", file)?.arg("-o").arg(dir.path().join("out.c")).succeed()?;
    for compiler in COMPILERS {
        let mut build = tools::peer(compiler)?;
        build.args(STRICT).args(["-O1", "-fsanitize=undefined", "-fno-sanitize-recover=all"]);
        build.arg("-I").arg(dir.path()).arg(file.with_extension("c"));
        build.arg("-lm").arg("-o").arg(&program).succeed()?;
        std::process::Command::new(&program).succeed().with_context(|| format!("by {compiler}"))?;
    }
    Ok(())
}
