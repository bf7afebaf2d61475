//! Breaks long lines at their loosest joints.

use crate::text;

/// How many columns a line may fill.
const WIDTH: usize = 100;
/// How many it may fill beyond its indentation, however deep that is.
const ROOM: usize = 56;
/// How much further the rest of a broken line is indented.
const HANG: usize = 4;

/// The spaces in the line being written at which it could be broken.
#[derive(Default)]
pub(crate) struct Breaks {
    start: usize,
    /// Each one's offset, and how deep in its expression it is.
    spaces: Vec<(usize, u32)>,
    /// The column that the rest of a broken line starts in, if it is not the usual one.
    column: Option<usize>,
}

impl Breaks {
    /// Starts a line at the end of `out`.
    #[inline]
    pub(crate) fn start(&mut self, out: &str) {
        (self.start, self.column) = (out.len(), None);
        self.spaces.clear();
    }

    /// Appends a space that may become a break.
    #[inline]
    pub(crate) fn space(&mut self, out: &mut String, level: u32) {
        self.spaces.push((out.len(), level));
        out.push(' ');
    }

    /// Lines up the rest of a broken line with the end of `out`, if that leaves room enough.
    pub(crate) fn align(&mut self, out: &str) {
        self.column = Some(out.len() - self.start).filter(|column| column + ROOM <= WIDTH + HANG);
    }

    /// The line so far.
    pub(crate) fn line<'o>(&self, out: &'o str) -> &'o str {
        &out[self.start..]
    }

    /// Whether the line needs no break. If it does, `out` is cut back to `length`.
    pub(crate) fn keep_if_short(&mut self, out: &mut String, length: usize) -> bool {
        let is_short = out.len() - self.start <= WIDTH;
        if !is_short {
            out.truncate(length);
            self.spaces.retain(|space| space.0 < length);
        }
        is_short
    }

    /// Keeps the line whole so far.
    pub(crate) fn forget(&mut self) {
        self.spaces.clear();
    }

    /// Ends the line, which starts with `indent` spaces, and breaks it if it is too long.
    pub(crate) fn finish(&mut self, out: &mut String, indent: usize) {
        let width = WIDTH.max(indent + ROOM);
        if out.len() - self.start > width && !self.spaces.is_empty() {
            let line = out.split_off(self.start);
            let (mut from, mut column, mut rest) = (0, 0, &self.spaces[..]);
            while column + line.len() - from > width && !rest.is_empty() {
                let end = |space: &(usize, u32)| column + space.0 - self.start - from;
                let fitting = rest.partition_point(|space| end(space) <= width).max(1);
                // A break near the start of a line gains little, however loose its joint is.
                let cost = |&index: &usize| (end(&rest[index]) < indent + ROOM / 2, rest[index].1);
                let best = (0..fitting).rev().min_by_key(cost).unwrap_or(0);
                let at = rest[best].0 - self.start;
                out.extend([&line[from..at], "\n"]);
                (from, column, rest) =
                    (at + 1, self.column.unwrap_or(indent + HANG), &rest[best + 1..]);
                text::spaces(out, column);
            }
            out.push_str(&line[from..]);
        }
        out.push('\n');
    }
}
