//! Chooses the tensors that get a buffer. Any other is worked out an element at a time, inside the
//! loops of each op that needs it.
//!
//! A tensor that costs no more than a load, such as a fill, a slice or a pad, needs no buffer. One
//! that takes work needs none if all its uses come down to one place in one nest, which asks for
//! each element at most once. A nest takes in one reduction, and only outside any other.

use cranelift_entity::SecondaryMap;
use plainc_ir::ops::{Dialect, Structure, scf, tensor};
use plainc_ir::{AffineExpr, Block, Body, Context, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::build::Size;
use crate::graph::{Generic, Graph, Node, count};

/// The longest chain of ops in one nest, which bounds the recursion that builds it.
const MAX_DEPTH: usize = 48;

/// What becomes of a tensor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Fate {
    #[default]
    Unused,
    Fused,
    Stored,
}

pub(crate) type Fates = SecondaryMap<Value, Fate>;

/// Stands for an index expression. Equal axes are equal expressions.
type Axis = u32;

/// The index into a dimension of size 1.
const ZERO: Axis = 0;

/// Where a nest asks for an element.
#[derive(Clone, PartialEq)]
struct Place {
    /// The op whose nest it is.
    root: Op,
    block: Block,
    /// The root, or the reduction or pad inside its nest that the element is for.
    scope: Op,
    index: SmallVec<[Axis; 6]>,
    /// Each index is a counter of the root's loops, or zero.
    is_plain: bool,
}

/// All that the users of a tensor ask of it.
#[derive(Clone, Default)]
struct Demand {
    /// `None` if an element may be asked for more than once.
    place: Option<Place>,
    /// The tensor that it goes into, if there is just one.
    user: Option<Value>,
    depth: usize,
    /// When the last nest that reads it runs. Time counts back from the function's end.
    last_read: usize,
    /// When the first op runs that would like to overwrite it.
    first_update: usize,
    needs_buffer: bool,
}

struct Planner<'a> {
    ctx: &'a Context,
    body: &'a Body,
    graph: &'a Graph,
    fuses: bool,
    /// Tensors that end a reduction's nest, because the nest after them has no room for it.
    cuts: FxHashSet<Value>,
    fates: Fates,
    demands: FxHashMap<Value, Demand>,
    /// The roots whose nests have a reduction.
    reducing: FxHashSet<Op>,
    /// The reductions that only one place asks for, from the last.
    candidates: Vec<Value>,
    time: usize,
    axes: Axis,
}

pub(crate) fn plan(ctx: &Context, body: &Body, graph: &Graph, fuses: bool) -> Fates {
    let attempt = |cuts| {
        let (fates, demands, reducing, candidates, time, axes) = Default::default();
        let mut planner = Planner {
            ctx,
            body,
            graph,
            fuses,
            cuts,
            fates,
            demands,
            reducing,
            candidates,
            time,
            axes,
        };
        planner.region(Body::ROOT);
        planner
    };
    let first = attempt(FxHashSet::default());
    let cuts = first.cuts();
    if cuts.is_empty() { first.fates } else { attempt(cuts).fates }
}

