//! The types of functions: `--input-shape`, and how tensors are passed as memrefs.

use plainc_ir::ops::func;
use plainc_ir::types::DYNAMIC;
use plainc_ir::types::builtin::{Function, MemRef, Tensor};
use plainc_ir::{
    AttrKind, Attrs, Body, Context, Diagnostic, Item, Loc, Name, Type, Visibility, key,
};
use rustc_hash::FxHashSet;

use crate::Outcome;
use crate::loops::yielded;

pub(crate) fn is_tensor(ctx: &Context, ty: Type) -> bool {
    !ty.is_common() && ctx.is::<Tensor>(ty)
}

/// Whether `ty` is a tensor, or a function that takes or gives one.
pub(crate) fn has_tensor(ctx: &Context, ty: Type) -> bool {
    let in_function =
        |it: &Function| it.inputs.iter().chain(&it.results).any(|&ty| has_tensor(ctx, ty));
    !ty.is_common() && (ctx.is::<Tensor>(ty) || ctx.get(ty).is_some_and(in_function))
}

/// Whether a result of type `ty` is written to memory that the caller passes.
pub(crate) fn is_output(ctx: &Context, ty: Type) -> bool {
    is_tensor(ctx, ty) && ctx.element_count(ty).is_some()
}

pub(crate) fn memref_type(ctx: &Context, shape: Option<Vec<i64>>, element: Type) -> Type {
    ctx.intern(MemRef { shape, element, layout: None, space: None })
}

/// What stands for `ty` once tensors are gone.
pub(crate) fn buffer_type(ctx: &Context, ty: Type) -> Type {
    if let Some(Tensor { shape, element, .. }) = ctx.get(ty) {
        return memref_type(ctx, shape.clone(), *element);
    }
    let Some(Function { inputs, results }) = ctx.get(ty) else { return ty };
    let (outputs, returned): (Vec<Type>, _) = results.iter().partition(|&&ty| is_output(ctx, ty));
    let [inputs, results] = [[&inputs[..], &outputs].concat(), returned]
        .map(|types| types.into_iter().map(|ty| buffer_type(ctx, ty)).collect::<Vec<_>>());
    ctx.function(inputs, results)
}

/// The public functions that only their caller in C can tell the types of.
pub(crate) fn entry_points(ctx: &Context, items: &[Item]) -> FxHashSet<Name> {
    let is_public = |item: &&Item| item.kind == func::FUNC && item.visibility == Visibility::Public;
    let mut names: FxHashSet<Name> =
        items.iter().filter(is_public).filter_map(|it| it.name).collect();
    let attrs = items.iter().filter_map(Item::body).flat_map(Body::all_attrs);
    attrs.filter_map(|entry| ctx.as_symbol(entry.1)).for_each(|name| _ = names.remove(&name));
    names
}

/// Gives the tensor arguments of the entry points in `root` these shapes: one for each argument, or
/// for each whose shape is not static.
pub(crate) fn fix_input_shapes(ctx: &Context, root: &mut Item, shapes: &[Vec<i64>]) -> Outcome {
    let mut functions = Vec::new();
    collect_entry_points(ctx, root, &mut functions);
    let types = functions.iter().filter_map(|item| item.signature(ctx)).flat_map(|it| &it.inputs);
    let tensors: Vec<Type> = types.copied().filter(|&ty| is_tensor(ctx, ty)).collect();
    let is_for_all = tensors.len() == shapes.len();
    let takes_one = |ty: Type| is_tensor(ctx, ty) && (is_for_all || !is_output(ctx, ty));
    if tensors.iter().filter(|&&ty| takes_one(ty)).count() != shapes.len() {
        let (given, wanted) = (shapes.len(), tensors.len());
        let message =
            format!("--input-shape is given {given} times, for {wanted} tensor arguments");
        let loc = functions.first().map_or(Loc::UNKNOWN, |function| function.loc);
        return Err(Box::new(Diagnostic::error(loc, message)));
    }
    let mut shapes = shapes.iter();
    for function in functions {
        let Some(mut signature) = function.signature(ctx).cloned() else { continue };
        for (number, ty) in signature.inputs.iter_mut().enumerate().filter(|it| takes_one(*it.1)) {
            let (Some(tensor), Some(shape)) = (ctx.get::<Tensor>(*ty), shapes.next()) else {
                continue;
            };
            let agrees = |(&stated, &given): (&i64, &i64)| stated == DYNAMIC || stated == given;
            let fits = |stated: &Vec<i64>| {
                stated.len() == shape.len() && stated.iter().zip(shape).all(agrees)
            };
            if shape.iter().any(|&size| size < 0) || !tensor.shape.as_ref().is_none_or(fits) {
                let sizes: Vec<String> = shape.iter().map(i64::to_string).collect();
                let (sizes, name, ty) = (sizes.join("x"), function.symbol(ctx), ctx.show(*ty));
                let message = format!(
                    "--input-shape {sizes} does not fit argument {number} of '{name}', which is '{ty}'"
                );
                return Err(Box::new(Diagnostic::error(function.loc, message)));
            }
            *ty = ctx.tensor(shape.clone(), tensor.element);
            function
                .body_mut()
                .into_iter()
                .for_each(|body| body.set_type(body.args(body.entry())[number], *ty));
        }
        function.attrs.set(key::FUNCTION_TYPE, ctx.type_attr(ctx.intern(signature)));
    }
    Ok(())
}

