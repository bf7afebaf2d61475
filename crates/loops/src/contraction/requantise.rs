//! Rewrites `(value * multiplier + rounding) >> shift`, in 64 bits, as the upper half of one
//! multiply-add and a 32-bit shift, which every target does quickly.
//!
//! The bias before it and the zero point after it become part of what is added. Rounding that
//! depends on the value's sign costs one more addition, unless a clamp hides the difference.

use cranelift_entity::SecondaryMap;
use plainc_ir::range::Range;
use plainc_ir::{Context, Relation, Scalar, Sign, Type};

use super::fold::Ranges;
use super::graph::{Graph, Kind, NodeId};
use crate::Freedom;

/// The bits in half of the product.
const HALF: u32 = i32::BITS;

/// How many operations may stand between the value and the shift.
const MAX_DEPTH: usize = 8;

pub(super) fn requantise(ctx: &Context, graph: &mut Graph, result: NodeId, ranges: &Ranges) {
    let users_first = Vec::from_iter(graph.needed([result]).into_iter().rev());
    let floors = floors(ctx, graph, &users_first);
    for id in users_first {
        let mut rewriter = Rewriter { ctx, graph, ranges };
        if let Some(new) = rewriter.rewrite(id, &floors) {
            graph.0[id] = graph[new].clone();
        }
    }
}

/// For each number, the value up to which its users cannot tell its values apart.
fn floors(ctx: &Context, graph: &Graph, users_first: &[NodeId]) -> SecondaryMap<NodeId, i64> {
    let mut floors = SecondaryMap::with_default(i64::MAX);
    users_first.first().into_iter().for_each(|&result| floors[result] = i64::MIN);
    for &id in users_first {
        let floor: i64 = floors[id];
        let passed = match graph.applied(id) {
            Some((Scalar::Max(Sign::Signed), &[_, bound])) => {
                graph.int(ctx, bound).map(|it| it.max(floor))
            }
            Some((Scalar::Min(Sign::Signed), _)) => Some(floor),
            Some((Scalar::IntResize(_), _)) if graph.is_plain(id) => Some(floor),
            Some((Scalar::Add, &[_, added])) if graph.is_plain(id) && floor > i64::MIN => {
                graph.int(ctx, added).and_then(|added| floor.checked_sub(added))
            }
            _ => None,
        };
        for (position, &operand) in graph[id].operands.iter().enumerate() {
            let floor = passed.filter(|_| position == 0).unwrap_or(i64::MIN);
            floors[operand] = floors[operand].min(floor);
        }
    }
    floors
}

/// `(value * multiplier + added) >> shift` in one channel.
#[derive(Clone, Copy)]
struct Scale {
    multiplier: i128,
    added: i128,
    /// How much less is added to a negative value.
    nudge: i128,
    shift: u32,
    /// The range of the value.
    values: Range,
}

impl Scale {
    fn constant(result: i128) -> Self {
        Self {
            multiplier: 0,
            added: result << HALF,
            nudge: 0,
            shift: HALF,
            values: Range::exactly(0),
        }
    }

    /// The same of a value that is `places` bits further left.
    fn widened(self, places: u32) -> Option<Self> {
        if self.multiplier == 0 {
            return Some(self);
        }
        let values = self
            .values
            .times(Range::exactly(1 << places))
            .filter(|it| it.is_within(Range::of(Type::I32)))?;
        let (added, nudge) =
            (self.added.checked_mul(1 << places)?, self.nudge.checked_mul(1 << places)?);
        Some(Self { added, nudge, shift: self.shift + places, values, ..self })
    }

    fn fits(self) -> bool {
        let ends = [self.values.low, self.values.high]
            .map(|value| i128::from(value) * self.multiplier + self.added);
        let sums = ends.into_iter().flat_map(|sum| [sum, sum - self.nudge]).chain([self.added]);
        i32::try_from(self.multiplier).is_ok()
            && self.nudge % (1 << HALF) == 0
            && sums.into_iter().all(|sum| i64::try_from(sum).is_ok())
    }
}

struct Rewriter<'a> {
    ctx: &'a Context,
    graph: &'a mut Graph,
    ranges: &'a Ranges,
}

