//! Sends the results of a call where `--output` says.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::npy;
use super::value::Value;
use crate::cli::input;
use crate::cli::output::Outputs;

/// One `--output`.
#[derive(Clone)]
pub enum Destination {
    Ignore,
    Print,
    Replace(PathBuf),
    Append(PathBuf),
}

impl Destination {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        match text.split_at_checked(1) {
            _ if text.is_empty() => Ok(Self::Ignore),
            Some(("-", "")) => Ok(Self::Print),
            Some(("@", path)) if !path.is_empty() => Ok(Self::Replace(path.into())),
            Some(("+", path)) if !path.is_empty() => Ok(Self::Append(path.into())),
            _ => Err("write @FILE.npy, +FILE.npy to append, - to print, or nothing to ignore"),
        }
    }

    /// The file that it changes.
    pub fn path(&self) -> Option<&Path> {
        if let Self::Replace(path) | Self::Append(path) = self { Some(path) } else { None }
    }
}

/// A value to deliver: its label, such as `result[0]`, and where it goes.
pub type Delivery<'a> = (String, &'a Value, &'a Destination);

/// Prints and writes the values. If one of them cannot be written, no file changes.
pub fn deliver(deliveries: &[Delivery]) -> Result<()> {
    let mut printed = Vec::new();
    let mut files: Vec<(&Path, Vec<u8>)> = Vec::new();
    for (label, value, destination) in deliveries {
        let bytes = |path| encode(value, path).with_context(|| format!("cannot write {label}"));
        match destination {
            Destination::Ignore => {}
            Destination::Print => printed.push((label, value)),
            Destination::Replace(path) => files.push((path, bytes(path)?)),
            Destination::Append(path) => match files.iter_mut().find(|file| file.0 == path) {
                Some(file) => file.1.extend(bytes(path)?),
                None => {
                    let old = if path.is_file() { input::read_bytes(path)? } else { Vec::new() };
                    files.push((path, [old, bytes(path)?].concat()));
                }
            },
        }
    }
    let mut outputs = Outputs::default();
    // The text can be many times the size of the values, so it is never held whole.
    outputs.add(Path::new("-"), |out| {
        printed.iter().try_for_each(|(label, value)| writeln!(out, "{label}: {value}"))
    });
    for (path, bytes) in files {
        outputs.add(path, move |out| out.write_all(&bytes));
    }
    outputs.write()
}

/// As in `iree-run-module`, a file that is not named `.npy` gets the bare bytes.
fn encode(value: &Value, path: &Path) -> Result<Vec<u8>> {
    let tensor = value.tensor().context("it is not a number, a tensor or a buffer")?;
    if npy::is_named_for(path) { npy::encode(tensor) } else { Ok(tensor.data.clone()) }
}
