//! The ops that make each element of their result from one element of each operand.

use plainc_ir::ops::tosa::{self, Enumeration, TosaFamily as F};
use plainc_ir::ops::{arith, math};
use plainc_ir::types::builtin::Tensor;
use plainc_ir::{AffineExpr, Cursor, OpKind, Type, Value, key};

use super::layout::generated;
use super::numbers::{ADD, MULTIPLY, Numbers, SUBTRACT, signed_limits};
use super::{Layer, element_of};
use crate::build::{Build, Operand, Size, dim, dims};

/// The ops that are one op of `arith` or `math`: on integers, and on floats.
const DIRECT: [(OpKind, [OpKind; 2]); 20] = [
    (tosa::ABS, [math::ABSI, math::ABSF]),
    (tosa::ADD, ADD),
    (tosa::BITWISE_AND, [arith::ANDI; 2]),
    (tosa::BITWISE_OR, [arith::ORI; 2]),
    (tosa::BITWISE_XOR, [arith::XORI; 2]),
    (tosa::CEIL, [math::CEIL; 2]),
    (tosa::CLZ, [math::CTLZ; 2]),
    (tosa::COS, [math::COS; 2]),
    (tosa::FLOOR, [math::FLOOR; 2]),
    (tosa::INTDIV, [arith::DIVSI; 2]),
    (tosa::LOG, [math::LOG; 2]),
    (tosa::LOGICAL_AND, [arith::ANDI; 2]),
    (tosa::LOGICAL_LEFT_SHIFT, [arith::SHLI; 2]),
    (tosa::LOGICAL_OR, [arith::ORI; 2]),
    (tosa::LOGICAL_RIGHT_SHIFT, [arith::SHRUI; 2]),
    (tosa::LOGICAL_XOR, [arith::XORI; 2]),
    (tosa::POW, [math::POWF; 2]),
    (tosa::RSQRT, [math::RSQRT; 2]),
    (tosa::SIN, [math::SIN; 2]),
    (tosa::SUB, SUBTRACT),
];

/// The type to work in for a result of several steps: `f32` for narrower floats.
pub(super) fn precise(c: &Cursor, ty: Type) -> Type {
    if !c.ctx.is_integer(ty) && c.ctx.bit_width(ty) < Some(32) { Type::F32 } else { ty }
}

