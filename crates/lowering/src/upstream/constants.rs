//! `memref.global`, and where each constant is kept.

use plainc_ir::ops::{arith, builtin, emitc, memref};
use plainc_ir::{
    Attr, AttrKind, Attrs, Body, Context, Dense, Item, Name, Type, Value, Visibility, key,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::convention::{Convention, Kind};
use super::memory_plan::{Buffers, is_view};
use super::rename::Names;
use super::survey::Survey;
use super::types::{ANY_ALIGNMENT, Form, Types};
use super::{Member, Outcome, Shared, header, helpers, initialiser};

/// A private constant of more elements than this counts as weights, in any module.
const FEW_ELEMENTS: u64 = 256;

/// A constant of fewer bytes than this stays in the C even if there is a weights file.
const FEW_BYTES: u64 = 1 << 10;

/// Constants start at multiples of this in the weights file: a cache line.
const FILE_ALIGNMENT: usize = 64;

/// How a global is kept.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Storage {
    Variable,
    /// A `const` array of its own shape.
    Constant,
    /// A `const` array of one dimension, in the section for read-only data.
    Weights,
    /// At this offset in the weights file.
    Filed(u64),
    /// Weights that nothing uses.
    Dropped,
}

/// The globals of a module.
pub(super) struct Constants {
    storage: FxHashMap<Name, Storage>,
    /// The arrays of the functions that have a memory plan, and no caller to give them an arena.
    arenas: FxHashMap<usize, Name>,
}

/// The elements of `item`, if it is a constant that only its own module sees.
fn private_constant<'c>(ctx: &'c Context, item: &Item) -> Option<&'c Dense> {
    let is_private = item.kind == memref::GLOBAL && item.visibility != Visibility::Public;
    match ctx.attr_kind(item.attr(key::INITIAL_VALUE)?) {
        AttrKind::Dense(dense) if is_private && item.has(key::CONSTANT) => Some(dense),
        _ => None,
    }
}

/// Whether `item` is a large constant whose bytes are the same on every little-endian target.
pub(super) fn suits_file(ctx: &Context, item: &Item) -> bool {
    private_constant(ctx, item).is_some_and(|dense| {
        let element = ctx.shape(dense.ty).map_or(Type::NONE, |(_, element)| element);
        element.is_common() && element != Type::INDEX && dense.byte_length(ctx) >= FEW_BYTES
    })
}

impl Constants {
    /// Adds the constants that only entry points use to the weights `file`, if those take one.
    pub(super) fn new(
        types: Types,
        survey: &Survey,
        members: &[Member],
        conventions: &[Convention],
        file: &mut Vec<u8>,
    ) -> Self {
        let ctx = types.ctx;
        let mut users_have_file = FxHashMap::<Name, bool>::default();
        for (function, convention) in survey.functions.iter().zip(conventions) {
            for &global in &function.globals {
                *users_have_file.entry(global).or_insert(true) &= convention.weights;
            }
        }
        let has_entry = conventions.iter().any(|convention| convention.kind == Kind::Entry);
        let (mut storage, mut offsets) = (FxHashMap::default(), FxHashMap::default());
        for Member { item, is_direct, .. } in
            members.iter().filter(|it| it.item.kind == memref::GLOBAL)
        {
            let is_weights = |dense: &&Dense| {
                let count = ctx.element_count(dense.ty).unwrap_or(0);
                *is_direct && (count > FEW_ELEMENTS || (has_entry && count > 1))
            };
            let uses = item.name.and_then(|name| users_have_file.get(&name));
            let kept = match (private_constant(ctx, item).filter(is_weights), uses) {
                (None, _) if item.has(key::CONSTANT) => Storage::Constant,
                (None, _) => Storage::Variable,
                (Some(_), None) => Storage::Dropped,
                (Some(dense), Some(true)) if suits_file(ctx, item) => {
                    let offset = offsets.entry(item.attr(key::INITIAL_VALUE));
                    Storage::Filed(*offset.or_insert_with(|| append(ctx, dense, file)))
                }
                (Some(_), Some(_)) => Storage::Weights,
            };
            storage.extend(item.name.map(|name| (name, kept)));
        }
        Self { storage, arenas: FxHashMap::default() }
    }

