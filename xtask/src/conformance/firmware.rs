//! `--no-malloc`: the models in their stated arenas, on this machine and on a Cortex-M.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use tempfile::TempDir;

use super::Case;
use super::iree_abi::page;
use crate::models::Model;
use crate::npy::Array;
use crate::process::Run;
use crate::tools::{self, SANITIZE, STRICT};

/// The models that run under qemu.
const EMULATED: [&str; 2] = ["mnist", "int8_kws"];

/// The most bytes of code that a model may have, where that is less than for any.
const CODE_LIMITS: [(&str, u64); 1] = [("mnist", 6_000)];
const CODE_LIMIT: u64 = 40_000;

/// The most bytes of RAM that a model may take outside its arena and its stack.
const DATA_LIMIT: u64 = 16;

/// All that the C may need from a C library, beside `<math.h>` and the compiler's arithmetic.
const LIBRARY: [&str; 8] =
    ["memcmp", "memcpy", "memmove", "memset", "strchr", "strcmp", "strlen", "strncmp"];

pub fn run(corpus: &Path) -> Result<Vec<Case>> {
    let mut cases: Vec<Case> = Model::all(corpus)?.par_iter().flat_map(cases).collect();
    cases.push(Case::new("docs/firmware.md", page::check("docs/firmware.md", &[])));
    Ok(cases)
}

fn cases(model: &Model) -> Vec<Case> {
    let case = |what: &str, outcome| Case::new(format!("{}: {what}", model.name), outcome);
    let project = match Project::new(model) {
        Ok(project) => project,
        Err(error) => return vec![case("translation", Err(error))],
    };
    let mut cases = match project.measure() {
        Ok(sizes) => vec![case(&sizes.to_string(), sizes.check(model))],
        Err(error) => vec![case("size", Err(error))],
    };
    cases.push(case("no heap, stdio or abort", project.check_symbols()));
    if project.is_static {
        let calls = if model.arrays("call3_output").is_empty() { 2 } else { 100_000 };
        cases.push(case(&format!("{calls} calls"), project.run_natively(calls)));
    }
    if EMULATED.contains(&&*model.name) {
        cases.push(case("on a Cortex-M3", project.run_emulated()));
    }
    cases
}

/// A folder with the C of a model, and a program that calls it.
struct Project<'m> {
    model: &'m Model,
    dir: TempDir,
    /// Whether the module declares static shapes, so that its arena must have a size.
    is_static: bool,
}

/// The sections of an object file for a Cortex-M4, in bytes.
struct Sizes {
    code: u64,
    constants: u64,
    data: u64,
}

impl<'m> Project<'m> {
    fn new(model: &'m Model) -> Result<Self> {
        let (dir, is_static) = (tempfile::tempdir()?, !tools::read(&model.module)?.contains("?x"));
        let mut emit = tools::plainc_on("emit", &model.module)?;
        emit.args(["--no-malloc", "--prefix=model", "-o", "model.c", "--header", "model.h"]);
        emit.current_dir(&dir).succeed()?;
        fs::write(dir.path().join("main.c"), include_str!("firmware/main.c"))?;
        fs::write(dir.path().join("call.h"), call(model)?)?;
        Ok(Self { model, dir, is_static })
    }

    fn tool(&self, name: &str) -> Result<Command> {
        let mut command = tools::peer(name)?;
        command.current_dir(&self.dir);
        Ok(command)
    }

    fn arm_gcc(&self, cpu: &str) -> Result<Command> {
        let mut command = self.tool("arm-none-eabi-gcc")?;
        command.args(STRICT).args(["-Os", "-mthumb"]).arg(format!("-mcpu={cpu}"));
        Ok(command)
    }

    fn measure(&self) -> Result<Sizes> {
        self.arm_gcc("cortex-m4")?.args(["-c", "model.c"]).succeed()?;
        let table = self.tool("arm-none-eabi-size")?.args(["-A", "model.o"]).succeed()?;
        let total = |section: &str| -> u64 {
            let rows = table.lines().filter(|row| row.starts_with(section));
            rows.filter_map(|row| row.split_whitespace().nth(1)?.parse::<u64>().ok()).sum()
        };
        let data = total(".data") + total(".bss");
        Ok(Sizes { code: total(".text"), constants: total(".rodata"), data })
    }

