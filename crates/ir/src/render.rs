//! Shows diagnostics with an excerpt of the source.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use codespan_reporting::diagnostic::{self as report, Label};
use codespan_reporting::files::{Error, Files};
use codespan_reporting::term::{self, Chars, Config};

use crate::{Diagnostic, Diagnostics, Loc, Position, Severity, Source};

/// Bytes shown on each side of a span: one line of weights can run to megabytes.
const MARGIN: usize = 100;

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let config = Config { chars: Chars::ascii(), ..Config::default() };
        for diagnostic in self.iter() {
            let (excerpts, report) = to_report(diagnostic, self.text());
            let text = term::emit_into_string(&config, &excerpts, &report);
            f.write_str(&printable(&text.map_err(|_| fmt::Error)?))?;
        }
        Ok(())
    }
}

/// `text` made safe for a terminal: control characters other than tabs and line feeds, and those
/// that reorder text, are escaped as in JSON.
///
/// ```
/// assert_eq!(plainc_ir::printable("a\x1b[2J\n"), "a\\u001b[2J\n");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(steers_terminal) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match steers_terminal(c) {
            true => out += &format!("\\u{:04x}", u32::from(c)),
            false => out.push(c),
        }
    }
    out.into()
}

fn steers_terminal(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || c.is_control() && !matches!(c, '\t' | '\n')
}

fn to_report(
    diagnostic: &Diagnostic,
    source: Option<&Source>,
) -> (Excerpts, report::Diagnostic<usize>) {
    let mut report = match diagnostic.severity {
        Severity::Error => report::Diagnostic::error(),
        Severity::Warning => report::Diagnostic::warning(),
    };
    report.message.clone_from(&diagnostic.message);
    let mut excerpts = Vec::new();
    let mut add_excerpt = |loc: Loc, position: &Option<Position>| {
        let (excerpt, range) = Excerpt::new(source?, loc.bytes()?, position.clone()?);
        excerpts.push(excerpt);
        Some((excerpts.len() - 1, range))
    };
    let primary = add_excerpt(diagnostic.loc, &diagnostic.position);
    match (&primary, &diagnostic.origin) {
        (Some(_), Some(origin)) => report.notes.push(format!("compiled from {origin}")),
        (None, Some(origin)) => report.message = format!("{origin}: {}", report.message),
        (_, None) => {}
    }
    report.labels.extend(primary.map(|(id, range)| Label::primary(id, range)));
    for note in &diagnostic.notes {
        match (add_excerpt(note.loc, &note.position), &note.position) {
            (Some((id, range)), _) => {
                report.labels.push(Label::secondary(id, range).with_message(&note.message));
            }
            (None, Some(position)) => report.notes.push(format!("{position}: {}", note.message)),
            (None, None) => report.notes.push(note.message.clone()),
        }
    }
    (Excerpts(excerpts), report)
}

/// The part of one line around a span.
struct Excerpt {
    text: String,
    position: Position,
}

impl Excerpt {
    fn new(source: &Source, span: Range<usize>, position: Position) -> (Self, Range<usize>) {
        let all = source.text();
        let start = all.floor_char_boundary(span.start);
        let line = source.line_around(start);
        let end = all.ceil_char_boundary(span.end.min(start + MARGIN).min(line.end)).max(start);
        let from = all.floor_char_boundary(start.saturating_sub(MARGIN).max(line.start));
        let to = all.ceil_char_boundary((end + MARGIN).min(line.end)).max(end);
        // A stand-in of the same length and one column keeps the marks under their text.
        let stand_in = |c: char| match c.len_utf8() {
            _ if !steers_terminal(c) => c,
            1 => ' ',
            2 => '\u{b7}',
            _ => char::REPLACEMENT_CHARACTER,
        };
        let mut text: String = all[from..to].chars().map(stand_in).collect();
        text.truncate(text.trim_end().len().max(end - from));
        (Self { text, position }, start - from..end - from)
    }
}

/// Presents each excerpt as a file of one line that knows its true line and column.
struct Excerpts(Vec<Excerpt>);

impl Excerpts {
    fn get(&self, id: usize) -> Result<&Excerpt, Error> {
        self.0.get(id).ok_or(Error::FileMissing)
    }
}

impl<'a> Files<'a> for Excerpts {
    type FileId = usize;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, id: usize) -> Result<&'a str, Error> {
        Ok(&self.get(id)?.position.file)
    }

    fn source(&'a self, id: usize) -> Result<&'a str, Error> {
        Ok(&self.get(id)?.text)
    }

    fn line_index(&'a self, _: usize, _: usize) -> Result<usize, Error> {
        Ok(0)
    }

    fn line_number(&'a self, id: usize, _: usize) -> Result<usize, Error> {
        Ok(self.get(id)?.position.line as usize)
    }

    fn column_number(&'a self, id: usize, _: usize, _: usize) -> Result<usize, Error> {
        Ok(self.get(id)?.position.column as usize)
    }

    fn line_range(&'a self, id: usize, _: usize) -> Result<Range<usize>, Error> {
        Ok(0..self.get(id)?.text.len())
    }
}
