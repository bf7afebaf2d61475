//! Constant tensors, and those that are made from them when translating.

use plainc_ir::ops::arith;
use plainc_ir::types::builtin::{Float, Integer, Signedness};
use plainc_ir::{AffineExpr, Attr, AttrKind, Context, Dense, Op, Type, Value, key};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Survey;
use super::numbers::evaluate;
use crate::Outcome;
use crate::build::{Build, Size, shape_of};
use crate::graph::{Generic, Node, count};
use crate::loops::yielded;

/// A new constant of at most this many bytes is made even if it adds to the module's data.
const SMALL_CONSTANT: usize = 1024;

/// A constant, as one of its users sees it.
pub(super) struct Source<'a> {
    pub(super) dense: &'a Dense,
    /// The tensor that it is defined as.
    pub(super) original: Value,
    /// Its bytes, divided among its users.
    share: usize,
}

/// The row-major positions in a constant, for the elements of another in turn.
pub(super) struct Walk {
    position: i64,
    /// For each dimension, from the innermost: its index, its size, and how far a step moves.
    dimensions: Vec<(i64, i64, i64)>,
}

impl Walk {
    pub(super) fn new(first: i64, sizes: &[Size], steps: &[i64]) -> Self {
        let dimensions =
            sizes.iter().zip(steps).rev().map(|(size, &step)| (0, size.in_type(), step));
        Self { position: first, dimensions: dimensions.collect() }
    }

    fn next(&mut self) -> usize {
        let current = self.position as usize;
        for (index, size, step) in &mut self.dimensions {
            *index += 1;
            self.position = self.position.wrapping_add(*step);
            if index < size {
                break;
            }
            *index = 0;
            self.position = self.position.wrapping_sub(step.wrapping_mul(*size));
        }
        current
    }
}

impl<'a> Survey<'a> {
    /// An `arith.constant` of a tensor.
    pub(super) fn constant(&mut self, op: Op) -> Outcome {
        let (ctx, result) = (self.at.ctx, self.at.body.result(op));
        let Some((attr, AttrKind::Dense(dense))) =
            self.at.body.attr(op, key::VALUE).map(|attr| (attr, ctx.attr_kind(attr)))
        else {
            return self.refuse("needs dense elements");
        };
        let sizes = self.at.sizes(result);
        let is_uniform = dense.splat || count(&sizes) == Some(1);
        let node = match element_attr(ctx, dense, 0).filter(|_| is_uniform) {
            Some(element) => Node::Splat(self.at.number(element)),
            None => Node::Constant(attr),
        };
        self.define_result(op, sizes, node)
    }

