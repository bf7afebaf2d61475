//! Neural networks, from TOSA and from linalg, beside the runtimes that people deploy them with.

pub mod cortex_m4;
pub mod host;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::driver::Driver;
use crate::npy::Array;
use crate::process::Run;
use crate::tools;

/// A network, with the arguments and results of one call.
struct Network {
    name: String,
    module: PathBuf,
    /// The `.tflite` or `.onnx` file that the peer runs.
    original: PathBuf,
    inputs: Vec<Array>,
    expected: Vec<Array>,
}

impl Network {
    /// Reads a folder that is laid out as those of the corpus's `mlperf-tiny` or `onnx` are.
    fn open(dir: &Path) -> Result<Self> {
        let (name, original) = (tools::stem(dir), dir.join("model.tflite"));
        if original.exists() {
            let first = |name| anyhow::Ok(vec![first_of(Array::read(&dir.join(name))?)?]);
            let (inputs, expected) = (first("inputs.npy")?, first("expected.npy")?);
            return Ok(Self { name, module: dir.join("model.mlirbc"), original, inputs, expected });
        }
        let arrays = |prefix| -> Result<Vec<Array>> {
            let paths = (0..).map(|index| dir.join(format!("{prefix}{index}.npy")));
            paths.take_while(|path| path.exists()).map(|path| Array::read(&path)).collect()
        };
        let (inputs, expected) = (arrays("input")?, arrays("expected")?);
        let (module, original) = (dir.join("module.mlir"), dir.join("model.onnx"));
        Ok(Self { name, module, original, inputs, expected })
    }

    /// The bytes of its inputs, and room for its outputs.
    fn arrays(&self) -> Vec<Vec<u8>> {
        let outputs = self.expected.iter().map(|output| vec![0; output.data.len()]);
        self.inputs.iter().map(|input| input.data.clone()).chain(outputs).collect()
    }

    /// Calls `model_main` on `arrays`, with an arena of just the stated size.
    fn driver(arrays: &[Vec<u8>]) -> Result<Driver> {
        let arguments: String = (0..arrays.len()).map(|at| format!("array[{at}], ")).collect();
        let call = format!(
            "#include \"model.h\"\n\
             static unsigned char arena[MODEL_ARENA_SIZE];\n\
             static int call(void **array) {{ return model_main({arguments}arena); }}"
        );
        Driver::new(&call, arrays)
    }

    /// The command that writes `model.c` and `model.h` into `dir`.
    fn emit(&self, target: &str, dir: &Path) -> Result<Command> {
        let mut emit = tools::plainc_on("emit", &self.module)?;
        for input in &self.inputs {
            let sizes: Vec<String> = input.shape.iter().map(u64::to_string).collect();
            emit.arg(format!("--input-shape={}", sizes.join("x")));
        }
        emit.args(["--target", target, "--no-malloc", "--prefix=model"]).current_dir(dir);
        emit.args(["-o", "model.c", "--header", "model.h"]);
        Ok(emit)
    }

    /// Checks the outputs, which are the last of `arrays`.
    fn check(&self, arrays: &[Vec<u8>]) -> Result<()> {
        let mut pairs = self.expected.iter().rev().zip(arrays.iter().rev());
        pairs.try_for_each(|(expected, actual)| expected.check(actual)).context("a wrong result")
    }
}

/// The first of several arrays that are stacked along a new first axis.
fn first_of(mut stack: Array) -> Result<Array> {
    ensure!(stack.shape.first().is_some_and(|&count| count > 0), "a stack of arrays is empty");
    let count = stack.shape.remove(0);
    stack.data.truncate(stack.data.len() / count as usize);
    Ok(stack)
}

/// A command that runs one of the scripts in `networks/`.
fn script(name: &str) -> Result<Command> {
    let mut python = tools::model_python()?;
    python.arg(script_path(name));
    Ok(python)
}

fn script_path(name: &str) -> PathBuf {
    tools::root().join("xtask/src/bench/networks").join(name)
}

/// The folder of networks that the script `name` writes. It is kept until the script changes.
fn made_by(name: &str) -> Result<PathBuf> {
    let make = |dir: &Path| script(name)?.arg(dir).succeed().map(drop);
    tools::cached("networks", &tools::read(&script_path(name))?, make)
}
