//! The loop nests that fill buffers.

use plainc_ir::ops::memref;
use plainc_ir::{Block, Op, Type, Value, key};

use super::Lowering;
use super::index::Index;
use super::memory::Stored;
use crate::Outcome;
use crate::build::{Build, Size};
use crate::fusion::Fate;
use crate::graph::{Generic, Node, Window, count};
use crate::loops::Loops;

/// The most elements of a `tensor.empty` that is cleared, whatever its type.
const CLEARED_ELEMENTS: i64 = 1024;

impl<'a> Lowering<'a> {
    /// Starts a nest with a loop for each of `lengths`. Gives the block outside it, and its counters.
    fn begin(&mut self, lengths: impl Iterator<Item = Size>) -> (Block, Loops, Vec<Index>) {
        let (outside, mut loops) = (self.at.block, Loops::carrying(Vec::new()));
        self.nest = Default::default();
        self.nest.outside = Some(outside);
        let index = lengths.map(|length| self.open(&mut loops, length)).collect();
        (outside, loops, index)
    }

    /// Ends a nest that writes `outputs`. `kind` names it if none of its ops does.
    fn finish(&mut self, loops: Loops, kind: &str, outputs: &[Value]) {
        let (has_loops, innermost) = (!loops.is_empty(), self.at.block);
        loops.close(&mut self.at, Vec::new());
        let nest = self.at.body.ops(self.at.block).last().copied().filter(|_| has_loops);
        self.describe(nest, innermost, kind, outputs);
    }

    fn store(&mut self, value: Value, memref: Value, index: &[Index]) {
        let index = self.index_values(index);
        self.at.op(memref::STORE).operands(&[value, memref]).operands(&index).build();
    }

    /// Stores a structured op's outputs: its results that are used, or its memrefs.
    pub(super) fn store_generic(&mut self, generic: &'a Generic) -> Outcome {
        let (outside, loops, counters) =
            self.begin(generic.parallel.iter().map(|&number| generic.lengths[number]));
        let mut point = vec![Index::default(); generic.lengths.len()];
        generic.parallel.iter().zip(counters).for_each(|(&number, it)| point[number] = it);
        let (mut results, mut outputs) = (self.at.body.results(generic.op), Vec::new());
        for (operand, value) in
            (generic.structure.inputs..).zip(self.outputs(generic, point.clone()))
        {
            let map = &generic.structure.maps[operand];
            let index: Vec<Index> = map.iter().map(|expr| self.apply(expr, &point)).collect();
            match results.next() {
                Some(result) if self.fates[result] == Fate::Stored => {
                    let stored = self.store_result(outside, result, value, &index)?;
                    self.bind(result, stored);
                    outputs.push(result);
                }
                Some(_) => {}
                None => {
                    self.store(value, generic.operands[operand], &index);
                    outputs.push(generic.operands[operand]);
                }
            }
        }
        self.finish(loops, "copy", &outputs);
        Ok(())
    }

    /// A buffer with the elements of a tensor that is not stored yet.
    pub(super) fn materialise(&mut self, tensor: Value) -> Outcome<Stored> {
        let graph = self.graph;
        let kind = match graph.node(tensor) {
            Node::Empty if !self.needs_clearing(tensor) => return self.allocate(tensor),
            Node::Empty | Node::Splat(_) => "fill",
            Node::Padded { .. } => "pad",
            _ => "slice",
        };
        let (outside, loops, index) = self.begin(graph.sizes(tensor).iter().copied());
        let value = self.compute(tensor, &index);
        let stored = self.store_result(outside, tensor, value, &index)?;
        self.finish(loops, kind, &[tensor]);
        Ok(stored)
    }

    /// A program may read the elements that it never set, and ignore them. C compilers warn of that
    /// in small arrays, and a `bool` must be 0 or 1.
    fn needs_clearing(&self, empty: Value) -> bool {
        let (ctx, body) = (self.at.ctx, &*self.at.body);
        let is_small = count(self.graph.sizes(empty)).is_some_and(|it| it <= CLEARED_ELEMENTS);
        let is_overwritten = |op| body.attr(op, key::PLAINC_OVERWRITTEN).is_some();
        (is_small || ctx.shape(body.ty(empty)).is_some_and(|shape| shape.1 == Type::I1))
            && !body.defining_op(empty).is_some_and(is_overwritten)
    }

