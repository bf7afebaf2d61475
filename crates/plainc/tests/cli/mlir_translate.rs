//! `plainc --mlir-to-cpp` takes the command lines that builds give `mlir-translate`.

use pretty_assertions::assert_eq;

use crate::{ADD, Sandbox};

#[test]
fn every_spelling_is_emit_for_cpp() {
    let sandbox = Sandbox::new();
    let expected = sandbox.succeeds("plainc emit add.mlir --lang c++");
    for script in [
        "plainc --mlir-to-cpp add.mlir",
        "plainc add.mlir -mlir-to-cpp",
        "plainc -mlir-to-cpp < add.mlir",
        "plainc --mlir-to-cpp - -o - < add.mlir",
        "plainc -allow-unregistered-dialect --mlir-to-cpp --mlir-print-op-on-diagnostic=0 add.mlir",
        "plainc --mlir-to-cpp -declare-variables-at-top=false -verify-diagnostics add.mlir",
        "plainc -o a.cpp --mlir-to-cpp add.mlir && cat a.cpp",
        "plainc -o=b.cpp --mlir-to-cpp add.mlir && cat b.cpp",
        "plainc --o c.cpp --mlir-to-cpp add.mlir && cat c.cpp",
    ] {
        assert_eq!(sandbox.succeeds(script), expected, "{script}");
    }
    sandbox.succeeds("plainc --mlir-to-cpp < /dev/null");
    sandbox.fails("plainc --mlir-to-cpp bad.mlir", 1, "bad.mlir:2:16");
    sandbox.fails("plainc --mlir-to-cpp --unheard-of add.mlir", 2, "--unheard-of");
}

#[test]
fn file_id_chooses_a_file() {
    let sandbox = Sandbox::new();
    let file = |id: &str| {
        format!("emitc.file \"{id}\" {{\n{}}}\n", ADD.replace("@add", &format!("@{id}")))
    };
    sandbox.write("files.mlir", file("one") + &file("two"));
    let source = sandbox.succeeds("plainc -mlir-to-cpp -file-id=two files.mlir");
    assert!(source.contains("two(") && !source.contains("one("), "{source}");
}

#[test]
fn variables_can_be_declared_at_the_top() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "square.mlir",
        ADD.replace(
            "emitc.return %sum",
            "%y = emitc.mul %sum, %sum : (i32, i32) -> i32\nemitc.return %y",
        ),
    );
    assert!(sandbox.succeeds("plainc --mlir-to-cpp square.mlir").contains("int32_t sum ="));
    let source = sandbox.succeeds("plainc --mlir-to-cpp --declare-variables-at-top square.mlir");
    assert!(source.contains("int32_t sum;"), "{source}");
}

#[test]
fn split_markers_can_be_chosen() {
    let sandbox = Sandbox::new();
    sandbox.write("two.mlir", [ADD, ADD].join("// cut\n"));
    let one = sandbox.succeeds("plainc --mlir-to-cpp add.mlir");
    let script = "plainc -mlir-to-cpp -split-input-file='// cut' -output-split-marker=// two.mlir";
    assert_eq!(sandbox.succeeds(script), format!("{one}//\n{one}"));
}
