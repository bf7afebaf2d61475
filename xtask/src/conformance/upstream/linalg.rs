//! Kernels on tensors, and the pipelines that turn them into loops over memrefs.
//!
//! Each file in `linalg/` has a function `@kernel` of tensors of `i8`, `i32` or `f32`. A line
//! `// sizes: 3 4` gives the dynamic sizes of its parameters, in order.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::mlir;
use crate::tools;

/// Ways to bufferise that users have, each of which leaves other ops and layouts.
pub const PIPELINES: [(&str, &[&str]); 3] = [
    (
        "plain",
        &[
            "--one-shot-bufferize=bufferize-function-boundaries \
             function-boundary-type-conversion=identity-layout-map",
            "--buffer-deallocation-pipeline",
            "--convert-bufferization-to-memref",
            "--convert-linalg-to-loops",
            "--lower-affine",
            "--canonicalize",
            "--cse",
        ],
    ),
    (
        "strided",
        &[
            "--one-shot-bufferize=bufferize-function-boundaries",
            "--buffer-deallocation-pipeline",
            "--convert-bufferization-to-memref",
            "--convert-linalg-to-parallel-loops",
        ],
    ),
    (
        "tiled",
        &[
            "--inline",
            "--one-shot-bufferize=bufferize-function-boundaries",
            "--promote-buffers-to-stack",
            "--buffer-deallocation-pipeline",
            "--convert-bufferization-to-memref",
            "--convert-linalg-to-parallel-loops",
            "--scf-parallel-loop-tiling=parallel-loop-tile-sizes=7,5",
            "--expand-strided-metadata",
            "--canonicalize",
            "--convert-scf-to-cf",
            "--mlir-print-op-generic",
        ],
    ),
];

/// The files of the kernels.
pub fn kernels() -> Result<Vec<PathBuf>> {
    tools::files(&tools::root().join("xtask/src/conformance/upstream/linalg"), ".mlir")
}

/// Writes to `output` the kernel in `file`, with a `@main() -> i64` that hashes its result, after
/// `passes`.
pub fn bufferise(file: &Path, passes: &[&str], output: &Path) -> Result<()> {
    let kernel = tools::read(file)?;
    let main = main_for(&kernel).context("the file has no kernel of the expected form")?;
    fs::write(output, [&kernel, include_str!("driver.mlir"), &main].concat())?;
    mlir::opt(output, passes, output)
}

/// A tensor type.
struct Tensor<'t> {
    sizes: Vec<&'t str>,
    element: &'t str,
}

impl Tensor<'_> {
    /// The type with `sizes` instead of its own.
    fn with(&self, sizes: &[&str]) -> String {
        format!("tensor<{}x{}>", sizes.join("x"), self.element)
    }

    fn ty(&self) -> String {
        self.with(&self.sizes)
    }

    /// The reassociation that makes all dimensions one.
    fn group(&self) -> String {
        format!("[{:?}]", Vec::from_iter(0..self.sizes.len()))
    }
}

fn main_for(kernel: &str) -> Option<String> {
    let header = kernel.lines().find(|line| line.starts_with("func.func @kernel"))?;
    let tensor = |text| {
        let mut sizes: Vec<&str> = str::split_once(text, '>')?.0.split('x').collect();
        Some(Tensor { element: sizes.pop()?, sizes })
    };
    let mut params: Vec<Tensor> = header.split("tensor<").skip(1).filter_map(tensor).collect();
    let result = params.pop()?;
    let given = kernel.lines().find_map(|line| line.strip_prefix("// sizes:"));
    let mut given = given.unwrap_or_default().split_whitespace();

    let mut text = String::from("func.func @main() -> i64 {\n");
    for (index, param) in params.iter().enumerate() {
        let size = |&size| if size == "?" { given.next() } else { Some(size) };
        let sizes: Vec<&str> = param.sizes.iter().map(size).collect::<Option<_>>()?;
        text += &input(index, param, &sizes)?;
    }
    let args: Vec<String> = (0..params.len()).map(|index| format!("%arg{index}")).collect();
    let types: Vec<String> = params.iter().map(Tensor::ty).collect();
    let (args, types, ty) = (args.join(", "), types.join(", "), result.ty());
    writeln!(text, "  %result = call @kernel({args}) : ({types}) -> {ty}").ok()?;
    Some(text + &hash(&result))
}

/// Ops that make `%argN`, of these `sizes`, from noise.
fn input(n: usize, param: &Tensor, sizes: &[&str]) -> Option<String> {
    let count = sizes.iter().map(|size| size.parse::<u64>().ok()).product::<Option<u64>>()?;
    let (flat, shaped) = (param.with(&[&count.to_string()]), param.with(sizes));
    let convert = match param.element {
        "f32" => "arith.sitofp %value : i32 to f32",
        "i8" => "arith.trunci %value : i32 to i8",
        _ => "arith.bitcast %value : i32 to i32",
    };
    let reshape = match sizes {
        [_] => format!("tensor.cast %flat{n} : {flat} to {shaped}"),
        _ => format!(
            "tensor.expand_shape %flat{n} {} output_shape [{}] : {flat} into {shaped}",
            param.group(),
            sizes.join(", ")
        ),
    };
    Some(format!(
        "  %count{n} = arith.constant {count} : index
  %seed{n} = arith.constant {n}001 : i32
  %noise{n} = call @noise(%count{n}, %seed{n}) : (index, i32) -> tensor<?xi32>
  %flat{n} = tensor.generate {{
  ^bb0(%i: index):
    %value = tensor.extract %noise{n}[%i] : tensor<?xi32>
    %element = {convert}
    tensor.yield %element : {}
  }} : {flat}
  %shaped{n} = {reshape}
  %arg{n} = tensor.cast %shaped{n} : {shaped} to {}\n",
        param.element,
        param.ty()
    ))
}

/// Ops that return the hash of `%result`.
fn hash(result: &Tensor) -> String {
    let (ty, element) = (result.ty(), result.element);
    let (loose, flat) = (result.with(&vec!["?"; result.sizes.len()]), result.with(&["?"]));
    let flatten = match result.sizes.len() {
        1 => format!("tensor.cast %loose : {loose} to {flat}"),
        _ => format!("tensor.collapse_shape %loose {} : {loose} into {flat}", result.group()),
    };
    let convert = if element == "i8" { "extui" } else { "bitcast" };
    format!(
        "  %loose = tensor.cast %result : {ty} to {loose}
  %all = {flatten}
  %c0 = arith.constant 0 : index
  %length = tensor.dim %all, %c0 : {flat}
  %bits = tensor.generate %length {{
  ^bb0(%i: index):
    %element = tensor.extract %all[%i] : {flat}
    %word = arith.{convert} %element : {element} to i32
    tensor.yield %word : i32
  }} : tensor<?xi32>
  %hash = call @hash(%bits) : (tensor<?xi32>) -> i64
  return %hash : i64
}}\n"
    )
}
