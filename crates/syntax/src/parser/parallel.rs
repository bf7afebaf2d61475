//! Reads a long run of functions on several threads.
//!
//! Where a function starts is known only once all before it is read, so starts are guessed from
//! lines that begin like the first one. A chunk counts only if the one before it ended exactly at
//! its start and had no error. What is left is read in order, so guessing never changes a result.

use plainc_ir::Item;
use rayon::prelude::*;

use super::Parser;

/// A smaller chunk is not worth a task.
const CHUNK_BYTES: usize = 64 << 10;

impl<'s> Parser<'s> {
    /// If a function is next, may read it and many of the items after it.
    pub(super) fn read_ahead(&mut self, items: &mut Vec<Item>) {
        if !self.may_read_ahead || !self.peek_word().ends_with(".func") {
            return;
        }
        // One attempt for each file keeps the wasted work below the useful work.
        self.may_read_ahead = false;
        let starts = self.guess_starts();
        let read = |bounds: &[usize]| self.fork().chunk(bounds[0], bounds[1]);
        let chunks: Vec<Option<Vec<Item>>> = starts.par_windows(2).map(read).collect();
        for (chunk, &end) in chunks.into_iter().map_while(|chunk| chunk).zip(&starts[1..]) {
            items.extend(chunk);
            self.seek(end);
        }
    }

    fn guess_starts(&self) -> Vec<usize> {
        let (text, first, name) = (self.text().as_bytes(), self.offset(), self.peek_word());
        let mut starts = vec![first];
        let threads = rayon::current_num_threads();
        if threads == 1 || !self.starts_line() || text.len() - first < 2 * CHUNK_BYTES {
            return starts;
        }
        let line = memchr::memrchr(b'\n', &text[..first]).map_or(0, |at| at + 1);
        let opening = [b"\n", &text[line..first], name.as_bytes(), b" "].concat();
        let stride = CHUNK_BYTES.max((text.len() - first) / (32 * threads));
        let mut from = first + stride;
        while let Some(found) = text.get(from..).and_then(|it| memchr::memmem::find(it, &opening)) {
            starts.push(from + found + 1 + (first - line));
            from += found + stride;
        }
        starts
    }

    /// A parser for another thread, which knows what this one has read.
    fn fork(&self) -> Self {
        Self {
            type_aliases: self.type_aliases.clone(),
            attr_aliases: self.attr_aliases.clone(),
            locations: self.locations.clone(),
            resources: self.resources.clone(),
            parent: self.parent,
            depths: self.depths,
            may_read_ahead: false,
            is_guessing: true,
            ..Self::new(self.ctx, self.source)
        }
    }

    /// The items from `start`, if they are valid and one of them ends just before `end`.
    fn chunk(mut self, start: usize, end: usize) -> Option<Vec<Item>> {
        let mut items = Vec::new();
        self.seek(start);
        while self.offset() < end {
            self.item(&mut items).ok()?;
        }
        (self.offset() == end && self.errors.is_empty() && self.script.is_none()).then_some(items)
    }
}
