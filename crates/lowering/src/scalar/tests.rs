use std::process::Command;

use super::SUPPORT;

#[test]
fn the_helpers_compile_alone_and_are_right_at_their_edges() {
    let dir = tempfile::tempdir().unwrap();
    let (source, program) = (dir.path().join("helpers.c"), dir.path().join("helpers"));
    std::fs::write(&source, [SUPPORT, super::wide::TEMPLATE, include_str!("checks.c")].concat())
        .unwrap();
    let built = Command::new(std::env::var_os("CC").unwrap_or("cc".into()))
        .args(["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-Wno-unused-function"])
        .arg(&source)
        .args(["-lm", "-o"])
        .arg(&program)
        .output()
        .unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let ran = Command::new(&program).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stdout));
}
