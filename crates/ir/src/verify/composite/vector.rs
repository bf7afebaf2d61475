//! The rules of the `vector` ops that do not touch memory.

use super::{integers, transfers};
use crate::ops::{PUNCTUATION, VectorFamily as F, combining_op, enum_case, vector};
use crate::types::DYNAMIC;
use crate::types::builtin::{Float, Vector};
use crate::verify::check::{Attributes, OpCheck, Rule, ensure};
use crate::verify::upstream::control::{ends, yields};
use crate::verify::upstream::{dynamic_count, indices_from};
use crate::{AffineExpr, AffineMap, Context, Type, key};

/// The position that makes the result of an extraction, insertion or shuffle poison.
const POISON: i64 = -1;

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    match family {
        F::Access(access) => transfers::op(check, access),
        F::TypeCast => transfers::type_cast(check),
        F::Mask => mask(check),
        F::Yield => check.counts(.., 0).and_then(|()| ends(check, &[vector::MASK])),
        F::Print => print(check),
        F::Reduction | F::MultiReduction | F::Scan | F::Contract | F::OuterProduct => {
            combination(check, family)
        }
        F::Extract | F::Insert | F::Element | F::ExtractSlice | F::InsertSlice => {
            part(check, family)
        }
        F::Step | F::ConstantMask | F::CreateMask | F::FromElements => source(check, family),
        _ => rearrangement(check, family),
    }
}

/// `ty`, which must be a vector with at least one lane.
pub(super) fn lanes<'a>(check: &OpCheck<'a>, ty: Type) -> Rule<&'a Vector> {
    let vector = check.ctx.get::<Vector>(ty).filter(|it| it.shape.iter().all(|&size| size > 0));
    vector.ok_or_else(|| format!("needs a vector, but got '{}'", check.show(ty)))
}

/// `ty` is a vector of this shape and element type. `what` names it.
pub(super) fn is_vector(
    check: &OpCheck,
    what: &str,
    ty: Type,
    shape: &[i64],
    element: Type,
) -> Rule {
    let expected = check.ctx.intern(Vector { shape: shape.to_vec(), element });
    let (found, wanted) = (|| check.show(ty), || check.show(expected));
    ensure!(ty == expected, "{what} has type '{}', but '{}' is expected", found(), wanted());
    Ok(())
}

/// As [`is_vector`], where a plain number stands for the empty shape too.
fn is_part(check: &OpCheck, what: &str, ty: Type, shape: &[i64], element: Type) -> Rule {
    if shape.is_empty() && ty == element {
        Ok(())
    } else {
        is_vector(check, what, ty, shape, element)
    }
}

