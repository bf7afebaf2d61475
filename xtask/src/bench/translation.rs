//! Translation speed.

use std::path::Path;

use anyhow::{Result, bail};

use super::Goal;

pub fn run_vm(_corpus: &Path) -> Result<Vec<Goal>> {
    bail!("not written yet")
}

pub fn run_emitc(_corpus: &Path) -> Result<Vec<Goal>> {
    bail!("not written yet")
}
