//! A whole translation unit: its items are printed in parallel, and then put in order.

mod clashes;
mod global;
mod header;
mod prelude;
mod source;
mod usage;

use std::collections::BTreeSet;

use plainc_ir::ops::emitc;
use plainc_ir::{
    Attr, AttrKind, Context, Diagnostic, Diagnostics, Item, Language, Module, Name, Source, key,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lines::{Lines, is_continued};
use crate::names::library;
use crate::names::symbols::{Entry, Linkage, SymbolId, Symbols};
use crate::needs::{Feature, Mention, Needs};
use crate::types::Types;
use crate::{Options, Output, function, text};

/// The fewest bytes of constant data that are printed as a string.
const STRING_DATA: usize = 4096;

/// What every part of the printing can see.
pub(crate) struct Shared<'m> {
    pub(crate) ctx: &'m Context,
    pub(crate) options: &'m Options,
    pub(crate) source: Option<&'m Source>,
    pub(crate) symbols: Symbols<'m>,
}

/// The text of one item. Each part is whole lines.
#[derive(Default)]
pub(crate) struct Piece {
    /// The comment above it.
    pub(crate) comment: String,
    /// Its `#line` directive.
    pub(crate) location: String,
    /// Its definition, in chunks, unless it only declares.
    pub(crate) text: Vec<String>,
    /// What lets it be used before it is defined.
    pub(crate) declaration: String,
    pub(crate) needs: Needs,
    /// What the declaration needs.
    pub(crate) interface: Needs,
}

/// The items of a module, each with its text.
struct Unit<'u> {
    shared: &'u Shared<'u>,
    entries: &'u [Entry<'u>],
    pieces: Vec<Piece>,
    /// The index of the entry of each symbol outside a class.
    homes: FxHashMap<SymbolId, usize>,
}

pub(crate) fn emit(
    ctx: &Context,
    module: &Module,
    options: &Options,
) -> Result<Output, Vec<Diagnostic>> {
    // Only the text of functions can show that a name is taken, and then they are printed again.
    let mut avoided = FxHashSet::default();
    loop {
        let (symbols, entries) = Symbols::new(ctx, &module.root, options, &avoided);
        let shared = Shared { ctx, options, source: module.source.as_deref(), symbols };
        let mut unit = Unit::new(&shared, &entries)?;
        unit.drop_unused_support();
        let included = unit.included();
        let clashes = unit.clashes(&included);
        if clashes.is_empty() {
            unit.check_imports(&included)?;
            unit.check_overloads()?;
            let warnings = Diagnostics::new(ctx, module.source.as_ref(), unit.lost_names());
            return unit.output(&included, warnings).map_err(|error| vec![*error]);
        }
        avoided.extend(clashes);
    }
}

impl Shared<'_> {
    /// The bytes of the global `id`, if they are printed as a string. It is then one byte longer
    /// than its type says, for the string's terminator.
    pub(crate) fn string_data(&self, id: SymbolId) -> Option<&[u8]> {
        let (ctx, symbol) = (self.ctx, &self.symbols.list[id]);
        let AttrKind::Dense(dense) = ctx.attr_kind(symbol.item.attr(key::INITIAL_VALUE)?) else {
            return None;
        };
        let ty = ctx.get::<plainc_ir::types::emitc::Array>(symbol.item.ty(ctx)?)?;
        let is_bytes = ctx.unqualified(ty.element) == plainc_ir::Type::U8 && ty.shape.len() == 1;
        let is_hidden = symbol.linkage == Linkage::Internal
            && symbol.item.has(key::CONST_SPECIFIER)
            && !self.symbols.text.mentions(&symbol.name);
        let is_opencl = matches!(self.options.language, Language::OpenCl(_));
        (is_bytes && is_hidden && !is_opencl && dense.bytes.len() >= STRING_DATA)
            .then_some(&*dense.bytes)
    }
}

