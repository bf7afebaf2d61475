//! Bounds on the sizes that a module asks for, followed across blocks, calls and globals.

use plainc_ir::ops::vm::VmFamily;
use plainc_ir::{Body, Context, Family, Op, Scalar, Sign, Type, Value, key};
use rustc_hash::FxHashMap;

use super::outline::{Local, Outline};
use crate::vm::plan::Symbol;

/// How many definitions deep a size is followed.
const DEPTH: u32 = 48;

/// The least and the greatest value of an integer, or length of a buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub(super) low: i128,
    pub(super) high: i128,
}

impl Range {
    fn exactly(value: impl Into<i128>) -> Self {
        let value = value.into();
        Self { low: value, high: value }
    }

    fn of_type(ctx: &Context, ty: Type) -> Self {
        let half = 1 << (ctx.bit_width(ty).unwrap_or(64).clamp(2, 64) - 1);
        Self { low: if ctx.is_vm_ref(ty) { 0 } else { -half }, high: half - 1 }
    }

    fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The range of an operation that is monotonic in each operand.
    fn corners(self, other: Self, operation: impl Fn(i128, i128) -> i128) -> Option<Self> {
        let with = |a| [other.low, other.high].map(|b| Self::exactly(operation(a, b)));
        [self.low, self.high].into_iter().flat_map(with).reduce(Self::union)
    }

    fn is_natural(self) -> bool {
        self.low >= 0
    }
}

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
        let any = Range::of_type(self.outline.plan.ctx, self.outline.bodies[local.0].ty(local.1));
        let Some(depth) = depth.checked_sub(1) else { return any };
        let found = self.derive(local, depth);
        let range = found.filter(|it| any.low <= it.low && it.high <= any.high).unwrap_or(any);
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
                Symbol::Rodata(rodata) => Some(Range::exactly(outline.plan.rodata[rodata].length)),
                _ => None,
            },
            GlobalLoad(_) => {
                let global = outline.global(body, op)?;
                let initial = outline.plan.globals[global].initial;
                let initial = initial.map_or(Some(0), |initial| ctx.as_int(initial))?;
                self.merged(Merge::Global(global), Some(Range::exactly(initial)), depth)
            }
            BufferAlloc | BufferLength | AssignRef | RefCast => operand(0),
            BufferClone => operand(2),
            Barrier => operand(body.results(op).position(|result| result == value)?),
            Select(_) | Switch(_) => (1..operands.len()).filter_map(operand).reduce(Range::union),
            Scalar(scalar, ty, _) if ctx.is_integer(ty) => {
                let operands: Vec<Range> = (0..operands.len()).filter_map(operand).collect();
                compute(scalar, &operands, ctx.bit_width(ty)?)
            }
            _ => match outline.built_in(body, op)? {
                "buffer.allocate" => operand(1),
                "buffer.allocate.initialized" => operand(3),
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

/// The range of an operation on integers of `width` bits, if it does not wrap.
fn compute(scalar: Scalar, operands: &[Range], width: u32) -> Option<Range> {
    let up_to = |high| Some(Range { low: 0, high });
    let is_count = |count: Range| count.is_natural() && count.high < width.into();
    match (scalar, operands) {
        (Scalar::Add, &[a, b]) => a.corners(b, |a, b| a + b),
        (Scalar::Sub, &[a, b]) => a.corners(b, |a, b| a - b),
        (Scalar::Mul, &[a, b]) => a.corners(b, |a, b| a * b),
        (Scalar::MulAdd, &[a, b, c]) => a.corners(b, |a, b| a * b)?.corners(c, |a, b| a + b),
        (Scalar::Min(Sign::Signed), &[a, b]) => a.corners(b, i128::min),
        (Scalar::Max(Sign::Signed), &[a, b]) => a.corners(b, i128::max),
        (Scalar::Min(_) | Scalar::And, _) => {
            up_to(operands.iter().filter(|it| it.is_natural()).map(|it| it.high).min()?)
        }
        (Scalar::Rem(Sign::Unsigned), &[_, b]) if b.is_natural() => up_to(b.high),
        (Scalar::Shl, &[a, b]) if is_count(b) => a.corners(b, |a, b| a << b),
        (Scalar::Shr(_), &[a, b]) if a.is_natural() && is_count(b) => a.corners(b, |a, b| a >> b),
        (Scalar::Div(_), &[a, b]) if a.is_natural() && b.low > 0 => a.corners(b, |a, b| a / b),
        (Scalar::Max(_) | Scalar::Or, &[a, b]) if a.is_natural() && b.is_natural() => {
            up_to(a.high + b.high)
        }
        (Scalar::Extend(bits, sign), &[a]) => {
            let half = 1 << (bits - 1);
            let kept = match sign {
                Sign::Signed => Range { low: -half, high: half - 1 },
                Sign::Unsigned => Range { low: 0, high: 2 * half - 1 },
            };
            Some(if kept.low <= a.low && a.high <= kept.high { a } else { kept })
        }
        _ => None,
    }
}
