//! Works out one element of a tensor, from the buffers that it comes down to.

use plainc_ir::ops::{arith, scf, tensor, ub};
use plainc_ir::{AffineExpr, Block, Value};
use rustc_hash::FxHashMap;

use super::Lowering;
use super::index::Index;
use crate::build::{Build, Size, Slice};
use crate::expand::loop_number;
use crate::fusion::Fate;
use crate::graph::{Generic, Node};
use crate::loops::{Loops, yielded};

/// What the nest that is being built has done so far.
#[derive(Default)]
pub(super) struct Nest<'a> {
    /// The elements at hand.
    known: FxHashMap<(Value, Vec<Index>), Value>,
    /// The keys of `known`, in order, to forget those of a region when it ends.
    learnt: Vec<(Value, Vec<Index>)>,
    /// The block that it will stand in.
    pub(super) outside: Option<Block>,
    pub(super) subviews: FxHashMap<(Value, Slice), Value>,
    pub(super) loads: Vec<Load>,
    pub(super) generics: Vec<&'a Generic>,
    stage: Stage,
}

/// What a nest reads an element for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    #[default]
    Plain,
    /// The value that a reduction starts from.
    Start,
    Reduction,
}

pub(super) struct Load {
    /// A stored tensor, or a memref.
    pub(super) source: Value,
    pub(super) index: Vec<Index>,
    pub(super) stage: Stage,
    pub(super) value: Value,
}

