//! How fast the C for each model runs, beside IREE's C, IREE's native code and loops by hand.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;
use tempfile::TempDir;

use super::{Goal, Scope, geometric_mean, quickest};
use crate::iree_runtime::{Flavour, Host, Runtime};
use crate::models::Model;
use crate::process::Run;
use crate::table::Table;
use crate::{npy, tools};

/// The models whose geometric mean has a goal.
const HEADLINE: [&str; 4] = ["matmul", "mnist", "cnn", "transformer"];

/// Each timing is of enough calls to take about this many seconds.
const SPAN: f64 = 0.2;

/// One model, built into IREE's runtime from IREE's C and from ours.
struct Built<'m> {
    model: &'m Model,
    scratch: TempDir,
    vm_c: Host,
    drop_in: Host,
}

/// Seconds for one call. The C is built with `-O2`, and by gcc unless a name says otherwise.
struct Times {
    vm_c: f64,
    gcc: f64,
    clang: f64,
    drop_in: f64,
    /// It takes the model's source, which a corpus need not keep.
    llvm_cpu: Option<f64>,
}

pub fn run(scope: &Scope) -> Result<Vec<Goal>> {
    let (models, runtime) = (Model::all(&scope.corpus)?, Runtime::build(Flavour::Release)?);
    let built = models.par_iter().map(|model| Built::new(model, &runtime));
    let mut times = Vec::new();
    for built in built.collect::<Result<Vec<_>>>()? {
        let name = built.model.name.as_str();
        times.push((name, built.time().with_context(|| format!("timing {name}"))?));
    }
    println!("{}", table(&times));

    let of =
        |name| times.iter().find(|it| it.0 == name).with_context(|| format!("no model {name}"));
    let headline = HEADLINE.into_iter().map(of).collect::<Result<Vec<_>>>()?;
    let mean = |time: fn(&Times) -> f64| {
        geometric_mean(&Vec::from_iter(headline.iter().map(|(_, it)| it.vm_c / time(it))))
    };
    let (gcc, clang, drop_in) = (mean(|it| it.gcc), mean(|it| it.clang), mean(|it| it.drop_in));
    let by_hand = matmul_by_hand()?;
    println!("Geometric mean of the gains on {}:", HEADLINE.join(", "));
    println!("gcc {gcc:.0}x, clang {clang:.0}x, --abi iree {drop_in:.0}x.");
    println!("matmul by hand: {} us.\n", microseconds(by_hand));
    let least = times.iter().map(|(_, it)| it.vm_c / it.gcc).fold(f64::INFINITY, f64::min);
    Ok(vec![
        Goal::at_least("mean gain over vm-c", gcc, 20.0),
        Goal::at_least("least gain over vm-c", least, 5.0),
        Goal::at_least("share of that gain under --abi iree", drop_in / gcc, 0.5),
        Goal::at_most("matmul's time over that by hand", of("matmul")?.1.gcc / by_hand, 1.25),
    ])
}

fn table(times: &[(&str, Times)]) -> Table {
    let headings =
        ["model", "vm-c, us", "gcc, us", "gain", "clang", "--abi iree", "gcc / llvm-cpu"];
    let mut table = Table::new(&headings);
    for (name, it) in times {
        let gains = [it.gcc, it.clang, it.drop_in].map(|time| format!("{:.1}x", it.vm_c / time));
        let distance =
            it.llvm_cpu.map_or("no source".into(), |time| format!("{:.2}", it.gcc / time));
        let start = [name.to_string(), microseconds(it.vm_c), microseconds(it.gcc)];
        table.row(start.into_iter().chain(gains).chain([distance]));
    }
    table
}

fn microseconds(seconds: f64) -> String {
    format!("{:.1}", seconds * 1e6)
}

impl<'m> Built<'m> {
    fn new(model: &'m Model, runtime: &Runtime) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let (theirs, ours) = (scratch.path().join("theirs.h"), scratch.path().join("ours.h"));
        let mut compile = tools::peer("iree-compile")?;
        compile.args(["--compile-mode=vm", "--output-format=vm-c"]).arg(&model.module);
        compile.arg("-o").arg(&theirs).succeed()?;
        tools::plainc_on("emit", &model.module)?.args(["--abi=iree", "-o"]).arg(&ours).succeed()?;
        let vm_c = runtime.host(&theirs, "module", "gcc", &["-w"])?;
        let drop_in = runtime.host(&ours, "module", "gcc", &[])?;
        Ok(Self { model, scratch, vm_c, drop_in })
    }

