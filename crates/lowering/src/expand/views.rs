//! The ops on memrefs whose elements are vectors or complex numbers, and so gain dimensions.

use plainc_ir::ops::{Dialect, Layout, arith, memref, reassociation, vector};
use plainc_ir::types::DYNAMIC;
use plainc_ir::types::builtin::MemRef;
use plainc_ir::{AffineExpr, AffineMap, Attr, AttrKind, Context, Name, Op, Type, Value, key};

use super::Outcome;
use super::build::Build;
use super::compound::{Compounds, strides_of};
use super::sweep::Step;

impl Compounds<'_> {
    /// Makes an op on a memref of compound elements fit the dimensions that it is about to gain.
    pub(super) fn adapt_view(self, at: &mut Build, op: Op) -> Outcome<Step> {
        let (ctx, kind) = (at.ctx, at.body.kind(op));
        if kind == vector::TYPE_CAST {
            at.body.set_kind(op, memref::CAST);
            return Ok(Step::Keep);
        }
        let operands = at.body.operands(op).iter().filter(|_| kind.dialect() == Dialect::MemRef);
        let mut memrefs = operands.filter_map(|&value| ctx.get::<MemRef>(at.ty(value)));
        let Some((inner, _)) = memrefs.find_map(|it| self.parts(it.element)) else {
            return Ok(Step::Keep);
        };
        let ((count, strides), added) = (strides_of(inner), inner.len());
        let (source, refusal) = (at.body.operands(op)[0], || {
            format!("'{kind}' cannot take this memref of vectors or complex numbers")
        });
        let is_ranked = |value| ctx.shape(at.ty(value)).is_some();
        match kind {
            memref::SUBVIEW => {
                append(at, op, key::STATIC_OFFSETS, &vec![0; added]);
                append(at, op, key::STATIC_SIZES, inner);
                append(at, op, key::STATIC_STRIDES, &vec![1; added]);
            }
            memref::REINTERPRET_CAST => {
                scale_layout(at, op, count);
                append(at, op, key::STATIC_SIZES, inner);
                append(at, op, key::STATIC_STRIDES, &strides);
            }
            memref::COLLAPSE_SHAPE => add_groups(at, op, at.body.operands(op)[0], added),
            memref::EXPAND_SHAPE => {
                add_groups(at, op, at.body.result(op), added);
                append(at, op, key::STATIC_OUTPUT_SHAPE, inner);
            }
            memref::TRANSPOSE => {
                let AffineMap { dims: rank, mut results, .. } =
                    at.map(op, key::PERMUTATION).clone();
                let dims = rank + added as u32;
                results.extend((rank..dims).map(AffineExpr::Dim));
                let map = ctx.attr(AttrKind::AffineMap(AffineMap { dims, symbols: 0, results }));
                at.body.set_attr(op, key::PERMUTATION, map);
            }
            memref::RANK if is_ranked(source) => {
                return Ok(at.index(at.shape(source).0.len() as i64).into());
            }
            memref::CAST if is_ranked(source) && !is_ranked(at.body.result(op)) => {
                let counted = self.in_whole_elements(at, source, count);
                at.body.operands_mut(op)[0] = counted;
            }
            memref::CAST | memref::COPY if !at.body.inputs(op).all(is_ranked) => {
                return Err(refusal());
            }
            memref::RANK => {}
            memref::LOAD | memref::STORE | memref::COPY | memref::DEALLOC | memref::DIM => {}
            memref::CAST | memref::MEMORY_SPACE_CAST | memref::ASSUME_ALIGNMENT => {}
            memref::DISTINCT_OBJECTS | memref::EXTRACT_ALIGNED_POINTER_AS_INDEX => {}
            _ if kind.is_terminator() => {}
            _ => return Err(refusal()),
        }
        Ok(Step::Keep)
    }

    /// The start of `source`, with an offset and strides that count whole elements of `count`
    /// numbers. An unranked memref has those, since MLIR's runner library reads them so.
    fn in_whole_elements(self, at: &mut Build, source: Value, count: i64) -> Value {
        let (ctx, rank) = (at.ctx, at.shape(source).0.len());
        let Some(flat @ MemRef { shape: Some(shape), .. }) = ctx.get(self.flattened(at.ty(source)))
        else {
            return source;
        };
        let base = ctx.intern(MemRef { shape: Some(Vec::new()), layout: None, ..*flat });
        let types = [vec![base], vec![Type::INDEX; 1 + 2 * shape.len()]].concat();
        let parts =
            at.op(memref::EXTRACT_STRIDED_METADATA).operands(&[source]).results(&types).build();
        let (parts, count) = (at.body.results(parts).collect::<Vec<_>>(), at.index(count));
        let (sizes, strides) = parts[2..].split_at(shape.len());
        let mut operands = vec![parts[0], at.binary(arith::DIVSI, parts[1], count)];
        operands.extend(&sizes[..rank]);
        operands
            .extend(strides[..rank].iter().map(|&stride| at.binary(arith::DIVSI, stride, count)));
        let layout = Some(ctx.attr(AttrKind::Strided(vec![DYNAMIC; rank].into(), DYNAMIC)));
        let ty = ctx.intern(MemRef { shape: Some(vec![DYNAMIC; rank]), layout, ..*flat });
        let view = at.op(memref::REINTERPRET_CAST).operands(&operands).results(&[ty]).build();
        for (key, length) in
            [(key::STATIC_OFFSETS, 1), (key::STATIC_SIZES, rank), (key::STATIC_STRIDES, rank)]
        {
            set_list(at, view, key, vec![DYNAMIC; length]);
        }
        at.body.result(view)
    }
}

