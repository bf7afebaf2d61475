//! `plainc run`: translates a module, builds it with the C compiler, and calls it.

mod arguments;
mod callee;
mod element;
mod entry;
mod function;
mod npy;
mod program;
mod results;
mod tensor;
mod value;
mod vm;
mod wire;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use plainc::ir::Language;
use plainc::lowering::Abi;

use super::report::{self, Format, Usage};
use super::{input, options, output};
use callee::Callee;
use program::{Finished, Program};
use results::Destination;
use value::Parameter;
use wire::Outcome;

/// How many bytes the arguments of a call may fill. They are held in memory several times over.
const ARGUMENT_BYTES: u64 = 512 << 20;
/// The same for its results, among which are its memref arguments.
const RESULT_BYTES: u64 = 2 * ARGUMENT_BYTES;

/// Translate a module, build it with the C compiler, and call a function
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("what").required(true), after_help = "\
The program is built with CC (default cc), CFLAGS (default -O2) and LDFLAGS; under --lang c++,
with CXX and CXXFLAGS.

Examples:
  plainc run math.mlir --function=gcd --input=12 --input=18
  plainc run math.mlir --function=square --input=2x2xf32=1,2,3,4
  plainc run model.mlir --function=predict --input=@digit.npy --output=@scores.npy --repeat=100
  CFLAGS='-g -fsanitize=address' plainc run tests.mlir --all --link host.c")]
pub struct Args {
    /// The MLIR text or bytecode, or - for standard input
    file: PathBuf,
    /// The export or public function to call
    #[arg(long, value_name = "NAME", group = "what")]
    function: Option<String>,
    /// Call each one that takes no arguments, in order, and print `NAME: ok` or the error
    #[arg(long, group = "what", conflicts_with_all = ["input", "output", "repeat"])]
    all: bool,
    /// The next argument: 7, 2x2xf32=1,2,3,4, @FILE.npy or 2x2xf32=@FILE.bin
    #[arg(long, value_name = "VALUE", allow_hyphen_values = true)]
    input: Vec<String>,
    /// Where the next result goes instead of being printed
    #[arg(long, value_name = "@FILE.npy", value_parser = Destination::parse)]
    output: Vec<Destination>,
    /// Make N calls on one instance, and show the time per call on standard error
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    repeat: Option<u64>,
    /// A C file, object or library to link in, which supplies imports or external functions
    #[arg(long, value_name = "FILE")]
    link: Vec<PathBuf>,
    #[command(flatten)]
    options: options::Args,
}

impl Args {
    pub fn run(&self, format: Format) -> Result<()> {
        let mut options = self.options.to_options()?;
        // The compiler is spared a model's large constants, unless the user's C may call it too.
        options.weights |= self.link.is_empty();
        if options.abi != Abi::Standalone || matches!(options.language, Language::OpenCl(_)) {
            bail!(Usage("`run` builds only C and C++, with the standalone ABI".into()));
        }
        self.check_inputs_are_spared()?;
        let ctx = plainc::Context::new();
        let translation = plainc::translate_source(&ctx, &input::read(&self.file)?, &options)?;
        // What things are called in C does not matter here.
        format.show(&translation.lowered().warnings);
        if let Some(path) = &self.options.weights {
            let mut outputs = output::Outputs::default();
            outputs.add(path, |out| out.write_all(translation.weights().unwrap_or_default()));
            outputs.write()?;
        }
        let program = Program {
            ctx: &ctx,
            translation: &translation,
            linked: &self.link,
            language: options.language,
        };
        match &self.function {
            Some(name) => self.call(&program, Callee::find(&translation, name)?),
            None => call_all(&program),
        }
    }

    fn check_inputs_are_spared(&self) -> Result<()> {
        let arguments = self.input.iter().filter_map(|text| tensor::file_in(text));
        let linked = self.link.iter().map(PathBuf::as_path);
        for input in arguments.chain(linked).chain([&*self.file]) {
            let outputs = self.output.iter().filter_map(Destination::path);
            let mut outputs = outputs.chain(self.options.weights.as_deref());
            outputs.try_for_each(|output| output::check_spares(input, output))?;
        }
        Ok(())
    }

