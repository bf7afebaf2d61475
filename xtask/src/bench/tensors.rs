//! How fast `linalg` on tensors becomes C, beside MLIR's own way to LLVM IR.

use std::fmt::Write;
use std::fs;

use anyhow::Result;

use super::{Goal, Scope, cost, translation};
use crate::tools;

/// The harness appends `FILE -o OUTPUT`, which follow the two tools here.
const PIPELINE: &str = r#""$0" "$2" \
  --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" \
  --buffer-deallocation-pipeline --convert-linalg-to-loops --expand-strided-metadata --lower-affine \
  --convert-scf-to-cf --convert-to-llvm --reconcile-unrealized-casts | "$1" --mlir-to-llvmir -o "$4""#;

pub fn run(_: &Scope) -> Result<Vec<Goal>> {
    let peer = || {
        let mut command = tools::peer("bash")?;
        command.args(["-o", "pipefail", "-c", PIPELINE]);
        command.args([tools::locate("mlir-opt-22")?, tools::locate("mlir-translate-22")?]);
        Ok(command)
    };
    let mut table = translation::table("MLIR");
    let (small, _) = translation::race_on(&mut table, "3 layers", &layers(3)?, peer)?;
    let (large, _) = translation::race_on(&mut table, "1,000 layers", &layers(1000)?, peer)?;
    println!("{table}");
    Ok(vec![
        Goal::at_least("speed over mlir-opt and mlir-translate, 3 layers", small, 10.0),
        Goal::at_least("speed over mlir-opt and mlir-translate, 1,000 layers", large, 10.0),
        Goal::at_most("time for ten times the layers", growth(1000)?, 12.0),
    ])
}

/// How much longer ten times `count` layers take.
fn growth(count: usize) -> Result<f64> {
    let dir = tempfile::tempdir()?;
    let output = dir.path().join("out.c");
    let command = |count: usize| {
        let input = dir.path().join(format!("{count}.mlir"));
        fs::write(&input, layers(count)?)?;
        let mut emit = tools::plainc_on("emit", &input)?;
        emit.arg("-o").arg(&output);
        anyhow::Ok(emit)
    };
    let [few, many] = cost::compare([&mut command(count)?, &mut command(10 * count)?], &output)?;
    Ok(many.time.div_duration_f64(few.time))
}

/// A network of dense layers, each with a bias and a ReLU. Their sizes vary, so few share code.
fn layers(count: usize) -> Result<String> {
    const BATCH: usize = 4;
    let width = |layer: usize| 8 + layer * layer % 61 + layer % 47;
    let activations = |layer: usize| format!("tensor<{BATCH}x{}xf32>", width(layer));
    let (mut parameters, mut body) = (String::new(), String::new());
    for layer in 0..count {
        let (next, input, output) = (layer + 1, activations(layer), activations(layer + 1));
        let weights = format!("tensor<{}x{}xf32>", width(layer), width(next));
        let bias = format!("tensor<{}xf32>", width(next));
        write!(parameters, ", %w{layer}: {weights}, %b{layer}: {bias}")?;
        write!(
            body,
            r#"  %e{layer} = tensor.empty() : {output}
  %z{layer} = linalg.fill ins(%zero : f32) outs(%e{layer} : {output}) -> {output}
  %m{layer} = linalg.matmul ins(%x{layer}, %w{layer} : {input}, {weights}) outs(%z{layer} : {output}) -> {output}
  %x{next} = linalg.generic {{indexing_maps = [#all, #row, #all], iterator_types = ["parallel", "parallel"]}}
      ins(%m{layer}, %b{layer} : {output}, {bias}) outs(%e{layer} : {output}) {{
  ^bb0(%product: f32, %bias: f32, %old: f32):
    %sum = arith.addf %product, %bias : f32
    %kept = arith.maximumf %sum, %zero : f32
    linalg.yield %kept : f32
  }} -> {output}
"#
        )?;
    }
    let (input, output) = (activations(0), activations(count));
    Ok(format!(
        "#all = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (j)>
func.func @network(%x0: {input}{parameters}) -> {output} {{
  %zero = arith.constant 0.0 : f32
{body}  return %x{count} : {output}
}}\n"
    ))
}