fn collect_entry_points<'m>(ctx: &Context, module: &'m mut Item, found: &mut Vec<&'m mut Item>) {
    let names = entry_points(ctx, module.items());
    for item in module.items_mut().into_iter().flatten() {
        if item.kind.is_scope() {
            collect_entry_points(ctx, item, found);
        } else if item.body().is_some() && item.name.is_some_and(|name| names.contains(&name)) {
            found.push(item);
        }
    }
}

/// Makes each of `results` as static as what `body` returns for it, if that is always the same.
pub(crate) fn refine_results(ctx: &Context, body: &Body, results: &mut [Type]) {
    let returns =
        |&&block: &&_| body.terminator(block).is_some_and(|end| body.kind(end) == func::RETURN);
    for (number, result) in results.iter_mut().enumerate().filter(|it| is_tensor(ctx, *it.1)) {
        let blocks = body.blocks(Body::ROOT).iter().filter(returns);
        let mut types = blocks.map(|&block| body.ty(yielded(body, block)[number]));
        if let Some(first) = types.next().filter(|&first| types.all(|other| other == first)) {
            *result = first;
        }
    }
}

/// Gives `function`, whose type over tensors is `signature`, its type over memrefs.
pub(crate) fn convert(ctx: &Context, function: &mut Item, signature: Function) {
    let dictionaries = |key, count: usize| -> Vec<Attrs> {
        let list = function.attr(key).and_then(|list| ctx.as_array(list)).unwrap_or_default();
        (0..count)
            .map(|at| list.get(at).and_then(|&it| ctx.as_dict(it)).cloned().unwrap_or_default())
            .collect()
    };
    let mut params: Vec<(Type, Attrs)> = signature
        .inputs
        .iter()
        .copied()
        .zip(dictionaries(key::ARG_ATTRS, signature.inputs.len()))
        .collect();
    let results = signature
        .results
        .iter()
        .copied()
        .zip(dictionaries(key::RES_ATTRS, signature.results.len()));
    let (outputs, results): (Vec<_>, Vec<_>) = results.partition(|result| is_output(ctx, result.0));
    params.extend(outputs);
    // Inputs are only read, and each output has memory of its own.
    let tensors =
        params.iter_mut().filter(|param| is_tensor(ctx, param.0) && function.body().is_some());
    tensors.for_each(|param| param.1.set(key::LLVM_NOALIAS, ctx.unit_attr()));
    for (key, list) in [(key::ARG_ATTRS, params), (key::RES_ATTRS, results)] {
        function.attrs.remove(key);
        if list.iter().any(|entry| !entry.1.0.is_empty()) {
            function.attrs.set(
                key,
                ctx.array_attr(list.into_iter().map(|it| ctx.attr(AttrKind::Dict(it.1)))),
            );
        }
    }
    let is_over_tensors =
        signature.inputs.iter().chain(&signature.results).any(|&ty| is_tensor(ctx, ty));
    let ty = ctx.intern(signature);
    function.attrs.set(key::FUNCTION_TYPE, ctx.type_attr(buffer_type(ctx, ty)));
    if is_over_tensors && function.visibility == Visibility::Public {
        function.attrs.set(key::PLAINC_TENSOR_TYPE, ctx.type_attr(ty));
    }
}
