//! The integer range analysis: intervals, and what operations and counted loops make of them.
//!
//! Each dialect walks its own ops, and asks [`apply`], [`resize`] and [`Counter::inside`] about
//! one at a time. Integers are always read as signed.

#[cfg(test)]
mod tests;

use crate::{Relation, Scalar, Sign, Type};

/// The integers from `low` to `high`, both included. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Range {
    /// The least of them.
    pub low: i64,
    /// The greatest of them.
    pub high: i64,
}

/// How many bits an integer has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// From 1 to 64.
    Bits(u32),
    /// 32 or 64, as the target has it. A range holds on both: a bound that does not fit in 32 bits
    /// stands for the number that is as far from the target's own limit as it is from `i64`'s.
    Index,
}

/// What is known of the result of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// The values that it can have.
    pub range: Range,
    /// C's own operator gives the result: nothing wraps, is masked or can fail.
    pub plain: bool,
}

/// The loop `for (i = start; i RELATION bound; i += step)`.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// The first value of the counter.
    pub start: Range,
    /// What the counter is compared with.
    pub bound: Range,
    /// What is added after each turn.
    pub step: Range,
    /// The test under which the body runs.
    pub relation: Relation,
    /// How the test reads its operands.
    pub sign: Sign,
}

impl From<Type> for Width {
    /// The width of `index`, or of an integer type that C has.
    fn from(ty: Type) -> Self {
        match ty {
            Type::INDEX => Self::Index,
            Type::I1 => Self::Bits(1),
            Type::I8 | Type::U8 => Self::Bits(8),
            Type::I16 | Type::U16 => Self::Bits(16),
            Type::I32 | Type::U32 => Self::Bits(32),
            _ => Self::Bits(64),
        }
    }
}

impl Width {
    /// The most bits that any target gives it.
    fn most(self) -> u32 {
        if let Self::Bits(bits) = self { bits.clamp(1, 64) } else { 64 }
    }

    /// What `on` finds on every target. It is given the bits, and a way to read a range there.
    fn on_targets(
        self,
        on: impl Fn(u32, fn(Range) -> Range) -> Option<Outcome>,
    ) -> Option<Outcome> {
        let wide = on(self.most(), |range| range)?;
        if self != Self::Index {
            return Some(wide);
        }
        let narrow = on(32, Range::on_narrow_target)?;
        let range = Range::on_both_targets(wide.range, narrow.range);
        Some(Outcome { range, plain: wide.plain && narrow.plain })
    }
}

/// How much further out the limits of `i64` are than those of `i32`.
const LIMITS_APART: i64 = i64::MAX - i32::MAX as i64;

impl Range {
    /// Every `i64`.
    pub const ANY: Self = Self::new(i64::MIN, i64::MAX);
    /// Every `i64` or `index` that is not negative.
    pub const NATURAL: Self = Self::new(0, i64::MAX);
    const BOOLEAN: Self = Self::new(0, 1);
    const NARROW: Self = Self::new(i32::MIN as i64, i32::MAX as i64);

    /// The integers from `low` to `high`, which must be in that order.
    pub const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    /// One integer.
    pub const fn exactly(value: i64) -> Self {
        Self::new(value, value)
    }

    /// The range of a constant. An `index` that does not fit in 32 bits differs between targets.
    pub fn constant(value: i64, width: impl Into<Width>) -> Self {
        let is_portable = width.into() != Width::Index || Self::NARROW.contains(value);
        if is_portable { Self::exactly(value) } else { Self::ANY }
    }

    /// Every integer of this width.
    pub fn of(width: impl Into<Width>) -> Self {
        Self::of_bits(width.into().most(), Sign::Signed)
    }

    /// Every number of this many bits. An unsigned one has fewer than 64.
    pub fn of_bits(bits: u32, sign: Sign) -> Self {
        match sign {
            Sign::Signed => Self::new(i64::MIN >> (64 - bits), i64::MAX >> (64 - bits)),
            Sign::Unsigned => Self::new(0, i64::MAX >> (63 - bits)),
        }
    }

