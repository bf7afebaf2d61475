//! Loops that update tensors one step at a time.

use plainc_ir::ops::{Structure, affine, memref, tensor};
use plainc_ir::{AffineExpr, AffineMap, AttrKind, Type, Value, key};
use rustc_hash::FxHashMap;

use super::{Expansion, lists};
use crate::build::{Build, Size};
use crate::is_tensor;
use crate::loops::Loops;

impl Expansion<'_, '_> {
    /// Opens a loop from 0 to each of `lengths`, and gives the counters.
    pub(super) fn count_up_to(&mut self, loops: &mut Loops, lengths: &[Size]) -> Vec<Value> {
        let (zero, one) = (self.at.index(0), self.at.index(1));
        let ends: Vec<Value> = lengths.iter().map(|&length| self.at.size_value(length)).collect();
        ends.into_iter().map(|end| loops.open(self.at, [zero, end, one])).collect()
    }

    /// A structured op as its loops, in their order, with the body between loads and stores.
    pub(crate) fn plain_loops(&mut self, structure: &Structure, lengths: &[Size]) -> Vec<Value> {
        let mut operands = self.operands();
        let has_results = self.at.body.results(self.op).len() > 0;
        let tensors = if has_results { &operands[structure.inputs..] } else { &[] };
        let mut loops = Loops::carrying(tensors.to_vec());
        let counters = self.count_up_to(&mut loops, lengths);
        operands.splice(operands.len() - loops.carried.len().., loops.carried.iter().copied());
        let (mut places, mut elements) = (Vec::new(), Vec::new());
        for (&operand, map) in operands.iter().zip(&structure.maps) {
            let place: Vec<Value> =
                map.iter().map(|expr| self.subscript(expr, &counters)).collect();
            let is_whole = self.at.shape(operand).1 == self.at.ty(operand);
            elements.push(if is_whole { operand } else { self.at.extract(operand, &place) });
            places.push(place);
        }
        let outputs = operands.iter().zip(&places).skip(structure.inputs);
        let mut next = Vec::new();
        for ((&output, place), value) in outputs.zip(self.inline(&elements, &counters)) {
            if is_tensor(self.at.ctx, self.at.ty(output)) {
                next.push(self.at.insert(value, output, place));
            } else {
                self.at.op(memref::STORE).operands(&[value, output]).operands(place).build();
            }
        }
        loops.close(self.at, next)
    }

    fn subscript(&mut self, expr: &AffineExpr, counters: &[Value]) -> Value {
        if let AffineExpr::Dim(number) = *expr {
            return counters[number as usize];
        }
        let map =
            AffineMap { dims: counters.len() as u32, symbols: 0, results: vec![expr.clone()] };
        let map = self.at.ctx.attr(AttrKind::AffineMap(map));
        self.at.op(affine::APPLY).attr(key::MAP, map).operands(counters).value(Type::INDEX)
    }

    /// `scf.forall` with shared tensors, as loops that carry them.
    pub(super) fn forall(&mut self) -> Vec<Value> {
        let keys = [key::STATIC_LOWER_BOUND, key::STATIC_UPPER_BOUND, key::STATIC_STEP];
        let (bounds, mut operands) = (lists(self.at, self.op, 0, keys), self.operands());
        let shared = operands.split_off(operands.len() - self.at.body.results(self.op).len());
        let (mut loops, mut args) = (Loops::carrying(shared), Vec::new());
        for number in 0..bounds[0].len() {
            let bounds = bounds.each_ref().map(|list| self.at.size_value(list[number]));
            args.push(loops.open(self.at, bounds));
        }
        let (body, block) = (&*self.at.body, self.block());
        let positions: FxHashMap<Value, usize> =
            body.args(block)[args.len()..].iter().copied().zip(0..).collect();
        let end = body.terminator(block).into_iter().flat_map(|end| body.regions(end));
        let insertions: Vec<_> =
            end.flat_map(|&region| body.ops(body.blocks(region)[0])).copied().collect();
        args.extend(&loops.carried);
        self.inline(&args, &[]);
        let mut next = loops.carried.clone();
        for insertion in insertions {
            let mut spec = self.at.body.spec(insertion);
            let target = spec.operands.get(1).and_then(|target| positions.get(target));
            let Some(&position) = target.filter(|_| spec.results.is_empty()) else {
                self.at.keep(insertion);
                continue;
            };
            (spec.kind, spec.operands[1]) = (tensor::INSERT_SLICE, next[position]);
            spec.results.push(self.at.ty(next[position]));
            next[position] = self.at.with_lists(spec, &[]);
        }
        loops.close(self.at, next)
    }
}
