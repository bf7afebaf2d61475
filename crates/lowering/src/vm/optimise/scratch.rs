//! Makes a plain buffer of each HAL buffer of which a function wants only the storage. That saves
//! an object each time, and lets fusion do without the buffer.

use plainc_ir::ops::vm;
use plainc_ir::{Body, Context, Op, OpSpec, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::buffers::is_modest;
use crate::vm::hal::{Builtin, Hal};

pub(super) fn unwrap(ctx: &Context, body: &mut Body, hal: &Hal) {
    let blocks = body.blocks(Body::ROOT).to_vec();
    let ops = || blocks.iter().flat_map(|&block| body.ops(block)).copied();
    // The two kinds of allocation word their other errors differently under IREE's runtime.
    let allocates = |&op: &Op| {
        hal.called_by(body, op) == Some(Builtin::Allocate)
            && matches!(*body.operands(op), [alignment, length] if is_modest(ctx, body, length, alignment))
    };
    let mut unused: FxHashSet<Value> =
        ops().filter(allocates).filter_map(|op| body.results(op).next()).collect();
    let users = ops().filter(|&op| body.kind(op) != vm::DISCARD_REFS);
    users.flat_map(|op| body.inputs(op)).for_each(|it| _ = unused.remove(&it));
    if unused.is_empty() {
        return;
    }
    let mut replaced = FxHashMap::default();
    for block in blocks {
        let mut ops = std::mem::take(body.ops_mut(block));
        ops.retain(|&op| body.kind(op) != vm::DISCARD_REFS);
        for op in &mut ops {
            if body.results(*op).next().is_some_and(|it| unused.contains(&it))
                && let (Some(storage), &[alignment, length]) =
                    (body.results(*op).nth(1), body.operands(*op))
            {
                let mut spec = OpSpec::new(vm::BUFFER_ALLOC, body.loc(*op));
                spec.operands.extend([length, alignment]);
                spec.results.push(body.ty(storage));
                *op = body.create_op(&spec);
                body.set_hint(body.result(*op), "scratch");
                replaced.insert(storage, body.result(*op));
            }
        }
        *body.ops_mut(block) = ops;
    }
    body.replace_uses(|value| replaced.get(&value).copied().unwrap_or(value));
}
