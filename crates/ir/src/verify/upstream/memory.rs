//! The rules of `memref`.

use super::control::yields;
use super::{affine_map, dynamic_count, gives_indices, indices_from, mixed_lists};
use crate::ops::{
    Layout, MemoryFamily as F, PARALLEL_REDUCTIONS, kept_dimensions, memref, reassociation,
};
use crate::types::DYNAMIC;
use crate::types::builtin::{Float, MemRef};
use crate::verify::check::{Attributes, ItemCheck, OpCheck, Rule, ensure};
use crate::{AffineExpr, AttrKind, Context, Type, key};

pub(super) fn global(check: &ItemCheck) -> Rule {
    let (ctx, ty) = (check.ctx, check.type_attr(key::TYPE)?);
    let is_static = ctx.is::<MemRef>(ty) && ctx.element_count(ty).is_some();
    ensure!(is_static, "type should be static shaped memref, but got '{}'", ctx.show(ty));
    check.optional(
        key::INITIAL_VALUE,
        "dense elements of the global's shape and type",
        |ctx, attr| match ctx.attr_kind(attr) {
            AttrKind::Dense(dense) => (ctx.shape(dense.ty) == ctx.shape(ty)).then_some(()),
            other => (*other == AttrKind::Unit).then_some(()),
        },
    )?;
    check.alignment(key::ALIGNMENT)
}

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    match family {
        F::Global => Ok(()),
        F::Allocate => allocate(check),
        F::Dealloc => check.counts(1, 0).and_then(|()| operand(check, 0).map(drop)),
        F::Load => check.counts(1.., 1).and_then(|()| access(check, 0, check.result())),
        F::Store => check.counts(2.., 0).and_then(|()| access(check, 1, check.operand(0))),
        F::Update => update(check),
        F::UpdateBy => {
            check.counts_with(1.., 1, 0, 1)?;
            access(check, 0, check.result())?;
            yields(check, 0, &[check.result()], memref::ATOMIC_YIELD, &[check.result()])
        }
        F::Prefetch => {
            check.counts(1.., 0)?;
            access(check, 0, operand(check, 0)?.element)
        }
        F::Reshape => reshape(check),
        F::Copy => {
            check.counts(2, 0)?;
            same_elements(operand(check, 0)?, operand(check, 1)?)?;
            same_shape(operand(check, 0)?, operand(check, 1)?)
        }
        F::GetGlobal => {
            check.counts(0, 1)?;
            let global = check.referent(key::NAME, "global memref", |it| it == memref::GLOBAL)?;
            let ty = global.ty(check.ctx).unwrap_or(check.result());
            check.same_types("result", &[check.result()], &[ty])
        }
        F::Dim | F::Rank | F::Address => {
            check.counts(if family == F::Dim { 2 } else { 1 }, 1)?;
            operand(check, 0)?;
            indices_from(check, 1)?;
            gives_indices(check)
        }
        F::Distinct => {
            check.counts(1.., ..)?;
            (0..check.operands().len()).try_for_each(|index| operand(check, index).map(drop))?;
            check.same_types("result", &check.result_types(), &check.types_of(check.operands()))
        }
        F::Metadata => metadata(check),
        F::View => view(check),
        _ => {
            check.counts(1.., 1)?;
            let (source, result) = (operand(check, 0)?, result(check)?);
            same_elements(source, result)?;
            indices_from(check, 1)?;
            derived(check, family, source, result)
        }
    }
}

/// The ops that give other views of the elements of their first operand.
fn derived(check: &OpCheck, family: F, source: &MemRef, result: &MemRef) -> Rule {
    match family {
        F::Subview => subview(check),
        F::Reinterpret => reinterpret(check),
        F::Reallocate => {
            let [from, to] = [check.operand(0), check.result()].map(|ty| strided(check, ty));
            let is_list = |layout: &Layout| layout.is_identity && layout.sizes.len() == 1;
            ensure!(is_list(&from?) && is_list(&to?), "requires 1D memrefs of the identity layout");
            check.counts(1 + dynamic_count(ranked(result)?), 1)?;
            check.alignment(key::ALIGNMENT)
        }
        F::Collapse => check.counts(1, 1).and_then(|()| regroup(check, source, result)),
        F::Expand => {
            let ([shape], dynamic) = mixed_lists(check, [key::STATIC_OUTPUT_SHAPE])?;
            check.counts(1 + dynamic, 1)?;
            agree("size", &shape, ranked(result)?)?;
            regroup(check, result, source)
        }
        F::Transpose => transpose(check, ranked(source)?, ranked(result)?),
        _ => {
            check.counts(1, 1)?;
            same_shape(source, result)?;
            match (Layout::of(check.ctx, check.operand(0)), Layout::of(check.ctx, check.result())) {
                (Some(from), Some(to)) => has_layout(&to, &from.strides, from.offset),
                _ => Ok(()),
            }
        }
    }
}

