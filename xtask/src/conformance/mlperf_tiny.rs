//! MLPerf Tiny's models, from the converter's bytecode to strict C99 that gives TFLite Micro's
//! results in less RAM, and the page of the manual that shows the way.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::iree_abi::page;
use super::{Case, TUNINGS, Tuning, UNTUNED};
use crate::driver::{ARM_GCC, CORTEX_M4, Driver};
use crate::npy::Array;
use crate::process::Run;
use crate::tools::{self, SANITIZE, STRICT};

/// Each model, and for an int8 one the bytes of TFLite Micro's arena, which holds no stack.
const MODELS: [(&str, Option<u64>); 7] = [
    ("anomaly_i8", Some(3_984)),
    ("keywords_i8", Some(24_272)),
    ("resnet_i8", Some(55_984)),
    ("wake_words_i8", Some(103_680)),
    ("anomaly_f32", None),
    ("resnet_f32", None),
    ("wake_words_f32", None),
];

/// What reviewers of firmware turn on, beside the strict flags.
const FIRMWARE: [&str; 5] =
    ["-Wconversion", "-Wshadow", "-Wcast-align", "-Wcast-qual", "-Wdouble-promotion"];
const HEADER_LINES: usize = 60;

pub fn run(corpus: &Path) -> Result<Vec<Case>> {
    let cases = |&(name, peer_ram): &(&str, Option<u64>)| {
        let dir = corpus.join("mlperf-tiny").join(name);
        let natively =
            |tuning| Case::new(format!("{name}: {tuning:?}"), run_natively(&dir, tuning));
        let mut cases: Vec<Case> = TUNINGS.into_par_iter().chain([UNTUNED]).map(natively).collect();
        let emulated =
            peer_ram.into_iter().flat_map(|limit| [(limit, "generic"), (limit, "cortex-m4")]);
        cases.extend(emulated.map(|(limit, target)| match run_emulated(&dir, target) {
            Ok(ram) => {
                let outcome = (ram <= limit).then_some(()).context("TFLite Micro needs less");
                Case::new(
                    format!("{name}, {target}: {ram} bytes of RAM on a Cortex-M4, against {limit}"),
                    outcome,
                )
            }
            Err(error) => Case::new(format!("{name}, {target}: on a Cortex-M4"), Err(error)),
        }));
        cases
    };
    let (mut cases, page): (Vec<_>, _) =
        rayon::join(|| MODELS.par_iter().flat_map(cases).collect(), || check_page(corpus));
    cases.push(Case::new("docs/models.md", page));
    Ok(cases)
}

fn check_page(corpus: &Path) -> Result<()> {
    let path = |file: &str| corpus.join(file).to_string_lossy().into_owned();
    let (tflite, onnx) =
        (path("mlperf-tiny/keywords_i8/model.tflite"), path("onnx/motion_cnn/model.onnx"));
    // IREE's importer needs `onnx`, which is installed with the other converter.
    let programs = [tools::plainc()?.to_owned(), tools::locate("tosa-converter-for-tflite")?];
    let (first, rest) =
        (programs.map(|it| it.with_file_name("")), env::var_os("PATH").unwrap_or_default());
    let search = env::join_paths(first.into_iter().chain(env::split_paths(&rest)))?;
    page::check(
        "docs/models.md",
        &[("TFLITE", &tflite), ("ONNX", &onnx), ("PATH", &search.to_string_lossy())],
    )
}

/// A model as C, with a program that calls it on the first few of its inputs.
struct Project {
    driver: Driver,
    input_bytes: usize,
    expected: Array,
}

impl Project {
    fn new(dir: &Path, most_calls: usize, target: &str) -> Result<Self> {
        let (inputs, mut expected) =
            (Array::read(&dir.join("inputs.npy"))?, Array::read(&dir.join("expected.npy"))?);
        let (&count, shape) = inputs.shape.split_first().context("the inputs are not stacked")?;
        let calls = most_calls.min(count as usize);
        let [input_bytes, output_bytes] =
            [&inputs, &expected].map(|it| it.data.len() / count as usize);
        expected.data.truncate(calls * output_bytes);
        // The arena has just the stated size, starts at an odd address and is never cleared.
        let call = format!(
            r#"#include "model.h"
static unsigned char memory[1 + MODEL_ARENA_SIZE] __attribute__((aligned(16)));
static int call(void **array) {{
  int status = 0;
  for (int i = 0; i < {calls}; i++) {{
    void *input = (char *)array[0] + i * {input_bytes}, *output = (char *)array[1] + i * {output_bytes};
    status |= model_main(input, output, memory + 1);
  }}
  return status;
}}"#
        );
        let driver = Driver::new(&call, &[inputs.data, vec![0; expected.data.len()]])?;
        let shape: Vec<String> = shape.iter().map(u64::to_string).collect();
        let mut emit = tools::plainc_on("emit", &dir.join("model.mlirbc"))?;
        emit.args(["--input-shape", &shape.join("x"), "--no-malloc", "--prefix=model"]);
        emit.args(["-o", "model.c", "--header", "model.h", "--target", target])
            .current_dir(driver.path(""))
            .succeed()?;
        Ok(Self { driver, input_bytes, expected })
    }
}

fn run_natively(dir: &Path, (target, flags): Tuning) -> Result<()> {
    let Project { driver, expected, .. } = Project::new(dir, usize::MAX, target)?;
    let lines = tools::read(&driver.path("model.h"))?.lines().count();
    ensure!(lines < HEADER_LINES, "the header has {lines} lines");
    driver
        .tool("clang-22")?
        .args(STRICT)
        .args(FIRMWARE)
        .args(flags)
        .args(["-fsyntax-only", "model.c"])
        .succeed()?;
    driver
        .tool("gcc")?
        .args(STRICT)
        .args(FIRMWARE)
        .args(flags)
        .args(SANITIZE)
        .args(["-O1", "-c", "model.c"])
        .succeed()?;
    driver.link("model", &SANITIZE)?;
    expected.check(&driver.call("model")?[1])
}

/// Gives all the RAM that a call takes: the arena, the stack, the input and the output.
fn run_emulated(dir: &Path, target: &str) -> Result<u64> {
    let Project { driver, input_bytes, expected } = Project::new(dir, 1, target)?;
    let mut gcc = driver.tool(ARM_GCC)?;
    gcc.args(CORTEX_M4).args(STRICT).args(FIRMWARE).args(["-O2", "-c", "model.c"]).succeed()?;
    let called = driver.emulate("model")?;
    expected.check(&called.arrays[1])?;
    let header = tools::read(&driver.path("model.h"))?;
    let size = header.split_once("#define MODEL_ARENA_SIZE ").context("the arena has no size")?.1;
    let arena: u64 =
        size.split(|c: char| !c.is_ascii_digit()).next().unwrap_or_default().parse()?;
    Ok(arena + called.cost.stack_bytes + (input_bytes + expected.data.len()) as u64)
}
