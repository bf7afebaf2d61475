//! For every file that a peer can write as bytecode, the bytecode and the peer's text give the same
//! module, apart from names and locations.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use plainc::Context;
use plainc::syntax::{self, Form};
use rayon::prelude::*;

use super::Case;
use crate::process::{Run, excerpt};
use crate::tools;

/// Stands between two files, so that one process of a peer does many.
const MARKER: &str = "// ----- next file -----";
/// How many files that is. If the peer crashes, each is tried alone.
const BATCH: usize = 50;

const NEWEST: u32 = 6;

/// Each peer, the version of the format that it is asked for, and the folders that it is given.
const WRITERS: [(&str, u32, &[&str]); 4] = [
    ("mlir-opt-22", NEWEST, &["."]),
    ("iree-opt", NEWEST, &["."]),
    ("mlir-opt-22", 5, &["polybench", "onnx"]),
    ("mlir-opt-22", 1, &["onnx"]),
];

pub fn run(corpus: &Path) -> Result<Vec<Case>> {
    let mut cases = Vec::new();
    for (peer, version, folders) in WRITERS {
        let mut files = Vec::new();
        folders.iter().try_for_each(|folder| collect(&corpus.join(folder), &mut files))?;
        if version == NEWEST {
            // The fixtures have many ops that the corpus lacks.
            collect(&tools::root().join("fixtures"), &mut files)?;
        }
        let batches = files.par_chunks(BATCH).map(|batch| compare_all(peer, version, batch));
        for (file, outcome) in batches.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            let name =
                file.strip_prefix(corpus).or_else(|_| file.strip_prefix(tools::root()))?.display();
            cases.push(Case::new(format!("{peer}-v{version}/{name}"), outcome));
        }
    }
    Ok(cases)
}

fn collect(dir: &Path, files: &mut Vec<PathBuf>) -> Result<()> {
    for path in tools::files(dir, "")? {
        if path.is_dir() {
            collect(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "mlir") {
            files.push(path);
        }
    }
    Ok(())
}

/// The outcome for each of `files` that the peer takes.
fn compare_all(peer: &str, version: u32, files: &[PathBuf]) -> Result<Vec<(PathBuf, Result<()>)>> {
    let dir = tempfile::tempdir()?;
    let originals = files.iter().map(fs::read).collect::<Result<Vec<_>, _>>()?;
    fs::write(dir.path().join("in"), originals.join(format!("\n{MARKER}\n").as_bytes()))?;
    let write = |options: &[&str]| -> Result<Vec<Vec<u8>>> {
        // A file that is named with `-o` is deleted if any part fails.
        let mut shell = tools::peer("sh")?;
        shell.args(["-c", "exec \"$@\" > out", "sh"]).arg(tools::locate(peer)?).args(options);
        shell.args(["in", "--allow-unregistered-dialect", "--mlir-disable-threading"]);
        shell
            .args(["split-input-file", "output-split-marker"].map(|it| format!("--{it}={MARKER}")));
        shell.current_dir(&dir).finish()?;
        Ok(split(&fs::read(dir.path().join("out"))?))
    };
    let texts = write(&[])?;
    let codes = write(&["--emit-bytecode", &format!("--emit-bytecode-version={version}")])?;
    if texts.len() != files.len() || codes.len() != files.len() {
        let alone = files.chunks(1).filter(|_| files.len() > 1);
        let outcomes = alone.map(|file| compare_all(peer, version, file));
        return Ok(outcomes.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect());
    }
    let written = files.iter().zip(originals).zip(texts.into_iter().zip(codes));
    let taken = written.filter(|(_, (text, code))| !text.is_empty() && !code.is_empty());
    let outcome = |((file, original), (text, code)): ((&PathBuf, _), _)| {
        (file.clone(), compare(original, text, code))
    };
    Ok(taken.map(outcome).collect())
}

fn split(mut output: &[u8]) -> Vec<Vec<u8>> {
    let (marker, mut parts) = (format!("{MARKER}\n"), Vec::new());
    while let Some(end) = memchr::memmem::find(output, marker.as_bytes()) {
        parts.push(output[..end].to_vec());
        output = &output[end + marker.len()..];
    }
    parts.push(output.to_vec());
    parts
}

fn compare(original: Vec<u8>, text: Vec<u8>, code: Vec<u8>) -> Result<()> {
    let (from_text, from_code) = match (print("text", text), print("bytecode", code)) {
        (Ok(from_text), Ok(from_code)) => (from_text, from_code),
        (Err(_), Err(_)) if print("original", original).is_err() => return Ok(()),
        (Err(error), _) | (_, Err(error)) => bail!("{}", excerpt(&error.to_string())),
    };
    // The peers forget this flag of `emitc.expression` when they write text.
    let from_code = match from_text.contains(" noinline :") {
        true => from_code,
        false => from_code.replace(" noinline :", " :"),
    };
    let (mut text_names, mut code_names) = Default::default();
    for (left, right) in from_text.lines().zip(from_code.lines()) {
        let is_same = anonymous(left, &mut text_names) == anonymous(right, &mut code_names);
        ensure!(
            is_same,
            "the text gives\n{}\nthe bytecode gives\n{}",
            excerpt(left),
            excerpt(right)
        );
    }
    ensure!(from_text.lines().count() == from_code.lines().count(), "the lengths differ");
    Ok(())
}

fn print(name: &str, bytes: Vec<u8>) -> Result<String> {
    let ctx = Context::new();
    let module = syntax::read(name, bytes).and_then(|source| plainc::check(&ctx, &source));
    Ok(syntax::print(&ctx, &*module.map_err(|errors| anyhow!("{errors}"))?, Form::Custom))
}

/// `line` without its location, and with each value and block named by its first mention.
fn anonymous<'t>(line: &'t str, names: &mut HashMap<&'t str, usize>) -> String {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "_$.-".contains(c);
    let mut rest = line.rsplit_once(" loc(\"").map_or(line, |parts| parts.0);
    // Each function has names of its own.
    if [".func ", "vm.initializer"].iter().any(|start| rest.contains(start)) {
        names.clear();
    }
    let mut result = String::new();
    while let Some(start) = rest.find(['%', '^', '"']) {
        if let Some(string) = rest[start..].strip_prefix('"') {
            let end = start + 1 + string.find('"').map_or(0, |close| close + 1);
            result += &rest[..end];
            rest = &rest[end..];
            continue;
        }
        let end = rest.len() - rest[start + 1..].trim_start_matches(is_in_name).len();
        let next = names.len();
        let number = names.entry(&rest[start..end]).or_insert(next);
        result += &format!("{}{number}", &rest[..=start]);
        rest = &rest[end..];
    }
    result + rest
}
