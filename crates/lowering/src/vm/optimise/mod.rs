//! Proves a `vm.module`'s checks away, and finds kernels for its loops, before it is lowered.
//!
//! What comes out is still a valid `vm.module`. Each function goes through these in turn:
//!
//! - [`scratch`] makes plain buffers of the HAL's.
//! - [`flow`] finds the loops that count, and [`facts`] the ranges and formulas of integers and
//!   the lengths of [`buffers`], with help from [`globals`]. Ops that need no check are marked.
//! - [`hoist`] moves the lookups of rows out of the loops over them.
//! - [`plan`] takes each [`site`] of loops that hold each other, has [`lift`] read it as a nest
//!   for `plainc_loops`, and fuses the nests that feed each other.
//! - [`outline`] puts a call in the place of each, of a function that [`extract`] makes of it.
//!
//! Then [`kernels`] gives each such function a [shortcut](super::shortcut).

mod buffers;
mod extract;
mod facts;
mod flow;
mod globals;
mod hoist;
mod kernels;
mod kinds;
mod lift;
mod outline;
mod packed;
mod plan;
mod scratch;
mod site;

use plainc_ir::{Body, Context, Item};
use rayon::prelude::*;

use super::hal::Hal;
use super::shortcut::Shortcuts;
use crate::Options;
use facts::Facts;
use flow::Flow;
use globals::Globals;
use kernels::Kernels;
pub(super) use kernels::has_tiles;
use outline::Outlined;
use site::Function;

/// Rewrites the functions of `vm_module`, and adds one for each of their nests.
pub(super) fn run(ctx: &Context, vm_module: &mut Item, options: &Options) -> Shortcuts {
    let Some(items) = vm_module.items_mut() else { return Shortcuts::default() };
    let hal = Hal::new(ctx, items);
    if hal.is_used() {
        items
            .par_iter_mut()
            .filter_map(Item::body_mut)
            .for_each(|it| scratch::unwrap(ctx, it, &hal));
    }
    let shared = Shared { ctx, options, globals: Globals::new(ctx, items, hal) };
    let kernels = Kernels::new(ctx, &options.target);
    let calls = items.par_iter_mut().enumerate().map(|(user, item)| {
        let nests = shared.optimise(item).unwrap_or_default().into_par_iter().enumerate();
        nests.map(|(number, nest)| kernels.write(nest, (user, number))).collect()
    });
    let calls = calls.collect();
    kernels.add(items, calls)
}

/// What the functions of a module share.
struct Shared<'a> {
    ctx: &'a Context,
    options: &'a Options,
    globals: Globals<'a>,
}

impl Shared<'_> {
    /// Rewrites `item`, and gives its nests if it is a function with loops.
    fn optimise(&self, item: &mut Item) -> Option<Vec<Outlined>> {
        let (ctx, name, body) = (self.ctx, item.name?, item.body_mut()?);
        let flow = Flow::tidied(ctx, body);
        let facts = Facts::prove(ctx, body, &flow, &self.globals, name);
        flow.loops.loops().next()?;
        if !hoist::hoist_lookups(body, &facts) {
            return Some(self.outline(body, &facts));
        }
        let flow = Flow::tidied(ctx, body);
        let facts = Facts::prove(ctx, body, &flow, &self.globals, name);
        Some(self.outline(body, &facts))
    }

    fn outline(&self, body: &mut Body, facts: &Facts) -> Vec<Outlined> {
        let (ctx, relaxed_floats) = (self.ctx, self.options.relaxed_floats);
        facts.simplify(body);
        let plans =
            plan::plans(Function { ctx, body, facts, uses: &body.use_counts(), relaxed_floats });
        outline::outline(ctx, body, facts, plans)
    }
}
