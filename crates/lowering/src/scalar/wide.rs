//! Integers of more than 64 bits, as structs of 64-bit words, the lowest first.
//!
//! `wide.c` has the helpers for 128 bits, and is adapted for each other multiple of 64. An integer
//! of another width is kept sign-extended in the next such struct.

use std::collections::BTreeSet;

use plainc_ir::Sign::{Signed, Unsigned};
use plainc_ir::types::emitc::Opaque;
use plainc_ir::{Context, Cursor, Relation, Scalar, Sign, Type, Value};
use smallvec::SmallVec;

use super::{Number, Operation, pure_call};

pub(super) const TEMPLATE: &str = include_str!("wide.c");
const WORD_BITS: u32 = 64;

/// How many bits a `double` holds exactly.
const DOUBLE_PRECISION: i64 = 53;

/// The support code for the wide integers that `names` mention.
pub(crate) fn wide_support<'n>(names: impl Iterator<Item = &'n str>) -> Vec<String> {
    let adapted = |bits: u32| {
        let mut text = TEMPLATE.replace("words[2]", &format!("words[{}]", bits / WORD_BITS));
        for start in ["_i", "_u", "_I"] {
            text = text.replace(&format!("{start}128"), &format!("{start}{bits}"));
        }
        text
    };
    names.filter_map(width_in).collect::<BTreeSet<u32>>().into_iter().map(adapted).collect()
}

/// The width that the name of a wide type or helper ends in.
fn width_in(name: &str) -> Option<u32> {
    let ending = name.strip_prefix("pc")?.rsplit_once('_')?.1;
    ending.strip_prefix(['i', 'u'])?.parse().ok().filter(|&bits| bits > WORD_BITS)
}

/// Whether this part of the support code defines a wide type, which a header may need.
pub(crate) fn defines_wide_type(part: &str) -> bool {
    part.contains("#ifndef PC_TYPE_I")
}

/// The size of `ty`, if it is the C type of wide integers.
pub(crate) fn wide_size(ctx: &Context, ty: Type) -> Option<u64> {
    width_in(&ctx.get::<Opaque>(ty)?.0).map(|bits| u64::from(bits / 8))
}

/// The words that hold the low `bits` bits of `value`.
pub(crate) fn wide_words(value: i128, bits: u32) -> impl Iterator<Item = u64> {
    let unused = i128::BITS.saturating_sub(bits);
    let value = value << unused >> unused;
    (0..bits.div_ceil(WORD_BITS)).map(move |word| (value >> (word * WORD_BITS).min(127)) as u64)
}

impl Number {
    pub(crate) fn wide(ctx: &Context, bits: u32) -> Self {
        Self::new(ctx.opaque(format!("pc_i{}", bits.next_multiple_of(WORD_BITS))), bits)
    }

    /// The wide integer that fills this one's struct.
    fn container(self) -> Self {
        Self::new(self.ty, self.bits.next_multiple_of(WORD_BITS))
    }

    fn call(self, at: &mut Cursor, name: &str, sign: Sign, args: &[Value], result: Type) -> Value {
        pure_call(at, &self.container().helper(name, sign), args, result)
    }

    pub(crate) fn wide_constant(self, at: &mut Cursor, value: i128) -> Value {
        let low = at.int(value as i64, Type::I64);
        let wide = self.call(at, "from", Signed, &[low], self.ty);
        if i64::try_from(value).is_ok() {
            return wide;
        }
        let args = [wide, at.int(1, Type::I32), at.int((value >> WORD_BITS) as i64, Type::I64)];
        self.call(at, "with", Signed, &args, self.ty)
    }

    /// `value` with the bits above this width set as `sign` extends it.
    fn extended(self, at: &mut Cursor, value: Value, sign: Sign) -> Value {
        if self == self.container() {
            return value;
        }
        let bits = at.int(self.bits.into(), Type::I32);
        self.call(at, "wrap", sign, &[value, bits], self.ty)
    }
}