    /// Makes an array for each function that has a plan and takes no arena.
    pub(super) fn add_arenas(
        &mut self,
        ctx: &Context,
        buffers: &Buffers,
        members: &[Member],
        conventions: &[Convention],
        names: &mut Names,
    ) -> Vec<Item> {
        let mut arrays = Vec::new();
        for (index, (Member { item, .. }, convention)) in
            members.iter().zip(conventions).enumerate()
        {
            let size = buffers.arena_size(index);
            if size > 0 && !convention.arena && convention.kind != Kind::Entry {
                let name = names.fresh(ctx, &format!("{}_arena", item.symbol(ctx)));
                self.arenas.insert(index, name);
                let array = Item::new(emitc::GLOBAL, item.loc).named(name, Visibility::Private);
                let ty = ctx.type_attr(ctx.array([size as i64], Type::U8));
                let array = array.with_attr(key::TYPE, ty);
                arrays.push(array.with_attr(key::STATIC_SPECIFIER, ctx.unit_attr()));
            }
        }
        arrays
    }

    /// The array that function `index` has for an arena.
    pub(super) fn arena(&self, index: usize) -> Option<Name> {
        self.arenas.get(&index).copied()
    }

    pub(super) fn storage(&self, name: Option<Name>) -> Storage {
        name.and_then(|name| self.storage.get(&name).copied()).unwrap_or(Storage::Variable)
    }
}

/// Appends the elements of `dense` to `file`, and gives their offset.
fn append(ctx: &Context, dense: &Dense, file: &mut Vec<u8>) -> u64 {
    let offset = file.len().next_multiple_of(FILE_ALIGNMENT);
    file.resize(offset, 0);
    match dense.splat {
        true => dense.element_bytes(ctx).for_each(|bytes| file.extend_from_slice(bytes)),
        false => file.extend_from_slice(&dense.bytes),
    }
    offset as u64
}

/// Turns a `memref.global` into an `emitc.global`, unless the C does not have it.
pub(super) fn lower(shared: &Shared, item: &mut Item) -> Outcome {
    let (ctx, storage) = (shared.ctx, shared.constants.storage(item.name));
    if matches!(storage, Storage::Filed(_) | Storage::Dropped) {
        return Ok(());
    }
    let source = item.ty(ctx).unwrap_or(Type::NONE);
    let form = shared.types.form(source)?;
    let ty = stored_type(ctx, &form, storage)?;
    let mut attrs = Attrs::default();
    attrs.set(key::TYPE, ctx.type_attr(ty));
    let initial = item.attr(key::INITIAL_VALUE);
    let language = shared.options.language;
    attrs.0.extend(initial.and_then(|value| initialiser::of(ctx, value, ty, language)));
    match (initial, item.visibility) {
        (None, _) => attrs.set(key::EXTERN_SPECIFIER, ctx.unit_attr()),
        (Some(_), Visibility::Public) => attrs.set(key::PLAINC_HEADER, ctx.unit_attr()),
        (Some(_), _) => attrs.set(key::STATIC_SPECIFIER, ctx.unit_attr()),
    }
    let asked = item.attr(key::ALIGNMENT).and_then(|it| ctx.as_int(it)).unwrap_or(0);
    if let Some(alignment) = shared.alignment(form.element, asked).filter(|_| initial.is_some()) {
        attrs.set(key::PLAINC_ALIGN, alignment);
    }
    if storage == Storage::Weights {
        attrs.set(key::PLAINC_SECTION, ctx.string_attr(helpers::RODATA_SECTION.name()));
        let shape = (form.layout.sizes.len() > 1).then(|| header::shape(ctx, source));
        let comment = item.attr(key::PLAINC_COMMENT).or(shape.map(|it| ctx.string_attr(it)));
        attrs.0.extend(comment.map(|comment| (key::PLAINC_COMMENT, comment)));
    }
    (item.kind, item.attrs) = (emitc::GLOBAL, attrs);
    Ok(())
}

