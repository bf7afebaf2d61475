//! EmitC suites.

use std::path::Path;

use anyhow::{Result, bail};

use super::Case;

pub fn run_22(_corpus: &Path) -> Result<Vec<Case>> {
    bail!("not written yet")
}

pub fn run_17(_corpus: &Path) -> Result<Vec<Case>> {
    bail!("not written yet")
}

pub fn run_pitfalls(_corpus: &Path) -> Result<Vec<Case>> {
    bail!("not written yet")
}
