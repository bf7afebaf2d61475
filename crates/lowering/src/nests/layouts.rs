//! Stores the channels of a model's temporary buffers last, where its source has them first.
//!
//! Channels are many and lie in whole vectors, where rows are often short and windows cross them.
//! A dimension holds channels if its subscript also picks weights, or is the subscript of another
//! such dimension. Only a buffer that layers alone read and write can change, since nothing else
//! sees its order.

use petgraph::unionfind::UnionFind;
use plainc_ir::ops::{memref, scf};
use plainc_ir::types::builtin::MemRef;
use plainc_ir::{Body, Context, Effect, Op, OpKind, Value, key};
use rustc_hash::{FxHashMap, FxHashSet};

/// Fewer channels than this fill no vector, so they stay first if the rows are longer.
const LEAST_CHANNELS: i64 = 8;

/// A load or a store in a layer.
struct Access {
    op: Op,
    layer: Op,
    /// The position of the memref among the operands. The subscripts follow it.
    position: usize,
}

impl Access {
    fn parts<'b>(&self, body: &'b Body) -> (Value, &'b [Value]) {
        let operands = body.operands(self.op);
        (operands[self.position], &operands[self.position + 1..])
    }
}

pub(super) fn choose(ctx: &Context, body: &mut Body) {
    let accesses = accesses(body);
    if accesses.is_empty() {
        return;
    }
    let mut moved = channel_dimensions(body, &accesses);
    let mut uses = body.use_counts();
    accesses.iter().for_each(|access| uses[access.parts(body).0] -= 1);
    body.walk(Body::ROOT, &mut |op| {
        if body.kind(op) == memref::DEALLOC {
            uses[body.operands(op)[0]] -= 1;
        }
    });
    moved.retain(|&buffer, &mut dimension| {
        let is_own = uses[buffer] == 0 && is_made_by(body, buffer, memref::ALLOC);
        let ty = channels_last(ctx, body, buffer, dimension).filter(|_| is_own);
        ty.map(|ty| body.set_type(buffer, ctx.intern(ty))).is_some()
    });
    let mut noted = FxHashSet::default();
    for access in &accesses {
        let (buffer, subscripts) = access.parts(body);
        let Some(&dimension) = moved.get(&buffer) else { continue };
        if body.kind(access.op) == memref::STORE && is_only_effect(body, access) {
            sink_loop(body, access.layer, subscripts[dimension]);
        }
        body.operands_mut(access.op)[access.position + 1 + dimension..].rotate_left(1);
        let shapes = body.attr(access.layer, key::PLAINC_COMMENT).and_then(|it| ctx.as_str(it));
        if let Some(shapes) = shapes.filter(|_| noted.insert(access.layer)) {
            let comment = format!("{shapes}\nBetween layers, channels are stored last.");
            body.set_attr(access.layer, key::PLAINC_COMMENT, ctx.string_attr(comment));
        }
    }
}

fn is_made_by(body: &Body, value: Value, kind: OpKind) -> bool {
    body.defining_op(value).is_some_and(|op| body.kind(op) == kind)
}

fn accesses(body: &Body) -> Vec<Access> {
    let mut found = Vec::new();
    body.walk(Body::ROOT, &mut |layer| {
        for &region in
            body.regions(layer).iter().filter(|_| body.attr(layer, key::PLAINC_LAYER).is_some())
        {
            body.walk(region, &mut |op| match body.kind(op) {
                memref::LOAD => found.push(Access { op, layer, position: 0 }),
                memref::STORE => found.push(Access { op, layer, position: 1 }),
                _ => {}
            });
        }
    });
    // One layer may be inside another.
    let mut seen = FxHashSet::default();
    found.retain(|access| seen.insert(access.op));
    found
}

/// For each memref that has just one dimension of channels, that dimension.
fn channel_dimensions(body: &Body, accesses: &[Access]) -> FxHashMap<Value, usize> {
    // The sets hold counters, and after them the dimensions of memrefs. The first holds channels.
    let (mut sets, mut members) = (UnionFind::<usize>::new(1), FxHashMap::default());
    for access in accesses {
        let (memref, subscripts) = access.parts(body);
        let is_counter = |it: &(usize, &Value)| body.defining_op(*it.1).is_none();
        let is_weights = subscripts.len() > 2 && is_made_by(body, memref, memref::GET_GLOBAL);
        for (dimension, &counter) in subscripts.iter().enumerate().filter(is_counter) {
            let mut member = |key| *members.entry(key).or_insert_with(|| sets.new_set());
            let other = if is_weights { 0 } else { member((memref, Some(dimension))) };
            let counter = member((counter, None));
            sets.union(counter, other);
        }
    }
    let mut found = FxHashMap::<Value, Option<usize>>::default();
    for (&(memref, dimension), &member) in &members {
        if dimension.is_some() && sets.equiv(member, 0) {
            found.entry(memref).and_modify(|it| *it = None).or_insert(dimension);
        }
    }
    found.into_iter().filter_map(|(memref, dimension)| Some((memref, dimension?))).collect()
}

/// The type of `buffer` with its `dimension` last, if that is better.
fn channels_last(ctx: &Context, body: &Body, buffer: Value, dimension: usize) -> Option<MemRef> {
    let ty = ctx.get::<MemRef>(body.ty(buffer)).filter(|ty| ty.layout.is_none())?;
    let mut shape = ty.shape.clone()?;
    let (channels, row) = (shape[dimension], *shape[dimension + 1..].iter().rfind(|&&it| it != 1)?);
    shape[dimension..].rotate_left(1);
    (channels >= LEAST_CHANNELS.min(row).max(2)).then_some(MemRef { shape: Some(shape), ..*ty })
}

/// Whether the layer of `store` does nothing else whose order could be seen.
fn is_only_effect(body: &Body, store: &Access) -> bool {
    let mut is_only = true;
    body.walk(body.regions(store.layer)[0], &mut |op| {
        let is_idle = body.kind(op).effect() != Effect::Write || !body.regions(op).is_empty();
        is_only &= is_idle || op == store.op;
    });
    is_only
}

/// Makes the loop of `counter` the innermost of those over the output of `layer`.
fn sink_loop(body: &mut Body, layer: Op, counter: Value) {
    let is_parallel = |body: &Body, op| body.kind(op) == scf::FOR && body.results(op).len() == 0;
    let block_of = |body: &Body, op| body.blocks(body.regions(op)[0])[0];
    let mut outer = layer;
    while is_parallel(body, outer)
        && let [inner, _] = *body.ops(block_of(body, outer))
        && is_parallel(body, inner)
    {
        let [around, inside] = [outer, inner].map(|op| block_of(body, op));
        if body.args(around) == [counter] {
            let (bounds, other) =
                ([inner, outer].map(|op| body.operands(op).to_vec()), body.args(inside)[0]);
            body.set_operands(outer, &bounds[0]);
            body.set_operands(inner, &bounds[1]);
            body.set_args(around, &[other]);
            body.set_args(inside, &[counter]);
        }
        outer = inner;
    }
}
