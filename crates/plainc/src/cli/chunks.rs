//! Runs a stage on the input, whole or in chunks, and judges its diagnostics.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use plainc::ir::{Diagnostics, Source};

use super::expectations::{self, Level};
use super::output::Outputs;
use super::report::{Format, Reported, Usage};

/// The options that MLIR's tools have for test files.
#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "For test files")]
pub struct Args {
    /// Cut the input at each marker line, and treat each chunk as a file
    #[arg(long, value_name = "MARKER", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "// -----")]
    split_input_file: Option<String>,
    /// The line to print between the outputs of two chunks
    #[arg(long, value_name = "MARKER", default_value = "", hide_default_value = true)]
    output_split_marker: String,
    /// Succeed if the diagnostics are those that `expected-error` comments name
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "all", hide_possible_values = true)]
    verify_diagnostics: Option<Level>,
}

/// What a stage made of each chunk.
pub struct Chunks<'a, T> {
    /// `None` for a chunk that was refused.
    pub products: Vec<Option<T>>,
    failed: bool,
    separator: &'a str,
}

impl Args {
    /// Whether the input is a test file, whose markers and refused chunks are in no output.
    pub fn is_for_tests(&self) -> bool {
        self.split_input_file.is_some() || self.verify_diagnostics.is_some()
    }

    /// The file for weights, which one module fills.
    pub fn whole_only<'p>(&self, weights: &'p Option<PathBuf>) -> Result<Option<&'p Path>> {
        let is_split = weights.is_some() && self.split_input_file.is_some();
        ensure!(!is_split, Usage("--weights cannot be used with --split-input-file".into()));
        Ok(weights.as_deref())
    }

    /// Runs `stage`, which gives a product and warnings, on each chunk of `source`.
    pub fn process<T>(
        &self,
        source: &Arc<Source>,
        format: Format,
        stage: impl Fn(&Arc<Source>) -> Result<(T, Diagnostics), Diagnostics>,
    ) -> Chunks<'_, T> {
        let mut failed = false;
        let process = |chunk: Arc<Source>| {
            let (product, found) = match stage(&chunk) {
                Ok((product, warnings)) => (Some(product), warnings),
                Err(errors) => (None, errors),
            };
            let (passed, shown) = match self.verify_diagnostics {
                Some(level) => match expectations::verify(&chunk, &found, level) {
                    Ok(()) => (true, Diagnostics::default()),
                    Err(mismatches) => (false, mismatches),
                },
                None => (product.is_some(), found),
            };
            format.show(&shown);
            failed |= !passed;
            product
        };
        let products = match self.split_input_file.as_deref() {
            Some(marker) if !marker.is_empty() && source.bytecode().bytes.is_empty() => {
                split(source, marker).map(process).collect()
            }
            _ => [Arc::clone(source)].map(process).into(),
        };
        Chunks { products, failed, separator: &self.output_split_marker }
    }
}

fn split<'a>(source: &'a Source, marker: &'a str) -> impl Iterator<Item = Arc<Source>> + 'a {
    let mut lines = source.text().split_inclusive('\n').enumerate().peekable();
    std::iter::from_fn(move || {
        let lines_before = lines.peek()?.0 as u32;
        let rest = lines.by_ref().map(|(_, line)| line);
        let text: String = rest.take_while(|line| !line.trim_start().starts_with(marker)).collect();
        Some(Source::after_lines(source.name(), text, lines_before))
    })
}

impl<T> Chunks<'_, T> {
    /// An error if any chunk failed.
    pub fn outcome(&self) -> Result<()> {
        if self.failed { Err(Reported.into()) } else { Ok(()) }
    }

    /// Adds an output that holds each product in turn. After a failure, no file is touched, but
    /// standard output still gets the chunks that passed.
    pub fn add_to<'o>(
        &'o self,
        outputs: &mut Outputs<'o>,
        path: &'o Path,
        write: impl Fn(&T, &mut dyn Write) -> io::Result<()> + 'o,
    ) {
        if self.failed && path != Path::new("-") {
            return;
        }
        outputs.add(path, move |out| {
            for (index, product) in self.products.iter().enumerate() {
                if index > 0 {
                    writeln!(out, "{}", self.separator)?;
                }
                product.iter().try_for_each(|product| write(product, out))?;
            }
            Ok(())
        });
    }
}
