//! What each layer of an entry point computes and needs, for `--report`.

use plainc_ir::ops::{arith, memref, scf};
use plainc_ir::{Body, Context, Op, Type, key};
use rustc_hash::FxHashSet;

use super::Functions;
use crate::packing::Block;
use crate::upstream::Layer;

/// Notes on each layer of `body` how many products it sums, while its loops still show that.
pub(in crate::upstream) fn count_products(ctx: &Context, body: &mut Body) {
    if !body.all_attrs().iter().any(|&(name, _)| name == key::PLAINC_LAYER) {
        return;
    }
    let mut layers = Vec::new();
    body.walk(Body::ROOT, &mut |op| layers.extend(body.attr(op, key::PLAINC_LAYER).map(|_| op)));
    for layer in layers {
        let count = products(ctx, body, layer, false);
        body.set_attr(layer, key::PLAINC_PRODUCTS, ctx.int_attr(count, Type::I64));
    }
}

/// The products in `op` that are inside a reduction. A loop of unknown length counts once.
fn products(ctx: &Context, body: &Body, op: Op, is_reducing: bool) -> i64 {
    let constant = |index: usize| body.fold_int(ctx, body.operands(op)[index]);
    let (turns, is_reducing) = match body.kind(op) {
        arith::MULI | arith::MULF => {
            return (is_reducing && body.ty(body.result(op)) != Type::INDEX).into();
        }
        scf::FOR => {
            let turns = || constant(1)?.checked_sub(constant(0)?)?.checked_div(constant(2)?);
            (turns().unwrap_or(1).max(0), is_reducing || body.results(op).len() > 0)
        }
        _ => (1, is_reducing),
    };
    let blocks = body.regions(op).iter().flat_map(|&region| body.blocks(region));
    let inside = blocks.flat_map(|&block| body.ops(block));
    let counts = inside.map(|&inner| products(ctx, body, inner, is_reducing));
    counts.fold(0, i64::saturating_add).saturating_mul(turns)
}

impl Functions<'_> {
    /// The layers of `function`, whose buffers are `blocks` at `offsets`.
    pub(super) fn layers(&self, function: usize, blocks: &[Block], offsets: &[u64]) -> Vec<Layer> {
        let (ctx, body, flow) = (self.ctx, self.body(function), &self.flows[function]);
        let mut waiting: Vec<usize> = (0..blocks.len()).collect();
        waiting.sort_by_key(|&block| std::cmp::Reverse(blocks[block].first));
        let (mut layers, mut in_use) = (Vec::new(), Vec::new());
        for &op in &flow.ops {
            let text = |key| body.attr(op, key).and_then(|it| ctx.as_str(it));
            let Some(kind) = text(key::PLAINC_LAYER) else { continue };
            let (start, end) = flow.spans[op];
            while let Some(block) = waiting.pop_if(|block| blocks[*block].first <= end) {
                in_use.push(block);
            }
            in_use.retain(|&block| blocks[block].last >= start);
            let spans = in_use.iter().map(|&it| (offsets[it], offsets[it] + blocks[it].size));
            let callee = self.callee(function, op).map(|it| self.members[it].item.symbol(ctx));
            let products = body.attr(op, key::PLAINC_PRODUCTS).and_then(|it| ctx.as_int(it));
            layers.push(Layer {
                name: callee.unwrap_or(kind).into(),
                shapes: text(key::PLAINC_COMMENT).unwrap_or_default().into(),
                products: products.unwrap_or(0) as u64,
                weight_bytes: self.weight_bytes(function, &flow.ops[start..=end]),
                live_bytes: covered(spans.collect()),
            });
        }
        layers
    }

    /// The bytes of the globals that `ops` use.
    fn weight_bytes(&self, function: usize, ops: &[Op]) -> u64 {
        let (body, flow) = (self.body(function), &self.flows[function]);
        let roots = ops.iter().flat_map(|&op| body.operands(op)).map(|&it| flow.root(it));
        let is_global = |op| body.kind(op) == memref::GET_GLOBAL;
        let globals: FxHashSet<_> =
            roots.filter(|&root| body.defining_op(root).is_some_and(is_global)).collect();
        let bytes = |global| self.types.bytes(&*self.types.form(body.ty(global)).ok()?);
        globals.into_iter().filter_map(bytes).fold(0, u64::saturating_add)
    }
}

/// How many bytes lie in at least one of `spans`.
fn covered(mut spans: Vec<(u64, u64)>) -> u64 {
    spans.sort_unstable();
    let (mut total, mut reached) = (0, 0);
    for (start, end) in spans {
        total += end.saturating_sub(start.max(reached));
        reached = reached.max(end);
    }
    total
}
