//! The rules of `tensor`.

use super::{any_tensor, compatible, dimensions, ranked, same_element, yields};
use crate::ops::{Layout, TensorFamily as F, kept_dimensions, reassociation, scf, tensor};
use crate::types::DYNAMIC;
use crate::verify::check::{Attributes, OpCheck, Rule, ensure};
use crate::verify::upstream::{dynamic_count, gives_indices, indices_from, mixed_lists};
use crate::{Context, Def, Name, Type, key};

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    if check.kind() == tensor::PARALLEL_INSERT_SLICE {
        return parallel_insert_slice(check);
    }
    let least = match family {
        F::Empty | F::FromElements | F::Generate => 0,
        F::Dim | F::Insert | F::InsertSlice | F::Reshape | F::Gather => 2,
        F::Scatter => 3,
        _ => 1,
    };
    check.counts_with(least.., 1, 0, usize::from(matches!(family, F::Generate | F::Pad)))?;
    let result = check.result();
    match family {
        F::Empty | F::Splat | F::Generate => {
            let (shape, element) = ranked(check, result)?;
            sizes_from(check, least, dynamic_count(shape))?;
            match family {
                F::Splat => same_element(check, check.operand(0), element),
                F::Generate => gives_elements(check),
                _ => Ok(()),
            }
        }
        F::FromElements => {
            let (element, count) = (ranked(check, result)?.1, check.ctx.element_count(result));
            check.counts(count.ok_or("needs a static shape")? as usize, 1)?;
            let mut types = check.types_of(check.operands()).into_iter();
            types.try_for_each(|ty| same_element(check, ty, element))
        }
        F::Dim | F::Rank => {
            let shape = &any_tensor(check, check.operand(0))?.shape;
            let has_none = family == F::Dim && shape.as_ref().is_some_and(Vec::is_empty);
            ensure!(!has_none, "cannot take a tensor of rank 0");
            sizes_from(check, 1, least - 1)?;
            gives_indices(check)
        }
        F::Cast | F::Bitcast => {
            check.counts(1, 1)?;
            let (from, to) = (any_tensor(check, check.operand(0))?, any_tensor(check, result)?);
            let width = |ty| check.ctx.bit_width(ty);
            match family {
                F::Cast => same_element(check, to.element, from.element)?,
                _ => {
                    let fits = width(to.element).is_some_and(|it| Some(it) == width(from.element));
                    ensure!(fits, "needs integers or floats of one width");
                }
            }
            from.shape.as_ref().zip(to.shape.as_ref()).map_or(Ok(()), |(a, b)| compatible(a, b))
        }
        F::Extract => element_of(check, 0, result),
        F::Insert => element_of(check, 1, check.operand(0)).and_then(|()| updates(check)),
        F::ExtractSlice => slice(check, 1, check.operand(0), result),
        F::InsertSlice => {
            slice(check, 2, check.operand(1), check.operand(0)).and_then(|()| updates(check))
        }
        F::Collapse => check.counts(1, 1).and_then(|()| regroup(check, check.operand(0), result)),
        F::Expand => {
            let ([shape], dynamic) = mixed_lists(check, [key::STATIC_OUTPUT_SHAPE])?;
            sizes_from(check, 1, dynamic)?;
            compatible(&shape, ranked(check, result)?.0)?;
            regroup(check, result, check.operand(0))
        }
        F::Reshape => reshape(check),
        F::Concat => concat(check),
        F::Pad => {
            let ([low, high], dynamic) = mixed_lists(check, [key::STATIC_LOW, key::STATIC_HIGH])?;
            sizes_from(check, 1, dynamic)?;
            let (source, target) = (ranked(check, check.operand(0))?, ranked(check, result)?);
            ensure!(low.len() == source.0.len(), "expected padding for each dimension");
            let size = |it: usize| Layout::sum(Layout::sum(low[it], high[it]), source.0[it]);
            compatible(&(0..low.len()).map(size).collect::<Vec<_>>(), target.0)?;
            same_element(check, target.1, source.1)?;
            gives_elements(check)
        }
        F::Gather => check.counts(2, 1).and_then(|()| gather(check, key::GATHER_DIMS, result)),
        F::Scatter => {
            check.counts(3, 1)?;
            ensure!(check.attr(key::UNIQUE).is_some(), "requires the attribute 'unique'");
            gather(check, key::SCATTER_DIMS, check.operand(0)).and_then(|()| updates(check))
        }
    }
}

/// The operands from `first` on are `count` of type `index`.
fn sizes_from(check: &OpCheck, first: usize, count: usize) -> Rule {
    check.counts_with(first + count, .., 0, ..)?;
    indices_from(check, first)
}

/// The result is a new value of operand 1.
fn updates(check: &OpCheck) -> Rule {
    check.same_types("result", &[check.result()], &[check.operand(1)])
}

/// The region gives an element of the result from its indices.
fn gives_elements(check: &OpCheck) -> Rule {
    let (shape, element) = ranked(check, check.result())?;
    yields(check, &vec![Type::INDEX; shape.len()], tensor::YIELD, &[element])
}

/// Operand `index` is a tensor of `element`s, and its indices follow.
fn element_of(check: &OpCheck, index: usize, element: Type) -> Rule {
    let (shape, expected) = ranked(check, check.operand(index))?;
    sizes_from(check, index + 1, shape.len())?;
    same_element(check, element, expected)
}

