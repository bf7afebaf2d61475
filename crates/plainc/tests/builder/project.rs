//! Builds programs of several files, with every compiler that the machine has.

use std::process::Command;

use plainc_testing::succeed;
use tempfile::TempDir;

const STRICT: [&str; 5] = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"];
pub const SANITIZERS: [&str; 3] =
    ["-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

/// Files in a folder of their own.
pub struct Project {
    folder: TempDir,
    sources: Vec<String>,
}

/// The first of `names` that can be run.
pub fn installed(names: &[&'static str]) -> Option<&'static str> {
    names.iter().copied().find(|name| Command::new(name).arg("-v").output().is_ok())
}

/// The system's compiler, and clang and tcc where they are installed.
pub fn compilers() -> Vec<&'static str> {
    ["cc"].into_iter().chain(installed(&["clang-22", "clang"])).chain(installed(&["tcc"])).collect()
}

impl Project {
    pub fn new<'f>(files: impl IntoIterator<Item = (&'f str, &'f str)>) -> Self {
        let (folder, mut sources) = (tempfile::tempdir().unwrap(), Vec::new());
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
            sources.extend(name.ends_with(".c").then(|| name.to_owned()));
        }
        Self { folder, sources }
    }

    /// A command that runs in the folder.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path());
        command
    }

    /// Builds `./program` under the strict flags, or gives what the compiler said.
    pub fn build(&self, compiler: &str, flags: &[&str]) -> Result<(), String> {
        let mut command = self.command(compiler);
        command.args(STRICT).args(flags).args(&self.sources).args(["-lm", "-o", "program"]);
        succeed(&mut command).map(drop).map_err(|error| format!("{error:#}"))
    }

    /// What the program prints, once it is built.
    #[track_caller]
    pub fn run(&self, compiler: &str, flags: &[&str]) -> String {
        self.build(compiler, flags).unwrap_or_else(|error| panic!("{error}"));
        succeed(&mut Command::new(self.folder.path().join("program"))).unwrap()
    }

    /// Checks that the program prints `expected`, with each compiler and with and without optimisation.
    #[track_caller]
    pub fn prints_everywhere(&self, expected: &str) {
        for compiler in compilers() {
            for level in ["-O0", "-O2"] {
                assert_eq!(self.run(compiler, &[level]), expected, "{compiler} {level}");
            }
        }
    }
}

/// Whether `compiler` can link a program with the sanitizers.
pub fn has_sanitizers(compiler: &str) -> bool {
    let empty = Project::new([("empty.c", "int main(void) { return 0; }\n")]);
    compiler != "tcc" && empty.build(compiler, &SANITIZERS).is_ok()
}
