//! Sums of products of integers with constant weights, which are where channels end.

use plainc_ir::ops::arith;
use plainc_ir::range::Range;
use plainc_ir::{Context, Dense, Op, OpKind, Type, Value};
use rustc_hash::FxHashMap;

use super::axes::{Axes, Axis, Member, period};
use super::ranges::{Known, Ranges, is_followed, loop_of};
use super::{Choice, Survey, repeated};
use crate::build::dims;
use crate::graph::{Generic, count};

pub(super) type Products<'a> = FxHashMap<Op, Product<'a>>;

/// `start + sum(image * (weights - zero_point))`. Its ranges are along dimensions of the weights.
pub(super) struct Product<'a> {
    op: Op,
    pub(super) ty: Type,
    weights: Weights<'a>,
    image: Ranges,
    start: Ranges,
    /// Whether the sum starts from a known number in each channel, which can take in more.
    has_bias: bool,
}

pub(super) struct Weights<'a> {
    ctx: &'a Context,
    dense: &'a Dense,
    zero_point: i64,
    /// The loop along each dimension, and its length.
    loops: Vec<usize>,
    sizes: Vec<usize>,
    /// The dimension of the output's channels. The sum runs along the other long ones.
    channel: usize,
}

/// The elements of a constant of signed integers.
pub(super) fn integers<'a>(ctx: &Context, dense: &'a Dense) -> impl Iterator<Item = i64> + use<'a> {
    let bits = ctx.shape(dense.ty).and_then(|shape| ctx.bit_width(shape.1)).unwrap_or(64);
    let unused = u64::BITS.saturating_sub(bits);
    dense.elements(ctx).map(move |bits| (bits << unused) as i64 >> unused)
}

impl Product<'_> {
    /// Calls `visit` with the indices of each weight, and the range of its products.
    fn each_term(&self, mut visit: impl FnMut(&[usize], Range)) {
        let Weights { ctx, dense, zero_point, ref sizes, .. } = self.weights;
        let mut point = vec![0; sizes.len()];
        for weight in integers(ctx, dense) {
            let image = repeated(&self.image.each, self.image.along.map_or(0, |it| point[it]));
            let term =
                weight.checked_sub(zero_point).and_then(|it| image.times(Range::exactly(it)));
            visit(&point, term.unwrap_or(Range::ANY));
            for (index, size) in point.iter_mut().zip(sizes).rev() {
                *index = if *index + 1 < *size { *index + 1 } else { 0 };
                if *index != 0 {
                    break;
                }
            }
        }
    }

    fn member(&self, dimension: usize) -> Member {
        Member::Loop(self.op, self.weights.loops[dimension])
    }

    /// The loop along the output's channels.
    pub(super) fn channel_loop(&self) -> usize {
        self.weights.loops[self.weights.channel]
    }

    fn starts(&self) -> Vec<Range> {
        let channels = 0..self.weights.sizes[self.weights.channel];
        channels.map(|channel| repeated(&self.start.each, channel)).collect()
    }

    /// Those of the sums, along a loop.
    fn ranges(&self) -> Ranges {
        let mut each = self.starts();
        self.each_term(|point, term| {
            let sum = &mut each[point[self.weights.channel]];
            *sum = sum.plus(term).unwrap_or(Range::ANY);
        });
        let whole = Range::of(self.ty);
        each.iter_mut().filter(|sum| !sum.is_within(whole)).for_each(|sum| *sum = whole);
        Ranges { along: Some(self.channel_loop()), each }
    }

    /// The dimensions of the weights that the sum runs along, if their axes have several channels.
    pub(super) fn summed_axes(&self, axes: &Axes) -> Vec<(usize, Axis)> {
        let summed = (0..self.weights.loops.len()).filter(|&it| it != self.weights.channel);
        let with_axes = summed.filter_map(|it| Some((it, axes.of(self.member(it))?)));
        with_axes
            .filter(|&(it, axis)| self.weights.sizes[it] > 1 && axes.channels(axis) > 1)
            .collect()
    }

    /// Marks the channels along `dimension` that the outputs which stay cannot do without.
    pub(super) fn mark_needed(&self, dimension: usize, choice: &Choice, needed: &mut [bool]) {
        let outputs = choice.mask(self.member(self.weights.channel)).unwrap_or(&[true]);
        self.each_term(|point, term| {
            let is_known = term.single().is_some_and(|term| term == 0 || self.has_bias);
            if !is_known && repeated(outputs, point[self.weights.channel]) {
                needed[point[dimension] % needed.len()] = true;
            }
        });
    }

    /// The bias of each output that stays, with what the channels that go gave to it, unless that
    /// is nothing. It wraps as the sum does.
    pub(super) fn new_biases(&self, choice: &Choice) -> Option<Vec<i64>> {
        let masks: Vec<&[bool]> = (0..self.weights.loops.len())
            .map(|dimension| choice.mask(self.member(dimension)).unwrap_or(&[true]))
            .collect();
        let (channel, mut is_changed) = (self.weights.channel, false);
        let mut biases: Vec<i64> = self.starts().iter().map(|start| start.low).collect();
        self.each_term(|point, term| {
            let stays = |dimension: usize| repeated(masks[dimension], point[dimension]);
            if term.low != 0 && stays(channel) && !(0..point.len()).all(stays) {
                biases[point[channel]] = biases[point[channel]].wrapping_add(term.low);
                is_changed = true;
            }
        });
        let kept = biases.into_iter().enumerate().filter(|&(at, _)| repeated(masks[channel], at));
        is_changed.then(|| kept.map(|(_, bias)| bias).collect())
    }
}

