//! Cuts support files into parts, and finds the parts that some helpers need.
//!
//! Blank lines outside braces and `#if`s end a part. Every name that a file defines starts with
//! `pc_` or `PC_`, and belongs to the first part that mentions it. A later part that brings no new
//! name, such as the body of a struct or a function declared earlier, belongs to the name that it
//! completes. A part with neither, such as a file's opening comment or its `#include`s, is never
//! printed: the emitter adds the standard headers that the printed text needs.

use std::ops::Range;

use indexmap::IndexMap;
use plainc_ir::types::c::is_word_byte;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

/// Room for the names of most libraries.
const USUAL_NAMES: usize = 512;

/// Some support files, cut into parts.
pub(crate) struct Library<'s> {
    parts: Vec<Part<'s>>,
    /// Each name, with the parts that declare and complete it.
    names: IndexMap<&'s str, SmallVec<[usize; 2]>, FxBuildHasher>,
    /// The positions in `names` of what each part mentions, one part after another.
    mentions: Vec<usize>,
}

/// One declaration or definition, with the comment above it.
pub(crate) struct Part<'s> {
    /// The position of the part's file among those given to [`Library::new`].
    pub(crate) file: usize,
    pub(crate) text: &'s str,
    /// The first name that it brings, or else the one that it completes.
    pub(crate) name: &'s str,
    /// Whether it only completes its name.
    pub(crate) completes: bool,
    mentions: Range<usize>,
}

/// What has been read of a part.
struct Open {
    start: usize,
    /// How many names and mentions the library had before it.
    names: usize,
    mentions: usize,
    /// How many mentions the library had at its first bracket.
    head: Option<usize>,
}

impl<'s> Library<'s> {
    /// Cuts up `files`, which are in the order that C would read them.
    pub(crate) fn new(files: &[&'s str]) -> Self {
        let names = IndexMap::with_capacity_and_hasher(USUAL_NAMES, FxBuildHasher);
        let mut library = Self { parts: Vec::new(), names, mentions: Vec::new() };
        files.iter().enumerate().for_each(|(file, source)| library.read(file, source));
        library
    }

    /// The parts that provide `names` and all that those need in turn, in file order.
    pub(crate) fn parts_for<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<&Part<'s>> {
        let mut needed = vec![false; self.parts.len()];
        let providers = names.into_iter().filter_map(|name| self.names.get(name));
        let mut pending: Vec<usize> = providers.flatten().copied().collect();
        while let Some(index) = pending.pop() {
            if !std::mem::replace(&mut needed[index], true) {
                let mentions = &self.mentions[self.parts[index].mentions.clone()];
                pending.extend(mentions.iter().flat_map(|&name| &self.names[name]));
            }
        }
        self.parts.iter().zip(needed).filter_map(|(part, needed)| needed.then_some(part)).collect()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names.contains_key(name)
    }

    /// Whether it has `name`, or a name that starts so if `name` ends in `_`.
    #[cfg(test)]
    pub(crate) fn defines(&self, name: &str) -> bool {
        self.names.keys().any(|own| *own == name || name.ends_with('_') && own.starts_with(name))
    }

    /// Every run of the command reads all the support code, so this takes one pass over its bytes.
    fn read(&mut self, file: usize, source: &'s str) {
        let (bytes, mut open, mut at, mut depth) = (source.as_bytes(), self.open(0), 0, 0_i32);
        while let Some(skipped) = bytes[at..].iter().position(|&it| MATTERS[usize::from(it)]) {
            at += skipped;
            let mut length = 1;
            match bytes[at..] {
                [b'\n', b'\n', ..] | [b'\n', b'\r', b'\n', ..] if depth == 0 => {
                    self.close(file, &source[..at], open);
                    open = self.open(at);
                }
                [b'(' | b'{', ..] => {
                    depth += i32::from(bytes[at] == b'{');
                    open.head.get_or_insert(self.mentions.len());
                }
                [b'#', b'i', b'f', ..] => depth += 1,
                [b'}', ..] | [b'#', b'e', b'n', b'd', ..] => depth -= 1,
                [b'_', ..] => length = self.read_name(source, at),
                [b'/' | b'"' | b'\'', ..] => length = quoted_length(&source[at..]),
                _ => {}
            }
            at += length;
        }
        self.close(file, source, open);
    }

