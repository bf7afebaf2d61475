//! Keeps compilers from fusing a float product with the sum that it goes into.

use plainc_ir::ops::emitc;
use plainc_ir::{Value, key};

use super::Builder;
use crate::function::operator::Operator;
use crate::function::tree::Expr;
use crate::needs::Feature;
use crate::types::Class;

impl Builder<'_, '_> {
    /// Records what the pragma against fusing depends on, of `left operator right` on floats.
    pub(super) fn note_float_operation(&mut self, operator: Operator, left: Expr, right: Expr) {
        let is_sum = matches!(operator, Operator::Add | Operator::Sub);
        // Compilers make a product of `x / 2` and of `x + x`.
        if !is_sum || self.tree.same(left, right) {
            self.needs.features.insert(Feature::FloatProduct);
        }
        if is_sum && self.attr(key::PLAINC_MAY_FUSE).is_none() {
            self.needs.features.insert(Feature::FloatSum);
        }
    }

    /// The operands of the binary op being built. In spite of the pragma, gcc 12 makes one fused
    /// vector of `a * b - c` and `d * e + f`, so a product that is subtracted from is kept apart.
    pub(super) fn unfused(&mut self, left: Expr, right: Expr) -> (Expr, Expr) {
        let (body, plan) = (self.body, self.plan);
        let is_float = matches!(self.class(left), Class::Float(32 | 64)) && !self.is_opencl();
        if !is_float || self.attr(key::PLAINC_MAY_FUSE).is_some() {
            return (left, right);
        }
        // A small private function is inlined beside the sums of others.
        let is_small = plan.runs.len() == 1
            && self.own.is_some_and(|id| !self.shared.symbols.list[id].is_external());
        let is_negated = |value: Value| {
            body.defining_op(plan.resolve(value))
                .is_some_and(|op| body.kind(op) == emitc::UNARY_MINUS)
        };
        let [first, second] = [0, 1].map(|index| body.operands(self.op)[index]);
        match body.kind(self.op) {
            _ if !plan.adds_product && !is_small => (left, right),
            emitc::SUB if plan.is_product(first) => (self.rounded(left), right),
            emitc::ADD if plan.is_product(first) && is_negated(second) => {
                (self.rounded(left), right)
            }
            emitc::ADD if plan.is_product(second) && is_negated(first) => {
                (left, self.rounded(right))
            }
            _ => (left, right),
        }
    }

    fn rounded(&mut self, product: Expr) -> Expr {
        self.needs.features.insert(Feature::Rounded);
        self.transparent_call("PLAINC_ROUNDED", product)
    }
}