impl Layer<'_> {
    pub(super) fn elementwise(&self, c: &mut Cursor, family: F) -> Value {
        if !c.ctx.is::<Tensor>(c.ty(self.inputs[0])) {
            return self.element(c, &self.inputs);
        }
        let varying = match family {
            F::Multiply => 2,
            F::Rescale if self.flag(key::PER_CHANNEL) => 3,
            F::Negate | F::Rescale | F::Table => 1,
            _ => self.inputs.len(),
        };
        let singles = if family == F::Table { 0..0 } else { varying..self.inputs.len() };
        let singles: Vec<_> = singles.map(|operand| self.single(c, operand)).collect();
        let inputs: Vec<_> = (0..varying).map(|operand| self.broadcast(c, operand)).collect();
        c.compute(&inputs, &self.sizes, self.element, |c, args| {
            self.element(c, &[args, &singles].concat())
        })
    }

    /// An operand, and where each element of the result reads it. One of lower rank is aligned with
    /// the last dimensions.
    fn broadcast(&self, c: &mut Cursor, operand: usize) -> Operand {
        let (input, sizes) = (self.inputs[operand], &self.input_sizes[operand]);
        let first = self.sizes.len() - sizes.len();
        let pairs = || sizes.iter().zip(&self.sizes[first..]);
        if first == 0 && pairs().any(|(size, wanted)| size.value().is_some() && size != wanted) {
            return (stretched(c, input, sizes, &self.sizes), dims(0..sizes.len()));
        }
        let index = |(at, (&size, &wanted))| match size == Size::Fixed(1) && size != wanted {
            true => AffineExpr::Constant(0),
            false => dim(first + at),
        };
        (input, pairs().enumerate().map(index).collect())
    }

    /// One element of the result.
    fn element(&self, c: &mut Cursor, args: &[Value]) -> Value {
        let (value, ty) = (args[0], self.element);
        let is_float = c.is_float(value);
        if let Some((_, kinds)) = DIRECT.iter().find(|row| row.0 == self.kind) {
            return c.op(kinds[usize::from(is_float)]).operands(args).value(ty);
        }
        let compare = |c: &mut Cursor, integers, floats| match is_float {
            true => c.test(arith::CMPF, floats, value, args[1]),
            false => c.test(arith::CMPI, integers, value, args[1]),
        };
        match self.kind {
            tosa::EQUAL => compare(c, "eq", "oeq"),
            tosa::GREATER => compare(c, "sgt", "ogt"),
            tosa::GREATER_EQUAL => compare(c, "sge", "oge"),
            tosa::MAXIMUM => c.either(self.greater(), value, args[1]),
            tosa::MINIMUM => c.either(self.lesser(), value, args[1]),
            tosa::SELECT => c.select(value, args[1], args[2]),
            tosa::BITWISE_NOT | tosa::LOGICAL_NOT => c.apply_whole(arith::XORI, value, -1),
            tosa::RECIPROCAL => {
                let one = c.whole(1, ty);
                c.either([arith::DIVSI, arith::DIVF], one, value)
            }
            tosa::ERF => c.approximate(math::ERF, value),
            tosa::EXP => c.approximate(math::EXP, value),
            tosa::TANH => c.approximate(math::TANH, value),
            tosa::SIGMOID => sigmoid(c, value),
            tosa::NEGATE if is_float => c.unary(arith::NEGF, value),
            tosa::NEGATE => negate(c, value, args[1], args[2]),
            tosa::CLAMP => self.clamp(c, value),
            tosa::ARITHMETIC_RIGHT_SHIFT => shift_right(c, value, args[1], self.flag(key::ROUND)),
            tosa::MUL => multiply(c, value, args[1], args[2], ty),
            tosa::TABLE_LOOKUP => look_up(c, value, self.inputs[1]),
            tosa::RESCALE => self.rescale(c, args),
            tosa::APPLY_SCALE => {
                let scaled = c.scaled(value, args[1], args[2], self.rounds_twice());
                c.convert(scaled, ty)
            }
            _ => self.cast(c, value),
        }
    }

    /// The ops that give the greater of two integers, and of two floats.
    pub(super) fn greater(&self) -> [OpKind; 2] {
        [arith::MAXSI, if self.ignores_nan() { arith::MAXNUMF } else { arith::MAXIMUMF }]
    }

    pub(super) fn lesser(&self) -> [OpKind; 2] {
        [arith::MINSI, if self.ignores_nan() { arith::MINNUMF } else { arith::MINIMUMF }]
    }

    fn rounds_twice(&self) -> bool {
        self.says(key::SCALE_ROUNDING, Enumeration::ROUNDING, "DOUBLE_ROUND")
    }

    fn clamp(&self, c: &mut Cursor, value: Value) -> Value {
        if !c.is_float(value) {
            let (least, most) = (self.int(key::MIN_VAL), self.int(key::MAX_VAL));
            if !self.has_unsigned_input {
                return c.clip(value, (least, most));
            }
            let raised = c.apply_whole(arith::MAXUI, value, least);
            return c.apply_whole(arith::MINUI, raised, most);
        }
        let below = if self.ignores_nan() { "ult" } else { "olt" };
        [(key::MIN_VAL, below), (key::MAX_VAL, "ogt")].into_iter().fold(
            value,
            |value, (key, beyond)| {
                let bound = self.attr(key).map_or(value, |bound| c.number(bound));
                let is_beyond = c.test(arith::CMPF, beyond, value, bound);
                c.select(is_beyond, bound, value)
            },
        )
    }

    fn rescale(&self, c: &mut Cursor, args: &[Value]) -> Value {
        let is_unsigned = self.has_unsigned_input || self.flag(key::INPUT_UNSIGNED);
        let ty = if c.ty(args[0]) == Type::I64 { Type::I64 } else { Type::I32 };
        let [value, zero_point] = [args[0], args[3]].map(|it| c.extend(it, is_unsigned, ty));
        let centred = c.apply(arith::SUBI, value, zero_point);
        let scaled = c.scaled(centred, args[1], args[2], self.rounds_twice());
        let zero_point = c.convert(args[4], self.element);
        c.quantised(scaled, zero_point, self.has_unsigned_result || self.flag(key::OUTPUT_UNSIGNED))
    }

    fn cast(&self, c: &mut Cursor, value: Value) -> Value {
        let ty = self.element;
        let is_unsigned = self.has_unsigned_input || self.flag(key::INPUT_UNSIGNED);
        match (c.is_float(value), c.ctx.is_integer(ty)) {
            (is_float, _) if ty == Type::I1 => {
                let zero = c.whole(0, c.ty(value));
                let (kind, differs) =
                    if is_float { (arith::CMPF, "une") } else { (arith::CMPI, "ne") };
                c.test(kind, differs, value, zero)
            }
            (true, true) => nearest_integer(c, value, ty, self.has_unsigned_result),
            (false, true) => c.extend(value, is_unsigned, ty),
            (false, false) if is_unsigned => c.op(arith::UITOFP).operands(&[value]).value(ty),
            _ => c.convert(value, ty),
        }
    }
}

/// `input` at the sizes `wanted`, where only the running program can tell which of its own are 1.
fn stretched(c: &mut Cursor, input: Value, sizes: &[Size], wanted: &[Size]) -> Value {
    generated(c, wanted, element_of(c, input), |c, indices| {
        let within = |(&index, &size): (&Value, &Size)| {
            let last = c.size_op(arith::SUBI, size, 1.into());
            let last = c.size_value(last);
            c.apply(arith::MINUI, index, last)
        };
        let indices: Vec<_> = indices.iter().zip(sizes).map(within).collect();
        c.extract(input, &indices)
    })
}

