//! Operations on floats of 16 bits. They are computed as `float` and rounded back, as LLVM
//! computes them, wherever that gives the result that rounding once does.

use plainc_ir::ops::emitc;
use plainc_ir::{Cursor, MathFn, Scalar, Type, Value};
use smallvec::SmallVec;

use super::{Number, Operation, pure_call};

/// The least normal `float`, over the least normal `f16`.
const F16_TO_F32_NORMAL: i32 = -126 + 14;

impl Operation<'_> {
    /// An operation that takes or gives such a float.
    pub(super) fn lower_half(self, at: &mut Cursor) -> Value {
        let Self { operation, operands, from, to, .. } = self;
        match operation {
            Scalar::FloatResize | Scalar::Bitcast if from == to => return operands[0],
            Scalar::Bitcast => {
                let bits = self.recast(at, operands[0], from, Number::I16);
                return self.recast(at, bits, Number::I16, to);
            }
            // A conversion to `float` would make a signalling NaN quiet.
            Scalar::Neg | Scalar::Math(MathFn("fabs" | "copysign", _)) if !self.has_overloads => {
                return self.change_sign(at);
            }
            _ if !from.is_half() => return self.convert_to_half(at),
            _ => {}
        }
        let widen = |(index, &value): (usize, &Value)| match operation {
            Scalar::PowInt if index > 0 => value,
            _ if from.is_disguised => pure_call(at, "pc_widen_bf16", &[value], Type::F32),
            _ => at.cast(value, Type::F32),
        };
        let mut operands: SmallVec<[Value; 3]> = operands.iter().enumerate().map(widen).collect();
        if operation == Scalar::IsNormal && from.ty == Type::F16 {
            let scale = at.ctx.float_attr(2f64.powi(F16_TO_F32_NORMAL), Type::F32);
            let scale = at.constant(scale, Type::F32);
            operands[0] = at.binary(emitc::MUL, operands[0], scale);
        }
        let wide =
            Self { from: Number::F32, to: if to.is_half() { Number::F32 } else { to }, ..self };
        let result = match operation {
            Scalar::Math(MathFn("fma", _)) if !self.has_overloads => {
                pure_call(at, "pc_fma_to_odd", &operands, Type::F32)
            }
            _ => wide.step(at, operation, &operands),
        };
        self.narrow(at, result)
    }

    /// `value` as a number of the result's type. A `bf16` that is held as bits needs a `float`.
    fn narrow(self, at: &mut Cursor, value: Value) -> Value {
        match self.to.is_disguised {
            true => pure_call(at, "pc_narrow_bf16", &[value], self.to.ty),
            false => at.cast(value, self.to.ty),
        }
    }

    /// A conversion from an integer or a wider float.
    fn convert_to_half(self, at: &mut Cursor) -> Value {
        let Self { operation, operands, from, to, .. } = self;
        let value = match from {
            Number::F32 | Number::F64 => operands[0],
            _ if !to.is_disguised && !from.is_wide() => return self.lower_integer(at),
            _ => Self { to: Number::F64, ..self }.step(at, operation, operands),
        };
        let is_double = to.is_disguised && at.ty(value) == Type::F64;
        let value = if is_double { pure_call(at, "pc_to_odd", &[value], Type::F32) } else { value };
        self.narrow(at, value)
    }

    /// The same bits as another type, where one of the two is an `i16`.
    fn recast(self, at: &mut Cursor, value: Value, from: Number, to: Number) -> Value {
        match from.is_disguised || to.is_disguised {
            true => at.cast(value, to.ty),
            false => Operation { operands: &[value], from, to, ..self }.bitcast(at),
        }
    }

    fn change_sign(self, at: &mut Cursor) -> Value {
        let mut masked = |operand: usize, kind, mask: i16| {
            let bits = self.recast(at, self.operands[operand], self.from, Number::I16);
            let mask = at.int(mask.into(), Type::I16);
            at.binary(kind, bits, mask)
        };
        let bits = match self.operands.len() {
            _ if self.operation == Scalar::Neg => masked(0, emitc::BITWISE_XOR, i16::MIN),
            1 => masked(0, emitc::BITWISE_AND, i16::MAX),
            _ => {
                let magnitude = masked(0, emitc::BITWISE_AND, i16::MAX);
                let sign = masked(1, emitc::BITWISE_AND, i16::MIN);
                at.binary(emitc::BITWISE_OR, magnitude, sign)
            }
        };
        self.recast(at, bits, Number::I16, self.to)
    }
}
