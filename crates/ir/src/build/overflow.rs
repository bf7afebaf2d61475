//! Arithmetic that says whether it overflowed.

use super::{COperator, FunctionBuilder, Handle, Value};
use crate::Type;
use crate::ops::arith;

/// Arithmetic on integers that gives the wrapped result, and a [`Type::I1`] that says whether the
/// true result is outside the type.
impl FunctionBuilder<'_, '_> {
    /// `left + right`, and whether it overflows.
    #[track_caller]
    pub fn add_overflow(&mut self, left: Value, right: Value) -> (Value, Value) {
        self.checked(COperator::Add, left, right)
    }

    /// `left - right`, and whether it overflows.
    #[track_caller]
    pub fn sub_overflow(&mut self, left: Value, right: Value) -> (Value, Value) {
        self.checked(COperator::Sub, left, right)
    }

    /// `left * right`, and whether it overflows.
    #[track_caller]
    pub fn mul_overflow(&mut self, left: Value, right: Value) -> (Value, Value) {
        self.checked(COperator::Mul, left, right)
    }

    #[track_caller]
    fn checked(&mut self, operator: COperator, left: Value, right: Value) -> (Value, Value) {
        let operands = self.attempt(|this| {
            let (left, right, ty) = this.pair(left, right)?;
            match this.integer_view(ty).filter(|_| ty != Type::I1) {
                Some(view) => Ok(([left, right], ty, view)),
                None => this.refuse("look for overflow in", ty),
            }
        });
        let Some((ids, ty, (signless, is_unsigned))) = operands else {
            return (Value(Handle::Failed), Value(Handle::Failed));
        };
        let zero = self.int(ty, 0);
        if operator == COperator::Mul {
            let kind = if is_unsigned { arith::MULUI_EXTENDED } else { arith::MULSI_EXTENDED };
            let mut at = self.cursor();
            let ids = ids.map(|id| at.cast(id, signless));
            let both = at.op(kind).operands(&ids).results(&[signless; 2]).build();
            let high = at.body.results(both).nth(1).map(|high| at.cast(high, ty));
            let (high, product) = (Value(Handle::new(high, self.stamp)), self.mul(left, right));
            // The upper half of a product that fits only extends its sign.
            let is_negative = if is_unsigned { self.bool(false) } else { self.lt(product, zero) };
            let ones = self.int(ty, -1);
            let extension = self.select(is_negative, ones, zero);
            return (product, self.ne(high, extension));
        }
        let is_sum = operator == COperator::Add;
        let result = if is_sum { self.add(left, right) } else { self.sub(left, right) };
        // Unless it wraps, the result lies on the side of `left` that the sign of `right` says.
        let is_reversed = if is_sum { self.lt(result, left) } else { self.gt(result, left) };
        if is_unsigned {
            return (result, is_reversed);
        }
        let is_negative = self.lt(right, zero);
        (result, self.ne(is_reversed, is_negative))
    }
}