fn sigmoid(c: &mut Cursor, value: Value) -> Value {
    let ty = c.ty(value);
    let wide = c.convert(value, precise(c, ty));
    let (one, negated) = (c.whole(1, c.ty(wide)), c.unary(arith::NEGF, wide));
    let power = c.approximate(math::EXP, negated);
    let divisor = c.apply(arith::ADDF, one, power);
    let quotient = c.apply(arith::DIVF, one, divisor);
    c.convert(quotient, ty)
}

fn negate(c: &mut Cursor, value: Value, input_zero: Value, output_zero: Value) -> Value {
    let ty = if c.ctx.bit_width(c.ty(value)) < Some(32) { Type::I32 } else { c.ty(value) };
    let negated = c.centred(input_zero, value, ty);
    c.quantised(negated, output_zero, false)
}

fn shift_right(c: &mut Cursor, value: Value, places: Value, rounds: bool) -> Value {
    let shifted = c.apply(arith::SHRSI, value, places);
    if !rounds {
        return shifted;
    }
    // The last bit that is shifted out, which doubling makes 0 where there is none.
    let doubled = c.apply_whole(arith::SHLI, value, 1);
    let last = c.apply(arith::SHRSI, doubled, places);
    let bit = c.apply_whole(arith::ANDI, last, 1);
    c.apply(arith::ADDI, shifted, bit)
}

fn multiply(c: &mut Cursor, left: Value, right: Value, shift: Value, ty: Type) -> Value {
    let is_plain = c.ty(left) != Type::I32 || c.body.fold_int(c.ctx, shift) == Some(0);
    let wide = if is_plain { ty } else { Type::I64 };
    let [left, right] = [left, right].map(|factor| c.convert(factor, wide));
    let product = c.either(MULTIPLY, left, right);
    if is_plain {
        return product;
    }
    let (one, shift) = (c.whole(1, wide), c.convert(shift, wide));
    let unit = c.apply(arith::SHLI, one, shift);
    let half = c.apply_whole(arith::SHRUI, unit, 1);
    let rounded = c.apply(arith::ADDI, product, half);
    let shifted = c.apply(arith::SHRSI, rounded, shift);
    c.convert(shifted, ty)
}

fn look_up(c: &mut Cursor, value: Value, table: Value) -> Value {
    /// The low bits of an `i16`, which lie between two entries.
    const FRACTION_BITS: i64 = 7;
    let entry = |c: &mut Cursor, position| {
        let index = c.convert(position, Type::INDEX);
        c.extract(table, &[index])
    };
    let (is_byte, wide) = (c.ty(value) == Type::I8, c.convert(value, Type::I32));
    let from_zero =
        c.apply_whole(arith::SUBI, wide, if is_byte { i8::MIN.into() } else { i16::MIN.into() });
    if is_byte {
        return entry(c, from_zero);
    }
    let position = c.apply_whole(arith::SHRSI, from_zero, FRACTION_BITS);
    let [base, next] = [0, 1].map(|step| {
        let position = c.apply_whole(arith::ADDI, position, step);
        let entry = entry(c, position);
        c.convert(entry, Type::I32)
    });
    let fraction = c.apply_whole(arith::ANDI, from_zero, (1 << FRACTION_BITS) - 1);
    let (start, slope) =
        (c.apply_whole(arith::MULI, base, 1 << FRACTION_BITS), c.apply(arith::SUBI, next, base));
    let rise = c.apply(arith::MULI, slope, fraction);
    c.apply(arith::ADDI, start, rise)
}

/// Rounds to even, and saturates. NaN gives the least integer.
fn nearest_integer(c: &mut Cursor, value: Value, ty: Type, is_unsigned: bool) -> Value {
    let bits = c.ctx.bit_width(ty).unwrap_or(64);
    let (least, most) = if is_unsigned { (0, -1) } else { signed_limits(bits) };
    let wide = c.convert(value, precise(c, c.ty(value)));
    let rounded = c.unary(math::ROUNDEVEN, wide);
    // A float holds these two exactly, which it may not do for the greatest integer.
    let past_most = 2f64.powi(bits as i32 - i32::from(!is_unsigned));
    let [floor, ceiling] = [least as f64, past_most].map(|bound| c.real(bound, c.ty(wide)));
    let is_low = c.test(arith::CMPF, "ult", rounded, floor);
    let is_high = c.test(arith::CMPF, "oge", rounded, ceiling);
    let is_outside = c.apply(arith::ORI, is_low, is_high);
    let inside = c.select(is_outside, floor, rounded);
    let kind = if is_unsigned { arith::FPTOUI } else { arith::FPTOSI };
    let (integer, most) = (c.op(kind).operands(&[inside]).value(ty), c.whole(most, ty));
    c.select(is_high, most, integer)
}
