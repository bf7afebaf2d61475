//! Turns TOSA, `linalg` and tensors into loops over buffers.
//!
//! Each function goes through four walks, all linear: `survey` expands ops, works out sizes,
//! folds constants and removes dead channels; `fusion` chooses the tensors that get a buffer;
//! `liveness` finds where each is read for the last time; and `buffers` writes the loops,
//! allocations and copies.

mod buffers;
mod build;
mod constants;
mod expand;
mod fusion;
mod graph;
mod liveness;
mod loops;
mod renames;
mod signatures;
mod survey;
mod tosa;

use std::fmt::Display;

use plainc_ir::ops::{Dialect, arith, builtin, func};
use plainc_ir::{Body, Context, Diagnostic, Family, Item, Loc, Op, key};
use rayon::prelude::*;

use buffers::{Callee, Signatures};
use constants::{Constants, Globals};
use signatures::{buffer_type, has_tensor, is_output, is_tensor, memref_type};

/// The choices that concern tensors.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The sizes of the public functions' tensor arguments, in order.
    pub input_shapes: &'a [Vec<i64>],
    /// Every size must be known when translating.
    pub needs_static_shapes: bool,
    /// Fuse ops, fold constants and remove dead channels.
    pub optimise: bool,
    /// Dead channels are removed only down to a multiple of this, which kernels work on at once.
    pub channel_multiple: usize,
}

type Outcome<T = ()> = Result<T, Box<Diagnostic>>;

/// Rewrites every function in `root` that has tensors or structured ops.
pub fn lower(ctx: &Context, root: &mut Item, options: Options, found: &mut Vec<Diagnostic>) {
    let known = found.len();
    if !options.input_shapes.is_empty() {
        found.extend(
            signatures::fix_input_shapes(ctx, root, options.input_shapes).err().map(|it| *it),
        );
    }
    if found.len() == known {
        tosa::legalise(ctx, root, options, found);
    }
    if found[known..].is_empty() {
        lower_module(ctx, root, options, found);
    }
}

/// Whether `item` computes with tensors. If it only passes them on, C++ can take them as they are.
pub fn computes(ctx: &Context, item: &Item) -> bool {
    usage(ctx, item) == Usage::Computes || item.items().iter().any(|inner| computes(ctx, inner))
}

/// What a function does with tensors.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    None,
    /// It only passes them on.
    Passes,
    /// It leaves them to EmitC, where a tensor is a C++ template.
    Templates,
    Computes,
}

fn usage(ctx: &Context, function: &Item) -> Usage {
    let ty = function.attr(key::FUNCTION_TYPE).and_then(|ty| ctx.as_type(ty));
    let mut usage =
        if ty.is_some_and(|ty| has_tensor(ctx, ty)) { Usage::Passes } else { Usage::None };
    let Some(body) = function.body().filter(|_| function.kind == func::FUNC) else {
        return if function.kind == func::FUNC || usage == Usage::None {
            usage
        } else {
            Usage::Templates
        };
    };
    body.walk(Body::ROOT, &mut |op| {
        let kind = body.kind(op);
        usage = usage.max(match kind.family() {
            Family::Structured(_) => Usage::Computes,
            _ if !body
                .inputs(op)
                .chain(body.results(op))
                .any(|it| has_tensor(ctx, body.ty(it))) =>
            {
                Usage::None
            }
            _ if kind.dialect() == Dialect::EmitC => Usage::Templates,
            _ if kind == arith::CONSTANT => Usage::Passes,
            Family::Core(_) => Usage::Passes,
            _ => Usage::Computes,
        });
    });
    usage
}

fn lower_module(ctx: &Context, module: &mut Item, options: Options, found: &mut Vec<Diagnostic>) {
    let Some(items) = module.items_mut() else { return };
    for inner in items.iter_mut().filter(|item| item.kind == builtin::MODULE) {
        lower_module(ctx, inner, options, found);
    }
    let usages: Vec<Usage> = items.par_iter().map(|item| usage(ctx, item)).collect();
    if matches!(usages.iter().max(), None | Some(Usage::None | Usage::Templates)) {
        return;
    }
    let is_chosen = |item: &Item, usage: Usage| item.kind == func::FUNC && usage != Usage::None;
    let chosen = items.iter().zip(&usages).filter(|&(item, &usage)| is_chosen(item, usage));
    let callee = |item: &Item| {
        Some(Callee {
            ty: ctx.intern(item.signature(ctx)?.clone()),
            has_body: item.body().is_some(),
        })
    };
    let signatures: Signatures =
        chosen.filter_map(|(item, _)| item.name.zip(callee(item))).collect();
    let is_static = options.needs_static_shapes || !options.input_shapes.is_empty();
    let refined = if is_static { signatures::entry_points(ctx, items) } else { Default::default() };
    let lower = |(item, &usage): (&mut Item, &Usage)| match is_chosen(item, usage) {
        true => {
            let refines = item.name.is_some_and(|name| refined.contains(&name));
            lower_function(ctx, item, refines, &signatures, options).map(Some)
        }
        false => Ok(None),
    };
    let outcomes: Vec<Outcome<Option<Constants>>> =
        items.par_iter_mut().zip(&usages).map(lower).collect();
    let mut globals = Globals::beside(items);
    for (item, outcome) in items.iter_mut().zip(outcomes) {
        match (outcome, item.body_mut()) {
            (Ok(Some(constants)), Some(body)) => globals.define(ctx, body, &constants),
            (Err(error), _) => found.push(*error),
            _ => {}
        }
    }
    items.splice(..0, globals.items);
}

/// If `refines`, the function's results become as static as they are found to be.
fn lower_function(
    ctx: &Context,
    function: &mut Item,
    refines: bool,
    signatures: &Signatures,
    options: Options,
) -> Outcome<Constants> {
    let mut constants = Constants::default();
    let (Some(mut signature), loc) = (function.signature(ctx).cloned(), function.loc) else {
        return Ok(constants);
    };
    if let Some(body) = function.body_mut() {
        let placed = |mut error: Box<Diagnostic>| {
            error.loc = if error.loc == Loc::UNKNOWN { loc } else { error.loc };
            error
        };
        let graph = survey::run(ctx, body, options).map_err(placed)?;
        if refines {
            signatures::refine_results(ctx, body, &mut signature.results);
        }
        constants = buffers::lower(ctx, body, &graph, &signature.results, signatures, options)?;
    }
    signatures::convert(ctx, function, signature);
    Ok(constants)
}

/// Notes on those of `ops` that give tensors that the input has `stated` there, for [`refusal`].
fn stand_for(ctx: &Context, body: &mut Body, ops: &[Op], stated: Op) {
    let name = body.attr(stated, key::PLAINC_STATED_OP);
    let name = name.unwrap_or_else(|| ctx.string_attr(body.kind(stated).name()));
    for &op in ops {
        if body.results(op).any(|result| is_tensor(ctx, body.ty(result))) {
            body.set_attr(op, key::PLAINC_STATED_OP, name);
        }
    }
}

/// An error about `op`, or about the function's arguments if there is none.
fn refusal(ctx: &Context, body: &Body, op: Option<Op>, message: impl Display) -> Box<Diagnostic> {
    let Some(op) = op else {
        return Box::new(Diagnostic::error(Loc::UNKNOWN, format!("the function {message}")));
    };
    let stated = body.attr(op, key::PLAINC_STATED_OP).and_then(|name| ctx.as_str(name));
    let name = stated.unwrap_or(body.kind(op).name());
    Box::new(Diagnostic::error(body.loc(op), format!("'{name}' op {message}")))
}
