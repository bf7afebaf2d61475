//! The range of each channel of each tensor.

use plainc_ir::ops::{ArithFamily, UpstreamFamily, arith};
use plainc_ir::range::{self, Range};
use plainc_ir::{AffineExpr, Family, Op, Scalar, Type, Value, key};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::axes::{View, common_divisor, period};
use super::{Survey, repeated};
use crate::graph::{Generic, Node, count};
use crate::loops::yielded;

/// A range for each index of one dimension or loop. They repeat if that is longer.
#[derive(Clone)]
pub(super) struct Ranges {
    pub(super) along: Option<usize>,
    pub(super) each: Vec<Range>,
}

/// Those of the tensors that are worked out.
pub(super) type Known = FxHashMap<Value, Ranges>;

impl Ranges {
    fn uniform(range: Range) -> Self {
        Self { along: None, each: vec![range] }
    }

    /// The same, where the index has become `along`, and they must repeat after `period`.
    pub(super) fn moved(&self, along: Option<usize>, period: usize) -> Self {
        let count = along.map_or(1, |_| common_divisor(self.each.len(), period));
        let mut each = self.each[..count].to_vec();
        for (index, &range) in self.each.iter().enumerate() {
            each[index % count] = each[index % count].union(range);
        }
        Self { along, each }
    }

    /// The same, along the dimension of `map` that is their loop.
    pub(super) fn in_tensor(&self, map: &[AffineExpr]) -> Self {
        let along = self.along.and_then(|it| map.iter().position(|expr| loop_of(expr) == Some(it)));
        self.moved(along, self.each.len())
    }
}

pub(super) fn loop_of(expr: &AffineExpr) -> Option<usize> {
    if let AffineExpr::Dim(number) = *expr { Some(number as usize) } else { None }
}

/// Other types get the range of their width, which no op looks at.
pub(super) fn is_followed(ty: Type) -> bool {
    matches!(ty, Type::I8 | Type::I16 | Type::I32 | Type::I64)
}

