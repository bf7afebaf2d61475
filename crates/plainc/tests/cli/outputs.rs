//! Output files are replaced whole or not at all.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use pretty_assertions::assert_eq;

use crate::{ADD, Sandbox};

/// A sandbox with an old `out.c`, and a `big.mlir` whose C is longer than a pipe holds.
fn with_old_output() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("out.c", "old");
    sandbox.write("big.mlir", format!("emitc.verbatim \"{}\"\n{ADD}", " ;".repeat(100_000)));
    sandbox
}

#[track_caller]
fn assert_untouched(sandbox: &Sandbox) {
    assert_eq!(sandbox.read("out.c"), "old");
    assert_eq!(sandbox.names(), ["add.mlir", "bad.mlir", "big.mlir", "out.c"]);
}

#[test]
fn a_failure_leaves_the_old_file() {
    let sandbox = with_old_output();
    for (script, message) in [
        ("plainc emit bad.mlir -o out.c --header out.h", "bad.mlir:2:16"),
        ("plainc emit add.mlir -o out.c --header no/out.h", "cannot write no/out.h"),
        ("plainc emit add.mlir -o out.c --header .", "directory"),
        ("plainc emit add.mlir -o out.c/", "directory"),
        ("plainc emit add.mlir -o out.c --header ./out.c", "two outputs"),
        ("plainc emit add.mlir -o out.c --header add.mlir", "is the input"),
        ("ulimit -f 1; plainc emit big.mlir -o out.c", "cannot write out.c"),
    ] {
        sandbox.fails(script, 1, message);
        assert_untouched(&sandbox);
    }
    assert_eq!(sandbox.read("add.mlir"), ADD);
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_device_is_an_error() {
    let sandbox = with_old_output();
    sandbox.fails("plainc emit add.mlir > /dev/full", 1, "No space left");
    sandbox.fails("plainc emit add.mlir -o out.c --header /dev/full", 1, "No space left");
    assert_untouched(&sandbox);
}

#[test]
fn a_kill_leaves_the_old_file() {
    let sandbox = with_old_output();
    let mut command = sandbox.shell("exec plainc emit big.mlir --header out.c");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    // Once a byte has come, it is writing, and it cannot finish while the pipe is full.
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    child.kill().unwrap();
    assert!(!child.wait().unwrap().success());
    assert_untouched(&sandbox);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = with_old_output();
    sandbox.succeeds("(plainc emit big.mlir; echo $? > status) | head -c 1");
    assert_eq!(sandbox.read("status"), "0\n");
}

#[test]
fn devices_and_descriptors_are_written_in_place() {
    let sandbox = with_old_output();
    let source = sandbox.succeeds("plainc emit add.mlir");
    sandbox.succeeds("plainc emit add.mlir -o /dev/null --header /dev/null && test -c /dev/null");
    assert_eq!(sandbox.succeeds("plainc emit add.mlir -o /dev/stdout"), source);
    sandbox.succeeds("plainc emit add.mlir -o /dev/stdout >> out.c");
    assert_eq!(sandbox.read("out.c"), format!("old{source}"));
}

#[test]
fn symbolic_links_are_followed() {
    let sandbox = with_old_output();
    sandbox.succeeds("mkdir in && ln -s ../out.c in/link.c && ln -s in/new.h dangling.h");
    sandbox.succeeds("plainc emit add.mlir -o in/link.c --header dangling.h");
    assert!(sandbox.path("in/link.c").is_symlink() && sandbox.path("dangling.h").is_symlink());
    assert!(sandbox.read("out.c").contains("a + b") && sandbox.read("in/new.h").contains("add("));
    sandbox.fails("ln -s loop loop && plainc emit add.mlir -o loop", 1, "symbolic links");
}

#[test]
fn an_old_file_keeps_its_mode_and_a_new_one_obeys_the_umask() {
    let sandbox = with_old_output();
    sandbox
        .succeeds("chmod 604 out.c && umask 027 && plainc emit add.mlir -o out.c --header out.h");
    let mode = |name| fs::metadata(sandbox.path(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("out.c"), mode("out.h")), (0o604, 0o640));
}

#[test]
fn no_output_replaces_an_input() {
    let sandbox = Sandbox::new();
    let add = "plainc run add.mlir --function=add --input=1";
    sandbox
        .succeeds(&format!("{add} --input=2 --output=@x.npy && {add} --input=2 --output=@x.bin"));
    sandbox.succeeds("ln -s add.mlir link.mlir && echo 'int unused;' > host.c");
    let contents =
        || sandbox.names().into_iter().map(|name| fs::read(sandbox.path(&name)).unwrap());
    let before: Vec<_> = contents().collect();
    for script in [
        "plainc emit - -o add.mlir < add.mlir",
        "plainc emit /dev/stdin --header link.mlir < add.mlir",
        "plainc --mlir-to-cpp -o add.mlir < add.mlir",
        "plainc print - --lowered -o add.mlir < add.mlir",
        "plainc print bad.mlir --verify-diagnostics=only-expected -o bad.mlir",
        "plainc print add.mlir --split-input-file -o link.mlir",
        &format!("{add} --input=2 --output=@add.mlir"),
        &format!("{add} --input=2 --output=+link.mlir"),
        &format!("{add} --input=@x.npy --output=@./x.npy"),
        &format!("{add} --input=i32=@x.bin --output=@x.bin"),
        &format!("{add} --input=2 --link host.c --output=@host.c"),
    ] {
        sandbox.fails(script, 1, "is the input");
        assert!(contents().eq(before.iter().cloned()), "{script}");
    }
    sandbox.succeeds("plainc print add.mlir --generic -o add.mlir");
    assert!(sandbox.read("add.mlir").contains("\"emitc.add\""));
}

#[test]
fn a_split_module_is_written_beside_its_first_file() {
    let sandbox = Sandbox::new();
    sandbox.fails("plainc emit add.mlir --split 2", 2, "--split needs");
    sandbox.succeeds("plainc emit add.mlir --split 2 -o out.c");
    assert_eq!(sandbox.names(), ["add.mlir", "bad.mlir", "out.c", "out_1.c", "out_private.h"]);
    assert!(sandbox.read("out_1.c").starts_with("#include \"out_private.h\""));
}

/// A function whose constant is large enough to leave the C.
fn model() -> String {
    let weights: Vec<String> = (0..4096).map(|number| number.to_string()).collect();
    format!(
        "func.func @add(%x: tensor<4096xi32>) -> tensor<4096xi32> {{
           %w = arith.constant dense<[{}]> : tensor<4096xi32>
           %y = arith.addi %x, %w : tensor<4096xi32>
           return %y : tensor<4096xi32>
         }}",
        weights.join(", ")
    )
}