impl Operation<'_> {
    /// An operation that takes or gives a wide integer.
    pub(super) fn lower_wide(self, at: &mut Cursor) -> Value {
        let Self { from, to, operands, .. } = self;
        let (name, sign) = match self.operation {
            Scalar::IntResize(sign) => return self.resize_wide(at, sign),
            Scalar::Bitcast => return operands[0],
            Scalar::Compare(relation, sign) => return self.compare_wide(at, relation, sign),
            Scalar::MulHigh(sign) => return self.multiply_high_wide(at, sign),
            Scalar::FloatToInt(_) => {
                let real = at.cast(operands[0], Type::F64);
                let whole = to.call(at, "trunc", Signed, &[real], to.ty);
                return to.extended(at, whole, Signed);
            }
            Scalar::IntToFloat(sign) => {
                // A narrower float is rounded from an exact `double`, so that it is rounded once.
                let kept = if to == Number::F64 { WORD_BITS.into() } else { DOUBLE_PRECISION };
                let args = [self.read(at, sign)[0], at.int(kept, Type::I32)];
                let real = from.call(at, "real", sign, &args, Type::F64);
                return at.cast(real, to.ty);
            }
            Scalar::LeadingZeros | Scalar::TrailingZeros => {
                let name = if self.operation == Scalar::LeadingZeros { "ctlz" } else { "cttz" };
                let args = [self.read(at, Unsigned)[0], at.int(from.bits.into(), Type::I32)];
                let count = from.call(at, name, Unsigned, &args, Type::I64);
                return to.call(at, "from", Signed, &[count], to.ty);
            }
            Scalar::Add => ("add", Signed),
            Scalar::Sub => ("sub", Signed),
            Scalar::Mul => ("mul", Signed),
            Scalar::Div(sign) => ("div", sign),
            Scalar::Rem(sign) => ("rem", sign),
            Scalar::FloorDiv => ("floordiv", Signed),
            Scalar::CeilDiv(sign) => ("ceildiv", sign),
            Scalar::IntPow => ("pow", Signed),
            Scalar::Abs => ("abs", Signed),
            Scalar::Min(sign) => ("min", sign),
            Scalar::Max(sign) => ("max", sign),
            Scalar::And => ("and", Signed),
            Scalar::Or => ("or", Signed),
            Scalar::Xor => ("xor", Signed),
            Scalar::Shl => ("shl", Signed),
            Scalar::Shr(sign) => ("shr", sign),
            _ => ("ctpop", Unsigned),
        };
        let args = self.read(at, sign);
        let result = from.call(at, name, sign, &args, to.ty);
        to.extended(at, result, Signed)
    }

    /// The operands, as their struct holds them when they are read with `sign`.
    fn read(self, at: &mut Cursor, sign: Sign) -> SmallVec<[Value; 3]> {
        let read = |&it: &Value| if sign == Signed { it } else { self.from.extended(at, it, sign) };
        self.operands.iter().map(read).collect()
    }

    fn compare_wide(self, at: &mut Cursor, relation: Relation, sign: Sign) -> Value {
        let order = self.from.call(at, "compare", sign, self.operands, Type::I32);
        let zero = at.int(0, Type::I32);
        at.compare(relation, order, zero)
    }

    fn resize_wide(self, at: &mut Cursor, sign: Sign) -> Value {
        let Self { from, to, operands, .. } = self;
        if !from.is_wide() {
            let word = from.view(at, operands[0], sign, Type::I64);
            return to.call(at, "from", sign, &[word], to.ty);
        }
        let value = if to.bits > from.bits { self.read(at, sign)[0] } else { operands[0] };
        let word = |at: &mut Cursor, index: u32| {
            let index = at.int(index.into(), Type::I32);
            (index, from.call(at, "word", Signed, &[value, index], Type::I64))
        };
        if from.ty == to.ty {
            return to.extended(at, value, Signed);
        }
        let (_, low) = word(at, 0);
        if !to.is_wide() {
            return Self { from: Number::I64, ..self }.step(at, Scalar::IntResize(Signed), &[low]);
        }
        let mut resized = to.call(at, "from", Signed, &[low], to.ty);
        for index in 1..from.bits.min(to.bits).div_ceil(WORD_BITS) {
            let (index, word) = word(at, index);
            resized = to.call(at, "with", sign, &[resized, index, word], to.ty);
        }
        to.extended(at, resized, Signed)
    }

    fn multiply_high_wide(self, at: &mut Cursor, sign: Sign) -> Value {
        let (half, double) = (self.from, Number::wide(at.ctx, 2 * self.from.bits));
        let widen = Self { to: double, ..self };
        let factors =
            [0, 1].map(|it| widen.step(at, Scalar::IntResize(sign), &[self.operands[it]]));
        let doubled = Self { from: double, ..widen };
        let product = doubled.step(at, Scalar::Mul, &factors);
        let count = double.wide_constant(at, half.bits.into());
        let high = doubled.step(at, Scalar::Shr(Signed), &[product, count]);
        Self { from: double, ..self }.step(at, Scalar::IntResize(Signed), &[high])
    }
}
