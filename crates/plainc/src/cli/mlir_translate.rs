//! `plainc --mlir-to-cpp`: the command line of `mlir-translate`, read as a use of `emit`.

use std::ffi::OsString;

use clap::{Arg, ArgAction, CommandFactory, FromArgMatches};

use super::options::Lang;
use super::translate::Emit;
use super::{Cli, Command};

/// Flags of `mlir-translate` that change nothing in the C, and so are accepted and ignored.
const IGNORED: [&str; 17] = [
    "allow-unregistered-dialect",
    "color",
    "error-diagnostics-only",
    "mlir-disable-threading",
    "mlir-pretty-debuginfo",
    "mlir-print-assume-verified",
    "mlir-print-debuginfo",
    "mlir-print-local-scope",
    "mlir-print-op-generic",
    "mlir-print-op-on-diagnostic",
    "mlir-print-skip-regions",
    "mlir-print-stacktrace-on-diagnostic",
    "mlir-print-unique-ssa-ids",
    "mlir-print-value-users",
    "mlir-timing",
    "mlir-use-nameloc-as-prefix",
    "no-implicit-module",
];

/// The same for options, whose value may be the next argument.
const IGNORED_WITH_VALUE: [&str; 5] = [
    "mlir-elide-elementsattrs-if-larger",
    "mlir-elide-resource-strings-if-larger",
    "mlir-output-format",
    "mlir-print-elementsattrs-with-hex-if-larger",
    "mlir-timing-display",
];

const ABOUT: &str = "Translate as `mlir-translate --mlir-to-cpp` does. \
                     This is `plainc emit --lang c++`, and long options may have one dash.";

/// Reads `args` if they are meant for `mlir-translate`. Exits if they are wrong.
pub fn recognise(args: &[OsString]) -> Option<Cli> {
    let is_flag = |arg: &OsString| arg == "--mlir-to-cpp" || arg == "-mlir-to-cpp";
    if !args.iter().any(is_flag) || Cli::command().find_subcommand(args.get(1)?).is_some() {
        return None;
    }
    let mut command = Cli::command().mut_subcommand("emit", adapt);
    command.build();
    let emit = command.find_subcommand("emit")?;
    let is_long =
        |name: &str| name == "o" || emit.get_arguments().any(|it| it.get_long() == Some(name));
    let with_two_dashes = |arg: &OsString| {
        let option = arg.to_str().and_then(|arg| arg.strip_prefix('-'));
        match option.filter(|option| option.split('=').next().is_some_and(is_long)) {
            Some(option) => format!("--{option}").into(),
            None => arg.clone(),
        }
    };
    let rest = args.iter().skip(1).filter(|arg| !is_flag(arg)).map(with_two_dashes);
    let args: Vec<OsString> = ["plainc".into(), "emit".into()].into_iter().chain(rest).collect();
    let matches = command.get_matches_from(args);
    let mut cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    if let Command::Emit(Emit { options, may_be_empty, .. }) = &mut cli.command {
        options.lang.get_or_insert(Lang::Cpp);
        *may_be_empty = true;
    }
    Some(cli)
}

fn adapt(emit: clap::Command) -> clap::Command {
    let ignored = |name| Arg::new(name).long(name).action(ArgAction::Append).hide(true);
    emit.about(ABOUT)
        .override_usage("plainc --mlir-to-cpp [OPTIONS] [FILE]")
        .after_help(None::<&str>)
        .args_override_self(true)
        .mut_arg("file", |file| file.required(false).default_value("-"))
        .mut_arg("output", |output| output.alias("o"))
        .mut_arg("lang", |lang| lang.help("The language [default: c++]"))
        .args(IGNORED.map(|name| ignored(name).num_args(0..=1).require_equals(true)))
        .args(IGNORED_WITH_VALUE.map(|name| ignored(name).allow_negative_numbers(true)))
}
