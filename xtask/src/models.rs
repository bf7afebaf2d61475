//! The models of a corpus: VM modules with the arguments and results of one call.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::tools;

/// One folder under `models`.
pub struct Model {
    pub name: String,
    pub dir: PathBuf,
    /// The file that holds the `vm.module`.
    pub module: PathBuf,
    /// The export to call.
    pub function: String,
}

impl Model {
    /// Every model of `corpus`, by name.
    pub fn all(corpus: &Path) -> Result<Vec<Self>> {
        let dirs = tools::files(&corpus.join("models"), "")?.into_iter().filter(|dir| dir.is_dir());
        let models = dirs.map(Self::open).collect::<Result<Vec<_>>>()?;
        ensure!(!models.is_empty(), "{} has no models", corpus.display());
        Ok(models)
    }

    pub fn open(dir: PathBuf) -> Result<Self> {
        let function = tools::read(&dir.join("function.txt"))?.trim().to_owned();
        Ok(Self { name: tools::stem(&dir), module: dir.join("module.mlir"), function, dir })
    }

    /// The files `PREFIX0.npy`, `PREFIX1.npy` and so on, for `input` or `expected`.
    pub fn arrays(&self, prefix: &str) -> Vec<PathBuf> {
        let paths = (0..).map(|index| self.dir.join(format!("{prefix}{index}.npy")));
        paths.take_while(|path| path.exists()).collect()
    }
}