/// The C type of a global. One of rank 0 is a plain variable, and an empty one has one element.
pub(super) fn stored_type(ctx: &Context, form: &Form, storage: Storage) -> Outcome<Type> {
    let element =
        if storage == Storage::Variable { form.element } else { ctx.const_of(form.element) };
    match &form.layout.sizes[..] {
        _ if !form.layout.is_identity => Err("a global must have the identity layout".into()),
        [] => Ok(element),
        sizes if sizes.contains(&0) => Ok(ctx.array([1], element)),
        _ if form.array.is_none() => Err("the global is too large for a C array".into()),
        sizes if storage == Storage::Weights => Ok(ctx.array([sizes.iter().product()], element)),
        sizes => Ok(ctx.array(sizes, element)),
    }
}

impl Shared<'_> {
    /// The alignment to declare an array of `element`s with, if its own will not do.
    pub(super) fn alignment(&self, element: Type, asked: i64) -> Option<Attr> {
        let may_be_viewed = element == Type::I8 && !self.survey.viewed.is_empty();
        let alignment = if may_be_viewed { asked.max(ANY_ALIGNMENT) } else { asked };
        let own = self.ctx.byte_size(element).unwrap_or(1) as i64;
        (alignment > own).then(|| self.ctx.int_attr(alignment, Type::I64))
    }
}

/// The one value of each large constant among `items` whose elements are all the same.
pub(super) fn large_splats(ctx: &Context, items: &[Item]) -> FxHashMap<Name, Attr> {
    let splat = |item: &Item| {
        let dense = private_constant(ctx, item).filter(|dense| dense.splat)?;
        let (element, bits) = (ctx.shape(dense.ty)?.1, dense.elements(ctx).next()?);
        let value = match element {
            _ if ctx.element_count(dense.ty)? <= FEW_ELEMENTS => return None,
            Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 | Type::INDEX => {
                ctx.int_attr(bits as i64, element)
            }
            _ => element.float_value(bits).map(|_| ctx.attr(AttrKind::Float(bits, element)))?,
        };
        Some((item.name?, value))
    };
    items.iter().filter_map(splat).collect()
}

/// Replaces each load from one of `splats` by its value.
pub(super) fn fold_splats(ctx: &Context, body: &mut Body, splats: &FxHashMap<Name, Attr>) {
    if splats.is_empty() {
        return;
    }
    let (mut values, mut loads) = (FxHashMap::<Value, Attr>::default(), Vec::new());
    body.walk(Body::ROOT, &mut |op| {
        let global = || splats.get(&ctx.as_symbol(body.attr(op, key::NAME)?)?);
        let source = || values.get(body.operands(op).first()?);
        match body.kind(op) {
            memref::LOAD => loads.extend(source().map(|&value| (op, value))),
            memref::VIEW | memref::DISTINCT_OBJECTS | builtin::UNREALIZED_CONVERSION_CAST => {}
            kind if is_view(kind) => {
                let value = global().or_else(source).copied();
                values.extend(value.map(|value| (body.result(op), value)));
            }
            _ => {}
        }
    });
    for (load, value) in loads {
        body.set_kind(load, arith::CONSTANT);
        body.set_operands(load, &[]);
        body.set_attrs(load, &[(key::VALUE, value)]);
    }
}

/// Drops the views of globals that nothing uses, so that the globals can go too, and such casts,
/// which need then mean nothing in C. Says whether there were any.
pub(super) fn drop_unused_views(body: &mut Body) -> bool {
    let (mut views, mut of_globals) = (Vec::new(), FxHashSet::default());
    body.walk(Body::ROOT, &mut |op| {
        let is_derived = || body.operands(op).first().is_some_and(|it| of_globals.contains(it));
        let is_root =
            matches!(body.kind(op), memref::GET_GLOBAL | builtin::UNREALIZED_CONVERSION_CAST);
        if is_root || (is_view(body.kind(op)) && is_derived()) {
            of_globals.extend(body.results(op));
            views.push(op);
        }
    });
    let (mut uses, mut unused, mut blocks) = (body.use_counts(), FxHashSet::default(), Vec::new());
    for view in views.into_iter().rev() {
        if body.results(view).all(|result| uses[result] == 0) {
            body.inputs(view).for_each(|input| uses[input] -= 1);
            unused.insert(view);
        }
    }
    body.walk_blocks(Body::ROOT, &mut |block| blocks.push(block));
    blocks.into_iter().for_each(|block| body.ops_mut(block).retain(|op| !unused.contains(op)));
    !unused.is_empty()
}
