//! Writes ops of `arith`, `scf` and `memref`, and folds what is constant in indices.

use std::ops::{Deref, DerefMut};

use plainc_ir::ops::{INT_PREDICATES, arith};
use plainc_ir::{
    AffineExpr, AffineMap, AffineOp, Attr, AttrKind, Cursor, Name, Op, OpKind, Type, Value, key,
};

/// A [`Cursor`] with short forms for the upstream dialects.
pub(super) struct Build<'a>(Cursor<'a>);

impl<'a> Deref for Build<'a> {
    type Target = Cursor<'a>;

    fn deref(&self) -> &Cursor<'a> {
        &self.0
    }
}

impl DerefMut for Build<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Reading ops that have been verified.
impl<'a> Build<'a> {
    pub(super) fn new(cursor: Cursor<'a>) -> Self {
        Self(cursor)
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
        self.number(self.ctx.int_attr(value, ty))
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
        let sign_bit = self.ctx.bit_width(ty).unwrap_or(64).clamp(1, 64) - 1;
        let least = i64::MIN >> (63 - sign_bit);
        match combine {
            arith::MULI => self.integer(1, ty),
            arith::ANDI | arith::MINUI => self.integer(-1, ty),
            arith::MAXSI => self.integer(least, ty),
            arith::MINSI => self.integer(!least, ty),
            arith::MULF => self.float(1.0, ty),
            arith::MAXIMUMF => self.float(f64::NEG_INFINITY, ty),
            arith::MINIMUMF => self.float(f64::INFINITY, ty),
            arith::MAXNUMF | arith::MINNUMF => self.float(f64::NAN, ty),
            _ => self.zero(ty),
        }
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

    /// Each result of `map` on `inputs`.
    pub(super) fn apply(&mut self, map: &AffineMap, inputs: &[Value]) -> Vec<Value> {
        let inputs = inputs.split_at(map.dims as usize);
        map.results.iter().map(|result| self.evaluate(result, inputs)).collect()
    }

    /// `inputs` are the dimensions and the symbols.
    pub(super) fn evaluate(&mut self, expr: &AffineExpr, inputs: (&[Value], &[Value])) -> Value {
        let (op, [left, right]) = match expr {
            AffineExpr::Dim(number) => return inputs.0[*number as usize],
            AffineExpr::Symbol(number) => return inputs.1[*number as usize],
            AffineExpr::Constant(value) => return self.index(*value),
            AffineExpr::Binary(op, sides) => (*op, &**sides),
        };
        if let Some((from, taken)) = self.subtraction(expr, inputs) {
            return self.on_indices(arith::SUBI, from, taken);
        }
        let (left, right) = (self.evaluate(left, inputs), self.evaluate(right, inputs));
        let kind = match op {
            AffineOp::Add => arith::ADDI,
            AffineOp::Mul => arith::MULI,
            AffineOp::FloorDiv => arith::FLOORDIVSI,
            AffineOp::CeilDiv => arith::CEILDIVSI,
            AffineOp::Mod => return self.modulo(left, right),
        };
        self.on_indices(kind, left, right)
    }

    /// The two sides of `expr`, if it is a difference. Affine maps have no subtraction, but C has.
    pub(super) fn subtraction(
        &mut self,
        expr: &AffineExpr,
        inputs: (&[Value], &[Value]),
    ) -> Option<(Value, Value)> {
        let AffineExpr::Binary(AffineOp::Add, sides) = expr else { return None };
        let [left, right] = &**sides;
        let (from, (term, factor)) = match negated(right) {
            Some(taken) => (left, taken),
            None => (right, negated(left)?),
        };
        let from = self.evaluate(from, inputs);
        let term = match term {
            Some(term) => self.evaluate(term, inputs),
            None => self.index(1),
        };
        Some((from, self.scaled(term, factor)))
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

/// For `term * -factor` or `-factor` alone, the term and the positive factor.
fn negated(expr: &AffineExpr) -> Option<(Option<&AffineExpr>, i64)> {
    let (term, factor) = match expr {
        AffineExpr::Binary(AffineOp::Mul, sides) => (Some(&sides[0]), &sides[1]),
        _ => (None, expr),
    };
    match factor {
        AffineExpr::Constant(factor @ ..0) => Some((term, factor.checked_neg()?)),
        _ => None,
    }
}