    /// Chooses the buffer for `result`, once all that the nest reads is known, and stores `value`
    /// at `index`. It takes a buffer that is read for the last time, and only at that element.
    fn store_result(
        &mut self,
        outside: Block,
        result: Value,
        value: Value,
        index: &[Index],
    ) -> Outcome<Stored> {
        let (graph, element) = (self.graph, self.at.ty(value));
        let sizes = graph.sizes(result);
        let position = Index::position(index, sizes);
        let is_same_element = |source: Value, at: &[Index]| match &position {
            Some(_) => {
                count(graph.sizes(source)) == count(sizes)
                    && Index::position(at, graph.sizes(source)) == position
            }
            None => graph.sizes(source) == sizes && at == index,
        };
        let loads =
            || self.nest.loads.iter().filter_map(|load| Some((load, self.buffer_of(load.source)?)));
        let reusable = loads().find(|&(load, buffer)| {
            self.is_spent(buffer)
                && self.at.ctx.shape(self.at.ty(load.source)).is_some_and(|it| it.1 == element)
                && loads().all(|(other, its)| {
                    its != buffer || is_same_element(other.source, &other.index)
                })
        });
        let reusable = reusable.map(|(load, _)| (load.source, load.index.clone()));
        let inside = std::mem::replace(&mut self.at.block, outside);
        let (target, index, stored) = match reusable.filter(|_| self.options.optimise) {
            Some((source, index)) => {
                let old = self.hold(source);
                let is_same = graph.sizes(source) == sizes;
                (old.memref, index, if is_same { old } else { self.reshaped(old, result) })
            }
            None => {
                let new = self.allocate(result)?;
                (new.memref, index.to_vec(), new)
            }
        };
        self.at.block = inside;
        self.store(value, target, &index);
        Ok(stored)
    }

    /// `whole` with `part` in place of a slice.
    pub(super) fn insert(&mut self, part: Value, whole: Value, window: &Window) -> Outcome<Stored> {
        let target = self.writable(whole)?;
        if matches!(self.graph.node(part), Node::Empty) {
            return Ok(target);
        }
        let start = self.at.body.ops(self.at.block).len();
        if self.store_slice(part, whole, target, window) {
            return Ok(target);
        }
        // The part is made from other elements of the whole, so it must be complete first.
        self.at.body.ops_mut(self.at.block).truncate(start);
        let temporary = self.allocate(part)?;
        let (_, loops, index) = self.begin(self.graph.sizes(part).iter().copied());
        let value = self.element(part, &index);
        self.store(value, temporary.memref, &index);
        self.finish(loops, "slice", &[part]);
        self.store_slice(temporary.memref, whole, target, window);
        self.release(temporary);
        Ok(target)
    }

    /// Stores `part` in a slice of `target`, which has the shape of `whole`. Says whether that
    /// reads no element of `target` but the one that it is about to write.
    fn store_slice(&mut self, part: Value, whole: Value, target: Stored, window: &Window) -> bool {
        let (_, loops, index) = self.begin(window.kept.iter().map(|&it| window.slice.sizes[it]));
        let (value, place) = (self.element(part, &index), self.through(window, &index));
        let (memref, index) = self.address(target.memref, window, &index);
        self.store(value, memref, &index);
        self.finish(loops, "insert", &[part]);
        let mut own =
            self.nest.loads.iter().filter(|it| self.buffer_of(it.source) == target.buffer);
        own.all(|load| {
            load.index == place && self.graph.sizes(load.source) == self.graph.sizes(whole)
        })
    }

    /// The tensor of a `tensor.from_elements`.
    pub(super) fn list(&mut self, tensor: Value, op: Op) -> Outcome<Stored> {
        let elements = self.at.body.operands(op).to_vec();
        let (stored, shape) = (self.allocate(tensor)?, self.at.shape(tensor).0);
        for (mut position, value) in (0..).zip(elements) {
            let mut index = vec![Index::default(); shape.len()];
            for (index, &size) in index.iter_mut().zip(shape).rev() {
                *index = Size::Fixed(position % size).into();
                position /= size;
            }
            self.store(value, stored.memref, &index);
        }
        Ok(stored)
    }
}
