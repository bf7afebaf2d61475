//! Variables, globals, elements and members, and the ops that read and write them.

use super::super::check::{Attributes, OpCheck, Rule, ensure};
use super::operators::{Class, is_integer_like, steps_over_objects};
use crate::ops::emitc::{self, EmitCFamily as F};
use crate::types::CForm;
use crate::types::c::UnsizedArray;
use crate::types::emitc::{Array, LValue};
use crate::{Context, Def, Effect, Language, Type, Value, key};

const PLACE: &str = "an lvalue or an array";
const SAME_TYPE: &str = "failed to verify that input and result reference the same type";

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    match family {
        F::Variable => {
            check.counts(0, 1)?;
            let value = check.required(key::VALUE, "", |_, attr| Some(attr))?;
            check.alignment(key::PLAINC_ALIGN)?;
            super::initial_value(check.ctx, value, place_result(check)?)
        }
        F::GetGlobal => get_global(check),
        F::GetField => get_field(check),
        F::Apply => apply(check),
        F::AddressOf => check.counts(1, 1).and_then(|()| address_of(check)),
        F::Dereference => {
            check.counts(1, 1)?;
            let (ctx, pointee) = (check.ctx, pointee(check)?);
            ensure!(check.result() == ctx.place_of(pointee), "{SAME_TYPE}");
            Ok(())
        }
        F::Subscript => subscript(check),
        F::Member | F::MemberOfPointer => member(check, family == F::MemberOfPointer),
        F::Assign(operator) => assign(check, operator),
        _ => load_or_step(check, family != F::Load),
    }
}

/// What a value of type `place` holds, if it is an lvalue or an array.
fn held_in(ctx: &Context, place: Type) -> Option<Type> {
    ctx.stored(place).or_else(|| ctx.is::<Array>(place).then_some(place))
}

/// What the op's result holds.
fn place_result(check: &OpCheck) -> Rule<Type> {
    let ctx = check.ctx;
    let held = held_in(ctx, check.result()).filter(|&held| super::is_value_type(ctx, held));
    check.results_are(PLACE, |_| held.is_some()).map(|()| held.unwrap_or(Type::NONE))
}

/// What operand 0, an lvalue, holds.
fn stored(check: &OpCheck) -> Rule<Type> {
    let ty = check.operand(0);
    check.ctx.stored(ty).ok_or_else(|| {
        format!(
            "invalid kind of type specified: expected emitc.lvalue, but found '{}'",
            check.show(ty)
        )
    })
}

/// What operand 0 points to, which must be an object.
fn pointee(check: &OpCheck) -> Rule<Type> {
    let pointee = check.ctx.pointee(check.operand(0));
    check.operand_is(0, "EmitC pointer type", |_| pointee.is_some())?;
    let pointee = pointee.unwrap_or(Type::NONE);
    // An array of unknown size is still a place, though no pointer can step over it.
    if !check.ctx.is::<UnsizedArray>(pointee) {
        steps_over_objects(check.ctx, check.operand(0))?;
    }
    Ok(pointee)
}

/// Whether a place that holds `held` can be said to hold `seen`: it may gain qualifiers.
fn seen_as(ctx: &Context, held: Type, seen: Type) -> bool {
    let qualifiers = ctx.qualifiers(ctx.get::<Array>(seen).map_or(seen, |array| array.element));
    held == seen || ctx.qualified(held, qualifiers) == seen
}

fn get_global(check: &OpCheck) -> Rule {
    check.counts(0, 1)?;
    let global = check.referent(key::NAME, "emitc.global", |kind| kind == emitc::GLOBAL)?;
    let (ctx, result, name) = (check.ctx, check.result(), global.symbol(check.ctx));
    let Some(ty) = global.ty(ctx) else { return Ok(()) };
    let (what, seen) = match ctx.stored(result) {
        _ if ctx.is::<Array>(ty) => ("array type expects result type", result),
        Some(inner) => ("non-array type expects result inner type", inner),
        None => {
            let what = "on non-array type expects result type to be an lvalue type";
            return Err(format!("{what} for the global @{name}"));
        }
    };
    let shown = || (check.show(seen), check.show(ty));
    ensure!(
        seen_as(ctx, ty, seen),
        "on {what} '{}' to match type '{}' of the global @{name}",
        shown().0,
        shown().1
    );
    Ok(())
}