impl<'u> Unit<'u> {
    fn new(shared: &'u Shared<'u>, entries: &'u [Entry<'u>]) -> Result<Self, Vec<Diagnostic>> {
        let types = || Types::new(shared.ctx, shared.options.language);
        let printed: Vec<_> = entries
            .par_iter()
            .map_init(types, |types, entry| piece(shared, types, entry, 0))
            .collect();
        let (mut pieces, mut errors) = (Vec::with_capacity(entries.len()), Vec::new());
        for result in printed {
            match result {
                Ok(piece) => pieces.push(piece),
                Err(found) => errors.extend(found),
            }
        }
        errors.dedup();
        let homes = entries
            .iter()
            .enumerate()
            .filter_map(|(index, it)| Some((it.symbol?, index)))
            .collect();
        if errors.is_empty() { Ok(Self { shared, entries, pieces, homes }) } else { Err(errors) }
    }

    fn output(
        self,
        included: &BTreeSet<String>,
        warnings: Diagnostics,
    ) -> Result<Output, Box<Diagnostic>> {
        self.check_recursion()?;
        let symbols = self.shared.symbols.list.values().rev();
        let names =
            symbols.filter_map(|symbol| Some((symbol.item.name?, symbol.name.clone()))).collect();
        let header = self.header()?;
        let chunks = self.source(&header, included)?;
        Ok(Output { chunks, header: header.text, names, warnings })
    }

    fn linkage(&self, index: usize) -> Option<Linkage> {
        self.entries[index].symbol.map(|id| self.shared.symbols.list[id].linkage)
    }

    /// The text of the entry at `index`, if it is verbatim text of the input's own.
    fn own_text(&self, index: usize) -> Option<&'u str> {
        let item = self.entries[index].item;
        let is_own = item.kind == emitc::VERBATIM
            && !item.has(key::PLAINC_SUPPORT)
            && !item.has(key::PLAINC_HEADER);
        text_of(self.shared.ctx, item, key::VALUE).ok().filter(|_| is_own)
    }

    /// Whether there is text that may declare what the IR does not.
    fn has_text(&self) -> bool {
        self.entries.iter().any(|entry| matches!(entry.item.kind, emitc::VERBATIM | emitc::INCLUDE))
    }
}

/// Prints `entry` at column `indent`.
fn piece<'a>(
    shared: &'a Shared<'a>,
    types: &mut Types<'a>,
    entry: &Entry<'a>,
    indent: usize,
) -> Result<Piece, Vec<Diagnostic>> {
    let (ctx, item) = (shared.ctx, entry.item);
    let located = |reason: String| vec![Diagnostic::error(item.loc, reason)];
    let mut piece = match (item.kind, entry.symbol) {
        (emitc::CLASS, Some(id)) => class(shared, types, entry, id, indent)?,
        (emitc::GLOBAL | emitc::FIELD, Some(id)) => {
            global::print(shared, types, id, entry.scope, indent).map_err(located)?
        }
        (_, Some(id)) if item.signature(ctx).is_some() => {
            function::print(shared, types, entry, id, indent)?
        }
        (emitc::VERBATIM | emitc::INCLUDE, _) => text_piece(ctx, item, indent).map_err(located)?,
        (emitc::DECLARE_FUNC, _) => {
            let name = item.attr(key::SYM_NAME).and_then(|name| ctx.as_symbol(name)).or(item.name);
            let mut piece = Piece::default();
            piece
                .needs
                .symbols
                .extend(name.and_then(|name| shared.symbols.lookup(entry.scope, name)));
            piece
        }
        _ => return Err(located(format!("'{}' must be lowered before it is printed", item.kind))),
    };
    if let Ok(comment) = text_of(ctx, item, key::PLAINC_COMMENT) {
        text::comment(&mut piece.comment, indent, comment);
    }
    if let Some(mut lines) = Lines::new(shared).filter(|_| entry.symbol.is_some()) {
        lines.mark(&mut piece.location, item.loc);
    }
    Ok(piece)
}

