//! The options that say what C to print, which `emit`, `print` and `run` share.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use plainc::ir::{Language, OpenClVersion};
use plainc::lowering::Abi;
use plainc::{Options, Target};

use super::report::Usage;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "The C to print")]
pub struct Args {
    /// The language [default: c, which is C99]
    #[arg(long, value_name = "LANGUAGE")]
    pub lang: Option<Lang>,
    /// The version of OpenCL C [default: CL1.2]
    #[arg(long, value_name = "VERSION", ignore_case = true)]
    cl_std: Option<ClStd>,
    /// How a VM module meets its host: as plain C, or as a module of IREE's runtime
    #[arg(long, value_enum, default_value = "standalone")]
    abi: AbiName,
    /// What public C names start with [default: a VM module's name]
    #[arg(long, value_name = "NAME", value_parser = identifier)]
    prefix: Option<String>,
    /// Use no heap: all memory comes from an arena that the caller supplies
    #[arg(long)]
    no_malloc: bool,
    /// Keep every check, and every loop as it is written
    #[arg(long, alias = "no-optimize")]
    no_optimise: bool,
    /// Fix the dynamic sizes of a tensor argument, as in 1x49x10x1. Give it once for each
    #[arg(long, value_name = "SIZES", value_parser = shape)]
    input_shape: Vec<Vec<i64>>,
    /// Put a model's large constants in this file, whose bytes the caller passes in
    #[arg(long, value_name = "FILE")]
    pub weights: Option<PathBuf>,
    /// The machine to tune for. Tuned C is right on any other too
    #[arg(long, default_value = Target::GENERIC.name, value_parser = target())]
    target: Target,
    /// Let floating-point sums be reordered and products fused
    #[arg(long)]
    relaxed_floats: bool,
    /// Print #line directives, so that debuggers show the original source
    #[arg(long)]
    line_directives: bool,
    /// Declare every local variable at the top of its function
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", hide_possible_values = true)]
    #[arg(value_parser = clap::builder::BoolishValueParser::new())]
    declare_variables_at_top: Option<bool>,
    /// Write N source files of about one size, and a header that they share
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1024))]
    split: u16,
    /// Print the `emitc.file` ops that have this id
    #[arg(long, value_name = "ID")]
    file_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Lang {
    C,
    #[value(name = "c++", alias = "cpp")]
    Cpp,
    Opencl,
}

#[derive(Clone, Copy, ValueEnum)]
enum ClStd {
    #[value(name = "CL1.2", alias = "1.2")]
    V1_2,
    #[value(name = "CL2.0", alias = "2.0")]
    V2_0,
    #[value(name = "CL3.0", alias = "3.0")]
    V3_0,
}

#[derive(Clone, Copy, ValueEnum)]
enum AbiName {
    Standalone,
    Iree,
}

impl Args {
    pub fn to_options(&self) -> Result<Options> {
        let language = match (self.lang, self.cl_std) {
            (None | Some(Lang::C), None) => Language::C,
            (Some(Lang::Cpp), None) => Language::Cpp,
            (Some(Lang::Opencl), None | Some(ClStd::V1_2)) => Language::OpenCl(OpenClVersion::V1_2),
            (Some(Lang::Opencl), Some(ClStd::V2_0)) => Language::OpenCl(OpenClVersion::V2_0),
            (Some(Lang::Opencl), Some(ClStd::V3_0)) => Language::OpenCl(OpenClVersion::V3_0),
            (_, Some(_)) => return Err(Usage("--cl-std needs --lang opencl".into()).into()),
        };
        Ok(Options {
            language,
            abi: match self.abi {
                AbiName::Standalone => Abi::Standalone,
                AbiName::Iree => Abi::Iree,
            },
            prefix: self.prefix.clone(),
            no_malloc: self.no_malloc,
            optimise: !self.no_optimise,
            input_shapes: self.input_shape.clone(),
            weights: self.weights.is_some(),
            target: self.target,
            relaxed_floats: self.relaxed_floats,
            line_directives: self.line_directives,
            declare_variables_at_top: self.declare_variables_at_top.unwrap_or(false),
            file_id: self.file_id.clone(),
            split: self.split.into(),
            ..Options::default()
        })
    }
}

fn shape(text: &str) -> Result<Vec<i64>, &'static str> {
    let sizes = text.split_terminator('x').map(|size| size.parse().ok().filter(|&size| size >= 0));
    sizes.collect::<Option<_>>().ok_or("it must be sizes with an x between them, as in 1x49x10x1")
}

fn target() -> impl TypedValueParser<Value = Target> {
    PossibleValuesParser::new(Target::ALL.map(|target| target.name))
        .map(|name| Target::ALL.into_iter().find(|target| target.name == name).unwrap_or_default())
}

fn identifier(text: &str) -> Result<String, &'static str> {
    let is_valid = text.starts_with(|c: char| !c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_valid.then(|| text.to_owned()).ok_or("it must be a C identifier")
}
