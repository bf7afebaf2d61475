//! The sizes of tensors that pass into and out of regions.

use plainc_ir::ops::{Dialect, arith, scf, tensor};
use plainc_ir::{Block, Body, Context, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Survey;
use crate::build::{Build, Size};
use crate::graph::{Node, count};
use crate::loops::yielded;
use crate::{Outcome, is_tensor};

impl Survey<'_> {
    /// An op with regions that are not those of a structured op.
    pub(super) fn control(&mut self, op: Op) -> Outcome {
        let body = &*self.at.body;
        let (regions, results): (_, Vec<Value>) =
            (body.regions(op).to_vec(), body.results(op).collect());
        let entries: Vec<Block> =
            regions.iter().flat_map(|&it| body.blocks(it).first().copied()).collect();
        match body.kind(op) {
            scf::FOR => {
                let args = body.args(entries[0])[1..].to_vec();
                self.carry(op, &args)?;
                self.block(entries[0])?;
                results
                    .iter()
                    .zip(args)
                    .try_for_each(|(&result, arg)| self.inherit(result, arg))?;
            }
            scf::WHILE => {
                let [before, after] = [0, 1].map(|it| body.args(entries[it]).to_vec());
                self.carry(op, &before)?;
                self.block(entries[0])?;
                let forwarded = yielded(self.at.body, entries[0])[1..].to_vec();
                let carried = before.iter().filter(|&&arg| self.graph.is_carried(arg));
                let outer: FxHashSet<Size> =
                    carried.flat_map(|&it| self.graph.sizes(it)).copied().collect();
                for ((&result, arg), value) in results.iter().zip(after).zip(forwarded) {
                    let is_known = |size: &Size| size.fixed().is_some() || outer.contains(size);
                    if self.is_tensor(arg) && self.graph.sizes(value).iter().all(is_known) {
                        self.pass(arg, value)?;
                    }
                    self.inherit(result, arg)?;
                }
                self.block(entries[1])?;
            }
            kind => {
                regions.iter().try_for_each(|&region| self.region(region))?;
                let body = &*self.at.body;
                let is_branch = matches!(kind, scf::IF | scf::INDEX_SWITCH | scf::EXECUTE_REGION)
                    || kind.dialect() == Dialect::MemRef;
                if !is_branch
                    && body.inputs(op).chain(body.results(op)).any(|it| self.is_tensor(it))
                {
                    return self.refuse("cannot take or give a tensor");
                }
                let has_graph = regions.iter().any(|&region| body.blocks(region).len() > 1);
                let ends: Vec<_> =
                    entries.iter().map(|&block| yielded(body, block).to_vec()).collect();
                if !has_graph && ends.iter().all(|values| values.len() == results.len()) {
                    for (number, &result) in results.iter().enumerate() {
                        self.join(result, ends.iter().map(|values| values[number]).collect())?;
                    }
                }
            }
        }
        self.at.keep(op);
        results.into_iter().try_for_each(|result| self.define_opaque(result, Node::Given))
    }

    /// `target` always has the sizes of `source`.
    fn pass(&mut self, target: Value, source: Value) -> Outcome {
        if !self.is_ranked(target) || !self.is_ranked(source) {
            return Ok(());
        }
        self.define(target, self.graph.sizes(source).to_vec(), Node::Carried)
    }

    fn inherit(&mut self, result: Value, arg: Value) -> Outcome {
        if self.graph.is_carried(arg) { self.pass(result, arg) } else { Ok(()) }
    }

    /// Records those of a loop's arguments that keep the sizes of their initial values.
    fn carry(&mut self, op: Op, args: &[Value]) -> Outcome {
        let operands = self.at.body.operands(op);
        let initial = operands[operands.len() - args.len()..].to_vec();
        for (number, (&arg, initial)) in args.iter().zip(initial).enumerate() {
            let (ctx, body) = (self.at.ctx, &*self.at.body);
            if self.is_tensor(arg)
                && (ctx.element_count(body.ty(arg)).is_some()
                    || self.origins.keeps(ctx, body, op, number))
            {
                self.pass(arg, initial)?;
            }
        }
        Ok(())
    }

    /// Records the result of a branch, if its sizes are known before the branch is taken.
    fn join(&mut self, result: Value, values: Vec<Value>) -> Outcome {
        if !self.is_tensor(result) || !values.iter().all(|&value| self.is_ranked(value)) {
            return Ok(());
        }
        if self.at.ctx.element_count(self.at.ty(result)).is_some() {
            let sizes = self.at.sizes(result);
            return self.define(result, sizes, Node::Carried);
        }
        let sizes = self.graph.sizes(values[0]);
        // A size that two regions both have is defined outside them.
        let is_known = values.len() > 1 || count(sizes).is_some();
        let agree = values.iter().all(|&value| self.graph.sizes(value) == sizes);
        if is_known && agree { self.pass(result, values[0]) } else { Ok(()) }
    }
}