fn text_piece(ctx: &Context, item: &Item, indent: usize) -> Result<Piece, String> {
    let mut piece = Piece::default();
    let line = if item.kind == emitc::INCLUDE {
        let path = text_of(ctx, item, key::INCLUDE)?;
        // A header's name has no escapes, but a spliced line is read after trigraphs are.
        let path = path.replace("??", "?\\\n?").replace("??", "?\\\n?");
        include_line(&path, item.has(key::IS_STANDARD_INCLUDE))
    } else {
        text_of(ctx, item, key::VALUE)?.to_owned()
    };
    piece.needs.scan(&line);
    // Support code means the library's functions, whatever the module has of the same names.
    if item.has(key::PLAINC_SUPPORT) {
        let called = piece.needs.words.iter_mut().filter(|it| *it.1 == Mention::Called);
        (called.filter(|it| library::find(it.0).is_some_and(|it| it.is_standard)))
            .for_each(|it| *it.1 = Mention::Library);
    }
    piece.text.push(format!("{:indent$}{}\n", "", line.strip_suffix('\n').unwrap_or(&line)));
    Ok(piece)
}

fn class<'a>(
    shared: &'a Shared<'a>,
    types: &mut Types<'a>,
    entry: &Entry<'a>,
    id: SymbolId,
    indent: usize,
) -> Result<Piece, Vec<Diagnostic>> {
    let item = entry.item;
    if shared.options.language != Language::Cpp {
        return Err(vec![Diagnostic::error(item.loc, crate::needs_cpp("a class"))]);
    }
    let keyword = match item.attr(key::CLASS_TYPE).and_then(|it| shared.ctx.as_int(it)) {
        Some(1) => "struct",
        Some(2) => "union",
        _ => "class",
    };
    let (name, last) =
        (&shared.symbols.list[id].name, if item.has(key::FINAL_SPECIFIER) { " final" } else { "" });
    let mut whole = Piece {
        text: vec![format!("{:indent$}{keyword} {name}{last} {{\n", "")],
        ..Piece::default()
    };
    whole.text.extend((keyword == "class").then(|| format!("{:indent$}public:\n", "")));
    for (index, member) in entry.members.iter().enumerate() {
        let piece = piece(shared, types, member, indent + function::INDENT)?;
        if !whole.text.last().is_some_and(|last| is_continued(last)) {
            whole.text.extend((index > 0 && member.item.body().is_some()).then(|| "\n".to_owned()));
            whole.text.extend([piece.comment, piece.location]);
        }
        whole.text.extend(if piece.text.is_empty() { vec![piece.declaration] } else { piece.text });
        whole.needs.extend(&piece.needs);
    }
    whole.text.push(format!("{:indent$}}};\n", ""));
    Ok(whole)
}

/// The text of the attribute `key` of `item`.
pub(crate) fn text_of<'c>(ctx: &'c Context, item: &Item, key: Name) -> Result<&'c str, String> {
    item.attr(key).and_then(|text| ctx.as_str(text)).ok_or_else(|| crate::NOT_UTF8.into())
}

/// The alignment in bytes that `attr` asks for, which `needs` a macro.
pub(crate) fn alignment(
    ctx: &Context,
    attr: Option<Attr>,
    needs: &mut Needs,
) -> Result<Option<u32>, String> {
    const MOST: u32 = 1 << 28;
    let Some(attr) = attr else { return Ok(None) };
    needs.features.insert(Feature::Align);
    let bytes = ctx.as_int(attr).and_then(|bytes| u32::try_from(bytes).ok());
    let bytes = bytes.filter(|&bytes| bytes.is_power_of_two() && bytes <= MOST);
    bytes.map(Some).ok_or_else(|| format!("an alignment is a power of two, up to {MOST}"))
}

/// The directive that includes `path`, without its line feed.
pub(crate) fn include_line(path: &str, is_standard: bool) -> String {
    if is_standard { format!("#include <{path}>") } else { format!("#include \"{path}\"") }
}
