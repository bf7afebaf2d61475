//! Builds a nest of `scf.for` from the outside in.

use plainc_ir::ops::scf;
use plainc_ir::{Block, Body, Cursor, OpSpec, Type, Value};

/// Loops whose bodies are being built.
pub(crate) struct Loops {
    /// Each open loop, with the block that it will stand in.
    open: Vec<(Block, OpSpec)>,
    /// The values that the loops carry, as the innermost one sees them.
    pub(crate) carried: Vec<Value>,
}

impl Loops {
    pub(crate) fn carrying(initial: Vec<Value>) -> Self {
        Self { open: Vec::new(), carried: initial }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Moves `at` into a loop with this lower bound, upper bound and step. Gives its counter.
    pub(crate) fn open(&mut self, at: &mut Cursor, bounds: [Value; 3]) -> Value {
        let mut op = OpSpec::new(scf::FOR, at.loc);
        op.operands.extend(bounds.into_iter().chain(self.carried.iter().copied()));
        op.results.extend(self.carried.iter().map(|&value| at.ty(value)));
        op.regions.push(at.body.create_region());
        let block =
            at.body.append_block(op.regions[0], &[&[Type::INDEX], &op.results[..]].concat());
        self.open.push((std::mem::replace(&mut at.block, block), op));
        self.carried = at.body.args(block)[1..].to_vec();
        at.body.args(block)[0]
    }

    /// Ends every loop, with `next` for the next iteration. Gives the final values.
    pub(crate) fn close(self, at: &mut Cursor, mut next: Vec<Value>) -> Vec<Value> {
        for (outer, op) in self.open.into_iter().rev() {
            at.op(scf::YIELD).operands(&next).build();
            at.block = outer;
            let op = at.append(&op);
            next = at.body.results(op).collect();
        }
        next
    }
}

/// The operands of the last op of `block`.
pub(crate) fn yielded(body: &Body, block: Block) -> &[Value] {
    body.terminator(block).map_or(&[], |end| body.operands(end))
}
