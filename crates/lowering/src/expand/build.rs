//! Writes ops of `arith`, and folds what is constant in indices.

use std::ops::{Deref, DerefMut};

use plainc_ir::ops::{INT_PREDICATES, arith, builtin, combining_op, enum_case, vector};
use plainc_ir::types::builtin::Signedness;
use plainc_ir::{AffineMap, Attr, AttrKind, Cursor, Name, Op, OpKind, Sign, Type, Value, key};
use rustc_hash::FxHashMap;

/// A [`Cursor`] with short forms for the upstream dialects.
pub(super) struct Build<'a> {
    pub(super) cursor: Cursor<'a>,
    /// What has taken the place of the results of ops that are gone.
    pub(super) replaced: FxHashMap<Value, Value>,
    /// Whether short loops ask to be unrolled, without which GCC keeps their arrays in memory.
    pub(super) unrolls: bool,
}

impl<'a> Deref for Build<'a> {
    type Target = Cursor<'a>;

    fn deref(&self) -> &Cursor<'a> {
        &self.cursor
    }
}

impl DerefMut for Build<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

/// Reading ops that have been verified.
impl<'a> Build<'a> {
    pub(super) fn new(cursor: Cursor<'a>) -> Self {
        Self { cursor, replaced: FxHashMap::default(), unrolls: false }
    }

    /// `value`, or what has taken its place.
    pub(super) fn current(&self, value: Value) -> Value {
        self.replaced.get(&value).copied().unwrap_or(value)
    }

    pub(super) fn operands(&self, op: Op) -> Vec<Value> {
        self.body.operands(op).to_vec()
    }

    pub(super) fn result_type(&self, op: Op) -> Type {
        self.ty(self.body.result(op))
    }

    pub(super) fn ints(&self, op: Op, key: Name) -> Vec<i64> {
        self.body.attr(op, key).and_then(|list| self.ctx.as_ints(list)).unwrap_or_default()
    }

    pub(super) fn map(&self, op: Op, key: Name) -> &'a AffineMap {
        static EMPTY: AffineMap = AffineMap { dims: 0, symbols: 0, results: Vec::new() };
        self.body.attr(op, key).and_then(|map| AffineMap::of(self.ctx, map)).unwrap_or(&EMPTY)
    }

    /// The dimensions of `value`, of which a number has none, and the type of its elements.
    pub(super) fn shape(&self, value: Value) -> (&'a [i64], Type) {
        self.ctx.shape(self.ty(value)).unwrap_or((&[], self.ty(value)))
    }

    /// The op of `arith` that the `kind` of `op` stands for on numbers of type `ty`.
    pub(super) fn combining(&self, op: Op, ty: Type) -> OpKind {
        let word = self.body.attr(op, key::KIND).and_then(|kind| enum_case(self.ctx, kind));
        combining_op(self.ctx, word.unwrap_or("add"), ty).unwrap_or(arith::ADDI)
    }

    /// The value of an integer constant.
    pub(super) fn known(&self, value: Value) -> Option<i64> {
        self.body.fold_int(self.ctx, value)
    }
}

