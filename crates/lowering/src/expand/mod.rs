//! Rewrites `affine`, `vector`, `index`, `complex` and `llvm` as `scf`, `arith` and `memref`.
//!
//! [`indices`] takes the ops that stand for a few others. [`run`] then takes apart the compound
//! values: a complex number becomes two floats, and a vector becomes an array with loops over it.

mod affine;
pub(crate) mod approximate;
mod build;
mod complex;
mod compound;
mod control;
mod index;
mod maps;
mod parallel;
mod sweep;
mod vector;
mod views;

use plainc_ir::ops::{CompositeFamily, VectorFamily, func, memref, vm};
use plainc_ir::{Body, Context, Diagnostic, Family, Item, Name, Op};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::Options;
use build::Build;
use compound::Compounds;
use sweep::Step;

/// A result, or why the op at hand cannot be expanded.
type Outcome<T = ()> = Result<T, String>;

/// Rewrites the ops that compute indices, steer loops and mask other ops. They may carry tensors, so
/// this comes before tensors are given buffers.
pub(crate) fn indices(ctx: &Context, root: &mut Item, found: &mut Vec<Diagnostic>) {
    each_member(root, found, &|item, _| {
        let is_composite = |body: &Body, op| matches!(body.kind(op).family(), Family::Composite(_));
        if let Some(body) = item.body_mut().filter(|body| has_op(body, is_composite)) {
            sweep::run(ctx, body, &mut |at, op| Ok(index_step(at, op)))?;
        }
        Ok(Vec::new())
    });
}

/// Rewrites all the composite dialects.
pub(crate) fn run(ctx: &Context, root: &mut Item, options: &Options, found: &mut Vec<Diagnostic>) {
    indices(ctx, root, found);
    let compounds = Compounds::new(ctx, root, options.language);
    each_member(root, found, &|item, symbols| {
        item.body_mut().into_iter().for_each(|body| approximate::mark(ctx, body, options));
        if !matches!(item.kind, func::FUNC | memref::GLOBAL) || !compounds.occur_in(item) {
            return Ok(Vec::new());
        }
        let (loc, name, source) = (item.loc, item.symbol(ctx), item.signature(ctx));
        compounds.declare(item).map_err(|message| Diagnostic::error(loc, message))?;
        let Some((body, source)) = item.body_mut().zip(source) else { return Ok(Vec::new()) };
        sweep::run(ctx, body, &mut |at, op| match compounds.are_reduced_by(at.body, op) {
            true => Ok(parallel::sequential(at, op)),
            false => compounds.adapt_view(at, op),
        })?;
        compounds.retype(body);
        complex::expand(ctx, body)?;
        let items = vector::Items::new(name, symbols);
        match compounds.has_vectors {
            true => vector::expand(ctx, body, &source.results, items, options.optimise),
            false => Ok(Vec::new()),
        }
    });
}

fn index_step(at: &mut Build, op: Op) -> Step {
    let Family::Composite(family) = at.body.kind(op).family() else { return Step::Keep };
    match family {
        CompositeFamily::Affine(family) => affine::expand(at, op, family),
        CompositeFamily::Index(family) => index::expand(at, op, family),
        CompositeFamily::Llvm => index::llvm_constant(at, op),
        CompositeFamily::Vector(VectorFamily::Mask) => vector::unmask(at, op),
        _ => Step::Keep,
    }
}

fn has_op(body: &Body, is_wanted: impl Fn(&Body, Op) -> bool) -> bool {
    let mut found = false;
    body.walk(Body::ROOT, &mut |op| found = found || is_wanted(body, op));
    found
}

/// The items that a changed item needs before it, or an error.
type Changed = Result<Vec<Item>, Diagnostic>;

/// Calls `change` on the items of `scope` at any depth, in parallel, with the symbols beside each.
fn each_member(
    scope: &mut Item,
    found: &mut Vec<Diagnostic>,
    change: &(impl Fn(&mut Item, &FxHashSet<Name>) -> Changed + Sync),
) {
    let Some(items) = scope.items_mut() else { return };
    for inner in items.iter_mut().filter(|item| item.kind.is_scope() && item.kind != vm::MODULE) {
        each_member(inner, found, change);
    }
    let symbols = items.iter().filter_map(|item| item.name).collect();
    let outcomes: Vec<Changed> = items.par_iter_mut().map(|item| change(item, &symbols)).collect();
    let mut made = FxHashSet::default();
    for (item, outcome) in std::mem::take(items).into_iter().zip(outcomes) {
        match outcome {
            Ok(needed) => items.extend(needed.into_iter().filter(|it| made.insert(it.name))),
            Err(error) => found.push(error),
        }
        items.push(item);
    }
}
