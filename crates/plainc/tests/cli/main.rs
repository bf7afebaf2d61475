//! Tests of the `plainc` command, as a shell user meets it.

#![cfg(unix)]

mod diagnostics;
mod inputs;
mod manual;
mod mlir_translate;
mod outputs;
mod run;
mod types;
mod vm;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const ADD: &str = "\
emitc.func @add(%a: i32, %b: i32) -> i32 {
  %sum = emitc.add %a, %b : (i32, i32) -> i32
  emitc.return %sum : i32
}
";

/// Its second line has an error at column 16.
const BAD: &str = "emitc.func @bad() -> i32 {\n  emitc.return %nothing : i32\n}\n";

/// An empty folder to run commands in.
struct Sandbox(tempfile::TempDir);

/// What a command left behind.
#[derive(Debug)]
struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Sandbox {
    /// It holds `add.mlir` and `bad.mlir`.
    fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("add.mlir", ADD);
        sandbox.write("bad.mlir", BAD);
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name());
        let mut names: Vec<_> = entries.map(|name| name.into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// A shell, with `plainc` on its path, that is about to run `script`.
    fn shell(&self, script: &str) -> Command {
        let binary = Path::new(env!("CARGO_BIN_EXE_plainc")).parent().unwrap().to_owned();
        let path = env::var_os("PATH").unwrap_or_default();
        let path = env::join_paths([binary].into_iter().chain(env::split_paths(&path))).unwrap();
        let mut shell = Command::new("sh");
        shell.current_dir(&self.0).env("PATH", path).args(["-c", script]);
        shell.env("CFLAGS", "-std=c99 -Wall -Wextra -pedantic -Werror");
        shell
    }

    fn run(&self, script: &str) -> Ran {
        let output = self.shell(script).output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Ran {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// The output of a script that must succeed with nothing on standard error.
    #[track_caller]
    fn succeeds(&self, script: &str) -> String {
        let ran = self.run(script);
        assert!(ran.code == Some(0) && ran.stderr.is_empty(), "{script}: {ran:#?}");
        ran.stdout
    }

    /// Checks that a script exits with `code`, and says `message` on standard error.
    #[track_caller]
    fn fails(&self, script: &str, code: i32, message: &str) -> Ran {
        let ran = self.run(script);
        assert!(ran.code == Some(code) && ran.stderr.contains(message), "{script}: {ran:#?}");
        ran
    }
}
