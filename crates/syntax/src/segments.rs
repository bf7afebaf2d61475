//! The generic form lists a branch's arguments among its operands, and attributes say which go
//! where. The IR keeps them on the edges.

use plainc_ir::ops::{cf, vm};
use plainc_ir::{Attrs, Context, Edge, OpKind, OpSpec, Type, key};

/// Moves the arguments of `op`'s edges out of its operands.
pub(crate) fn split(ctx: &Context, op: &mut OpSpec) -> Result<(), &'static str> {
    const MISMATCH: &str = "has operand segments that do not match its operands and successors";
    let total = op.operands.len() as i64;
    let mut take = |key| op.attrs.remove(key).and_then(|sizes| ctx.as_ints(sizes));
    let sizes: Vec<i64> = match op.kind {
        cf::BR | vm::BR | vm::YIELD | vm::BREAK => vec![0, total],
        vm::COND_BREAK => vec![1, total - 1],
        cf::COND_BR | vm::COND_BR | cf::SWITCH | vm::BR_TABLE => {
            let old_key = ctx.name("operand_segment_sizes");
            let sizes = take(key::OPERAND_SEGMENT_SIZES).or_else(|| take(old_key));
            let mut sizes = sizes.ok_or("requires attribute 'operandSegmentSizes'")?;
            if matches!(op.kind, cf::SWITCH | vm::BR_TABLE) {
                sizes.truncate(2);
                sizes.extend(take(key::CASE_OPERAND_SEGMENTS).unwrap_or_default());
            }
            sizes
        }
        _ => return Ok(()),
    };
    let in_range = sizes.iter().all(|size| (0..=total).contains(size));
    if !in_range || sizes.iter().sum::<i64>() != total || sizes.len() != op.edges.len() + 1 {
        return Err(MISMATCH);
    }
    let mut args = op.operands.drain(sizes[0] as usize..);
    for (edge, &size) in op.edges.iter_mut().zip(&sizes[1..]) {
        edge.args = args.by_ref().take(size as usize).collect();
    }
    Ok(())
}

/// The attributes from which [`split`] would recover `edges`.
pub(crate) fn attributes(ctx: &Context, kind: OpKind, edges: &[Edge]) -> Attrs {
    let counts = edges.iter().map(|edge| edge.args.len() as i64);
    let mut attrs = Attrs::default();
    let mut set = |key, sizes: Vec<i64>| attrs.set(key, ctx.dense_array_attr(Type::I32, sizes));
    match kind {
        cf::COND_BR | vm::COND_BR => {
            set(key::OPERAND_SEGMENT_SIZES, [1].into_iter().chain(counts).collect());
        }
        cf::SWITCH | vm::BR_TABLE => {
            let (default, cases) = (counts.clone().take(1).sum(), counts.skip(1));
            set(key::CASE_OPERAND_SEGMENTS, cases.clone().collect());
            set(key::OPERAND_SEGMENT_SIZES, vec![1, default, cases.sum()]);
        }
        _ => {}
    }
    attrs
}
