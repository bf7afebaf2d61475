//! `plainc run`: values, `.npy` files, and programs that go wrong.

use pretty_assertions::assert_eq;

use crate::Sandbox;

const MODULE: &str = r#"
vm.module @m {
  vm.global.i32 private mutable @calls : i32
  vm.export @count
  vm.func @count() -> i32 {
    %old = vm.global.load.i32 @calls : i32
    %one = vm.const.i32 1
    %new = vm.add.i32 %old, %one : i32
    vm.global.store.i32 %new, @calls : i32
    vm.return %new : i32
  }
  vm.export @fail as("odd \"name\"\0A*/")
  vm.func @fail() {
    %code = vm.const.i32 9
    vm.fail %code, "two\0Alines"
  }
  vm.export @echo
  vm.func @echo(%a: i64, %b: f32, %c: !vm.buffer, %d: !vm.buffer) -> (i64, f32, !vm.buffer, !vm.buffer) {
    vm.return %a, %b, %c, %d : i64, f32, !vm.buffer, !vm.buffer
  }
  vm.export @same attributes {iree.reflection = {iree.abi.declaration =
      "sync func @same(%input0: tensor<2x?xi16>) -> (%output0: tensor<2x?xi16>)"}}
  vm.func @same(%view: !vm.ref<!hal.buffer_view>) -> !vm.ref<!hal.buffer_view> {
    vm.return %view : !vm.ref<!hal.buffer_view>
  }
  vm.export @wrap
  vm.func @wrap(%x: f64) -> !vm.list<?> {
    %zero = vm.const.i32 0
    %two = vm.const.i32 2
    %list = vm.list.alloc %two : (i32) -> !vm.list<?>
    vm.list.resize %list, %two : (!vm.list<?>, i32)
    vm.list.set.f64 %list, %zero, %x : (!vm.list<?>, i32, f64)
    vm.return %list : !vm.list<?>
  }
}"#;

const FUNCTIONS: &str = "
func.func private @external() -> i32
func.func @first() { return }
func.func @main() -> i32 {
  %x = call @external() : () -> i32
  return %x : i32
}";

const MEMREFS: &str = "
func.func @column(%all: memref<?x3xi16>, %flag: i1, %out: memref<f32>)
    -> (memref<?xi16, strided<[3], offset: 1>>, index, i1) {
  %c0 = arith.constant 0 : index
  %rows = memref.dim %all, %c0 : memref<?x3xi16>
  %column = memref.subview %all[0, 1] [%rows, 1] [1, 1]
      : memref<?x3xi16> to memref<?xi16, strided<[3], offset: 1>>
  %half = arith.constant 0.5 : f32
  memref.store %half, %out[] : memref<f32>
  return %column, %rows, %flag : memref<?xi16, strided<[3], offset: 1>>, index, i1
}";

const LAYOUTS: &str = r#"
!backwards = memref<2x2xindex, strided<[-7, 2], offset: 9>>
func.func @corner(%grid: !backwards, %any: memref<*xf64>, %bytes: !emitc.ptr<ui8>)
    -> (index, memref<*xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %corner = memref.load %grid[%c1, %c0] : !backwards
  %nine = "emitc.constant"() {value = 9 : ui8} : () -> ui8
  %second = emitc.subscript %bytes[%c1] : (!emitc.ptr<ui8>, index) -> !emitc.lvalue<ui8>
  emitc.assign %nine : ui8 to %second : !emitc.lvalue<ui8>
  return %corner, %any : index, memref<*xf64>
}"#;

const MATRIX: &str = "result[0]: hal.buffer_view\n2x3xi16=[1 2 3][4 5 6]\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("m.mlir", MODULE);
    sandbox.write("f.mlir", FUNCTIONS);
    sandbox
}

fn npy(descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}}}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), data].concat()
}

