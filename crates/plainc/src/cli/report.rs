//! Shows errors and warnings on standard error, for people or for tools.

use std::io::Write;
use std::process::ExitCode;

use plainc::ir::{Diagnostic, Diagnostics, Position, Severity, Source, printable};
use serde_json::{Value, json};

/// How errors and warnings are shown: with the source line, or as one JSON object to a line.
#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Human,
    Json,
}

/// A failure whose causes have been shown already.
#[derive(Debug, thiserror::Error)]
#[error("the errors are shown above")]
pub struct Reported;

/// A mistake in the command line, which exits with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

impl Format {
    pub fn show(self, diagnostics: &Diagnostics) {
        let to_line = |diagnostic| format!("{}\n", to_json(diagnostic, diagnostics.text()));
        to_stderr(&match self {
            Self::Human => diagnostics.to_string(),
            Self::Json => diagnostics.iter().map(to_line).collect(),
        });
    }

    /// Shows `error`, and gives the exit status for it.
    pub fn fail(self, error: &anyhow::Error) -> ExitCode {
        if let Some(diagnostics) = error.downcast_ref() {
            self.show(diagnostics);
        } else if !error.is::<Reported>() {
            let message = format!("{error:#}");
            to_stderr(&match self {
                Self::Human => format!("error: {message}\n"),
                Self::Json => {
                    format!("{}\n", json!({"severity": "error", "message": message, "notes": []}))
                }
            });
        }
        ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
    }
}

/// Unlike `eprint!`, this does not panic when nobody is listening, and lets no text of the input
/// steer the terminal.
pub fn to_stderr(text: &str) {
    let _ = std::io::stderr().write_all(printable(text).as_bytes());
}

/// The word for `severity` in messages and in `expected-*` comments.
pub fn severity_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
    }
}

fn to_json(diagnostic: &Diagnostic, source: Option<&Source>) -> Value {
    let mut object = place(diagnostic.position.as_ref().or(diagnostic.origin.as_ref()));
    object["severity"] = severity_name(diagnostic.severity).into();
    object["message"] = diagnostic.message.as_str().into();
    if let Some((source, bytes)) = source.zip(diagnostic.loc.bytes()) {
        let end = source.position(bytes.end);
        object["end_line"] = end.line.into();
        object["end_column"] = end.column.into();
    }
    if let Some(origin) = &diagnostic.origin {
        object["origin"] = place(Some(origin));
    }
    let notes = diagnostic.notes.iter().map(|note| {
        let mut object = place(note.position.as_ref());
        object["message"] = note.message.as_str().into();
        object
    });
    object["notes"] = notes.collect();
    object
}

fn place(position: Option<&Position>) -> Value {
    match position {
        Some(at) => json!({"file": *at.file, "line": at.line, "column": at.column}),
        None => json!({}),
    }
}
