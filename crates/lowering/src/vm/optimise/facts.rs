//! One pass over a function that finds the range and the formula of each integer and the length
//! of each buffer, and marks the ops that need no check with `plainc.proved`.

use std::borrow::Cow;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, SecondaryMap};
use plainc_ir::graph::{Loop, Node};
use plainc_ir::ops::vm::{Element, Gives, Slot, VmFamily};
use plainc_ir::{Attr, Body, Context, Effect, Name, Op, Relation, Scalar, Sign, Type, Value, key};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::buffers::{Buffer, Buffers};
use super::flow::{Counted, Flow, family, operation, symbol};
use super::globals::Globals;
use crate::vm::hal::Builtin;
use plainc_ir::range::{self, Range, is_integer};
use plainc_loops::Poly;
use plainc_loops::flat::{self, Assuming};

/// A longer formula is forgotten, which keeps the pass linear.
const MAX_TERMS: usize = 16;

/// What is known of the values of one function.
pub(super) struct Facts<'f> {
    pub(super) flow: &'f Flow,
    pub(super) buffers: Buffers,
    integers: SecondaryMap<Value, Integer>,
    formulas: Vec<Poly>,
    /// Values that equal an earlier one, and the earliest.
    copies: FxHashMap<Value, Value>,
    /// For a value that is the lesser of two, or counts up to one, formulas for those.
    ceilings: FxHashMap<Value, [Poly; 2]>,
}

#[derive(Clone)]
struct Integer {
    range: Range,
    /// An index into [`Facts::formulas`].
    formula: Option<u32>,
    /// The loop that it counts in. Its range holds only in that loop's body.
    counts: PackedOption<Loop>,
    is_narrow: bool,
}

impl<'f> Facts<'f> {
    /// Analyses and marks the body of `function`.
    pub(super) fn prove(
        ctx: &Context,
        body: &mut Body,
        flow: &'f Flow,
        globals: &Globals,
        function: Name,
    ) -> Self {
        let unknown =
            Integer { range: Range::ANY, formula: None, counts: None.into(), is_narrow: false };
        let mut integers = SecondaryMap::with_default(unknown);
        integers.resize(body.value_count());
        let (buffers, formulas, copies, ceilings) = Default::default();
        let facts = Self { flow, buffers, integers, formulas, copies, ceilings };
        let mut prover = Prover { ctx, body, globals, function, facts, mark: ctx.unit_attr() };
        flow.cfg.nodes().for_each(|node| prover.block(node));
        prover.facts
    }

    /// Has ops use the earliest of equal values, so that conversions and choices that do nothing
    /// go unused.
    pub(super) fn simplify(&self, body: &mut Body) {
        if !self.copies.is_empty() {
            body.replace_uses(|value| self.copies.get(&value).copied().unwrap_or(value));
        }
    }

    /// The range of `value` where `at` uses it.
    pub(super) fn range(&self, value: Value, at: Node) -> Range {
        let integer = &self.integers[value];
        if self.applies(integer, at) { integer.range } else { whole(integer) }
    }

    /// The range of `value` as a factor of a formula.
    pub(super) fn factor_range(&self, value: Value) -> Range {
        self.integers[value].range
    }

    /// A formula for `value` where `at` uses it, which is right modulo the size of its type.
    pub(super) fn formula(&self, value: Value, at: Node) -> Option<Cow<'_, Poly>> {
        let integer = &self.integers[value];
        self.applies(integer, at).then(|| match (integer.range.single(), integer.formula) {
            (Some(constant), _) => Cow::Owned(constant.into()),
            (None, Some(index)) => Cow::Borrowed(&self.formulas[index as usize]),
            (None, None) => Cow::Owned(value.into()),
        })
    }

    /// A formula that gives `value`, with its sign, when it is worked out in 64 bits.
    pub(super) fn exact_formula(&self, value: Value, at: Node) -> Option<Poly> {
        let formula = self.formula(value, at)?;
        let is_exact =
            !self.integers[value].is_narrow || self.fitted(&formula, Type::I32).is_some();
        Some(if is_exact { formula.into_owned() } else { value.into() })
    }

    fn applies(&self, integer: &Integer, at: Node) -> bool {
        let loops = &self.flow.loops;
        integer.counts.expand().is_none_or(|of| loops.contains(of, at) && loops.header(of) != at)
    }

    /// The range of `formula`, if it fits `ty` and so equals any `ty` that it is a formula for.
    fn fitted(&self, formula: &Poly, ty: Type) -> Option<Range> {
        let range = if self.ceilings.is_empty() {
            formula.range(|it| self.factor_range(it))
        } else {
            Assuming { facts: self, conditions: &[] }.range(formula)
        };
        range.filter(|it| it.is_within(Range::of(ty)))
    }
}

