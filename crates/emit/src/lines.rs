//! `#line` directives.

use std::fmt::Write;

use plainc_ir::Loc;
use plainc_ir::types::c::string_literal;

use crate::shared::Shared;

/// Keeps the line that a compiler takes text to be on in step with where the text came from.
pub(crate) struct Lines<'a> {
    shared: &'a Shared<'a>,
    /// The file and line of the last statement.
    source: Option<(&'a str, u32)>,
    /// Those of the function, which count until a statement has any.
    head: Option<(&'a str, u32)>,
    /// The line that a compiler has counted up to at the offset `counted`.
    presumed: u32,
    counted: usize,
}

impl<'a> Lines<'a> {
    /// A tracker for one piece of text, if directives are wanted.
    pub(crate) fn new(shared: &'a Shared<'a>) -> Option<Self> {
        shared.options.line_directives.then_some(Self {
            shared,
            source: None,
            head: None,
            presumed: 0,
            counted: 0,
        })
    }

    /// The tracker for the body of a function whose head is from `loc`.
    pub(crate) fn after(self, loc: Loc) -> Self {
        Self { head: line_of(self.shared, loc), ..self }
    }

    /// Makes the next line of `out` count as that of `loc`, or else as that of the last mark.
    pub(crate) fn mark(&mut self, out: &mut String, loc: Loc) {
        let place = line_of(self.shared, loc).or(self.source).or(self.head);
        let Some((file, line)) = place.filter(|_| !is_continued(out)) else { return };
        self.presumed += out[self.counted..].matches('\n').count() as u32;
        if self.source.is_none_or(|last| last.0 != file) {
            let _ = writeln!(out, "#line {line} {}", string_literal(file));
        } else if self.presumed != line {
            let _ = writeln!(out, "#line {line}");
        }
        (self.source, self.presumed, self.counted) = (Some((file, line)), line, out.len());
    }
}

/// The file and line that a directive gives for `loc`.
pub(crate) fn line_of<'a>(shared: &Shared<'a>, loc: Loc) -> Option<(&'a str, u32)> {
    let in_text = || {
        let source = shared.source?;
        Some((source.name(), source.line(loc.bytes()?.start)))
    };
    let origin = shared.ctx.position(loc).map(|it| (&*it.file, it.line));
    origin.filter(|it| (1..=i32::MAX as u32).contains(&it.1)).or_else(in_text)
}

/// Whether `text` ends in a backslash, so that whatever comes next is part of its last line.
pub(crate) fn is_continued(text: &str) -> bool {
    text.strip_suffix('\n').unwrap_or(text).trim_end_matches([' ', '\t', '\r']).ends_with('\\')
}
