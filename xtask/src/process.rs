//! Runs other programs under a time limit, and measures them.

use std::ffi::OsStr;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use crate::tools;

/// The time limit in seconds, where the caller gives none. It only has to catch a hang.
const LIMIT: u32 = 300;

/// The exit status of `timeout` when the limit is reached.
const TIMED_OUT: i32 = 124;

/// What a program left behind.
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// The time and memory that a whole process takes.
#[derive(Clone, Copy)]
pub struct Cost {
    /// Wall time of the quickest run.
    pub time: Duration,
    /// Peak resident memory.
    pub bytes: u64,
}

impl Cost {
    pub fn milliseconds(self) -> String {
        format!("{:.1}", self.time.as_secs_f64() * 1e3)
    }

    pub fn megabytes(self) -> String {
        format!("{:.1}", self.bytes as f64 / 1e6)
    }
}

/// Ways to run a [`Command`]. Its arguments, environment and folder are used; its input is empty.
pub trait Run {
    /// Runs for at most `seconds`. Only a failure to start or to finish is an error.
    fn finish_within(&mut self, seconds: u32) -> Result<Finished>;

    /// [`Run::finish_within`] a generous limit.
    fn finish(&mut self) -> Result<Finished> {
        self.finish_within(LIMIT)
    }

    /// Standard output. Any exit status but 0 is an error that shows what the program printed.
    fn succeed(&mut self) -> Result<String>;

    /// Measures memory in one run, under GNU time, and wall time in `runs` more with no wrapper.
    fn measure(&mut self, runs: u32) -> Result<Cost>;
}

impl Run for Command {
    fn finish_within(&mut self, seconds: u32) -> Result<Finished> {
        let limit = seconds.to_string();
        let output = wrap(tools::peer("timeout")?, &["--kill-after=5", &limit], self).output()?;
        ensure!(output.status.code() != Some(TIMED_OUT), "{self:?} took over {seconds} s");
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        Ok(Finished { status: output.status, stdout, stderr })
    }

    fn succeed(&mut self) -> Result<String> {
        let Finished { status, stdout, stderr } = self.finish()?;
        ensure!(status.success(), "{self:?}: {status}\n{}{}", excerpt(&stderr), excerpt(&stdout));
        Ok(stdout)
    }

    fn measure(&mut self, runs: u32) -> Result<Cost> {
        let report = tempfile::NamedTempFile::new()?;
        let options = ["-f".as_ref(), "%M".as_ref(), "-o".as_ref(), report.path().as_os_str()];
        wrap(tools::peer("time")?, &options, self).succeed()?;
        let kibibytes: u64 = tools::read(report.path())?.trim().parse().context("not GNU time")?;
        let mut time = Duration::MAX;
        for _ in 0..runs {
            let start = Instant::now();
            let status = self.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
            time = time.min(start.elapsed());
            ensure!(status.success(), "{self:?}: {status}");
        }
        Ok(Cost { time, bytes: kibibytes * 1024 })
    }
}

/// Makes `wrapper`, given `options`, start `command`.
fn wrap(mut wrapper: Command, options: &[impl AsRef<OsStr>], command: &Command) -> Command {
    wrapper.args(options).arg(command.get_program()).args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => wrapper.env(name, value),
            None => wrapper.env_remove(name),
        };
    }
    if let Some(dir) = command.get_current_dir() {
        wrapper.current_dir(dir);
    }
    wrapper
}

/// The start of `text`, short enough for a report.
fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(2000)]
}