impl Rewriter<'_> {
    /// What can stand for `id`, if it is a scaled value, perhaps with a known number added.
    fn rewrite(&mut self, id: NodeId, floors: &SecondaryMap<NodeId, i64>) -> Option<NodeId> {
        let (scaled, after) = match self.graph.applied(id)? {
            (Scalar::Add, &[scaled, after]) => (scaled, Some(after)),
            _ => (id, None),
        };
        let (Scalar::IntResize(_), &[shifted]) = self.graph.applied(scaled)? else { return None };
        let (Scalar::Shr(Sign::Signed), &[sum, shift]) = self.graph.applied(shifted)? else {
            return None;
        };
        (self.graph[id].ty == Type::I32 && self.graph[sum].ty == Type::I64).then_some(())?;
        let mut value = None;
        let scales = (0..self.ranges[id].len()).map(|channel| {
            let after = after.map_or(Some(0), |after| self.known(after, channel))?;
            if let Some(result) = self.ranges[scaled][channel].single() {
                return Some(Scale::constant(i128::from(result) + after));
            }
            let shift =
                u32::try_from(self.known(shift, channel)?).ok().filter(|&it| it < i64::BITS)?;
            let (multiplier, added) = self.line(sum, channel, false, &mut value, MAX_DEPTH)?;
            let (_, lowered) = self
                .line(sum, channel, true, &mut value, MAX_DEPTH)
                .filter(|it| it.0 == multiplier)?;
            let values = self.ranges[value?][channel];
            let is_hidden = multiplier >= 0
                && self.graph.is_plain(scaled)
                && (added.max(lowered) - multiplier) >> shift <= floors[scaled].into();
            let nudge = if is_hidden || values.is_natural() { 0 } else { added - lowered };
            Some(Scale { multiplier, added: added + (after << shift), nudge, shift, values })
        });
        let mut scales = scales.collect::<Option<Vec<_>>>()?;
        let mut value = value?;
        if scales.iter().all(|scale| scale.nudge == 0) {
            value = self.without_bias(value, &mut scales).unwrap_or(value);
        }
        if scales.iter().all(|it| it.nudge == 0 && it.multiplier % (1 << it.shift) == 0) {
            return Some(self.exact(value, &scales));
        }
        let needs = |scale: &Scale| HALF.saturating_sub(scale.shift).max((scale.nudge != 0).into());
        let places = scales.iter().map(needs).max().filter(|&places| places < HALF - 1)?;
        let scales = scales.iter().map(|scale| scale.widened(places).filter(|it| it.fits()));
        Some(self.upper_half(value, places, &scales.collect::<Option<Vec<_>>>()?))
    }

    fn known(&self, id: NodeId, channel: usize) -> Option<i128> {
        self.ranges[id].get(channel)?.single().map(i128::from)
    }

    /// The multiplier and what is added, if the `i64` at `id` is linear in one `value` of this sign.
    fn line(
        &self,
        id: NodeId,
        channel: usize,
        is_negative: bool,
        value: &mut Option<NodeId>,
        depth: usize,
    ) -> Option<(i128, i128)> {
        if let Some(known) = self.known(id, channel) {
            return Some((0, known));
        }
        let depth = depth.checked_sub(1)?;
        let mut part = |id| self.line(id, channel, is_negative, value, depth);
        let fits = |(multiplier, added)| {
            Some((i64::try_from(multiplier).ok()?.into(), i64::try_from(added).ok()?.into()))
        };
        match (&self.graph[id].kind, &self.graph[id].operands[..]) {
            (Kind::Apply(Scalar::Add, _), &[a, b]) if self.graph.is_plain(id) => {
                let (a, b) = (part(a)?, part(b)?);
                fits((a.0 + b.0, a.1 + b.1))
            }
            (Kind::Apply(Scalar::Mul, _), &[a, b]) if self.graph.is_plain(id) => {
                let (factor, other) = self
                    .known(b, channel)
                    .map(|it| (it, a))
                    .or(self.known(a, channel).map(|it| (it, b)))?;
                (*value.get_or_insert(self.narrowest(other)) == self.narrowest(other))
                    .then_some(())?;
                let values = self.ranges[other][channel];
                values.is_within(Range::of(Type::I32)).then_some((factor, 0))
            }
            (Kind::Apply(Scalar::IntResize(_), _), &[narrow]) if self.graph.is_plain(id) => {
                part(narrow)
            }
            (Kind::Select, &[test, yes, no]) => {
                let holds = match (self.known(test, channel), self.graph.applied(test)) {
                    (Some(known), _) => known != 0,
                    (
                        _,
                        Some((
                            Scalar::Compare(relation @ (Relation::Lt | Relation::Ge), Sign::Signed),
                            &[tested, zero],
                        )),
                    ) if self.known(zero, channel) == Some(0) => {
                        (*value.get_or_insert(self.narrowest(tested)) == self.narrowest(tested))
                            .then_some(())?;
                        is_negative == (relation == Relation::Lt)
                    }
                    _ => return None,
                };
                self.line(if holds { yes } else { no }, channel, is_negative, value, depth)
            }
            _ => None,
        }
    }

    /// The `i32` that `id` is widened from, or else itself.
    fn narrowest(&self, id: NodeId) -> NodeId {
        match self.graph.applied(id) {
            Some((Scalar::IntResize(_), &[narrow]))
                if self.graph.is_plain(id) && self.graph[narrow].ty == Type::I32 =>
            {
                narrow
            }
            _ => id,
        }
    }

    /// `x` of `x + bias`, with the bias moved into `scales`.
    fn without_bias(&self, value: NodeId, scales: &mut [Scale]) -> Option<NodeId> {
        let (Scalar::Add, &[inner, bias]) = self.graph.applied(value)? else { return None };
        let biases = (0..scales.len())
            .map(|channel| self.known(bias, channel))
            .collect::<Option<Vec<_>>>()?;
        let ranges = &self.ranges[inner];
        (self.graph.is_plain(value) && ranges.iter().all(|it| it.is_within(Range::of(Type::I32))))
            .then_some(())?;
        for ((scale, bias), &values) in scales.iter_mut().zip(biases).zip(ranges) {
            (scale.added, scale.values) = (scale.added + bias * scale.multiplier, values);
        }
        Some(self.narrowest(inner))
    }

    /// What `of` makes of each channel's scale, cut to 32 bits.
    fn table(&mut self, scales: &[Scale], of: impl Fn(&Scale) -> i128) -> NodeId {
        self.graph.known(
            self.ctx,
            scales.iter().map(|scale| (of(scale) as i32).into()).collect(),
            Type::I32,
        )
    }

    /// `operation` on two `i32`, unless the second is `neutral`.
    fn apply(
        &mut self,
        operation: Scalar,
        operands: [NodeId; 2],
        neutral: i64,
        is_plain: bool,
    ) -> NodeId {
        match self.graph.int(self.ctx, operands[1]) == Some(neutral) {
            true => operands[0],
            false => self.graph.add(
                Kind::Apply(operation, Freedom { is_plain, ..Freedom::default() }),
                &operands,
                Type::I32,
            ),
        }
    }

    /// `value`, which fits, as an `i32`.
    fn narrowed(&mut self, value: NodeId) -> NodeId {
        let resize = Kind::Apply(
            Scalar::IntResize(Sign::Signed),
            Freedom { is_plain: true, ..Freedom::default() },
        );
        if self.graph[value].ty == Type::I32 {
            value
        } else {
            self.graph.add(resize, &[value], Type::I32)
        }
    }

    /// A scale whose shift loses no bit of the product.
    fn exact(&mut self, value: NodeId, scales: &[Scale]) -> NodeId {
        let (value, factor) =
            (self.narrowed(value), self.table(scales, |it| it.multiplier >> it.shift));
        let product = self.apply(Scalar::Mul, [value, factor], 1, false);
        let added = self.table(scales, |it| it.added >> it.shift);
        self.apply(Scalar::Add, [product, added], 0, false)
    }

    fn upper_half(&mut self, value: NodeId, places: u32, scales: &[Scale]) -> NodeId {
        let (value, power) = (self.narrowed(value), self.table(scales, |_| 1 << places));
        let operands = [
            self.apply(Scalar::Mul, [value, power], 1, false),
            self.table(scales, |it| it.multiplier),
            self.table(scales, |it| it.added),
            self.table(scales, |it| it.added >> HALF),
        ];
        let mut upper = self.graph.add(Kind::UpperHalf, &operands, Type::I32);
        if scales.iter().any(|scale| scale.nudge != 0) {
            let top = self.table(scales, |_| (HALF - 1).into());
            let sign = self.apply(Scalar::Shr(Sign::Signed), [value, top], 0, true);
            let mask = self.table(scales, |it| -(it.nudge >> HALF));
            let nudge = self.apply(Scalar::And, [sign, mask], -1, false);
            upper = self.apply(Scalar::Add, [upper, nudge], 0, false);
        }
        let rest = self.table(scales, |it| (it.shift - HALF).min(HALF - 1).into());
        self.apply(Scalar::Shr(Sign::Signed), [upper, rest], 0, true)
    }
}
