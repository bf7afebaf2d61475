//! A quick look at every function, before any is changed.

use cranelift_entity::EntityRef;
use plainc_ir::ops::{builtin, cf, func, memref};
use plainc_ir::{Body, Family, Item, Name, Op, Type, key};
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
}

impl Survey {
    pub(super) fn new(types: Types, members: &[Member]) -> Self {
        let (has_work, viewed): (_, Vec<_>) =
            members.par_iter().map(|it| look(types, it.item)).unzip();
        let constants = members.iter().filter(|member| member.item.has(key::CONSTANT));
        let constants = constants.filter_map(|it| Some((it.module, it.item.name?))).collect();
        Self { has_work, viewed: viewed.into_iter().flatten().collect(), constants }
    }
}

fn look(types: Types, item: &Item) -> (bool, Vec<Type>) {
    let ctx = types.ctx;
    let signature = item.attr(key::FUNCTION_TYPE).and_then(|it| ctx.as_type(it));
    let mut has_work = signature.is_some_and(|ty| types.changes(ty));
    let mut viewed = Vec::new();
    let Some(body) = item.body() else { return (has_work, viewed) };
    for op in (0..body.op_count()).map(Op::new) {
        has_work = has_work || needs_lowering(types, body, op);
        if body.kind(op) == memref::VIEW {
            let shapes = body.results(op).filter_map(|result| ctx.shape(body.ty(result)));
            viewed.extend(shapes.filter_map(|(_, element)| types.value(element).ok()));
        }
    }
    (has_work, viewed)
}

fn needs_lowering(types: Types, body: &Body, op: Op) -> bool {
    match body.kind(op) {
        cf::ASSERT | builtin::UNREALIZED_CONVERSION_CAST => true,
        func::CALL | func::CONSTANT => body.results(op).any(|it| types.changes(body.ty(it))),
        kind => matches!(kind.family(), Family::Upstream(_)),
    }
}