    fn call(&self, program: &Program, callee: Callee) -> Result<()> {
        let (name, parameters) = (one_line(callee.name()), callee.parameters(program.ctx)?);
        let arguments = arguments::read(&self.input, &name, &parameters)?;
        let is_memref = |index: &usize| matches!(parameters[*index], Parameter::Memref(_));
        let memrefs: Vec<usize> = (0..parameters.len()).filter(is_memref).collect();
        let result_count = callee.result_count();
        self.check_outputs(&name, result_count, memrefs.len())?;

        let calls = callee::calls(&[callee], program)?;
        let mut finished = program.run(&calls, &arguments, self.repeat.unwrap_or(1))?;
        let outcome = finished.outcomes.pop();
        let (values, time) = match outcome {
            Some(Outcome::Failed(status)) => bail!("'{name}' failed: {status}"),
            Some(Outcome::Refused(status)) => bail!("{}", status.as_refusal()),
            Some(Outcome::Returned(values, time)) => (values, time),
            None => bail!("'{name}' did not return: {}", finished.ending()),
        };
        finished.check()?;

        // After its results, a function reports each memref argument, since it may write to them.
        let deliveries = values.iter().enumerate().map(|(place, value)| {
            let (label, default) = match place.checked_sub(result_count).map(|at| memrefs[at]) {
                None => (format!("result[{place}]"), &Destination::Print),
                Some(index) => {
                    let changed = *value != arguments[index];
                    let default = if changed { &Destination::Print } else { &Destination::Ignore };
                    (format!("argument[{index}]"), default)
                }
            };
            (label, value, self.output.get(place).unwrap_or(default))
        });
        results::deliver(&deliveries.collect::<Vec<_>>())?;
        self.repeat.inspect(|&calls| show_time(calls, time));
        Ok(())
    }

    fn check_outputs(&self, name: &str, results: usize, memrefs: usize) -> Result<()> {
        let given = self.output.len();
        if given <= results || given == results + memrefs {
            return Ok(());
        }
        let advice = match memrefs {
            0 => String::new(),
            _ => format!(
                "; to save its memref arguments too, give {}, with `--output=` for those to skip",
                results + memrefs
            ),
        };
        bail!("'{name}' has {results} result(s), but there are {given} --output options{advice}")
    }
}

fn check_size(argument_bytes: u64) -> Result<()> {
    let limit = ARGUMENT_BYTES >> 20;
    ensure!(argument_bytes <= ARGUMENT_BYTES, "the arguments are past the limit of {limit} MiB");
    Ok(())
}

/// The bytes of a file that holds an argument.
fn read_argument(path: &Path) -> Result<Vec<u8>> {
    /// More than the header of a `.npy` file takes.
    const HEADER_BYTES: u64 = 1 << 16;
    let check = |length: u64| check_size(length.saturating_sub(HEADER_BYTES));
    path.metadata().map_or(Ok(()), |file| check(file.len()))?;
    // A device or a pipe does not tell its length.
    let bytes = input::read_at_most(path, ARGUMENT_BYTES + HEADER_BYTES + 1)?;
    check(bytes.len() as u64).map(|()| bytes)
}

fn call_all(program: &Program) -> Result<()> {
    let callees: Vec<Callee> =
        Callee::all(program.translation).filter(Callee::takes_nothing).collect();
    if callees.is_empty() {
        report::to_stderr("nothing was called: no export or public function takes no arguments\n");
    }
    for group in callees.chunk_by(Callee::shares_instance) {
        let finished = program.run(&callee::calls(group, program)?, &[], 1)?;
        show_verdicts(group, &finished)?;
    }
    Ok(())
}

fn show_verdicts(callees: &[Callee], finished: &Finished) -> Result<()> {
    let mut text = String::new();
    for (callee, outcome) in callees.iter().zip(&finished.outcomes) {
        let name = one_line(callee.name());
        text += &match outcome {
            Outcome::Returned(..) => format!("{name}: ok\n"),
            Outcome::Failed(status) => format!("{name}: error: {}\n", status.message),
            Outcome::Refused(status) => bail!("{}", status.as_refusal()),
        };
    }
    output::print(&text)?;
    if let Some(callee) = callees.get(finished.outcomes.len()) {
        bail!("'{}' did not return: {}", one_line(callee.name()), finished.ending());
    }
    finished.check()
}

fn show_time(calls: u64, total: Duration) {
    let each = total.as_secs_f64() / calls as f64;
    let units = [(1.0, "s"), (1e-3, "ms"), (1e-6, "us")];
    let (scale, unit) = units.into_iter().find(|unit| each >= unit.0).unwrap_or((1e-9, "ns"));
    report::to_stderr(&format!("{calls} calls, {:.3} {unit} per call\n", each / scale));
}

/// `text` with its control characters escaped, so that it cannot pass for another line of ours.
fn one_line(text: &str) -> String {
    let escape = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
    text.chars().map(escape).collect()
}
