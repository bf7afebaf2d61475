//! The rules of `linalg`.

use smallvec::SmallVec;

use super::{compatible, dimensions, ranked, same_element, yields};
use crate::ops::{
    Iteration, LinalgFamily, LoopsFamily as F, Structure, StructuredFamily, linalg, tensor,
};
use crate::types::DYNAMIC;
use crate::types::builtin::{MemRef, Tensor};
use crate::verify::check::{Attributes, OpCheck, Rule, ensure};
use crate::verify::upstream::{gives_indices, indices_from, mixed_lists};
use crate::{AffineExpr, Context, Family, Op, key};

pub(super) fn loops(check: &OpCheck, family: F) -> Rule {
    check.counts_with(.., .., 0, 1)?;
    let (ctx, types) = (check.ctx, check.types_of(check.operands()));
    let structure = structure(check, check.op)?;
    destinations(check, structure.inputs)?;
    let mut is_bound = vec![false; structure.loops];
    structure.bounds().for_each(|(number, ..)| is_bound[number] = true);
    if let Some(number) = is_bound.iter().position(|&is_bound| !is_bound) {
        return Err(format!("has no operand with a dimension that gives loop {number} its length"));
    }
    let (shapes, mut elements): (SmallVec<[_; 4]>, SmallVec<[_; 4]>) =
        types.iter().map(|&ty| Structure::shape(ctx, ty)).unzip();
    structure.check_sizes(&shapes)?;
    let outputs = elements[structure.inputs..].to_vec();
    match family {
        F::Generic => {
            let count = check.required(key::ITERATOR_TYPES, "iterator types", |ctx, list| {
                let list = ctx.as_array(list)?;
                list.iter().all(|&it| Iteration::of(ctx, it).is_some()).then_some(list.len())
            })?;
            let loops = structure.loops;
            ensure!(count == loops, "has {count} iterator types, but maps over {loops} loops");
        }
        F::Product(subscripts, _) if check.attr(key::INDEXING_MAPS).is_some() => {
            contraction(&structure, subscripts)?;
        }
        // Before LLVM 22, the region did not take the output's element.
        F::Map if check.body.args(check.only_block(0)?).len() == structure.inputs => {
            elements.pop();
        }
        F::Reduce => {
            let listed = check.required(key::DIMENSIONS, "a list of integers", Context::as_ints)?;
            ensure!(listed.is_sorted(), "expected its dimensions in increasing order");
        }
        F::Copy if check.kind() == linalg::FILL => {
            check.operand_is(0, "a number", |ty| ty == elements[0])?;
        }
        _ => {}
    }
    yields(check, &elements, linalg::YIELD, &outputs)
}

fn structure(check: &OpCheck, op: Op) -> Rule<Structure> {
    let body = check.body;
    Structure::of(check.ctx, body.kind(op), body.attrs(op), &check.types_of(body.operands(op)))
}

/// The operands from `first` on are all memrefs, or all tensors with a result for each.
fn destinations(check: &OpCheck, first: usize) -> Rule {
    let (ctx, types) = (check.ctx, check.types_of(check.operands()));
    let has_tensors = types.iter().any(|&ty| ctx.is::<Tensor>(ty));
    let has_memrefs = types.iter().any(|&ty| ctx.is::<MemRef>(ty));
    ensure!(!(has_tensors && has_memrefs), "expected to have pure tensor or buffer semantics");
    for (index, &ty) in types.iter().enumerate() {
        let is_shaped = ctx.is::<Tensor>(ty) || ctx.is::<MemRef>(ty);
        let fits = if is_shaped { ctx.shape(ty).is_some() } else { index < first };
        check.operand_is(index, "a ranked tensor or memref", |_| fits)?;
    }
    let results = if has_tensors { &types[first..] } else { &[] };
    check.same_types("result", &check.result_types(), results)
}

