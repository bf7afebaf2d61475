//! Chooses the nests of a function that become kernels, and fuses those that feed each other.

use cranelift_entity::{EntityRef, SecondaryMap};
use plainc_ir::graph::Loop;
use plainc_ir::ops::vm;
use plainc_ir::{Block, Op, Value};
use rustc_hash::FxHashMap;

use super::buffers::is_modest;
use super::facts::may_fail;
use super::flow::{EdgeAt, is_arithmetic};
use super::layout::Layout;
use super::lift::{Function, Site, lift};
use super::nest::{Id, Nest, Place, Step};
use super::promote::promote;

/// A fused nest stops growing at this many steps, so that fusing a long row of them is linear.
const MAX_FUSED_STEPS: usize = 256;

/// A nest that will be a kernel, and the loops that it stands for.
pub(super) struct Plan {
    pub(super) nest: Nest,
    pub(super) layout: Layout,
    /// The nest has the form that [`promote`] gives.
    pub(super) is_promoted: bool,
    pub(super) site: Site,
    /// The blocks between fused nests. Their ops can be run before them all.
    pub(super) between: Vec<Block>,
    /// The allocations that only the source's loops have a use for.
    pub(super) temporaries: Vec<Op>,
}

/// The plans for `function`, each after those that dominate it.
pub(super) fn plans(function: Function, guards_lone_loops: bool) -> Vec<Plan> {
    let flow = function.facts.flow;
    let mut plans: Vec<Plan> = Vec::new();
    let mut is_taken: SecondaryMap<Loop, bool> = SecondaryMap::new();
    // The plan whose exit leads straight to each of these edges, and the blocks on the way.
    let mut followers: FxHashMap<EdgeAt, (usize, Vec<Block>)> = FxHashMap::default();
    let is_declined =
        if guards_lone_loops { SecondaryMap::new() } else { lone_and_checked(function) };
    for of in flow.loops.loops().filter(|&of| !is_declined[of]) {
        is_taken[of] = flow.loops.parent(of).is_some_and(|it| is_taken[it]);
        let Some(plan) = (!is_taken[of]).then(|| Plan::new(function, of)).flatten() else {
            continue;
        };
        is_taken[of] = true;
        let (edge, blocks) = straight_on(function, plan.site.exit);
        let fusion = followers.remove(&plan.site.entry).and_then(|(index, between)| {
            Some((index, between, fuse(function, &plans[index], &plan)?))
        });
        let index = fusion.as_ref().map_or(plans.len(), |it| it.0);
        match fusion {
            Some((_, between, fused)) => plans[index].absorb(fused, between, plan.site),
            None => plans.push(plan),
        }
        followers.insert(edge, (index, blocks));
    }
    plans.iter_mut().for_each(|plan| plan.drop_temporaries(function));
    plans
}

impl Plan {
    fn new(function: Function, root: Loop) -> Option<Self> {
        let (nest, site) = lift(function, root)?;
        let layout = Layout::new(&nest, function.facts)?;
        let promoted = promoted(function, &nest, &layout);
        let is_promoted = promoted.is_some();
        let (nest, layout) = promoted.unwrap_or((nest, layout));
        Some(Self { nest, layout, is_promoted, site, between: Vec::new(), temporaries: Vec::new() })
    }

    fn absorb(&mut self, fused: (Nest, Layout), between: Vec<Block>, next: Site) {
        (self.nest, self.layout) = fused;
        self.site.exit = next.exit;
        self.site.blocks.extend(between.iter().chain(&next.blocks));
        self.site.touched.extend(next.touched);
        self.between.extend(between);
    }

    /// Takes out the stores to each allocation that nothing but this nest uses, and it never reads.
    fn drop_temporaries(&mut self, function: Function) {
        let Self { nest, layout, .. } = self;
        let flow = function.facts.flow;
        // Otherwise the checked loops might read what an earlier run of them left.
        let is_made_for = |buffer| {
            flow.loops.is_reducible()
                && flow.loops.innermost(flow.home(buffer)) == flow.loops.parent(self.site.root)
        };
        for (index, window) in layout.windows.iter().enumerate() {
            let buffer = window.array.buffer;
            let only_stores =
                |(id, _): (Id, _)| nest.steps[id].is_store() && layout.window_of[id] == index;
            let uses = self.site.touched.iter().filter(|&&it| it == buffer).count();
            if window.is_proved
                && is_made_for(buffer)
                && function.uses[buffer] as usize == uses
                && nest.accesses().filter(|it| it.1.array.buffer == buffer).all(only_stores)
            {
                self.temporaries.extend(harmless_allocation(function, buffer));
            }
        }
        if self.temporaries.is_empty() {
            return;
        }
        let is_temporary =
            |buffer| self.temporaries.iter().any(|&op| function.body.result(op) == buffer);
        let mut smaller = nest.clone();
        for step in smaller.steps.values_mut() {
            if step.access().is_some_and(|access| is_temporary(access.array.buffer)) {
                *step = Step::Removed;
            }
        }
        match Layout::new(&smaller, function.facts) {
            Some(fewer) => (*nest, *layout) = (smaller, fewer),
            None => self.temporaries.clear(),
        }
    }
}

