//! Bounds on integers, which let most loops and indices do without casts and wrapping helpers.

use plainc_ir::{Scalar, Sign, Type};

use crate::scalar::Number;

/// The least and the greatest that an integer can be, read as signed.
///
/// For an `index` it holds on every target: a bound either fits in 32 bits, or is near a limit of
/// `i64` and stands for the number as near to the target's own limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Range {
    pub(super) least: i128,
    pub(super) most: i128,
}

impl Range {
    /// The size of a memref's dimension.
    pub(super) const SIZE: Self = Self { least: 0, most: i64::MAX as i128 };

    /// Any integer of this type.
    pub(super) fn full(number: Number) -> Self {
        let (least, most) = number.limits(Sign::Signed);
        Self { least, most }
    }

    /// These bounds, if integers of this type can be said to have them.
    pub(super) fn new(least: i128, most: i128, number: Number) -> Option<Self> {
        let full = Self::full(number);
        let is_small = |distance: i128| i32::try_from(distance).is_ok();
        let is_portable = (is_small(least) || is_small(least - full.least))
            && (is_small(most) || is_small(full.most - most));
        let fits = full.least <= least && most <= full.most;
        (fits && (number.ty != Type::INDEX || is_portable)).then_some(Self { least, most })
    }

    pub(super) fn is_natural(self) -> bool {
        self.least >= 0
    }

    /// The bounds of the result of `operation`, if some are known. Then it does not wrap.
    pub(super) fn of(
        operation: Scalar,
        operands: &[Self],
        from: Number,
        to: Number,
    ) -> Option<Self> {
        let (a, b) = (*operands.first()?, *operands.last()?);
        let divides = a.is_natural() && b.least > 0;
        let (least, most) = match operation {
            Scalar::Add => (a.least + b.least, a.most + b.most),
            Scalar::Sub => (a.least - b.most, a.most - b.least),
            Scalar::Mul => {
                let corners =
                    [a.least * b.least, a.least * b.most, a.most * b.least, a.most * b.most];
                (corners.into_iter().min()?, corners.into_iter().max()?)
            }
            Scalar::Min(Sign::Signed) => (a.least.min(b.least), a.most.min(b.most)),
            Scalar::Max(Sign::Signed) => (a.least.max(b.least), a.most.max(b.most)),
            Scalar::Div(_) | Scalar::FloorDiv | Scalar::CeilDiv(_) if divides => (0, a.most),
            Scalar::Rem(Sign::Signed) if !divides => return None,
            Scalar::Rem(_) | Scalar::FloorRem if b.least > 0 => (0, b.most - 1),
            Scalar::And if b.is_natural() => (0, b.most),
            Scalar::Shr(_) if a.is_natural() => (0, a.most),
            Scalar::IntResize(sign) => {
                let keeps_value = sign == Sign::Signed || a.is_natural();
                let bounds = if keeps_value { (a.least, a.most) } else { from.limits(sign) };
                // A limit of `i64` is not one of `index`.
                let is_small = i32::try_from(bounds.0).is_ok() && i32::try_from(bounds.1).is_ok();
                Some(bounds).filter(|_| is_small || to.ty != Type::INDEX)?
            }
            _ => return None,
        };
        Self::new(least, most, to)
    }
}

/// `operation`, with the sign that needs no casts in C, if the sign makes no difference to it.
pub(super) fn simplest(operation: Scalar, operands: &[Range], from: Number) -> Scalar {
    let sign = if from.ty == Type::INDEX { Sign::Unsigned } else { Sign::Signed };
    match operation {
        _ if !operands.iter().all(|operand| operand.is_natural()) => operation,
        Scalar::Compare(relation, _) => Scalar::Compare(relation, sign),
        Scalar::Div(_) | Scalar::FloorDiv => Scalar::Div(sign),
        Scalar::Rem(_) | Scalar::FloorRem => Scalar::Rem(sign),
        Scalar::CeilDiv(_) => Scalar::CeilDiv(sign),
        Scalar::Min(_) => Scalar::Min(sign),
        Scalar::Max(_) => Scalar::Max(sign),
        Scalar::Shr(_) => Scalar::Shr(sign),
        Scalar::IntResize(_) => Scalar::IntResize(sign),
        Scalar::IntToFloat(_) => Scalar::IntToFloat(Sign::Signed),
        _ => operation,
    }
}