#[test]
fn values_print_as_iree_prints_them() {
    let sandbox = sandbox();
    let script = "plainc run m.mlir --function=echo --input -5 --input=f32=1e20 \
                  --input=2xi16=1,-1 '--input=(null)'";
    let expected = "result[0]: i64=-5\nresult[1]: f32=1e+20\n\
                    result[2]: vm.buffer\n4xi8=1 0 -1 -1\nresult[3]: (null)\n";
    assert_eq!(sandbox.succeeds(script), expected);
    let expected = "result[0]: vm.list\nchild_list[0]: f64=0.25\nchild_list[1]: (null)\n";
    assert_eq!(sandbox.succeeds("plainc run m.mlir --function=m.wrap --input=.25"), expected);
}

#[test]
fn repeat_calls_one_instance() {
    let ran = sandbox().fails("plainc run m.mlir --function=count --repeat=3", 0, "per call");
    assert_eq!(ran.stdout, "result[0]: i32=3\n");
}

#[test]
fn all_gives_one_line_for_each_export_whatever_its_name() {
    let expected = "count: ok\nodd \"name\"\\n*/: error: two\\nlines\n";
    assert_eq!(sandbox().succeeds("plainc run m.mlir --all"), expected);
}

#[test]
fn an_error_status_fails_the_command_and_writes_nothing() {
    let sandbox = sandbox();
    sandbox.write("fail.mlir", MODULE.replace(r#" as("odd \"name\"\0A*/")"#, ""));
    let ran = sandbox.fails("plainc run fail.mlir --function=fail", 1, "lines (status 9)");
    assert_eq!(ran.stdout, "");
}

#[test]
fn npy_files_are_read_in_any_order_and_written_back() {
    let sandbox = sandbox();
    let script = "plainc run m.mlir --function=same --input=@in.npy";
    sandbox.write("in.npy", npy(">i2", "True", "(2, 3)", &[0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6]));
    assert_eq!(sandbox.succeeds(&format!("{script} --output=@out.npy")), "");
    let written = std::fs::read(sandbox.path("out.npy")).unwrap();
    assert!(written.ends_with(&[1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0]));
    sandbox.write("in.npy", written);
    assert_eq!(sandbox.succeeds(&format!("{script} --no-malloc")), MATRIX);
}

#[test]
fn the_report_goes_to_standard_error() {
    let ran = sandbox().fails("plainc emit m.mlir --report", 0, "m:\nflash: 0 bytes");
    assert!(ran.stderr.contains("RAM: ") && !ran.stdout.contains("RAM: "));
}

#[test]
fn arrays_that_were_appended_are_read_in_turn() {
    let sandbox = Sandbox::new();
    for number in [3, 4] {
        sandbox.succeeds(&format!(
            "plainc run add.mlir --function=add --input={number} --input=1 --output=+A.NPY"
        ));
    }
    let header = "{'descr': '<i4', 'fortran_order': False, 'shape': (), }  ";
    assert!(std::fs::read(sandbox.path("A.NPY")).unwrap()[10..].starts_with(header.as_bytes()));
    for (inputs, sum) in
        [("@A.NPY --input=@A.NPY", 8), ("@A.NPY --input=+A.NPY", 9), ("'*A.NPY'", 9)]
    {
        let printed =
            sandbox.succeeds(&format!("plainc run add.mlir --function=add --input={inputs}"));
        assert_eq!(printed, format!("result[0]: i32={sum}\n"));
    }
}

#[test]
fn a_wrong_npy_file_is_refused_with_the_cause() {
    let sandbox = sandbox();
    for (bytes, message) in [
        (npy("<f8", "False", "(2, 1)", &[0; 16]), "it is 2x1xf64, but 2x?xi16 is needed"),
        (npy("<i2", "False", "(3, 1)", &[0; 6]), "shape is wrong"),
        (npy("<i2", "False", "(2,)", &[0; 4]), "shape is wrong"),
        (npy("<i2", "False", "(2, 3)", &[0; 11]), "holds 11 bytes of data, but 2x3xi16 needs 12"),
        (npy("<U1", "False", "(2, 1)", &[0; 8]), "\"U1\" is not supported"),
        (npy("<i2", "False", &"{[".repeat(20_000), &[]), "shape is malformed"),
        (b"PK\x03\x04".to_vec(), ".npz"),
        (b"1,2,3".to_vec(), "not a .npy array"),
    ] {
        sandbox.write("in.npy", bytes);
        sandbox.fails("plainc run m.mlir --function=same --input=@in.npy", 1, message);
    }
}

#[test]
fn wrong_arguments_are_refused_before_anything_is_built() {
    let sandbox = sandbox();
    for (args, message) in [
        ("--function=absent", "count"),
        ("--function=wrap", "takes (f64)"),
        ("--function=wrap '--input=1);system(\"x\"'", "not a value of type f64"),
        ("--function=count --output=@a.npy --output=@b.npy", "2 --output"),
        ("--function=count --link absent.c", "absent.c"),
        ("--function=count", "cannot run 'no-such-cc'"),
    ] {
        sandbox.fails(&format!("CC=no-such-cc plainc run m.mlir {args}"), 1, message);
    }
}

#[test]
fn memrefs_go_in_and_come_out() {
    let sandbox = sandbox();
    sandbox.write("memrefs.mlir", MEMREFS);
    let script = "plainc run memrefs.mlir --function=column \
                  --input=2x3xi16=1,2,3,4,5,6 --input=true --input=f32=0";
    let expected =
        "result[0]: 2xi16=2 5\nresult[1]: i64=2\nresult[2]: i1=1\nargument[2]: f32=0.5\n";
    assert_eq!(sandbox.succeeds(script), expected);
    let outputs = "--output=@a.bin --output= --output= --output= --output=+a.bin";
    assert_eq!(sandbox.succeeds(&format!("{script} {outputs}")), "");
    assert_eq!(sandbox.read("a.bin"), "\x02\0\x05\0\0\0\0\x3F");
}

#[test]
fn an_argument_is_laid_out_as_its_type_says() {
    let sandbox = sandbox();
    sandbox.write("layouts.mlir", LAYOUTS);
    let script = "plainc run layouts.mlir --function=corner \
                  --input=2x2xindex=1,2,3,4 --input=1x2xf64=5,6 --input=3xui8=7";
    let expected = "result[0]: i64=3\nresult[1]: 1x2xf64=[5 6]\nargument[2]: 3xui8=7 9 7\n";
    assert_eq!(sandbox.succeeds(script), expected);
}

#[test]
fn a_crash_and_standard_error_are_passed_on() {
    let sandbox = sandbox();
    let body = "int external(void) { fputs(\"last words\", stderr); abort(); }";
    sandbox.write("-a $(b).c", format!("#include <stdio.h>\n#include <stdlib.h>\n{body}\n"));
    let script = "mkdir tmp && TMPDIR=tmp plainc run f.mlir --all '--link=-a $(b).c'";
    let ran = sandbox.fails(script, 1, "'main' did not return");
    assert!(ran.stderr.contains("last words") && ran.stderr.contains("SIGABRT"), "{ran:?}");
    assert_eq!(ran.stdout, "first: ok\n");
    sandbox.succeeds("rmdir tmp");
}

#[test]
fn a_signal_stops_the_program_and_removes_its_files() {
    let sandbox = sandbox();
    let body = "int external(void) { kill(getppid(), SIGTERM); for (;;) pause(); }";
    sandbox.write("wait.c", format!("#include <signal.h>\n#include <unistd.h>\n{body}\n"));
    let script =
        "mkdir tmp && CFLAGS= TMPDIR=tmp exec plainc run f.mlir --function=main --link wait.c";
    assert_eq!(sandbox.run(script).code, None);
    sandbox.succeeds("rmdir tmp");
}

#[test]
fn arguments_past_the_limit_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("two.mlir", "func.func @f(%a: memref<?xi8>, %b: memref<?xi8>) { return }");
    std::fs::File::create(sandbox.path("huge.npy")).unwrap().set_len(5 << 30).unwrap();
    for (first, second) in
        [("2000000000xi8=1", "1xi8"), ("300000000xi8", "300000000xi8"), ("1xi8", "@huge.npy")]
    {
        let script = format!("plainc run two.mlir --function=f --input={first} --input={second}");
        sandbox.fails(&script, 1, "the arguments are past the limit of 512 MiB");
    }
}
