//! Keeps a buffer's data pointer and length in locals, for the loops that are not kernels.
//!
//! Any store might change a buffer's fields, as far as a C compiler knows, so it would read them
//! again for each access. The locals become further operands of the loads and stores: the data,
//! and then, for one that is checked, the number of elements that it may reach.

use plainc_ir::graph::Node;
use plainc_ir::ops::emitc;
use plainc_ir::ops::vm::VmFamily;
use plainc_ir::{Body, Context, Cursor, Type, Value, key};
use rustc_hash::FxHashMap;

use super::flow::{Flow, family};
use super::guard::{data, reachable_bytes};

/// Locals are defined before at most this many loops, which keeps deep nests linear.
const MAX_HOIST: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Local {
    Data,
    Count { size: u8, is_written: bool },
}

pub(super) fn keep_in_locals(ctx: &Context, body: &mut Body) {
    let flow = Flow::tidied(ctx, body);
    let mut known: FxHashMap<(Node, Value, Local), Value> = FxHashMap::default();
    for node in flow.cfg.nodes().filter(|&node| flow.loops.innermost(node).is_some()) {
        for op in body.ops(flow.cfg.block(node)).to_vec() {
            let (size, is_written) = match family(body, op) {
                Some(VmFamily::BufferLoad(element)) => (element.bytes, false),
                Some(VmFamily::BufferStore(element)) => (element.bytes, true),
                _ => continue,
            };
            let mut operands = body.operands(op).to_vec();
            let buffer = operands[0];
            let Some(before) = before_loops(&flow, node, buffer) else { continue };
            let is_checked = body.attr(op, key::PLAINC_NO_WRAP).is_none();
            let count = is_checked.then_some(Local::Count { size, is_written });
            for local in [Local::Data].into_iter().chain(count) {
                let value = known.entry((before, buffer, local)).or_insert_with(|| {
                    let mut at =
                        Cursor { ctx, block: flow.cfg.block(before), loc: body.loc(op), body };
                    define(&mut at, buffer, local)
                });
                operands.push(*value);
            }
            body.set_operands(op, &operands);
        }
    }
}

/// The node that leads into the outermost loop around `node` in which `buffer` does not change.
fn before_loops(flow: &Flow, node: Node, buffer: Value) -> Option<Node> {
    let around = std::iter::successors(flow.loops.innermost(node), |&it| flow.loops.parent(it));
    let headers = around.take(MAX_HOIST).map(|of| flow.loops.header(of));
    flow.cfg
        .immediate_dominator(headers.take_while(|&it| flow.is_defined_before(buffer, it)).last()?)
}

/// Works out `local` before the terminator of the cursor's block.
fn define(at: &mut Cursor, buffer: Value, local: Local) -> Value {
    let terminator = at.body.ops_mut(at.block).pop();
    let (value, what) = match local {
        Local::Data => (data(at, buffer), "data"),
        Local::Count { size, is_written } => {
            let mut count = reachable_bytes(at, buffer, is_written);
            if size > 1 {
                let size = at.int(size.into(), Type::SIZE_T);
                count = at.binary(emitc::DIV, count, size);
            }
            (at.cast(count, Type::U64), "count")
        }
    };
    at.body.ops_mut(at.block).extend(terminator);
    let name = at.body.hint(buffer).map_or(what.into(), |buffer| format!("{buffer}_{what}"));
    at.named(value, &name)
}
