//! Holds the constants of a module, together, to a size in step with the input.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::ops::{arith, emitc, memref, tosa};
use crate::types::builtin::Tensor;
use crate::types::emitc::Array;
use crate::{
    Attr, AttrKind, Body, Context, Dense, Diagnostic, Family, Item, Loc, Module, Name, Op, key,
    limits,
};

/// An attribute below this size adds no more than a fixed amount for each use, so is not counted.
const SMALL: u64 = 1024;
/// What a number or any other attribute counts for, beside its data.
const NODE_BYTES: u64 = 8;

/// A constant, where it is used, and the bytes of padding that the use adds.
type Use = (Attr, Loc, u64);

/// The error at the use that takes `module`, which is otherwise valid, past the limit.
pub(super) fn check(ctx: &Context, module: &Module) -> Option<Diagnostic> {
    let mut items = Vec::new();
    module.root.walk(&mut |item| items.push(item));
    let uses: Vec<Use> = items.par_iter().flat_map_iter(|item| uses_in(ctx, item)).collect();
    let text = module.source.as_ref().map_or(0, |source| source.text().len() as u64);
    let mut scale = Scale { ctx, known: FxHashMap::default(), given: text };
    let mut total = 0u64;
    let (_, loc, _) = uses.into_iter().find(|&(attr, _, padding)| {
        total = total.saturating_add(scale.weigh(attr)).saturating_add(padding);
        total.saturating_sub(scale.given) > limits::EXPANSION_BYTES
    })?;
    let limit = limits::EXPANSION_BYTES >> 20;
    let message = format!(
        "what splats, aliases and padding add to the module's constants is past the limit of \
         {limit} MiB"
    );
    Some(Diagnostic::error(loc, message))
}

fn uses_in(ctx: &Context, item: &Item) -> Vec<Use> {
    let may_be_large = |&&(key, attr): &&(Name, Attr)| match ctx.attr_kind(attr) {
        AttrKind::Unit | AttrKind::Int(..) | AttrKind::Float(..) | AttrKind::Symbol(_) => false,
        AttrKind::Dense(_) | AttrKind::Composite(..) => true,
        AttrKind::Foreign(_) if ctx.as_filler(attr).is_some() => true,
        _ => key == key::DATA_ARRAY || ctx.attr_extent(attr).is_ok_and(|it| it.size >= SMALL),
    };
    let own = item.attrs.0.iter().filter(may_be_large).filter(|it| !is_left_out(ctx, item, it.1));
    let mut uses: Vec<Use> = own.map(|entry| (entry.1, item.loc, 0)).collect();
    if let Some(body) = item.body().filter(|it| it.all_attrs().iter().any(|it| may_be_large(&it))) {
        let mut computes_on_tensors = false;
        body.walk(Body::ROOT, &mut |op| {
            computes_on_tensors |=
                matches!(body.kind(op).family(), Family::Structured(_) | Family::Tosa(_));
        });
        body.walk(Body::ROOT, &mut |op| {
            if computes_on_tensors && is_fill(ctx, body, op) {
                return;
            }
            let alignment = body.attr(op, key::DATA_ALIGNMENT).and_then(|it| ctx.as_int(it));
            for &(_, attr) in body.attrs(op).iter().filter(may_be_large) {
                let parts = ctx.as_array(attr).map_or(0, <[Attr]>::len) as u64;
                let padding = parts.saturating_mul(alignment.unwrap_or(0).max(0) as u64);
                uses.push((attr, body.loc(op), padding));
            }
        });
    }
    uses
}

/// Whether `op` gives a tensor that is all one number.
fn is_fill(ctx: &Context, body: &Body, op: Op) -> bool {
    let is_splat = |&(_, attr): &(Name, Attr)| matches!(ctx.attr_kind(attr), AttrKind::Dense(dense) if dense.splat && ctx.is::<Tensor>(dense.ty));
    matches!(body.kind(op), arith::CONSTANT | tosa::CONST) && body.attrs(op).iter().all(is_splat)
}

/// Whether `attr` is the zeros of a global array, which C supplies by itself.
fn is_left_out(ctx: &Context, item: &Item, attr: Attr) -> bool {
    let is_array = match item.kind {
        emitc::GLOBAL | emitc::FIELD => item.ty(ctx).is_some_and(|ty| ctx.is::<Array>(ty)),
        kind => kind == memref::GLOBAL,
    };
    let is_zero = |dense: &Dense| {
        dense.splat
            && dense.bytes.iter().all(|&byte| byte == 0)
            && dense.byte_length(ctx) <= limits::CONSTANT_BYTES
    };
    is_array && matches!(ctx.attr_kind(attr), AttrKind::Dense(dense) if is_zero(dense))
}

struct Scale<'c> {
    ctx: &'c Context,
    known: FxHashMap<Attr, u64>,
    /// The bytes that the input holds itself: its text, and each distinct piece of data.
    given: u64,
}

impl Scale<'_> {
    /// The size of `attr`, written out.
    fn weigh(&mut self, attr: Attr) -> u64 {
        if let Some(&weight) = self.known.get(&attr) {
            return weight;
        }
        let ctx = self.ctx;
        let mut sum = |parts: &mut dyn Iterator<Item = Attr>| {
            parts.fold(0u64, |sum, part| sum.saturating_add(self.weigh(part)))
        };
        let data = |bytes: usize| (bytes as u64, bytes as u64);
        let (given, weight) = match ctx.attr_kind(attr) {
            AttrKind::Array(parts) | AttrKind::Composite(_, parts) => {
                (0, sum(&mut parts.iter().copied()))
            }
            AttrKind::Dict(entries) => (0, sum(&mut entries.0.iter().map(|entry| entry.1))),
            AttrKind::Dense(dense) => {
                (dense.bytes.len() as u64, dense.byte_length(ctx).saturating_add(rows(ctx, dense)))
            }
            AttrKind::DenseArray(_, values) => data(8 * values.len()),
            AttrKind::String(bytes) => data(bytes.len()),
            AttrKind::Opaque(text) | AttrKind::Foreign(text) => {
                ctx.as_filler(attr).map_or(data(text.len()), |(_, length)| (0, length))
            }
            _ => (0, 0),
        };
        self.given += given;
        *self.known.entry(attr).or_insert(weight.saturating_add(NODE_BYTES))
    }
}

/// How many inner pairs of braces `dense` has. Each takes about as much text as a byte of data.
fn rows(ctx: &Context, dense: &Dense) -> u64 {
    let outer =
        ctx.shape(dense.ty).and_then(|shape| shape.0.split_last()).map_or(&[][..], |it| it.1);
    let counts = outer.iter().scan(1u64, |count, &size| {
        *count = count.saturating_mul(size as u64);
        Some(*count)
    });
    counts.fold(0, u64::saturating_add)
}