fn operand<'a>(check: &OpCheck<'a>, index: usize) -> Rule<&'a MemRef> {
    let ty = check.operand(index);
    let wrong = || format!("operand #{index} must be a memref, but got '{}'", check.show(ty));
    check.ctx.get(ty).ok_or_else(wrong)
}

fn result<'a>(check: &OpCheck<'a>) -> Rule<&'a MemRef> {
    let wrong = || format!("result #0 must be a memref, but got '{}'", check.show(check.result()));
    check.ctx.get(check.result()).ok_or_else(wrong)
}

fn ranked(memref: &MemRef) -> Rule<&[i64]> {
    Ok(memref.shape.as_ref().ok_or("cannot take an unranked memref")?)
}

fn strided(check: &OpCheck, ty: Type) -> Rule<Layout> {
    let wrong = || format!("needs a ranked memref with strides, but got '{}'", check.show(ty));
    Layout::of(check.ctx, ty).ok_or_else(wrong)
}

fn same_elements(a: &MemRef, b: &MemRef) -> Rule {
    ensure!(a.element == b.element, "requires the same element type for its memrefs");
    Ok(())
}

fn same_shape(a: &MemRef, b: &MemRef) -> Rule {
    a.shape.as_ref().zip(b.shape.as_ref()).map_or(Ok(()), |(a, b)| agree("size", a, b))
}

/// The lists have one length, and are equal wherever both are static.
fn agree(what: &str, expected: &[i64], found: &[i64]) -> Rule {
    let (wanted, count) = (expected.len(), found.len());
    ensure!(count == wanted, "expected a type with {wanted} {what}s, but it has {count}");
    match expected.iter().zip(found).find(|&(&a, &b)| a != b && a != DYNAMIC && b != DYNAMIC) {
        Some((a, b)) => Err(format!("expected a type with {what} {a}, but it has {b}")),
        None => Ok(()),
    }
}

/// `layout` agrees with these, but for the strides of dimensions that are never stepped along.
fn has_layout(layout: &Layout, strides: &[i64], offset: i64) -> Rule {
    let stride = |(&stride, &size)| if matches!(size, 0 | 1) { DYNAMIC } else { stride };
    let found: Vec<i64> = layout.strides.iter().zip(&layout.sizes).map(stride).collect();
    agree("stride", strides, &found)?;
    agree("offset", &[offset], &[layout.offset])
}

fn allocate(check: &OpCheck) -> Rule {
    check.counts(.., 1)?;
    let memref = result(check)?;
    let symbols = match memref.layout.map(|layout| check.ctx.attr_kind(layout)) {
        Some(AttrKind::AffineMap(map)) => map.symbols as usize,
        Some(AttrKind::Strided(strides, offset)) => {
            dynamic_count(strides) + dynamic_count(&[*offset])
        }
        _ => 0,
    };
    check.counts(dynamic_count(ranked(memref)?) + symbols, 1)?;
    indices_from(check, 0)?;
    check.alignment(key::ALIGNMENT)
}

/// Operand `index` is a memref of `element`s, and its indices follow.
fn access(check: &OpCheck, index: usize, element: Type) -> Rule {
    let memref = operand(check, index)?;
    let (rank, count) = (ranked(memref)?.len(), check.operands().len() - index - 1);
    ensure!(count == rank, "incorrect number of indices: expected {rank}, but found {count}");
    indices_from(check, index + 1)?;
    check.same_types("element", &[element], &[memref.element])
}

fn update(check: &OpCheck) -> Rule {
    check.counts(2.., 1)?;
    let ty = check.operand(0);
    access(check, 1, ty)?;
    let (name, combiner) = check.required(key::KIND, "a kind of update", |ctx, attr| {
        PARALLEL_REDUCTIONS.get(usize::try_from(ctx.as_int(attr)?).ok()?)
    })?;
    let is_float = check.ctx.is::<Float>(ty);
    let fits = combiner.is_none() || name.ends_with('f') == is_float;
    let is_number = is_float || check.ctx.is_integer(ty);
    ensure!(fits && is_number, "with kind '{name}' cannot take '{}'", check.show(ty));
    check.same_types("result", &[check.result()], &[ty])
}

fn reshape(check: &OpCheck) -> Rule {
    check.counts(2, 1)?;
    let (source, sizes, target) = (operand(check, 0)?, operand(check, 1)?, result(check)?);
    same_elements(source, target)?;
    let has_gaps = |ty| Layout::of(check.ctx, ty).is_some_and(|layout| !layout.is_identity);
    ensure!(
        ![check.operand(0), check.result()].into_iter().any(has_gaps),
        "needs identity layouts"
    );
    let (&[rank], true) = (ranked(sizes)?, check.ctx.is_integer(sizes.element)) else {
        return Err("operand #1 must be a 1D memref of integers".into());
    };
    let fits = target.shape.as_ref().is_none_or(|shape| shape.len() as i64 == rank);
    ensure!(fits, "length of shape operand differs from the result's memref rank");
    Ok(())
}

