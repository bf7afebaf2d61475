//! Constants, scalar ops, choices and checks.

use plainc_ir::ops::emitc;
use plainc_ir::ops::vm::CheckKind;
use plainc_ir::{
    Attr, Context, Cursor, FloatPredicate, Op, Relation, Scalar, Sign, Type, Value, key, range,
};

use super::{Lowered, Lowering};
use crate::scalar;
use crate::vm::c::{self, Build};
use crate::vm::effects;
use crate::vm::pc;

/// The zero of the number type `ty`.
pub(super) fn zero(ctx: &Context, ty: Type) -> Attr {
    if ctx.is_integer(ty) { ctx.int_attr(0, ty) } else { ctx.float_attr(0.0, ty) }
}

impl Lowering<'_> {
    pub(super) fn constant(&mut self, op: Op) {
        let result = self.body().result(op);
        if let Some(value) = self.body().fold(self.ctx, result) {
            let ty = self.body().ty(result);
            self.values[result] = Lowered::Value(self.frame.at.constant(value, ty));
        }
    }

    pub(super) fn scalar(&mut self, op: Op, operation: Scalar, operands: &[Value], ty: Type) {
        if let Some(truth) = self.logic(operation, operands) {
            return self.define(op, truth);
        }
        let args = self.values(operands);
        if effects::may_divide_by_zero(self.ctx, self.body(), op) {
            let at = &mut self.frame.at;
            let zero = at.int(0, ty);
            let is_zero = at.compare(Relation::Eq, args[1], zero);
            self.frame.exit_if(is_zero, true, |frame| frame.fail(pc::DIVISION_BY_ZERO));
        }
        let ty = if range::is_test(operation) { Type::I1 } else { ty };
        let proved = effects::is_proved(self.body(), op);
        let at = &mut self.frame.at;
        let difference = (operation == Scalar::MulAdd).then(|| difference(at, &args, ty, proved));
        let result =
            difference.flatten().unwrap_or_else(|| scalar::lower(at, operation, &args, ty, proved));
        self.define(op, result);
    }

    /// The VM has no truth values, so it combines tests with its bitwise ops.
    fn logic(&mut self, operation: Scalar, operands: &[Value]) -> Option<Value> {
        let truth = |index: usize| match self.values[*operands.get(index)?] {
            Lowered::Truth(truth) => Some(truth),
            _ => None,
        };
        let (first, second) = (truth(0)?, truth(1));
        let is_one = |&value: &Value| self.body().fold_int(self.ctx, value) == Some(1);
        let kind = match (operation, second) {
            (Scalar::NonZero, _) => return Some(first),
            (Scalar::Xor, None) if operands.get(1).is_some_and(is_one) => emitc::LOGICAL_NOT,
            (Scalar::And, Some(_)) => emitc::LOGICAL_AND,
            (Scalar::Or, Some(_)) => emitc::LOGICAL_OR,
            _ => return None,
        };
        Some(self.frame.at.op(kind).operands(&[first]).operands(second.as_slice()).value(Type::I1))
    }

    pub(super) fn select(&mut self, op: Op, operands: &[Value]) {
        let (condition, choices) = (self.truth(operands[0]), self.values(&operands[1..]));
        let chosen = self.frame.at.conditional(condition, choices[0], choices[1]);
        self.define(op, chosen);
    }

    pub(super) fn choose_by_index(&mut self, op: Op, operands: &[Value]) {
        let (args, at) = (self.values(operands), &mut self.frame.at);
        let chosen =
            args[2..].iter().enumerate().rev().fold(args[1], |otherwise, (case, &value)| {
                let case = at.int(case as i64, at.ty(args[0]));
                let is_chosen = at.compare(Relation::Eq, args[0], case);
                at.conditional(is_chosen, value, otherwise)
            });
        self.define(op, chosen);
    }

    /// Only the optimiser is stopped by a barrier. Its refs are already known to be aliases.
    pub(super) fn barrier(&mut self, op: Op, operands: &[Value]) {
        for (result, &operand) in self.body().results(op).zip(operands) {
            if self.ownership.root(result) == result {
                let value = self.value(operand);
                self.values[result] = Lowered::Value(value);
            }
        }
    }

    pub(super) fn check(&mut self, op: Op, kind: CheckKind, operands: &[Value]) {
        let args = self.values(operands);
        let (ty, at) = (self.body().ty(args[0]), &mut self.frame.at);
        let (test, fails_when) = if ty == self.plan.types.reference {
            let callee = if kind == CheckKind::NonZero { pc::IS_SET } else { pc::SAME };
            (at.get(callee, &args, Type::I1), kind == CheckKind::NotEqual)
        } else {
            let test = number_test(kind, self.ctx.is_integer(ty));
            (scalar::lower(at, test, &args, Type::I1, false), false)
        };
        let message = self.text(op, key::MESSAGE).unwrap_or(b"check failed");
        let error = c::error(c::Code::FailedPrecondition, message);
        self.frame.exit_if(test, fails_when, |frame| frame.fail(error));
    }
}

/// `c - a * 64` in the place of `a * -64 + c`, as for what is left after some tiles.
fn difference(at: &mut Cursor, args: &[Value], ty: Type, proved: bool) -> Option<Value> {
    let by = at.body.fold_int(at.ctx, args[1]).filter(|it| (-i64::from(i32::MAX)..-1).contains(it));
    let by = at.int(-by?, ty);
    let product = scalar::lower(at, Scalar::Mul, &[args[0], by], ty, proved);
    Some(scalar::lower(at, Scalar::Sub, &[args[2], product], ty, proved))
}

/// What a `vm.check` of numbers requires.
fn number_test(kind: CheckKind, of_integers: bool) -> Scalar {
    let differs = FloatPredicate::Unordered(Relation::Ne);
    match (kind, of_integers) {
        (CheckKind::NonZero, true) => Scalar::NonZero,
        (CheckKind::NotEqual, true) => Scalar::Compare(Relation::Ne, Sign::Signed),
        (CheckKind::Equal | CheckKind::NearlyEqual, true) => {
            Scalar::Compare(Relation::Eq, Sign::Signed)
        }
        (CheckKind::NonZero, false) => Scalar::FloatCompareZero(differs),
        (CheckKind::NotEqual, false) => Scalar::FloatCompare(differs),
        (CheckKind::Equal, false) => Scalar::FloatCompare(FloatPredicate::Ordered(Relation::Eq)),
        (CheckKind::NearlyEqual, false) => Scalar::NearlyEqual,
    }
}
