//! Emitted OpenCL C: clang accepts it, PoCL runs it, and its overloads have the symbols we expect.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use plainc::interop::spir::{self, Signature, Version};
use plainc::ir::{Context, Source, key};
use rayon::prelude::*;

use super::Case;
use super::spir::{Dialect, clang_symbols, signatures};
use crate::process::Run;
use crate::tools;

/// A fixture, the version of OpenCL C that it is in, and its kernel if PoCL can run it.
const FIXTURES: [(&str, &str, Option<&str>); 7] = [
    ("saxpy", "1.2", Some("saxpy")),
    ("vectors", "1.2", Some("vectors")),
    ("reduction", "1.2", Some("reduction")),
    ("histogram", "1.2", Some("histogram")),
    ("histogram_c11", "3.0", Some("histogram")),
    ("blocks", "2.0", None),
    ("overloads", "2.0", None),
];

const RANDOM_OVERLOADS: usize = 500;

pub fn run(_corpus: &Path) -> Result<Vec<Case>> {
    let dir = tempfile::tempdir()?;
    let host = dir.path().join("host");
    let mut gcc = tools::peer("gcc")?;
    gcc.args(tools::STRICT).arg(tools::root().join("xtask/src/conformance/opencl/host.c"));
    gcc.arg("-lOpenCL").arg("-o").arg(&host).succeed()?;

    let check = |(name, version, kernel): (&str, &str, Option<&str>)| {
        let source = check_with_clang(&fixture(name), version)?;
        let Some(kernel) = kernel else { return Ok(()) };
        let file = dir.path().join(name).with_extension("cl");
        std::fs::write(&file, source)?;
        let mut command = std::process::Command::new(&host);
        command.env("POCL_CACHE_DIR", dir.path()).arg(file);
        command.args([&format!("-cl-std=CL{version} -Werror"), kernel]).succeed().map(drop)
    };
    let mut cases: Vec<Case> =
        FIXTURES.into_par_iter().map(|row| Case::new(row.0, check(row))).collect();
    let name = format!("{RANDOM_OVERLOADS} random overloads");
    cases.push(Case::new(name, check_random_overloads(dir.path())));
    Ok(cases)
}

fn fixture(name: &str) -> PathBuf {
    tools::root().join(format!("fixtures/opencl/{name}.mlir"))
}

/// Emits `file`, and checks that clang has no warning for it and gives each overloadable function
/// the symbol that we do. Returns the OpenCL C.
fn check_with_clang(file: &Path, version: &str) -> Result<String> {
    let source =
        tools::plainc_on("emit", file)?.args(["--lang=opencl", "--cl-std", version]).succeed()?;
    let standard = format!("-cl-std=CL{version}");
    let symbols = clang_symbols(&source, &["-x", "cl", &standard, "-Wall", "-Wextra", "-Werror"])?;
    let ctx = &Context::new();
    let module = plainc::syntax::parse(ctx, &Source::new("fixture", tools::read(file)?))?;
    let version = if version == "1.2" { Version::V1_2 } else { Version::V2_0 };
    for item in module.root.items() {
        if let (Some(name), Some(ty)) = (item.attr(key::PLAINC_OVERLOADABLE), item.signature(ctx)) {
            let name = ctx.as_str(name).unwrap_or(item.symbol(ctx)).into();
            let signature = Signature { name, params: ty.inputs.clone(), variadic: false };
            let symbol = spir::mangle(ctx, &signature, version)?;
            ensure!(symbols.contains(&symbol), "clang gave no function the symbol {symbol}");
        }
    }
    Ok(source)
}

fn check_random_overloads(dir: &Path) -> Result<()> {
    let ctx = &Context::new();
    let mut text = Dialect::struct_definitions();
    for (index, params) in signatures(Dialect::OpenCl, RANDOM_OVERLOADS).iter().enumerate() {
        let params = params.iter().enumerate().map(|(at, param)| {
            Ok(format!("%p{at}: {}", ctx.show(spir::parse(ctx, &param.readable)?)))
        });
        let params = params.collect::<Result<Vec<_>>>()?.join(", ");
        let attributes = "attributes {plainc.overloadable}";
        text += &format!("func.func @f{index}({params}) {attributes} {{ return }}\n");
    }
    let file = dir.join("overloads.mlir");
    std::fs::write(&file, text)?;
    check_with_clang(&file, "2.0").map(drop)
}
