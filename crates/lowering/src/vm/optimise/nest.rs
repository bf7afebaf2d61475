//! A nest of loops as the optimiser sees it: a box of counters, and the work at each point of it.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use plainc_ir::ops::vm::Element;
use plainc_ir::{Attr, Loc, Scalar, Sign, Type, Value};
use smallvec::SmallVec;

use plainc_ir::range::{Range, is_integer};
use plainc_loops::Poly;

/// The most iterations, and elements of a buffer, that a kernel takes on. A few such numbers add
/// up within 32 bits, and a few of their products within 64. It is `PC_KERNEL_LIMIT` in C.
pub(super) const LIMIT: i64 = 1 << 29;

/// A step of a [`Nest`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Id(u32);
entity_impl!(Id, "step");

/// Loops that each hold the next, and count from zero to a number that none of them changes.
///
/// It means what the source's loops mean only if its conditions hold, and every access is in
/// range. All the polynomials in it are over values from outside.
#[derive(Clone, Default)]
pub(super) struct Nest {
    /// How often each loop runs, the outermost first. Each is from 1 to [`LIMIT`].
    pub(super) counts: Vec<Poly>,
    /// In the order in which one iteration runs them.
    pub(super) steps: PrimaryMap<Id, Step>,
    pub(super) accumulators: Vec<Accumulator>,
    /// How many loops are around the accumulators. The others carry them.
    pub(super) outer: usize,
    pub(super) conditions: Vec<Condition>,
    /// The steps that give the values which the source uses afterwards.
    pub(super) results: Vec<Id>,
    pub(super) loc: Loc,
}

/// A value that the inner loops carry from one iteration to the next.
#[derive(Clone, Copy)]
pub(super) struct Accumulator {
    pub(super) ty: Type,
    pub(super) first: Id,
    pub(super) next: Id,
}

/// A polynomial that must be in a range.
#[derive(Clone, PartialEq)]
pub(super) struct Condition(pub(super) Poly, pub(super) Range);

#[derive(Clone)]
pub(super) enum Step {
    Constant(Attr, Type),
    /// A value from outside.
    Input(Value),
    /// The counter of this loop, as an `i32`.
    Counter(usize),
    /// An operation that cannot fail. `plain` is as in [`Outcome`](plainc_ir::range::Outcome).
    Apply {
        operation: Scalar,
        operands: SmallVec<[Id; 3]>,
        ty: Type,
        plain: bool,
    },
    /// A condition, then the values for true and false.
    Select([Id; 3]),
    Load(Box<Access>),
    Store(Box<Access>, Id),
    /// An accumulator at the start of an iteration of the innermost loop.
    Current(usize),
    /// An accumulator after the loops that carry it.
    Final(usize),
    /// A store that nothing would have read.
    Removed,
}

/// The elements that a load or store reaches.
#[derive(Clone)]
pub(super) struct Access {
    pub(super) array: Array,
    /// How a load extends a narrow integer.
    pub(super) sign: Sign,
    pub(super) index: Index,
    pub(super) place: Place,
}

/// A buffer, as numbers of one type.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Array {
    pub(super) buffer: Value,
    /// The bytes in an element.
    pub(super) size: i64,
    pub(super) is_float: bool,
}

/// `offset`, plus a multiple of each loop's counter, plus multiples of some steps.
#[derive(Clone, PartialEq)]
pub(super) struct Index {
    pub(super) offset: Poly,
    pub(super) strides: Vec<Poly>,
    pub(super) gathers: Vec<Gather>,
}

/// A part of an index that follows no pattern, but has a range.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Gather {
    pub(super) step: Id,
    pub(super) stride: i64,
    /// The range of the step times the stride.
    pub(super) reach: Range,
}

/// Where a step runs: inside `depth` loops, and before or after the next loop.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub(super) depth: usize,
    pub(super) is_after: bool,
}

impl Place {
    pub(super) fn before(depth: usize) -> Self {
        Self { depth, is_after: false }
    }

    pub(super) fn after(depth: usize) -> Self {
        Self { depth, is_after: true }
    }
}

impl Index {
    /// The least and the greatest index in loops that run `counts` times.
    pub(super) fn span(&self, counts: &[Poly]) -> Option<(Poly, Poly)> {
        let (mut least, mut greatest) = (self.offset.clone(), self.offset.clone());
        for (stride, count) in self.strides.iter().zip(counts).filter(|it| !it.0.is(0)) {
            let end = if stride.looks_negative() { &mut least } else { &mut greatest };
            *end = &*end + &stride.times(&(count + -1))?;
        }
        for gather in &self.gathers {
            (least, greatest) = (&least + gather.reach.low, &greatest + gather.reach.high);
        }
        Some((least, greatest))
    }
}

