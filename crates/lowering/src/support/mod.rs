//! plainc's own C helpers: how lowering names them, and how only those in use are printed.
//!
//! A stage keeps its helpers in ordinary C files, lists those that it calls in a [`helpers!`]
//! table, and reaches them through [`Calls`], which marks each op as plainc's own. [`used`]
//! reads those marks, and a [`Library`] gives the parts of the files that define them.

mod clashes;
mod library;
mod table;

pub(crate) use clashes::Clashes;
pub(crate) use library::{Library, Part};
use plainc_ir::ops::emitc;
use plainc_ir::types::emitc::Opaque;
use plainc_ir::{Attr, AttrKind, Body, Context, Item, Loc, Name, Op, OpKind, Type, key};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
pub(crate) use table::{Calls, Helper, helpers};

/// An item that prints `text` as support code.
pub(crate) fn support_item(ctx: &Context, text: &str) -> Item {
    Item::new(emitc::VERBATIM, Loc::UNKNOWN)
        .with_attr(key::VALUE, ctx.string_attr(text))
        .with_attr(key::PLAINC_SUPPORT, ctx.unit_attr())
}

/// Puts `support` at the top of `root`, after what is there of it already, and without repeats.
pub(crate) fn insert(root: &mut Item, mut support: Vec<Item>) {
    let Some(items) = root.items_mut() else { return };
    let is_support = |item: &&Item| item.kind == emitc::VERBATIM && item.has(key::PLAINC_SUPPORT);
    let present = items.iter().take_while(is_support).count();
    support.retain(|new| items[..present].iter().all(|old| old.attrs != new.attrs));
    items.splice(present..present, support);
}

/// The names that may be helpers of `items`: what their marked ops, functions and globals call or
/// spell, and their opaque types, specifiers and sections.
pub(crate) fn used<'c>(ctx: &'c Context, items: &[Item]) -> FxHashSet<&'c str> {
    let uses = items.par_iter().fold(Uses::default, |mut uses, item| {
        item.walk(&mut |item| uses.add(ctx, item));
        uses
    });
    let mut names = FxHashSet::default();
    for Uses { texts, types } in uses.collect::<Vec<_>>() {
        names.extend(texts.into_iter().filter_map(|text| leading_name(ctx, text)));
        names.extend(types.into_iter().filter_map(|ty| opaque_name(ctx, ty)));
    }
    names
}

#[derive(Default)]
struct Uses {
    /// C text that starts with the name of a helper.
    texts: FxHashSet<Attr>,
    types: FxHashSet<Type>,
}

impl Uses {
    fn add(&mut self, ctx: &Context, item: &Item) {
        let specifiers = item.attr(key::SPECIFIERS).and_then(|list| ctx.as_array(list));
        self.texts.extend(specifiers.into_iter().flatten());
        self.texts.extend(item.attr(key::PLAINC_SECTION));
        let is_own = item.has(key::PLAINC_SUPPORT);
        if item.kind == emitc::GLOBAL {
            self.texts.extend(item.attr(key::INITIAL_VALUE).filter(|_| is_own));
            self.types.extend(item.ty(ctx));
        }
        let Some(body) = item.body() else { return };
        self.types.extend(body.args(body.entry()).iter().map(|&param| body.ty(param)));
        body.walk(Body::ROOT, &mut |op| {
            let text = text_key(body.kind(op)).and_then(|key| body.attr(op, key));
            if let Some(text) = text.filter(|_| is_own || is_marked(body, op)) {
                self.texts.insert(text);
            }
            for ty in body.results(op).map(|it| body.ty(it)).filter(|ty| !ty.is_common()) {
                self.types.insert(ty);
            }
        });
    }
}

/// The attribute of such an op that may name a helper.
fn text_key(kind: OpKind) -> Option<Name> {
    match kind {
        emitc::CALL_OPAQUE => Some(key::CALLEE),
        emitc::LITERAL | emitc::VERBATIM | emitc::VARIABLE => Some(key::VALUE),
        _ => None,
    }
}

/// Whether the text of `op` is plainc's own.
pub(crate) fn is_marked(body: &Body, op: Op) -> bool {
    let marks = [key::PLAINC_SUPPORT, key::PLAINC_PURE, key::PLAINC_READS];
    body.attrs(op).iter().any(|attr| marks.contains(&attr.0))
}

/// The name of a helper, from that name or from a call of it such as `PC_UNROLL(4)`.
fn leading_name(ctx: &Context, text: Attr) -> Option<&str> {
    match ctx.attr_kind(text) {
        AttrKind::Opaque(text) => text.split('(').next(),
        _ => ctx.as_str(text)?.split('(').next(),
    }
}

/// The name of the opaque type that `ty` is, points to or holds.
fn opaque_name(ctx: &Context, ty: Type) -> Option<&str> {
    let inside = |&ty: &Type| {
        let inner = ctx.pointee(ty).or_else(|| Some(ctx.shape(ty)?.1)).or_else(|| ctx.stored(ty));
        inner.or(Some(ctx.unqualified(ty))).filter(|&inner| inner != ty)
    };
    let innermost = std::iter::successors(Some(ty), inside).last()?;
    Some(&ctx.get::<Opaque>(innermost)?.0)
}
