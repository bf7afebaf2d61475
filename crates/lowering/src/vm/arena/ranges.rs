//! Bounds on the sizes that a module asks for, followed across blocks, calls and globals.

use plainc_ir::ops::vm::{Gives, VmFamily};
use plainc_ir::range::{self, Range};
use plainc_ir::{Body, Family, Op, Value, key};
use rustc_hash::FxHashMap;

use super::outline::{Local, Outline};
use crate::vm::plan::Symbol;

/// How many definitions deep a size is followed.
const DEPTH: u32 = 48;

/// Something that takes its value from several places.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Merge {
    Argument(Local),
    Result(usize, usize),
    Global(usize),
}

/// Answers questions about one module.
pub(super) struct Ranges<'o, 'm> {
    outline: &'o Outline<'m>,
    /// What flows into each merge. `None` is a value that nothing is known of.
    sources: FxHashMap<Merge, Vec<Option<Local>>>,
    known: FxHashMap<Merge, Option<Range>>,
    values: FxHashMap<Local, Range>,
}

impl<'o, 'm> Ranges<'o, 'm> {
    pub(super) fn new(outline: &'o Outline<'m>) -> Self {
        let (sources, known, values) = Default::default();
        let mut ranges = Self { outline, sources, known, values };
        for (function, body) in outline.used() {
            body.walk(Body::ROOT, &mut |op| ranges.note_flows(function, op));
        }
        let params = outline.exports.iter().flat_map(|&export| outline.params(export));
        let addressed = outline.addressed.iter().copied().map(Merge::Global);
        for merge in params.map(Merge::Argument).chain(addressed) {
            ranges.sources.entry(merge).or_default().push(None);
        }
        ranges
    }

    fn note_flows(&mut self, function: usize, op: Op) {
        let (outline, body) = (self.outline, self.outline.bodies[function]);
        let mut flow = |merge, &value: &Value| {
            self.sources.entry(merge).or_default().push(Some((function, value)));
        };
        for edge in body.edges(op) {
            let args = body.args(edge.target).iter().zip(&edge.args);
            args.for_each(|(&arg, value)| flow(Merge::Argument((function, arg)), value));
        }
        let operands = body.operands(op).iter();
        match (body.kind(op).family(), outline.callee(body, op)) {
            (Family::Vm(VmFamily::Return), _) => {
                operands.enumerate().for_each(|(i, value)| flow(Merge::Result(function, i), value));
            }
            (Family::Vm(VmFamily::GlobalStore(_)), _) => {
                let global = outline.global(body, op).map(Merge::Global);
                global.into_iter().zip(operands).for_each(|(global, value)| flow(global, value));
            }
            (_, Some(callee)) => {
                let params = outline.params(callee).map(Merge::Argument);
                params.zip(operands).for_each(|(param, value)| flow(param, value));
            }
            _ => {}
        }
    }

    /// The range of an integer, or of the length of a buffer.
    pub(super) fn of(&mut self, local: Local) -> Range {
        self.within(local, DEPTH)
    }

    fn within(&mut self, local: Local, depth: u32) -> Range {
        if let Some(&range) = self.values.get(&local) {
            return range;
        }
        let ty = self.outline.bodies[local.0].ty(local.1);
        let any = if self.outline.plan.ctx.is_vm_ref(ty) { Range::NATURAL } else { Range::of(ty) };
        let Some(depth) = depth.checked_sub(1) else { return any };
        let found = self.derive(local, depth);
        let range = found.filter(|it| it.is_within(any)).unwrap_or(any);
        self.values.insert(local, range);
        range
    }

    fn derive(&mut self, (function, value): Local, depth: u32) -> Option<Range> {
        use VmFamily::*;
        let (outline, body) = (self.outline, self.outline.bodies[function]);
        let ctx = outline.plan.ctx;
        if let Some(constant) = body.fold_int(ctx, value) {
            return Some(Range::exactly(constant));
        }
        let Some(op) = body.defining_op(value) else {
            return self.merged(Merge::Argument((function, value)), None, depth);
        };
        if let Some(callee) = outline.callee(body, op) {
            let index = body.results(op).position(|result| result == value)?;
            return self.merged(Merge::Result(callee, index), Some(Range::exactly(0)), depth);
        }
        let Family::Vm(family) = body.kind(op).family() else { return None };
        let operands = body.operands(op);
        let mut operand = |i: usize| Some(self.within((function, *operands.get(i)?), depth));
        match family {
            NullRef => Some(Range::exactly(0)),
            RodataRef => match outline.plan.symbol(body.attr(op, key::RODATA))? {
                Symbol::Rodata(rodata) => {
                    Some(Range::exactly(outline.plan.rodata[rodata].length as i64))
                }
                _ => None,
            },
            GlobalLoad(_) => {
                let global = outline.global(body, op)?;
                let initial = outline.plan.globals[global].initial;
                let initial = initial.map_or(Some(0), |initial| ctx.as_int(initial))?;
                self.merged(Merge::Global(global), Some(Range::exactly(initial)), depth)
            }
            BufferLength => operand(0),
            Scalar(scalar, _, ty) if ctx.is_integer(ty) => {
                let operands: Vec<Range> = (0..operands.len()).filter_map(operand).collect();
                Some(range::apply(scalar, &operands, ty).range)
            }
            _ => match outline.plan.hal.memory(body, op).gives {
                Gives::Buffer { length, .. } => operand(length)?.intersection(Range::NATURAL),
                Gives::Operands => operand(body.results(op).position(|result| result == value)?),
                Gives::Choice => (1..operands.len()).filter_map(operand).reduce(Range::union),
                _ => None,
            },
        }
    }

    /// The union of `initial` and all that flows into `merge`. One that feeds itself has no bound.
    fn merged(&mut self, merge: Merge, initial: Option<Range>, depth: u32) -> Option<Range> {
        if let Some(&known) = self.known.get(&merge) {
            return known;
        }
        self.known.insert(merge, None);
        let mut range = initial;
        for source in self.sources.remove(&merge).unwrap_or_default() {
            let next = self.within(source?, depth);
            range = Some(range.map_or(next, |range| range.union(next)));
        }
        self.known.insert(merge, range);
        range
    }
}
