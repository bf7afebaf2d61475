//! Works out, for each channel, the range of every integer around the sum, and folds those that
//! are known. The range of the sum comes from the channel's own weights.

use cranelift_entity::SecondaryMap;
use plainc_ir::range::{self, Range};
use plainc_ir::{Context, Dense, Scalar, Sign, Type};

use super::graph::{Kind, NodeId};
use super::requantise::requantise;
use super::{Contraction, bits_at, offsets, turns, without};
use crate::ArrayId;

/// The range of each integer in each channel. Other numbers have none.
pub(super) type Ranges = SecondaryMap<NodeId, Vec<Range>>;

fn is_analysed(ty: Type) -> bool {
    matches!(ty, Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64)
}

impl Contraction<'_> {
    /// Simplifies all around a sum of integers, and gives a range that holds it in every channel.
    /// The image gets this `zero_point`, if it can.
    pub(super) fn fold_integers<'d>(
        &mut self,
        ctx: &Context,
        zero_point: i64,
        contents: &dyn Fn(ArrayId) -> Option<&'d Dense>,
    ) -> Range {
        self.fold_zero_point(ctx, zero_point);
        let sums = self.sum_ranges(ctx);
        let all = sums.iter().copied().reduce(Range::union).unwrap_or(Range::ANY);
        if self.graph[self.sum].ty == Type::I64 && all.is_within(Range::of(Type::I32)) {
            self.wrap_sum(Type::I32, |graph, sum| {
                graph.apply(Scalar::IntResize(Sign::Signed), &[sum], Type::I64)
            });
        }
        let ranges = self.fold(ctx, &sums, contents);
        requantise(ctx, &mut self.graph, self.result, &ranges);
        all
    }

    /// Calls `visit` with the weights of each channel in turn, if they are constant.
    pub(super) fn each_channel<T>(
        &self,
        ctx: &Context,
        mut visit: impl FnMut(&[i64]) -> T,
    ) -> Option<Vec<T>> {
        let weights = &self.factors[1];
        let (dense, offset) = (weights.contents?, weights.element.offset());
        let (taps, size) = (offsets(&offset, &self.reduction), ctx.byte_size(weights.stored)?);
        let is_float = !ctx.is_integer(weights.stored);
        let channel = |start: i64| {
            let bits = taps.iter().map(|tap| bits_at(dense, size, offset.constant + start + tap));
            visit(&Vec::from_iter(
                bits.map(|bits| if is_float { bits } else { weights.value_of(ctx, bits) }),
            ))
        };
        Some(offsets(&offset, &self.channels).into_iter().map(channel).collect())
    }

    /// Gives the image the zero point `wanted`: `sum((x - z) * w) = sum(x * w) - z * sum(w)`.
    fn fold_zero_point(&mut self, ctx: &Context, wanted: i64) {
        let (zero_point, ty) = (self.factors[0].zero_point - wanted, self.graph[self.sum].ty);
        let fits = self.factors[0].stored == Type::I8 || !self.factors[0].is_unsigned;
        let excess = |weights: &[i64]| {
            ctx.wrap_int(weights.iter().sum::<i64>().wrapping_mul(-zero_point), ty)
        };
        if zero_point != 0
            && fits
            && let Some(excess) = self.each_channel(ctx, excess)
        {
            self.factors[0].zero_point = wanted;
            let excess = self.graph.known(ctx, excess, ty);
            self.wrap_sum(ty, |graph, sum| graph.apply(Scalar::Add, &[sum, excess], ty));
        }
    }

    /// Makes the sum one of type `ty`, from which `old` works out what it was.
    fn wrap_sum(&mut self, ty: Type, old: impl FnOnce(&mut super::Graph, NodeId) -> NodeId) {
        let sum = self.graph.add(Kind::Sum, &[], ty);
        let old = old(&mut self.graph, sum);
        self.graph.0[self.sum] = self.graph[old].clone();
        self.sum = sum;
    }

    /// For each channel, a range that holds the sum of any of its products, before it wraps.
    fn sum_ranges(&self, ctx: &Context) -> Vec<Range> {
        let [image, weights] = self.factors.each_ref().map(|factor| factor.range(ctx));
        let add = |sum: Range, weight: Range, count| {
            let product = image.times(weight)?.union(Range::exactly(0));
            sum.plus(product.times(Range::exactly(count))?)
        };
        let known = self.each_channel(ctx, |weights| {
            let by_sign =
                [i64::min, i64::max].map(|side| weights.iter().map(|&it| side(it, 0)).sum());
            by_sign
                .into_iter()
                .try_fold(Range::exactly(0), |sum, total| add(sum, Range::exactly(total), 1))
        });
        let any = || {
            vec![
                add(Range::exactly(0), weights, turns(&self.reduction));
                turns(&self.channels) as usize
            ]
        };
        known.unwrap_or_else(any).into_iter().map(|range| range.unwrap_or(Range::ANY)).collect()
    }

    /// Folds and simplifies the integers that the result is made from, and gives their ranges.
    fn fold<'d>(
        &mut self,
        ctx: &Context,
        sums: &[Range],
        contents: &dyn Fn(ArrayId) -> Option<&'d Dense>,
    ) -> Ranges {
        let (mut ranges, mut same) = (Ranges::new(), SecondaryMap::<NodeId, Option<NodeId>>::new());
        for id in self.graph.needed([self.result]) {
            self.graph.0[id].operands.iter_mut().for_each(|it| *it = same[*it].unwrap_or(*it));
            if !is_analysed(self.graph[id].ty) {
                continue;
            }
            self.simplify(ctx, id, &mut ranges, sums.len());
            let loaded = self.loaded(ctx, id, contents);
            let outcomes = (0..sums.len()).map(|channel| match &loaded {
                Some(values) => (Range::exactly(values[channel]), false),
                None => self.outcome(ctx, id, &ranges, channel, sums[channel]),
            });
            let (found, plain): (Vec<Range>, Vec<bool>) = outcomes.unzip();
            let node = &mut self.graph.0[id];
            if let Kind::Apply(_, freedom) = &mut node.kind {
                freedom.is_plain = plain.iter().all(|&it| it);
            }
            if let Some(values) = found.iter().map(|range| range.single()).collect() {
                (node.kind, node.operands) =
                    (Kind::known(ctx, values, node.ty), Default::default());
            }
            ranges[id] = found;
            same[id] = self.identity(ctx, id, &ranges);
        }
        self.result = same[self.result].unwrap_or(self.result);
        ranges
    }

    /// The value of `id` in each channel, if it is read from a constant by channel.
    fn loaded<'d>(
        &self,
        ctx: &Context,
        id: NodeId,
        contents: &dyn Fn(ArrayId) -> Option<&'d Dense>,
    ) -> Option<Vec<i64>> {
        let node = &self.graph[id];
        let Kind::Load(element, _) = &node.kind else { return None };
        let (dense, offset) =
            (contents(element.array).filter(|_| node.operands.is_empty())?, element.offset());
        let (start, size) =
            (without(&offset, &self.channels).as_constant()?, ctx.byte_size(node.ty)?);
        let value = |at: i64| ctx.wrap_int(bits_at(dense, size, start + at), node.ty);
        Some(offsets(&offset, &self.channels).into_iter().map(value).collect())
    }

    /// The range of `id` in one channel, and whether it is worked out without wrapping.
    fn outcome(
        &self,
        ctx: &Context,
        id: NodeId,
        ranges: &Ranges,
        channel: usize,
        sum: Range,
    ) -> (Range, bool) {
        let node = &self.graph[id];
        let whole = if node.ty == Type::I1 { Range::new(0, 1) } else { Range::of(node.ty) };
        let operands = node.operands.iter().map(|&it| ranges[it].get(channel).copied());
        let Some(operands) = operands.collect::<Option<smallvec::SmallVec<[Range; 3]>>>() else {
            return (whole, false);
        };
        let from = node.operands.first().map_or(node.ty, |&it| self.graph[it].ty);
        match (&node.kind, &operands[..]) {
            (Kind::Sum, _) if sum.is_within(whole) => (sum, false),
            (Kind::Select, &[test, yes, no]) => (
                test.single().map_or(yes.union(no), |holds| if holds != 0 { yes } else { no }),
                false,
            ),
            (Kind::Apply(..), _) if from == Type::I1 => (whole, false),
            (&Kind::Apply(operation, _), _) if range::is_test(operation) => {
                (range::apply(operation, &operands, from).range, false)
            }
            (Kind::Apply(..), _) if node.ty == Type::I1 => (whole, false),
            (&Kind::Apply(Scalar::IntResize(sign), _), &[given]) => {
                let range = range::resize(given, sign, from, node.ty);
                (range, range == given && (sign == Sign::Signed || given.is_natural()))
            }
            (&Kind::Apply(operation, _), _) => {
                let outcome = range::apply(operation, &operands, node.ty);
                (outcome.range, outcome.plain)
            }
            _ => (self.graph.int_in(ctx, id, channel).map_or(whole, Range::exactly), false),
        }
    }

    /// Makes `x - a` into `x + -a`, and `(x + a) + b` into `x + (a + b)`, with the known one last.
    fn simplify(&mut self, ctx: &Context, id: NodeId, ranges: &mut Ranges, channels: usize) {
        let known = |id| {
            (0..channels)
                .map(|channel| self.graph.int_in(ctx, id, channel))
                .collect::<Option<Vec<_>>>()
        };
        let (mut value, mut added) = match self.graph.applied(id) {
            Some((Scalar::Add, &[a, b])) if let Some(added) = known(b) => (a, added),
            Some((Scalar::Add, &[a, b])) if let Some(added) = known(a) => (b, added),
            Some((Scalar::Sub, &[a, b])) if let Some(taken) = known(b) => {
                (a, taken.into_iter().map(i64::wrapping_neg).collect())
            }
            _ => return,
        };
        if let Some((Scalar::Add, &[inner, earlier])) = self.graph.applied(value)
            && let Some(earlier) = known(earlier)
        {
            added.iter_mut().zip(earlier).for_each(|(sum, part)| *sum = sum.wrapping_add(part));
            value = inner;
        }
        let ty = self.graph[id].ty;
        added.iter_mut().for_each(|sum| *sum = ctx.wrap_int(*sum, ty));
        let offset = self.graph.known(ctx, added.clone(), ty);
        ranges[offset] = added.into_iter().map(Range::exactly).collect();
        let sum = self.graph.apply(Scalar::Add, &[value, offset], ty);
        self.graph.0[id] = self.graph[sum].clone();
    }

    /// The operand that `id` always equals, if there is one.
    fn identity(&self, ctx: &Context, id: NodeId, ranges: &Ranges) -> Option<NodeId> {
        use plainc_ir::Sign::Signed;
        let is_below = |a: NodeId, b: NodeId| {
            !ranges[a].is_empty() && ranges[a].iter().zip(&ranges[b]).all(|(a, b)| a.high <= b.low)
        };
        match (&self.graph[id].kind, &self.graph[id].operands[..]) {
            (Kind::Select, &[test, yes, no]) => {
                self.graph.int(ctx, test).map(|holds| if holds != 0 { yes } else { no })
            }
            (Kind::Apply(Scalar::Add, _), &[a, b]) if self.graph.int(ctx, b) == Some(0) => Some(a),
            (Kind::Apply(Scalar::Max(Signed), _), &[a, b]) if is_below(b, a) => Some(a),
            (Kind::Apply(Scalar::Min(Signed), _), &[a, b]) if is_below(a, b) => Some(a),
            (Kind::Apply(Scalar::IntResize(Signed), _), &[a]) => {
                let (Scalar::IntResize(_), &[first]) = self.graph.applied(a)? else { return None };
                // A scale is known by the change to 32 bits that ends it.
                (self.graph.is_plain(a)
                    && self.graph[first].ty == self.graph[id].ty
                    && self.graph[id].ty != Type::I64)
                    .then_some(first)
            }
            _ => None,
        }
    }
}