fn set_list(at: &mut Build, op: Op, key: Name, entries: impl IntoIterator<Item = i64>) {
    let list = at.ctx.dense_array_attr(Type::I64, entries);
    at.body.set_attr(op, key, list);
}

fn append(at: &mut Build, op: Op, key: Name, entries: &[i64]) {
    set_list(at, op, key, [&at.ints(op, key), entries].concat());
}

/// Multiplies the offset and the strides that a `memref.reinterpret_cast` sets.
fn scale_layout(at: &mut Build, op: Op, factor: i64) {
    let mut operand = 0;
    for (key, factor) in
        [(key::STATIC_OFFSETS, factor), (key::STATIC_SIZES, 1), (key::STATIC_STRIDES, factor)]
    {
        let entries = at.ints(op, key);
        for _ in entries.iter().filter(|&&entry| entry == DYNAMIC) {
            operand += 1;
            let scaled = at.scaled(at.body.operands(op)[operand], factor);
            at.body.operands_mut(op)[operand] = scaled;
        }
        set_list(at, op, key, entries.into_iter().map(|entry| Layout::product(entry, factor)));
    }
}

/// Gives each of the dimensions `added` to `expanded` a group of its own in a reshape.
fn add_groups(at: &mut Build, op: Op, expanded: Value, added: usize) {
    let (ctx, rank) = (at.ctx, at.shape(expanded).0.len());
    let groups = at.body.attr(op, key::REASSOCIATION).and_then(|it| reassociation(ctx, it));
    let mut groups = groups.unwrap_or_default();
    for end in rank + 1..=rank + added {
        groups.push(groups.last().map_or(0, |last| last.end)..end);
    }
    at.body.set_attr(op, key::REASSOCIATION, groups_attr(ctx, groups));
}

/// The `reassociation` attribute of a reshape.
pub(super) fn groups_attr(
    ctx: &Context,
    groups: impl IntoIterator<Item = std::ops::Range<usize>>,
) -> Attr {
    let dimension = |it: usize| ctx.int_attr(it as i64, Type::I64);
    ctx.array_attr(groups.into_iter().map(|group| ctx.array_attr(group.map(dimension))))
}
