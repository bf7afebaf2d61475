//! Errors and warnings, with the places they refer to.

use std::sync::Arc;

use crate::{Context, Loc, Position, Source};

/// Whether a diagnostic stops translation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The input is refused.
    Error,
    /// The input is translated, but probably does not do what its author meant.
    Warning,
}

/// One error or warning.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Error or warning.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Where it is wrong.
    pub loc: Loc,
    /// The line and column of `loc` in the MLIR text. Set by [`Diagnostics::new`].
    pub position: Option<Position>,
    /// The position of `loc` in the user's own source. Set by [`Diagnostics::new`].
    pub origin: Option<Position>,
    /// Advice, and other places that matter.
    pub notes: Vec<Note>,
}

/// A remark attached to a [`Diagnostic`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Note {
    /// The remark.
    pub message: String,
    /// The place it is about, or [`Loc::UNKNOWN`].
    pub loc: Loc,
    /// The line and column of `loc`. Set by [`Diagnostics::new`].
    pub position: Option<Position>,
}

impl Diagnostic {
    /// An error at `loc`.
    pub fn error(loc: Loc, message: impl Into<String>) -> Self {
        let (severity, message) = (Severity::Error, message.into());
        Self { severity, message, loc, position: None, origin: None, notes: Vec::new() }
    }

    /// A warning at `loc`.
    pub fn warning(loc: Loc, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(loc, message) }
    }

    /// Adds advice.
    #[must_use]
    pub fn note(self, message: impl Into<String>) -> Self {
        self.note_at(Loc::UNKNOWN, message)
    }

    /// Adds a remark about another place.
    #[must_use]
    pub fn note_at(mut self, loc: Loc, message: impl Into<String>) -> Self {
        self.notes.push(Note { message: message.into(), loc, position: None });
        self
    }
}

/// The diagnostics of one run, with all that is needed to show them. `Display` renders each with
/// its source line.
#[derive(Clone, Default)]
pub struct Diagnostics {
    list: Vec<Diagnostic>,
    source: Option<Arc<Source>>,
}

impl Diagnostics {
    /// Resolves the places in `list`, so that the result outlives `ctx`.
    pub fn new(ctx: &Context, source: Option<&Arc<Source>>, mut list: Vec<Diagnostic>) -> Self {
        let in_text = |loc: Loc| Some(source?.position(loc.bytes()?.start));
        for diagnostic in &mut list {
            diagnostic.position = in_text(diagnostic.loc);
            diagnostic.origin = ctx.position(diagnostic.loc).cloned();
            let place = source.zip(diagnostic.loc.bytes());
            let op = place.and_then(|(source, bytes)| source.bytecode().describe(bytes.start));
            let note = |message| Note { message, loc: Loc::UNKNOWN, position: None };
            diagnostic.notes.extend(op.map(note));
            for note in &mut diagnostic.notes {
                note.position = in_text(note.loc).or_else(|| ctx.position(note.loc).cloned());
            }
        }
        Self { list, source: source.cloned() }
    }

    /// The MLIR text that the spans refer to.
    pub fn text(&self) -> Option<&Source> {
        self.source.as_deref()
    }

    /// Appends the diagnostics of a later stage on the same module.
    pub fn append(&mut self, later: Self) {
        self.list.extend(later.list);
        self.source = self.source.take().or(later.source);
    }
}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];

    fn deref(&self) -> &[Diagnostic] {
        &self.list
    }
}

/// The same as `Display`, so that `unwrap` and `?` in `main` show something readable.
impl std::fmt::Debug for Diagnostics {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Diagnostics {}
