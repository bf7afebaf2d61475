//! `cargo xtask ops`: writes the op reference from the op tables.
//!
//! What an op means is the documentation of its family, or of its scalar operation, so the
//! reference cannot say something that the source does not.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use plainc::ir::ops::Dialect;
use plainc::ir::{Effect, OpKind};

use crate::tools;

const REFERENCE: &str = "docs/ops.md";

const INTRODUCTION: &str = "\
# Op reference

Every op that plainc reads. `cargo xtask ops` writes this page from the op tables.

Operands are given in the order of the generic form, and names in `code` are attributes. The last
column says what an op does besides giving its results. [Meaning and limits](limits.md) has the
rules that hold for all of them.
";

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: &Args) -> Result<()> {
    Ok(fs::write(tools::root().join(REFERENCE), reference()?)?)
}

fn reference() -> Result<String> {
    let source = tools::root().join("crates/ir/src");
    let code = rust_in(&source.join("ops"))? + &tools::read(&source.join("scalar.rs"))?;
    let mut text = INTRODUCTION.to_owned();
    for dialect in Dialect::ALL {
        let mut rows: Vec<(Vec<&str>, String, Effect)> = Vec::new();
        for kind in dialect.ops().filter(|&kind| OpKind::named(kind.name()).is_some()) {
            let meaning = meaning(&code, kind)?;
            let name = kind.name().split_once('.').unwrap_or_default().1;
            match rows.iter_mut().find(|row| row.1 == meaning && row.2 == kind.effect()) {
                Some(row) => row.0.push(name),
                None => rows.push((vec![name], meaning, kind.effect())),
            }
        }
        let prefix = dialect.ops().next().and_then(|kind| kind.name().split('.').next());
        let (prefix, count) =
            (prefix.unwrap_or_default(), rows.iter().flat_map(|it| &it.0).count());
        write!(text, "\n## `{prefix}` ({count})\n\n| Ops | Meaning | Effect |\n|---|---|---|\n")?;
        for (names, meaning, effect) in rows {
            writeln!(text, "| `{}` | {meaning} | {} |", names.join("`, `"), describe(effect))?;
        }
    }
    Ok(text)
}

/// All the Rust source at or under `path`.
fn rust_in(path: &Path) -> Result<String> {
    if path.is_dir() {
        tools::files(path, "")?.iter().map(|entry| rust_in(entry)).collect()
    } else {
        tools::read(path)
    }
}

/// The documentation of the innermost family that `kind`'s row of the table names. A row such as
/// `Vm(Scalar(Add, ..))` is followed through the enums in `code`.
fn meaning(code: &str, kind: OpKind) -> Result<String> {
    const PUNCTUATION: [char; 4] = ['(', ')', ',', ' '];
    let (row, mut family, mut docs) = (format!("{:?}", kind.family()), "Family", Vec::new());
    for variant in row.split(PUNCTUATION) {
        let is_family = family.ends_with("Family") || family == "Scalar";
        let found = code.split_once(&format!("pub enum {family} {{")).filter(|_| is_family);
        let Some((_, rest)) = found else { break };
        let lines = Vec::from_iter(rest.lines().take_while(|line| *line != "}").map(str::trim));
        let at = lines.iter().position(|line| line.split(PUNCTUATION).next() == Some(variant));
        let at = at.with_context(|| format!("no variant for {kind}"))?;
        docs = lines[..at].iter().rev().map_while(|line| line.strip_prefix("/// ")).collect();
        let field = lines[at].split(PUNCTUATION).nth(1).unwrap_or_default();
        family = field.rsplit("::").next().unwrap_or(field);
    }
    docs.reverse();
    Ok(without_links(&docs.join(" ")).replace('|', "\\|"))
}

/// Turns each rustdoc link, ``[`Path::Name`](target)``, into `` `Name` ``.
fn without_links(docs: &str) -> String {
    let mut pieces = docs.split("[`");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (path, rest) in pieces.filter_map(|piece| piece.split_once("`]")) {
        let target = rest.strip_prefix('(').and_then(|rest| rest.split_once(')'));
        let name = path.rsplit("::").next().unwrap_or(path);
        text.extend(["`", name, "`", target.map_or(rest, |target| target.1)]);
    }
    text
}

fn describe(effect: Effect) -> &'static str {
    match effect {
        Effect::Constant | Effect::Pure => "none",
        Effect::Read => "reads",
        Effect::Check => "may fail",
        Effect::Write => "any",
        Effect::Jump => "ends its block",
        Effect::Declare => "declares",
    }
}

#[test]
fn the_reference_is_current() {
    let stored = tools::read(&tools::root().join(REFERENCE)).unwrap().replace("\r\n", "\n");
    assert!(stored == reference().unwrap(), "{REFERENCE} is stale: run `cargo xtask ops`");
}
