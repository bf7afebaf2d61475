//! Runs the commands that the manual shows, and compares what they print.
//!
//! A block that opens with `LANGUAGE title="NAME"` is a file. In a `console` block, each line that
//! starts with `$` is a command, and the lines after it are its output, where `...` is any text.

use std::path::Path;

use crate::Sandbox;

/// These pages show peer tools, so `cargo xtask conformance` runs their commands.
const NEED_PEERS: [&str; 3] = ["firmware.md", "from-vm-c.md", "models.md"];

#[test]
fn every_page_shows_what_its_commands_print() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let entries = [root.join("docs"), root.clone()].map(|dir| dir.read_dir().unwrap());
    let pages = entries.into_iter().flatten().map(|entry| entry.unwrap().path()).filter(|path| {
        path.extension() == Some("md".as_ref()) && !NEED_PEERS.iter().any(|it| path.ends_with(it))
    });
    let commands: usize = pages.map(|page| check_page(&root, &page)).sum();
    assert!(commands > 0);
}

/// Gives the number of commands that it ran. They can reach `fixtures/`, as in a checkout.
fn check_page(root: &Path, path: &Path) -> usize {
    let (page, sandbox) = (std::fs::read_to_string(path).unwrap(), Sandbox::new());
    std::os::unix::fs::symlink(root.join("fixtures"), sandbox.path("fixtures")).unwrap();
    let mut commands = 0;
    for block in page.split("\n```").skip(1).step_by(2) {
        let (opening, body) = block.split_once('\n').unwrap_or((block, ""));
        if let Some(name) = opening.split('"').nth(1) {
            sandbox.write(name, format!("{body}\n"));
        } else if opening == "console" {
            for session in format!("\n{body}").split("\n$ ").skip(1) {
                let (command, expected) = session.split_once('\n').unwrap_or((session, ""));
                let ran = sandbox.run(&format!("exec 2>&1; {command}"));
                assert!(
                    fits(expected, ran.stdout.trim_end()),
                    "{path:?}\n$ {command}\n{}",
                    ran.stdout
                );
                assert!(ran.code == Some(0) || expected.contains("error"), "$ {command}: {ran:?}");
                commands += 1;
            }
        }
    }
    commands
}

fn fits(pattern: &str, text: &str) -> bool {
    match pattern.split_once("...") {
        None => pattern == text,
        Some((start, pattern)) => text.strip_prefix(start).is_some_and(|rest| {
            (0..=rest.len()).any(|at| rest.get(at..).is_some_and(|rest| fits(pattern, rest)))
        }),
    }
}
