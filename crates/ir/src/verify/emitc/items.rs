//! The EmitC ops that stand outside functions.

use super::super::check::{Attributes, ItemCheck, Rule, ensure};
use super::super::core;
use crate::ops::emitc::{self, EmitCFamily as F};
use crate::types::emitc::{Array, LValue};
use crate::{Context, key};

pub(in crate::verify) fn item(check: &ItemCheck, family: F) -> Rule {
    match family {
        F::File => check.string(key::ID).map(drop),
        F::Class => {
            let read = |ctx: &Context, attr| ctx.as_int(attr).filter(|it| (0..3).contains(it));
            check.optional(key::CLASS_TYPE, "class, struct or union", read).map(drop)
        }
        F::Field => {
            let in_class = check.scope.owner.kind == emitc::CLASS;
            ensure!(in_class, "field must be nested within an emitc.class operation");
            storage(check)
        }
        F::Global => {
            let both =
                check.item.has(key::STATIC_SPECIFIER) && check.item.has(key::EXTERN_SPECIFIER);
            ensure!(!both, "cannot have both static and extern specifiers");
            storage(check)
        }
        F::Func => function(check),
        F::DeclareFunc => {
            let name = check.symbol(key::SYM_NAME)?;
            check.scope.referent(check.ctx, name, "function", core::is_function).map(drop)
        }
        F::Include => include(check),
        _ => check.string(key::VALUE).map(drop),
    }
}

pub(super) fn include<'c>(check: &impl Attributes<'c>) -> Rule {
    let (path, is_standard) = (check.string(key::INCLUDE)?, check.attr(key::IS_STANDARD_INCLUDE));
    let closer = if is_standard.is_some() { '>' } else { '"' };
    let is_path = !path.is_empty() && !path.contains(|c: char| c.is_control() || c == closer);
    ensure!(is_path, "needs a file name, with no {closer} or control character in it");
    Ok(())
}

fn storage(check: &ItemCheck) -> Rule {
    let (ctx, ty) = (check.ctx, check.type_attr(key::TYPE)?);
    ensure!(super::is_value_type(ctx, ty), "expected valid emitc type, but got '{}'", ctx.show(ty));
    check.attr(key::INITIAL_VALUE).map_or(Ok(()), |value| super::initial_value(ctx, value, ty))
}

fn function(check: &ItemCheck) -> Rule {
    let (ctx, signature) = (check.ctx, core::function(check)?);
    check.optional(key::SPECIFIERS, "an array of strings", |ctx, attr| {
        ctx.as_array(attr)?.iter().all(|&each| ctx.as_str(each).is_some()).then_some(())
    })?;
    let takes_place = signature.inputs.iter().any(|&ty| ctx.is::<LValue>(ty));
    ensure!(!takes_place, "cannot have lvalue type as argument");
    let count = signature.results.len();
    ensure!(count <= 1, "requires zero or exactly one result, but has {count}");
    ensure!(!signature.results.iter().any(|&ty| ctx.is::<Array>(ty)), "cannot return array type");
    Ok(())
}