impl Lowering<'_> {
    /// The element at `index` of a tensor or a memref. A number is its own.
    pub(super) fn element(&mut self, source: Value, index: &[Index]) -> Value {
        if self.at.shape(source).1 == self.at.ty(source) {
            return source;
        }
        let key = (source, index.to_vec());
        if let Some(&known) = self.nest.known.get(&key) {
            return known;
        }
        let value = if self.graph.has(source) && self.fates[source] == Fate::Fused {
            self.compute(source, index)
        } else {
            let memref = if self.graph.has(source) { self.stored(source).memref } else { source };
            self.load(source, key.1.clone(), (memref, index))
        };
        self.nest.learnt.push(key.clone());
        self.nest.known.insert(key, value);
        value
    }

    /// Loads the element at `index` of `source`, which is at `address`.
    fn load(&mut self, source: Value, index: Vec<Index>, address: (Value, &[Index])) -> Value {
        let indices = self.index_values(address.1);
        let value = self.at.extract(address.0, &indices);
        self.nest.loads.push(Load { source, index, stage: self.nest.stage, value });
        value
    }

    /// The element at `index`, from the definition of `tensor`.
    pub(super) fn compute(&mut self, tensor: Value, index: &[Index]) -> Value {
        let graph = self.graph;
        match graph.node(tensor) {
            Node::Splat(value) => *value,
            Node::Reshaped { source, groups: Some(groups) } => {
                let sizes = graph.sizes(tensor);
                let mut inner = vec![Index::default(); groups.len()];
                for (inner, group) in inner.iter_mut().zip(groups) {
                    for dimension in group.clone() {
                        *inner = self.stepped(index[dimension].clone(), inner, sizes[dimension]);
                    }
                }
                self.element(*source, &inner)
            }
            Node::Sliced { source, window } => {
                let outer = self.through(window, index);
                if self.fates[*source] == Fate::Fused {
                    return self.element(*source, &outer);
                }
                let whole = self.stored(*source).memref;
                let (memref, inner) = self.address(whole, window, index);
                self.load(*source, outer, (memref, &inner))
            }
            Node::Padded { source, low, high, value } => {
                self.padded(*source, [low, high], *value, index)
            }
            Node::Computed(generic, number) => {
                let mut point = vec![Index::default(); generic.lengths.len()];
                let map = &generic.structure.maps[generic.structure.inputs + number];
                for (expr, index) in map.iter().zip(index) {
                    if let AffineExpr::Dim(number) = *expr {
                        point[number as usize] = index.clone();
                    }
                }
                self.outputs(generic, point)[*number]
            }
            _ => {
                let element = self.at.shape(tensor).1;
                self.at.op(ub::POISON).value(element)
            }
        }
    }

    /// Calls `build` for the inside of a region, whose elements are not at hand afterwards.
    fn within<T>(&mut self, stage: Stage, build: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, outer) =
            (self.nest.learnt.len(), std::mem::replace(&mut self.nest.stage, stage));
        let built = build(self);
        let Nest { known, learnt, stage, .. } = &mut self.nest;
        learnt.drain(mark..).for_each(|key| _ = known.remove(&key));
        *stage = outer;
        built
    }

    fn padded(
        &mut self,
        source: Value,
        [low, high]: [&[Size]; 2],
        value: Value,
        index: &[Index],
    ) -> Value {
        let (mut is_inside, mut inner) = (None, Vec::new());
        for (dimension, &size) in self.graph.sizes(source).iter().enumerate() {
            let start = Index::from(low[dimension]);
            let ends =
                [("sge", low, start.clone()), ("slt", high, start.clone().plus(&size.into(), 1))];
            let mut own = None;
            for (predicate, _, end) in ends.iter().filter(|end| end.1[dimension] != Size::Fixed(0))
            {
                let own = *own.get_or_insert_with(|| self.index_value(&index[dimension]));
                let end = self.index_value(end);
                let holds = self.at.compare_integers(predicate, own, end);
                is_inside =
                    Some(is_inside.map_or(holds, |it| self.at.binary(arith::ANDI, it, holds)));
            }
            inner.push(index[dimension].clone().plus(&start, -1));
        }
        let Some(is_inside) = is_inside else { return self.element(source, &inner) };
        let then = self.at.body.create_region();
        let block = self.at.body.append_block(then, &[]);
        let outer = std::mem::replace(&mut self.at.block, block);
        let element = self.within(self.nest.stage, |this| this.element(source, &inner));
        self.at.op(scf::YIELD).operands(&[element]).build();
        self.at.block = outer;
        let otherwise = self.at.region(&[], |at| _ = at.op(scf::YIELD).operands(&[value]).build());
        let ty = self.at.ty(value);
        self.at.op(scf::IF).operands(&[is_inside]).region(then).region(otherwise).value(ty)
    }

    /// Opens a loop from 0 to `length`, unless it would run just once. Gives its counter.
    pub(super) fn open(&mut self, loops: &mut Loops, length: Size) -> Index {
        if length == Size::Fixed(1) {
            return Index::default();
        }
        let bounds = [Size::Fixed(0), length, Size::Fixed(1)].map(|it| self.size_value(it));
        Size::Value(loops.open(&mut self.at, bounds)).into()
    }

    fn operand(&mut self, generic: &Generic, operand: usize, point: &[Index]) -> Value {
        if !generic.is_read[operand] {
            return generic.operands[operand];
        }
        let map = &generic.structure.maps[operand];
        let index: Vec<Index> = map.iter().map(|expr| self.apply(expr, point)).collect();
        self.element(generic.operands[operand], &index)
    }

    /// A copy of the ops of `block` but the last, with `values` for what they use.
    fn copy_ops(&mut self, block: Block, values: &mut FxHashMap<Value, Value>, point: &[Index]) {
        for position in 0..self.at.body.ops(block).len().saturating_sub(1) {
            let op = self.at.body.ops(block)[position];
            let mut spec = self.at.body.spec(op);
            spec.operands.iter_mut().for_each(|it| *it = values.get(it).copied().unwrap_or(*it));
            let known = match loop_number(&self.at, op) {
                Some(number) => Some(self.index_value(&point[number])),
                None if spec.kind == tensor::EXTRACT => {
                    let index: Vec<Index> =
                        spec.operands[1..].iter().map(|&it| self.index_of(it)).collect();
                    Some(self.element(spec.operands[0], &index))
                }
                None => None,
            };
            if let Some(known) = known {
                values.insert(self.at.body.result(op), known);
                continue;
            }
            for region in &mut spec.regions {
                let old = std::mem::replace(region, self.at.body.create_region());
                let Some(&old) = self.at.body.blocks(old).first() else { continue };
                let new = self.at.body.append_block(*region, &[]);
                self.within(self.nest.stage, |this| this.copy_block(old, new, values, point));
            }
            let copy = self.at.append(&spec);
            for (old, new) in self.at.body.results(op).zip(self.at.body.results(copy)) {
                self.at.body.inherit_hint(new, old);
                values.insert(old, new);
            }
        }
    }

    fn copy_block(
        &mut self,
        old: Block,
        new: Block,
        values: &mut FxHashMap<Value, Value>,
        point: &[Index],
    ) {
        for arg in self.at.body.args(old).to_vec() {
            values.insert(arg, self.at.body.add_arg(new, self.at.ty(arg)));
        }
        let outer = std::mem::replace(&mut self.at.block, new);
        self.copy_ops(old, values, point);
        if let Some(end) = self.at.body.terminator(old) {
            let mut spec = self.at.body.spec(end);
            spec.operands.iter_mut().for_each(|it| *it = values.get(it).copied().unwrap_or(*it));
            self.at.append(&spec);
        }
        self.at.block = outer;
    }
}

