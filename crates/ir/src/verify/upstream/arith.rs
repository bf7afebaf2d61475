//! The rules of ops on numbers, and on vectors and tensors of them.

use crate::ops::{ArithFamily as F, FLOAT_PREDICATES, INT_PREDICATES, ROUNDING_MODES, arith};
use crate::types::DYNAMIC;
use crate::types::builtin::{Float, Integer, MemRef, Signedness, Tensor, Vector};
use crate::verify::check::{Attributes, OpCheck, Rule, ensure};
use crate::{Context, Name, Scalar, Type, key};

/// The kinds of number that an op may ask for.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Int,
    Index,
    Float,
}

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    const INTEGERS: &[Class] = &[Class::Int, Class::Index];
    const FLOATS: &[Class] = &[Class::Float];
    choice(check, key::ROUNDING_MODE, &ROUNDING_MODES)?;
    match family {
        F::Constant => constant(check),
        F::Poison => check.counts(0, 1),
        F::Int(operation) => uniform(check, INTEGERS, operation.arity(), &[false]),
        F::Float(operation) => uniform(check, FLOATS, operation.arity(), &[false]),
        F::Classify(_) => uniform(check, FLOATS, 1, &[true]),
        F::CompareInt => {
            choice(check, key::PREDICATE, &INT_PREDICATES)?.ok_or(NO_PREDICATE)?;
            uniform(check, INTEGERS, 2, &[true])
        }
        F::CompareFloat => {
            choice(check, key::PREDICATE, &FLOAT_PREDICATES)?.ok_or(NO_PREDICATE)?;
            uniform(check, FLOATS, 2, &[true])
        }
        F::AddCarry => uniform(check, INTEGERS, 2, &[false, true]),
        F::MulFull(_) => uniform(check, INTEGERS, 2, &[false, false]),
        F::SinCos => uniform(check, FLOATS, 1, &[false, false]),
        F::Clamp => uniform(check, FLOATS, 3, &[false]),
        F::Convert(operation) => check.counts(1, 1).and_then(|()| convert(check, operation)),
        F::Scale(_) => {
            check.counts(2, 1)?;
            operand_in(check, 1, FLOATS)?;
            convert(check, Scalar::FloatResize)
        }
        F::PowInt => {
            check.counts(2, 1)?;
            operand_in(check, 0, FLOATS)?;
            operand_in(check, 1, INTEGERS)?;
            check.same_types("result", &[check.result()], &[check.operand(0)])
        }
        F::Select => {
            check.counts(3, 1)?;
            check.operand_is(0, "bool-like", |ty| element(check.ctx, ty) == Type::I1)?;
            let (condition, result) = (check.operand(0), check.result());
            let fits = condition == Type::I1 || same_shape(check.ctx, condition, result);
            ensure!(fits, "expected the condition to have the shape of the result");
            check.same_types("value", &check.types_of(&check.operands()[1..]), &[check.result(); 2])
        }
    }
}

const NO_PREDICATE: &str = "requires attribute 'predicate'";

fn constant(check: &OpCheck) -> Rule {
    check.counts(0, 1)?;
    let ty = check.required(key::VALUE, "a number or dense elements", Context::attr_type)?;
    check.same_types("result", &[check.result()], &[ty])?;
    let has_sign = check.ctx.is::<Integer>(ty) && class(check.ctx, ty).is_none();
    ensure!(!has_sign, "integer return type must be signless");
    Ok(())
}

fn element(ctx: &Context, ty: Type) -> Type {
    let of_vector = ctx.get::<Vector>(ty).map(|vector| vector.element);
    of_vector.or_else(|| Some(ctx.get::<Tensor>(ty)?.element)).unwrap_or(ty)
}

fn class(ctx: &Context, ty: Type) -> Option<Class> {
    match ctx.get::<Integer>(ty) {
        Some(integer) => (integer.signedness == Signedness::Signless).then_some(Class::Int),
        None if ty == Type::INDEX => Some(Class::Index),
        None => ctx.is::<Float>(ty).then_some(Class::Float),
    }
}

fn operand_in(check: &OpCheck, index: usize, classes: &[Class]) -> Rule {
    let what = match classes {
        [Class::Float] => "floating-point-like",
        _ => "signless-integer-like",
    };
    let class_of = |ty| class(check.ctx, element(check.ctx, ty));
    check.operand_is(index, what, |ty| class_of(ty).is_some_and(|it| classes.contains(&it)))
}

/// The operands have one type. So has each result, but for those that `tests` marks as truths.
fn uniform(check: &OpCheck, classes: &[Class], arity: usize, tests: &[bool]) -> Rule {
    check.counts(arity, tests.len())?;
    operand_in(check, 0, classes)?;
    let (ctx, ty) = (check.ctx, check.operand(0));
    let fits = |(result, &is_test): (_, &bool)| match check.body.ty(result) {
        result if is_test => element(ctx, result) == Type::I1 && same_shape(ctx, result, ty),
        result => result == ty,
    };
    let same = (1..arity).all(|index| check.operand(index) == ty)
        && check.body.results(check.op).zip(tests).all(fits);
    ensure!(same, "requires the same type for all operands and results");
    Ok(())
}

fn same_shape(ctx: &Context, a: Type, b: Type) -> bool {
    let agree = |(&a, &b): (&i64, &i64)| a == b || a == DYNAMIC || b == DYNAMIC;
    match (ctx.shape(a), ctx.shape(b)) {
        (Some((a, _)), Some((b, _))) => a.len() == b.len() && a.iter().zip(b).all(agree),
        (a, b) => a.is_none() && b.is_none(),
    }
}

fn choice(check: &OpCheck, key: Name, words: &[&str]) -> Rule<Option<i64>> {
    let fits = |number: &i64| (0..words.len() as i64).contains(number);
    check.optional(key, "one of the op's cases", |ctx, attr| ctx.as_int(attr).filter(fits))
}

fn convert(check: &OpCheck, operation: Scalar) -> Rule {
    use Class::*;
    let (ctx, source, result) = (check.ctx, check.operand(0), check.result());
    let number = |ty| ctx.get::<MemRef>(ty).map_or(element(ctx, ty), |memref| memref.element);
    let (from, to) = (number(source), number(result));
    let (from_bits, to_bits) = (ctx.bit_width(from), ctx.bit_width(to));
    let narrows = matches!(check.kind(), arith::TRUNCI | arith::TRUNCF | arith::SCALING_TRUNCF);
    let resizes = if narrows { to_bits < from_bits } else { to_bits > from_bits };
    let fits = match (operation, class(ctx, from).zip(class(ctx, to))) {
        (_, classes) if matches!(check.kind(), arith::INDEX_CAST | arith::INDEX_CASTUI) => {
            matches!(classes, Some((Int, Index) | (Index, Int)))
        }
        (Scalar::IntResize(_), Some((Int, Int))) => resizes,
        (Scalar::FloatResize, Some((Float, Float))) => resizes,
        (Scalar::IntToFloat(_), Some((Int, Float))) => true,
        (Scalar::FloatToInt(_), Some((Float, Int))) => true,
        (Scalar::Bitcast, Some((Int | Float, Int | Float))) => from_bits == to_bits,
        _ => false,
    };
    ensure!(
        fits && same_shape(ctx, source, result),
        "operand type '{}' and result type '{}' are cast incompatible",
        check.show(source),
        check.show(result)
    );
    Ok(())
}
