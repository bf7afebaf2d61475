//! Where each buffer of one function may go, and for how long it is used.
//!
//! Ops are numbered in the order that they are written. A value that points into a buffer has
//! sources: the values that it is a view of, a choice among, or the next turn of. What holds for a
//! value then spreads back to its sources, as far as the ops that make buffers.

use std::cmp::Reverse;
use std::hash::Hash;

use cranelift_entity::SecondaryMap;
use plainc_ir::graph::Cfg;
use plainc_ir::ops::{Dialect, builtin, emitc, func, memref, scf};
use plainc_ir::types::builtin::MemRef;
use plainc_ir::{Block, Body, Context, Effect, Op, OpKind, Region, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The number of an op.
pub(in crate::upstream) type Step = usize;

type Links = FxHashMap<Value, SmallVec<[Value; 2]>>;

/// The buffers of one function.
#[derive(Default)]
pub(in crate::upstream) struct Flow {
    /// The ops, by their numbers.
    pub(super) ops: Vec<Op>,
    /// The number of each op, and that of the last op inside it.
    pub(super) spans: SecondaryMap<Op, (Step, Step)>,
    pub(super) sources: Links,
    targets: Links,
    /// The value that each view is a view of, in the end.
    roots: FxHashMap<Value, Value>,
    /// The ops that make buffers, and the calls.
    pub(super) sites: Vec<Op>,
    pub(super) returns: Vec<Op>,
    /// What `dealloc` and `realloc` free.
    pub(super) freed: Vec<Value>,
    /// The memrefs that are stored in memory.
    pub(super) stored: Vec<Value>,
    /// The last op that runs before each value is there.
    defined: FxHashMap<Value, Step>,
    lives: FxHashMap<Value, Life>,
    /// The last op in the block of each `alloca`.
    block_ends: FxHashMap<Op, Step>,
    loops: Vec<Loop>,
}

/// How the buffer in a value is used, through that value or any that may get it.
#[derive(Clone, Copy, Default)]
pub(in crate::upstream) struct Life {
    /// Its first and last use, if it has any.
    pub(super) uses: Option<(Step, Step)>,
    /// The outermost loop that passes it from one turn to the next.
    carrier: Option<usize>,
    /// It may be stored in memory, from where anything can get it.
    pub(in crate::upstream) is_stored: bool,
    /// Its address may be kept by code that plainc cannot see.
    pub(super) is_lent: bool,
    pub(super) is_returned: bool,
    /// Whether it is made in a loop whose turns do not end `alloca`s.
    is_in_open_loop: bool,
}

/// An op with regions, or some blocks that branch back.
struct Loop {
    start: Step,
    end: Step,
    /// What it passes from one turn to the next.
    carried: Vec<Value>,
    /// Whether those values are at hand everywhere in it, as in any loop with one header.
    is_simple: bool,
}

impl Life {
    /// Whether every use comes before `step`.
    pub(in crate::upstream) fn ends_before(self, step: Step) -> bool {
        self.uses.is_none_or(|(_, last)| last < step)
    }

    pub(super) fn with_use(mut self, step: Step) -> Self {
        self.add(Self { uses: Some((step, step)), ..Self::default() });
        self
    }

    fn add(&mut self, other: Self) {
        let both = self.uses.zip(other.uses).map(|(a, b)| (a.0.min(b.0), a.1.max(b.1)));
        self.uses = both.or(self.uses).or(other.uses);
        self.carrier = self.carrier.into_iter().chain(other.carrier).min();
        self.is_stored |= other.is_stored;
        self.is_lent |= other.is_lent;
        self.is_returned |= other.is_returned;
        self.is_in_open_loop |= other.is_in_open_loop;
    }
}

/// What a callee may do with its arguments beside using them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::upstream) enum Keeps {
    Nothing,
    Addresses,
    Memrefs,
}

impl Flow {
    /// `keeps` describes the callee of a call.
    pub(in crate::upstream) fn new(
        ctx: &Context,
        body: &Body,
        keeps: &dyn Fn(Op) -> Keeps,
    ) -> Self {
        let (flow, open, seeds) = Default::default();
        let mut walk = Walk { ctx, body, keeps, flow, open, seeds };
        walk.region(Body::ROOT, None);
        walk.finish()
    }

