//! Intervals of signed integers, and what the VM's operations make of them.
#![allow(missing_docs)]

use crate::{Relation, Scalar, Sign, Type};

/// The integers from `low` to `high`, both included. It is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

/// What is known of the result of an operation.
pub struct Outcome {
    pub range: Range,
    /// C's own operator gives the result: nothing wraps, is masked or can fail.
    pub plain: bool,
}

impl Range {
    pub const ANY: Self = Self::new(i64::MIN, i64::MAX);
    pub const NATURAL: Self = Self::new(0, i64::MAX);
    const BOOLEAN: Self = Self::new(0, 1);

    pub const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    pub const fn exactly(value: i64) -> Self {
        Self::new(value, value)
    }

    /// Every value of the integer type `ty`.
    pub fn of(ty: Type) -> Self {
        Self::of_bits(bits(ty), Sign::Signed)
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

    pub fn contains(self, value: i64) -> bool {
        self.low <= value && value <= self.high
    }

    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn intersection(self, other: Self) -> Option<Self> {
        Some(Self::new(self.low.max(other.low), self.high.min(other.high)))
            .filter(|both| both.low <= both.high)
    }

    /// The sums, unless one overflows.
    pub fn plus(self, other: Self) -> Option<Self> {
        self.corners(other, i64::checked_add)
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
        sign == Sign::Signed || self.low >= 0
    }
}

/// Whether `ty` is one of the VM's two integer types.
pub fn is_integer(ty: Type) -> bool {
    matches!(ty, Type::I32 | Type::I64)
}

fn bits(ty: Type) -> u32 {
    if ty == Type::I32 { 32 } else { 64 }
}

/// Whether `operation` gives 0 or 1, as a test does.
pub fn is_test(operation: Scalar) -> bool {
    use Scalar::*;
    matches!(
        operation,
        Compare(..) | NonZero | FloatCompare(_) | FloatCompareZero(_) | IsNan | NearlyEqual
    )
}

/// The outcome of `operation`, whose result is an integer of type `ty`.
pub fn apply(operation: Scalar, operands: &[Range], ty: Type) -> Outcome {
    let whole = Range::of(ty);
    let fits = |range: &Range| range.is_within(whole);
    if let Some(range) = plain_result(operation, operands, ty).filter(fits) {
        return Outcome { range, plain: true };
    }
    let widest = if is_test(operation) { Range::BOOLEAN } else { whole };
    let range = other_result(operation, operands, ty).filter(fits).unwrap_or(widest);
    Outcome { range, plain: false }
}

/// The result of an operation that C leaves undefined for some operands, if these are not such.
fn plain_result(operation: Scalar, operands: &[Range], ty: Type) -> Option<Range> {
    let counts = Range::new(0, i64::from(bits(ty)) - 1);
    let divides = |by: Range| !by.contains(0) && !by.contains(-1);
    match (operation, operands) {
        (Scalar::Add, &[a, b]) => a.plus(b),
        (Scalar::Sub, &[a, b]) => a.corners(b, i64::checked_sub),
        (Scalar::Mul, &[a, b]) => a.times(b),
        (Scalar::MulAdd, &[a, b, c]) => {
            // The product may be printed negated, as in `c - a * 64`.
            let most = Range::of(ty).high;
            a.times(b).filter(|it| it.is_within(Range::new(-most, most)))?.plus(c)
        }
        (Scalar::Div(sign) | Scalar::Rem(sign), &[a, b]) if divides(b) => {
            if !a.reads_as(sign) || !b.reads_as(sign) {
                let is_small = matches!(operation, Scalar::Rem(_)) && b.low > 0;
                return Some(if is_small { Range::new(0, b.high - 1) } else { Range::of(ty) });
            }
            if matches!(operation, Scalar::Div(_)) {
                return a.corners(b, i64::checked_div);
            }
            let most = if b.low > 0 { b.high - 1 } else { -(b.low + 1) };
            Some(Range::new(a.low.clamp(-most, 0), a.high.clamp(0, most)))
        }
        (Scalar::Shl, &[a, b]) if a.low >= 0 && b.is_within(counts) => {
            a.corners(b, |a, b| i64::try_from(i128::from(a) << b).ok())
        }
        (Scalar::Shr(sign), &[a, b]) if a.reads_as(sign) && b.is_within(counts) => {
            a.corners(b, |a, b| Some(a >> b))
        }
        _ => None,
    }
}

fn other_result(operation: Scalar, operands: &[Range], ty: Type) -> Option<Range> {
    match (operation, operands) {
        (Scalar::Min(sign), &[a, b]) if a.reads_as(sign) && b.reads_as(sign) => {
            a.corners(b, |a, b| Some(a.min(b)))
        }
        (Scalar::Max(sign), &[a, b]) if a.reads_as(sign) && b.reads_as(sign) => {
            a.corners(b, |a, b| Some(a.max(b)))
        }
        (Scalar::And | Scalar::Min(Sign::Unsigned), &[a, b]) => {
            let highs = [a, b].into_iter().filter(|it| it.low >= 0).map(|it| it.high);
            Some(Range::new(0, highs.min()?))
        }
        (Scalar::Or | Scalar::Xor, &[a, b]) if a.low >= 0 && b.low >= 0 => {
            Some(match (a.single(), b.single()) {
                (Some(a), Some(b)) if operation == Scalar::Or => Range::exactly(a | b),
                (Some(a), Some(b)) => Range::exactly(a ^ b),
                _ => Range::of_bits(64 - (a.high | b.high).leading_zeros(), Sign::Unsigned),
            })
        }
        (Scalar::Shr(Sign::Unsigned), &[_, b]) => {
            let count = b.single()? as u32 % bits(ty);
            (count > 0).then(|| Range::of_bits(bits(ty) - count, Sign::Unsigned))
        }
        (Scalar::Abs, &[a]) => Some(Range::new(0, a.low.checked_abs()?.max(a.high.checked_abs()?))),
        (Scalar::LeadingZeros, _) => Some(Range::new(0, bits(ty).into())),
        (Scalar::Extend(width, sign), &[a]) => {
            let kept = extended(width, sign, ty);
            Some(if a.is_within(kept) { a } else { kept })
        }
        (Scalar::NonZero, &[a]) => compare(Relation::Ne, a, Range::exactly(0)),
        (Scalar::Compare(relation, sign), &[a, b]) if a.reads_as(sign) && b.reads_as(sign) => {
            compare(relation, a, b)
        }
        _ => None,
    }
}

/// The values that [`Scalar::Extend`] can give as a `ty`, which are those that it leaves alone.
pub fn extended(width: u8, sign: Sign, ty: Type) -> Range {
    if u32::from(width) >= bits(ty) { Range::of(ty) } else { Range::of_bits(width.into(), sign) }
}

/// 1 or 0, if `a` and `b` always or never have this relation.
fn compare(relation: Relation, a: Range, b: Range) -> Option<Range> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use Scalar::*;
    use Sign::*;

