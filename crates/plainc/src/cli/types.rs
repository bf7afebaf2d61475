//! `plainc type`, `plainc mangle` and `plainc demangle`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use plainc::interop::spir::{self, Signature, Version};
use plainc::interop::{self, pin};
use plainc::ir::{Context, Diagnostic, Diagnostics, Language, Loc, OpenClVersion, Source, Type};
use plainc::{emit, syntax};

/// The subcommands that deal in types.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Convert a type from one form to another
    #[command(
        after_help = "Example:\n  echo '__global float4 *' | plainc type - --from spir --to c"
    )]
    Type {
        /// The file that holds one type, or - for standard input
        file: PathBuf,
        /// The form that it is in
        #[arg(long, value_name = "FORM")]
        from: InputForm,
        /// The form to print
        #[arg(long, value_name = "FORM")]
        to: OutputForm,
    },
    /// Print the symbol that clang gives an overloadable OpenCL function
    #[command(after_help = "Example:\n  plainc mangle vstore4 float4 ulong '__global float *'")]
    Mangle {
        /// Refuse the types that this version of SPIR lacks: 1.2 or 2.0
        #[arg(long, value_name = "VERSION", default_value_t)]
        spir: Version,
        /// The function's name
        name: String,
        /// Its parameters, in SPIR's readable form. The last may be '...'
        #[arg(value_name = "TYPE")]
        params: Vec<String>,
    },
    /// Print the signature that a SPIR symbol stands for
    #[command(after_help = "Example:\n  plainc demangle _Z7vstore4Dv4_fmPU3AS1f")]
    Demangle {
        /// The mangled name
        symbol: String,
    },
}

/// The forms that a type can be read from.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum InputForm {
    /// The JSON of openEuler's GCC plugin, early or current
    PinJson,
    /// SPIR's readable form
    Spir,
    /// MLIR text
    Mlir,
}

/// The forms that a type can be printed in.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum OutputForm {
    /// The declaration of a variable x: in C, or in OpenCL C if only that has the type
    C,
    /// The declaration of a variable x in OpenCL C 2.0
    Opencl,
    /// The current JSON of openEuler's GCC plugin
    PinJson,
    /// SPIR's readable form
    Spir,
    /// MLIR text
    Mlir,
}

/// Runs `command`, and returns the text for standard output.
pub fn run(command: &Command) -> Result<String> {
    let ctx = &Context::new();
    let text = match command {
        Command::Type { file, from, to } => {
            let source = super::input::read(file)?;
            let ty = read(ctx, &source, *from)?;
            let start = source.text().len() - source.text().trim_start().len();
            write(ctx, ty, *to).map_err(|error| located(ctx, &source, start, &error))?
        }
        Command::Mangle { spir: version, name, params } => mangle(ctx, name, params, *version)?,
        Command::Demangle { symbol } => {
            let source = Source::new("<symbol>", symbol.trim());
            in_source(ctx, &source, spir::demangle)?.print(ctx)?
        }
    };
    Ok(format!("{}\n", text.trim_end()))
}

fn read(ctx: &Context, source: &Arc<Source>, form: InputForm) -> Result<Type> {
    match form {
        InputForm::PinJson => in_source(ctx, source, pin::read),
        InputForm::Spir => in_source(ctx, source, spir::parse),
        InputForm::Mlir => Ok(syntax::parse_type(ctx, source)?),
    }
}

fn write(ctx: &Context, ty: Type, form: OutputForm) -> Result<String> {
    let declare = |language| emit::declaration(ctx, ty, "x", language);
    let opencl = Language::OpenCl(OpenClVersion::V2_0);
    let undeclarable = |why| anyhow!("'{}' cannot be declared: {why}", ctx.show(ty));
    Ok(match form {
        OutputForm::C => {
            let in_opencl = |in_c: String| {
                declare(opencl).map_err(|why| match why == in_c {
                    true => why,
                    false => format!("{in_c}\nnor as OpenCL C: {why}"),
                })
            };
            declare(Language::C).or_else(in_opencl).map_err(undeclarable)?
        }
        OutputForm::Opencl => declare(opencl).map_err(undeclarable)?,
        OutputForm::PinJson => pin::write(ctx, ty)?,
        OutputForm::Spir => spir::print(ctx, ty)?,
        OutputForm::Mlir => syntax::print_type(ctx, ty),
    })
}

fn mangle(ctx: &Context, name: &str, params: &[String], version: Version) -> Result<String> {
    let signature = Signature::parse(ctx, name, params).map_err(|error| match &error {
        interop::Error::Parameter { index, offset, cause } => {
            let source = Source::new(&format!("<parameter {}>", index + 1), &params[*index]);
            located(ctx, &source, *offset, cause)
        }
        _ => error.into(),
    })?;
    Ok(spir::mangle(ctx, &signature, version)?)
}

/// Reads `source` with `read`, and shows an error where it was found.
fn in_source<T>(
    ctx: &Context,
    source: &Arc<Source>,
    read: fn(&Context, &str) -> Result<T, interop::Error>,
) -> Result<T> {
    let locate = |error: interop::Error| located(ctx, source, error.offset().unwrap_or(0), &error);
    read(ctx, source.text()).map_err(locate)
}

fn located(
    ctx: &Context,
    source: &Arc<Source>,
    offset: usize,
    message: &impl ToString,
) -> anyhow::Error {
    let span = offset..source.text().ceil_char_boundary(offset + 1);
    let diagnostic = Diagnostic::error(Loc::span(span), message.to_string());
    Diagnostics::new(ctx, Some(source), vec![diagnostic]).into()
}
