//! Measures whole processes against each other.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};

use crate::process::{Run, wrap};
use crate::tools;

/// How many timed runs each side gets.
const ROUNDS: usize = 7;

/// The time and memory that a whole process takes.
#[derive(Clone, Copy)]
pub struct Cost {
    /// The median wall time.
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

/// The costs of two commands that write `output`, which is left as the second writes it.
///
/// A shared machine changes speed from second to second. So the two take turns, and each gets its
/// median: the quickest run would favour the shorter, which can fit in a quiet moment.
pub fn compare(mut commands: [&mut Command; 2], output: &Path) -> Result<[Cost; 2]> {
    // These runs also warm the file cache.
    let bytes = [usage(commands[0])?.bytes, usage(commands[1])?.bytes];
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        for (command, times) in commands.iter_mut().zip(&mut times) {
            fs::remove_file(output)?;
            let start = Instant::now();
            let status = command.stdout(Stdio::null()).stderr(Stdio::null()).status()?;
            times.push(start.elapsed());
            ensure!(status.success(), "{command:?}: {status}");
        }
    }
    times.iter_mut().for_each(|times| times.sort_unstable());
    Ok([0, 1].map(|side| Cost { time: times[side][ROUNDS / 2], bytes: bytes[side] }))
}

/// What one run of a process uses.
pub struct Usage {
    /// Processor time.
    pub seconds: f64,
    /// Peak resident memory.
    pub bytes: u64,
}

/// Runs `command` once, under GNU time.
pub fn usage(command: &Command) -> Result<Usage> {
    let report = tempfile::NamedTempFile::new()?;
    let options = ["-f".as_ref(), "%U %S %M".as_ref(), "-o".as_ref(), report.path().as_os_str()];
    wrap(tools::peer("time")?, &options, command).succeed()?;
    let report = tools::read(report.path())?;
    let figures: Vec<f64> = report.split_whitespace().flat_map(str::parse).collect();
    let [user, system, kibibytes] = figures[..] else { bail!("`time` is not GNU time") };
    Ok(Usage { seconds: user + system, bytes: kibibytes as u64 * 1024 })
}
