//! Puts calls in the place of a function's nests: of the kernel, or else, if its guard fails, of
//! the source's checked loops.

use plainc_ir::ops::{emitc, vm};
use plainc_ir::{Block, Body, Cursor, Edge, Name, Op, Type, Value, key};
use rustc_hash::FxHashSet;

use super::facts::Facts;
use super::guard::Guard;
use super::helpers::Helpers;
use super::kernel::Argument;
use super::plan::Plan;

/// The functions that stand for a nest, and what they take.
struct Callees {
    kernel: (Name, Vec<Argument>),
    fallback: Option<(Name, Vec<Value>)>,
}

/// Carries out `plans`. The blocks that they replace are left empty.
pub(super) fn outline(body: &mut Body, facts: &Facts, mut plans: Vec<Plan>, helpers: &mut Helpers) {
    let mut callees = Vec::new();
    let mut hoisted: Vec<Vec<Op>> = Vec::new();
    for plan in &mut plans {
        hoisted.push(plan.between.iter().flat_map(|&block| take_work(body, block)).collect());
        let kernel = helpers.kernel(body, plan);
        let fallback = plan.layout.needs_guard().then(|| helpers.fallback(body, plan));
        callees.push(Callees { kernel, fallback });
    }
    // One nest's exit may be the next one's entry, which must have its new target by then.
    for ((plan, callees), hoisted) in plans.iter().zip(callees).zip(hoisted).rev() {
        let block = body.append_block(Body::ROOT, &[]);
        *body.ops_mut(block) = hoisted;
        plan.site.entry.redirect(body, block);
        replace(
            &mut Cursor { ctx: helpers.ctx, body, block, loc: plan.nest.loc },
            facts,
            plan,
            &callees,
        );
    }
    let gone: FxHashSet<Block> = plans.iter().flat_map(|plan| &plan.site.blocks).copied().collect();
    gone.iter().for_each(|&block| body.ops_mut(block).clear());
    body.blocks_mut(Body::ROOT).retain(|block| !gone.contains(block));
    let temporaries: FxHashSet<&Op> = plans.iter().flat_map(|plan| &plan.temporaries).collect();
    for &block in facts.flow.cfg.blocks() {
        body.ops_mut(block).retain(|op| !temporaries.contains(op));
    }
}

/// Takes all but the terminator out of `block`.
fn take_work(body: &mut Body, block: Block) -> Vec<Op> {
    let ops = body.ops_mut(block);
    ops.drain(..ops.len() - 1).collect()
}

/// Does the work of a nest at the cursor, and goes on to what follows it.
fn replace(at: &mut Cursor, facts: &Facts, plan: &Plan, callees: &Callees) {
    // Later ops find the nest's results as this block's arguments.
    let after = at.body.append_block(Body::ROOT, &[]);
    at.body.set_args(after, &plan.site.results);
    let types: Vec<Type> = plan.site.results.iter().map(|&it| at.ty(it)).collect();
    let mut guard = Guard::new(facts, &plan.layout);
    if let (Some(passes), Some((name, arguments))) = (guard.test(at), &callees.fallback) {
        let [fast, checked] = [(); 2].map(|()| at.body.append_block(Body::ROOT, &[]));
        at.branch_if(passes, (fast, &[]), (checked, &[]));
        at.block = checked;
        let callee = at.ctx.symbol_attr(*name);
        let call =
            at.op(vm::CALL).attr(key::CALLEE, callee).operands(arguments).results(&types).build();
        at.branch(after, &Vec::from_iter(at.body.results(call)));
        at.block = fast;
    }
    let results = call_kernel(at, &guard, plan, &callees.kernel, &types);
    at.branch(after, &results);
    at.block = after;
    let Edge { target, args } = plan.site.exit.get(at.body).clone();
    at.branch(target, &args);
}

/// Gives the nest's results, which have these types.
fn call_kernel(
    at: &mut Cursor,
    guard: &Guard,
    plan: &Plan,
    (name, arguments): &(Name, Vec<Argument>),
    types: &[Type],
) -> Vec<Value> {
    let (mut operands, mut buffers, mut places) = (Vec::new(), Vec::new(), Vec::new());
    for argument in arguments {
        operands.push(match *argument {
            Argument::Input(value) => value,
            Argument::Amount(ref amount) => {
                let amount = guard.evaluate(at, amount);
                at.cast(amount, Type::I32)
            }
            Argument::Window(window) => {
                buffers.push(plan.layout.windows[window].array.buffer);
                guard.window(at, window)
            }
            Argument::Result(index) => {
                let place = at.variable(types[index], None);
                at.body.inherit_hint(place, plan.site.results[index]);
                places.push(place);
                at.address_of(place)
            }
        });
    }
    let (callee, returned) = (at.ctx.symbol_attr(*name), &types[..types.len().min(1)]);
    let call =
        at.op(emitc::CALL).attr(key::CALLEE, callee).operands(&operands).results(returned).build();
    // A pointer does not keep its buffer alive. This use of the buffers prints nothing.
    for buffer in buffers {
        let ty = at.ty(buffer);
        at.op(vm::OPTIMIZATION_BARRIER).operands(&[buffer]).value(ty);
    }
    at.body.results(call).chain(places.into_iter().map(|place| at.load(place))).collect()
}
