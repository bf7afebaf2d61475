//! The rules of EmitC.
//!
//! They are LLVM's, widened to the types of the dialect `c`, and narrowed where LLVM accepts an
//! op that is valid neither as C nor as C++, such as `&` on floats.

mod compound;
mod control;
pub(super) mod items;
mod operators;
mod places;
mod vectors;

use super::check::{Attributes, OpCheck, Rule, ensure};
use super::core;
use crate::ops::emitc::{self, EmitCFamily as F};
use crate::types::emitc::{Array, LValue};
use crate::{Attr, AttrKind, Context, Type, key};

const SUPPORTED: &str = "type supported by EmitC";

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    match family {
        F::File | F::Class | F::Field | F::Global | F::Func | F::DeclareFunc => Ok(()),
        F::Include => check.counts(0, 0).and_then(|()| items::include(check)),
        F::Verbatim => verbatim(check),
        F::Constant => constant(check),
        F::CompoundLiteral => compound::op(check),
        F::Literal => {
            check.counts(0, 1)?;
            ensure!(!check.string(key::VALUE)?.is_empty(), "value must not be empty");
            supported_results(check)
        }
        F::Unary(_) | F::Binary(_) | F::Logical(_) | F::Compare | F::Conditional | F::Cast => {
            operators::op(check, family)
        }
        F::Call => core::call(check).and_then(|()| no_array_results(check)),
        F::CallOpaque => call_opaque(check, 0),
        F::MemberCallOpaque => call_opaque(check, 1),
        F::Expression | F::For | F::If | F::Switch | F::Do | F::Yield => control::op(check, family),
        F::Return => core::return_from(check, emitc::FUNC),
        _ => places::op(check, family),
    }
}

fn is_value_type(ctx: &Context, ty: Type) -> bool {
    ctx.is_emitc_type(ty) && ctx.unqualified(ty) != Type::VOID
}

fn supported_operands(check: &OpCheck) -> Rule {
    let fits = |ty| is_value_type(check.ctx, ty);
    (0..check.operands().len()).try_for_each(|index| check.operand_is(index, SUPPORTED, fits))
}

fn supported_operands_or_places(check: &OpCheck) -> Rule {
    let fits = |ty| is_value_type(check.ctx, ty) || check.ctx.is::<LValue>(ty);
    (0..check.operands().len()).try_for_each(|index| check.operand_is(index, SUPPORTED, fits))
}

fn supported_results(check: &OpCheck) -> Rule {
    check.results_are(SUPPORTED, |ty| is_value_type(check.ctx, ty))
}

fn no_array_results(check: &OpCheck) -> Rule {
    let mut results = check.body.results(check.op).map(|result| check.body.ty(result));
    ensure!(!results.any(|ty| check.ctx.is::<Array>(ty)), "cannot return array type");
    Ok(())
}

fn verbatim(check: &OpCheck) -> Rule {
    check.counts(.., 0)?;
    let (text, count) = (check.string(key::VALUE)?, check.operands().len());
    let fits = count == 0 || emitc::verbatim_pieces(text)?.len() == count + 1;
    ensure!(fits, "requires operands for each placeholder in the format string");
    supported_operands_or_places(check)
}

fn constant(check: &OpCheck) -> Rule {
    check.counts(0, 1)?;
    supported_results(check)?;
    let value = check.required(key::VALUE, "", |_, attr| Some(attr))?;
    let is_empty = match check.ctx.attr_kind(value) {
        AttrKind::Opaque(text) => text.is_empty(),
        AttrKind::String(text) => text.is_empty(),
        _ => false,
    };
    ensure!(!is_empty, "value must not be empty");
    initial_value(check.ctx, value, check.result())
}

/// `value` can initialise an object of type `ty`.
fn initial_value(ctx: &Context, value: Attr, ty: Type) -> Rule {
    let given = match ctx.attr_kind(value) {
        AttrKind::Opaque(_) => return Ok(()),
        AttrKind::String(_) => {
            return Err("string attributes are not supported, use #emitc.opaque instead".into());
        }
        _ => ctx.attr_type(value).ok_or(
            "attribute 'value' failed to satisfy constraint: An opaque attribute or TypedAttr \
             instance",
        )?,
    };
    let is_same = |given, ty| match ctx.unqualified(ty) {
        Type::SIZE_T | Type::SSIZE_T | Type::PTRDIFF_T if given == Type::INDEX => true,
        ty => given == ty,
    };
    let fills_array = ctx.get::<Array>(ty).zip(ctx.shape(given));
    ensure!(
        is_same(given, ty)
            || fills_array
                .is_some_and(|(to, from)| to.shape == from.0 && is_same(from.1, to.element)),
        "requires attribute's type ('{}') to match op's return type ('{}'), unless it is an \
         #emitc.opaque attribute",
        ctx.show(given),
        ctx.show(ty)
    );
    Ok(())
}

/// A call of `callee`, whose arguments start at operand `first`.
fn call_opaque(check: &OpCheck, first: usize) -> Rule {
    check.counts(first.., ..)?;
    ensure!(!check.string(key::CALLEE)?.is_empty(), "callee must not be empty");
    let (ctx, count) = (check.ctx, (check.operands().len() - first) as i64);
    let list =
        |key| check.optional(key, "an array", Context::as_array).map(Option::unwrap_or_default);
    for &argument in list(key::ARGS)? {
        match ctx.attr_kind(argument) {
            AttrKind::Int(index, Type::INDEX) if !(0..count).contains(index) => {
                return Err("index argument is out of range".into());
            }
            AttrKind::Array(_) => return Err("array argument has no type".into()),
            _ => {}
        }
    }
    for &argument in list(key::TEMPLATE_ARGS)? {
        use AttrKind::{Float, Int, Opaque, Type};
        let fits = matches!(ctx.attr_kind(argument), Type(_) | Int(..) | Float(..) | Opaque(_));
        ensure!(fits, "template argument has invalid type");
    }
    no_array_results(check)?;
    supported_operands_or_places(check)?;
    supported_results(check)
}
