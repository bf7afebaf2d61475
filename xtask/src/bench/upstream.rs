//! The upstream benchmark.

use std::path::Path;

use anyhow::{Result, bail};

use super::Goal;

pub fn run(_corpus: &Path) -> Result<Vec<Goal>> {
    bail!("not written yet")
}
