//! VM suites.

use std::path::Path;

use anyhow::{Result, bail};

use super::Case;

pub fn run_iree_tests(_corpus: &Path) -> Result<Vec<Case>> {
    bail!("not written yet")
}

pub fn run_pitfalls(_corpus: &Path) -> Result<Vec<Case>> {
    bail!("not written yet")
}
