//! Where an op came from: a span of the MLIR text, and a position in the user's own source.

use std::num::NonZeroU32;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use crate::Context;

/// The place of an op or item. Either half may be missing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Loc {
    start: u32,
    /// Zero when there is no span.
    end: u32,
    /// The position given by `loc(...)` or by the builder.
    pub origin: Option<Origin>,
}

impl Loc {
    /// No known place.
    pub const UNKNOWN: Self = Self { start: 0, end: 0, origin: None };

    /// A range of bytes of the module's [`Source`].
    pub fn span(bytes: Range<usize>) -> Self {
        let end = bytes.end.max(bytes.start + 1);
        Self { start: bytes.start as u32, end: end as u32, origin: None }
    }

    /// The range of bytes in the module's [`Source`], if the op was read from text.
    pub fn bytes(self) -> Option<Range<usize>> {
        (self.end != 0).then_some(self.start as usize..self.end as usize)
    }
}

impl From<Origin> for Loc {
    fn from(origin: Origin) -> Self {
        Self { origin: Some(origin), ..Self::UNKNOWN }
    }
}

/// A handle to a [`Position`] in the source that the IR was compiled from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(NonZeroU32);

/// A file, a line and a column. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// The file's name, as it was given.
    pub file: Arc<str>,
    /// The line.
    pub line: u32,
    /// The column, in characters.
    pub column: u32,
}

impl std::fmt::Display for Position {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}

impl Context {
    /// A handle to `position`.
    pub fn origin(&self, position: Position) -> Origin {
        let origin = self.reserve_origin();
        self.define_origin(origin, position);
        origin
    }

    /// A handle whose position comes later, as location aliases do at the end of a file.
    pub fn reserve_origin(&self) -> Origin {
        Origin(NonZeroU32::MIN.saturating_add(self.origins.push(OnceLock::new()) as u32))
    }

    /// Gives a reserved handle its position. The first one given stays.
    pub fn define_origin(&self, origin: Origin, position: Position) {
        if let Some(slot) = self.origins.get(origin.0.get() as usize - 1) {
            slot.get_or_init(|| position);
        }
    }

    /// The position in the user's own source that `loc` names, if any.
    pub fn position(&self, loc: Loc) -> Option<&Position> {
        self.origins.get(loc.origin?.0.get() as usize - 1)?.get()
    }
}

/// MLIR text and the name to show for it.
#[derive(Debug, Default)]
pub struct Source {
    name: Arc<str>,
    text: String,
    lines_before: u32,
    line_starts: OnceLock<Vec<usize>>,
    /// How many characters come before each multiple of [`STRIDE`] bytes.
    counts: OnceLock<Vec<usize>>,
    bytecode: Bytecode,
}

/// The file of bytecode that a [`Source`] is the listing of. It is empty for any other.
#[derive(Debug, Default)]
pub struct Bytecode {
    /// The file. The listing refers to it for the data of constants.
    pub bytes: Vec<u8>,
    /// Where each op starts in the listing.
    pub op_starts: Vec<usize>,
    /// Each op that defines a symbol, by its place in `op_starts`, and the symbol's name.
    pub symbols: Vec<(usize, String)>,
}

impl Bytecode {
    /// Says which op is at `offset` of the listing, since no editor can show that line.
    pub(crate) fn describe(&self, offset: usize) -> Option<String> {
        let op = self.op_starts.partition_point(|&start| start <= offset).checked_sub(1)?;
        let symbol = self.symbols[..self.symbols.partition_point(|symbol| symbol.0 <= op)].last();
        let place = match symbol {
            Some((first, name)) if *first == op => format!("@{name}"),
            Some((first, name)) => format!("op {} of @{name}", op - first),
            None => format!("op {}", op + 1),
        };
        Some(format!("this is {place} in the bytecode, shown as text"))
    }
}

/// The most bytes that are read to find a column, however long its line is.
const STRIDE: usize = 512;

/// How many characters start in `bytes`.
fn count_chars(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count()
}

impl Source {
    /// Takes `text`, which diagnostics will say came from `name`.
    pub fn new(name: &str, text: impl Into<String>) -> Arc<Self> {
        Self::after_lines(name, text, 0)
    }

    /// Takes a part of the file `name`, which has `lines_before` lines above it.
    pub fn after_lines(name: &str, text: impl Into<String>, lines_before: u32) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), lines_before, ..Self::default() })
    }

    /// Takes `text`, which says what the file `name` says in `bytecode`.
    pub fn listing(name: &str, text: String, bytecode: Bytecode) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text, bytecode, ..Self::default() })
    }

    /// The bytecode that the text is a listing of.
    pub fn bytecode(&self) -> &Bytecode {
        &self.bytecode
    }

    /// The name shown in diagnostics.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line, counted from 1, that holds the byte at `offset`.
    pub fn line(&self, offset: usize) -> u32 {
        self.lines_before.saturating_add(self.line_in_text(offset) as u32)
    }

    /// The line and column of the byte at `offset`.
    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let start = self.line_around(offset).start;
        let before = match offset - start <= STRIDE {
            true => count_chars(&self.text.as_bytes()[start..offset]),
            false => self.chars_before(offset) - self.chars_before(start),
        };
        Position { file: self.name.clone(), line: self.line(offset), column: before as u32 + 1 }
    }

    fn chars_before(&self, offset: usize) -> usize {
        let bytes = self.text.as_bytes();
        let counts = self.counts.get_or_init(|| {
            let totals = bytes.chunks(STRIDE).scan(0, |total, chunk| {
                *total += count_chars(chunk);
                Some(*total)
            });
            std::iter::once(0).chain(totals).collect()
        });
        counts[offset / STRIDE] + count_chars(&bytes[offset - offset % STRIDE..offset])
    }

    /// The bytes of the line that holds `offset`, without its line feed.
    pub(crate) fn line_around(&self, offset: usize) -> Range<usize> {
        let (starts, line) = (self.line_starts(), self.line_in_text(offset));
        starts[line - 1]..starts.get(line).map_or(self.text.len(), |next| next - 1)
    }

    fn line_in_text(&self, offset: usize) -> usize {
        self.line_starts().partition_point(|&start| start <= offset)
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts.get_or_init(|| {
            let after_feeds = memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|at| at + 1);
            std::iter::once(0).chain(after_feeds).collect()
        })
    }
}
