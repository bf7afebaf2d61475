//! Operations whose first operand is a float, and bit casts.

use plainc_ir::Sign::Signed;
use plainc_ir::ops::emitc;
use plainc_ir::{Cursor, FloatPredicate, MathFn, Relation, Scalar, Sign, Type, Value};

use super::number::{Number, integer_type};
use super::{Operation, pure_call};

impl Operation<'_> {
    pub(super) fn lower_float(self, at: &mut Cursor) -> Value {
        let (operands, a) = (self.operands, self.operands[0]);
        match self.operation {
            Scalar::FloatResize => at.cast(a, self.to.ty),
            Scalar::Bitcast => self.bitcast(at),
            Scalar::Add => at.binary(emitc::ADD, a, operands[1]),
            Scalar::Sub => at.binary(emitc::SUB, a, operands[1]),
            Scalar::Mul => at.binary(emitc::MUL, a, operands[1]),
            Scalar::FloatDiv => at.binary(emitc::DIV, a, operands[1]),
            Scalar::MulAdd => {
                let product = at.binary(emitc::MUL, a, operands[1]);
                at.binary(emitc::ADD, product, operands[2])
            }
            Scalar::Neg => at.unary(emitc::UNARY_MINUS, a),
            Scalar::VmFloatMin => self.float_helper(at, "min", operands, self.to.ty),
            Scalar::VmFloatMax => self.float_helper(at, "max", operands, self.to.ty),
            Scalar::Minimum => self.float_helper(at, "minimum", operands, self.to.ty),
            Scalar::Maximum => self.float_helper(at, "maximum", operands, self.to.ty),
            Scalar::MinNum => self.float_helper(at, "minnum", operands, self.to.ty),
            Scalar::MaxNum => self.float_helper(at, "maxnum", operands, self.to.ty),
            Scalar::Math(MathFn(name, _)) => self.library(at, name),
            Scalar::Approximate(MathFn(name, _)) => self.library(at, &format!("pc_{name}")),
            Scalar::RoundEven if self.has_overloads => self.library(at, "rint"),
            Scalar::RoundEven => self.float_helper(at, "roundeven", operands, self.to.ty),
            Scalar::Rsqrt => {
                let (one, root) = (self.float(at, 1.0), self.library(at, "sqrt"));
                at.binary(emitc::DIV, one, root)
            }
            Scalar::PowInt => {
                let power = Number::of(at.ctx, at.ty(operands[1]));
                let power = power.view(at, operands[1], Signed, Type::I64);
                self.float_helper(at, "powi", &[a, power], self.to.ty)
            }
            Scalar::VmFloatToInt(sign) => self.float_to_int(at, "round", sign),
            Scalar::FloatToInt(sign) => self.float_to_int(at, "trunc", sign),
            _ => {
                let holds = self.test(at);
                at.cast(holds, self.to.ty)
            }
        }
    }

    fn float(self, at: &mut Cursor, value: f64) -> Value {
        at.constant(at.ctx.float_attr(value, self.from.ty), self.from.ty)
    }

    fn float_helper(self, at: &mut Cursor, name: &str, args: &[Value], result: Type) -> Value {
        pure_call(at, &format!("pc_{name}_{}", self.from.suffix(Signed)), args, result)
    }

    fn library(self, at: &mut Cursor, name: &str) -> Value {
        if matches!(name, "sqrt" | "fmod") && !self.has_overloads {
            return self.float_helper(at, name, self.operands, self.to.ty);
        }
        let suffix = if self.from.ty == Type::F32 && !self.has_overloads { "f" } else { "" };
        pure_call(at, &format!("{name}{suffix}"), self.operands, self.to.ty)
    }

    fn float_to_int(self, at: &mut Cursor, rounding: &str, sign: Sign) -> Value {
        let word = Number::of(at.ctx, integer_type(self.to.word().bits, Signed));
        // A narrow unsigned integer fits the signed word, whose conversion is the quicker.
        let sign = if self.to.bits < word.bits { Signed } else { sign };
        let callee = format!("pc_{rounding}_{}_{}", self.from.suffix(sign), word.suffix(sign));
        let integer = pure_call(at, &callee, self.operands, word.ty);
        self.to.wrap(at, integer)
    }

    /// The operations that give a truth value.
    fn test(self, at: &mut Cursor) -> Value {
        let operands = self.operands;
        let nonzero = match self.operation {
            Scalar::FloatCompare(predicate) => {
                return compare(at, predicate, operands[0], operands[1]);
            }
            Scalar::FloatCompareZero(predicate) => {
                let zero = self.float(at, 0.0);
                return compare(at, predicate, operands[0], zero);
            }
            Scalar::IsNan => pure_call(at, "isnan", operands, Type::I32),
            Scalar::IsInfinite => pure_call(at, "isinf", operands, Type::I32),
            Scalar::IsFinite => pure_call(at, "isfinite", operands, Type::I32),
            Scalar::IsNormal => pure_call(at, "isnormal", operands, Type::I32),
            _ => self.float_helper(at, "near", operands, Type::I32),
        };
        let zero = at.int(0, Type::I32);
        at.compare(Relation::Ne, nonzero, zero)
    }

    pub(super) fn bitcast(self, at: &mut Cursor) -> Value {
        let Self { from, to, operands, .. } = self;
        if from == to {
            return operands[0];
        }
        let name = |number: Number| match number.ty {
            Type::BF16 => "bf16".into(),
            _ => number.suffix(Signed),
        };
        pure_call(at, &format!("pc_bitcast_{}_{}", name(from), name(to)), operands, to.ty)
    }
}

/// C's `!=` is unordered, and its other comparisons are ordered.
fn compare(at: &mut Cursor, predicate: FloatPredicate, a: Value, b: Value) -> Value {
    match predicate {
        FloatPredicate::Ordered(Relation::Ne) => {
            let (less, greater) = (at.compare(Relation::Lt, a, b), at.compare(Relation::Gt, a, b));
            at.binary(emitc::LOGICAL_OR, less, greater)
        }
        FloatPredicate::Ordered(relation) | FloatPredicate::Unordered(relation @ Relation::Ne) => {
            at.compare(relation, a, b)
        }
        FloatPredicate::Unordered(relation) => {
            let opposite = compare(at, FloatPredicate::Ordered(relation.negated()), a, b);
            at.unary(emitc::LOGICAL_NOT, opposite)
        }
    }
}