impl Planner<'_> {
    fn region(&mut self, region: Region) {
        let body = self.body;
        for &block in body.blocks(region).iter().rev() {
            body.ops(block).iter().rev().for_each(|&op| self.op(block, op));
            body.args(block).iter().for_each(|&arg| self.fates[arg] = Fate::Stored);
        }
    }

    fn op(&mut self, block: Block, op: Op) {
        let (body, graph) = (self.body, self.graph);
        self.time += 1;
        let result = body.results(op).next().filter(|&result| graph.has(result));
        match (graph.generics.get(&op), result.map(|result| (result, graph.node(result)))) {
            (Some(generic), _) => self.generic(block, generic),
            (_, None | Some((_, Node::Given | Node::Carried))) => {
                body.regions(op).iter().rev().for_each(|&region| self.region(region));
                self.time += 1;
                body.results(op).for_each(|result| self.fates[result] = Fate::Stored);
                let updates =
                    matches!(body.kind(op), scf::FOR | scf::WHILE) || body.kind(op).is_terminator();
                for input in body.inputs(op) {
                    match body.kind(op) {
                        tensor::EXTRACT => self.read(input, None, &self.own_demand(None)),
                        _ if updates => self.update(input),
                        kind if kind.dialect() == Dialect::Vector => self.need_strides(input),
                        _ => self.need_buffer(input),
                    }
                }
            }
            (_, Some((result, _))) if self.demands.contains_key(&result) => {
                self.tensor(block, op, result);
            }
            _ => {}
        }
    }

    /// What a nest that runs now asks of its operands.
    fn own_demand(&self, result: Option<Value>) -> Demand {
        Demand { user: result, last_read: self.time, ..Demand::default() }
    }

    /// A nest asks for elements of `tensor`, on behalf of `user`.
    fn read(&mut self, tensor: Value, place: Option<Place>, user: &Demand) {
        if !self.graph.has(tensor) {
            return;
        }
        let first = || Demand { place: place.clone(), ..user.clone() };
        let demand = self.demands.entry(tensor).or_insert_with(first);
        demand.place.take_if(|known| Some(&*known) != place.as_ref());
        demand.user.take_if(|known| Some(*known) != user.user);
        demand.depth = demand.depth.max(user.depth + 1);
        demand.last_read = demand.last_read.min(user.last_read);
    }

    fn need_buffer(&mut self, tensor: Value) {
        if self.graph.has(tensor) {
            let demand = self.own_demand(None);
            self.demands.entry(tensor).or_insert(demand).needs_buffer = true;
        }
    }

    /// An op reads `tensor` from memory, where a slice can stay in its source.
    fn need_strides(&mut self, tensor: Value) {
        match self.graph.tensors.get(&tensor).map(|tensor| &tensor.node) {
            Some(Node::Sliced { source, window })
                if window.kept.len() == window.slice.sizes.len() =>
            {
                self.read(tensor, None, &self.own_demand(None));
                self.need_buffer(*source);
            }
            _ => self.need_buffer(tensor),
        }
    }

    /// An op needs `tensor` in a buffer that it may overwrite. A fill is made anew for each.
    fn update(&mut self, tensor: Value) {
        if self.graph.has(tensor) {
            let demand = self.own_demand(None);
            let demand = self.demands.entry(tensor).or_insert(demand);
            demand.needs_buffer |= !matches!(self.graph.node(tensor), Node::Empty | Node::Splat(_));
            demand.first_update = self.time;
        }
    }

    fn fresh_axis(&mut self, size: Size) -> Axis {
        self.axes += 1;
        if size == Size::Fixed(1) { ZERO } else { self.axes }
    }

    fn root_place(&mut self, block: Block, root: Op, sizes: &[Size]) -> Place {
        let index = sizes.iter().map(|&size| self.fresh_axis(size)).collect();
        Place { root, block, scope: root, index, is_plain: true }
    }

    /// Whether `tensor`, which has a demand, can do without a buffer if it costs nothing.
    fn may_fuse(&self, tensor: Value) -> bool {
        let demand = &self.demands[&tensor];
        // Read late, it would force a copy of a source that is updated in the meantime.
        let is_overtaken = |source: &Value| {
            let is_larger = count(self.graph.sizes(tensor)) > count(self.graph.sizes(*source));
            !is_larger
                && self.demands.get(source).is_some_and(|it| it.first_update > demand.last_read)
        };
        let is_stored = |source: &&Value| {
            let node = self.graph.tensors.get(source).map(|it| &it.node);
            !matches!(node, None | Some(Node::Empty | Node::Splat(_) | Node::Constant(_)))
        };
        self.fuses
            && !demand.needs_buffer
            && demand.depth < MAX_DEPTH
            && !self.cuts.contains(&tensor)
            && !self.graph.sources(tensor).iter().filter(is_stored).any(is_overtaken)
    }

    /// Settles the fate of `tensor`. Gives the place where its elements are worked out, and what
    /// that asks of its sources.
    fn settle(
        &mut self,
        block: Block,
        op: Op,
        tensor: Value,
        fuses: bool,
    ) -> (Option<Place>, Demand) {
        self.fates[tensor] = if fuses { Fate::Fused } else { Fate::Stored };
        let own = self.own_demand(Some(tensor));
        match &self.demands[&tensor] {
            Demand { place, depth, last_read, .. } if fuses => {
                (place.clone(), Demand { depth: *depth, last_read: *last_read, ..own })
            }
            _ => (Some(self.root_place(block, op, self.graph.sizes(tensor))), own),
        }
    }

    /// Any tensor but the result of a structured op.
    fn tensor(&mut self, block: Block, op: Op, tensor: Value) {
        let graph = self.graph;
        let fuses = match graph.node(tensor) {
            Node::Empty | Node::Splat(_) => !self.demands[&tensor].needs_buffer,
            Node::Reshaped { groups: Some(_), .. } | Node::Sliced { .. } | Node::Padded { .. } => {
                self.may_fuse(tensor)
            }
            _ => false,
        };
        let (mut place, demand) = self.settle(block, op, tensor, fuses);
        match *graph.node(tensor) {
            Node::Updated(whole) => self.update(whole),
            Node::Inserted { part, whole, .. } => {
                self.update(whole);
                let place = self.root_place(block, op, graph.sizes(part));
                self.read(part, Some(place), &self.own_demand(None));
            }
            Node::Reshaped { source, groups: Some(ref groups) } if fuses => {
                if let Some(place) = &mut place {
                    let old = std::mem::take(&mut place.index);
                    for group in groups {
                        let mut axes = old[group.clone()].iter().filter(|&&axis| axis != ZERO);
                        let (first, is_sum) = (axes.next().copied(), axes.next().is_some());
                        place.is_plain &= !is_sum;
                        let axis = if is_sum { None } else { first.or(Some(ZERO)) };
                        place.index.push(axis.unwrap_or_else(|| self.fresh_axis(Size::Fixed(0))));
                    }
                }
                self.read(source, place, &demand);
            }
            Node::Reshaped { source, .. } => self.need_buffer(source),
            ref node @ (Node::Sliced { source, .. } | Node::Padded { source, .. }) => {
                if let Some(place) = &mut place {
                    place.index =
                        graph.sizes(source).iter().map(|&it| self.fresh_axis(it)).collect();
                    place.is_plain = false;
                    place.scope =
                        if matches!(node, Node::Padded { .. }) { op } else { place.scope };
                }
                self.read(source, place, &demand);
            }
            _ => {}
        }
    }

    fn generic(&mut self, block: Block, generic: &Generic) {
        let (op, inputs) = (generic.op, generic.structure.inputs);
        let results = self.body.results(op).enumerate();
        let used: Vec<_> =
            results.filter(|(_, result)| self.demands.contains_key(result)).collect();
        let mut axes: Vec<Axis> = generic.lengths.iter().map(|&it| self.fresh_axis(it)).collect();
        let (place, demand) = match used[..] {
            [] if !generic.is_pinned => return,
            [(number, result)] if self.fuses_generic(block, generic, result) => {
                let (place, demand) = self.settle(block, op, result, true);
                let index = place.iter().flat_map(|place| &place.index);
                for (expr, &axis) in generic.structure.maps[inputs + number].iter().zip(index) {
                    if let AffineExpr::Dim(number) = *expr {
                        axes[number as usize] = axis;
                    }
                }
                (place, demand)
            }
            _ => {
                used.iter().for_each(|&(_, result)| self.fates[result] = Fate::Stored);
                (Some(self.root_place(block, op, &[])), self.own_demand(None))
            }
        };
        if !generic.reductions.is_empty() {
            self.reducing.extend(place.as_ref().map(|place| place.root));
        }
        for operand in generic.read_operands() {
            let map = &generic.structure.maps[operand];
            let is_inside = operand < inputs && !generic.reductions.is_empty();
            let loops = generic
                .parallel
                .iter()
                .chain(&generic.reductions[..if is_inside { generic.reductions.len() } else { 0 }]);
            let mut loops = loops.filter(|&&number| generic.lengths[number] != Size::Fixed(1));
            let is_once = loops.all(|&number| map.contains(&AffineExpr::Dim(number as u32)));
            let mut place = place.clone().filter(|_| is_once);
            if let Some(place) = &mut place {
                place.scope = if is_inside { generic.op } else { place.scope };
                place.is_plain &= !is_inside;
                place.index.clear();
                for expr in map {
                    place.index.push(match *expr {
                        AffineExpr::Dim(number) => axes[number as usize],
                        AffineExpr::Constant(0) => ZERO,
                        _ => {
                            place.is_plain = false;
                            self.fresh_axis(Size::Fixed(0))
                        }
                    });
                }
            }
            self.read(generic.operands[operand], place, &demand);
        }
        generic.captured.iter().for_each(|&tensor| self.read(tensor, None, &demand));
    }

    fn fuses_generic(&mut self, block: Block, generic: &Generic, result: Value) -> bool {
        if generic.is_pinned || !self.may_fuse(result) {
            return false;
        }
        let Some(place) = self.demands[&result].place.as_ref().filter(|it| it.block == block)
        else {
            return generic.is_free
                && !transposes(generic)
                && self.graph.sources(result).len() <= 1;
        };
        if generic.reductions.is_empty() {
            return true;
        }
        self.candidates.push(result);
        place.is_plain && place.scope == place.root && !self.reducing.contains(&place.root)
    }

    /// For each reduction that its nest had no room for, the tensor after it to store instead: the
    /// last of the narrowest. A convolution is then stored after its rescale, not before.
    fn cuts(&self) -> FxHashSet<Value> {
        let width = |tensor: Value| {
            let element = Structure::shape(self.ctx, self.body.ty(tensor)).1;
            self.ctx.bit_width(element).unwrap_or(u64::BITS)
        };
        let is_elementwise = |&tensor: &Value| match self.graph.node(tensor) {
            _ if self.fates[tensor] != Fate::Fused => false,
            Node::Computed(generic, _) => generic.reductions.is_empty(),
            Node::Reshaped { source, .. } => {
                let long = |it| self.graph.sizes(it).iter().filter(|&&size| size != Size::Fixed(1));
                long(tensor).eq(long(*source))
            }
            _ => false,
        };
        let (mut taken, mut cuts) = (FxHashSet::default(), FxHashSet::default());
        for &reduction in &self.candidates {
            let (mut last, mut best) = (reduction, reduction);
            while let Some(next) = self.demands[&last].user.filter(is_elementwise)
                && taken.insert(next)
            {
                last = next;
                best = if width(next) <= width(best) { next } else { best };
            }
            if self.fates[reduction] == Fate::Stored && best != reduction {
                cuts.insert(best);
            }
        }
        cuts
    }
}

/// Whether the op reads across the rows of an operand, which is too slow to repeat.
fn transposes(generic: &Generic) -> bool {
    let innermost = |operand: usize| {
        let is_long = |expr: &&AffineExpr| matches!(**expr, AffineExpr::Dim(it) if generic.lengths[it as usize] != Size::Fixed(1));
        generic.structure.maps[operand].iter().rfind(is_long)
    };
    let along = innermost(generic.structure.inputs);
    generic.read_operands().any(|operand| {
        let has_it = along.is_some_and(|along| generic.structure.maps[operand].contains(along));
        has_it && innermost(operand) != along
    })
}
