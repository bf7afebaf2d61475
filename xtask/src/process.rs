//! Runs other programs under a time limit.

use std::ffi::OsStr;
use std::process::{Command, ExitStatus};

use anyhow::{Result, ensure};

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
}

/// Makes `wrapper`, given `options`, start `command`.
pub fn wrap(mut wrapper: Command, options: &[impl AsRef<OsStr>], command: &Command) -> Command {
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
pub fn excerpt(text: &str) -> &str {
    &text[..text.floor_char_boundary(2000)]
}
