//! Calls within a `vm.module`.

use super::super::check::{Attributes, OpCheck, Rule, ensure};
use super::fits;
use crate::ops::vm;
use crate::types::builtin::Tuple;
use crate::{Context, Item, Type, key};

pub(super) fn call(check: &OpCheck, is_variadic: bool, is_yieldable: bool) -> Rule {
    let ctx = check.ctx;
    if is_yieldable { check.counts_with(.., 0, 1, 0) } else { check.counts(.., ..) }?;
    let callable = |kind| kind == vm::IMPORT || (kind == vm::FUNC && !is_variadic);
    let what = if is_variadic { "vm.import" } else { "function" };
    let callee = check.referent(key::CALLEE, what, callable)?;
    let Some(signature) = callee.signature(ctx) else { return Ok(()) };
    let expected = flattened_params(check, callee, &signature.inputs, is_variadic)?;
    let arguments = check.types_of(check.operands());
    check.fitting_types("argument", &arguments, &expected, |from, to| fits(ctx, from, to))?;
    let results = match check.body.edges(check.op) {
        [edge] => {
            ensure!(edge.args.is_empty(), "passes its results to its block, and nothing else");
            check.types_of(check.body.args(edge.target))
        }
        _ => check.result_types(),
    };
    check.fitting_types("result", &results, &signature.results, |to, from| fits(ctx, from, to))
}

/// The type that each operand must have, with tuples and variadic parameters written out.
fn flattened_params(
    check: &OpCheck,
    callee: &Item,
    params: &[Type],
    is_variadic: bool,
) -> Rule<Vec<Type>> {
    let ctx = check.ctx;
    let sizes = match is_variadic {
        true => check.required(key::SEGMENT_SIZES, "a list of integers", Context::as_ints)?,
        false => vec![-1; params.len()],
    };
    ensure!(
        sizes.len() == params.len(),
        "has {} segments for {} parameters",
        sizes.len(),
        params.len()
    );
    if is_variadic {
        check.required(key::SEGMENT_TYPES, "one type for each segment", |ctx, attr| {
            let types = ctx.as_array(attr).filter(|types| types.len() == sizes.len())?;
            types.iter().all(|&ty| ctx.as_type(ty).is_some()).then_some(())
        })?;
    }
    let mut expected = Vec::new();
    for (index, (param, size)) in params.iter().zip(sizes).enumerate() {
        let repeats = match (is_variadic_param(ctx, callee, index), size) {
            (true, _) if !is_variadic => return Err("must be a variadic call".into()),
            (true, 0..) => size as usize,
            (false, -1 | 1) => 1,
            _ => return Err(format!("segment #{index} cannot have the size {size}")),
        };
        let parts = ctx.get::<Tuple>(*param).map_or(std::slice::from_ref(param), |it| &it.0);
        let total = parts.len().saturating_mul(repeats).saturating_add(expected.len());
        ensure!(total <= check.operands().len(), "has too few arguments for its callee");
        expected.extend(parts.iter().cycle().take(total - expected.len()));
    }
    Ok(expected)
}

fn is_variadic_param(ctx: &Context, callee: &Item, index: usize) -> bool {
    let attrs =
        callee.attr(key::ARG_ATTRS).and_then(|all| ctx.as_dict(*ctx.as_array(all)?.get(index)?));
    callee.kind == vm::IMPORT && attrs.is_some_and(|attrs| attrs.get(key::VM_VARIADIC).is_some())
}
