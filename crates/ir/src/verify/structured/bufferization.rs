//! The rules of `bufferization`.

use super::{any_tensor, compatible, ranked, same_element};
use crate::Type;
use crate::ops::BufferFamily as F;
use crate::types::builtin::{MemRef, Tensor};
use crate::verify::check::{OpCheck, Rule, ensure};
use crate::verify::upstream::{dynamic_count, indices_from};

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    let ctx = check.ctx;
    let is_memref = |ty| ctx.is::<MemRef>(ty);
    match family {
        F::AllocTensor => {
            check.counts(.., 1)?;
            let sizes = dynamic_count(ranked(check, check.result())?.0);
            let copies = check.types_of(check.operands()).first() == Some(&check.result());
            let needed = if copies { 1 } else { sizes };
            // A hint of the number of nonzero elements may follow.
            check.counts(needed..=needed + 1, 1)?;
            indices_from(check, copies.into())
        }
        F::DeallocTensor => {
            check.counts(1, 0).and_then(|()| any_tensor(check, check.operand(0)).map(drop))
        }
        F::ToTensor | F::ToBuffer | F::Clone => {
            check.counts(1, 1)?;
            let (source, result) = (check.operand(0), check.result());
            let fits = is_memref(source) == (family != F::ToBuffer)
                && is_memref(result) == (family != F::ToTensor);
            ensure!(fits, "cannot give '{}' from '{}'", check.show(result), check.show(source));
            alike(check, source, result)
        }
        F::Materialize => {
            check.counts(2, ..)?;
            any_tensor(check, check.operand(0))?;
            let target = [check.operand(1)];
            let results = if is_memref(target[0]) { &[] } else { &target[..] };
            check.same_types("result", &check.result_types(), results)?;
            alike(check, check.operand(0), target[0])
        }
        F::Dealloc => {
            check.counts(.., ..)?;
            let (count, retained) = (check.operands().len(), check.result_types().len());
            let freed = count.saturating_sub(retained) / 2;
            check.counts(2 * freed + retained, ..)?;
            check.results_are("i1", |ty| ty == Type::I1)?;
            (0..count).try_for_each(|index| match (freed..2 * freed).contains(&index) {
                true => check.operand_is(index, "i1", |ty| ty == Type::I1),
                false => check.operand_is(index, "a memref", is_memref),
            })
        }
    }
}

/// Each is a tensor or a memref, and they can have the same elements.
fn alike(check: &OpCheck, a: Type, b: Type) -> Rule {
    let parts = |ty| match check.ctx.get::<MemRef>(ty) {
        Some(MemRef { shape, element, .. }) => Ok((shape, *element)),
        None => any_tensor(check, ty).map(|Tensor { shape, element, .. }| (shape, *element)),
    };
    let (a, b) = (parts(a)?, parts(b)?);
    same_element(check, b.1, a.1)?;
    match (a.0, b.0) {
        (Some(a), Some(b)) => compatible(a, b),
        (None, None) => Ok(()),
        _ => Err("cannot mix ranked and unranked types".into()),
    }
}
