//! Short forms for `arith` ops on numbers. Those on constant integers are folded.

use plainc_ir::ops::{FLOAT_PREDICATES, INT_PREDICATES, arith};
use plainc_ir::{AttrKind, Cursor, OpKind, Type, Value, key};

use crate::build::{Build, fold_binary};

/// The least and the greatest signed integer of `bits` bits.
pub(super) fn signed_limits(bits: u32) -> (i64, i64) {
    let most = i64::MAX >> (64 - bits.clamp(1, 64));
    (!most, most)
}

pub(super) trait Numbers {
    fn is_float(&self, value: Value) -> bool;

    /// A whole number as an integer or a float of type `ty`.
    fn whole(&mut self, value: i64, ty: Type) -> Value;

    fn real(&mut self, value: f64, ty: Type) -> Value;

    /// An op on two numbers of one type.
    fn apply(&mut self, kind: OpKind, left: Value, right: Value) -> Value;

    /// The same with a constant on the right.
    fn apply_whole(&mut self, kind: OpKind, left: Value, right: i64) -> Value;

    /// The first op on integers, or the second on floats.
    fn either(&mut self, kinds: [OpKind; 2], left: Value, right: Value) -> Value;

    /// A step of a sum of products, whose order and rounding the specification leaves open.
    fn loosely(&mut self, kinds: [OpKind; 2], left: Value, right: Value) -> Value;

    /// A function of `math`, for which the specification allows an error of a few last places.
    fn approximate(&mut self, kind: OpKind, value: Value) -> Value;

    /// `arith.cmpi` or `arith.cmpf`.
    fn test(&mut self, kind: OpKind, predicate: &str, left: Value, right: Value) -> Value;

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value;

    /// A signed number as another type. A float does not become an integer.
    fn convert(&mut self, value: Value, ty: Type) -> Value;

    /// An integer of either sign as one that is no narrower.
    fn extend(&mut self, value: Value, is_unsigned: bool, ty: Type) -> Value;

    /// An integer kept within bounds.
    fn clip(&mut self, value: Value, bounds: (i64, i64)) -> Value;

    /// `value - zero_point`, as type `ty`. Floats have no zero point.
    fn centred(&mut self, value: Value, zero_point: Value, ty: Type) -> Value;

    /// `value + zero_point`, saturated to the zero point's type.
    fn quantised(&mut self, value: Value, zero_point: Value, is_unsigned: bool) -> Value;

    /// `value * multiplier >> shift`, rounded to nearest, as an `i32`: the specification's
    /// `apply_scale_32` and `apply_scale_16`.
    fn scaled(
        &mut self,
        value: Value,
        multiplier: Value,
        shift: Value,
        rounds_twice: bool,
    ) -> Value;
}

pub(super) const ADD: [OpKind; 2] = [arith::ADDI, arith::ADDF];
pub(super) const SUBTRACT: [OpKind; 2] = [arith::SUBI, arith::SUBF];
pub(super) const MULTIPLY: [OpKind; 2] = [arith::MULI, arith::MULF];

fn folded(kind: OpKind, left: i64, right: i64) -> Option<i64> {
    match kind {
        arith::SHLI => left.checked_shl(right.try_into().ok()?),
        arith::SHRUI if left >= 0 => left.checked_shr(right.try_into().ok()?),
        _ => fold_binary(kind, left, right),
    }
}

fn with_flags(c: &mut Cursor, kind: OpKind, operands: &[Value], flags: &str) -> Value {
    let flags = c.ctx.attr(AttrKind::Foreign(format!("#arith.fastmath<{flags}>").into()));
    let ty = c.ty(operands[0]);
    c.op(kind).operands(operands).attr(key::FASTMATH, flags).value(ty)
}

