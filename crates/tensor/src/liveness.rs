//! Where each stored tensor is read for the last time.

use plainc_ir::{Block, Body, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::fusion::{Fate, Fates};
use crate::graph::{Graph, Node};

#[derive(Default)]
pub(crate) struct Liveness {
    /// For each op, the tensors that it or its regions read and no later op of its block does.
    pub(crate) last_uses: FxHashMap<Op, Vec<Value>>,
    /// For each block, the tensors from outside it that it reads.
    pub(crate) captured: FxHashMap<Block, Vec<Value>>,
    /// The stored tensors that nothing reads.
    pub(crate) unread: FxHashSet<Value>,
}

struct Walk<'a> {
    body: &'a Body,
    graph: &'a Graph,
    fates: &'a Fates,
    found: Liveness,
}

impl Liveness {
    pub(crate) fn new(body: &Body, graph: &Graph, fates: &Fates) -> Self {
        let mut walk = Walk { body, graph, fates, found: Self::default() };
        body.blocks(Body::ROOT).iter().for_each(|&block| _ = walk.block(block));
        walk.found
    }
}

impl Walk<'_> {
    /// Gives the tensors that `block` captures.
    fn block(&mut self, block: Block) -> Vec<Value> {
        let (mut live, mut seen) = (FxHashSet::default(), Vec::new());
        for &op in self.body.ops(block).iter().rev() {
            self.define(self.body.results(op), &mut live);
            let mut reads = self.reads(op);
            reads.retain(|&tensor| live.insert(tensor));
            if !reads.is_empty() {
                seen.extend(&reads);
                self.found.last_uses.insert(op, reads);
            }
        }
        self.define(self.body.args(block).iter().copied(), &mut live);
        seen.retain(|tensor| live.contains(tensor));
        self.found.captured.insert(block, seen.clone());
        seen
    }

    fn define(&mut self, values: impl Iterator<Item = Value>, live: &mut FxHashSet<Value>) {
        let stored = values.filter(|&it| self.fates[it] == Fate::Stored && self.graph.has(it));
        self.found.unread.extend(stored.filter(|tensor| !live.remove(tensor)));
    }

    /// The stored tensors that `op` reads, itself or through those that are fused into it.
    fn reads(&mut self, op: Op) -> Vec<Value> {
        let (body, graph) = (self.body, self.graph);
        if !runs(body, graph, self.fates, op) {
            return Vec::new();
        }
        let result = body.results(op).next().filter(|&result| graph.has(result));
        let mut pending: Vec<Value> = match (graph.generics.get(&op), result) {
            (Some(generic), _) => generic.sources().collect(),
            (_, Some(result)) if !graph.node(result).is_opaque() => match *graph.node(result) {
                Node::Updated(whole) => vec![whole],
                Node::Inserted { part, whole, .. } => vec![part, whole],
                _ => graph.sources(result).to_vec(),
            },
            _ => {
                let blocks = body.regions(op).iter().flat_map(|&region| body.blocks(region));
                blocks.flat_map(|&block| self.block(block)).chain(body.inputs(op)).collect()
            }
        };
        let (mut stored, mut fused) = (Vec::new(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            match self.fates[value] {
                _ if !graph.has(value) => {}
                Fate::Fused if fused.insert(value) => pending.extend(graph.sources(value)),
                Fate::Stored => stored.push(value),
                _ => {}
            }
        }
        stored
    }
}

/// Whether `op` leaves any code where it stands.
pub(crate) fn runs(body: &Body, graph: &Graph, fates: &Fates, op: Op) -> bool {
    let mut results = body.results(op);
    match graph.generics.get(&op) {
        Some(generic) => generic.is_pinned || results.any(|it| fates[it] == Fate::Stored),
        None => results.next().is_none_or(|it| !graph.has(it) || fates[it] == Fate::Stored),
    }
}