fn get_field(check: &OpCheck) -> Rule {
    check.counts(0, 1)?;
    ensure!(
        check.scope.owner.kind == emitc::CLASS,
        "must be nested within an emitc.class operation"
    );
    let (ctx, name) = (check.ctx, check.symbol(key::FIELD_NAME)?);
    let field = check.scope.lookup(name).filter(|item| item.kind == emitc::FIELD);
    let field =
        field.ok_or_else(|| format!("field '@{}' not found in the class", ctx.text(name)))?;
    let fits = field.ty(ctx).is_none_or(|ty| ty == check.result());
    ensure!(fits, "result type does not match the type of field '@{}'", ctx.text(name));
    Ok(())
}

fn apply(check: &OpCheck) -> Rule {
    check.counts(1, 1)?;
    let operator = check.string(key::APPLICABLE_OPERATOR)?;
    ensure!(!operator.is_empty(), "applicable operator must not be empty");
    ensure!(matches!(operator, "&" | "*"), "applicable operator is illegal");
    let source = check.body.defining_op(check.operands()[0]);
    let is_constant = source.is_some_and(|op| check.body.kind(op).effect() == Effect::Constant);
    if operator == "&" {
        ensure!(!is_constant, "cannot apply to constant");
        return address_of(check);
    }
    let ctx = check.ctx;
    ensure!(!is_constant || ctx.pointee(check.operand(0)).is_some(), "cannot apply to constant");
    super::supported_results(check)?;
    if Class::of(ctx, check.operand(0)) != Class::Opaque || ctx.is::<LValue>(check.operand(0)) {
        ensure!(may_be_same(ctx, pointee(check)?, check.result()), "{SAME_TYPE}");
    }
    super::no_array_results(check)
}

/// Whether the types are the same, or one is a name whose meaning plainc cannot see.
fn may_be_same(ctx: &Context, left: Type, right: Type) -> bool {
    ctx.unqualified(left) == ctx.unqualified(right)
        || [left, right].iter().any(|&ty| Class::of(ctx, ty) == Class::Opaque)
}

fn address_of(check: &OpCheck) -> Rule {
    let ctx = check.ctx;
    let held = held_in(ctx, check.operand(0));
    check.operand_is(0, PLACE, |_| held.is_some())?;
    let is_loose = check.kind() == emitc::APPLY;
    let fits = held.is_some_and(|held| match ctx.pointee(check.result()) {
        Some(pointee) => {
            seen_as(ctx, held, pointee) || (is_loose && may_be_same(ctx, held, pointee))
        }
        None => is_loose && Class::of(ctx, check.result()) == Class::Opaque,
    });
    ensure!(fits, "{SAME_TYPE}");
    Ok(())
}

fn subscript(check: &OpCheck) -> Rule {
    check.counts(1.., 1)?;
    let (ctx, base, indices) = (check.ctx, check.operand(0), &check.operands()[1..]);
    let (held, count) = (place_result(check)?, indices.len());
    let (on, what, element) = if let Some(Array { shape, element }) = ctx.get(base) {
        let rank = shape.len();
        ensure!(
            count == rank,
            "on array operand requires number of indices ({count}) to match the rank of the array \
             type ({rank})"
        );
        ("array", "element", *element)
    } else if let Some(element) = single_index_element(ctx, base) {
        ensure!(count == 1, "on pointer operand requires one index operand, but got {count}");
        ctx.pointee(base).map_or(Ok(()), |_| steps_over_objects(ctx, base))?;
        ("pointer", "pointee", element)
    } else {
        let is_opaque = |ty| Class::of(ctx, ctx.stored(ty).unwrap_or(ty)) == Class::Opaque;
        check.operand_is(0, "an array, a pointer or of opaque type", is_opaque)?;
        ensure!(count > 0, "requires an index");
        return super::supported_operands_or_places(check);
    };
    for (position, &index) in indices.iter().enumerate() {
        let ty = check.body.ty(index);
        ensure!(
            is_integer_like(ctx, ty),
            "on {on} operand requires index operand{} to be integer-like, but got '{}'",
            if on == "array" { format!(" {position}") } else { String::new() },
            check.show(ty)
        );
    }
    ensure!(
        seen_as(ctx, element, held),
        "on {on} operand requires {what} type ('{}') and result type ('{}') to match",
        check.show(element),
        check.show(held)
    );
    Ok(())
}

/// The element of a pointer, of an array of unknown size, or of the place of a vector.
fn single_index_element(ctx: &Context, base: Type) -> Option<Type> {
    ctx.pointee(base).or_else(|| {
        match ctx.c_form(ctx.unqualified(ctx.stored(base).unwrap_or(base)), Language::C).ok()? {
            CForm::Array(element, sizes) if sizes.len() == 1 => Some(element),
            CForm::Vector(element, _) if ctx.is::<LValue>(base) => Some(element),
            _ => None,
        }
    })
}

