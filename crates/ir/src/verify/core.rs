//! The rules of `builtin`, `func` and `cf`, some of which other dialects share.

use rustc_hash::FxHashSet;

use super::check::{Attributes, ItemCheck, OpCheck, Rule, ensure};
use crate::ops::{CoreFamily, emitc, func};
use crate::types::builtin::Function;
use crate::types::{CForm, c::CFunction};
use crate::{Body, Context, Item, Language, OpKind, Type, Value, key};

pub(super) fn item(check: &ItemCheck, family: CoreFamily) -> Rule {
    match family {
        CoreFamily::Func => function(check).map(drop),
        _ => Ok(()),
    }
}

/// The rules of a function of any dialect. Gives its type.
pub(super) fn function<'a>(check: &ItemCheck<'a>) -> Rule<&'a Function> {
    let read = |ctx: &'a Context, attr| ctx.get::<Function>(ctx.as_type(attr)?);
    let signature = check.required(key::FUNCTION_TYPE, "a function type", read)?;
    for (key, count) in [(key::ARG_ATTRS, &signature.inputs), (key::RES_ATTRS, &signature.results)]
    {
        check.optional(key, "one dictionary for each type", |ctx, attr| {
            let list = ctx.as_array(attr).filter(|list| list.len() == count.len())?;
            list.iter().all(|&each| ctx.as_dict(each).is_some()).then_some(())
        })?;
    }
    if let Some(body) = check.item.body() {
        let entry = *body.blocks(Body::ROOT).first().ok_or("has a body without a block")?;
        let params = body.args(entry).iter().map(|&param| body.ty(param));
        let same = params.eq(signature.inputs.iter().copied());
        ensure!(same, "entry block must have the arguments of the function's type");
    }
    Ok(signature)
}

pub(super) fn is_function(kind: OpKind) -> bool {
    matches!(kind, func::FUNC | emitc::FUNC)
}

pub(super) fn op(check: &OpCheck, family: CoreFamily) -> Rule {
    match family {
        CoreFamily::Module | CoreFamily::Func => Ok(()),
        CoreFamily::Call => call(check),
        CoreFamily::CallIndirect => call_indirect(check),
        CoreFamily::FunctionAddress => function_address(check),
        CoreFamily::Return => return_from(check, func::FUNC),
        CoreFamily::Branch => check.counts_with(0, 0, 1, 0),
        CoreFamily::CondBranch => check.counts_with(1, 0, 2, 0).and_then(|()| condition(check)),
        CoreFamily::Switch => switch(check),
        CoreFamily::Assert => {
            check.counts(1, 0)?;
            check.required(key::MSG, "a string", Context::as_bytes)?;
            condition(check)
        }
        CoreFamily::UnrealizedCast => check.counts(.., 1..),
    }
}

/// Operand 0 is an `i1`.
pub(super) fn condition(check: &OpCheck) -> Rule {
    check.operand_is(0, "1-bit signless integer", |ty| ty == Type::I1)
}

/// A call of the function `callee`.
pub(super) fn call(check: &OpCheck) -> Rule {
    check.counts(.., ..)?;
    let callee = check.referent(key::CALLEE, "function", is_function)?;
    // A callee without a type has an error of its own.
    let Some(Function { inputs, results }) = callee.signature(check.ctx) else { return Ok(()) };
    call_types(check, 0, inputs, results, callee.has(key::PLAINC_VARIADIC))
}

fn call_types(
    check: &OpCheck,
    first: usize,
    inputs: &[Type],
    results: &[Type],
    variadic: bool,
) -> Rule {
    let OpCheck { ctx, body, op, .. } = *check;
    let are = |values: &mut dyn Iterator<Item = Value>, types: &[Type]| {
        values.map(|value| body.ty(value)).eq(types.iter().copied())
    };
    if are(&mut check.operands()[first..].iter().copied(), inputs)
        && are(&mut body.results(op), results)
    {
        return Ok(());
    }
    let mut arguments = check.types_of(&check.operands()[first..]);
    if variadic {
        arguments.truncate(inputs.len());
    }
    let passes = |from, to| {
        ctx.converts(from, to) || ctx.decayed(to).is_some_and(|to| ctx.converts(from, to))
    };
    check.fitting_types("argument", &arguments, inputs, passes)?;
    check.fitting_types("result", &check.result_types(), results, |to, from| ctx.converts(from, to))
}

