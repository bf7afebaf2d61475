//! `affine.apply`, `affine.min` and `affine.max`.

use plainc_ir::{AffineExpr, AffineOp, AttrKind, Op, Scalar, Sign, key};

use super::Outcome;
use super::arith::Known;
use super::descriptor::Index;
use super::function::Lowering;
use crate::scalar::Number;

impl Lowering<'_> {
    pub(super) fn affine(&mut self, op: Op, combine: Option<Scalar>) -> Outcome {
        let map = self.at.body.attr(op, key::MAP).map(|map| self.ctx.attr_kind(map));
        let Some(AttrKind::AffineMap(map)) = map else { return Ok(()) };
        let inputs: Outcome<Vec<Known>> =
            self.operands(op).iter().map(|&it| self.known(it)).collect();
        let inputs = inputs?;
        let inputs = inputs.split_at(map.dims as usize);
        let mut result = self.evaluate(&map.results[0], inputs);
        for (expr, combine) in map.results[1..].iter().zip(combine.into_iter().cycle()) {
            let other = self.evaluate(expr, inputs);
            result = self.compute(combine, &[result, other], Number::INDEX);
        }
        self.bind(self.at.body.result(op), result.into());
        Ok(())
    }

    /// `inputs` are the dimensions and the symbols.
    fn evaluate(&mut self, expr: &AffineExpr, inputs: (&[Known], &[Known])) -> Known {
        let (op, [left, right]) = match expr {
            AffineExpr::Dim(number) => return inputs.0[*number as usize],
            AffineExpr::Symbol(number) => return inputs.1[*number as usize],
            AffineExpr::Constant(value) => return self.known_index(Index::Static(*value), None),
            AffineExpr::Binary(op, sides) => (*op, &**sides),
        };
        // Affine maps have no subtraction, but C should.
        let subtraction = match (op, negated(left), negated(right)) {
            (AffineOp::Add, _, Some(right)) => Some((left, right)),
            (AffineOp::Add, Some(left), None) => Some((right, left)),
            _ => None,
        };
        if let Some((from, (term, factor))) = subtraction {
            let from = self.evaluate(from, inputs);
            let mut taken = self.known_index(Index::Static(factor), None);
            if let Some(term) = term {
                let term = self.evaluate(term, inputs);
                taken = match factor {
                    1 => term,
                    _ => self.compute(Scalar::Mul, &[term, taken], Number::INDEX),
                };
            }
            return self.compute(Scalar::Sub, &[from, taken], Number::INDEX);
        }
        let operation = match op {
            AffineOp::Add => Scalar::Add,
            AffineOp::Mul => Scalar::Mul,
            AffineOp::Mod => Scalar::FloorRem,
            AffineOp::FloorDiv => Scalar::FloorDiv,
            AffineOp::CeilDiv => Scalar::CeilDiv(Sign::Signed),
        };
        let sides = [self.evaluate(left, inputs), self.evaluate(right, inputs)];
        self.compute(operation, &sides, Number::INDEX)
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