    /// Checks the object that [`Project::measure`] made.
    fn check_symbols(&self) -> Result<()> {
        let list =
            |options: [&str; 2]| self.tool("arm-none-eabi-nm")?.arg("-j").args(options).succeed();
        let libm = self.arm_gcc("cortex-m4")?.arg("-print-file-name=libm.a").succeed()?;
        let maths = list(["--defined-only", libm.trim()])?;
        for symbol in list(["--undefined-only", "model.o"])?.lines() {
            let is_arithmetic =
                symbol.starts_with("__aeabi_") || maths.lines().any(|it| it == symbol);
            ensure!(is_arithmetic || LIBRARY.contains(&symbol), "it refers to {symbol}");
        }
        Ok(())
    }

    fn run_natively(&self, calls: u32) -> Result<()> {
        let mut build = self.tool("gcc")?;
        build.args(STRICT).args(SANITIZE).arg(format!("-DCALLS={calls}"));
        build.args(["-O1", "main.c", "model.c", "-lm", "-o", "native"]).succeed()?;
        self.check(&Command::new(self.dir.path().join("native")).succeed()?)
    }

    fn run_emulated(&self) -> Result<()> {
        let mut build = self.arm_gcc("cortex-m3")?;
        build.args(["-DCALLS=2", "--specs=rdimon.specs", "-Wl,--section-start=.vectors=0"]);
        build.args(["main.c", "model.c", "-lm", "-o", "image"]).succeed()?;
        let mut qemu = self.tool("qemu-system-arm")?;
        qemu.args(["-M", "mps2-an385", "-nographic", "-semihosting", "-kernel", "image"]);
        self.check(&qemu.succeed()?)
    }

    fn check(&self, output: &str) -> Result<()> {
        let expected = self.model.arrays("expected");
        ensure!(output.lines().count() == expected.len(), "it printed:\n{output}");
        for (line, expected) in output.lines().zip(expected) {
            let byte = |at| u8::from_str_radix(line.get(at..at + 2)?, 16).ok();
            let bytes: Option<Vec<u8>> = (0..line.len()).step_by(2).map(byte).collect();
            Array::read(&expected)?.check(&bytes.context("a result is not hexadecimal")?)?;
        }
        Ok(())
    }
}

impl Sizes {
    fn check(&self, model: &Model) -> Result<()> {
        let own = CODE_LIMITS.into_iter().find(|(name, _)| *name == model.name);
        let limit = own.map_or(CODE_LIMIT, |(_, limit)| limit);
        ensure!((1..=limit).contains(&self.code), "the limit for code is {limit}");
        ensure!(self.data <= DATA_LIMIT, "the limit for data is {DATA_LIMIT}");
        Ok(())
    }
}

impl std::fmt::Display for Sizes {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { code, constants, data } = self;
        write!(f, "{code} bytes of code, {constants} of constants and {data} of data")
    }
}

/// The C that holds the model's inputs, has room for its outputs, and calls it.
fn call(model: &Model) -> Result<String> {
    let (mut text, mut args, mut outputs) = (String::new(), String::new(), String::new());
    let union = |length: usize| format!("union {{ unsigned char bytes[{length}]; double d; }}");
    for (index, input) in model.arrays("input").iter().enumerate() {
        let data = Array::read(input)?.data;
        let bytes = format!("{data:?}").replace('[', "{").replace(']', "}");
        writeln!(text, "static const {} input{index} = {{{bytes}}};", union(data.len()))?;
        write!(args, ", (const void *)&input{index}")?;
    }
    for (index, output) in model.arrays("expected").iter().enumerate() {
        let length = Array::read(output)?.data.len();
        writeln!(text, "static {} output{index};", union(length))?;
        write!(args, ", (void *)&output{index}")?;
        write!(outputs, "{{output{index}.bytes, {length}}}, ")?;
    }
    writeln!(text, "static const struct {{ unsigned char *bytes; size_t size; }}")?;
    writeln!(text, "outputs[] = {{{outputs}}};")?;
    writeln!(text, "#define call(state) model_{}(state{args})", model.function)?;
    Ok(text)
}
