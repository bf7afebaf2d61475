//! Keeps gathers in bounds. Front ends read at whatever index the data gives, and then discard the
//! element with a `select` if the index was out of bounds.

use plainc_ir::ops::{arith, cf, tensor};
use plainc_ir::{Block, Body, Op, Value, key};
use rustc_hash::FxHashSet;

use super::Survey;
use crate::build::{Build, Size};

impl Survey<'_> {
    /// Clamps each index of a `tensor.extract` in `block`, the body of `op`, that comes from data
    /// and that the program does not limit itself.
    pub(super) fn clamp_gathers(&mut self, op: Op, block: Block) {
        let (ctx, body) = (self.at.ctx, &*self.at.body);
        let has = |kind| body.ops(block).iter().any(|&op| body.kind(op) == kind);
        // TOSA requires its indices to be in bounds.
        let stated = body.attr(op, key::PLAINC_STATED_OP).and_then(|name| ctx.as_str(name));
        let is_tosa = stated.is_some_and(|name| name.starts_with("tosa."));
        if !has(tensor::EXTRACT) || has(cf::ASSERT) || is_tosa {
            return;
        }
        let own: FxHashSet<Op> = body.ops(block).iter().copied().collect();
        let mut data: FxHashSet<Value> = body.args(block).iter().copied().collect();
        let outer = std::mem::replace(&mut self.at.block, block);
        for op in std::mem::take(self.at.body.ops_mut(block)) {
            let (body, mut operands) = (&*self.at.body, self.at.body.operands(op).to_vec());
            let is_read_outside = |&value: &Value| {
                let source = body.defining_op(before_casts(body, self.renames.resolve(value)));
                source.is_some_and(|it| body.kind(it) == tensor::EXTRACT && !own.contains(&it))
            };
            data.extend(operands.iter().copied().filter(is_read_outside));
            let is_gather = body.kind(op) == tensor::EXTRACT;
            let limits = matches!(body.kind(op), arith::MINSI | arith::MINUI);
            if is_gather || (!limits && operands.iter().any(|operand| data.contains(operand))) {
                data.extend(body.results(op));
            }
            if let (true, [source, indices @ ..]) = (is_gather, &mut operands[..]) {
                for (dimension, index) in indices.iter_mut().enumerate() {
                    if data.contains(index) {
                        let size = self.at.size(*source, dimension);
                        let last = self.at.size_op(arith::SUBI, size, Size::Fixed(1));
                        let last = self.at.size_value(last);
                        *index = self.at.binary(arith::MINUI, *index, last);
                    }
                }
                self.at.body.operands_mut(op).copy_from_slice(&operands);
            }
            self.at.keep(op);
        }
        self.at.block = outer;
    }
}

/// The integer that `index` is cast from, or else itself.
fn before_casts(body: &Body, index: Value) -> Value {
    let is_cast = |&op: &Op| matches!(body.kind(op), arith::INDEX_CAST | arith::INDEX_CASTUI);
    body.defining_op(index).filter(is_cast).map_or(index, |cast| body.operands(cast)[0])
}
