//! Runs every `fixtures/AREA/NAME.mlir`. `fixtures/README.md` describes the format.

mod fixture;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use anyhow::{Context as _, Result, bail, ensure};
use libtest_mimic::{Arguments, Trial};
use plainc::ir::{Context, Source, Verified, key};
use plainc::syntax::{self, Form};
use plainc_testing::{Toolchain, show, succeed};
use pretty_assertions::StrComparison;

use fixture::{Action, Fixture, Step};

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").canonicalize()?;
    let mut trials = Vec::new();
    for area in entries(&root)?.into_iter().filter(|path| path.is_dir()) {
        for path in
            entries(&area)?.into_iter().filter(|path| path.extension() == Some("mlir".as_ref()))
        {
            let name = path.strip_prefix(&root)?.with_extension("").display().to_string();
            trials.extend(trials_for(name, path));
        }
    }
    ensure!(!trials.is_empty(), "{} holds no fixtures", root.display());
    libtest_mimic::run(&Arguments::from_args(), trials).exit()
}

fn entries(dir: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = dir.read_dir()?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

/// Only a C compiler is required, so building C++ is a test of its own, which can show as ignored.
fn trials_for(name: String, path: PathBuf) -> Vec<Trial> {
    let trial = |name: String, checks: &'static [fn(&Fixture) -> Result<()>]| {
        let path = path.clone();
        let run = move || {
            let fixture = Fixture::read(&path)?;
            checks.iter().try_for_each(|check| check(&fixture))
        };
        Trial::test(name, move || run().map_err(|error| format!("{error:#}").into()))
    };
    match Fixture::read(&path) {
        Ok(fixture) if fixture.is_refused() => vec![trial(name, &[check_refused])],
        Ok(fixture) if fixture.is_cpp() && fixture.compiles => {
            let build = trial(format!("{name} (built as C++)"), &[check_program]);
            vec![trial(name, &[check_text]), build.with_ignored_flag(Toolchain::cpp().is_err())]
        }
        _ => vec![trial(name, &[check_text, check_program])],
    }
}

fn plainc(fixture: &Fixture, subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_plainc"));
    // A relative name keeps the checkout's own path out of `#line` directives.
    command.current_dir(fixture.dir()).arg(subcommand).arg(fixture.file_name());
    command.args(&fixture.options);
    command
}

fn compare(what: &str, expected: &str, actual: &str) -> Result<()> {
    ensure!(expected == actual, "{what}\n{}", StrComparison::new(expected, actual));
    Ok(())
}

fn check_refused(fixture: &Fixture) -> Result<()> {
    succeed(plainc(fixture, "emit").args(["--split-input-file", "--verify-diagnostics"])).map(drop)
}

fn read_back(ctx: &Context, name: &str, text: &str) -> Result<Verified> {
    Ok(plainc::check(ctx, &Source::new(name, text))?)
}

/// The module prints and reads back, before and after lowering, and its C is the snapshot.
fn check_text(fixture: &Fixture) -> Result<()> {
    let source = succeed(plainc(fixture, "emit").arg("--verify-diagnostics"))?;
    let ctx = Context::new();
    let module = read_back(&ctx, "the fixture", &fixture.text)?;
    let printed = syntax::print(&ctx, &module, Form::Custom);
    for text in [&printed, &syntax::print(&ctx, &module, Form::Generic)] {
        let again = syntax::print(&ctx, &*read_back(&ctx, "the printed text", text)?, Form::Custom);
        compare("the module changes when it is printed and read back", &printed, &again)?;
    }
    let lowered = succeed(plainc(fixture, "print").arg("--lowered"))?;
    let lowered = read_back(&ctx, "the lowered text", &lowered)?;
    if !fixture.has_snapshot {
        return Ok(());
    }
    let (path, source) =
        (fixture.path.with_extension("c"), without_support(&ctx, &lowered, source));
    if env::var_os("UPDATE_GOLDEN").is_some() {
        return Ok(fs::write(path, source)?);
    }
    let advice = "UPDATE_GOLDEN=1 cargo test -p plainc --test golden";
    let snapshot =
        fs::read_to_string(path).with_context(|| format!("no snapshot; run {advice}"))?;
    compare(&format!("the C has changed; if that is meant, run {advice}"), &snapshot, &source)
}