/// The stated maps of a product only permute and broadcast, and some loop is summed over.
fn contraction(structure: &Structure, subscripts: &str) -> Rule {
    for map in &structure.maps {
        let number =
            |expr: &AffineExpr| if let AffineExpr::Dim(it) = *expr { it.into() } else { -1 };
        dimensions(&map.iter().map(number).collect::<Vec<i64>>(), structure.loops)
            .or(Err("needs indexing maps that are projected permutations"))?;
    }
    let kept = structure.maps[structure.inputs].len();
    ensure!(kept < structure.loops, "needs a dimension to contract");
    let usual = subscripts.rsplit_once(',').map_or(kept, |(_, output)| output.len());
    ensure!(kept == usual, "needs an output of rank {usual}");
    Ok(())
}

pub(super) fn op(check: &OpCheck, family: LinalgFamily) -> Rule {
    let parent = check.parent_kind();
    let is_in_loops = matches!(parent.family(), Family::Structured(StructuredFamily::Loops(_)));
    match family {
        LinalgFamily::Yield => {
            let is_in_place = match check.kind() {
                linalg::YIELD => is_in_loops,
                _ => matches!(parent, tensor::GENERATE | tensor::PAD),
            };
            ensure!(is_in_place, "cannot end a region of '{parent}'");
            check.counts(.., 0)
        }
        LinalgFamily::Index => {
            check.counts(0, 1)?;
            let owner = check.parent.filter(|_| is_in_loops);
            let owner = owner.ok_or("must be directly inside a structured op")?;
            let number = check.required(key::DIM, "an integer", Context::as_int)?;
            // The op around it has its own error, if it has no structure.
            let loops = structure(check, owner).map_or(i64::MAX, |it| it.loops as i64);
            ensure!((0..loops).contains(&number), "expected a dimension below {loops}");
            gives_indices(check)
        }
        LinalgFamily::Softmax => {
            check.counts(2, ..)?;
            destinations(check, 1)?;
            let [input, output] = [0, 1].map(|it| Structure::shape(check.ctx, check.operand(it)));
            let dimension = check.required(key::DIMENSION, "an integer", Context::as_int)?;
            dimensions(&[dimension], input.0.len())?;
            let is_float = |_| check.ctx.is::<crate::types::builtin::Float>(input.1);
            check.operand_is(0, "a tensor or memref of floats", is_float)?;
            same_element(check, output.1, input.1)?;
            compatible(input.0, output.0)
        }
        LinalgFamily::Pack | LinalgFamily::Unpack => relayout(check, family == LinalgFamily::Pack),
    }
}

fn relayout(check: &OpCheck, packs: bool) -> Rule {
    let ([positions, tiles], dynamic) =
        mixed_lists(check, [key::INNER_DIMS_POS, key::STATIC_INNER_TILES])?;
    check.counts(2 + dynamic..=2 + dynamic + usize::from(packs), 1)?;
    let (source, target) = (ranked(check, check.operand(0))?, ranked(check, check.operand(1))?);
    same_element(check, target.1, source.1)?;
    check.same_types("result", &[check.result()], &[check.operand(1)])?;
    let first_tile = check.operands().len() - dynamic;
    indices_from(check, first_tile)?;
    let is_padded = first_tile > 2;
    if is_padded {
        same_element(check, check.operand(2), source.1)?;
    }
    let (plain, packed) = if packs { (source.0, target.0) } else { (target.0, source.0) };
    let mut outer = plain.to_vec();
    for (dimension, &tile) in dimensions(&positions, plain.len())?.into_iter().zip(&tiles) {
        ensure!(tile > 0 || tile == DYNAMIC, "needs tiles of a positive size");
        let size = plain[dimension];
        outer[dimension] = DYNAMIC;
        if size != DYNAMIC && tile != DYNAMIC {
            let divides = size % tile == 0;
            ensure!(divides || is_padded || !packs, "needs a padding value for partial tiles");
            outer[dimension] = size / tile + i64::from(!divides);
        }
    }
    let order = check.optional(key::OUTER_DIMS_PERM, "a list of integers", Context::as_ints)?;
    if let Some(order) = order.filter(|order| !order.is_empty()) {
        ensure!(order.len() == plain.len(), "expected a permutation of the outer dimensions");
        outer = dimensions(&order, plain.len())?.into_iter().map(|it| outer[it]).collect();
    }
    compatible(&[outer, tiles].concat(), packed)
}
