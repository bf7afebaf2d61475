//! The rules of the dialects of single numbers.

use crate::ops::{INT_PREDICATES, IndexFamily, enum_case, index, llvm};
use crate::types::builtin::{Float, Integer, Vector};
use crate::verify::check::{Attributes, OpCheck, Rule, ensure};
use crate::verify::upstream::{gives_indices, indices_from};
use crate::{Context, Type, key};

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
            || ctx.shape(given).is_some_and(|shape| Some(shape) == ctx.shape(ty));
        ensure!(fits, "has a value of type '{}', which does not fit", check.show(given));
    }
    Ok(())
}