    pub(in crate::upstream) fn step(&self, op: Op) -> Step {
        self.spans[op].0
    }

    /// What `value` is a view of, or else itself.
    pub(super) fn root(&self, value: Value) -> Value {
        self.roots.get(&value).copied().unwrap_or(value)
    }

    /// The op that makes the buffer, if `value` starts where that does and is surely no other.
    pub(super) fn whole_buffer(&self, body: &Body, value: Value) -> Option<Op> {
        use memref::{CAST, COLLAPSE_SHAPE, EXPAND_SHAPE};
        let viewed = |&op: &Op| match body.kind(op) {
            CAST | COLLAPSE_SHAPE | EXPAND_SHAPE | builtin::UNREALIZED_CONVERSION_CAST => {
                body.defining_op(*body.operands(op).first()?)
            }
            _ => None,
        };
        std::iter::successors(body.defining_op(value), viewed).last()
    }

    /// The life of the buffers that `site` gives.
    pub(in crate::upstream) fn life(&self, body: &Body, site: Op) -> Life {
        let mut life = Life::default();
        body.results(site).filter_map(|it| self.lives.get(&it)).for_each(|&it| life.add(it));
        let carrier = life.carrier.filter(|&it| self.loops[it].start < self.step(site));
        let from_start = |(first, last): (Step, Step)| {
            (carrier.map_or(first, |it| self.loops[it].start.min(first)), last)
        };
        Life { carrier, uses: life.uses.map(from_start), ..life }
    }

    /// Whether a buffer of `site` may still be in use when the site is run again.
    pub(in crate::upstream) fn outlives_turn(&self, body: &Body, site: Op) -> bool {
        let life = self.life(body, site);
        life.carrier.is_some() || (life.is_stored && life.is_in_open_loop)
    }

    /// Whether the buffer of `site` is used only in the block of that op, before its last.
    pub(in crate::upstream) fn is_confined(&self, body: &Body, site: Op) -> bool {
        let life = self.life(body, site);
        let end = self.block_ends.get(&site).copied().unwrap_or(0);
        life.ends_before(end) && !life.is_stored && !life.is_lent
    }

    /// The values that may hold earlier buffers of `site` when it is run, if those are known.
    pub(super) fn holders(&self, body: &Body, site: Op, life: Life) -> Option<Vec<Value>> {
        let Some(outermost) = life.carrier else { return Some(Vec::new()) };
        let is_inside = |it: &Value| self.defined.get(it) < Some(&self.loops[outermost].end);
        let onward = |value| next(&self.targets, value).filter(is_inside);
        let reached = spread(body.results(site).map(|it| (it, ())), onward);
        let step = self.step(site);
        let begun = self.loops[outermost..].iter().take_while(|it| it.start < step);
        let mut holders = Vec::new();
        for around in begun.filter(|it| step <= it.end) {
            for &holder in around.carried.iter().filter(|it| reached.contains_key(it)) {
                holders.push(around.is_simple.then_some(holder)?);
            }
        }
        Some(holders)
    }
}

/// Gives each node the first of `seeds` from which `neighbours` leads to it.
pub(super) fn spread<N: Copy + Eq + Hash, T: Copy, I: IntoIterator<Item = N>>(
    seeds: impl IntoIterator<Item = (N, T)>,
    mut neighbours: impl FnMut(N) -> I,
) -> FxHashMap<N, T> {
    let (mut reached, mut pending) = (FxHashMap::default(), Vec::new());
    for (seed, label) in seeds {
        pending.push(seed);
        while let Some(node) = pending.pop() {
            if let std::collections::hash_map::Entry::Vacant(entry) = reached.entry(node) {
                entry.insert(label);
                pending.extend(neighbours(node));
            }
        }
    }
    reached
}

pub(super) fn next(links: &Links, value: Value) -> impl Iterator<Item = Value> + use<'_> {
    links.get(&value).into_iter().flatten().copied()
}