fn call_indirect(check: &OpCheck) -> Rule {
    check.counts(1.., ..)?;
    let (ctx, callee) = (check.ctx, check.operand(0));
    if let Some(Function { inputs, results }) = ctx.get(callee) {
        return call_types(check, 1, inputs, results, false);
    }
    let opencl = Language::OpenCl(crate::OpenClVersion::V2_0);
    let target =
        ctx.pointee(callee).or_else(|| match ctx.c_form(ctx.unqualified(callee), opencl) {
            Ok(CForm::Block(function)) => Some(function),
            _ => None,
        });
    let Some(CFunction { result, params: Some(params), variadic }) =
        target.and_then(|it| ctx.get(it))
    else {
        return Err(format!("cannot call a value of type '{}'", check.show(callee)));
    };
    let results = Some(*result).filter(|&result| result != Type::VOID);
    call_types(check, 1, params, results.as_slice(), *variadic)
}

fn function_address(check: &OpCheck) -> Rule {
    check.counts(0, 1)?;
    let (ctx, ty) = (check.ctx, check.result());
    let function: &Item = check.referent(key::VALUE, "function", is_function)?;
    let Some(signature) = function.signature(ctx) else { return Ok(()) };
    let variadic = function.has(key::PLAINC_VARIADIC);
    let as_in_c = || {
        let result = signature.results.first().copied().unwrap_or(Type::VOID);
        ctx.pointer(ctx.c_function(result, signature.inputs.clone(), variadic))
    };
    let fits = (!variadic && ctx.get(ty) == Some(signature))
        || (signature.results.len() <= 1 && ctx.unqualified(ty) == as_in_c());
    ensure!(fits, "reference to function with mismatched type");
    Ok(())
}

/// A return from a function of kind `owner`.
pub(super) fn return_from(check: &OpCheck, owner: OpKind) -> Rule {
    check.counts(.., 0)?;
    ensure!(check.parent_kind() == owner, "expects parent op '{owner}'");
    let Some(Function { results, .. }) = check.function.signature(check.ctx) else { return Ok(()) };
    let (name, count) = (check.function.symbol(check.ctx), check.operands().len());
    let wanted = results.len();
    ensure!(
        count == wanted,
        "has {count} operands, but enclosing function (@{name}) returns {wanted}"
    );
    for (index, &result) in results.iter().enumerate() {
        let ty = check.operand(index);
        ensure!(
            check.ctx.converts(ty, result) || super::vm::fits(check.ctx, ty, result),
            "type of the return operand ('{}') doesn't match function result type ('{}') in \
             function @{name}",
            check.show(ty),
            check.show(result)
        );
    }
    Ok(())
}

fn switch(check: &OpCheck) -> Rule {
    check.counts_with(1, 0, 1.., 0)?;
    check.operand_is(0, "an integer", |ty| check.ctx.is_integer(ty))?;
    let values = check.optional(key::CASE_VALUES, "a list of integers", Context::as_ints)?;
    case_values(check, &values.unwrap_or_default(), check.body.edges(check.op).len() - 1)
}

/// There are `count` values, which differ as values of the type of operand 0.
pub(super) fn case_values(check: &OpCheck, values: &[i64], count: usize) -> Rule {
    ensure!(values.len() == count, "has {count} cases but {} case values", values.len());
    let mut seen = FxHashSet::default();
    match values.iter().find(|&&value| !seen.insert(check.ctx.wrap_int(value, check.operand(0)))) {
        Some(value) => Err(format!("has duplicate case value: {value}")),
        None => Ok(()),
    }
}
