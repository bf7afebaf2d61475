//! `--abi iree`, inside IREE's real runtime and under the sanitizers.

pub(super) mod page;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rayon::prelude::*;

use super::{Case, vm};
use crate::iree_runtime::{Flavour, Host, Runtime};
use crate::models::Model;
use crate::process::Run;
use crate::tools::{self, COMPILERS};

/// The strict flags, with the oldest standard that IREE's headers accept.
const STRICT: [&str; 5] = ["-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror"];
const STRICT_CPP: [&str; 3] = ["-Wall", "-Wextra", "-Werror"];

pub fn run(corpus: &Path) -> Result<Vec<Case>> {
    let runtime = &Runtime::build(Flavour::Sanitized)?;
    let mut files = tools::files(&corpus.join("iree-vm"), ".mlir")?;
    files.extend(tools::files(&corpus.join("pitfalls/vm"), ".mlir")?);
    for fixture in tools::files(&tools::root().join("fixtures/vm"), ".mlir")? {
        let text = tools::read(&fixture)?;
        files.extend(
            (text.contains("vm.export @test_")
                && text.contains("// run-all")
                && !text.contains("// link:"))
            .then_some(fixture),
        );
    }
    let mut cases = vm::run_files(&files, |file, text| {
        let names: Vec<&str> = vm::exported_tests(text).collect();
        with_host(runtime, file, |host| host.run_exports(&names))
    });
    cases.par_extend(Model::all(corpus)?.par_iter().map(|model| {
        let outcome = with_host(runtime, &model.module, |host| host.run_model(model, 1));
        Case::new(&model.name, outcome.map(drop))
    }));
    let host = tools::root().join("fixtures/iree/boundary_host.c");
    cases.par_extend([("gcc", "c"), ("clang-22", "c"), ("g++", "c++")].par_iter().map(
        |&(compiler, language)| {
            Case::new(
                format!("the boundary, with {compiler}"),
                boundary(runtime, &host, compiler, language),
            )
        },
    ));
    cases.push(Case::new("docs/from-vm-c.md", manual(runtime)));
    Ok(cases)
}

/// Translates `file`, checks its C with every compiler, and lets `run` use a program around it.
fn with_host<T>(runtime: &Runtime, file: &Path, run: impl Fn(&Host) -> Result<T>) -> Result<T> {
    let dir = tempfile::tempdir()?;
    let header = translate(file, dir.path(), &["--prefix=tested"])?;
    for (compiler, flags) in [(COMPILERS[1], &STRICT[..]), ("g++", &STRICT_CPP)] {
        let mut check = runtime.compiler(compiler)?;
        check
            .args(flags)
            .args(["-DEMITC_IMPLEMENTATION", "-fsyntax-only"])
            .arg(&header)
            .succeed()?;
    }
    run(&runtime.host(&header, "tested", COMPILERS[0], &STRICT)?)
}

/// Gives the header for `file`, which it writes to `dir`.
fn translate(file: &Path, dir: &Path, options: &[&str]) -> Result<PathBuf> {
    let header = dir.join(tools::stem(file)).with_extension("h");
    tools::plainc_on("emit", file)?
        .args(options)
        .args(["--abi=iree", "-o"])
        .arg(&header)
        .succeed()?;
    Ok(header)
}

/// Runs the program that tests calls between modules, forks, reflection and failed allocations.
fn boundary(runtime: &Runtime, host: &Path, compiler: &str, language: &str) -> Result<()> {
    let dir = tempfile::tempdir()?;
    for file in tools::files(&tools::root().join("fixtures/iree"), ".mlir")? {
        translate(&file, dir.path(), &[])?;
    }
    // The library was built for gcc's sanitizers, so gcc links.
    let (object, program) = (dir.path().join("host.o"), dir.path().join("host"));
    let mut compile = runtime.compiler(compiler)?;
    compile.args(if language == "c" { &STRICT[..] } else { &STRICT_CPP });
    compile.args((compiler == "clang-22").then_some("-fno-sanitize=all"));
    compile.arg("-I").arg(dir.path()).args(["-c", "-x", language]).arg(host);
    compile.arg("-o").arg(&object).succeed()?;
    runtime
        .compiler("g++")?
        .arg(object)
        .args(runtime.libraries())
        .arg("-o")
        .arg(&program)
        .succeed()?;
    Command::new(program).succeed().map(drop)
}

/// The page builds one program from the output of both translators, with the flags in `IREE`.
fn manual(runtime: &Runtime) -> Result<()> {
    let compiler = runtime.compiler("gcc")?;
    let flags = compiler.get_args().chain(runtime.libraries()).map(|it| it.to_string_lossy());
    page::check("docs/from-vm-c.md", &[("IREE", &flags.collect::<Vec<_>>().join(" "))])
}