struct Walk<'a> {
    ctx: &'a Context,
    body: &'a Body,
    keeps: &'a dyn Fn(Op) -> Keeps,
    flow: Flow,
    /// What is around the op at hand, outermost first.
    open: Vec<Open>,
    seeds: Seeds,
}

/// An op with regions, or one block of a loop of branches.
struct Open {
    start: Step,
    /// Its place among the loops, if it is one.
    repeats: Option<usize>,
    op: Option<Op>,
}

/// What is known of values by their own uses.
#[derive(Default)]
struct Seeds {
    firsts: Vec<(Value, Step)>,
    lasts: Vec<(Value, Step)>,
    /// Each value that is needed until the end of a loop.
    held: Vec<(Value, usize)>,
    carried: Vec<(Value, usize)>,
    kept: Vec<Value>,
    lent: Vec<Value>,
    returned: Vec<Value>,
    in_open_loops: Vec<Value>,
}

impl Walk<'_> {
    fn is_memref(&self, value: Value) -> bool {
        let ty = self.body.ty(value);
        !ty.is_common() && self.ctx.is::<MemRef>(ty)
    }

    /// Whether `value` is a memref, or a pointer or place that comes from one.
    fn is_tracked(&self, value: Value) -> bool {
        !self.body.ty(value).is_common()
            && (self.is_memref(value) || self.flow.sources.contains_key(&value))
    }

    fn link(&mut self, source: Value, target: Value) {
        if self.is_tracked(source) {
            self.flow.sources.entry(target).or_default().push(source);
            self.flow.targets.entry(source).or_default().push(target);
        }
    }

    fn link_each(&mut self, sources: &[Value], targets: impl IntoIterator<Item = Value>) {
        sources.iter().zip(targets).for_each(|(&source, target)| self.link(source, target));
    }

    fn define(&mut self, values: impl Iterator<Item = Value>, step: Step) {
        let body = self.body;
        self.flow
            .defined
            .extend(values.filter(|&it| !body.ty(it).is_common()).map(|it| (it, step)));
    }

    fn region(&mut self, region: Region, parent: Option<Op>) {
        if let [block] = *self.body.blocks(region) {
            return self.block(block, parent);
        } else if self.body.blocks(region).is_empty() {
            return;
        }
        let cfg = Cfg::new(self.body, region);
        // The loop at hand, with its first and last nodes.
        let mut current = None;
        for node in cfg.nodes() {
            let (block, start) = (cfg.block(node), self.flow.ops.len());
            current = current.filter(|&(_, _, last)| node <= last);
            if let Some(&latch) = cfg.predecessors(node).iter().filter(|&&it| it >= node).max() {
                // A block starts between two ops, and the one that follows is inside its loop.
                let new = || (self.add_loop(start.saturating_sub(1)), node, latch);
                let (id, first, last) = current.get_or_insert_with(new);
                *last = latch.max(*last);
                self.flow.loops[*id].is_simple &= node == *first;
                self.carry(self.body.args(block), *id);
            }
            if let Some((id, first, _)) = current {
                self.flow.loops[id].is_simple &= cfg.dominates(first, node);
                self.open.push(Open { start, repeats: Some(id), op: None });
                self.block(block, parent);
                self.close();
            } else {
                self.block(block, parent);
            }
        }
    }

    fn add_loop(&mut self, start: Step) -> usize {
        self.flow.loops.push(Loop { start, end: start, carried: Vec::new(), is_simple: true });
        self.flow.loops.len() - 1
    }

    fn carry(&mut self, values: &[Value], id: usize) {
        for &value in values.iter().filter(|&&it| !self.body.ty(it).is_common()) {
            self.flow.loops[id].carried.push(value);
            self.seeds.carried.push((value, id));
            self.seeds.held.push((value, id));
        }
    }

    fn close(&mut self) {
        if let Some(id) = self.open.pop().and_then(|open| open.repeats) {
            self.flow.loops[id].end = self.flow.ops.len() - 1;
        }
    }

    fn block(&mut self, block: Block, parent: Option<Op>) {
        let body = self.body;
        self.define(args(body, block), self.flow.ops.len().saturating_sub(1));
        for &op in body.ops(block) {
            let step = self.flow.ops.len();
            self.flow.ops.push(op);
            self.note_uses(op, step);
            body.edges(op).iter().for_each(|it| self.link_each(&it.args, args(body, it.target)));
            match parent.filter(|_| body.kind(op).is_terminator()) {
                Some(parent) => self.yields(op, parent),
                None if body.regions(op).is_empty() => self.plain(op),
                None => {}
            }
            if !body.regions(op).is_empty() {
                self.nested(op, step);
            }
            self.flow.spans[op] = (step, self.flow.ops.len() - 1);
            self.define(body.results(op), self.flow.ops.len() - 1);
        }
        let end = body.ops(block).last().map_or(0, |&last| self.flow.step(last));
        let allocas = body.ops(block).iter().filter(|&&op| body.kind(op) == memref::ALLOCA);
        self.flow.block_ends.extend(allocas.map(|&op| (op, end)));
    }

    fn note_uses(&mut self, op: Op, step: Step) {
        let kind = self.body.kind(op);
        for value in self.body.inputs(op) {
            if !self.is_tracked(value) || kind == memref::DEALLOC {
                continue;
            }
            let defined = self.flow.defined.get(&value).copied().unwrap_or(0);
            let entered = &self.open[self.open.partition_point(|open| open.start <= defined)..];
            // A view touches no memory, and its own uses count for its source.
            if kind.effect() == Effect::Pure && entered.is_empty() {
                continue;
            }
            let first = entered.first().map_or(step, |it| it.op.map_or(defined, |_| it.start));
            self.seeds.firsts.push((value, first));
            self.seeds.lasts.push((value, step));
            self.seeds.held.extend(entered.iter().find_map(|it| Some((value, it.repeats?))));
        }
    }

    /// An op without regions.
    fn plain(&mut self, op: Op) {
        let (body, kind) = (self.body, self.body.kind(op));
        let tracked: SmallVec<[Value; 4]> =
            body.operands(op).iter().copied().filter(|&it| self.is_tracked(it)).collect();
        match kind {
            memref::LOAD => return,
            memref::RESHAPE => return self.view(tracked[0], body.result(op)),
            memref::DISTINCT_OBJECTS => {
                return body.results(op).zip(tracked).for_each(|(view, of)| self.view(of, view));
            }
            memref::ALLOC | memref::ALLOCA => self.site(op),
            memref::DEALLOC | memref::REALLOC => self.flow.freed.extend(&tracked),
            memref::STORE if tracked.len() > 1 => self.flow.stored.push(tracked[0]),
            func::CALL | emitc::CALL | func::CALL_INDIRECT => {
                self.site(op);
                match (self.keeps)(op) {
                    Keeps::Nothing => {}
                    Keeps::Addresses => self.seeds.lent.extend(&tracked),
                    Keeps::Memrefs => self.seeds.kept.extend(&tracked),
                }
            }
            func::RETURN | emitc::RETURN => {
                self.flow.returns.push(op);
                self.seeds.returned.extend(&tracked);
            }
            emitc::ASSIGN => self.seeds.lent.extend(body.operands(op).get(1)),
            emitc::CALL_OPAQUE | emitc::VERBATIM if !crate::support::is_marked(body, op) => {
                self.seeds.lent.extend(&tracked);
            }
            memref::EXTRACT_ALIGNED_POINTER_AS_INDEX => self.seeds.lent.extend(&tracked),
            _ => {}
        }
        for result in body.results(op).filter(|&it| !body.ty(it).is_common()) {
            match tracked[..] {
                [source] if is_view(kind) => self.view(source, result),
                _ => tracked.iter().for_each(|&source| self.link(source, result)),
            }
        }
    }

    fn view(&mut self, source: Value, view: Value) {
        self.link(source, view);
        self.flow.roots.insert(view, self.flow.root(source));
    }

    fn site(&mut self, op: Op) {
        self.flow.sites.push(op);
        let kind = |open: &Open| open.op.map(|op| self.body.kind(op));
        let is_scope = |open: &Open| kind(open).is_some_and(ends_allocas);
        let mut inside_scope = self.open.iter().rev().take_while(|open| !is_scope(open));
        if inside_scope.any(|open| open.repeats.is_some()) {
            self.seeds.in_open_loops.extend(self.body.results(op));
        }
    }

    /// An op with regions.
    fn nested(&mut self, op: Op, start: Step) {
        let (body, operands) = (self.body, self.body.operands(op));
        let carried = carried(body, op);
        let repeats = carried.map(|carried| {
            let initial = &operands[operands.len().saturating_sub(carried.len())..];
            self.link_each(initial, carried.iter().copied());
            if body.kind(op) == scf::FOR {
                self.link_each(&carried, body.results(op));
            }
            let id = self.add_loop(start);
            self.carry(&carried, id);
            id
        });
        self.open.push(Open { start, repeats, op: Some(op) });
        body.regions(op).iter().for_each(|&region| self.region(region, Some(op)));
        self.close();
    }

    /// The terminator `op` of a region of `parent`.
    fn yields(&mut self, op: Op, parent: Op) {
        let (body, operands) = (self.body, self.body.operands(op));
        if body.kind(op) == scf::CONDITION {
            self.link_each(&operands[1..], body.results(parent));
            self.link_each(&operands[1..], region_args(body, parent, 1));
        } else if body.edges(op).is_empty() {
            let targets = carried(body, parent).unwrap_or_else(|| body.results(parent).collect());
            self.link_each(operands, targets);
        }
    }

    fn finish(self) -> Flow {
        let Self { mut flow, mut seeds, .. } = self;
        let Flow { sources, lives, loops, stored, .. } = &mut flow;
        let back = |value| next(sources, value);
        seeds.lasts.extend(seeds.held.iter().map(|&(value, id)| (value, loops[id].end)));
        seeds.firsts.sort_by_key(|&(_, step)| step);
        seeds.lasts.sort_by_key(|&(_, step)| Reverse(step));
        seeds.carried.sort_by_key(|&(_, id)| id);
        let lasts = spread(seeds.lasts, back);
        for (value, first) in spread(seeds.firsts, back) {
            lives.entry(value).or_default().uses = lasts.get(&value).map(|&last| (first, last));
        }
        for (value, id) in spread(seeds.carried, back) {
            lives.entry(value).or_default().carrier = Some(id);
        }
        let mut mark = |seeds: &[Value], flag: fn(&mut Life) -> &mut bool| {
            for value in spread(seeds.iter().map(|&it| (it, ())), back).into_keys() {
                *flag(lives.entry(value).or_default()) = true;
            }
        };
        mark(&[&seeds.kept[..], stored].concat(), |life| &mut life.is_stored);
        mark(&seeds.lent, |life| &mut life.is_lent);
        mark(&seeds.returned, |life| &mut life.is_returned);
        for value in seeds.in_open_loops {
            lives.entry(value).or_default().is_in_open_loop = true;
        }
        flow
    }
}

