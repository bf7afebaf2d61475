//! Computes affine expressions.

use plainc_ir::ops::arith;
use plainc_ir::{AffineExpr, AffineMap, AffineOp, Value};

use super::build::Build;

impl Build<'_> {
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