    /// Notes the name whose first underscore is at `at`, if it is ours. Gives how much is left of it.
    fn read_name(&mut self, source: &'s str, at: usize) -> usize {
        let (before, after) = source.as_bytes().split_at(at);
        let rest = after.iter().take_while(|&&byte| is_word_byte(byte)).count();
        if let [earlier @ .., b'p', b'c'] | [earlier @ .., b'P', b'C'] = before
            && !earlier.last().is_some_and(|&byte| is_word_byte(byte))
        {
            let entry = self.names.entry(&source[earlier.len()..at + rest]);
            self.mentions.push(entry.index());
            entry.or_default();
        }
        rest
    }

    fn open(&self, start: usize) -> Open {
        Open { start, names: self.names.len(), mentions: self.mentions.len(), head: None }
    }

    /// Ends the part `open` at the end of `source`.
    fn close(&mut self, file: usize, source: &'s str, open: Open) {
        let mentions = open.mentions..self.mentions.len();
        let completes = open.names == self.names.len();
        let provided = match self.mentions[mentions.start..open.head.unwrap_or(mentions.end)] {
            _ if !completes => open.names..self.names.len(),
            [.., completed] => completed..completed + 1,
            [] => return,
        };
        let Some((&name, _)) = self.names.get_index(provided.start) else { return };
        provided.for_each(|name| self.names[name].push(self.parts.len()));
        let text = source[open.start..].trim_ascii();
        self.parts.push(Part { file, text, name, completes, mentions });
    }
}

/// The bytes that [`Library::read`] stops at.
const MATTERS: [bool; 256] = {
    let (mut table, mut bytes): (_, &[u8]) = ([false; 256], b"\n({}#_/\"'");
    while let [byte, rest @ ..] = bytes {
        (table[*byte as usize], bytes) = (true, rest);
    }
    table
};

/// The length of the comment, string or character constant that `text` starts with, or else 1.
fn quoted_length(text: &str) -> usize {
    let length = match text.as_bytes() {
        [b'/', b'*', ..] => {
            text.match_indices('/').find(|it| text[..it.0].ends_with('*')).map(|it| it.0 + 1)
        }
        [b'/', b'/', ..] => text.find('\n'),
        [quote @ (b'"' | b'\''), inside @ ..] => {
            let mut escaped = false;
            let closes = |byte: &u8| {
                let is_end = !escaped && byte == quote;
                escaped = !escaped && *byte == b'\\';
                is_end
            };
            inside.iter().position(closes).map(|at| at + 2)
        }
        _ => None,
    };
    length.unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "/* About pc_unused. */\n#include <stdint.h>\n\n\
        typedef struct pc_node pc_node;\n\n\
        static int pc_unused(void) {\n\n  return '{';\n}\n\n\
        /* Not pc_unused. */\nstruct pc_node { pc_node *next; };\n\n\
        static pc_node *pc_next(pc_node *n) { puts(\"pc_unused\\\"\"); return n->next; }\n";

    #[test]
    fn only_needed_parts_are_taken() {
        let library = Library::new(&[FILE]);
        let starts = |name| -> Vec<&str> {
            library.parts_for([name]).iter().map(|part| &part.text[..10]).collect()
        };
        assert_eq!(starts("pc_next"), ["typedef st", "/* Not pc_", "static pc_"]);
        assert_eq!(starts("pc_unused"), ["static int"]);
        assert!(starts("pc_absent").is_empty());
    }
}
