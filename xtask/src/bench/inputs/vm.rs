//! Modules of VM ops, which `iree-compile` reads too.

use super::{random_floats, repeat};

/// The loops in each of the larger functions.
const LOOPS: usize = 12;

/// `count` functions of about 180 ops each: counted loops over buffers. Many of the loops are
/// alike, and plainc optimises and prints those only once.
pub fn functions(count: usize) -> String {
    module(&repeat(count, |index| function(index, LOOPS, index)))
}

/// The same, but no two loops are alike.
pub fn distinct_functions(count: usize) -> String {
    module(&repeat(count, |index| function(index, LOOPS, index * LOOPS)))
}

/// `count` functions of one loop each.
pub fn small_functions(count: usize) -> String {
    module(&repeat(count, |index| function(index, 1, index)))
}

/// One function of `count` loops in a row.
pub fn loops(count: usize) -> String {
    module(&function(0, count, 0))
}

fn module(items: &str) -> String {
    format!("vm.module @generated {{\n{items}}}\n")
}

/// Each loop is 15 ops, and passes a running sum on to the next. Their factors count up from
/// `first`.
fn function(index: usize, loops: usize, first: usize) -> String {
    let body = repeat(loops, |n| {
        let (next, factor) = (n + 1, first + n + 3);
        format!(
            "  ^head{n}(%i{n}: i64, %sum{n}: i32):
    %more{n} = vm.cmp.lt.i64.s %i{n}, %count : i64
    vm.cond_br %more{n}, ^body{n}, ^head{next}(%zero, %sum{n} : i64, i32)
  ^body{n}:
    %factor{n} = vm.const.i32 {factor}
    %x{n} = vm.buffer.load.i32 %source[%i{n}] : !vm.buffer -> i32
    %y{n} = vm.buffer.load.i32 %target[%i{n}] : !vm.buffer -> i32
    %scaled{n} = vm.mul.i32 %x{n}, %factor{n} : i32
    %total{n} = vm.add.i32 %scaled{n}, %y{n} : i32
    %mixed{n} = vm.xor.i32 %total{n}, %sum{n} : i32
    %less{n} = vm.cmp.lt.i32.s %mixed{n}, %x{n} : i32
    %pick{n} = vm.select.i32 %less{n}, %mixed{n}, %total{n} : i32
    %rest{n} = vm.sub.i32 %pick{n}, %y{n} : i32
    vm.buffer.store.i32 %rest{n}, %target[%i{n}] : i32 -> !vm.buffer
    %carry{n} = vm.add.i32 %sum{n}, %pick{n} : i32
    %step{n} = vm.add.i64 %i{n}, %one : i64
    vm.br ^head{n}(%step{n}, %carry{n} : i64, i32)\n"
        )
    });
    format!(
        "  vm.export @kernel{index}
  vm.func @kernel{index}(%source: !vm.buffer, %target: !vm.buffer, %count: i64, %seed: i32) -> i32 {{
    %zero = vm.const.i64.zero
    %one = vm.const.i64 1
    vm.br ^head0(%zero, %seed : i64, i32)
{body}  ^head{loops}(%unused: i64, %result: i32):
    vm.return %result : i32\n  }}\n"
    )
}

/// One function of about `ops` ops with no branch, of which one in five can fail.
pub fn straight_line(ops: usize) -> String {
    let steps = ops / 10;
    let body = repeat(steps, |n| {
        let next = n + 1;
        format!(
            "    %at{n} = vm.const.i64 {n}
    %item{n} = vm.buffer.load.i32 %data[%at{n}] : !vm.buffer -> i32
    %sum{n} = vm.add.i32 %x{n}, %item{n} : i32
    %product{n} = vm.mul.i32 %sum{n}, %y : i32
    %mixed{n} = vm.xor.i32 %product{n}, %item{n} : i32
    %less{n} = vm.cmp.lt.i32.s %mixed{n}, %y : i32
    %pick{n} = vm.select.i32 %less{n}, %mixed{n}, %sum{n} : i32
    %shifted{n} = vm.shl.i32 %pick{n}, %y : i32
    vm.buffer.store.i32 %shifted{n}, %data[%at{n}] : i32 -> !vm.buffer
    %x{next} = vm.sub.i32 %shifted{n}, %y : i32\n"
        )
    });
    module(&format!(
        "  vm.export @chain
  vm.func @chain(%data: !vm.buffer, %x0: i32, %y: i32) -> i32 {{
{body}    vm.return %x{steps} : i32\n  }}\n"
    ))
}

/// Read-only data of `bytes` bytes, and a function that reads it.
pub fn weights(bytes: usize) -> String {
    let (count, data) = (bytes / 4, random_floats(bytes / 4));
    module(&format!(
        "  vm.rodata private @weights {data} : tensor<{count}xf32>
  vm.export @weight
  vm.func @weight(%index: i64) -> f32 {{
    %weights = vm.const.ref.rodata @weights : !vm.buffer
    %weight = vm.buffer.load.f32 %weights[%index] : !vm.buffer -> f32
    vm.return %weight : f32\n  }}\n"
    ))
}