impl flat::Facts for Facts<'_> {
    fn range_of(&self, value: Value) -> Range {
        self.factor_range(value)
    }

    fn ceilings(&self, value: Value) -> &[Poly] {
        self.ceilings.get(&value).map_or(&[], |both| both)
    }

    fn holds(&self, buffer: Value, indices: Range, size: i64, is_written: bool) -> bool {
        self.buffers.get(buffer).holds(indices, size, is_written)
    }

    fn are_apart(&self, a: Value, b: Value) -> bool {
        self.buffers.get(a).is_apart_from(self.buffers.get(b))
    }
}

/// Whether `op` keeps a check, or may have any effect at all, once its function has been marked.
pub(super) fn may_fail(body: &Body, op: Op) -> bool {
    matches!(body.kind(op).effect(), Effect::Check | Effect::Write)
        && body.attr(op, key::PLAINC_PROVED).is_none()
}

/// The `i64` whose two halves these operands of `|` are. IREE passes sizes in that way.
fn rejoined(ctx: &Context, body: &Body, operands: &[Value]) -> Option<Value> {
    let low_half_of = |value| {
        let (Scalar::Extend(32, Sign::Unsigned), &[narrow]) = operation(body, value)? else {
            return None;
        };
        let (Scalar::Extend(32, _), &[wide]) = operation(body, narrow)? else { return None };
        Some(wide).filter(|_| [value, wide].iter().all(|&it| body.ty(it) == Type::I64))
    };
    let unshifted = |value, shift| match operation(body, value)? {
        (found, &[from, count]) if found == shift && body.fold_int(ctx, count) == Some(32) => {
            Some(from)
        }
        _ => None,
    };
    let whole = low_half_of(operands[0])?;
    let high = unshifted(operands[1], Scalar::Shl)?;
    (unshifted(low_half_of(high).unwrap_or(high), Scalar::Shr(Sign::Unsigned))? == whole)
        .then_some(whole)
}

fn whole(integer: &Integer) -> Range {
    Range::of(if integer.is_narrow { Type::I32 } else { Type::I64 })
}

struct Prover<'a, 'f> {
    ctx: &'a Context,
    body: &'a mut Body,
    globals: &'a Globals<'a>,
    function: Name,
    facts: Facts<'f>,
    mark: Attr,
}

impl Prover<'_, '_> {
    fn block(&mut self, node: Node) {
        let flow = self.facts.flow;
        let block = flow.cfg.block(node);
        for index in 0..self.body.args(block).len() {
            let argument = self.body.args(block)[index];
            self.declare(argument);
            if let Some(range) = self.incoming(node, index) {
                self.learn(argument, range, None);
            }
        }
        let counting = flow.loops.headed_by(node).and_then(|of| Some((of, flow.counted(of)?)));
        if let Some((of, counted)) = counting {
            self.facts.integers[counted.counter].counts = of.into();
        }
        for index in 0..self.body.ops(block).len() {
            let op = self.body.ops(block)[index];
            self.body.results(op).for_each(|result| self.declare(result));
            if self.op(op, node) {
                self.body.set_attr(op, key::PLAINC_PROVED, self.mark);
            }
        }
        if let Some((_, counted)) = counting {
            self.counter(counted);
        }
    }

    /// Records what is true of a loop's counter in its body.
    fn counter(&mut self, counted: &Counted) {
        let facts = &mut self.facts;
        let [start, bound] =
            [counted.start, counted.bound].map(|it| facts.range(it, counted.header));
        let counter = &mut facts.integers[counted.counter];
        let range = counted.range(start, bound, self.body.ty(counted.counter));
        counter.range = range.unwrap_or(whole(counter));
        if let Some(test) = self.body.terminator(counted.exit.0).filter(|_| range.is_some()) {
            self.body.set_attr(test, key::PLAINC_FINITE, self.mark);
        }
        if (counted.relation, counted.sign) == (Relation::Lt, Sign::Signed)
            && facts.flow.is_defined_before(counted.bound, counted.header)
            && let Some(ceilings) = facts.ceilings.get(&counted.bound)
        {
            facts.ceilings.insert(counted.counter, ceilings.each_ref().map(|it| it + -1));
        }
    }