impl Survey<'_> {
    fn number_range(&self, number: Value) -> Range {
        let known = self.at.body.fold_int(self.at.ctx, number);
        known.map_or(Range::of(self.at.ty(number)), Range::exactly)
    }

    /// Of a number, a tensor or a memref.
    fn ranges(&self, known: &Known, value: Value) -> Ranges {
        let (ctx, ty) = (self.at.ctx, self.at.ty(value));
        let element = plainc_ir::ops::Structure::shape(ctx, ty).1;
        let listed = || {
            let (dense, sizes) = (self.source(value)?.dense, self.graph.sizes(value));
            let along = sizes.iter().position(|&size| size.fixed() == count(sizes))?;
            let each: Vec<Range> =
                super::products::integers(ctx, dense).map(Range::exactly).collect();
            (!each.is_empty()).then_some(Ranges { along: Some(along), each })
        };
        match self.graph.tensors.get(&value).map(|tensor| &tensor.node) {
            _ if !is_followed(element) => None,
            Some(&Node::Splat(number)) => Some(Ranges::uniform(self.number_range(number))),
            None if element == ty => Some(Ranges::uniform(self.number_range(value))),
            _ => known.get(&value).cloned().or_else(listed),
        }
        .unwrap_or(Ranges::uniform(Range::of(element)))
    }

    pub(super) fn view_ranges(&self, known: &Known, tensor: Value, view: &View) -> Ranges {
        let source = self.ranges(known, view.source);
        let along =
            source.along.and_then(|it| view.dimensions.iter().position(|&to| to == Some(it)));
        let mut ranges =
            source.moved(along, along.map_or(1, |it| period(self.graph.sizes(tensor)[it])));
        if let Node::Padded { value, .. } = *self.graph.node(tensor) {
            let padding = self.number_range(value);
            ranges.each.iter_mut().for_each(|range| *range = range.union(padding));
        }
        ranges
    }

    /// Those of an operand, along a loop.
    pub(super) fn operand_ranges(
        &self,
        known: &Known,
        generic: &Generic,
        operand: usize,
    ) -> Ranges {
        let ranges = self.ranges(known, generic.operands[operand]);
        let along = ranges.along.and_then(|it| loop_of(&generic.structure.maps[operand][it]));
        ranges.moved(along, ranges.each.len())
    }

    /// Those of a value in the body of `generic`, along the loop where its operands have the most.
    pub(super) fn trace(&self, known: &Known, generic: &Generic, value: Value) -> Ranges {
        let body = &*self.at.body;
        let is_fixed = |&it: &usize| it < generic.structure.inputs || generic.reductions.is_empty();
        let mut args: Vec<(Value, Ranges)> = (generic.read_operands().filter(is_fixed))
            .map(|it| (body.args(generic.body)[it], self.operand_ranges(known, generic, it)))
            .collect();
        let longest = args.iter().map(|(_, ranges)| (ranges.each.len(), ranges.along)).max();
        let (count, along) = longest.unwrap_or((1, None));
        for (_, ranges) in &mut args {
            *ranges = ranges.moved(along.filter(|_| ranges.along == along), count);
        }
        let mut values = FxHashMap::default();
        let at = |index| {
            values.clear();
            values.extend(args.iter().map(|(arg, ranges)| (*arg, repeated(&ranges.each, index))));
            let range_of = |values: &FxHashMap<Value, Range>, value| {
                values.get(&value).copied().unwrap_or_else(|| self.number_range(value))
            };
            for &op in body.ops(generic.body) {
                let operands: SmallVec<[Range; 3]> =
                    body.operands(op).iter().map(|&it| range_of(&values, it)).collect();
                values.extend(self.apply(op, &operands).map(|range| (body.result(op), range)));
            }
            range_of(&values, value)
        };
        Ranges { along, each: (0..count).map(at).collect() }
    }

    /// The range of the result of an op on integers.
    fn apply(&self, op: Op, operands: &[Range]) -> Option<Range> {
        let body = &*self.at.body;
        let Family::Upstream(UpstreamFamily::Arith(family)) = body.kind(op).family() else {
            return None;
        };
        let from = Some(body.ty(*body.operands(op).last()?)).filter(|&ty| is_followed(ty))?;
        let operation = match family {
            ArithFamily::Int(operation) => operation,
            ArithFamily::CompareInt => {
                Scalar::comparison(self.at.ctx.as_int(body.attr(op, key::PREDICATE)?)? as usize)?
            }
            ArithFamily::Convert(Scalar::IntResize(sign)) => {
                let to = Some(body.ty(body.result(op))).filter(|&ty| is_followed(ty))?;
                return Some(range::resize(operands[0], sign, from, to));
            }
            ArithFamily::Select => {
                return Some(match operands[0].single() {
                    Some(0) => operands[2],
                    Some(_) => operands[1],
                    None => operands[1].union(operands[2]),
                });
            }
            _ => return None,
        };
        Some(range::apply(operation, operands, from).range)
    }

    /// The op that ends the body of a reduction, and what it combines with the only output.
    pub(super) fn last_step(&self, generic: &Generic) -> Option<(Op, Value)> {
        let body = &*self.at.body;
        let (&[next], &total) = (yielded(body, generic.body), body.args(generic.body).last()?)
        else {
            return None;
        };
        let op = body.defining_op(next).filter(|_| is_followed(body.ty(next)))?;
        match *body.operands(op) {
            [own, term] | [term, own] if own == total => Some((op, term)),
            _ => None,
        }
    }

    /// Those of the only result of `generic`, along a loop.
    pub(super) fn result_ranges(&self, known: &Known, generic: &Generic) -> Option<Ranges> {
        let body = &*self.at.body;
        if generic.reductions.is_empty() {
            let &[value] = yielded(body, generic.body) else { return None };
            return is_followed(body.ty(value)).then(|| self.trace(known, generic, value));
        }
        let (op, term) = self.last_step(generic)?;
        let lengths: Vec<_> = generic.reductions.iter().map(|&it| generic.lengths[it]).collect();
        let terms = Range::exactly(count(&lengths).filter(|&terms| terms > 0)?);
        let start = self.operand_ranges(known, generic, generic.structure.inputs).moved(None, 1);
        let mut ranges = self.trace(known, generic, term);
        for range in &mut ranges.each {
            let all = match body.kind(op) {
                arith::ADDI => range.times(terms)?,
                arith::MAXSI | arith::MINSI => *range,
                _ => return None,
            };
            *range = self.apply(op, &[start.each[0], all])?;
        }
        Some(ranges)
    }
}
