//! The comment lines that steer a fixture.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

#[derive(Default)]
pub struct Fixture {
    pub path: PathBuf,
    pub text: String,
    /// More arguments for every subcommand.
    pub options: Vec<String>,
    pub steps: Vec<Step>,
    /// The C file that `run` links in.
    pub linked: String,
    pub has_snapshot: bool,
    pub compiles: bool,
}

/// A program to run, and what it should print.
pub struct Step {
    pub action: Action,
    pub output: String,
    /// What standard error should contain, if the step should fail.
    pub error: Option<String>,
}

pub enum Action {
    Run(Vec<String>),
    RunAll,
    /// The text of a C program.
    Host(String),
}

impl Fixture {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)?;
        let mut fixture =
            Self { path: path.to_owned(), has_snapshot: true, compiles: true, ..Self::default() };
        for comment in text.lines().filter_map(|line| line.trim_start().strip_prefix("// ")) {
            let (name, value) = comment.split_once(':').unwrap_or((comment.trim_end(), ""));
            let value = value.strip_prefix(' ').unwrap_or(value);
            fixture.apply(name, value).with_context(|| format!("in `// {comment}`"))?;
        }
        fixture.text = text;
        let never_run = !fixture.steps.is_empty() && (!fixture.compiles || fixture.is_refused());
        ensure!(!never_run, "it has steps to run, but it is not built");
        Ok(fixture)
    }

    fn apply(&mut self, name: &str, value: &str) -> Result<()> {
        let words = || shlex::split(value).context("a quote is not closed");
        let line = format!("{value}\n");
        let step = |action| Step { action, output: String::new(), error: None };
        match name {
            "options" => self.options.extend(words()?),
            "run" => self.steps.push(step(Action::Run(words()?))),
            "run-all" => self.steps.push(step(Action::RunAll)),
            "host" => match self.steps.last_mut() {
                Some(Step { action: Action::Host(text), .. }) => *text += &line,
                _ => self.steps.push(step(Action::Host(line))),
            },
            "out" => self.last_step()?.output += &line,
            "error" => self.last_step()?.error = Some(value.to_owned()),
            "link" => self.linked += &line,
            "no-snapshot" => self.has_snapshot = false,
            "no-compile" => self.compiles = false,
            _ => {}
        }
        Ok(())
    }

    fn last_step(&mut self) -> Result<&mut Step> {
        self.steps.last_mut().context("there is no `run` or `host` before it")
    }

    pub fn dir(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    pub fn file_name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }

    pub fn is_refused(&self) -> bool {
        self.text.contains("expected-error")
    }

    pub fn is_cpp(&self) -> bool {
        self.options.iter().any(|option| option.ends_with("c++"))
    }
}
