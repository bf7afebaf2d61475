//! `--verify-diagnostics`: compares diagnostics with the `expected-*` comments of the input.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use plainc::ir::{Context, Diagnostic, Diagnostics, Loc, Position, Source};
use regex_lite::{Captures, Regex};

use super::report::severity_name;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"expected-(?<kind>error|warning|note|remark)(?<re>-re)? *
                    (?:@(?<place>[+-]\d+|above|below|unknown))? *\{\{(?<text>.*)\}\}";
    Regex::new(&pattern.lines().map(str::trim_start).collect::<String>()).expect("it is valid")
});

/// Which diagnostics are checked. Under `All`, one that nobody expected is a failure.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Level {
    All,
    OnlyExpected,
}

/// One `expected-KIND {{TEXT}}` comment.
struct Expectation<'s> {
    kind: &'s str,
    text: &'s str,
    /// Whether `{{...}}` inside the text is a regular expression.
    has_patterns: bool,
    /// The line that it is about. `None` stands for a diagnostic with no location.
    line: Option<u32>,
    loc: Loc,
    met: bool,
}

/// Checks that `found` is what the comments in `source` expect.
pub fn verify(source: &Arc<Source>, found: &Diagnostics, level: Level) -> Result<(), Diagnostics> {
    let mut expectations = parse(source);
    let mut by_line: HashMap<Option<u32>, Vec<&mut Expectation>> = HashMap::new();
    for expectation in &mut expectations {
        by_line.entry(expectation.line).or_default().push(expectation);
    }
    let mut meet = |kind: &str, position: &Option<Position>, message: &str| {
        let candidates = by_line.get_mut(&position.as_ref().map(|at| at.line));
        let fitting = candidates.into_iter().flatten().filter(|it| it.fits(kind, message));
        fitting.min_by_key(|it| it.met).map(|it| it.met = true).is_some()
    };
    let mut errors = Vec::new();
    for Diagnostic { severity, message, loc, position, notes, .. } in found.iter() {
        let kind = severity_name(*severity);
        if !meet(kind, position, message) && level == Level::All {
            errors.push(Diagnostic::error(*loc, format!("unexpected {kind}: {message}")));
        }
        // A note may be expected, but need not be: most are advice that MLIR does not give.
        for note in notes {
            let position = if note.position.is_some() { &note.position } else { position };
            meet("note", position, &note.message);
        }
    }
    for Expectation { kind, text, loc, .. } in expectations.iter().filter(|it| !it.met) {
        errors
            .push(Diagnostic::error(*loc, format!("expected {kind} \"{text}\" was not produced")));
    }
    if errors.is_empty() {
        return Ok(());
    }
    // The context that knew these origins is gone.
    errors.iter_mut().for_each(|error| error.loc.origin = None);
    Err(Diagnostics::new(&Context::new(), Some(source), errors))
}

fn parse(source: &Source) -> Vec<Expectation<'_>> {
    let mut expectations: Vec<Expectation> = Vec::new();
    // The last line that holds no expectation, and the `@below`s that wait for the next one.
    let (mut above, mut waiting) = (0, Vec::new());
    let mut offset = 0;
    for (number, line) in (source.line(0)..).zip(source.text().split_inclusive('\n')) {
        match line.contains("expected-").then(|| COMMENT.captures(line)).flatten() {
            Some(parts) => {
                let target = match parts.name("place").map(|place| place.as_str()) {
                    Some("unknown") => None,
                    Some("above") => Some(above),
                    Some("below") => {
                        waiting.push(expectations.len());
                        Some(number)
                    }
                    Some(by) => {
                        Some(by.parse().map_or(0, |by| u32::saturating_add_signed(number, by)))
                    }
                    None => Some(number),
                };
                expectations.push(Expectation::new(&parts, offset, target));
            }
            None => {
                above = number;
                waiting.drain(..).for_each(|index| expectations[index].line = Some(number));
            }
        }
        offset += line.len();
    }
    expectations
}

impl<'s> Expectation<'s> {
    fn new(parts: &Captures<'s>, offset: usize, line: Option<u32>) -> Self {
        let part = |name| parts.name(name).map_or("", |part| part.as_str());
        let span = parts.get(0).map_or(0..0, |all| offset + all.start()..offset + all.end());
        let (kind, text, has_patterns) = (part("kind"), part("text"), !part("re").is_empty());
        Self { kind, text, has_patterns, line, loc: Loc::span(span), met: false }
    }

    fn fits(&self, kind: &str, message: &str) -> bool {
        self.kind == kind
            && match self.has_patterns {
                true => to_regex(self.text).is_some_and(|regex| regex.is_match(message)),
                false => message.contains(self.text),
            }
    }
}

fn to_regex(mut text: &str) -> Option<Regex> {
    let mut pattern = String::new();
    while let Some((plain, rest)) = text.split_once("{{") {
        let (inner, rest) = rest.split_once("}}")?;
        pattern += &format!("{}(?:{inner})", regex_lite::escape(plain));
        text = rest;
    }
    Regex::new(&(pattern + &regex_lite::escape(text))).ok()
}