    /// The constant whose elements `tensor` has.
    pub(super) fn source(&self, tensor: Value) -> Option<Source<'a>> {
        let (original, others) = match self.graph.tensors.get(&tensor)?.node {
            Node::Reshaped { source, .. } => (source, self.uses[tensor].saturating_sub(1)),
            _ => (tensor, 0),
        };
        let Node::Constant(attr) = *self.graph.node(original) else { return None };
        let AttrKind::Dense(dense) = self.at.ctx.attr_kind(attr) else { return None };
        let users = self.uses[original].max(1).saturating_add(others);
        Some(Source { dense, original, share: dense.bytes.len() / users as usize })
    }

    /// The element of `tensor` at a row-major position, if it is known.
    pub(super) fn known_element(&mut self, tensor: Value, position: usize) -> Option<Value> {
        match *self.graph.node(tensor) {
            Node::Splat(value) => Some(value),
            Node::Listed => {
                self.at.body.operands(self.at.body.defining_op(tensor)?).get(position).copied()
            }
            _ => {
                let element = element_attr(self.at.ctx, self.source(tensor)?.dense, position)?;
                Some(self.at.number(element))
            }
        }
    }

    /// How many elements of this width a new constant has, unless it would be larger than its
    /// share of `sources`, which it replaces.
    fn fitting_count(&self, sizes: &[Size], width: usize, sources: &[Source]) -> Option<usize> {
        let count = usize::try_from(count(sizes)?).ok()?;
        let room = sources.iter().map(|source| source.share).sum::<usize>().max(SMALL_CONSTANT);
        (self.options.optimise && count.checked_mul(width)? <= room).then_some(count)
    }

    /// The elements of `result`, which takes the name of `source`.
    fn new_constant(
        &mut self,
        result: Value,
        sizes: &[Size],
        source: &Source,
        bytes: Vec<u8>,
    ) -> Attr {
        self.at.body.set_hint(result, "");
        self.at.body.inherit_hint(result, source.original);
        let (ctx, element) = (self.at.ctx, self.at.shape(result).1);
        ctx.dense_attr(ctx.tensor(shape_of(sizes), element), bytes)
    }

    /// The constant for `result`, if `source` is one, from the elements that `walk` visits.
    pub(super) fn rearranged(
        &mut self,
        result: Value,
        sizes: &[Size],
        source: Value,
        mut walk: Walk,
    ) -> Option<Attr> {
        let (source, width) =
            (self.source(source)?, self.at.ctx.element_size(self.at.shape(result).1)?);
        let count = self.fitting_count(sizes, width, std::slice::from_ref(&source))?;
        let mut bytes = Vec::with_capacity(count * width);
        for _ in 0..count {
            bytes.extend_from_slice(bytes_at(source.dense, walk.next(), width)?);
        }
        Some(self.new_constant(result, sizes, &source, bytes))
    }

    /// The walk over an operand of `generic` as its only output, of these sizes, is filled.
    pub(super) fn walk(&self, generic: &Generic, operand: usize, sizes: &[Size]) -> Option<Walk> {
        let strides = strides_of(&self.graph.tensors.get(&generic.operands[operand])?.sizes)?;
        let (from, to) = (&generic.structure.maps[operand], generic.structure.maps.last()?);
        let is_plain = |it: &AffineExpr| matches!(it, AffineExpr::Dim(_) | AffineExpr::Constant(0));
        let step = |along| {
            let own = from.iter().zip(&strides).filter(|(expr, _)| *expr == along);
            own.fold(0i64, |sum, (_, &stride)| sum.wrapping_add(stride))
        };
        let steps: Vec<i64> = to.iter().map(step).collect();
        from.iter().all(is_plain).then(|| Walk::new(0, sizes, &steps))
    }

    /// The constant that `generic` gives, if it is arithmetic on constants.
    pub(super) fn computed(&mut self, generic: &Generic, sizes: &[Size]) -> Option<Attr> {
        let (ctx, body) = (self.at.ctx, &*self.at.body);
        let (&[last], Some((_, ops))) =
            (yielded(body, generic.body), body.ops(generic.body).split_last())
        else {
            return None;
        };
        let number = |value| match *ctx.attr_kind(body.fold(ctx, self.renames.resolve(value))?) {
            AttrKind::Int(value, _) => Some(value),
            AttrKind::Float(bits, _) => Some(bits as i64),
            _ => None,
        };
        let (mut values, mut sources, mut loads) = (FxHashMap::default(), Vec::new(), Vec::new());
        for operand in generic.read_operands() {
            let (arg, input) = (body.args(generic.body)[operand], generic.operands[operand]);
            match self.graph.tensors.get(&input).map(|tensor| &tensor.node) {
                Some(&Node::Splat(value)) => _ = values.insert(arg, number(value)?),
                None => _ = values.insert(arg, number(input)?),
                _ => {
                    sources.push(self.source(input)?);
                    loads.push((arg, sources.last()?.dense, self.walk(generic, operand, sizes)?));
                }
            }
        }
        let inputs = ops.iter().flat_map(|&op| body.operands(op)).chain([&last]);
        values.extend(inputs.filter_map(|&input| Some((input, number(input)?))));
        let work = ops.iter().copied().filter(|&op| body.kind(op) != arith::CONSTANT);
        // Other integers would need their unused bits cleared.
        let is_whole = |ty| ty == Type::I1 || ctx.bit_width(ty).is_none_or(|bits| bits % 8 == 0);
        let width = ctx
            .byte_size(body.ty(last))
            .filter(|_| is_whole(body.ty(last)) && !sources.is_empty())?;
        let mut bytes = Vec::new();
        for _ in 0..self.fitting_count(sizes, width, &sources)? {
            for (arg, dense, walk) in &mut loads {
                values.insert(*arg, number_at(ctx, dense, walk.next())?);
            }
            for op in work.clone() {
                let operands = body.operands(op).iter().map(|operand| values.get(operand).copied());
                let value =
                    evaluate(ctx, body, op, &operands.collect::<Option<SmallVec<[_; 3]>>>()?)?;
                values.insert(body.result(op), value);
            }
            bytes.extend_from_slice(&values.get(&last)?.to_le_bytes()[..width]);
        }
        Some(self.new_constant(body.result(generic.op), sizes, sources.first()?, bytes))
    }
}

/// The row-major strides of a static shape.
pub(super) fn strides_of(sizes: &[Size]) -> Option<Vec<i64>> {
    count(sizes)?;
    (1..=sizes.len()).map(|next| count(&sizes[next..])).collect()
}

fn bytes_at(dense: &Dense, position: usize, width: usize) -> Option<&[u8]> {
    let start = if dense.splat { 0 } else { position.checked_mul(width)? };
    dense.bytes.get(start..)?.get(..width)
}

/// An element of `dense`, as [`evaluate`] takes it.
fn number_at(ctx: &Context, dense: &Dense, position: usize) -> Option<i64> {
    let element = ctx.shape(dense.ty)?.1;
    let bytes = bytes_at(dense, position, ctx.byte_size(element)?)?;
    Some(
        ctx.wrap_int(
            bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | i64::from(byte)),
            element,
        ),
    )
}

/// An element of `dense`, if `arith.constant` can give it.
fn element_attr(ctx: &Context, dense: &Dense, position: usize) -> Option<Attr> {
    let (element, number) = (ctx.shape(dense.ty)?.1, number_at(ctx, dense, position)?);
    match ctx.get::<Integer>(element) {
        _ if ctx.is::<Float>(element) => Some(ctx.attr(AttrKind::Float(number as u64, element))),
        Some(integer) if integer.signedness != Signedness::Signless => None,
        _ => Some(ctx.int_attr(number, element)),
    }
}
