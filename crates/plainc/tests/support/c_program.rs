//! Builds one C file with the system compiler, under the strict flags, and runs it.

use std::process::Command;

/// What the program in `source` prints. It must compile without a warning and exit with 0.
pub fn run(source: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    let (file, program) = (folder.path().join("program.c"), folder.path().join("program"));
    std::fs::write(&file, source).unwrap();
    let built = Command::new(std::env::var_os("CC").unwrap_or("cc".into()))
        .args(["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-O1", "-o"])
        .args([&program, &file])
        .arg("-lm")
        .output()
        .unwrap();
    assert!(built.status.success(), "{}\n{source}", String::from_utf8_lossy(&built.stderr));
    let ran = Command::new(&program).output().unwrap();
    assert!(ran.status.success(), "{ran:?}\n{source}");
    String::from_utf8(ran.stdout).unwrap()
}
