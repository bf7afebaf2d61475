//! Proves a `vm.module`'s checks away and restructures its loops, before it is lowered.
//!
//! Each function goes through these in turn. `docs/optimiser.md` shows what comes out.
//!
//! - [`flow`] finds the loops that count, and [`facts`] the ranges and formulas of integers and
//!   the lengths of [`buffers`], with help from [`globals`]. Ops that need no check are marked.
//! - [`plan`] takes loops that each hold the next: [`lift`] reads them as a [`nest`], [`layout`]
//!   divides its memory into windows, and [`promote`] finds which loops are independent. Nests
//!   that feed each other are fused.
//! - [`outline`] replaces each nest with a call. [`schedule`] arranges the loops for vectors,
//!   [`kernel`] writes them, and [`guard`] tests at run time whatever was not proved. If that
//!   fails, the [`fallback`] runs. Both are among the function's [`helpers`].
//! - [`locals`] speeds up the loads and stores in the loops that are left.

mod buffers;
mod facts;
mod fallback;
mod flow;
mod globals;
mod guard;
mod helpers;
mod kernel;
mod layout;
mod lift;
mod locals;
mod nest;
mod outline;
mod plan;
mod poly;
mod promote;
mod range;
mod schedule;

use plainc_ir::ops::vm;
use plainc_ir::{Context, Item, Name};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use facts::Facts;
use flow::Flow;
use globals::Globals;
use helpers::Helpers;
use lift::Function;

/// The C helpers that kernels and their guards use, for a [`Library`](crate::support::Library).
pub(crate) const SUPPORT: &str = include_str!("support.c");

/// Rewrites the functions of `vm_module`, and puts the kernels of each before it.
pub(crate) fn run(ctx: &Context, vm_module: &mut Item) {
    let Some(items) = vm_module.items_mut() else { return };
    let globals = Globals::new(ctx, items);
    let taken: FxHashSet<Name> = items.iter().filter_map(|item| item.name).collect();
    let kernels: Vec<Vec<Item>> = items
        .par_iter_mut()
        .map(|item| optimise_function(ctx, item, &globals, &taken).unwrap_or_default())
        .collect();
    let with_kernels = |(kernels, item): (Vec<Item>, Item)| kernels.into_iter().chain([item]);
    *items = kernels.into_iter().zip(std::mem::take(items)).flat_map(with_kernels).collect();
}

/// Rewrites `item` and gives its kernels, if it is a function with loops.
fn optimise_function(
    ctx: &Context,
    item: &mut Item,
    globals: &Globals,
    taken: &FxHashSet<Name>,
) -> Option<Vec<Item>> {
    let name = item.name.filter(|_| item.kind == vm::FUNC)?;
    let body = item.body_mut()?;
    let flow = Flow::tidied(ctx, body);
    let facts = Facts::prove(ctx, body, &flow, globals, name);
    flow.loops.loops().next()?;
    facts.simplify(body);
    let plans = plan::plans(Function { ctx, body, facts: &facts, uses: &body.use_counts() });
    let mut helpers = Helpers::new(ctx, ctx.text(name), taken);
    outline::outline(body, &facts, plans, &mut helpers);
    let in_loops = flow.cfg.nodes().filter(|&node| flow.loops.innermost(node).is_some());
    locals::keep_in_locals(ctx, body, &Vec::from_iter(in_loops.map(|node| flow.cfg.block(node))));
    Some(helpers.items)
}
