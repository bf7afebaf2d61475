//! A quick look at every function, before any is changed.

use cranelift_entity::EntityRef;
use plainc_ir::ops::{Dialect, builtin, cf, emitc, func, memref};
use plainc_ir::{Body, Family, Item, Name, Op, OpKind, Type, key};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Member;
use super::types::Types;

/// What lowering one function must know of the others.
pub(super) struct Survey {
    /// Whether each item has anything to lower.
    pub(super) has_work: Vec<bool>,
    /// The element types that some `memref.view` gives to bytes. A memref of one of these may be
    /// read as another type too, which C allows only through `memcpy`.
    pub(super) viewed: FxHashSet<Type>,
    /// The constant globals, each with the number of its module.
    pub(super) constants: FxHashSet<(usize, Name)>,
    /// Whether any buffer is freed, copied, or seen as another memref.
    pub(super) shares_buffers: bool,
}

/// What one item adds to the survey.
#[derive(Default)]
struct Findings {
    has_work: bool,
    viewed: Vec<Type>,
    shares_buffers: bool,
}

impl Survey {
    pub(super) fn new(types: Types, members: &[Member]) -> Self {
        let findings: Vec<Findings> = members.par_iter().map(|it| look(types, it.item)).collect();
        let constants = members.iter().filter(|member| member.item.has(key::CONSTANT));
        Self {
            has_work: findings.iter().map(|it| it.has_work).collect(),
            viewed: findings.iter().flat_map(|it| &it.viewed).copied().collect(),
            constants: constants.filter_map(|it| Some((it.module, it.item.name?))).collect(),
            shares_buffers: findings.iter().any(|it| it.shares_buffers),
        }
    }
}

fn look(types: Types, item: &Item) -> Findings {
    let ctx = types.ctx;
    let signature = item.attr(key::FUNCTION_TYPE).and_then(|it| ctx.as_type(it));
    let has_work = signature.is_some_and(|ty| types.changes(ty));
    let mut found = Findings { has_work, ..Findings::default() };
    let Some(body) = item.body() else { return found };
    for op in (0..body.op_count()).map(Op::new) {
        found.has_work = found.has_work || needs_lowering(types, body, op);
        found.shares_buffers |= shares_buffers(body.kind(op));
        if body.kind(op) == memref::VIEW {
            let shapes = body.results(op).filter_map(|result| ctx.shape(body.ty(result)));
            found.viewed.extend(shapes.filter_map(|(_, element)| types.value(element).ok()));
        }
    }
    found
}

fn needs_lowering(types: Types, body: &Body, op: Op) -> bool {
    match body.kind(op) {
        cf::ASSERT | builtin::UNREALIZED_CONVERSION_CAST => true,
        emitc::CALL_OPAQUE => {
            body.attr(op, key::PLAINC_PURE).is_some() && calls_helper(types, body, op)
        }
        func::CALL | func::CONSTANT => body.results(op).any(|it| types.changes(body.ty(it))),
        kind => matches!(kind.family(), Family::Upstream(_)),
    }
}

fn calls_helper(types: Types, body: &Body, op: Op) -> bool {
    let callee = body.attr(op, key::CALLEE).and_then(|callee| types.ctx.as_str(callee));
    callee.is_some_and(|callee| callee.starts_with("pc_"))
}

fn shares_buffers(kind: OpKind) -> bool {
    use memref::{ALLOCA, DIM, GET_GLOBAL, LOAD, STORE};
    kind.dialect() == Dialect::MemRef && !matches!(kind, ALLOCA | DIM | GET_GLOBAL | LOAD | STORE)
}