fn rearrangement(check: &OpCheck, family: F) -> Rule {
    match family {
        F::Shuffle | F::Interleave => check.counts(2, 1),
        F::Fma => check.counts(3, 1),
        F::Deinterleave => check.counts(1, 2),
        F::ToElements => check.counts(1, 1..),
        _ => check.counts(1, 1),
    }?;
    let (ctx, given, result) = (check.ctx, check.operand(0), check.result());
    if family == F::Broadcast && !ctx.is::<Vector>(given) {
        return check.same_types("operand", &[given], &[lanes(check, result)?.element]);
    }
    let Vector { shape, element } = lanes(check, given)?;
    let (mut expected, mut element) = (shape.clone(), *element);
    match family {
        F::Broadcast => {
            expected.clone_from(&lanes(check, result)?.shape);
            let mut pairs = shape.iter().rev().zip(expected.iter().rev());
            let fits = shape.len() <= expected.len() && pairs.all(|(a, b)| a == b || *a == 1);
            ensure!(fits, "cannot broadcast '{}' to '{}'", check.show(given), check.show(result));
        }
        F::Transpose => {
            let mut unused: Vec<Option<i64>> = shape.iter().copied().map(Some).collect();
            let order = integers(check, key::PERMUTATION)?;
            let sizes = order.iter().map(|&it| unused.get_mut(it as usize)?.take());
            let sizes = sizes.collect::<Option<Vec<_>>>().filter(|it| it.len() == shape.len());
            expected = sizes.ok_or("expected a permutation of the vector's dimensions")?;
        }
        F::ShapeCast => {
            expected.clone_from(&lanes(check, result)?.shape);
            let fits = ctx.element_count(given) == ctx.element_count(result);
            ensure!(fits, "has different number of elements at source and result");
        }
        F::Bitcast => {
            let bits = |ty| i64::from(ctx.bit_width(ty).unwrap_or(64));
            let row = expected.last().unwrap_or(&1).saturating_mul(bits(element));
            element = lanes(check, result)?.element;
            let count = row.checked_div(bits(element)).filter(|count| count * bits(element) == row);
            let count = count.filter(|&count| count == 1 || !shape.is_empty());
            let count =
                count.ok_or("source/result bitwidth of the minor 1-D vectors must be equal")?;
            expected.last_mut().into_iter().for_each(|last| *last = count);
        }
        F::Shuffle => {
            let (other, picks) = (lanes(check, check.operand(1))?, integers(check, key::MASK)?);
            let fits = other.element == element && other.shape.get(1..) == shape.get(1..);
            ensure!(fits, "needs operands that differ only in their first dimension");
            let rows = |shape: &[i64]| *shape.first().unwrap_or(&1);
            let picked = POISON..rows(shape).saturating_add(rows(&other.shape));
            let fits = !picks.is_empty() && picks.iter().all(|it| picked.contains(it));
            ensure!(fits, "has a mask index that is out of range");
            expected.splice(..shape.len().min(1), [picks.len() as i64]);
        }
        F::Interleave | F::Fma => {
            let operands = check.types_of(check.operands());
            check.same_types("operand", &operands, &vec![given; operands.len()])?;
            if family == F::Interleave {
                let last = expected.pop().unwrap_or(1);
                expected.push(last.saturating_mul(2));
            }
            ensure!(family != F::Fma || ctx.is::<Float>(element), "needs vectors of floats");
        }
        F::Deinterleave => {
            let last = expected.last_mut().filter(|last| **last % 2 == 0);
            *last.ok_or("needs an even number of lanes in the last dimension")? /= 2;
            check.same_types("result", &check.result_types(), &[result; 2])?;
        }
        _ => return each_lane(check, "result", &check.result_types(), given),
    }
    is_vector(check, "its result", result, &expected, element)
}

/// `types` are those of the lanes of the vector `whole`.
fn each_lane(check: &OpCheck, what: &str, types: &[Type], whole: Type) -> Rule {
    let element = lanes(check, whole)?.element;
    let is_complete = check.ctx.element_count(whole) == Some(types.len() as u64);
    ensure!(is_complete, "needs one {what} for each lane of '{}'", check.show(whole));
    check.same_types(what, types, &vec![element; types.len()])
}

/// The ops that make a vector from numbers.
fn source(check: &OpCheck, family: F) -> Rule {
    check.counts(.., 1)?;
    let (result, shape) = (check.result(), &lanes(check, check.result())?.shape);
    match family {
        F::FromElements => {
            return each_lane(check, "operand", &check.types_of(check.operands()), result);
        }
        F::Step => {
            check.counts(0, 1)?;
            return is_vector(
                check,
                "its result",
                result,
                &[*shape.first().unwrap_or(&1)],
                Type::INDEX,
            );
        }
        F::CreateMask => {
            check.counts(shape.len().max(1), 1).and_then(|()| indices_from(check, 0))?
        }
        _ => {
            check.counts(0, 1)?;
            let sizes = integers(check, key::MASK_DIM_SIZES)?;
            let mut pairs = sizes.iter().zip(shape.iter().chain(&[1]));
            let fits = pairs.all(|(size, &most)| (0..=most).contains(size));
            let fits = fits && sizes.len() == shape.len().max(1);
            ensure!(fits, "needs a size within each dimension of its result");
        }
    }
    is_vector(check, "its result", result, shape, Type::I1)
}

