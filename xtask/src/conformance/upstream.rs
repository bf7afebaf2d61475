//! The upstream suite.

use std::path::Path;

use anyhow::{Result, bail};

use super::Case;

pub fn run(_corpus: &Path) -> Result<Vec<Case>> {
    bail!("not written yet")
}