/// Marks the loops that are in no nest and have an op that can fail.
fn lone_and_checked(function: Function) -> SecondaryMap<Loop, bool> {
    let (body, flow) = (function.body, function.facts.flow);
    let mut marks = SecondaryMap::new();
    for node in flow.cfg.nodes() {
        if let Some(of) = flow.loops.innermost(node).filter(|&of| flow.is_lone(of)) {
            marks[of] |= body.ops(flow.cfg.block(node)).iter().any(|&op| may_fail(body, op));
        }
    }
    marks
}

fn promoted(function: Function, nest: &Nest, layout: &Layout) -> Option<(Nest, Layout)> {
    let nest = promote(nest, layout, function.facts)?;
    Layout::new(&nest, function.facts).map(|layout| (nest, layout))
}

/// The `vm.buffer.alloc` that gives `buffer`, if only a lack of memory can make it fail.
fn harmless_allocation(function: Function, buffer: Value) -> Option<Op> {
    let Function { ctx, body, .. } = function;
    let op = body.defining_op(buffer).filter(|&op| body.kind(op) == vm::BUFFER_ALLOC)?;
    is_modest(ctx, body, body.operands(op)[0], body.operands(op)[1]).then_some(op)
}

/// Follows `edge` through blocks that only work out numbers, and gives the last edge and them.
fn straight_on(function: Function, mut edge: EdgeAt) -> (EdgeAt, Vec<Block>) {
    let (body, cfg) = (function.body, &function.facts.flow.cfg);
    let is_movable = |&op: &Op| {
        is_arithmetic(body, op) && !may_fail(body, op)
            || matches!(body.kind(op), vm::BR | vm::CONST_REF_RODATA)
    };
    let mut blocks = Vec::new();
    loop {
        let block = edge.get(body).target;
        let is_private = cfg.node(block).is_some_and(|node| cfg.predecessors(node).len() == 1);
        if !is_private || !body.ops(block).iter().all(is_movable) {
            return (edge, blocks);
        }
        blocks.push(block);
        edge = EdgeAt::first_of(block);
    }
}

/// One nest that does, in each iteration of the outer loops, the work of `first` and `second`, if
/// the second uses what the first stores and the iterations stay independent.
fn fuse(function: Function, first: &Plan, second: &Plan) -> Option<(Nest, Layout)> {
    let (a, b) = (&first.nest, &second.nest);
    let can_fuse = |plan: &Plan| plan.is_promoted && plan.nest.results.is_empty();
    let is_fit = can_fuse(first)
        && can_fuse(second)
        && a.counts[..a.outer] == b.counts[..b.outer]
        && a.depth().min(b.depth()) == a.outer
        && a.steps.len() + b.steps.len() <= MAX_FUSED_STEPS;
    if !is_fit {
        return None;
    }
    let nest = joined(a, b);
    let (made, used): (Vec<_>, Vec<_>) =
        nest.accesses().partition(|it| it.0.index() < a.steps.len());
    let mut stores = made.iter().filter(|it| nest.steps[it.0].is_store());
    stores.find(|store| used.iter().any(|it| it.1.coincides_with(store.1)))?;
    let layout = Layout::new(&nest, function.facts)?;
    // Compilers reuse space in one buffer, so a new doubt about it would often fail the guard.
    let is_as_sure = doubts(&layout) <= doubts(&first.layout) + doubts(&second.layout);
    promoted(function, &nest, &layout).filter(|it| is_as_sure && it.0.outer == a.outer)
}

/// How many pairs of windows in one buffer may overlap.
fn doubts(layout: &Layout) -> usize {
    let buffer = |window: usize| layout.windows[window].array.buffer;
    layout.may_overlap.iter().filter(|&&(a, b)| buffer(a) == buffer(b)).count()
}

/// The steps of `a` and then those of `b`, in the loops of the deeper one.
fn joined(a: &Nest, b: &Nest) -> Nest {
    let mut nest = a.clone();
    let shifted = |id: Id| Id::new(id.index() + a.steps.len());
    b.steps.values().for_each(|step| _ = nest.steps.push(step.renamed(shifted)));
    b.conditions.iter().for_each(|condition| nest.require(condition.clone()));
    if b.depth() > a.depth() {
        nest.counts.clone_from(&b.counts);
        nest.accumulators.clone_from(&b.accumulators);
        for accumulator in &mut nest.accumulators {
            (accumulator.first, accumulator.next) =
                (shifted(accumulator.first), shifted(accumulator.next));
        }
    }
    for access in nest.steps.values_mut().filter_map(Step::access_mut) {
        access.index.strides.resize(nest.counts.len(), 0.into());
        access.place = Place::before(a.outer);
    }
    nest
}
