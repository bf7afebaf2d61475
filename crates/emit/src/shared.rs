//! What every part of the printing can see.

use std::collections::BTreeSet;

use plainc_ir::types::emitc::Array;
use plainc_ir::{AttrKind, Context, Language, Source, Type, key};
use rustc_hash::FxHashSet;

use crate::data::Packing;
use crate::names::library::{self, Kind};
use crate::names::symbols::{Linkage, Symbols};
use crate::needs::{Mention, Needs};
use crate::options::Options;
use crate::symbol_id::SymbolId;

/// The fewest elements for which each [`Packing`] is worth what it costs a reader. A compiler
/// takes about 3 microseconds for each element that is written as a number.
const FEWEST_BYTES: usize = 1 << 12;
const FEWEST_IN_UNION: usize = 1 << 14;
const FEWEST_UNDER_LABEL: usize = 1 << 18;
/// The shortest row of bytes that is worth a string of its own.
const SHORTEST_ROW: usize = 16;

pub(crate) struct Shared<'m> {
    pub(crate) ctx: &'m Context,
    pub(crate) options: &'m Options,
    pub(crate) source: Option<&'m Source>,
    pub(crate) symbols: Symbols<'m>,
    /// The globals that text refers to by name, so that they must have their own types.
    pub(crate) spelled_out: &'m FxHashSet<SymbolId>,
}

impl Shared<'_> {
    /// The standard headers that text with these `needs` must have before it.
    pub(crate) fn headers(&self, needs: &Needs) -> BTreeSet<&'static str> {
        let symbols = &self.symbols;
        let header = |word: &str, mention: Mention| {
            let name = library::find(word).filter(|name| name.is_standard)?;
            let is_own = symbols.named(word).is_some() || symbols.text.declared.contains(word);
            let is_meant = mention == Mention::Called || name.kind != Kind::Function;
            (mention == Mention::Library || (is_meant && !is_own)).then_some(name.header)
        };
        let mut headers = needs.headers.clone();
        headers.extend(needs.words.iter().filter_map(|(word, &mention)| header(word, mention)));
        match self.options.language {
            Language::C => {}
            Language::Cpp => _ = headers.remove("stdbool.h"),
            Language::OpenCl(_) => headers.clear(),
        }
        headers
    }

    /// How the elements of the global `id` are printed as strings, if they are, and their bytes.
    pub(crate) fn packing(&self, id: SymbolId) -> Option<(Packing, &[u8])> {
        let (ctx, symbol, language) = (self.ctx, &self.symbols.list[id], self.options.language);
        let AttrKind::Dense(dense) = ctx.attr_kind(symbol.item.attr(key::INITIAL_VALUE)?) else {
            return None;
        };
        let array = ctx.get::<Array>(symbol.item.ty(ctx)?)?;
        let element = ctx.unqualified(array.element);
        let size = ctx.bit_width(element).filter(|&bits| bits >= 8)? as usize / 8;
        let (count, row) = (dense.bytes.len() / size, *array.shape.last()? as usize);
        if count < FEWEST_BYTES || dense.splat || matches!(language, Language::OpenCl(_)) {
            return None;
        }
        let is_hidden = symbol.linkage == Linkage::Internal && !self.spelled_out.contains(&id);
        let is_const = symbol.item.has(key::CONST_SPECIFIER);
        let is_fixed = is_const || ctx.qualifiers(array.element).is_const;
        let packing = if is_hidden && is_const && element == Type::U8 && row == count {
            Packing::Padded
        } else if dense.bytes.iter().all(|&byte| byte == 0) {
            return None;
        } else if size == 1 && row >= SHORTEST_ROW && language == Language::C {
            Packing::Rows
        } else if is_hidden && count >= FEWEST_IN_UNION {
            Packing::Union
        } else if symbol.linkage == Linkage::Exported && is_fixed && count >= FEWEST_UNDER_LABEL {
            Packing::Labelled
        } else {
            return None;
        };
        Some((packing, &dense.bytes))
    }

    /// Whether the global `id` is printed with this `packing`.
    pub(crate) fn is_packed(&self, id: SymbolId, packing: Packing) -> bool {
        self.packing(id).is_some_and(|found| found.0 == packing)
    }
}
