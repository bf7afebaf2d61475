//! Estimates the stack that each function takes, so that runaway recursion can be stopped in time.
//!
//! This runs before the optimiser, so that a depth which works without it works with it. Its
//! kernels and checked loops are leaves, and take the place of the loops that are counted here.

use plainc_ir::ops::vm::VmFamily;
use plainc_ir::{Body, Context, Effect, Family, Item, Op, Type, key};
use rayon::prelude::*;

/// The stack that a call is taken to need, and that each value of its function adds. They are
/// above what compilers use without optimisation.
const FRAME_BYTES: usize = 64;
const VALUE_BYTES: usize = 16;
/// What an op adds whose support function has locals of its own, in case that is inlined.
const INLINED_BYTES: usize = 96;

/// Marks each function of `module` with its frame.
pub(super) fn measure(ctx: &Context, module: &mut Item) {
    let Some(items) = module.items_mut() else { return };
    items.par_iter_mut().for_each(|item| {
        let Some(body) = item.body() else { return };
        let of_block = |&block| {
            let ops: usize = body.ops(block).iter().map(|&op| bytes_of(body, op)).sum();
            ops + VALUE_BYTES * body.args(block).len()
        };
        let bytes = FRAME_BYTES + body.blocks(Body::ROOT).iter().map(of_block).sum::<usize>();
        item.attrs.set(key::PLAINC_FRAME, ctx.int_attr(bytes as i64, Type::I64));
    });
}

/// What [`measure`] found for `function`, or 0 for one that the optimiser made.
pub(super) fn frame_bytes(ctx: &Context, function: &Item) -> u64 {
    function.attr(key::PLAINC_FRAME).and_then(|bytes| ctx.as_int(bytes)).unwrap_or(0) as u64
}

fn bytes_of(body: &Body, op: Op) -> usize {
    use VmFamily::*;
    let values = VALUE_BYTES * body.results(op).len();
    match body.kind(op).family() {
        _ if body.kind(op).effect() == Effect::Constant => 0,
        Family::Vm(CallVariadic) => values + VALUE_BYTES * body.operands(op).len(),
        Family::Vm(ListAlloc | ListReserve | ListResize | ListGet(_) | ListSet(_) | BufferHash) => {
            values + INLINED_BYTES
        }
        _ => values,
    }
}