impl Numbers for Cursor<'_> {
    fn is_float(&self, value: Value) -> bool {
        !self.ctx.is_integer(self.ty(value))
    }

    fn whole(&mut self, value: i64, ty: Type) -> Value {
        match self.ctx.is_integer(ty) {
            true => self.number(self.ctx.int_attr(value, ty)),
            false => self.real(value as f64, ty),
        }
    }

    fn real(&mut self, value: f64, ty: Type) -> Value {
        match ty.float_value(0) {
            Some(_) => self.number(self.ctx.float_attr(value, ty)),
            None => {
                let wide = self.real(value, Type::F32);
                self.convert(wide, ty)
            }
        }
    }

    fn apply(&mut self, kind: OpKind, left: Value, right: Value) -> Value {
        let known = [left, right].map(|side| self.body.fold_int(self.ctx, side));
        match (kind, known) {
            (arith::ADDI | arith::SUBI | arith::SHLI | arith::SHRSI, [_, Some(0)]) => left,
            (arith::MULI | arith::DIVSI | arith::FLOORDIVSI, [_, Some(1)]) => left,
            (_, [Some(a), Some(b)]) if self.ty(left) != Type::I1 => match folded(kind, a, b) {
                Some(result) => self.whole(result, self.ty(left)),
                None => self.binary(kind, left, right),
            },
            _ => self.binary(kind, left, right),
        }
    }

    fn apply_whole(&mut self, kind: OpKind, left: Value, right: i64) -> Value {
        let right = self.whole(right, self.ty(left));
        self.apply(kind, left, right)
    }

    fn either(&mut self, kinds: [OpKind; 2], left: Value, right: Value) -> Value {
        self.apply(kinds[usize::from(self.is_float(left))], left, right)
    }

    fn loosely(&mut self, kinds: [OpKind; 2], left: Value, right: Value) -> Value {
        if !self.is_float(left) {
            return self.apply(kinds[0], left, right);
        }
        with_flags(self, kinds[1], &[left, right], "reassoc, contract")
    }

    fn approximate(&mut self, kind: OpKind, value: Value) -> Value {
        with_flags(self, kind, &[value], "afn")
    }

    fn test(&mut self, kind: OpKind, predicate: &str, left: Value, right: Value) -> Value {
        let known = [left, right].map(|side| self.body.fold_int(self.ctx, side));
        if let ("sgt", [Some(left), Some(right)]) = (predicate, known) {
            return self.whole((left > right).into(), Type::I1);
        }
        let all = if kind == arith::CMPI { &INT_PREDICATES[..] } else { &FLOAT_PREDICATES[..] };
        let number = all.iter().position(|&it| it == predicate).unwrap_or_default();
        let predicate = self.ctx.int_attr(number as i64, Type::I64);
        self.op(kind).operands(&[left, right]).attr(key::PREDICATE, predicate).value(Type::I1)
    }

    fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match (self.body.fold_int(self.ctx, condition), self.ty(yes)) {
            (Some(0), _) => no,
            (Some(_), _) => yes,
            (None, ty) => self.op(arith::SELECT).operands(&[condition, yes, no]).value(ty),
        }
    }

    fn convert(&mut self, value: Value, ty: Type) -> Value {
        let (ctx, from) = (self.ctx, self.ty(value));
        if let Some(known) = self.body.fold_int(ctx, value) {
            return self.whole(known, ty);
        }
        let order = ctx.bit_width(from).cmp(&ctx.bit_width(ty));
        let kind = match (ctx.is_integer(from), ctx.is_integer(ty)) {
            _ if from == ty => return value,

            (true, true) if from == Type::INDEX || ty == Type::INDEX => arith::INDEX_CAST,
            (true, true) if from == Type::I1 => arith::EXTUI,
            (true, true) if order.is_lt() => arith::EXTSI,
            (true, true) => arith::TRUNCI,
            (true, false) if from == Type::I1 => arith::UITOFP,
            (true, false) if from != Type::INDEX => arith::SITOFP,
            _ if from == Type::INDEX || order.is_eq() => {
                let between =
                    self.convert(value, if from == Type::INDEX { Type::I32 } else { Type::F32 });
                return self.convert(between, ty);
            }
            _ if order.is_lt() => arith::EXTF,
            _ => arith::TRUNCF,
        };
        self.op(kind).operands(&[value]).value(ty)
    }

    fn extend(&mut self, value: Value, is_unsigned: bool, ty: Type) -> Value {
        let [from, to] = [self.ty(value), ty].map(|ty| self.ctx.bit_width(ty).unwrap_or(64));
        match self.body.fold_int(self.ctx, value) {
            _ if !is_unsigned || from >= to => self.convert(value, ty),
            Some(known) => self.whole(known & ((1 << from) - 1), ty),
            None => self.op(arith::EXTUI).operands(&[value]).value(ty),
        }
    }

    fn clip(&mut self, mut value: Value, (least, most): (i64, i64)) -> Value {
        let limits = signed_limits(self.ctx.bit_width(self.ty(value)).unwrap_or(64));
        if least > limits.0 {
            value = self.apply_whole(arith::MAXSI, value, least);
        }
        if most < limits.1 { self.apply_whole(arith::MINSI, value, most) } else { value }
    }

    fn centred(&mut self, value: Value, zero_point: Value, ty: Type) -> Value {
        let value = self.convert(value, ty);
        if self.is_float(value) {
            return value;
        }
        let zero_point = self.convert(zero_point, ty);
        self.apply(arith::SUBI, value, zero_point)
    }

    fn quantised(&mut self, value: Value, zero_point: Value, is_unsigned: bool) -> Value {
        let ty = self.ty(zero_point);
        let bits = self.ctx.bit_width(ty).unwrap_or(64);
        let zero_point = self.extend(zero_point, is_unsigned, self.ty(value));
        let moved = self.apply(arith::ADDI, value, zero_point);
        let bounds = if is_unsigned { (0, signed_limits(bits + 1).1) } else { signed_limits(bits) };
        let clipped = self.clip(moved, bounds);
        self.convert(clipped, ty)
    }

    fn scaled(
        &mut self,
        value: Value,
        multiplier: Value,
        shift: Value,
        rounds_twice: bool,
    ) -> Value {
        /// Rounding twice first rounds to this many bits, away from zero.
        const FIRST_SHIFT: i64 = 31;
        let [wide, multiplier, shift] =
            [value, multiplier, shift].map(|it| self.convert(it, Type::I64));
        let (one, places) = (self.whole(1, Type::I64), self.apply_whole(arith::SUBI, shift, 1));
        let mut rounding = self.apply(arith::SHLI, one, places);
        let limit = self.whole(FIRST_SHIFT, Type::I64);
        let is_long = self.test(arith::CMPI, "sgt", shift, limit);
        if rounds_twice && self.body.fold_int(self.ctx, is_long) != Some(0) {
            let [half, none] = [1 << (FIRST_SHIFT - 1), 0].map(|it| self.whole(it, Type::I64));
            let nudge = self.select(is_long, half, none);
            let [down, up] =
                [arith::SUBI, arith::ADDI].map(|kind| self.apply(kind, rounding, nudge));
            let zero = self.whole(0, self.ty(value));
            let is_negative = self.test(arith::CMPI, "slt", value, zero);
            rounding = self.select(is_negative, down, up);
        }
        let product = self.apply(arith::MULI, wide, multiplier);
        let rounded = self.apply(arith::ADDI, product, rounding);
        let shifted = self.apply(arith::SHRSI, rounded, shift);
        self.convert(shifted, Type::I32)
    }
}