    /// Records what the type of `value` says.
    fn declare(&mut self, value: Value) {
        match self.body.ty(value) {
            Type::I32 => {
                let integer = &mut self.facts.integers[value];
                (integer.range, integer.is_narrow) = (Range::of(Type::I32), true);
            }
            ty if self.ctx.is_vm_ref(ty) => self.facts.buffers.set(value, self.facts.buffers.any()),
            _ => {}
        }
    }

    /// Records a range and a formula for `value`, if it is an integer.
    fn learn(&mut self, value: Value, range: Range, formula: Option<Poly>) {
        let (facts, ty) = (&mut self.facts, self.body.ty(value));
        if !is_integer(ty) {
            return;
        }
        let formula = formula.filter(|it| it.terms.len() <= MAX_TERMS);
        let by_formula = formula.as_ref().and_then(|it| facts.fitted(it, ty));
        let integer = &mut facts.integers[value];
        for range in [range].into_iter().chain(by_formula) {
            integer.range = integer.range.intersection(range).unwrap_or(integer.range);
        }
        integer.formula = formula.is_some().then_some(facts.formulas.len() as u32);
        facts.formulas.extend(formula);
    }

    /// Records that `value`, which `at` defines, equals `same` if their types do.
    fn copy(&mut self, value: Value, same: Value, at: Node) {
        // What a header defines must be seen to be used, if its loop is to be taken away.
        if self.body.ty(value) == self.body.ty(same)
            && self.facts.flow.loops.headed_by(at).is_none()
        {
            let earliest = self.facts.copies.get(&same).copied().unwrap_or(same);
            self.facts.copies.insert(value, earliest);
        }
    }

    /// Records that `value`, which `at` defines, is `same` over again.
    fn equate(&mut self, value: Value, same: Value, at: Node) {
        let formula = self.facts.formula(same, at).map(Cow::into_owned);
        self.copy(value, same, at);
        self.learn(value, self.facts.range(same, at), formula);
    }

    /// The range of an argument of a block that a few earlier ones lead to.
    fn incoming(&self, node: Node, index: usize) -> Option<Range> {
        let cfg = &self.facts.flow.cfg;
        let sources = cfg.predecessors(node);
        let is_simple = |&it: &Node| it.index() < node.index() && cfg.successors(it).len() <= 2;
        if !sources.iter().all(is_simple) {
            return None;
        }
        let edges = sources.iter().flat_map(|&source| self.body.successors(cfg.block(source)));
        let passed =
            edges.filter(|edge| edge.target == cfg.block(node)).map(|it| it.args.get(index));
        passed
            .map(|it| it.map_or(Range::ANY, |&it| self.facts.range(it, node)))
            .reduce(Range::union)
    }

    /// Learns about the results of `op`, and says whether it needs no check or wrapping.
    fn op(&mut self, op: Op, at: Node) -> bool {
        let Some(family) = family(self.body, op) else { return false };
        match family {
            VmFamily::Scalar(operation, _, ty) if is_integer(ty) => {
                return self.scalar(op, operation, ty, at);
            }
            VmFamily::BufferStore(element) => return self.is_in_range(op, element, true, at),
            VmFamily::BufferLoad(element) => {
                if element.bytes < 4 {
                    let range = Range::of_bits(u32::from(element.bytes) * 8, element.sign);
                    self.learn(self.body.result(op), range, None);
                }
                return self.is_in_range(op, element, false, at);
            }
            VmFamily::BufferLength => {
                let least = self.facts.buffers.get(self.body.operands(op)[0]).length;
                self.learn(self.body.result(op), Range::new(least, i64::MAX), None);
                return least > 0;
            }
            VmFamily::Constant(ty) | VmFamily::Zero(ty) if is_integer(ty) => {
                let result = self.body.result(op);
                let range = self.body.fold_int(self.ctx, result).map_or(Range::ANY, Range::exactly);
                self.learn(result, range, None);
            }
            VmFamily::Select(Slot::Number(ty)) if is_integer(ty) => self.select(op, at),
            VmFamily::GlobalLoad(_) => self.global(op),
            _ => {
                if let Some((value, buffer)) = self.buffer(op, family, at) {
                    self.facts.buffers.set(value, buffer);
                }
            }
        }
        false
    }

    fn is_in_range(&self, op: Op, element: Element, is_written: bool, at: Node) -> bool {
        let operands = self.body.operands(op);
        let indices = self.facts.range(operands[1], at);
        self.facts.buffers.get(operands[0]).holds(indices, element.bytes.into(), is_written)
    }

