//! The rules of the dialects of single numbers.

use crate::ops::{ComplexFamily, INT_PREDICATES, IndexFamily, enum_case, index, llvm};
use crate::types::builtin::{Complex, Float, Integer, Vector};
use crate::verify::check::{Attributes, OpCheck, Rule, ensure};
use crate::verify::upstream::{gives_indices, indices_from};
use crate::{Attr, Context, Type, key};

pub(super) fn index(check: &OpCheck, family: IndexFamily) -> Rule {
    match family {
        IndexFamily::Binary(_) => {
            check.counts(2, 1)?;
            indices_from(check, 0).and_then(|()| gives_indices(check))
        }
        IndexFamily::Cast(_) => {
            check.counts(1, 1)?;
            let fits = match (check.operand(0), check.result()) {
                (Type::INDEX, other) | (other, Type::INDEX) => check.ctx.is::<Integer>(other),
                _ => false,
            };
            ensure!(fits, "must convert between an index and an integer");
            Ok(())
        }
        IndexFamily::Compare => {
            check.counts(2, 1)?;
            check.required(key::PRED, "a predicate", |ctx, attr| {
                enum_case(ctx, attr).filter(|word| INT_PREDICATES.contains(word))
            })?;
            indices_from(check, 0)?;
            check.results_are("i1", |ty| ty == Type::I1)
        }
        IndexFamily::Constant => {
            check.counts(0, 1)?;
            let ty = if check.kind() == index::CONSTANT { Type::INDEX } else { Type::I1 };
            let given = check.required(key::VALUE, "a number", Context::attr_type)?;
            check.same_types("value", &[given, check.result()], &[ty; 2])
        }
        IndexFamily::SizeOf => check.counts(0, 1).and_then(|()| gives_indices(check)),
    }
}

pub(super) fn llvm(check: &OpCheck) -> Rule {
    check.counts(0, 1)?;
    let (ctx, ty) = (check.ctx, check.result());
    let element = ctx.get::<Vector>(ty).map_or(ty, |vector| vector.element);
    let is_number = ctx.is_integer(element) || ctx.is::<Float>(element);
    check.results_are("a number or a vector of numbers", |_| is_number)?;
    if check.kind() == llvm::CONSTANT {
        let given = check.required(key::VALUE, "a number or dense elements", Context::attr_type)?;
        let fits = given == ty
            || (ctx.is_integer(given) && ctx.is_integer(ty))
            || (given.float_value(0).is_some() && ty.float_value(0).is_some())
            || (ctx.is_integer(ty)
                && ctx.bit_width(ty).is_some_and(|it| Some(it) == ctx.bit_width(given)))
            || ctx.shape(given).is_some_and(|shape| Some(shape) == ctx.shape(ty));
        ensure!(fits, "has a value of type '{}', which does not fit", check.show(given));
    }
    Ok(())
}

pub(super) fn complex(check: &OpCheck, family: ComplexFamily) -> Rule {
    use ComplexFamily as F;
    let ctx = check.ctx;
    let arity = match family {
        F::Constant => 0,
        F::Unary | F::Real | F::Bitcast => 1,
        F::Create | F::Binary | F::Compare | F::PowInt => 2,
    };
    check.counts(arity, 1)?;
    let is_made = matches!(family, F::Constant | F::Create)
        || (family == F::Bitcast && !ctx.is::<Complex>(check.operand(0)));
    let whole = if is_made { check.result() } else { check.operand(0) };
    let part = ctx.get::<Complex>(whole).map(|complex| complex.0);
    let part = part.filter(|&part| ctx.is::<Float>(part) || family == F::Constant);
    let wrong = || format!("needs a complex number of floats, but got '{}'", check.show(whole));
    let part = part.ok_or_else(wrong)?;
    let (operands, result): (&[Type], _) = match family {
        F::Constant => {
            let is_part = |&it: &Attr| ctx.attr_type(it) == Some(part);
            let parts =
                |_, it| ctx.as_array(it).filter(|it| it.len() == 2 && it.iter().all(is_part));
            return check.required(key::VALUE, "two numbers of the element type", parts).map(drop);
        }
        F::Bitcast => {
            let other = if is_made { check.operand(0) } else { check.result() };
            let fits =
                other == whole || ctx.bit_width(other) == ctx.bit_width(part).map(|it| 2 * it);
            ensure!(fits, "casting bitwidths do not match");
            return Ok(());
        }
        F::Create => (&[part, part], whole),
        F::Unary => (&[whole], whole),
        F::Binary => (&[whole, whole], whole),
        F::Real => (&[whole], part),
        F::Compare => (&[whole, whole], Type::I1),
        F::PowInt => {
            check.operand_is(1, "an integer", |ty| ctx.is::<Integer>(ty))?;
            (&[whole, check.operand(1)], whole)
        }
    };
    check.same_types("operand", &check.types_of(check.operands()), operands)?;
    check.same_types("result", &[check.result()], &[result])
}
