//! Puts a call in the place of each nest of a function.

use std::ops::Range;

use plainc_ir::ops::vm;
use plainc_ir::{Attr, Block, Body, Context, Cursor, Edge, Loc, Op, Type};
use plainc_loops::Poly;
use plainc_loops::flat::{Window, Windowed};
use rustc_hash::FxHashSet;

use super::extract::{Extracted, extract};
use super::facts::Facts;
use super::plan::Plan;
use crate::vm::shortcut::{Formula, Guard};

/// A nest that has been taken out of its function.
pub(super) struct Outlined {
    /// The `vm.call` in its place, which has no callee yet.
    pub(super) call: Op,
    pub(super) block: Block,
    pub(super) loc: Loc,
    /// The source's loops, as the body of the callee.
    pub(super) loops: Body,
    pub(super) results: Vec<Type>,
    pub(super) guard: Guard,
    pub(super) nest: Windowed,
    /// Each parameter of `nest`.
    pub(super) values: Vec<Formula>,
    /// For each window of integers in read-only data: all that data, and the bytes that it covers.
    pub(super) constants: Vec<Option<(Attr, Range<usize>)>>,
}

/// Carries out `plans`.
pub(super) fn outline(
    ctx: &Context,
    body: &mut Body,
    facts: &Facts,
    plans: Vec<Plan>,
) -> Vec<Outlined> {
    let gone: FxHashSet<Block> = plans.iter().flat_map(|plan| &plan.site.blocks).copied().collect();
    let temporaries: FxHashSet<Op> = plans.iter().flat_map(|it| &it.temporaries).copied().collect();
    let mut taken = Vec::new();
    for plan in plans {
        let hoisted: Vec<Op> = plan.between.iter().flat_map(|&it| take_work(body, it)).collect();
        taken.push((hoisted, extract(ctx, body, &plan), plan));
    }
    // One nest's exit may be the next one's entry, which must have its new target by then.
    let mut outlined = Vec::new();
    for (hoisted, extracted, plan) in taken.into_iter().rev() {
        let block = body.append_block(Body::ROOT, &[]);
        *body.ops_mut(block) = hoisted;
        plan.site.entry.redirect(body, block);
        let mut at = Cursor { ctx, body, block, loc: plan.site.loc };
        outlined.push(replace(&mut at, facts, plan, extracted));
    }
    outlined.reverse();
    gone.iter().for_each(|&block| body.ops_mut(block).clear());
    body.blocks_mut(Body::ROOT).retain(|block| !gone.contains(block));
    for &block in facts.flow.cfg.blocks().iter().filter(|_| !temporaries.is_empty()) {
        body.ops_mut(block).retain(|op| !temporaries.contains(op));
    }
    outlined
}

/// Takes all but the terminator out of `block`.
fn take_work(body: &mut Body, block: Block) -> Vec<Op> {
    let ops = body.ops_mut(block);
    ops.drain(..ops.len() - 1).collect()
}

/// Calls the loops of `plan` at the cursor, and goes on to what follows them.
fn replace(at: &mut Cursor, facts: &Facts, plan: Plan, mut callee: Extracted) -> Outlined {
    let guard = callee.guard(at.body, facts, &plan);
    let Plan { nest, layout, site, .. } = plan;
    let nest = nest.over_windows(&layout);
    let constant = |window: &Window| {
        let data = facts
            .buffers
            .get(window.buffer)
            .rodata
            .filter(|_| at.ctx.is_integer(window.element))?;
        let bytes = |count: &Poly| {
            usize::try_from(count.as_constant()?)
                .ok()?
                .checked_mul(at.ctx.byte_size(window.element)?)
        };
        let (start, lengths) = (bytes(&window.first)?, window.lengths.iter().map(bytes));
        Some((
            data,
            start..start.checked_add(lengths.collect::<Option<Vec<_>>>()?.into_iter().max()?)?,
        ))
    };
    let (constants, block) = (layout.windows.iter().map(constant).collect(), at.block);
    let values =
        nest.parameters.iter().map(|it| callee.formula(at.body, facts, &it.poly)).collect();
    let results: Vec<Type> = site.results.iter().map(|&it| at.ty(it)).collect();
    let call = at.op(vm::CALL).operands(&callee.arguments).results(&results).build();
    // Later ops find the nest's results as this block's arguments.
    let (after, given) =
        (at.body.append_block(Body::ROOT, &[]), Vec::from_iter(at.body.results(call)));
    site.results.iter().zip(&given).for_each(|(&old, &new)| at.body.inherit_hint(new, old));
    at.body.set_args(after, &site.results);
    at.op(vm::BR).edge(after, &given).build();
    at.block = after;
    let Edge { target, args } = site.exit.get(at.body).clone();
    at.op(vm::BR).edge(target, &args).build();
    Outlined {
        call,
        block,
        constants,
        loc: site.loc,
        loops: callee.body,
        results,
        guard,
        nest,
        values,
    }
}