    /// The result on 32 bits, and whether C's own operator would be defined.
    fn evaluate(operation: Scalar, a: i32, b: i32) -> (Option<i32>, bool) {
        let (x, y, shifts) = (a as u32, b as u32, (0..32).contains(&b));
        let total = |result: i32| (Some(result), true);
        match operation {
            Add => (Some(a.wrapping_add(b)), a.checked_add(b).is_some()),
            Sub => (Some(a.wrapping_sub(b)), a.checked_sub(b).is_some()),
            Mul => (Some(a.wrapping_mul(b)), a.checked_mul(b).is_some()),
            Div(Signed) => ((b != 0).then(|| a.wrapping_div(b)), a.checked_div(b).is_some()),
            Rem(Signed) => ((b != 0).then(|| a.wrapping_rem(b)), a.checked_rem(b).is_some()),
            Div(Unsigned) => (x.checked_div(y).map(|it| it as i32), b != 0),
            Rem(Unsigned) => (x.checked_rem(y).map(|it| it as i32), b != 0),
            Shl => (Some(a.wrapping_shl(y)), shifts && a >= 0 && a.leading_zeros() > y),
            Shr(Signed) => (Some(a.wrapping_shr(y)), shifts),
            Shr(Unsigned) => (Some(x.wrapping_shr(y) as i32), shifts),
            Min(Signed) => total(a.min(b)),
            Max(Signed) => total(a.max(b)),
            Min(Unsigned) => total(x.min(y) as i32),
            Max(Unsigned) => total(x.max(y) as i32),
            And => total(a & b),
            Or => total(a | b),
            Xor => total(a ^ b),
            Compare(Relation::Lt, Signed) => total((a < b).into()),
            Compare(Relation::Ge, Unsigned) => total((x >= y).into()),
            _ => total((a == b).into()),
        }
    }

    #[test]
    fn every_result_is_in_its_range_and_plain_ones_are_defined() {
        let points = [i32::MIN, -70_000, -2, -1, 0, 1, 3, 31, 32, 70_000, i32::MAX];
        let spans: Vec<&[i32]> = (1..=points.len()).flat_map(|n| points.windows(n)).collect();
        let range = |span: &[i32]| Range::new(span[0].into(), span[span.len() - 1].into());
        let signed = [Div, Rem, Shr, Min, Max].into_iter().flat_map(|f| [f(Signed), f(Unsigned)]);
        let tests = [(Relation::Lt, Signed), (Relation::Ge, Unsigned), (Relation::Eq, Signed)];
        let others = [Add, Sub, Mul, Shl, And, Or, Xor];
        for operation in signed.chain(tests.map(|it| Compare(it.0, it.1))).chain(others) {
            for (left, right) in spans.iter().flat_map(|a| spans.iter().map(move |b| (a, b))) {
                let outcome = apply(operation, &[range(left), range(right)], Type::I32);
                for (&a, &b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
                    let (result, defined) = evaluate(operation, a, b);
                    let is_inside = result.is_none_or(|it| outcome.range.contains(it.into()));
                    assert!(is_inside && (defined || !outcome.plain), "{operation:?} {a} {b}");
                }
            }
        }
    }
}
