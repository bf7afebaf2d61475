//! `plainc emit`, `plainc check` and `plainc print`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use plainc::syntax::{self, Form};
use plainc::{Context, Diagnostic, Diagnostics, Source};

use super::output::{self, Outputs};
use super::report::{self, Format, Usage};
use super::{chunks, input, options};

/// Translate a module to C
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  plainc emit model.mlir -o model.c --header model.h --prefix mnist
  plainc emit model.mlirbc --input-shape 1x49x10x1 --no-malloc --report -o kws.c --header kws.h
  plainc emit model.mlir --weights model.bin -o model.c --header model.h
  plainc emit model.mlir --abi iree -o model_module.h
  mlir-opt --canonicalize kernel.mlir | plainc emit - > kernel.c")]
pub struct Emit {
    /// The MLIR text or bytecode, or - for standard input
    file: PathBuf,
    /// Where to write the source, which is complete without the header
    #[arg(short, long, value_name = "OUT.c", default_value = "-")]
    output: PathBuf,
    /// Also write the public header
    #[arg(long, value_name = "OUT.h", conflicts_with = "split_input_file")]
    header: Option<PathBuf>,
    /// Show how much flash and RAM each model or VM module needs, on standard error
    #[arg(long)]
    report: bool,
    #[command(flatten)]
    pub options: options::Args,
    #[command(flatten)]
    chunks: chunks::Args,
    #[arg(skip)]
    pub may_be_empty: bool,
}

/// Read and verify a module, and print only its errors
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  plainc check model.mlir --diagnostic-format json
  plainc check invalid.mlir --split-input-file --verify-diagnostics")]
pub struct Check {
    /// The MLIR text or bytecode, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    chunks: chunks::Args,
}

/// Print a module as MLIR text, in the current spelling
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  plainc print old.mlir -o new.mlir
  plainc print model.mlir --lowered --abi iree")]
pub struct Print {
    /// The MLIR text or bytecode, or - for standard input
    file: PathBuf,
    /// Where to write the text
    #[arg(short, long, value_name = "OUT.mlir", default_value = "-")]
    output: PathBuf,
    /// Print the EmitC that the C is made from; the options below apply to this
    #[arg(long)]
    lowered: bool,
    /// Print every op in MLIR's generic form
    #[arg(long, alias = "mlir-print-op-generic")]
    generic: bool,
    #[command(flatten)]
    options: options::Args,
    #[command(flatten)]
    chunks: chunks::Args,
}

impl Emit {
    pub fn run(&self, format: Format) -> Result<()> {
        let options = self.options.to_options()?;
        let split_name = (options.split > 1).then(|| self.split_name()).transpose()?;
        let read = if self.may_be_empty { input::read_even_if_empty } else { input::read };
        let source = read(&self.file)?;
        for path in self.header.iter().chain(&self.options.weights).chain([&self.output]) {
            output::check_spares(&self.file, path)?;
        }
        // The process is about to end, which frees a large module faster than dropping it would.
        let chunks = ManuallyDrop::new(self.chunks.process(&source, format, |source| {
            let translation =
                plainc::translate_source(&ManuallyDrop::new(Context::new()), source, &options)?;
            let warnings = translation.warnings().clone();
            Ok((translation, warnings))
        }));
        let mut parts = Vec::new();
        for translation in chunks.products.iter().flatten() {
            for file in split_name.into_iter().flat_map(|name| translation.files(name)) {
                let path = self.output.with_file_name(&file.name);
                output::check_spares(&self.file, &path)?;
                parts.push((path, file.text));
            }
        }
        let mut outputs = Outputs::default();
        for (path, text) in &parts {
            outputs.add(path, |out| out.write_all(text.as_bytes()));
        }
        if split_name.is_none() {
            chunks.add_to(&mut outputs, &self.output, |it, mut out| it.write_source(&mut out));
        }
        if let Some(path) = &self.header {
            chunks.add_to(&mut outputs, path, |it, out| out.write_all(it.header().as_bytes()));
        }
        if let Some(path) = self.chunks.whole_only(&self.options.weights)? {
            chunks.add_to(&mut outputs, path, |it, out| {
                out.write_all(it.weights().unwrap_or_default())
            });
        }
        outputs.write()?;
        if self.report {
            chunks.products.iter().flatten().for_each(show_needs);
        }
        chunks.outcome()
    }

    /// The name of the first file of a split module, from which the others get theirs.
    fn split_name(&self) -> Result<&str, Usage> {
        let is_plain =
            |name: &&str| !name.contains(|it: char| it.is_control() || "\"\\".contains(it));
        let name = self.output.file_name().and_then(|name| name.to_str()).filter(is_plain);
        let is_file = !self.output.exists() || self.output.is_file();
        name.filter(|&name| name != "-" && is_file && !self.chunks.is_for_tests()).ok_or_else(
            || Usage("--split needs one module, and -o with a file that C can name".into()),
        )
    }
}

fn show_needs(translation: &plainc::Translation) {
    report::to_stderr(match &*translation.report() {
        "" => "there is no function over tensors and no vm.module to report on\n",
        text => text,
    });
}

impl Check {
    pub fn run(&self, format: Format) -> Result<()> {
        let check = |source: &Arc<Source>| {
            let module = ManuallyDrop::new(plainc::check(&Context::new(), source)?);
            Ok((module, Diagnostics::default()))
        };
        self.chunks.process(&input::read(&self.file)?, format, check).outcome()
    }
}

impl Print {
    pub fn run(&self, format: Format) -> Result<()> {
        let options = self.options.to_options()?;
        let source = input::read(&self.file)?;
        // A file may be brought up to date in place, as long as all of it is written back.
        let is_in_place = match output::check_spares(&self.file, &self.output) {
            Err(error) if self.lowered || self.chunks.is_for_tests() => return Err(error),
            spared => spared.is_err(),
        };
        let weights_path = self.chunks.whole_only(&self.options.weights)?.filter(|_| self.lowered);
        weights_path.into_iter().try_for_each(|path| output::check_spares(&self.file, path))?;
        let form = if self.generic { Form::Generic } else { Form::Custom };
        let chunks = self.chunks.process(&source, format, |source| {
            let ctx = Context::new();
            let (mut module, mut warnings) = (plainc::check(&ctx, source)?, Diagnostics::default());
            if let Some(script) = module.skipped_script.filter(|_| is_in_place) {
                let error =
                    Diagnostic::error(script, "printing in place would lose this transform script")
                        .note("name another file for the output");
                return Err(Diagnostics::new(&ctx, Some(source), vec![error]));
            }
            let mut weights = Vec::new();
            if self.lowered {
                let lowered = plainc::lowering::lower(&ctx, module, &options.lowering())?;
                (module, warnings) = (lowered.module, lowered.warnings);
                weights = lowered.weights.unwrap_or_default();
            }
            Ok(((syntax::print(&ctx, &ManuallyDrop::new(module), form), weights), warnings))
        });
        let mut outputs = Outputs::default();
        chunks.add_to(&mut outputs, &self.output, |(text, _), out| out.write_all(text.as_bytes()));
        if let Some(path) = weights_path {
            chunks.add_to(&mut outputs, path, |(_, weights), out| out.write_all(weights));
        }
        outputs.write()?;
        chunks.outcome()
    }
}