/// The ops that take a part out of a vector, or put one in.
fn part(check: &OpCheck, family: F) -> Rule {
    let inserts =
        matches!(family, F::Insert | F::InsertSlice) || check.kind() == vector::INSERTELEMENT;
    let fixed = 1 + usize::from(inserts);
    check.counts(fixed.., 1)?;
    let whole = check.operand(fixed - 1);
    let Vector { shape, element } = lanes(check, whole)?;
    let part = if inserts { check.operand(0) } else { check.result() };
    if inserts {
        check.same_types("result", &[check.result()], &[whole])?;
    }
    match family {
        F::Element => {
            ensure!(shape.len() <= 1, "needs a vector of one dimension or none");
            check.counts(fixed + shape.len(), 1)?;
            let mut positions = fixed..check.operands().len();
            positions.try_for_each(|it| {
                check.operand_is(it, "an integer", |ty| check.ctx.is_integer(ty))
            })?;
            check.same_types("lane", &[part], &[*element])
        }
        F::Extract | F::Insert => {
            let position = integers(check, key::STATIC_POSITION)?;
            check.counts(fixed + dynamic_count(&position), 1)?;
            indices_from(check, fixed)?;
            let is_inside =
                |(&at, &size): (&i64, &i64)| at == DYNAMIC || (POISON..size).contains(&at);
            let rest =
                shape.get(position.len()..).filter(|_| position.iter().zip(shape).all(is_inside));
            let rest = rest.ok_or("expected a position inside the vector")?;
            let is_one_lane = rest.is_empty() && check.ctx.shape(part) == Some((&[1], *element));
            if is_one_lane { Ok(()) } else { is_part(check, "the part", part, rest, *element) }
        }
        _ => {
            check.counts(fixed, 1)?;
            let (offsets, given) = (integers(check, key::OFFSETS)?, &lanes(check, part)?.shape);
            let has_unit_strides = integers(check, key::STRIDES)?.iter().all(|&it| it == 1);
            ensure!(has_unit_strides, "expected strides to be confined to [1, 2)");
            let (sizes, expected) = if inserts {
                let missing = shape.len().saturating_sub(given.len());
                ([&vec![1; missing], &given[..]].concat(), given.clone())
            } else {
                let sizes = integers(check, key::SIZES)?;
                let expected = [&sizes, shape.get(sizes.len()..).unwrap_or_default()].concat();
                (sizes, expected)
            };
            let is_inside = |((&at, &size), &most): ((&i64, &i64), &i64)| {
                at >= 0 && size > 0 && at <= most - size
            };
            let fits = offsets.len() == sizes.len() && sizes.len() <= shape.len();
            let fits = fits && offsets.iter().zip(&sizes).zip(shape).all(is_inside);
            ensure!(fits, "expected a slice inside the vector");
            is_vector(check, "the slice", part, &expected, *element)
        }
    }
}

