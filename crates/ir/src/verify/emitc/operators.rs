//! C's operators and casts.

use super::super::check::{Attributes, OpCheck, Rule, ensure};
use super::super::core;
use crate::ops::emitc::{self, EmitCFamily as F};
use crate::types::builtin::{Function, Integer, Tensor, Tuple, Vector};
use crate::types::c::{Atomic, Undefined};
use crate::types::emitc::Array;
use crate::{Context, Type, key};

/// What C's operators can do with a type.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    Integer,
    Float,
    Pointer,
    Array,
    Struct,
    Vector,
    /// A C++ tensor or tuple, for which the user may have overloaded operators.
    Template,
    /// A type whose definition plainc does not see, so that anything may be valid.
    Opaque,
}

impl Class {
    pub(super) fn of(ctx: &Context, ty: Type) -> Self {
        match ctx.unqualified(ty) {
            Type::F16 | Type::BF16 | Type::F32 | Type::F64 => Self::Float,
            ty if ctx.is_integer(ty) => Self::Integer,
            ty if ctx.pointee(ty).is_some() || ctx.is::<Function>(ty) => Self::Pointer,
            ty if ctx.is::<Array>(ty) => Self::Array,
            ty if ctx.record(ty).is_some() => Self::Struct,
            ty if ctx.is::<Vector>(ty) => Self::Vector,
            ty if ctx.is::<Tensor>(ty) || ctx.is::<Tuple>(ty) => Self::Template,
            ty => ctx.get::<Atomic>(ty).map_or(Self::Opaque, |atomic| Self::of(ctx, atomic.0)),
        }
    }

    fn is_arithmetic(self) -> bool {
        !matches!(self, Self::Pointer | Self::Array | Self::Struct)
    }
}

const INTEGER: &str = "integer, index or opaque type supported by EmitC";
const NUMBER: &str =
    "floating-point type supported by EmitC or integer, index or opaque type supported by EmitC";

pub(super) fn is_integer_like(ctx: &Context, ty: Type) -> bool {
    ctx.is_emitc_type(ty) && matches!(Class::of(ctx, ty), Class::Integer | Class::Opaque)
}

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    use Class::*;
    let arity = match family {
        F::Unary(_) | F::Cast | F::Logical("!") => 1,
        F::Conditional => 3,
        _ => 2,
    };
    check.counts(arity, 1)?;
    super::vectors::op(check, family)?;
    match check.kind() {
        emitc::MUL | emitc::DIV => return all_of(check, NUMBER, &[Integer, Float, Opaque, Vector]),
        emitc::REM => return all_of(check, INTEGER, &[Integer, Opaque, Vector]),
        _ => super::supported_operands(check).and_then(|()| super::supported_results(check))?,
    }
    match family {
        F::Binary("+") => add(check),
        F::Binary("-") => subtract(check),
        F::Unary("+" | "-") => arithmetic(check),
        F::Unary(_) | F::Binary(_) => all_of(check, INTEGER, &[Integer, Opaque, Vector, Template]),
        F::Logical(_) => {
            check.results_are("1-bit signless integer", |ty| ty == Type::I1)?;
            let is_scalar = |ty| !matches!(Class::of(check.ctx, ty), Array | Struct | Vector);
            (0..arity).try_for_each(|index| check.operand_is(index, "a scalar", is_scalar))
        }
        F::Compare => compare(check),
        F::Conditional => {
            core::condition(check)?;
            let same = check.operand(1) == check.result() && check.operand(2) == check.result();
            ensure!(same, "requires both values and the result to have the same type");
            super::no_array_results(check)
        }
        _ => cast(check),
    }
}

/// Every operand and result is of one of `classes`.
fn all_of(check: &OpCheck, what: &str, classes: &[Class]) -> Rule {
    let ctx = check.ctx;
    let fits = |ty| super::is_value_type(ctx, ty) && classes.contains(&Class::of(ctx, ty));
    (0..check.operands().len()).try_for_each(|index| check.operand_is(index, what, fits))?;
    check.results_are(what, fits)
}

fn arithmetic(check: &OpCheck) -> Rule {
    use Class::*;
    all_of(check, NUMBER, &[Integer, Float, Opaque, Vector, Template])
}

fn is_pointer(check: &OpCheck, ty: Type) -> bool {
    !ty.is_common() && check.ctx.pointee(ty).is_some()
}

/// LLVM takes only integers of a stated width. C's size types are as good, and lowering uses them.
fn is_offset(check: &OpCheck, ty: Type) -> bool {
    let ctx = check.ctx;
    ctx.is::<Integer>(ty) || (ty != Type::INDEX && is_integer_like(ctx, ty))
}

fn add(check: &OpCheck) -> Rule {
    let (left, right) = (check.operand(0), check.operand(1));
    let (pointer, offset) = match (is_pointer(check, left), is_pointer(check, right)) {
        (true, true) => return Err("requires that at most one operand is a pointer".into()),
        (true, false) => (left, right),
        (false, true) => (right, left),
        (false, false) => return arithmetic(check),
    };
    ensure!(
        is_offset(check, offset),
        "requires that one operand is an integer or of opaque type if the other is a pointer"
    );
    moved_pointer(check, pointer)
}