/// Whether such an op only describes a buffer, or gives another view of it.
pub(in crate::upstream) fn is_view(kind: OpKind) -> bool {
    kind == builtin::UNREALIZED_CONVERSION_CAST
        || (kind.dialect() == Dialect::MemRef && kind.effect() == Effect::Pure)
}

/// Whether the `alloca`s in the region of such an op end with each run of it.
pub(in crate::upstream) fn ends_allocas(kind: OpKind) -> bool {
    matches!(kind, scf::FOR | scf::PARALLEL | scf::FORALL | memref::ALLOCA_SCOPE)
}

/// The values that `op` passes from one turn to the next, if it is a loop.
fn carried(body: &Body, op: Op) -> Option<Vec<Value>> {
    match body.kind(op) {
        scf::FOR => Some(region_args(body, op, 0).skip(1).collect()),
        scf::WHILE => Some(region_args(body, op, 0).collect()),
        scf::PARALLEL | scf::FORALL | emitc::FOR | emitc::DO => Some(body.results(op).collect()),
        _ => None,
    }
}

fn args(body: &Body, block: Block) -> impl Iterator<Item = Value> + use<'_> {
    body.args(block).iter().copied()
}

fn region_args(body: &Body, op: Op, region: usize) -> impl Iterator<Item = Value> + use<'_> {
    args(body, body.blocks(body.regions(op)[region])[0])
}