/// The ops that combine lanes by a `kind`.
fn combination(check: &OpCheck, family: F) -> Rule {
    match family {
        F::Reduction => check.counts(1..=2, 1),
        F::MultiReduction => check.counts(2, 1),
        F::Scan => check.counts(2, 2),
        F::OuterProduct => check.counts(2..=3, 1),
        _ => check.counts(3..=4, 1),
    }?;
    let (ctx, result) = (check.ctx, check.result());
    let Vector { shape, element } = lanes(check, check.operand(0))?;
    let combined = ctx.shape(result).map_or(result, |(_, element)| element);
    let takes = |ctx, attr| combining_op(ctx, enum_case(ctx, attr)?, combined);
    match family {
        F::Contract | F::OuterProduct => check.optional(key::KIND, KIND, takes).map(drop),
        _ => check.required(key::KIND, KIND, takes).map(drop),
    }?;
    let first = if matches!(family, F::Contract | F::OuterProduct) { 2 } else { 1 };
    if let Some(&initial) = check.operands().get(first) {
        let last = &check.result_types()[usize::from(family == F::Scan)..];
        check.same_types("accumulator", &check.types_of(&[initial]), last)?;
    }
    let without = |dimensions: &[i64]| {
        let mut sizes: Vec<Option<i64>> = shape.iter().copied().map(Some).collect();
        let are_distinct = dimensions
            .iter()
            .all(|&it| sizes.get_mut(it as usize).and_then(Option::take).is_some());
        ensure!(are_distinct, "expected distinct dimensions of the vector to reduce");
        Ok(sizes.into_iter().flatten().collect::<Vec<_>>())
    };
    match family {
        F::Reduction => {
            ensure!(shape.len() <= 1, "unsupported reduction rank: {}", shape.len());
            check.same_types("result", &[result], &[*element])
        }
        F::MultiReduction => {
            let kept = without(&integers(check, key::REDUCTION_DIMS)?)?;
            is_part(check, "its result", result, &kept, *element)
        }
        F::Scan => {
            check.required(key::INCLUSIVE, "a truth value", Context::as_int)?;
            let kept =
                without(&[check.required(key::REDUCTION_DIM, "an integer", Context::as_int)?])?;
            is_vector(check, "its result", result, shape, *element)?;
            is_vector(check, "the initial value", check.operand(1), &kept, *element)
        }
        F::OuterProduct => {
            let other = ctx.get::<Vector>(check.operand(1)).map_or(&[][..], |it| &it.shape);
            ensure!(shape.len() == 1 && other.len() <= 1, "expected vectors of one dimension");
            is_part(check, "operand #1", check.operand(1), other, *element)?;
            lanes(check, result)?;
            is_vector(check, "its result", result, &[shape, other].concat(), *element)
        }
        _ => contraction(check, *element, combined),
    }
}

const KIND: &str = "a combining kind that suits the element type";

fn contraction(check: &OpCheck, factor: Type, combined: Type) -> Rule {
    let ctx = check.ctx;
    ensure!(lanes(check, check.operand(1))?.element == factor, "needs factors of one element type");
    let widens = ctx.is_integer(factor) == ctx.is_integer(combined)
        && ctx.bit_width(factor).is_some()
        && ctx.bit_width(factor) < ctx.bit_width(combined);
    ensure!(factor == combined || widens, "cannot accumulate in '{}'", check.show(combined));
    let reduces = check.required(key::ITERATOR_TYPES, "iterator types", |ctx, attr| {
        let reduces = |&it| {
            ["parallel", "reduction"].into_iter().position(|word| Some(word) == enum_case(ctx, it))
        };
        ctx.as_array(attr)?.iter().map(|it| Some(reduces(it)? == 1)).collect::<Option<Vec<_>>>()
    })?;
    let maps = check.required(key::INDEXING_MAPS, "three affine maps", |ctx, attr| {
        let maps: Option<Vec<_>> =
            ctx.as_array(attr)?.iter().map(|&it| AffineMap::of(ctx, it)).collect();
        maps.filter(|maps| maps.len() == 3)
    })?;
    let mut sizes = vec![None; reduces.len()];
    for (index, map) in maps.into_iter().enumerate() {
        let ty = check.operand(index);
        let shape = if ty == combined { &[][..] } else { &lanes(check, ty)?.shape };
        let is_complete = map.input_count() == reduces.len() && map.results.len() == shape.len();
        ensure!(
            is_complete,
            "expected indexing map {index} to go from the iterators to its operand"
        );
        let mut is_used = vec![false; reduces.len()];
        for (expr, &size) in map.results.iter().zip(shape) {
            let dimension = if let AffineExpr::Dim(it) = expr { *it as usize } else { usize::MAX };
            let is_new = is_used.get_mut(dimension).is_some_and(|it| !std::mem::replace(it, true));
            ensure!(is_new, "expected indexing map {index} to be a projected permutation");
            ensure!(
                *sizes[dimension].get_or_insert(size) == size,
                "has operands whose sizes disagree"
            );
        }
        let keeps_parallel =
            is_used.iter().zip(&reduces).all(|(is_used, reduces)| is_used != reduces);
        ensure!(index < 2 || keeps_parallel, "expected a result over just the parallel iterators");
    }
    let sizes: Vec<i64> =
        sizes.into_iter().collect::<Option<_>>().ok_or("has an unused iterator")?;
    match check.operands().len() {
        4 => is_vector(check, "the mask", check.operand(3), &sizes, Type::I1),
        _ => Ok(()),
    }
}

