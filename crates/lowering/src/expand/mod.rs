//! Rewrites `affine`, `vector`, `index`, `complex` and `llvm` as `scf`, `arith` and `memref`.

mod affine;
mod build;
mod index;
mod sweep;

use plainc_ir::ops::{CompositeFamily, Dialect, vm};
use plainc_ir::{Body, Context, Diagnostic, Family, Item, Op};
use rayon::prelude::*;

use crate::Options;
use build::Build;
use sweep::Step;

/// A result, or why the op at hand cannot be expanded.
type Outcome<T = ()> = Result<T, String>;

/// Rewrites the dialects that compute indices and steer loops. They may carry tensors, so this comes
/// before tensors are given buffers.
pub(crate) fn indices(ctx: &Context, root: &mut Item, found: &mut Vec<Diagnostic>) {
    each_member(root, found, &|item| {
        let Some(body) = item.body_mut() else { return Ok(()) };
        let dialects = [Dialect::Affine, Dialect::Index, Dialect::Llvm];
        match has_op(body, |op| dialects.contains(&body.kind(op).dialect())) {
            true => sweep::run(ctx, body, &mut index_step),
            false => Ok(()),
        }
    });
}

/// Rewrites all the composite dialects.
pub(crate) fn run(ctx: &Context, root: &mut Item, _: &Options, found: &mut Vec<Diagnostic>) {
    indices(ctx, root, found);
}

fn index_step(at: &mut Build, op: Op) -> Outcome<Step> {
    match at.body.kind(op).family() {
        Family::Composite(CompositeFamily::Affine(family)) => affine::expand(at, op, family),
        Family::Composite(CompositeFamily::Index(family)) => Ok(index::expand(at, op, family)),
        Family::Composite(CompositeFamily::Llvm) => Ok(index::llvm_constant(at, op)),
        _ => Ok(Step::Keep),
    }
}

fn has_op(body: &Body, is_wanted: impl Fn(Op) -> bool) -> bool {
    let mut found = false;
    body.walk(Body::ROOT, &mut |op| found = found || is_wanted(op));
    found
}

/// Calls `change` on the functions and globals of `scope` at any depth, in parallel.
fn each_member(
    scope: &mut Item,
    found: &mut Vec<Diagnostic>,
    change: &(impl Fn(&mut Item) -> Result<(), Diagnostic> + Sync),
) {
    let Some(items) = scope.items_mut() else { return };
    let errors = items.par_iter_mut().filter(|it| it.kind != vm::MODULE).flat_map_iter(|item| {
        let mut errors = Vec::new();
        match item.kind.is_scope() {
            true => each_member(item, &mut errors, change),
            false => errors.extend(change(item).err()),
        }
        errors
    });
    found.par_extend(errors);
}
