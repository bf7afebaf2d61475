//! The rules of the `vector` ops that touch memory.

use super::map;
use super::vector::{is_vector, lanes};
use crate::ops::{Access, Layout, masked_dimensions};
use crate::types::DYNAMIC;
use crate::types::builtin::{MemRef, Tensor, Vector};
use crate::verify::check::{Attributes, OpCheck, Rule, ensure};
use crate::{AffineExpr, Context, Type, key};

pub(super) fn op(check: &OpCheck, access: Access) -> Rule {
    let (ctx, first) = (check.ctx, access.base() + 1);
    check.counts(first.., ..)?;
    let base = check.operand(access.base());
    let is_transfer = matches!(access, Access::TransferRead | Access::TransferWrite);
    let is_tensor = ctx.is::<Tensor>(base);
    let takes_tensors = is_transfer || matches!(access, Access::Gather | Access::Scatter);
    let ranked = ctx.shape(base).filter(|_| ctx.is::<MemRef>(base) || (is_tensor && takes_tensors));
    let wrong = || format!("cannot move lanes from or to '{}'", check.show(base));
    let (shape, stored) = ranked.ok_or_else(wrong)?;

    let (after, results) = (first + shape.len(), usize::from(is_tensor || !access.writes()));
    let least = after + access.trailing();
    check.counts(least..=least + usize::from(is_transfer), results)?;
    (first..after).try_for_each(|it| check.operand_is(it, "index", |ty| ty == Type::INDEX))?;
    if is_tensor && access.writes() {
        check.same_types("result", &[check.result()], &[base])?;
    }
    let moved = moved(check, access);
    let Vector { shape: sizes, element } = lanes(check, moved)?;
    let (inner, number) =
        ctx.get::<Vector>(stored).map_or((&[][..], stored), |it| (&it.shape, it.element));
    let fits = number == *element && sizes.ends_with(inner);
    ensure!(fits, "cannot move '{}' from or to '{}'", check.show(moved), check.show(base));
    if is_transfer {
        if access == Access::TransferRead {
            check.same_types("padding", &[check.operand(after)], &[stored])?;
        }
        permutation(check, access, shape.len(), sizes.len() - inner.len())?;
        return match check.operands().len() > least {
            true => {
                is_vector(check, "the mask", check.operand(least), &mask_shape(check)?, Type::I1)
            }
            false => Ok(()),
        };
    }
    if access.trailing() == 0 {
        let fits =
            if inner.is_empty() { sizes.len() <= shape.len().max(1) } else { sizes == inner };
        ensure!(fits, "cannot move a vector of more dimensions than its memref");
        return Ok(());
    }
    ensure!(inner.is_empty() && !sizes.is_empty(), "needs a memref of numbers, and lanes to mask");
    is_vector(check, "the mask", check.operand(least - 2), sizes, Type::I1)?;
    check.same_types("vector", &[check.operand(least - 1)], &[moved])?;
    if access.trailing() == 3 {
        let offset = lanes(check, check.operand(after))?.element;
        ensure!(ctx.is_integer(offset), "needs a vector of integers as its offsets");
        return is_vector(check, "the offsets", check.operand(after), sizes, offset);
    }
    ensure!(
        sizes.len() <= shape.len().max(1),
        "cannot move a vector of more dimensions than its memref"
    );
    Ok(())
}

/// The type of the vector that is read or written.
fn moved(check: &OpCheck, access: Access) -> Type {
    match access {
        _ if !access.writes() => check.result(),
        Access::Store | Access::TransferWrite => check.operand(0),
        _ => check.operand(check.operands().len() - 1),
    }
}

fn permutation(check: &OpCheck, access: Access, rank: usize, transferred: usize) -> Rule {
    let map = map(check, key::PERMUTATION_MAP)?;
    let is_complete = map.symbols == 0 && map.dims as usize == rank;
    ensure!(is_complete, "requires a permutation_map with an input for each dimension of its base");
    ensure!(
        map.results.len() == transferred,
        "requires a permutation_map of {transferred} results"
    );
    let mut is_used = vec![false; rank];
    let is_projection = map.results.iter().all(|expr| match expr {
        AffineExpr::Dim(number) => !std::mem::replace(&mut is_used[*number as usize], true),
        other => *other == AffineExpr::Constant(0) && !access.writes(),
    });
    ensure!(is_projection, "requires a permutation_map that uses each dimension at most once");
    let flags = check.optional(key::IN_BOUNDS, "a list of truth values", Context::as_ints)?;
    ensure!(
        flags.is_none_or(|it| it.len() == transferred),
        "expects {transferred} in_bounds flags"
    );
    Ok(())
}

/// The shape of the mask of a transfer that is otherwise valid.
pub(super) fn mask_shape(check: &OpCheck) -> Rule<Vec<i64>> {
    let access = Access::of(check.kind()).unwrap_or(Access::TransferRead);
    let sizes = &lanes(check, moved(check, access))?.shape;
    let dimensions = masked_dimensions(map(check, key::PERMUTATION_MAP)?);
    Ok(if dimensions.is_empty() {
        vec![1]
    } else {
        dimensions.iter().map(|&it| sizes[it]).collect()
    })
}

pub(super) fn type_cast(check: &OpCheck) -> Rule {
    check.counts(1, 1)?;
    let ctx = check.ctx;
    let flattened = |ty| {
        let layout = Layout::of(ctx, ty).filter(|it| !it.sizes.contains(&DYNAMIC))?;
        let mut rows = layout.sizes.iter().zip(&layout.strides).rev();
        let after =
            |step: i64, (&size, &stride)| (stride == step).then(|| step.saturating_mul(size));
        rows.try_fold(1, after).filter(|_| layout.offset == 0)?;
        let stored = ctx.shape(ty)?.1;
        let (inner, number) =
            ctx.get::<Vector>(stored).map_or((&[][..], stored), |it| (&it.shape, it.element));
        Some(([&layout.sizes, inner].concat(), number))
    };
    let (from, to) = (flattened(check.operand(0)), flattened(check.result()));
    ensure!(
        from.is_some() && from == to,
        "expects static memrefs with no gaps, of the same numbers in one shape"
    );
    Ok(())
}