fn mask(check: &OpCheck) -> Rule {
    check.counts_with(1..=2, .., 0, 1)?;
    let (ctx, body, results) = (check.ctx, check.body, check.result_types());
    yields(check, 0, &[], vector::YIELD, &results)?;
    let (given, shape) = (check.operand(0), &lanes(check, check.operand(0))?.shape);
    if check.operands().len() == 2 {
        check.same_types("passthru", &[check.operand(1)], &results)?;
        is_vector(check, "the passthru", results[0], shape, lanes(check, results[0])?.element)?;
    }
    let (masked, end) = match *body.ops(check.only_block(0)?) {
        [_] => return is_vector(check, "the mask", given, shape, Type::I1),
        [masked, end] => (masked, end),
        _ => return Err("expects only one operation to mask".into()),
    };
    let gives_results = body.results(masked).eq(body.operands(end).iter().copied());
    ensure!(gives_results, "expects the results of the masked operation to be yielded");
    // The op is checked now, though its turn comes later, so that its parts can be relied on.
    let inner = OpCheck { op: masked, parent: Some(check.op), ..*check };
    let crate::Family::Composite(family) = inner.kind().family() else {
        return Err(UNMASKABLE.into());
    };
    if super::op(&inner, family).is_err() {
        return Ok(());
    }
    let shape_of = |ty| ctx.shape(ty).map_or(Vec::new(), |(shape, _)| shape.to_vec());
    let expected = match inner.kind() {
        vector::REDUCTION | vector::MULTI_REDUCTION => shape_of(inner.operand(0)),
        vector::OUTERPRODUCT | vector::GATHER => shape_of(inner.result()),
        vector::TRANSFER_READ | vector::TRANSFER_WRITE => transfers::mask_shape(&inner)?,
        vector::CONTRACT if inner.operands().len() == 3 => {
            crate::ops::iteration_sizes(ctx, body, masked)
        }
        _ => return Err(UNMASKABLE.into()),
    };
    let takes_passthru = inner.kind() == vector::GATHER || check.operands().len() == 1;
    ensure!(takes_passthru, "doesn't expect a passthru argument for this maskable operation");
    is_vector(check, "the mask", given, &expected, Type::I1)
}

const UNMASKABLE: &str = "expects an operation that can be masked";

fn print(check: &OpCheck) -> Rule {
    let text = check.optional(key::STRING_LITERAL, "a string", Context::as_bytes)?;
    check.counts(0..=usize::from(text.is_none()), 0)?;
    check.optional(key::PUNCTUATION, "a punctuation mark", |ctx, attr| {
        PUNCTUATION.iter().find(|mark| Some(mark.0) == enum_case(ctx, attr))
    })?;
    let is_number = |ty| check.ctx.is_integer(ty) || check.ctx.is::<Float>(ty);
    let is_printable = |ty| is_number(lanes(check, ty).map_or(ty, |vector| vector.element));
    (0..check.operands().len())
        .try_for_each(|it| check.operand_is(it, "a number or a vector", is_printable))
}
