//! The rules of `affine`. Any index may be a dimension or a symbol: what the op computes does not
//! depend on where its operands come from.

use super::{STRAY_INPUT, integers, map};
use crate::ops::{AffineFamily as F, ArithFamily, PARALLEL_REDUCTIONS, UpstreamFamily, affine};
use crate::types::DYNAMIC;
use crate::types::builtin::{Float, MemRef, Vector};
use crate::verify::check::{Attributes, OpCheck, Rule, ensure};
use crate::verify::upstream::control::{ends, yields};
use crate::verify::upstream::{dynamic_count, gives_indices, indices_from};
use crate::{Context, Family, IntegerSet, Name, Type, key};

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    match family {
        F::Apply(combine) => {
            let map = map(check, key::MAP)?;
            check.counts(map.input_count(), 1)?;
            let count = map.results.len();
            let fits = count == 1 || (combine.is_some() && count > 1);
            ensure!(fits, "cannot take a map of {count} results");
            indices_from(check, 0).and_then(|()| gives_indices(check))
        }
        F::For => for_loop(check),
        F::If => conditional(check),
        F::Parallel => parallel(check),
        F::Yield => {
            check.counts(.., 0)?;
            ends(check, &[affine::FOR, affine::IF, affine::PARALLEL])
        }
        F::Load => check.counts(1.., 1).and_then(|()| access(check, 0, Some(check.result()))),
        F::Store => check.counts(2.., 0).and_then(|()| access(check, 1, Some(check.operand(0)))),
        F::Prefetch => check.counts(1.., 0).and_then(|()| access(check, 0, None)),
        F::Delinearize => {
            let basis = integers(check, key::STATIC_BASIS)?;
            check.counts(1 + dynamic_count(&basis), basis.len()..=basis.len() + 1)?;
            let is_positive = basis.iter().all(|&size| size > 0 || size == DYNAMIC);
            ensure!(is_positive, "no basis element may be statically non-positive");
            indices_from(check, 0).and_then(|()| gives_indices(check))
        }
        F::Linearize => {
            let basis = integers(check, key::STATIC_BASIS)?;
            let least = basis.len() + dynamic_count(&basis);
            check.counts(least..=least + 1, 1)?;
            indices_from(check, 0).and_then(|()| gives_indices(check))
        }
    }
}

fn for_loop(check: &OpCheck) -> Rule {
    let (lower, upper) = (map(check, key::LOWER_BOUND_MAP)?, map(check, key::UPPER_BOUND_MAP)?);
    let is_bounded = !lower.results.is_empty() && !upper.results.is_empty();
    ensure!(is_bounded, "expected each bound's map to have at least one result");
    check.required(key::STEP, "a positive step", |ctx, it| ctx.as_int(it).filter(|&it| it > 0))?;
    let (inputs, results) = (lower.input_count() + upper.input_count(), check.result_types());
    check.counts_with(inputs + results.len(), .., 0, 1)?;
    let expected = [&vec![Type::INDEX; inputs], &results[..]].concat();
    check.same_types("operand", &check.types_of(check.operands()), &expected)?;
    yields(check, 0, &[&[Type::INDEX], &results[..]].concat(), affine::YIELD, &results)
}

fn conditional(check: &OpCheck) -> Rule {
    let set = check.required(key::CONDITION, "an integer set", IntegerSet::of)?;
    ensure!(set.map.is_closed(), "{STRAY_INPUT}");
    check.counts_with(set.map.input_count(), .., 0, 2)?;
    indices_from(check, 0)?;
    let results = check.result_types();
    yields(check, 0, &[], affine::YIELD, &results)?;
    match check.body.blocks(check.regions()[1]) {
        [] if results.is_empty() => Ok(()),
        [] => Err("must have an else block if defining values".into()),
        _ => yields(check, 1, &[], affine::YIELD, &results),
    }
}

fn parallel(check: &OpCheck) -> Rule {
    let (steps, reductions) = (integers(check, key::STEPS)?, integers(check, key::REDUCTIONS)?);
    ensure!(steps.iter().all(|&step| step > 0), "expected positive steps");
    let lower = bounds(check, key::LOWER_BOUNDS_MAP, key::LOWER_BOUNDS_GROUPS, steps.len())?;
    let upper = bounds(check, key::UPPER_BOUNDS_MAP, key::UPPER_BOUNDS_GROUPS, steps.len())?;
    check.counts_with(lower + upper, reductions.len(), 0, 1)?;
    indices_from(check, 0)?;
    let results = check.result_types();
    let fits = reductions.iter().zip(&results).all(|(&it, &ty)| reduces(check.ctx, it, ty));
    ensure!(fits, "result type cannot match reduction attribute");
    yields(check, 0, &vec![Type::INDEX; steps.len()], affine::YIELD, &results)
}

/// Checks one side of the bounds of a parallel loop, and says how many operands it takes.
fn bounds(check: &OpCheck, map_key: Name, groups_key: Name, counters: usize) -> Rule<usize> {
    let (map, groups) = (map(check, map_key)?, integers(check, groups_key)?);
    let total = groups.iter().try_fold(0i64, |sum, &it| sum.checked_add(it).filter(|_| it > 0));
    let fits = groups.len() == counters && total == Some(map.results.len() as i64);
    ensure!(fits, "expected a group of results of '{}' for each step", check.ctx.text(map_key));
    Ok(map.input_count())
}

fn reduces(ctx: &Context, reduction: i64, ty: Type) -> bool {
    let Some((_, combine)) = PARALLEL_REDUCTIONS.get(reduction as usize) else { return false };
    match combine.map(|combine| combine.family()) {
        Some(Family::Upstream(UpstreamFamily::Arith(ArithFamily::Float(_)))) => ctx.is::<Float>(ty),
        Some(_) => ctx.is_integer(ty),
        None => true,
    }
}

/// Operand `index` is a memref, and the inputs of its map follow. `moved` is loaded or stored.
fn access(check: &OpCheck, index: usize, moved: Option<Type>) -> Rule {
    let ctx = check.ctx;
    let ranked = |ty| ctx.shape(ty).filter(|_| ctx.is::<MemRef>(ty));
    check.operand_is(index, "a ranked memref", |ty| ranked(ty).is_some())?;
    let Some((shape, element)) = ranked(check.operand(index)) else { return Ok(()) };
    let map = map(check, key::MAP)?;
    ensure!(map.results.len() == shape.len(), "affine map num results must equal memref rank");
    let subscripts = check.operands().len() - index - 1;
    ensure!(subscripts == map.input_count(), "expects as many subscripts as affine map inputs");
    indices_from(check, index + 1)?;
    match (check.kind(), moved) {
        (affine::VECTOR_LOAD | affine::VECTOR_STORE, Some(moved)) => {
            let fits = ctx.get::<Vector>(moved).is_some_and(|vector| vector.element == element);
            ensure!(fits, "requires memref and vector types of the same elemental type");
            Ok(())
        }
        _ => moved.map_or(Ok(()), |moved| check.same_types("element", &[moved], &[element])),
    }
}