/// Numbers.
impl Build<'_> {
    /// `arith.constant`, of a number or of dense elements.
    pub(super) fn number(&mut self, value: Attr) -> Value {
        let ty = self.ctx.attr_type(value).unwrap_or(Type::NONE);
        self.op(arith::CONSTANT).attr(key::VALUE, value).value(ty)
    }

    pub(super) fn integer(&mut self, value: i64, ty: Type) -> Value {
        let plain = self.signless(ty);
        let integer = self.number(self.ctx.int_attr(value, plain));
        self.convert(builtin::UNREALIZED_CONVERSION_CAST, integer, ty)
    }

    pub(super) fn index(&mut self, value: i64) -> Value {
        self.integer(value, Type::INDEX)
    }

    pub(super) fn float(&mut self, value: f64, ty: Type) -> Value {
        self.number(self.ctx.float_attr(value, ty))
    }

    /// The number of type `ty` whose bits are all zero.
    pub(super) fn zero(&mut self, ty: Type) -> Value {
        if self.ctx.is_integer(ty) { self.integer(0, ty) } else { self.float(0.0, ty) }
    }

    /// The value that the op `combine` leaves its other operand alone with.
    pub(super) fn neutral(&mut self, combine: OpKind, ty: Type) -> Value {
        let limit = |at: &mut Self| {
            let (ones, one) = (at.integer(-1, ty), at.integer(1, ty));
            let most = match at.ctx.bit_width(ty) {
                Some(width @ 1..=64) => i64::MAX >> (64 - width),
                // The width of an index is the target's, and a wider limit fits no attribute.
                _ => {
                    let most = at.binary(arith::SHRUI, ones, one);
                    return if combine == arith::MINSI {
                        most
                    } else {
                        at.binary(arith::XORI, most, ones)
                    };
                }
            };
            at.integer(if combine == arith::MINSI { most } else { !most }, ty)
        };
        match combine {
            arith::MULI => self.integer(1, ty),
            arith::ANDI | arith::MINUI => self.integer(-1, ty),
            arith::MAXSI | arith::MINSI => limit(self),
            arith::MULF => self.float(1.0, ty),
            arith::MAXIMUMF => self.float(f64::NEG_INFINITY, ty),
            arith::MINIMUMF => self.float(f64::INFINITY, ty),
            arith::MAXNUMF | arith::MINNUMF => self.float(f64::NAN, ty),
            _ => self.zero(ty),
        }
    }

    /// `ty` without a sign, as `arith` needs it.
    pub(super) fn signless(&self, ty: Type) -> Type {
        let width = self.ctx.bit_width(ty);
        width.map_or(ty, |width| self.ctx.integer(width, Signedness::Signless))
    }

    /// The op `kind` from `value` to `ty`, or `value` itself if it has that type.
    pub(super) fn convert(&mut self, kind: OpKind, value: Value, ty: Type) -> Value {
        if self.ty(value) == ty { value } else { self.op(kind).operands(&[value]).value(ty) }
    }

    /// The bits of the number `value`, as the type `ty` of the same width.
    pub(super) fn retyped(&mut self, value: Value, ty: Type) -> Value {
        const SIGN_CAST: OpKind = builtin::UNREALIZED_CONVERSION_CAST;
        let plain = |ty| if self.ctx.is_integer(ty) { self.signless(ty) } else { ty };
        let steps =
            [(SIGN_CAST, plain(self.ty(value))), (arith::BITCAST, plain(ty)), (SIGN_CAST, ty)];
        steps.into_iter().fold(value, |value, (kind, ty)| self.convert(kind, value, ty))
    }

    /// The integer or index `value`, cut or extended to the type `ty`.
    pub(super) fn resized(&mut self, value: Value, ty: Type, sign: Sign) -> Value {
        let (from, to) = (self.signless(self.ty(value)), self.signless(ty));
        let kind = match (self.ctx.bit_width(from).zip(self.ctx.bit_width(to)), sign) {
            (None, Sign::Signed) => arith::INDEX_CAST,
            (None, Sign::Unsigned) => arith::INDEX_CASTUI,
            (Some((from, to)), _) if to < from => arith::TRUNCI,
            (_, Sign::Signed) => arith::EXTSI,
            (_, Sign::Unsigned) => arith::EXTUI,
        };
        let value = self.retyped(value, from);
        let value = self.convert(kind, value, to);
        self.retyped(value, ty)
    }

    /// A vector of type `ty` with `number` in every lane.
    pub(super) fn broadcast(&mut self, number: Value, ty: Type) -> Value {
        self.op(vector::BROADCAST).operands(&[number]).value(ty)
    }

    /// The op `kind` of `arith` on two indices, folded where an operand is constant.
    pub(super) fn on_indices(&mut self, kind: OpKind, left: Value, right: Value) -> Value {
        let known = (self.known(left), self.known(right));
        if let (Some(left), Some(right)) = known
            && let Some(result) = fold(kind, left, right)
        {
            return self.index(result);
        }
        match (kind, known) {
            (arith::ADDI | arith::SUBI, (_, Some(0))) | (arith::MULI, (Some(0), _)) => left,
            (arith::MULI | arith::FLOORDIVSI | arith::CEILDIVSI | arith::DIVUI, (_, Some(1))) => {
                left
            }
            (arith::ADDI, (Some(0), _)) | (arith::MULI, (Some(1), _) | (_, Some(0))) => right,
            (arith::REMSI | arith::REMUI, (_, Some(1))) => self.index(0),
            (arith::MULI, _) => {
                let flags = self.ctx.attr(AttrKind::Foreign("#arith.overflow<nsw>".into()));
                let product = self.op(kind).attr(key::OVERFLOW_FLAGS, flags);
                product.operands(&[left, right]).value(Type::INDEX)
            }
            _ => self.binary(kind, left, right),
        }
    }

    pub(super) fn add(&mut self, left: Value, right: Value) -> Value {
        self.on_indices(arith::ADDI, left, right)
    }

    pub(super) fn scaled(&mut self, value: Value, factor: i64) -> Value {
        let factor = self.index(factor);
        self.on_indices(arith::MULI, value, factor)
    }

    /// The remainder of a division that rounds down, by a positive `divisor`.
    pub(super) fn modulo(&mut self, value: Value, divisor: Value) -> Value {
        if self.known(divisor).is_some_and(|it| it > 0 && it.count_ones() == 1) {
            return self.on_indices(arith::REMUI, value, divisor);
        }
        let remainder = self.on_indices(arith::REMSI, value, divisor);
        let zero = self.index(0);
        let is_negative = self.test("slt", remainder, zero);
        let raised = self.add(remainder, divisor);
        self.select(is_negative, raised, remainder)
    }

    /// `arith.cmpi`, with one of [`INT_PREDICATES`].
    pub(super) fn test(&mut self, predicate: &str, left: Value, right: Value) -> Value {
        let holds = match (predicate, self.known(left).zip(self.known(right))) {
            ("eq", Some((left, right))) => left == right,
            ("slt", Some((left, right))) => left < right,
            ("sge", Some((left, right))) => left >= right,
            _ => {
                let number = INT_PREDICATES.iter().position(|it| *it == predicate).unwrap_or(0);
                let number = self.ctx.int_attr(number as i64, Type::I64);
                let test = self.op(arith::CMPI).attr(key::PREDICATE, number);
                return test.operands(&[left, right]).value(Type::I1);
            }
        };
        self.integer(holds.into(), Type::I1)
    }

    /// Whether all of `tests` hold.
    pub(super) fn all(&mut self, tests: impl IntoIterator<Item = Value>) -> Value {
        let both = |left, right| match (self.known(left), self.known(right)) {
            (Some(0), _) | (_, Some(1)) => left,
            (Some(_), _) | (_, Some(_)) => right,
            _ => self.binary(arith::ANDI, left, right),
        };
        tests.into_iter().reduce(both).unwrap_or_else(|| self.integer(1, Type::I1))
    }

    pub(super) fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let ty = self.ty(yes);
        match self.known(condition) {
            Some(0) => no,
            Some(_) => yes,
            None => self.op(arith::SELECT).operands(&[condition, yes, no]).value(ty),
        }
    }
}

/// The result of the op `kind` on two indices, if it does not depend on their width.
fn fold(kind: OpKind, left: i64, right: i64) -> Option<i64> {
    match kind {
        arith::ADDI => left.checked_add(right),
        arith::SUBI => left.checked_sub(right),
        arith::MULI => left.checked_mul(right),
        arith::MINSI => Some(left.min(right)),
        arith::MAXSI => Some(left.max(right)),
        _ if right <= 0 => None,
        arith::FLOORDIVSI => Some(left.div_euclid(right)),
        arith::CEILDIVSI => Some(-left.checked_neg()?.div_euclid(right)),
        arith::REMSI => Some(left % right),
        arith::REMUI if left >= 0 || right.count_ones() == 1 => Some(left.rem_euclid(right)),
        arith::DIVUI if left >= 0 => Some(left / right),
        _ => None,
    }
}
