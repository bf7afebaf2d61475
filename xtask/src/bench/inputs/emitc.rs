//! Modules of EmitC ops, which `mlir-translate` reads too.

use super::{random_floats, repeat};

const MIX: &str =
    "emitc.func private @mix(i32, i32) -> i32 attributes {specifiers = [\"extern\"]}\n";

/// `count` functions of about 200 ops each.
pub fn functions(count: usize) -> String {
    MIX.to_owned() + &repeat(count, |index| function(index, 20))
}

/// One function of about `ops` ops, with no control flow.
pub fn straight_line(ops: usize) -> String {
    MIX.to_owned() + &function(0, ops / 10)
}

/// Steps of ten ops: arithmetic, a compare, subscripts, a load, a call and a store.
fn function(index: usize, steps: usize) -> String {
    let step = |step: usize| {
        let next = step + 1;
        format!(
            "  %sum{step} = emitc.add %state{step}, %seed : (i32, i32) -> i32
  %product{step} = emitc.mul %sum{step}, %state{step} : (i32, i32) -> i32
  %gap{step} = emitc.sub %product{step}, %seed : (i32, i32) -> i32
  %less{step} = emitc.cmp lt, %gap{step}, %sum{step} : (i32, i32) -> i1
  %pick{step} = emitc.conditional %less{step}, %gap{step}, %product{step} : i32
  %from{step} = emitc.subscript %data[%sum{step}] : (!emitc.ptr<i32>, i32) -> !emitc.lvalue<i32>
  %item{step} = emitc.load %from{step} : !emitc.lvalue<i32>
  %state{next} = emitc.call @mix(%item{step}, %pick{step}) : (i32, i32) -> i32
  %to{step} = emitc.subscript %data[%pick{step}] : (!emitc.ptr<i32>, i32) -> !emitc.lvalue<i32>
  emitc.assign %state{next} : i32 to %to{step} : !emitc.lvalue<i32>\n"
        )
    };
    let body = repeat(steps, step);
    format!(
        "emitc.func @kernel{index}(%data: !emitc.ptr<i32>, %seed: i32, %state0: i32) -> i32 {{
{body}  emitc.return %state{steps} : i32\n}}\n"
    )
}

/// One function of `count` loops in a row.
pub fn loops(count: usize) -> String {
    let body = repeat(count, |_| {
        "  emitc.for %i = %from to %to step %by : i32 {
    %place = emitc.subscript %data[%i] : (!emitc.ptr<i32>, i32) -> !emitc.lvalue<i32>
    %old = emitc.load %place : !emitc.lvalue<i32>
    %new = emitc.add %old, %i : (i32, i32) -> i32
    emitc.assign %new : i32 to %place : !emitc.lvalue<i32>
  }\n"
        .to_owned()
    });
    format!(
        "emitc.func @loops(%data: !emitc.ptr<i32>, %from: i32, %to: i32, %by: i32) {{
{body}  emitc.return\n}}\n"
    )
}

/// A constant of `bytes` bytes.
pub fn weights(bytes: usize) -> String {
    let count = bytes / 4;
    format!("emitc.global const @weights : !emitc.array<{count}xf32> = {}\n", random_floats(count))
}
