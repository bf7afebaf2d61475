//! Mangling, demangling and the version gate: the corpus's table, and random signatures that clang
//! mangles.

mod random;

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use plainc::interop::spir::{self, Signature, Version};
use plainc::ir;
use rayon::prelude::*;

use super::Case;
use crate::process::Run;
use crate::tools;
pub(super) use random::{Dialect, signatures};

/// How many random signatures are compiled in each language.
const RANDOM_SIGNATURES: usize = 2000;

pub fn run(corpus: &Path) -> Result<Vec<Case>> {
    let table = tools::read(&corpus.join("spir/mangled.tsv"))?;
    let rows: Vec<&str> = table.lines().collect();
    let check = |(index, row)| Case::new(format!("row {}", index + 1), check_row(row));
    let mut cases: Vec<Case> = rows.into_par_iter().enumerate().map(check).collect();
    for ty in tools::read(&corpus.join("spir/spir20-only.txt"))?.lines() {
        cases.push(Case::new(format!("gate {ty}"), check_gate(ty)));
    }
    for dialect in [Dialect::OpenCl, Dialect::Blocks] {
        let name = format!("{RANDOM_SIGNATURES} random signatures ({dialect:?})");
        cases.push(Case::new(name, check_random(dialect)));
    }
    Ok(cases)
}

fn plainc(arguments: &[&str]) -> Result<Command> {
    let mut command = Command::new(tools::plainc()?);
    command.args(arguments);
    Ok(command)
}

fn check_row(row: &str) -> Result<()> {
    let [name, params, symbol] = row.split('\t').collect::<Vec<_>>()[..] else {
        bail!("expected three columns")
    };
    let mangled = plainc(&["mangle", name])?.args(params.split_terminator("; ")).succeed()?;
    ensure!(mangled.trim_end() == symbol, "expected {symbol}, found {mangled}");
    let demangled = plainc(&["demangle", symbol])?.succeed()?;
    check_demangled(&format!("{name}({})", params.replace(';', ",")), demangled.trim_end())
}

/// Compares two signatures in all that a symbol keeps.
fn check_demangled(expected: &str, found: &str) -> Result<()> {
    const DROPPED: [(&str, &str); 5] = [
        ("(restrict ", "("),
        (", restrict ", ", "),
        ("kernel_enqueue_flags_t", "int"),
        ("clk_profiling_info", "int"),
        ("pipe_wo_t", "pipe_ro_t"),
    ];
    let kept =
        |text: &str| DROPPED.iter().fold(text.to_owned(), |it, row| it.replace(row.0, row.1));
    ensure!(kept(expected) == kept(found), "expected {expected}, found {found}");
    Ok(())
}

fn check_gate(ty: &str) -> Result<()> {
    plainc(&["mangle", "--spir=2.0", "f", ty])?.succeed()?;
    let refusal = plainc(&["mangle", "--spir=1.2", "f", ty])?.finish()?;
    let expected = format!("Type {ty} is not supported in SPIR 1.2");
    ensure!(refusal.status.code() == Some(1), "{}", refusal.status);
    ensure!(refusal.stderr.contains(&expected), "refused with {}", refusal.stderr);
    Ok(())
}

fn check_random(dialect: Dialect) -> Result<()> {
    let signatures = signatures(dialect, RANDOM_SIGNATURES);
    let mut source = dialect.preamble();
    for (index, params) in signatures.iter().enumerate() {
        let list: Vec<&str> = params.iter().map(|param| param.c.as_str()).collect();
        let list = if list.is_empty() { "void".into() } else { list.join(", ") };
        source += &format!("__attribute__((overloadable)) void f{index}({list}) {{}}\n");
    }
    let symbols = clang_symbols(&source, dialect.flags())?;
    ensure!(symbols.len() == signatures.len(), "clang gave {} symbols", symbols.len());
    let ctx = &ir::Context::new();
    for (index, (params, expected)) in signatures.iter().zip(symbols).enumerate() {
        let params = params.iter().map(|param| &param.readable);
        let signature = Signature::parse(ctx, &format!("f{index}"), params)?;
        let (text, symbol) = (signature.print(ctx)?, spir::mangle(ctx, &signature, Version::V2_0)?);
        ensure!(symbol == expected, "{text}: clang gives {expected}, and we give {symbol}");
        check_demangled(&text, &spir::demangle(ctx, &expected)?.print(ctx)?)?;
    }
    Ok(())
}

/// The mangled names of the functions that `source` defines or calls, built for `spir64`.
pub(super) fn clang_symbols(source: &str, flags: &[&str]) -> Result<Vec<String>> {
    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, source)?;
    let mut clang = tools::peer("clang-22")?;
    clang.args(["-target", "spir64", "-O0", "-S", "-emit-llvm", "-o", "-"]).args(flags);
    let module = clang.arg(file.path()).succeed().context("clang refused the source")?;
    let is_function = |line: &&str| line.starts_with("define ") || line.starts_with("declare ");
    let symbol = |line: &str| Some(format!("_Z{}", line.split_once("@_Z")?.1.split_once('(')?.0));
    Ok(module.lines().filter(is_function).filter_map(symbol).collect())
}
