//! Regions of several blocks.

use plainc_ir::graph::Cfg;
use plainc_ir::{Block, Body, Context, Effect, Op, Region, Value};
use rustc_hash::FxHashMap;

use crate::is_tensor;
use crate::renames::Renames;

/// Makes each tensor that `region` defines reach its other blocks as an argument, so that every
/// block owns the tensors that it uses. Leaves the blocks that can be reached, dominators first.
pub(super) fn pass_tensors_along_edges(
    ctx: &Context,
    body: &mut Body,
    region: Region,
    renames: &Renames,
) {
    let cfg = Cfg::new(body, region);
    *body.blocks_mut(region) = cfg.blocks().to_vec();
    let homes = homes(ctx, body, region);
    if homes.is_empty() {
        return;
    }
    let mut arguments: FxHashMap<(Block, Value), Value> = FxHashMap::default();
    let mut in_block = |body: &mut Body, pending: &mut Vec<_>, block: Block, value: Value| {
        if homes.get(&value).is_none_or(|&home| home == block) {
            return value;
        }
        *arguments.entry((block, value)).or_insert_with(|| {
            let argument = body.add_arg(block, body.ty(value));
            body.inherit_hint(argument, value);
            pending.push((block, value, body.args(block).len() - 1));
            argument
        })
    };
    let mut pending = Vec::new();
    for &block in cfg.blocks() {
        for op in ops_within(body, block) {
            let inputs: Vec<Value> = body.inputs(op).map(|it| renames.resolve(it)).collect();
            let local = |&input| in_block(body, &mut pending, block, input);
            let mut local = inputs.iter().map(local).collect::<Vec<_>>().into_iter();
            body.map_inputs(op, |input| local.next().unwrap_or(input));
        }
    }
    let mut next = 0;
    while let Some(&(block, value, position)) = pending.get(next) {
        next += 1;
        let predecessors = cfg.node(block).map_or(&[][..], |node| cfg.predecessors(node));
        for from in predecessors.iter().map(|&node| cfg.block(node)) {
            let passed = in_block(body, &mut pending, from, value);
            let Some(branch) = body.terminator(from) else { continue };
            let edges = body.edges_mut(branch).iter_mut();
            let edges = edges.filter(|edge| edge.target == block && edge.args.len() == position);
            edges.for_each(|edge| edge.args.push(passed));
        }
    }
}

/// The block that defines each tensor of `region`. Parameters and constants are left out, since
/// they outlive every block.
fn homes(ctx: &Context, body: &Body, region: Region) -> FxHashMap<Value, Block> {
    let mut homes = FxHashMap::default();
    for &block in body.blocks(region) {
        let args = if block == body.entry() { &[] } else { body.args(block) };
        let ops = body.ops(block).iter().filter(|&&op| body.kind(op).effect() != Effect::Constant);
        let values = args.iter().copied().chain(ops.flat_map(|&op| body.results(op)));
        homes.extend(values.filter(|&it| is_tensor(ctx, body.ty(it))).map(|it| (it, block)));
    }
    homes
}

fn ops_within(body: &Body, block: Block) -> Vec<Op> {
    let mut ops = body.ops(block).to_vec();
    for &region in body.ops(block).iter().flat_map(|&op| body.regions(op)) {
        body.walk(region, &mut |op| ops.push(op));
    }
    ops
}