    fn scalar(&mut self, op: Op, operation: Scalar, ty: Type, at: Node) -> bool {
        let operands = self.body.operands(op);
        if operation == Scalar::Or
            && let Some(same) = rejoined(self.ctx, self.body, operands)
        {
            self.equate(self.body.result(op), same, at);
            return false;
        }
        let ranges: SmallVec<[Range; 3]> =
            operands.iter().map(|&it| self.facts.range(it, at)).collect();
        let outcome = range::apply(operation, &ranges, ty);
        // Only loops have a use for formulas.
        let has_loops = self.facts.flow.loops.loops().len() > 0;
        let formula = has_loops.then(|| self.formula(operation, operands, &ranges, ty, at));
        if has_loops
            && operation == Scalar::Min(Sign::Signed)
            && let [Some(a), Some(b)] = [0, 1].map(|it| self.facts.exact_formula(operands[it], at))
        {
            self.facts.ceilings.insert(self.body.result(op), [a, b]);
        }
        let (result, formula) = (self.body.result(op), formula.flatten());
        if let Some(same) = formula.as_ref().and_then(Poly::as_value) {
            self.copy(result, same, at);
        }
        self.learn(result, outcome.range, formula);
        outcome.plain
    }

    fn formula(
        &self,
        operation: Scalar,
        operands: &[Value],
        ranges: &[Range],
        ty: Type,
        at: Node,
    ) -> Option<Poly> {
        let formula = |index: usize| self.facts.formula(operands[index], at);
        // Dividing a formula, unlike adding to it, needs one that does not wrap.
        let divided = |sign: Sign, by: i64| {
            let dividend = formula(0)?;
            let range = self.facts.fitted(&dividend, ty)?;
            dividend.divided(by).filter(|_| sign == Sign::Signed || range.low >= 0)
        };
        let power = || Some(1 << ranges[1].single().filter(|count| (0..31).contains(count))?);
        match operation {
            Scalar::Add => Some(&*formula(0)? + &*formula(1)?),
            Scalar::Sub => Some(&*formula(0)? - &*formula(1)?),
            Scalar::Mul => formula(0)?.times(&*formula(1)?),
            Scalar::MulAdd => Some(&formula(0)?.times(&*formula(1)?)? + &*formula(2)?),
            Scalar::Shl => Some(formula(0)?.scaled(power()?)),
            Scalar::Shr(sign) => divided(sign, power()?),
            Scalar::Div(sign) => divided(sign, ranges[1].single()?),
            Scalar::Extend(32, _) if ty == Type::I32 => Some(formula(0)?.into_owned()),
            Scalar::Extend(width, sign)
                if ranges[0].is_within(range::extended(width, sign, ty)) =>
            {
                self.facts.exact_formula(operands[0], at)
            }
            _ => None,
        }
    }

    fn select(&mut self, op: Op, at: Node) {
        let &[condition, yes, no] = self.body.operands(op) else { return };
        let range = |value| self.facts.range(value, at);
        let chosen = match range(condition) {
            range if !range.contains(0) => Some(yes),
            range => range.single().map(|_| no),
        };
        match chosen {
            Some(same) => self.equate(self.body.result(op), same, at),
            None => self.learn(self.body.result(op), range(yes).union(range(no)), None),
        }
    }

    fn global(&mut self, op: Op) {
        let global = symbol(self.ctx, self.body, op, key::GLOBAL);
        if let Some(settled) = global.and_then(|it| self.globals.settled(it, self.function)) {
            self.learn(self.body.result(op), settled.range, None);
            self.facts.buffers.set(self.body.result(op), self.facts.buffers.found(settled.buffer));
        }
    }

    /// The result of `op` that is a buffer of which something is known.
    fn buffer(&mut self, op: Op, family: VmFamily, at: Node) -> Option<(Value, Buffer)> {
        let (ctx, body) = (self.ctx, &*self.body);
        let operands = body.operands(op);
        if family == VmFamily::RodataRef {
            return Some((
                body.result(op),
                self.globals.rodata(symbol(ctx, body, op, key::RODATA)?)?,
            ));
        }
        let (hal, result) = (&self.globals.hal, body.results(op).last()?);
        let length = match hal.memory(body, op).gives {
            Gives::Buffer { length, .. } => operands[length],
            Gives::Share | Gives::Part => {
                let source = self.facts.buffers.get(operands[0]);
                let is_storage = hal.called_by(body, op) == Some(Builtin::Storage);
                return Some((result, if is_storage { source.storage() } else { source.alias() }));
            }
            _ => return None,
        };
        let buffer = self.facts.buffers.allocate(self.facts.range(length, at));
        body.results(op).for_each(|it| self.facts.buffers.set(it, buffer.alias()));
        Some((result, buffer))
    }
}
