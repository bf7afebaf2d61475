//! How errors are shown, and `--verify-diagnostics`.

use pretty_assertions::assert_eq;
use serde_json::{Value, json};

use crate::{ADD, BAD, Sandbox};

#[test]
fn an_error_shows_its_place_and_its_line() {
    let sandbox = Sandbox::new();
    for subcommand in ["emit", "check", "print", "run --all"] {
        let ran = sandbox.fails(&format!("plainc {subcommand} bad.mlir"), 1, "bad.mlir:2:16");
        assert!(ran.stderr.contains("emitc.return %nothing") && ran.stdout.is_empty(), "{ran:?}");
    }
    assert_eq!(sandbox.succeeds("plainc check add.mlir"), "");
}

#[test]
fn json_has_one_object_for_each_error() {
    let sandbox = Sandbox::new();
    let error = |file: &str| -> Value {
        let ran = sandbox.fails(&format!("plainc check {file} --diagnostic-format json"), 1, "");
        serde_json::from_str(&ran.stderr).unwrap()
    };
    let located = error("bad.mlir");
    let fields = ["severity", "file", "line", "column"].map(|key| located[key].clone());
    assert_eq!(json!(fields), json!(["error", "bad.mlir", 2, 16]));
    assert!(error("absent.mlir")["message"].as_str().unwrap().contains("absent.mlir"));
}

#[test]
fn expected_errors_are_found_by_each_kind_of_place() {
    let sandbox = Sandbox::new();
    let line = "  emitc.return %nothing : i32";
    for annotated in [
        format!("// expected-error @+1 {{{{undeclared}}}}\n{line}"),
        format!("{line} // expected-error{{{{undeclared}}}}"),
        format!("{line}\n// expected-error@-1 {{{{undeclared}}}}"),
        format!("// expected-error @below {{{{undeclared}}}}\n{line}"),
        format!("{line}\n// expected-error-re @above {{{{use {{{{.+}}}} SSA}}}}"),
    ] {
        sandbox.write("test.mlir", BAD.replace(line, &annotated));
        sandbox.succeeds("plainc check test.mlir --verify-diagnostics");
    }
}

#[test]
fn a_missing_or_unexpected_error_fails() {
    let sandbox = Sandbox::new();
    sandbox.fails("plainc check bad.mlir --verify-diagnostics", 1, "unexpected error");
    sandbox.succeeds("plainc check bad.mlir --verify-diagnostics=only-expected");
    for text in [
        format!("// expected-error @+1 {{{{undeclared}}}}\n{ADD}"),
        format!("// expected-error @+1 {{{{undeclared}}}}\n{BAD}"),
        format!("// expected-error @+2 {{{{something else}}}}\n{BAD}"),
        format!("// expected-warning @+2 {{{{undeclared}}}}\n{BAD}"),
    ] {
        sandbox.write("test.mlir", text);
        sandbox.fails("plainc check test.mlir --verify-diagnostics", 1, "was not produced");
    }
}

#[test]
fn chunks_are_independent_and_keep_their_line_numbers() {
    let sandbox = Sandbox::new();
    sandbox.write("test.mlir", [ADD, BAD, ADD].join("// -----\n"));
    let ran = sandbox.fails("plainc emit test.mlir --split-input-file", 1, "test.mlir:7:16");
    assert_eq!(ran.stdout.matches("a + b").count(), 2);
    sandbox.fails("plainc emit test.mlir --split-input-file -o out.c", 1, "test.mlir:7:16");
    assert!(!sandbox.path("out.c").exists());
    sandbox.write("test.mlir", format!("{ADD}// -----\n// expected-error @+2 {{{{SSA}}}}\n{BAD}"));
    sandbox.succeeds("plainc check test.mlir --split-input-file --verify-diagnostics");
}

#[test]
fn control_characters_do_not_reach_the_terminal() {
    let sandbox = Sandbox::new();
    let odd = "\u{1b}[2J\u{9b}\u{7f}\u{202e}";
    let text =
        format!("func.func @f() {{ func.call @\"{odd}\"() : () -> () loc(\"{odd}\":1:1) return }}");
    sandbox.write(&format!("a{odd}.mlir"), &text);
    let is_clean = |shown: &str| !shown.contains(|c: char| odd.contains(c) && !"[2J".contains(c));
    for script in [
        "check a?*J*.mlir",
        "check a?*J*.mlir --diagnostic-format json",
        &format!("check 'no{odd}'"),
    ] {
        let ran = sandbox.fails(&format!("plainc {script}"), 1, "\\u001b[2J\\u009b");
        assert!(is_clean(&ran.stderr), "{ran:?}");
        if script.ends_with("json") {
            let error: Value = serde_json::from_str(&ran.stderr).unwrap();
            assert_eq!(error["origin"]["file"], odd);
        }
    }
    let shown = plainc::translate(odd, &text, &Default::default()).unwrap_err().to_string();
    assert!(is_clean(&shown), "{shown:?}");
}
