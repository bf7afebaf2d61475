//! Shares the functions and globals of a module among several files.
//!
//! They stay in order, and are cut into runs that take about as long to compile. All text and types
//! go into one private header. A private symbol stays `static` if only its own file uses it.

use plainc_ir::{Diagnostic, Language, key};
use rustc_hash::FxHashSet;

use super::items::Unit;
use super::page::Spacing;
use crate::names::symbols::Linkage;
use crate::symbol_id::SymbolId;
use crate::text::{self, Line};

/// The most files that a module is split into.
const MOST_FILES: usize = 1024;
/// How many bytes of data take as long to compile as one byte of code.
const DATA_PER_CODE: usize = 64;

pub(super) struct Split {
    /// The entries of each file.
    pub(super) files: Vec<Vec<usize>>,
    /// The file of each entry, or none for the private header.
    pub(super) homes: Vec<Option<usize>>,
    /// The private symbols that are used outside their own files.
    pub(super) shared: Vec<SymbolId>,
}

impl Unit<'_> {
    pub(super) fn split(&self) -> Result<Split, Box<Diagnostic>> {
        self.check_splittable()?;
        let (count, indices) = (self.shared.options.split, 0..self.entries.len());
        let costs: Vec<Option<usize>> = indices.clone().map(|index| self.cost(index)).collect();
        let (total, mut before) = (costs.iter().flatten().sum::<usize>(), 0);
        let mut files = vec![Vec::new(); count];
        let mut homes = vec![None; costs.len()];
        for (index, cost) in costs.into_iter().enumerate().filter_map(|(at, it)| Some((at, it?))) {
            let file = ((before + cost / 2) as u64 * count as u64 / total as u64) as usize;
            files[file].push(index);
            homes[index] = Some(file);
            before += cost;
        }
        let mut is_used_elsewhere = vec![false; homes.len()];
        for (index, piece) in self.pieces.iter().enumerate() {
            for other in self.references(piece) {
                is_used_elsewhere[other] |= homes[other].is_some() && homes[other] != homes[index];
            }
        }
        let private = indices.filter(|&index| {
            is_used_elsewhere[index] && self.linkage(index) == Some(Linkage::Internal)
        });
        let shared = private.filter_map(|index| self.entries[index].symbol).collect();
        Ok(Split { files, homes, shared })
    }

    /// Roughly how long the entry at `index` takes to compile, unless it belongs in the header.
    fn cost(&self, index: usize) -> Option<usize> {
        let item = self.entries[index].item;
        let bytes: usize = self.pieces[index].text.iter().map(String::len).sum();
        match self.linkage(index)? {
            Linkage::Imported | Linkage::Class => None,
            Linkage::Internal if item.has(key::PLAINC_HEADER) => None,
            _ if item.body().is_some() => Some(1 + bytes),
            _ => Some(1 + bytes / DATA_PER_CODE),
        }
    }

    /// Refuses a module whose own text would not mean the same in a header.
    fn check_splittable(&self) -> Result<(), Box<Diagnostic>> {
        let options = self.shared.options;
        let refuse = |loc, reason: &str| {
            Err(Box::new(Diagnostic::error(loc, format!("the module cannot be split: {reason}"))))
        };
        if matches!(options.language, Language::OpenCl(_)) {
            return refuse(plainc_ir::Loc::UNKNOWN, "an OpenCL program is one file");
        } else if options.split > MOST_FILES {
            return refuse(plainc_ir::Loc::UNKNOWN, &format!("the limit is {MOST_FILES} files"));
        }
        let (mut open, mut has_code) = (0, false);
        for (index, entry) in self.entries.iter().enumerate() {
            let Some(own) = self.own_text(index) else {
                has_code |= self.cost(index).is_some();
                if open != 0 && entry.symbol.is_some() {
                    return refuse(entry.item.loc, "verbatim text is open around this");
                }
                continue;
            };
            let undefines = text::directives(own).any(|name| name.starts_with("undef"));
            if self.spacing(index) == Spacing::Prefix || (has_code && undefines) {
                return refuse(entry.item.loc, "this text must stay where it is");
            } else if open == 0 && may_define(own) {
                return refuse(
                    entry.item.loc,
                    "each file would have its own copy of what this defines",
                );
            }
            open += text::open_brackets(own) + text::open_conditions(own);
        }
        Ok(())
    }

    /// The old and the new name of each shared symbol that text refers to.
    pub(super) fn renamed_in_text(&self) -> Vec<(String, String)> {
        let words = self.pieces.iter().flat_map(|piece| piece.needs.words.keys());
        let words: FxHashSet<&str> = words.map(|word| &**word).collect();
        let symbols = self.shared.symbols.list.values();
        let renamed = symbols.filter_map(|it| Some((it.unsplit_name.clone()?, it.name.clone())));
        renamed.filter(|(old, _)| words.contains(&**old)).collect()
    }
}

/// Whether `text` may define a variable or a function, beyond types, macros and declarations.
fn may_define(text: &str) -> bool {
    let code: Vec<_> = text::words(text).filter(|word| word.line == Line::Code).collect();
    let outer = || code.iter().filter(|word| word.depth == 0);
    let only_declares = |word: &&text::Word| matches!(word.text, "typedef" | "extern" | "using");
    let has_body = text::has_brace(text) && outer().any(|word| word.is_called());
    let is_inline =
        outer().any(|word| word.text == "inline") && outer().any(|word| word.text == "static");
    let has_static_local = code.iter().any(|word| word.depth > 0 && word.text == "static");
    let objects = outer().filter(|word| word.is_declared() && !word.is_called() && !word.is_tag);
    let calls_macro =
        outer().any(|word| word.is_called() && !word.is_declared() && !word.text.starts_with('_'));
    (has_body && (!is_inline || has_static_local))
        || objects.count() > outer().filter(only_declares).count()
        || (calls_macro && !outer().any(|word| word.text == "typedef"))
}