#[test]
fn weights_are_written_with_the_c_or_not_at_all() {
    let sandbox = Sandbox::new();
    sandbox.write("m.mlir", model());
    sandbox.fails("plainc emit m.mlir --weights w.bin -o absent/m.c", 1, "cannot write");
    sandbox.fails("plainc emit m.mlir --weights m.mlir", 1, "is the input");
    assert!(!sandbox.path("w.bin").exists());
    sandbox.succeeds("plainc emit m.mlir --weights w.bin -o m.c");
    let expected: Vec<u8> = (0..4096).flat_map(i32::to_le_bytes).collect();
    assert!(std::fs::read(sandbox.path("w.bin")).unwrap() == expected);
    assert!(!sandbox.read("m.c").contains("4095"));
    let printed = sandbox.succeeds("plainc run m.mlir --function=add --input=4096xi32=1");
    assert!(printed.ends_with(" 4095 4096\n"));
}

#[test]
fn the_report_has_a_row_for_each_layer() {
    let sandbox = Sandbox::new();
    sandbox.write("m.mlir", model());
    let report = sandbox.succeeds("plainc emit m.mlir --no-malloc --report -o m.c 2>&1");
    let row = report.lines().nth(2).unwrap();
    assert!(row.contains("4096xi32") && row.contains(" 16384 "), "{report}");
    assert!(report.contains("flash: 16384 bytes of weights"), "{report}");
}
