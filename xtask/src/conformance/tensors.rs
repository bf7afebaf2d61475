//! Functions over tensors, called on stored inputs under the strict flags and the sanitizers.
//!
//! Each case is a folder with `module.mlir`, whose function is `@main`, `inputN.npy` and
//! `expectedN.npy`. The cases are linked into one program, which is much quicker than one each.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::Case;
use crate::npy::Array;
use crate::process::Run;
use crate::tools::{self, SANITIZE, STRICT};

/// A case that has been compiled to `call.o` in `dir`, where it is the function `NAME_call`.
struct Program {
    name: String,
    dir: PathBuf,
    inputs: Vec<Array>,
    expected: Vec<Array>,
}

/// Runs each case in `folder`.
pub fn run(folder: &Path) -> Result<Vec<Case>> {
    let mut folders = tools::files(folder, "")?;
    folders.retain(|case| case.is_dir());
    let work = tempfile::tempdir()?;
    let compile = |(number, case): (usize, &PathBuf)| Program::compile(case, number, work.path());
    let programs: Vec<Result<Program>> = folders.par_iter().enumerate().map(compile).collect();
    let host = link(programs.iter().flatten(), work.path())?;
    let check = |(case, program): (&PathBuf, Result<Program>)| {
        Case::new(tools::stem(case), program.and_then(|program| program.check(&host)))
    };
    Ok(folders.par_iter().zip(programs).map(check).collect())
}

fn arrays(case: &Path, stem: &str) -> Result<Vec<Array>> {
    let paths = (0..).map(|number| case.join(format!("{stem}{number}.npy")));
    paths.take_while(|path| path.exists()).map(|path| Array::read(&path)).collect()
}

impl Program {
    fn compile(case: &Path, number: usize, work: &Path) -> Result<Self> {
        let (inputs, expected) = (arrays(case, "input")?, arrays(case, "expected")?);
        ensure!(!expected.is_empty(), "there is no expected0.npy");
        let name = format!("case{number}");
        let dir = work.join(&name);
        fs::create_dir(&dir)?;
        let mut emit = tools::plainc_on("emit", &case.join("module.mlir"))?;
        emit.current_dir(&dir).args(["--prefix", &name, "-o", "out.c"]).succeed()?;
        let arguments = (0..inputs.len() + expected.len()).map(|index| format!("array[{index}]"));
        let arguments = arguments.collect::<Vec<_>>().join(", ");
        let call = format!("int {name}_call(void **array) {{ return {name}_main({arguments}); }}");
        fs::write(dir.join("call.c"), format!("#include \"out.c\"\n{call}\n"))?;
        let mut gcc = tools::peer("gcc")?;
        gcc.current_dir(&dir).args(STRICT).args(SANITIZE).args(["-c", "call.c"]).succeed()?;
        Ok(Self { name, dir, inputs, expected })
    }

    fn check(&self, host: &Path) -> Result<()> {
        let path = |index: usize| self.dir.join(index.to_string());
        let blanks = self.expected.iter().map(|array| vec![0xA5; array.data.len()]);
        let before = self.inputs.iter().map(|array| array.data.clone()).chain(blanks);
        let mut command = Command::new(host);
        command.arg(&self.name);
        for (index, bytes) in before.enumerate() {
            fs::write(path(index), bytes)?;
            command.arg(path(index));
        }
        command.succeed()?;
        for (index, input) in self.inputs.iter().enumerate() {
            ensure!(fs::read(path(index))? == input.data, "input {index} was overwritten");
        }
        self.expected.iter().enumerate().try_for_each(|(number, expected)| {
            let actual = fs::read(path(self.inputs.len() + number))?;
            expected.check(&actual).with_context(|| format!("result {number}"))
        })
    }
}

/// Builds a program that calls whichever of `programs` it is told to.
fn link<'p>(programs: impl Iterator<Item = &'p Program>, work: &Path) -> Result<PathBuf> {
    let (mut gcc, mut cases) = (tools::peer("gcc")?, String::new());
    for program in programs {
        writeln!(cases, "CASE({})", program.name)?;
        gcc.arg(program.dir.join("call.o"));
    }
    fs::write(work.join("cases.h"), cases)?;
    fs::write(work.join("host.c"), include_str!("tensors/host.c"))?;
    gcc.current_dir(work).args(SANITIZE).args(["host.c", "-lm", "-o", "host"]).succeed()?;
    Ok(work.join("host"))
}
