//! Keeps a buffer's data pointer and length in locals, for the loops that are not kernels.
//!
//! Any store might change a buffer's fields, as far as a C compiler knows, so it would read them
//! again for each access. The locals become further operands of the loads and stores: the data,
//! and then, for one that is checked, the number of elements that it may reach.

use plainc_ir::ops::emitc;
use plainc_ir::ops::vm::VmFamily;
use plainc_ir::{Block, Body, Context, Cursor, Op, Type, Value, key};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::buffers::Buffers;
use super::flow::family;
use super::guard::{data, reachable_bytes};
use crate::vm::hints::is_bare;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Local {
    Data,
    Count { size: u8, is_written: bool },
}

/// Gives locals to the loads and stores in `blocks`. They are set as soon as their buffer is.
pub(super) fn keep_in_locals(ctx: &Context, body: &mut Body, blocks: &[Block], buffers: &Buffers) {
    let mut known: FxHashMap<(Value, Local), Value> = FxHashMap::default();
    let mut definitions: FxHashMap<Value, Vec<Op>> = FxHashMap::default();
    let scratch = body.create_block();
    let mut at = Cursor::new(ctx, body, scratch);
    for op in Vec::from_iter(blocks.iter().flat_map(|&block| at.body.ops(block)).copied()) {
        let (size, is_written) = match family(at.body, op) {
            Some(VmFamily::BufferLoad(element)) => (element.bytes, false),
            Some(VmFamily::BufferStore(element)) => (element.bytes, true),
            _ => continue,
        };
        let mut operands = SmallVec::<[Value; 6]>::from_slice(at.body.operands(op));
        let (buffer, is_checked) = (operands[0], at.body.attr(op, key::PLAINC_PROVED).is_none());
        let is_written = is_written && !buffers.get(buffer).is_writable;
        at.loc = at.body.loc(at.body.defining_op(buffer).unwrap_or(op));
        for local in
            [Local::Data].into_iter().chain(is_checked.then_some(Local::Count { size, is_written }))
        {
            operands.push(
                *known.entry((buffer, local)).or_insert_with(|| define(&mut at, buffer, local)),
            );
        }
        definitions.entry(buffer).or_default().append(at.body.ops_mut(at.block));
        at.body.set_operands(op, &operands);
    }
    if !definitions.is_empty() {
        body.blocks(Body::ROOT).to_vec().into_iter().for_each(|it| insert(body, it, &definitions));
    }
}

fn define(at: &mut Cursor, buffer: Value, local: Local) -> Value {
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
    // The emitter renumbers IREE's `ref_3` and `buffer_6`, so those would name the wrong buffer.
    let name = at
        .body
        .hint(buffer)
        .filter(|it| !is_bare(it))
        .map_or(what.into(), |buffer| format!("{buffer}_{what}"));
    at.named(value, &name)
}

/// Puts into `block`, after each value that it defines, the ops that are listed for that value.
fn insert(body: &mut Body, block: Block, definitions: &FxHashMap<Value, Vec<Op>>) {
    let after = |value| definitions.get(&value).map_or(&[][..], Vec::as_slice);
    let mut ops = Vec::with_capacity(body.ops(block).len());
    body.args(block).iter().for_each(|&arg| ops.extend_from_slice(after(arg)));
    for &op in body.ops(block) {
        ops.push(op);
        body.results(op).for_each(|result| ops.extend_from_slice(after(result)));
    }
    *body.ops_mut(block) = ops;
}