    /// The only value, if there is just one.
    pub fn single(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    /// Whether `value` is among them.
    pub fn contains(self, value: i64) -> bool {
        self.low <= value && value <= self.high
    }

    /// Whether none of them is negative.
    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    /// Whether `other` has all of them.
    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    /// The least range that has both.
    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// What both have, if anything.
    pub fn intersection(self, other: Self) -> Option<Self> {
        Some(Self::new(self.low.max(other.low), self.high.min(other.high)))
            .filter(|both| both.low <= both.high)
    }

    /// The sums, unless one overflows.
    pub fn plus(self, other: Self) -> Option<Self> {
        Some(Self::new(self.low.checked_add(other.low)?, self.high.checked_add(other.high)?))
    }

    /// The products, unless one overflows.
    pub fn times(self, other: Self) -> Option<Self> {
        self.corners(other, i64::checked_mul)
    }

    /// The results of an operation that is monotonic in each operand.
    fn corners(self, other: Self, apply: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let row = |left| {
            let (first, last) = (apply(left, other.low)?, apply(left, other.high)?);
            Some(Self::new(first.min(last), first.max(last)))
        };
        Some(row(self.low)?.union(row(self.high)?))
    }

    /// Whether these numbers, read with `sign`, have the values that the range gives them.
    fn reads_as(self, sign: Sign) -> bool {
        sign == Sign::Signed || self.is_natural()
    }

    /// What this range of an `index` means where that has 32 bits.
    fn on_narrow_target(self) -> Self {
        let bound = |bound: i64| match Self::NARROW.contains(bound) {
            true => bound,
            false => bound - LIMITS_APART * bound.signum(),
        };
        let range = Self::new(bound(self.low), bound(self.high));
        if range.low <= range.high && range.is_within(Self::NARROW) { range } else { Self::NARROW }
    }

    /// The range of an `index` that is in `wide` on 64 bits, and in `narrow` on 32.
    fn on_both_targets(wide: Self, narrow: Self) -> Self {
        let Self { mut low, mut high } = wide.union(narrow);
        if low < Self::NARROW.low {
            low = low.min(narrow.low - LIMITS_APART);
        }
        if high > Self::NARROW.high {
            high = high.max(narrow.high + LIMITS_APART);
        }
        Self::new(low, high)
    }
}

/// Whether `ty` is one of the VM's two integer types.
pub fn is_integer(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64)
}

/// Whether `operation` gives 0 or 1, as a test does.
pub fn is_test(operation: Scalar) -> bool {
    use Scalar::*;
    matches!(operation, Compare(..) | NonZero | FloatCompare(_) | FloatCompareZero(_))
        || matches!(operation, IsNan | IsInfinite | IsFinite | IsNormal | NearlyEqual)
}

/// The outcome of `operation` on integers of this width. A test gives 0 or 1.
///
/// A division by zero fails or is undefined, so the range leaves its result out.
pub fn apply(operation: Scalar, operands: &[Range], width: impl Into<Width>) -> Outcome {
    let width = width.into();
    let on = |bits, read: fn(Range) -> Range| {
        let mut read_operands = [Range::ANY; 3];
        read_operands.iter_mut().zip(operands).for_each(|(to, &from)| *to = read(from));
        Some(apply_in(operation, read_operands.get(..operands.len())?, bits))
    };
    width.on_targets(on).unwrap_or(Outcome { range: Range::of(width), plain: false })
}

/// The range of an integer in `range` after [`Scalar::IntResize`].
pub fn resize(range: Range, sign: Sign, from: impl Into<Width>, to: impl Into<Width>) -> Range {
    let (from, to) = (from.into(), to.into());
    let resized = |range: Range, from: u32, to: u32| {
        let extended = match range.reads_as(sign) || from >= to {
            true => range,
            false => Range::of_bits(from, Sign::Unsigned),
        };
        let whole = Range::of(Width::Bits(to));
        if extended.is_within(whole) { extended } else { whole }
    };
    let wide = resized(range, from.most(), to.most());
    match (from, to) {
        (Width::Bits(_), Width::Bits(_)) => wide,
        (Width::Index, Width::Bits(to)) => wide.union(resized(range.on_narrow_target(), 32, to)),
        (Width::Bits(from), Width::Index) => Range::on_both_targets(wide, resized(range, from, 32)),
        (Width::Index, Width::Index) => range,
    }
}