    fn time(&self) -> Result<Times> {
        let vm_c = self.in_runtime(&self.vm_c).context("the C of iree-compile")?;
        let drop_in = self.in_runtime(&self.drop_in).context("the C of --abi iree")?;
        let [gcc, clang] = tools::COMPILERS.map(|it| self.standalone(it, calls_for(drop_in)));
        let source = self.model.dir.join("source.mlir");
        let llvm_cpu = source.exists().then(|| self.llvm_cpu(&source)).transpose()?;
        Ok(Times { vm_c, gcc: gcc?, clang: clang?, drop_in, llvm_cpu })
    }

    fn in_runtime(&self, host: &Host) -> Result<f64> {
        let time =
            |calls| anyhow::Ok(host.run_model(self.model, calls)?.as_secs_f64() / calls as f64);
        let calls = calls_for(time(5)?);
        best_of(|| time(calls))
    }

    /// Checks the results of `plainc run`, and times it.
    fn standalone(&self, compiler: &str, calls: u32) -> Result<f64> {
        let run = || {
            let mut command = tools::plainc_on("run", &self.model.module)?;
            self.name_call(command.env("CC", compiler).env("CFLAGS", "-O2"));
            anyhow::Ok(command)
        };
        let expected = self.model.arrays("expected");
        let result = |index| self.scratch.path().join(format!("result{index}.npy"));
        run()?.args((0..expected.len()).map(|it| joined("--output=@", &result(it)))).succeed()?;
        for (index, expected) in expected.iter().enumerate() {
            npy::compare(&result(index), expected)?;
        }
        best_of(|| {
            let report = run()?.arg(format!("--repeat={calls}")).finish()?.stderr;
            match Vec::from_iter(report.split_whitespace())[..] {
                [.., number, unit, "per", "call"] => seconds(number.parse()?, unit),
                _ => bail!("no time in {report:?}"),
            }
        })
    }

    /// Times IREE's LLVM back end for a generic processor, on one thread.
    fn llvm_cpu(&self, source: &Path) -> Result<f64> {
        let module = self.scratch.path().join("native.vmfb");
        let mut compile = tools::peer("iree-compile")?;
        compile.args(["--iree-hal-target-device=local", "--iree-llvmcpu-target-cpu=generic"]);
        compile.arg("--iree-hal-local-target-device-backends=llvm-cpu");
        compile.arg(source).arg("-o").arg(&module).succeed()?;
        let mut run = tools::peer("iree-benchmark-module")?;
        run.args(["--device=local-sync", "--benchmark_format=json"]);
        run.arg(format!("--benchmark_min_time={SPAN}s")).arg(joined("--module=", &module));
        self.name_call(&mut run);
        best_of(|| {
            let report: serde_json::Value = serde_json::from_str(&run.succeed()?)?;
            let timing = &report["benchmarks"][0];
            let time = timing["cpu_time"].as_f64().zip(timing["time_unit"].as_str());
            let (number, unit) = time.with_context(|| format!("no time in {report}"))?;
            seconds(number, unit)
        })
    }

    /// Adds the function and its inputs, which plainc and IREE's tools spell alike.
    fn name_call(&self, command: &mut Command) {
        command.arg(format!("--function={}", self.model.function));
        command.args(self.model.arrays("input").iter().map(|it| joined("--input=@", it)));
    }
}

fn matmul_by_hand() -> Result<f64> {
    let scratch = tempfile::tempdir()?;
    let (source, program) = (scratch.path().join("matmul.c"), scratch.path().join("matmul"));
    std::fs::write(&source, include_str!("generated/matmul.c"))?;
    tools::peer("gcc")?.arg("-O2").arg(source).arg("-o").arg(&program).succeed()?;
    Ok(Command::new(program).succeed()?.trim().parse()?)
}

fn calls_for(seconds_each: f64) -> u32 {
    (SPAN / seconds_each).clamp(3.0, 1e6) as u32
}

fn best_of(mut time: impl FnMut() -> Result<f64>) -> Result<f64> {
    quickest([()], |()| time()).map(|[best]| best)
}

fn seconds(number: f64, unit: &str) -> Result<f64> {
    let thousands = ["s", "ms", "us", "ns"].iter().position(|&known| known == unit);
    Ok(number / 1e3_f64.powi(thousands.with_context(|| format!("no such unit: {unit}"))? as i32))
}

fn joined(option: &str, path: &Path) -> OsString {
    OsString::from_iter([option.as_ref(), path.as_os_str()])
}