/// Support code is the same in every file, so it would bury what a snapshot is there to show.
fn without_support(ctx: &Context, lowered: &Verified, mut source: String) -> String {
    let mut from = 0;
    lowered.root.walk(&mut |item| {
        let value = item.attr(key::VALUE).filter(|_| item.has(key::PLAINC_SUPPORT));
        let Some(text) = value.and_then(|value| ctx.as_str(value)).map(str::trim) else { return };
        let found = source[from..].find(text).map(|at| from + at).or_else(|| source.find(text));
        if let Some(start) = found {
            let end = source.len() - source[start + text.len()..].trim_start_matches('\n').len();
            source.replace_range(start..end, "");
            from = start;
        }
    });
    source
}

/// The C passes the strict flags, and each step gives what it should.
fn check_program(fixture: &Fixture) -> Result<()> {
    if !fixture.compiles {
        return Ok(());
    }
    let toolchain = if fixture.is_cpp() { Toolchain::cpp()? } else { Toolchain::c()? };
    let dir = tempfile::tempdir()?;
    if fixture.steps.is_empty() {
        emit_into(fixture, dir.path())?;
        succeed(toolchain.compiler().current_dir(&dir).args(["-S", "out.c"]))?;
    }
    fixture.steps.iter().try_for_each(|step| check_step(fixture, step, toolchain, dir.path()))
}

fn emit_into(fixture: &Fixture, dir: &Path) -> Result<String> {
    let mut emit = plainc(fixture, "emit");
    succeed(emit.arg("-o").arg(dir.join("out.c")).arg("--header").arg(dir.join("out.h")))
}

fn check_step(fixture: &Fixture, step: &Step, toolchain: &Toolchain, dir: &Path) -> Result<()> {
    let mut command = match &step.action {
        Action::Run(args) => run_command(fixture, args, toolchain, dir)?,
        Action::RunAll => run_command(fixture, &["--all".to_owned()], toolchain, dir)?,
        Action::Host(text) => build_host(fixture, text, toolchain, dir)?,
    };
    let shown = show(&command);
    if let Some(expected) = &step.error {
        let Output { status, stderr, .. } = command.output()?;
        let stderr = String::from_utf8_lossy(&stderr);
        let as_expected = status.code() == Some(1) && stderr.contains(expected);
        ensure!(as_expected, "{shown} should fail with '{expected}': {status}\n{stderr}");
        return Ok(());
    }
    let output = succeed(&mut command)?;
    if let Action::RunAll = step.action {
        check_verdicts(&output)?;
    }
    if matches!(step.action, Action::Run(_)) || !step.output.is_empty() {
        compare(&format!("the output of {shown} differs"), &step.output, &output)?;
    }
    Ok(())
}

fn run_command(
    fixture: &Fixture,
    args: &[String],
    tools: &Toolchain,
    dir: &Path,
) -> Result<Command> {
    let mut command = plainc(fixture, "run");
    command.args(args).envs(tools.environment()?);
    if !fixture.linked.is_empty() {
        fs::write(dir.join("link.c"), &fixture.linked)?;
        command.arg("--link").arg(dir.join("link.c"));
    }
    Ok(command)
}

fn build_host(fixture: &Fixture, text: &str, tools: &Toolchain, dir: &Path) -> Result<Command> {
    emit_into(fixture, dir)?;
    fs::write(dir.join("host.c"), text)?;
    let mut build = tools.compiler();
    build.current_dir(dir).arg("host.c").args((!text.contains("\"out.c\"")).then_some("out.c"));
    succeed(build.args(["-lm", "-o", "host"]))?;
    Ok(Command::new(dir.join("host")))
}

fn check_verdicts(output: &str) -> Result<()> {
    ensure!(!output.is_empty(), "`run --all` called nothing");
    for (name, verdict) in output.lines().filter_map(|line| line.split_once(": ")) {
        let should_fail = name.starts_with("fail_");
        if (should_fail || name.starts_with("test_")) && should_fail == (verdict == "ok") {
            bail!("{name} went the wrong way:\n{output}");
        }
    }
    Ok(())
}