/// The values that [`Scalar::Extend`] can give at this width, which are those that it leaves alone.
pub fn extended(bits: u8, sign: Sign, width: impl Into<Width>) -> Range {
    let width = width.into();
    if u32::from(bits) >= width.most() {
        Range::of(width)
    } else {
        Range::of_bits(bits.into(), sign)
    }
}

impl Counter {
    /// The counter's range in the body of the loop, up to the first step that wraps. It is `plain`
    /// if no step can. There is none if the body never runs, or the test may let the counter past.
    pub fn inside(self, width: impl Into<Width>) -> Option<Outcome> {
        width.into().on_targets(|bits, read| {
            let [start, bound, step] = [self.start, self.bound, self.step].map(read);
            Self { start, bound, step, ..self }.inside_bits(bits)
        })
    }

    fn inside_bits(self, bits: u32) -> Option<Outcome> {
        let Self { start, bound, step, relation, sign } = self;
        let whole = Range::of(Width::Bits(bits));
        let ordered = if sign == Sign::Signed { whole } else { Range::new(0, whole.high) };
        let ascends = step.low > 0;
        let stops = match (relation, step.single()) {
            (Relation::Lt | Relation::Le, _) => ascends,
            (Relation::Gt | Relation::Ge, _) => step.high < 0,
            (Relation::Ne, Some(1)) => start.high <= bound.low,
            (Relation::Ne, Some(-1)) => start.low >= bound.high,
            _ => false,
        };
        if !stops || !start.union(bound).is_within(ordered) {
            return None;
        }
        let (first, limit) =
            if ascends { (start.low, bound.high) } else { (start.high, bound.low) };
        let reaches_bound = matches!(relation, Relation::Le | Relation::Ge);
        let mut last = limit.checked_sub(if reaches_bound { 0 } else { step.low.signum() })?;
        if let (Some(_), Some(step)) = (start.single(), step.single()) {
            last -= last.checked_sub(first).and_then(|span| span.checked_rem(step)).unwrap_or(0);
        }
        let range = if ascends { Range::new(first, last) } else { Range::new(last, first) };
        let plain = Range::exactly(last).plus(step).is_some_and(|next| next.is_within(ordered));
        (range.low <= range.high).then_some(Outcome { range, plain })
    }
}

fn apply_in(operation: Scalar, operands: &[Range], bits: u32) -> Outcome {
    if is_test(operation) {
        return Outcome {
            range: test(operation, operands).unwrap_or(Range::BOOLEAN),
            plain: false,
        };
    }
    let whole = Range::of(Width::Bits(bits));
    let fits = |range: &Range| range.is_within(whole);
    if let Some(range) = plain_result(operation, operands, bits).filter(fits) {
        return Outcome { range, plain: true };
    }
    let range = other_result(operation, operands, bits).filter(fits).unwrap_or(whole);
    Outcome { range, plain: false }
}

/// The result of an operation that C leaves undefined for some operands, if these are not such.
fn plain_result(operation: Scalar, operands: &[Range], bits: u32) -> Option<Range> {
    let (whole, counts) = (Range::of(Width::Bits(bits)), Range::new(0, i64::from(bits) - 1));
    match (operation, operands) {
        (Scalar::Add, &[a, b]) => a.plus(b),
        (Scalar::Sub, &[a, b]) => a.corners(b, i64::checked_sub),
        (Scalar::Mul, &[a, b]) => a.times(b),
        (Scalar::MulAdd, &[a, b, c]) => {
            // The product may be printed negated, as in `c - a * 64`.
            a.times(b).filter(|it| it.is_within(Range::new(-whole.high, whole.high)))?.plus(c)
        }
        (Scalar::Div(_) | Scalar::Rem(_), &[a, b]) if !b.contains(0) && !b.contains(-1) => {
            divide(operation, a, b).or(Some(whole))
        }
        (Scalar::Shl, &[a, b]) if a.is_natural() && b.is_within(counts) => shift_left(a, b),
        (Scalar::Shr(sign), &[a, b]) if a.reads_as(sign) && b.is_within(counts) => {
            a.corners(b, |a, b| Some(a >> b))
        }
        _ => None,
    }
}

