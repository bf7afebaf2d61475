//! The rules of `arith`, `math`, `scf`, `memref` and `ub`.

mod arith;
pub(super) mod control;
mod memory;

use super::check::{Attributes, ItemCheck, OpCheck, Rule, ensure};
use crate::ops::UpstreamFamily;
use crate::types::DYNAMIC;
use crate::{AffineMap, AttrKind, Context, Name, Type};

/// `memref.global` is the only item.
pub(super) fn item(check: &ItemCheck, _: UpstreamFamily) -> Rule {
    memory::global(check)
}

pub(super) fn op(check: &OpCheck, family: UpstreamFamily) -> Rule {
    match family {
        UpstreamFamily::Arith(family) => arith::op(check, family),
        UpstreamFamily::Control(family) => control::op(check, family),
        UpstreamFamily::Memory(family) => memory::op(check, family),
    }
}

pub(super) fn affine_map<'a>(check: &OpCheck<'a>, key: Name) -> Rule<&'a AffineMap> {
    check.required(key, "an affine map", |ctx, attr| match ctx.attr_kind(attr) {
        AttrKind::AffineMap(map) => Some(map),
        _ => None,
    })
}

/// The operands from `first` on are of type `index`.
pub(super) fn indices_from(check: &OpCheck, first: usize) -> Rule {
    (first..check.operands().len())
        .try_for_each(|operand| check.operand_is(operand, "index", |ty| ty == Type::INDEX))
}

pub(super) fn gives_indices(check: &OpCheck) -> Rule {
    check.results_are("index", |ty| ty == Type::INDEX)
}

/// The lists of integers under `keys`, which have one length, and how many entries are dynamic.
pub(super) fn mixed_lists<const N: usize>(
    check: &OpCheck,
    keys: [Name; N],
) -> Rule<([Vec<i64>; N], usize)> {
    let mut lists = [const { Vec::new() }; N];
    for (list, key) in lists.iter_mut().zip(keys) {
        *list = check.required(key, "a list of integers", Context::as_ints)?;
    }
    let same_length = lists.iter().all(|list| list.len() == lists[0].len());
    ensure!(same_length, "expected as many entries in each of its lists");
    let dynamic = lists.iter().map(|list| dynamic_count(list)).sum();
    Ok((lists, dynamic))
}

pub(super) fn dynamic_count(entries: &[i64]) -> usize {
    entries.iter().filter(|&&entry| entry == DYNAMIC).count()
}