fn metadata(check: &OpCheck) -> Rule {
    check.counts(1, 2..)?;
    let rank = strided(check, check.operand(0))?.sizes.len();
    let base = result(check)?;
    same_elements(operand(check, 0)?, base)?;
    ensure!(ranked(base)?.is_empty(), "result #0 must be a memref of rank 0");
    let mut expected = vec![Type::INDEX; 2 + 2 * rank];
    expected[0] = check.result();
    check.same_types("result", &check.result_types(), &expected)
}

fn view(check: &OpCheck) -> Rule {
    check.counts(2.., 1)?;
    let (source, target) = (strided(check, check.operand(0))?, strided(check, check.result())?);
    let is_bytes = source.sizes.len() == 1 && operand(check, 0)?.element == Type::I8;
    ensure!(is_bytes, "operand #0 must be a 1D memref of 8-bit signless integers");
    ensure!(source.is_identity && target.is_identity, "requires memrefs with the identity layout");
    check.counts(2 + dynamic_count(&target.sizes), 1)?;
    indices_from(check, 1)
}

fn subview(check: &OpCheck) -> Rule {
    let (source, target) = (strided(check, check.operand(0))?, strided(check, check.result())?);
    let keys = [key::STATIC_OFFSETS, key::STATIC_SIZES, key::STATIC_STRIDES];
    let ([offsets, sizes, steps], dynamic) = mixed_lists(check, keys)?;
    check.counts(1 + dynamic, 1)?;
    let rank = source.sizes.len();
    ensure!(sizes.len() == rank, "expected {rank} offsets, sizes and strides");
    let kept = kept_dimensions(&sizes, &target.sizes);
    let kept = kept.ok_or("expected a result type with the slice's sizes, less any that are 1")?;
    for (dimension, &limit) in source.sizes.iter().enumerate() {
        let (first, size) = (offsets[dimension], sizes[dimension]);
        let reach = Layout::product(Layout::sum(size, -1), steps[dimension]);
        let is_inside = |at| at == DYNAMIC || (at >= 0 && (limit == DYNAMIC || at < limit));
        let fits = size < 1 || (is_inside(first) && is_inside(Layout::sum(first, reach)));
        ensure!(fits, "slice along dimension {dimension} runs out of bounds");
    }
    let shifts = offsets.iter().zip(&source.strides).map(|(&a, &b)| Layout::product(a, b));
    let stride = |&it: &usize| Layout::product(source.strides[it], steps[it]);
    let strides: Vec<i64> = kept.iter().map(stride).collect();
    has_layout(&target, &strides, shifts.fold(source.offset, Layout::sum))
}

fn reinterpret(check: &OpCheck) -> Rule {
    let target = strided(check, check.result())?;
    let ([sizes, strides], dynamic) = mixed_lists(check, [key::STATIC_SIZES, key::STATIC_STRIDES])?;
    let offsets = check.required(key::STATIC_OFFSETS, "a list of integers", Context::as_ints)?;
    let [offset] = offsets[..] else { return Err("expected one offset".into()) };
    check.counts(1 + dynamic_count(&offsets) + dynamic, 1)?;
    agree("size", &sizes, &target.sizes)?;
    has_layout(&target, &strides, offset)
}

/// The dimensions of `collapsed` are groups of those of `expanded`.
fn regroup(check: &OpCheck, expanded: &MemRef, collapsed: &MemRef) -> Rule {
    let what = "groups of consecutive dimensions";
    let groups = check.required(key::REASSOCIATION, what, reassociation)?;
    let (expanded, collapsed) = (ranked(expanded)?, ranked(collapsed)?);
    let covers = match groups.last() {
        Some(last) => last.end == expanded.len(),
        None => expanded.iter().all(|&size| size == 1 || size == DYNAMIC),
    };
    ensure!(covers, "expected the groups to cover {} dimensions", expanded.len());
    let size = |group| <[i64]>::iter(&expanded[group]).copied().fold(1, Layout::product);
    agree("size", &groups.into_iter().map(size).collect::<Vec<_>>(), collapsed)
}

fn transpose(check: &OpCheck, source: &[i64], result: &[i64]) -> Rule {
    check.counts(1, 1)?;
    let mut unused: Vec<Option<i64>> = source.iter().copied().map(Some).collect();
    let size = |expr: &AffineExpr| match expr {
        AffineExpr::Dim(number) => unused.get_mut(*number as usize)?.take(),
        _ => None,
    };
    let sizes: Option<Vec<i64>> =
        affine_map(check, key::PERMUTATION)?.results.iter().map(size).collect();
    let sizes = sizes.filter(|it| it.len() == source.len()).ok_or("expected a permutation map")?;
    agree("size", &sizes, result)
}