impl Array {
    pub(super) fn new(buffer: Value, element: Element) -> Self {
        Self { buffer, size: element.bytes.into(), is_float: !is_integer(element.value) }
    }

    /// The type of the values that are loaded and stored.
    pub(super) fn ty(self) -> Type {
        match (self.is_float, self.size) {
            (true, 8) => Type::F64,
            (true, _) => Type::F32,
            (false, 8) => Type::I64,
            (false, _) => Type::I32,
        }
    }
}

impl Access {
    /// Whether both reach the same element in each iteration.
    pub(super) fn coincides_with(&self, other: &Self) -> bool {
        self.array == other.array && self.index == other.index
    }
}

impl Step {
    pub(super) fn access(&self) -> Option<&Access> {
        if let Self::Load(access) | Self::Store(access, _) = self { Some(access) } else { None }
    }

    pub(super) fn access_mut(&mut self) -> Option<&mut Access> {
        if let Self::Load(access) | Self::Store(access, _) = self { Some(access) } else { None }
    }

    pub(super) fn is_store(&self) -> bool {
        matches!(self, Self::Store(..))
    }

    /// The earlier steps that this one uses.
    pub(super) fn operands(&self) -> impl Iterator<Item = Id> {
        let direct: &[Id] = match self {
            Self::Apply { operands, .. } => operands,
            Self::Select(operands) => operands,
            Self::Store(_, value) => std::slice::from_ref(value),
            _ => &[],
        };
        let gathers = self.access().into_iter().flat_map(|access| &access.index.gathers);
        direct.iter().copied().chain(gathers.map(|gather| gather.step))
    }

    /// A copy whose operands have been through `renamed`.
    pub(super) fn renamed(&self, renamed: impl Fn(Id) -> Id) -> Self {
        let mut step = self.clone();
        match &mut step {
            Self::Apply { operands, .. } => operands.iter_mut().for_each(|it| *it = renamed(*it)),
            Self::Select(operands) => *operands = operands.map(&renamed),
            Self::Store(_, value) => *value = renamed(*value),
            _ => {}
        }
        let gathers = step.access_mut().into_iter().flat_map(|access| &mut access.index.gathers);
        gathers.for_each(|gather| gather.step = renamed(gather.step));
        step
    }
}

impl Nest {
    pub(super) fn depth(&self) -> usize {
        self.counts.len()
    }

    pub(super) fn accesses(&self) -> impl Iterator<Item = (Id, &Access)> {
        self.steps.iter().filter_map(|(id, step)| Some((id, step.access()?)))
    }

    pub(super) fn stores(&self) -> impl Iterator<Item = (Id, &Access)> {
        self.accesses().filter(|&(id, _)| self.steps[id].is_store())
    }

    /// Adds a condition, unless it is there already.
    pub(super) fn require(&mut self, condition: Condition) {
        if !self.conditions.contains(&condition) {
            self.conditions.push(condition);
        }
    }

    /// Marks `roots` and the steps that they use, directly or not.
    pub(super) fn needed_by(&self, roots: impl IntoIterator<Item = Id>) -> SecondaryMap<Id, bool> {
        let mut needed = SecondaryMap::new();
        needed.resize(self.steps.len());
        roots.into_iter().for_each(|root| needed[root] = true);
        for (id, step) in self.steps.iter().rev() {
            if needed[id] {
                step.operands().for_each(|operand| needed[operand] = true);
            }
        }
        needed
    }

    /// Marks the steps that matter to memory or the results.
    pub(super) fn live(&self) -> SecondaryMap<Id, bool> {
        let carried = self.accumulators.iter().flat_map(|it| [it.first, it.next]);
        self.needed_by(self.stores().map(|it| it.0).chain(carried).chain(self.results.clone()))
    }

    /// Makes the loop that was at `order[n]` the `n`th. One that is left out must be unused.
    pub(super) fn reorder(&mut self, order: &[usize]) {
        let pick = |polys: &[Poly]| order.iter().map(|&old| polys[old].clone()).collect();
        self.counts = pick(&self.counts);
        for step in self.steps.values_mut() {
            if let Step::Counter(of) = step {
                *of = order.iter().position(|old| old == of).unwrap_or(0);
            } else if let Some(access) = step.access_mut() {
                access.index.strides = pick(&access.index.strides);
            }
        }
    }
}