impl<'a> Lowering<'a> {
    /// The final element of each output of `generic`, where its parallel loops are at `point`.
    pub(super) fn outputs(&mut self, generic: &'a Generic, mut point: Vec<Index>) -> Vec<Value> {
        self.nest.generics.push(generic);
        let inputs = generic.structure.inputs;
        let initial = |this: &mut Self| -> Vec<Value> {
            (inputs..generic.operands.len()).map(|it| this.operand(generic, it, &point)).collect()
        };
        if generic.reductions.is_empty() {
            let initial = initial(self);
            return self.step(generic, &point, &initial);
        }
        let (mut outputs, needed) =
            (self.within(Stage::Start, initial), self.needed_outputs(generic));
        let needed_of = |values: &[Value]| needed.iter().map(|&it| values[it]).collect();
        let mut loops = Loops::carrying(needed_of(&outputs));
        let next = self.within(Stage::Reduction, |this| {
            for &number in &generic.reductions {
                point[number] = this.open(&mut loops, generic.lengths[number]);
            }
            needed.iter().zip(&loops.carried).for_each(|(&number, &it)| outputs[number] = it);
            needed_of(&this.step(generic, &point, &outputs))
        });
        needed
            .iter()
            .zip(loops.close(&mut self.at, next))
            .for_each(|(&number, it)| outputs[number] = it);
        outputs
    }

    /// The outputs of a reduction that are used, or that those depend on. A maximum is often
    /// written with its position, which nothing needs.
    fn needed_outputs(&self, generic: &Generic) -> Vec<usize> {
        let body = &*self.at.body;
        let next = yielded(body, generic.body);
        let results = body.results(generic.op).zip(next);
        let mut pending: Vec<Value> =
            results.filter(|it| self.fates[it.0] != Fate::Unused).map(|it| *it.1).collect();
        if generic.is_pinned || pending.len() == next.len() {
            return (0..next.len()).collect();
        }
        let args = &body.args(generic.body)[generic.structure.inputs..];
        let mut sources: FxHashMap<Value, Vec<Value>> =
            args.iter().zip(next).map(|(&arg, &it)| (arg, vec![it])).collect();
        for &op in body.ops(generic.body) {
            let mut inputs = body.operands(op).to_vec();
            body.regions(op)
                .iter()
                .for_each(|&it| body.walk(it, &mut |op| inputs.extend(body.operands(op))));
            sources.extend(body.results(op).map(|result| (result, inputs.clone())));
        }
        while let Some(value) = pending.pop() {
            pending.extend(sources.remove(&value).unwrap_or_default());
        }
        let results = body.results(generic.op).zip(args).enumerate();
        let needed = results.filter(|(_, (result, arg))| {
            self.fates[*result] != Fate::Unused || !sources.contains_key(arg)
        });
        needed.map(|(number, _)| number).collect()
    }

    /// The body of `generic`, once.
    fn step(&mut self, generic: &Generic, point: &[Index], outputs: &[Value]) -> Vec<Value> {
        let inputs = (0..generic.structure.inputs).map(|it| self.operand(generic, it, point));
        let args: Vec<Value> = inputs.chain(outputs.iter().copied()).collect();
        let mut values = self.at.body.args(generic.body).iter().copied().zip(args).collect();
        self.copy_ops(generic.body, &mut values, point);
        let results = yielded(self.at.body, generic.body).iter();
        results.map(|result| values.get(result).copied().unwrap_or(*result)).collect()
    }
}