fn member(check: &OpCheck, through_pointer: bool) -> Rule {
    check.counts(1, 1)?;
    let (ctx, base, name) = (check.ctx, check.operand(0), check.string(key::MEMBER)?);
    ensure!(!name.is_empty(), "member must not be empty");
    let outer = ctx.stored(base).unwrap_or(base);
    let owner = if through_pointer { ctx.pointee(outer).unwrap_or(outer) } else { outer };
    let has_members = match Class::of(ctx, owner) {
        Class::Opaque => ctx.is_emitc_type(owner),
        Class::Struct | Class::Vector => through_pointer == (owner != outer),
        _ => false,
    };
    let what = match through_pointer {
        true => "emitc.lvalue of EmitC opaque type or EmitC pointer type values",
        false => "emitc.lvalue of EmitC opaque type values",
    };
    check.operand_is(0, what, |_| has_members)?;
    let held = match through_pointer || ctx.is::<LValue>(base) {
        true => place_result(check)?,
        false => super::supported_results(check).map(|()| check.result())?,
    };
    let Some(definition) = ctx.record(ctx.unqualified(owner)) else { return Ok(()) };
    let (keyword, tag) = (definition.keyword(), &definition.name);
    ensure!(definition.fields().is_some(), "uses {keyword} '{tag}', which is not defined");
    let field = definition.field(name);
    let field = field.ok_or_else(|| format!("{keyword} '{tag}' has no field '{name}'"))?;
    ensure!(
        seen_as(ctx, field.ty, held),
        "field '{name}' of {keyword} '{tag}' has type '{}', not '{}'",
        check.show(field.ty),
        check.show(held)
    );
    Ok(())
}

fn assign(check: &OpCheck, operator: &str) -> Rule {
    check.counts(2, 0)?;
    let (ctx, held, value) = (check.ctx, stored(check)?, check.operand(1));
    let is_argument = matches!(check.body.def(check.operands()[0]), Def::Argument(_));
    ensure!(!is_argument, "cannot assign to block argument");
    ensure!(
        ctx.converts(value, held),
        "requires value's type ('{}') to match variable's type ('{}')",
        check.show(value),
        check.show(held)
    );
    let is_allowed = match (operator, Class::of(ctx, held)) {
        ("=", _) => true,
        (_, Class::Pointer | Class::Struct) | ("%=", Class::Float) => false,
        _ => true,
    };
    ensure!(is_allowed, "cannot apply '{operator}' to '{}'", check.show(held));
    writable(check)
}

fn load_or_step(check: &OpCheck, steps: bool) -> Rule {
    check.counts(1, 1)?;
    let (ctx, held) = (check.ctx, stored(check)?);
    let fits = ctx.unqualified(check.result()) == ctx.unqualified(held);
    ensure!(fits, "failed to verify that result type matches value type of 'operand'");
    if steps {
        let counts = Class::of(ctx, held) != Class::Struct && ctx.unqualified(held) != Type::I1;
        ensure!(counts, "cannot step a value of type '{}'", check.show(held));
        ctx.pointee(held).map_or(Ok(()), |_| steps_over_objects(ctx, held))?;
        writable(check)?;
    }
    Ok(())
}

/// Operand 0 is not `const`, nor part of something that is.
fn writable(check: &OpCheck) -> Rule {
    let (ctx, body) = (check.ctx, check.body);
    let is_const = |ty| ctx.qualifiers(ctx.get::<Array>(ty).map_or(ty, |it| it.element)).is_const;
    let mut place: Value = check.operands()[0];
    // Members of members can be chained without end through opaque types.
    for _ in 0..crate::limits::NESTING {
        ensure!(!held_in(ctx, body.ty(place)).is_some_and(is_const), "cannot change a const place");
        let Some(op) = body.defining_op(place) else { break };
        let base = body.operands(op).first().copied();
        match (body.kind(op), base) {
            (emitc::MEMBER, Some(base)) => place = base,
            (emitc::SUBSCRIPT, Some(base)) if ctx.is::<Array>(body.ty(base)) => place = base,
            (emitc::MEMBER_OF_PTR, Some(base)) => {
                let pointer = ctx.stored(body.ty(base)).unwrap_or(body.ty(base));
                ensure!(!ctx.pointee(pointer).is_some_and(is_const), "cannot change a const place");
                break;
            }
            (emitc::GET_GLOBAL, _) => {
                let name = body.attr(op, key::NAME).and_then(|name| ctx.as_symbol(name));
                let global = name.and_then(|name| check.scope.lookup(name));
                let is_const = global.is_some_and(|global| global.has(key::CONST_SPECIFIER));
                ensure!(!is_const, "cannot change a const global");
                break;
            }
            _ => break,
        }
    }
    Ok(())
}