impl<'a> Survey<'a> {
    /// The products among `ops`, which are in order. It follows the ranges from each op to the next.
    pub(super) fn products(&self, ops: &[Op]) -> Products<'a> {
        let (mut known, mut products) = (Known::default(), Products::default());
        for &op in ops {
            let Some(result) = self.at.body.results(op).next() else { continue };
            let ranges = match self.graph.generics.get(&op) {
                Some(generic) => match self.product(&known, generic) {
                    Some(product) => Some(products.entry(op).or_insert(product).ranges()),
                    None => self.result_ranges(&known, generic),
                }
                .map(|ranges| ranges.in_tensor(&generic.structure.maps[generic.structure.inputs])),
                None => self.view(result).map(|view| self.view_ranges(&known, result, &view)),
            };
            known.extend(ranges.map(|ranges| (result, ranges)));
        }
        products
    }

    fn product(&self, known: &Known, generic: &Generic) -> Option<Product<'a>> {
        let (image, weights) = self.factors(generic)?;
        let start = self.operand_ranges(known, generic, generic.structure.inputs);
        let is_by_channel = start.along == Some(weights.loops[weights.channel]);
        let start = start.moved(is_by_channel.then_some(weights.channel), start.each.len());
        Some(Product {
            op: generic.op,
            ty: self.at.ty(image),
            image: self
                .trace(known, generic, image)
                .in_tensor(&dims(weights.loops.iter().copied())),
            has_bias: start.each.iter().all(|range| range.single().is_some()),
            start,
            weights,
        })
    }

    /// The factors in the body of `generic`, if it is a product.
    pub(super) fn factors(&self, generic: &Generic) -> Option<(Value, Weights<'a>)> {
        let body = &*self.at.body;
        let (step, term) = self.last_step(generic).filter(|_| !generic.is_pinned)?;
        let &[left, right] = self.operands_of(term, arith::MULI)? else { return None };
        let with = |image, weights| Some((image, self.weights(generic, weights)?));
        let is_sum = body.kind(step) == arith::ADDI && !generic.reductions.is_empty();
        with(left, right).or_else(|| with(right, left)).filter(|_| is_sum)
    }

    /// What `value` is made from, if an op of this kind gives it.
    fn operands_of(&self, value: Value, kind: OpKind) -> Option<&[Value]> {
        let body = &*self.at.body;
        body.defining_op(value).filter(|&op| body.kind(op) == kind).map(|op| body.operands(op))
    }

    fn weights(&self, generic: &Generic, factor: Value) -> Option<Weights<'a>> {
        let (ctx, body) = (self.at.ctx, &*self.at.body);
        let operand_of = |value| {
            let narrow = self.operands_of(value, arith::EXTSI).map_or(value, |it| it[0]);
            let args = &body.args(generic.body)[..generic.structure.inputs];
            args.iter().position(|&arg| arg == narrow).filter(|_| is_followed(body.ty(narrow)))
        };
        let (operand, zero_point) = match self.operands_of(factor, arith::SUBI) {
            Some(&[wide, zero_point]) => {
                let number = || body.fold_int(ctx, generic.operands[operand_of(zero_point)?]);
                (operand_of(wide)?, body.fold_int(ctx, zero_point).or_else(number)?)
            }
            _ => (operand_of(factor)?, 0),
        };
        let dense = self.source(generic.operands[operand])?.dense;
        let loops: Vec<usize> =
            generic.structure.maps[operand].iter().map(loop_of).collect::<Option<_>>()?;
        let sizes: Vec<usize> = loops.iter().map(|&it| period(generic.lengths[it])).collect();
        let is_parallel = |&at: &usize| generic.parallel.contains(&loops[at]);
        let channel = (0..loops.len()).filter(is_parallel).max_by_key(|&at| sizes[at])?;
        // Each output takes every weight of its channel once.
        let lengths: Vec<_> = (generic.reductions.iter().chain([&loops[channel]]))
            .map(|&it| generic.lengths[it])
            .collect();
        let weights = count(self.graph.sizes(generic.operands[operand])).filter(|&it| it > 0)?;
        let is_each_once = count(&lengths) == Some(weights)
            && generic.reductions.iter().all(|it| loops.contains(it));
        is_each_once.then_some(Weights { ctx, dense, zero_point, loops, sizes, channel })
    }
}
