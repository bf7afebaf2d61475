//! Modules of `arith`, `scf` and `memref` ops.

use super::repeat;

/// `count` functions of two loops each.
pub fn functions(count: usize) -> String {
    repeat(count, |index| function(index, 2))
}

/// One function of `count` loops in a row.
pub fn loops(count: usize) -> String {
    function(0, count)
}

fn function(index: usize, loops: usize) -> String {
    let body = repeat(loops, |number| {
        let next = number + 1;
        format!(
            "  %sum{next} = scf.for %i = %c0 to %size step %c1 iter_args(%sum = %sum{number}) -> i32 {{
    %item = memref.load %data[%i] : memref<?xi32>
    %more = arith.addi %sum, %item : i32
    memref.store %more, %data[%i] : memref<?xi32>
    scf.yield %more : i32
  }}\n"
        )
    });
    format!(
        "func.func @kernel{index}(%data: memref<?xi32>, %sum0: i32) -> i32 {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = memref.dim %data, %c0 : memref<?xi32>
{body}  return %sum{loops} : i32\n}}\n"
    )
}

/// One function of `ops` ops, each of which is used once, by the next.
pub fn straight_line(ops: usize) -> String {
    let body = repeat(ops, |index| {
        let op = ["addi", "muli", "xori", "subi"][index % 4];
        format!("  %x{} = arith.{op} %x{index}, %y : i32\n", index + 1)
    });
    format!("func.func @chain(%x0: i32, %y: i32) -> i32 {{\n{body}  return %x{ops} : i32\n}}\n")
}
