//! Builds a translated module into a program, and runs it.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use plainc::{Language, Translation};

use super::RESULT_BYTES;
use super::value::Value;
use super::wire::{self, Outcome};
use crate::cli::report::Usage;
use crate::cli::signals::{self, Deferred};

const FIXED_FILES: [(&str, &str); 5] = [
    ("driver.h", include_str!("c/driver.h")),
    ("driver.c", include_str!("c/driver.c")),
    ("function_host.h", include_str!("c/function_host.h")),
    ("runner.c", include_str!("c/runner.c")),
    ("vm_host.h", include_str!("c/vm_host.h")),
];

/// Lets a VM module recurse as deep as the program's own stack allows, which the driver finds out.
const STACK_LIMIT: &str = "#ifndef PC_STACK_LIMIT\nextern unsigned long plainc_run_stack_limit;\n\
    #define PC_STACK_LIMIT plainc_run_stack_limit\n#endif\n#line 1\n";

/// Every function in `runner.c` has one of these in its name.
const RUNNER_WORDS: [&str; 4] = ["print", "verifyMemRef", "nanoTime", "rtclock"];

/// What every program for one module is built from.
pub struct Program<'a> {
    pub ctx: &'a plainc::Context,
    pub translation: &'a Translation,
    /// The user's own sources, objects and libraries.
    pub linked: &'a [PathBuf],
    pub language: Language,
}

/// The C that defines `plainc_run_calls`.
pub struct Calls {
    pub text: String,
    /// Whether it includes the module's source, and not just its header.
    pub includes_source: bool,
}

/// A program that has run.
pub struct Finished {
    /// The calls that ended.
    pub outcomes: Vec<Outcome>,
    status: ExitStatus,
}

impl Finished {
    pub fn ending(&self) -> String {
        format!("the program ended with {}", self.status)
    }

    /// An error if the program crashed, or if a sanitizer made it fail.
    pub fn check(&self) -> Result<()> {
        ensure!(self.status.success(), self.ending());
        Ok(())
    }
}

impl Program<'_> {
    /// Builds and runs a program that makes each of `calls` `repeat` times.
    pub fn run(&self, calls: &Calls, arguments: &[Value], repeat: u64) -> Result<Finished> {
        let _signals = Deferred::begin()?;
        let dir = tempfile::Builder::new().prefix("plainc-").tempdir();
        let dir = dir.context("cannot make a folder to build in; set TMPDIR")?;
        let path = |name: &str| dir.path().join(name);
        let write = |name: &str, contents: &[u8]| {
            fs::write(path(name), contents)
                .with_context(|| format!("cannot write {}", path(name).display()))
        };
        let (source, header) = (self.translation.source(), self.translation.header());
        let has_vm_module = !self.translation.lowered().vm_modules.is_empty();
        let source = if has_vm_module { [STACK_LIMIT, &source].concat() } else { source };
        let generated = [("out.c", &*source), ("out.h", &header), ("calls.c", &calls.text)];
        for (name, text) in generated.into_iter().chain(FIXED_FILES) {
            write(name, text.as_bytes())?;
        }
        write("arguments", &wire::encode(arguments))?;
        write("weights", self.translation.weights().unwrap_or_default())?;
        write("results", &[])?;
        self.build(calls, dir.path(), &path("program"))?;
        let mut program = Command::new(path("program"));
        program.args(["arguments", "weights", "results"].map(path)).arg(repeat.to_string());
        let status = wait_for(&mut program).context("cannot run the program that was built")?;
        ensure!(
            fs::metadata(path("results"))?.len() <= RESULT_BYTES,
            "the results are past the limit of {} MiB",
            RESULT_BYTES >> 20
        );
        Ok(Finished { outcomes: wire::decode(&fs::read(path("results"))?)?, status })
    }

    fn may_call_runner(&self) -> bool {
        let mut found = false;
        self.translation.lowered().module.root.walk(&mut |item| {
            let is_external = item.body().is_none() && item.signature(self.ctx).is_some();
            found |=
                is_external && RUNNER_WORDS.iter().any(|word| item.symbol(self.ctx).contains(word));
        });
        found
    }

    fn build(&self, calls: &Calls, dir: &Path, program: &Path) -> Result<()> {
        let is_cpp = self.language == Language::Cpp;
        let (variable, default, flags) =
            if is_cpp { ("CXX", "c++", "CXXFLAGS") } else { ("CC", "cc", "CFLAGS") };
        let compiler = words(variable, default)?;
        let name = compiler.first().map_or(default, String::as_str);
        let mut command = Command::new(name);
        command.args(compiler.iter().skip(1)).arg("-I").arg(dir).arg("-o").arg(program);
        let mut files = vec![dir.join("calls.c"), dir.join("driver.c")];
        files.extend((!calls.includes_source).then(|| dir.join("out.c")));
        files.extend(self.may_call_runner().then(|| dir.join("runner.c")));
        for file in self.linked {
            ensure!(file.is_file(), "cannot link {}: there is no such file", file.display());
            // No compiler takes an absolute path for an option.
            files.push(std::path::absolute(file)?);
        }
        for file in files {
            if is_cpp {
                let is_c = file.extension().is_some_and(|extension| extension == "c");
                command.args(["-x", if is_c { "c++" } else { "none" }]);
            }
            command.arg(file);
        }
        command.args(words(flags, "-O2")?).args(words("LDFLAGS", "")?).arg("-lm");
        let status = wait_for(command.stdin(Stdio::null()).stdout(io::stderr()));
        let status = status.with_context(|| format!("cannot run '{name}'; set {variable}"))?;
        ensure!(
            status.success(),
            "'{name}' could not build the program; if it lacks a function, supply it with --link"
        );
        Ok(())
    }
}

/// The words of an environment variable, with quotes read as a shell reads them.
fn words(variable: &str, default: &str) -> Result<Vec<String>> {
    let text = env::var(variable).unwrap_or_else(|_| default.to_owned());
    Ok(shlex::split(&text).ok_or_else(|| Usage(format!("{variable} has an unclosed quote")))?)
}

/// Runs `command` to its end, or kills it if we are told to stop.
fn wait_for(command: &mut Command) -> io::Result<ExitStatus> {
    let mut child = command.spawn()?;
    loop {
        if let Some(status) = child.try_wait()? {
            return Ok(status);
        }
        if signals::pending().is_some() {
            child.kill()?;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