fn subtract(check: &OpCheck) -> Rule {
    let (left, right) = (check.operand(0), check.operand(1));
    match (is_pointer(check, left), is_pointer(check, right)) {
        (false, false) => arithmetic(check),
        (false, true) => Err("rhs can only be a pointer if lhs is a pointer".into()),
        (true, false) => {
            ensure!(
                is_offset(check, right),
                "requires that rhs is an integer, pointer or of opaque type if lhs is a pointer"
            );
            moved_pointer(check, left)
        }
        (true, true) => {
            ensure!(
                is_offset(check, check.result()),
                "requires that the result is an integer or of opaque type if lhs and rhs are pointers"
            );
            ensure!(same_pointee(check.ctx, left, right), "requires pointers to the same type");
            steps_over_objects(check.ctx, left)
        }
    }
}

fn same_pointee(ctx: &Context, left: Type, right: Type) -> bool {
    let pointee = |ty| ctx.pointee(ty).map(|it| ctx.unqualified(it));
    let is_opaque = |ty| pointee(ty).is_some_and(|it| Class::of(ctx, it) == Class::Opaque);
    pointee(left) == pointee(right) || is_opaque(left) || is_opaque(right)
}

fn moved_pointer(check: &OpCheck, pointer: Type) -> Rule {
    let (ctx, result) = (check.ctx, check.result());
    let fits = ctx.converts(pointer, result) || Class::of(ctx, result) == Class::Opaque;
    ensure!(fits, "requires the result to have the pointer's type, '{}'", check.show(pointer));
    steps_over_objects(ctx, pointer)
}

/// `pointer` points to something that has a size.
pub(super) fn steps_over_objects(ctx: &Context, pointer: Type) -> Rule {
    let pointee = ctx.pointee(pointer).map_or(Type::NONE, |it| ctx.unqualified(it));
    let has_size = match ctx.record(pointee) {
        Some(definition) => definition.fields().is_some(),
        None => !is_void(ctx, pointee) && ctx.is_sized(pointee) && !ctx.is::<Undefined>(pointee),
    };
    ensure!(has_size, "cannot use '{}': what it points to has no size", ctx.show(pointer));
    Ok(())
}

fn is_void(ctx: &Context, ty: Type) -> bool {
    let spelling = ctx.get::<crate::types::emitc::Opaque>(ty).map(|opaque| opaque.0.as_str());
    ty == Type::VOID || matches!(spelling, Some("void" | "const void"))
}

fn compare(check: &OpCheck) -> Rule {
    let ctx = check.ctx;
    let read = |ctx: &Context, attr| ctx.as_int(attr).filter(|number| (0..7).contains(number));
    check.required(key::PREDICATE, "one of the seven predicates", read)?;
    let (left, right) = (check.operand(0), check.operand(1));
    let comparable = match (Class::of(ctx, left), Class::of(ctx, right)) {
        (Class::Opaque, _) | (_, Class::Opaque) => true,
        (Class::Pointer, Class::Pointer) => same_pointee(ctx, left, right),
        (left, right) => left.is_arithmetic() && right.is_arithmetic(),
    };
    ensure!(comparable, "cannot compare '{}' with '{}'", check.show(left), check.show(right));
    check.results_are("a number or of opaque type", |ty| Class::of(ctx, ty).is_arithmetic())
}

fn cast(check: &OpCheck) -> Rule {
    let (ctx, from, to) = (check.ctx, check.operand(0), check.result());
    let compatible = match (Class::of(ctx, from), Class::of(ctx, to)) {
        (Class::Array, Class::Pointer) => decays_to(ctx, from, to),
        (Class::Array | Class::Struct | Class::Template, _) => false,
        (_, Class::Array | Class::Struct | Class::Template) => false,
        (Class::Float | Class::Vector, Class::Pointer) => false,
        (Class::Pointer, Class::Float | Class::Vector) => false,
        (Class::Vector, Class::Integer | Class::Float) => false,
        _ => true,
    };
    let (from, to) = (|| check.show(from), || check.show(to));
    ensure!(
        compatible,
        "operand type '{}' and result type '{}' are cast incompatible",
        from(),
        to()
    );
    Ok(())
}

/// Whether `pointer` points to the first element or row of `array`, qualifiers aside.
fn decays_to(ctx: &Context, array: Type, pointer: Type) -> bool {
    let (Some(([first, row @ ..], element)), Some(pointee)) =
        (ctx.shape(array), ctx.pointee(pointer))
    else {
        return false;
    };
    let (shape, target) =
        ctx.get::<Array>(pointee).map_or((&[][..], pointee), |it| (&it.shape, it.element));
    *first > 0 && shape == row && ctx.unqualified(element) == ctx.unqualified(target)
}