/// `part` is the slice of `whole` whose dynamic entries are the operands from `first` on.
fn slice(check: &OpCheck, first: usize, whole: Type, part: Type) -> Rule {
    let (whole, part) = (ranked(check, whole)?, ranked(check, part)?);
    let keys = [key::STATIC_OFFSETS, key::STATIC_SIZES, key::STATIC_STRIDES];
    let ([offsets, sizes, strides], dynamic) = mixed_lists(check, keys)?;
    sizes_from(check, first, dynamic)?;
    ensure!(sizes.len() == whole.0.len(), "expected {} offsets, sizes and strides", whole.0.len());
    let is_slice = kept_dimensions(&sizes, part.0).is_some();
    ensure!(is_slice, "expected a type with the slice's sizes, less any that are 1");
    for (dimension, &limit) in whole.0.iter().enumerate() {
        let (first, size) = (offsets[dimension], sizes[dimension]);
        let last = Layout::sum(first, Layout::product(Layout::sum(size, -1), strides[dimension]));
        let is_inside = |at| at == DYNAMIC || (at >= 0 && (limit == DYNAMIC || at < limit));
        let fits = size < 1 || (is_inside(first) && is_inside(last));
        ensure!(fits, "slice along dimension {dimension} runs out of bounds");
    }
    same_element(check, part.1, whole.1)
}

fn parallel_insert_slice(check: &OpCheck) -> Rule {
    check.counts(2.., 0)?;
    ensure!(check.parent_kind() == scf::IN_PARALLEL, "must be inside 'scf.forall.in_parallel'");
    let body = check.body;
    let is_shared = matches!(body.def(check.operands()[1]),
        Def::Argument(block) if body.terminator(block) == check.parent);
    ensure!(is_shared, "may only insert into a shared tensor of its loop");
    slice(check, 2, check.operand(1), check.operand(0))
}

/// The dimensions of `collapsed` are groups of those of `expanded`.
fn regroup(check: &OpCheck, expanded: Type, collapsed: Type) -> Rule {
    let what = "groups of consecutive dimensions";
    let groups = check.required(key::REASSOCIATION, what, reassociation)?;
    let ((many, element), few) = (ranked(check, expanded)?, ranked(check, collapsed)?);
    let is_unit = || many.iter().all(|&size| size == 1 || size == DYNAMIC);
    let covers = groups.last().map_or_else(is_unit, |last| last.end == many.len());
    ensure!(covers, "expected the groups to cover {} dimensions", many.len());
    let size = |group| <[i64]>::iter(&many[group]).copied().fold(1, Layout::product);
    compatible(&groups.into_iter().map(size).collect::<Vec<_>>(), few.0)?;
    same_element(check, few.1, element)
}

fn reshape(check: &OpCheck) -> Rule {
    check.counts(2, 1)?;
    let (source, target) = (check.operand(0), check.result());
    let (from, to) = (any_tensor(check, source)?, any_tensor(check, target)?);
    let (length, size) = ranked(check, check.operand(1))?;
    ensure!(length.len() == 1 && check.ctx.is_integer(size), "needs a list of integers as shape");
    let fits = to.shape.as_ref().is_none_or(|shape| length == [shape.len() as i64]);
    ensure!(fits, "needs as many sizes as its result has dimensions");
    let counts = check.ctx.element_count(source).zip(check.ctx.element_count(target));
    ensure!(counts.is_none_or(|(a, b)| a == b), "cannot change the number of elements");
    same_element(check, to.element, from.element)
}

fn concat(check: &OpCheck) -> Rule {
    let (shape, element) = ranked(check, check.result())?;
    let axis = check.required(key::DIM, "an integer", Context::as_int)?;
    let axis = dimensions(&[axis], shape.len())?[0];
    let (mut joined, mut length) = (shape.to_vec(), 0);
    joined[axis] = DYNAMIC;
    for ty in check.types_of(check.operands()) {
        let part = ranked(check, ty)?;
        compatible(&joined, part.0)?;
        same_element(check, part.1, element)?;
        length = Layout::sum(length, part.0[axis]);
    }
    joined[axis] = length;
    compatible(&joined, shape)
}

/// The last two operands are a tensor and coordinates in it, which select `slices`.
fn gather(check: &OpCheck, key: Name, slices: Type) -> Rule {
    let last = check.operands().len() - 1;
    let (whole, slices) = (ranked(check, check.operand(last - 1))?, ranked(check, slices)?);
    let (coordinates, coordinate) = ranked(check, check.operand(last))?;
    let listed = check.required(key, "a list of integers", Context::as_ints)?;
    ensure!(!listed.is_empty() && listed.is_sorted(), "expected dimensions in increasing order");
    let Some((_, batch)) = coordinates.split_last().filter(|it| *it.0 == listed.len() as i64)
    else {
        return Err("needs a coordinate for each of its dimensions".into());
    };
    ensure!(check.ctx.is_integer(coordinate), "needs integers as coordinates");
    let mut sizes: Vec<Option<i64>> = whole.0.iter().copied().map(Some).collect();
    let keeps_rank = slices.0.len() == batch.len() + sizes.len();
    dimensions(&listed, sizes.len())?
        .into_iter()
        .for_each(|it| sizes[it] = keeps_rank.then_some(1));
    let expected: Vec<i64> = batch.iter().copied().chain(sizes.into_iter().flatten()).collect();
    compatible(&expected, slices.0)?;
    same_element(check, slices.1, whole.1)
}