fn other_result(operation: Scalar, operands: &[Range], bits: u32) -> Option<Range> {
    use Scalar::*;
    match (operation, operands) {
        (Div(_) | Rem(_) | FloorDiv | FloorRem | CeilDiv(_), &[a, b]) => {
            divide(operation, a, if b.low == 0 && b.high > 0 { Range::new(1, b.high) } else { b })
        }
        (Min(sign), &[a, b]) if a.reads_as(sign) && b.reads_as(sign) => {
            a.corners(b, |a, b| Some(a.min(b)))
        }
        (Max(sign), &[a, b]) if a.reads_as(sign) && b.reads_as(sign) => {
            a.corners(b, |a, b| Some(a.max(b)))
        }
        (And | Min(Sign::Unsigned), &[a, b]) => {
            let highs = [a, b].into_iter().filter(|it| it.is_natural()).map(|it| it.high);
            Some(Range::new(0, highs.min()?))
        }
        (Or | Xor, &[a, b]) if a.is_natural() && b.is_natural() => {
            Some(match (a.single(), b.single()) {
                (Some(a), Some(b)) => Range::exactly(if operation == Or { a | b } else { a ^ b }),
                _ => Range::of_bits(64 - (a.high | b.high).leading_zeros(), Sign::Unsigned),
            })
        }
        (Shl, &[a, b]) if b.is_within(Range::new(0, i64::from(bits) - 1)) => shift_left(a, b),
        (Shr(_), &[a, _]) if a.is_natural() => Some(Range::new(0, a.high)),
        (Shr(Sign::Unsigned), &[_, b]) => {
            let count = b.single()? as u32 % bits.next_power_of_two().max(32);
            (1..bits).contains(&count).then(|| Range::of_bits(bits - count, Sign::Unsigned))
        }
        (Not, &[a]) => Some(Range::new(!a.high, !a.low)),
        (Abs, &[a]) => Some(Range::new(0, a.low.checked_abs()?.max(a.high.checked_abs()?))),
        (LeadingZeros | TrailingZeros | CountOnes, _) => Some(Range::new(0, bits.into())),
        (Extend(from, sign), &[a]) => {
            let kept = extended(from, sign, Width::Bits(bits));
            Some(if a.is_within(kept) { a } else { kept })
        }
        _ => None,
    }
}

fn shift_left(a: Range, counts: Range) -> Option<Range> {
    a.corners(counts, |a, count| i64::try_from(i128::from(a) << count).ok())
}

/// The result of any kind of quotient or remainder.
fn divide(operation: Scalar, a: Range, b: Range) -> Option<Range> {
    use Scalar::*;
    let is_positive = b.low > 0;
    match operation {
        Div(sign) if a.reads_as(sign) && b.reads_as(sign) && !b.contains(0) => {
            a.corners(b, i64::checked_div)
        }
        Rem(sign) if a.reads_as(sign) && b.reads_as(sign) => {
            let most = (b.high.saturating_sub(1)).max(!b.low).max(0);
            Some(Range::new(a.low.clamp(-most, 0), a.high.clamp(0, most)))
        }
        Rem(_) | FloorRem if is_positive => Some(Range::new(0, b.high - 1)),
        FloorDiv if is_positive => a.corners(b, i64::checked_div_euclid),
        CeilDiv(sign) if is_positive && a.reads_as(sign) => {
            a.corners(b, |a, b| Some(a / b + i64::from(a % b > 0)))
        }
        _ => None,
    }
}

/// 1 or 0, if a test of integers always or never holds.
fn test(operation: Scalar, operands: &[Range]) -> Option<Range> {
    let (relation, a, b) = match (operation, operands) {
        (Scalar::NonZero, &[a]) => (Relation::Ne, a, Range::exactly(0)),
        (Scalar::Compare(relation, sign), &[a, b]) if a.reads_as(sign) && b.reads_as(sign) => {
            (relation, a, b)
        }
        _ => return None,
    };
    let always = |relation| match relation {
        Relation::Eq => a == b && a.single().is_some(),
        Relation::Ne => a.intersection(b).is_none(),
        Relation::Lt => a.high < b.low,
        Relation::Le => a.high <= b.low,
        Relation::Gt => a.low > b.high,
        Relation::Ge => a.low >= b.high,
    };
    let holds = always(relation);
    (holds || always(relation.negated())).then_some(Range::exactly(holds.into()))
}
