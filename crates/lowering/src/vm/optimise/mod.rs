//! Proves a `vm.module`'s checks away and restructures its loops, before it is lowered.
//!
//! Each function goes through these in turn. `docs/optimiser.md` shows what comes out.
//!
//! - [`scratch`] makes plain buffers of the HAL's.
//! - [`flow`] finds the loops that count, and [`facts`] the ranges and formulas of integers and
//!   the lengths of [`buffers`], with help from [`globals`]. Ops that need no check are marked.
//! - [`hoist`] moves the lookups of rows out of the loops over them.
//! - [`plan`] takes loops that each hold the next: [`lift`] reads them as a [`nest`], [`layout`]
//!   divides its memory into windows, and [`promote`] finds which loops are independent. Nests
//!   that feed each other are fused.
//! - [`outline`] replaces each nest with a call. [`schedule`] arranges the loops for vectors,
//!   [`kernel`] writes them with few branches ([`choices`]), and [`guard`] tests at run time
//!   whatever was not proved ([`assuming`]). If that fails, the [`fallback`] runs. Both are among
//!   the function's [`helpers`].
//! - [`locals`] speeds up the loads and stores in the loops that are left.

mod assuming;
mod buffers;
mod choices;
mod facts;
mod fallback;
mod flow;
mod globals;
mod guard;
mod helpers;
mod hoist;
mod kernel;
mod layout;
mod lift;
mod locals;
mod nest;
mod outline;
mod plan;
mod promote;
mod schedule;
mod scratch;

use plainc_ir::{Body, Context, Item, Name};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::hal::Hal;
use facts::Facts;
use flow::Flow;
use globals::Globals;
use helpers::Helpers;
use lift::Function;

/// A guarded kernel triples a loop's code, and gains least on a loop that is not in a nest. In a
/// module with more such loops than this, they keep the checks that cannot be proved.
const MAX_LONE_LOOPS: usize = 256;

/// What the functions of a module share.
struct Shared<'a> {
    ctx: &'a Context,
    globals: Globals<'a>,
    /// The module's symbols.
    taken: FxHashSet<Name>,
    guards_lone_loops: bool,
}

/// Rewrites the functions of `vm_module`, and puts the helpers of each before it.
pub(super) fn run(ctx: &Context, vm_module: &mut Item) {
    let Some(items) = vm_module.items_mut() else { return };
    let hal = Hal::new(ctx, items);
    let analyse = |item: &mut Item| {
        let body = item.body_mut()?;
        if hal.is_used() {
            scratch::unwrap(ctx, body, &hal);
        }
        Some(Flow::tidied(ctx, body))
    };
    let flows: Vec<Option<Flow>> = items.par_iter_mut().map(analyse).collect();
    let lone_loops: usize = flows.iter().flatten().map(Flow::lone_loop_count).sum();
    let shared = Shared {
        ctx,
        globals: Globals::new(ctx, items, hal),
        taken: items.iter().filter_map(|item| item.name).collect(),
        guards_lone_loops: lone_loops <= MAX_LONE_LOOPS,
    };
    let helpers: Vec<Vec<Item>> = (items.par_iter_mut().zip(flows))
        .map(|(item, flow)| flow.and_then(|it| shared.optimise(item, &it)).unwrap_or_default())
        .collect();
    let with_helpers = |(helpers, item): (Vec<Item>, Item)| helpers.into_iter().chain([item]);
    *items = helpers.into_iter().zip(std::mem::take(items)).flat_map(with_helpers).collect();
}

impl Shared<'_> {
    /// Rewrites the function `item`, and gives its helpers if it has loops.
    fn optimise(&self, item: &mut Item, flow: &Flow) -> Option<Vec<Item>> {
        let (ctx, name, body) = (self.ctx, item.name?, item.body_mut()?);
        let facts = Facts::prove(ctx, body, flow, &self.globals, name);
        flow.loops.loops().next()?;
        if !hoist::hoist_lookups(body, &facts) {
            return Some(self.replace_nests(body, name, &facts));
        }
        let flow = Flow::tidied(ctx, body);
        let facts = Facts::prove(ctx, body, &flow, &self.globals, name);
        Some(self.replace_nests(body, name, &facts))
    }

    fn replace_nests(&self, body: &mut Body, name: Name, facts: &Facts) -> Vec<Item> {
        let (ctx, flow) = (self.ctx, facts.flow);
        facts.simplify(body);
        let function = Function { ctx, body, facts, uses: &body.use_counts() };
        let plans = plan::plans(function, self.guards_lone_loops);
        let mut helpers = Helpers::new(ctx, ctx.text(name), &self.taken);
        outline::outline(body, facts, plans, &mut helpers);
        let in_loops = flow.cfg.nodes().filter(|&node| flow.loops.innermost(node).is_some());
        let blocks = Vec::from_iter(in_loops.map(|it| flow.cfg.block(it)));
        locals::keep_in_locals(ctx, body, &blocks, &facts.buffers);
        helpers.items
    }
}
