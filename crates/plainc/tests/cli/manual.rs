//! Runs the commands that the manual shows, and compares what they print.
//!
//! A block that opens with `LANGUAGE title="NAME"` is a file. In a `console` block, each line that
//! starts with `$` is a command, and the lines after it are its output, where `...` is any text.

use std::path::Path;

use crate::Sandbox;

#[test]
fn command_line() {
    check_page("docs/command-line.md");
}

#[test]
fn types() {
    check_page("docs/types.md");
}

#[test]
fn vm_interface() {
    check_page("docs/vm-interface.md");
}

fn check_page(name: &str) {
    let page = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name);
    let (page, sandbox) = (std::fs::read_to_string(page).unwrap(), Sandbox::new());
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures");
    std::os::unix::fs::symlink(fixtures, sandbox.path("fixtures")).unwrap();
    let mut commands = 0;
    for block in page.split("\n```").skip(1).step_by(2) {
        let (opening, body) = block.split_once('\n').unwrap();
        if let Some(name) = opening.split('"').nth(1) {
            sandbox.write(name, format!("{body}\n"));
        } else if opening == "console" {
            for session in format!("\n{body}").split("\n$ ").skip(1) {
                let (command, expected) = session.split_once('\n').unwrap_or((session, ""));
                let ran = sandbox.run(&format!("exec 2>&1; {command}"));
                assert!(fits(expected, ran.stdout.trim_end()), "$ {command}\n{}", ran.stdout);
                assert!(ran.code == Some(0) || expected.contains("error"), "$ {command}: {ran:?}");
                commands += 1;
            }
        }
    }
    assert!(commands > 0);
}

fn fits(pattern: &str, text: &str) -> bool {
    match pattern.split_once("...") {
        None => pattern == text,
        Some((start, pattern)) => text.strip_prefix(start).is_some_and(|rest| {
            (0..=rest.len()).any(|at| rest.get(at..).is_some_and(|rest| fits(pattern, rest)))
        }),
    }
}