/// For tensors inside loops, the earliest value that is sure to have the same sizes.
#[derive(Default)]
pub(super) struct Origins {
    origins: FxHashMap<Value, Value>,
    traced: FxHashSet<Region>,
}

impl Origins {
    /// Whether each iteration of the loop `op` leaves the sizes of a carried tensor as they were.
    fn keeps(&mut self, ctx: &Context, body: &Body, op: Op, number: usize) -> bool {
        body.regions(op).iter().for_each(|&region| self.trace(ctx, body, region));
        let entry = |index: usize| body.blocks(body.regions(op)[index])[0];
        let (first, last) = (entry(0), entry(body.regions(op).len() - 1));
        let next = self.of(yielded(body, last)[number]);
        if body.kind(op) == scf::FOR {
            return next == body.args(first)[1 + number];
        }
        let forwarded = body.args(last).iter().position(|&arg| arg == next);
        forwarded
            .is_some_and(|it| self.of(yielded(body, first)[1 + it]) == body.args(first)[number])
    }

    fn of(&self, value: Value) -> Value {
        self.origins.get(&value).copied().unwrap_or(value)
    }

    fn trace(&mut self, ctx: &Context, body: &Body, region: Region) {
        if !self.traced.insert(region) {
            return;
        }
        for &op in body.blocks(region).iter().flat_map(|&block| body.ops(block)) {
            for (number, result) in body.results(op).enumerate() {
                if is_tensor(ctx, body.ty(result))
                    && let Some(source) = self.source(ctx, body, op, number)
                {
                    self.origins.insert(result, self.of(source));
                }
            }
        }
    }

    /// A value that has the sizes of a result of `op`.
    fn source(&mut self, ctx: &Context, body: &Body, op: Op, number: usize) -> Option<Value> {
        let (kind, operands) = (body.kind(op), body.operands(op));
        let destination =
            || operands.get(operands.len().checked_sub(body.results(op).len())? + number);
        match kind {
            tensor::INSERT | tensor::INSERT_SLICE | tensor::SCATTER => operands.get(1).copied(),
            tensor::CAST => operands.first().copied(),
            scf::FOR => destination().copied().filter(|_| self.keeps(ctx, body, op, number)),
            scf::FORALL => destination().copied(),
            scf::IF | scf::INDEX_SWITCH => {
                body.regions(op).iter().for_each(|&region| self.trace(ctx, body, region));
                let origin = |&region| self.of(yielded(body, body.blocks(region)[0])[number]);
                let mut origins = body.regions(op).iter().map(origin);
                origins.next().filter(|&first| origins.all(|other| other == first))
            }
            arith::SELECT => None,
            _ => match kind.dialect() {
                Dialect::Linalg if !body.regions(op).is_empty() => destination().copied(),
                Dialect::Arith | Dialect::Math | Dialect::Vector => {
                    operands.iter().copied().find(|&operand| is_tensor(ctx, body.ty(operand)))
                }
                _ => None,
            },
        }
    }
}
