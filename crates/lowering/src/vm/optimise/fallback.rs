//! Moves the source's loops to a function of their own, for when a kernel's guard fails. So an
//! error comes at the same point as it would have, and after the same stores.

use plainc_ir::ops::vm;
use plainc_ir::{Block, Body, Context, Cursor, Edge, Op, Value};
use rustc_hash::FxHashMap;

use super::buffers::Buffers;
use super::locals::keep_in_locals;
use super::plan::Plan;

/// The body of a `vm.func` that gives the results of a nest, and the values that it takes.
pub(super) struct Fallback {
    pub(super) body: Body,
    pub(super) arguments: Vec<Value>,
}

/// Copies the loops of `plan`, and the allocations that only they use, out of `source`.
pub(super) fn fallback(ctx: &Context, source: &Body, plan: &Plan) -> Fallback {
    let mut body = Body::with_params(&[]);
    let (values, blocks, arguments) = Default::default();
    let at = Cursor { ctx, block: body.entry(), body: &mut body, loc: plan.nest.loc };
    let mut copier = Copier { at, source, values, blocks, arguments };
    let site = &plan.site;
    for &block in &site.blocks {
        let copy = copier.at.body.append_block(Body::ROOT, &[]);
        for &argument in source.args(block) {
            let value = copier.at.body.add_arg(copy, source.ty(argument));
            copier.define(argument, value);
        }
        copier.blocks.insert(block, copy);
    }
    let (entry, exit) = (copier.at.block, copier.at.body.append_block(Body::ROOT, &[]));
    plan.temporaries.iter().for_each(|&op| copier.op(op, entry, exit));
    let first = copier.edge(site.entry.get(source), exit);
    for &block in &site.blocks {
        source.ops(block).iter().for_each(|&op| copier.op(op, copier.blocks[&block], exit));
    }
    let results: Vec<Value> = site.results.iter().map(|&it| copier.value(it)).collect();
    copier.at.op(vm::BR).edge(first.target, &first.args).build();
    copier.at.block = exit;
    copier.at.op(vm::RETURN).operands(&results).build();
    let (arguments, loops) = (copier.arguments, body.blocks(Body::ROOT)[1..].to_vec());
    keep_in_locals(ctx, &mut body, &loops, &Buffers::default());
    Fallback { body, arguments }
}

struct Copier<'a> {
    /// At the end of the entry block.
    at: Cursor<'a>,
    source: &'a Body,
    values: FxHashMap<Value, Value>,
    blocks: FxHashMap<Block, Block>,
    arguments: Vec<Value>,
}

impl Copier<'_> {
    /// Copies `op` to the end of `block`. A branch out of the loops goes to `exit`.
    fn op(&mut self, op: Op, block: Block, exit: Block) {
        let mut spec = self.source.spec(op);
        spec.operands.iter_mut().for_each(|operand| *operand = self.value(*operand));
        spec.edges.iter_mut().for_each(|edge| *edge = self.edge(edge, exit));
        let copy = self.at.body.create_op(&spec);
        self.at.body.ops_mut(block).push(copy);
        for (result, value) in self.source.results(op).zip(self.at.body.results(copy)) {
            self.define(result, value);
        }
    }

    fn edge(&mut self, edge: &Edge, exit: Block) -> Edge {
        match self.blocks.get(&edge.target) {
            Some(&target) => {
                Edge { target, args: edge.args.iter().map(|&it| self.value(it)).collect() }
            }
            None => Edge { target: exit, args: Default::default() },
        }
    }

    /// The copy of `value`. One from outside becomes a parameter, unless it is a constant.
    fn value(&mut self, value: Value) -> Value {
        if let Some(&copy) = self.values.get(&value) {
            return copy;
        }
        let constant = self.source.fold(self.at.ctx, value).and(self.source.defining_op(value));
        let copy = match constant {
            Some(op) => {
                let copy = self.at.append(&self.source.spec(op));
                self.at.body.result(copy)
            }
            None => {
                self.arguments.push(value);
                self.at.body.add_arg(self.at.block, self.source.ty(value))
            }
        };
        self.define(value, copy);
        copy
    }

    fn define(&mut self, value: Value, copy: Value) {
        self.values.insert(value, copy);
        self.source.hint(value).into_iter().for_each(|hint| self.at.body.set_hint(copy, hint));
    }
}
