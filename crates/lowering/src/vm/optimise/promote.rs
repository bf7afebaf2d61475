//! Finds the loops whose iterations are independent, and keeps in variables what the others
//! update in memory.
//!
//! In a *promoted* nest, each iteration of the outer loops has its own element, or cell, in each
//! window that is written. It loads a cell at most once, and its stores are the last thing it does.
//! So the outer loops may run in any order, or side by side. The inner loops keep their order, and
//! with it the order of every floating-point operation.

use cranelift_entity::{PrimaryMap, SecondaryMap};
use plainc_ir::{Scalar, Type};

use super::assuming::Assuming;
use super::facts::Facts;
use super::layout::Layout;
use super::nest::{Access, Accumulator, Condition, Id, Nest, Place, Step};
use plainc_ir::range::Range;
use plainc_loops::Poly;

/// `nest` with the independent loops outermost and its cells in variables, if it has that form.
pub(super) fn promote(nest: &Nest, layout: &Layout, facts: &Facts) -> Option<Nest> {
    let pinned = || nest.accesses().filter(|&(id, _)| layout.is_pinned(id));
    let mut cells: Vec<Option<&Access>> = vec![None; layout.windows.len()];
    for (id, access) in pinned() {
        let cell = cells[layout.window_of[id]].get_or_insert(access);
        (cell.coincides_with(access) && access.index.gathers.is_empty()).then_some(())?;
    }
    let moves = |cell: &Access, of: usize| !cell.index.strides[of].is(0);
    let (outer, inner): (Vec<usize>, Vec<usize>) =
        (0..nest.depth()).partition(|&of| cells.iter().flatten().any(|cell| moves(cell, of)));
    let is_in_order = outer.iter().copied().eq(0..outer.len());
    let is_movable =
        if nest.accumulators.is_empty() { true } else { is_in_order && outer.len() == nest.outer };
    let is_placed = |depth| depth == nest.depth() || is_in_order && depth == outer.len();
    if !is_movable || !pinned().all(|(_, access)| is_placed(access.place.depth)) {
        return None;
    }
    let mut conditions = Vec::new();
    for cell in cells.iter().flatten() {
        conditions.extend(distinctness(cell, &outer, nest, facts)?);
    }
    let mut promoted = Promoter::new(nest, layout, outer.len()).run();
    conditions.into_iter().for_each(|condition| promoted.require(condition));
    promoted.reorder(&[outer, inner].concat());
    Some(promoted)
}

/// The conditions under which `cell` is another element in each iteration of `loops`: that each
/// stride steps over all that the smaller ones reach.
fn distinctness(
    cell: &Access,
    loops: &[usize],
    nest: &Nest,
    facts: &Facts,
) -> Option<Vec<Condition>> {
    let mut strides: Vec<(Poly, &Poly)> =
        loops.iter().map(|&of| (cell.index.strides[of].magnitude(), &nest.counts[of])).collect();
    strides.sort_by_key(|(it, _)| {
        (it.degree(), it.terms.first().map(|it| it.coefficient), it.constant)
    });
    let mut conditions = Vec::new();
    let mut reached = Poly::from(1);
    for (stride, count) in strides {
        let spare = &stride - &reached;
        if !Assuming(facts, &nest.conditions).proves(&spare, Range::NATURAL) {
            // A fixed stride that may be too short probably is, and the guard would always fail.
            (stride.degree() > 0).then_some(())?;
            conditions.push(Condition(spare, Range::NATURAL));
        }
        reached = &reached + &stride.times(&(count + -1))?;
    }
    Some(conditions)
}

/// When an access runs, in one iteration of the outer loops.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
enum Phase {
    #[default]
    Before,
    During,
    After,
}

#[derive(Clone, Copy, Default)]
struct Cell<'a> {
    /// One of the stores to it.
    store: Option<&'a Access>,
    /// The inner loops store to it.
    is_carried: bool,
    accumulator: usize,
    phase: Phase,
    /// What it holds by now, if that has been loaded or stored.
    value: Option<Id>,
}

struct Promoter<'a> {
    source: &'a Nest,
    layout: &'a Layout,
    nest: Nest,
    /// One for each window.
    cells: Vec<Cell<'a>>,
}

impl<'a> Promoter<'a> {
    fn new(source: &'a Nest, layout: &'a Layout, outer: usize) -> Self {
        let nest = Nest {
            counts: source.counts.clone(),
            steps: PrimaryMap::with_capacity(source.steps.len()),
            accumulators: source.accumulators.clone(),
            conditions: source.conditions.clone(),
            results: Vec::new(),
            outer,
            loc: source.loc,
        };
        let mut this =
            Self { source, layout, nest, cells: vec![Cell::default(); layout.windows.len()] };
        for (id, store) in source.stores() {
            let is_carried = this.phase(store) == Phase::During;
            let cell = &mut this.cells[layout.window_of[id]];
            (cell.store, cell.is_carried) = (Some(store), cell.is_carried || is_carried);
        }
        this
    }

    fn run(mut self) -> Nest {
        let mut renamed: SecondaryMap<Id, Id> =
            SecondaryMap::with_default(self.nest.steps.next_key());
        for (id, step) in &self.source.steps {
            let window = self.layout.window_of[id];
            match step {
                Step::Store(access, value) => {
                    self.advance(window, self.phase(access));
                    self.cells[window].value = Some(renamed[*value]);
                }
                Step::Load(access) if self.layout.is_pinned(id) => {
                    renamed[id] = self.load(window, access)
                }
                _ => renamed[id] = self.push(step.renamed(|it| renamed[it])),
            }
        }
        for given in &mut self.nest.accumulators[..self.source.accumulators.len()] {
            (given.first, given.next) = (renamed[given.first], renamed[given.next]);
        }
        self.nest.results = self.source.results.iter().map(|&it| renamed[it]).collect();
        (0..self.cells.len()).for_each(|window| self.advance(window, Phase::After));
        for cell in std::mem::take(&mut self.cells) {
            if let (Some(store), Some(value)) = (cell.store, cell.value) {
                self.push(Step::Store(Box::new(store.clone()), value));
            }
        }
        self.nest
    }

    fn phase(&self, access: &Access) -> Phase {
        match access.place {
            Place { depth, .. } if depth > self.nest.outer => Phase::During,
            Place { is_after: true, .. } => Phase::After,
            _ => Phase::Before,
        }
    }

    /// Appends `step`. Loads now come before the inner loops if they can, and stores after them.
    fn push(&mut self, mut step: Step) -> Id {
        let place = Place { depth: self.nest.outer, is_after: step.is_store() };
        step.access_mut().into_iter().for_each(|access| access.place = place);
        self.nest.steps.push(step)
    }

    /// What a load of a cell gives.
    fn load(&mut self, window: usize, access: &Access) -> Id {
        self.advance(window, self.phase(access));
        let value = self.value(window, access);
        if access.array.size >= 4 {
            return value;
        }
        let operation = Scalar::Extend(access.array.size as u8 * 8, access.sign);
        self.push(Step::Apply {
            operation,
            operands: [value].into_iter().collect(),
            ty: Type::I32,
            plain: false,
        })
    }

    fn value(&mut self, window: usize, access: &Access) -> Id {
        let known = self.cells[window].value;
        let value = known.unwrap_or_else(|| self.push(Step::Load(Box::new(access.clone()))));
        *self.cells[window].value.insert(value)
    }

    /// Takes a cell into the inner loops, or out of them, as far as `phase`.
    fn advance(&mut self, window: usize, phase: Phase) {
        let mut cell = self.cells[window];
        let Some(store) = cell.store.filter(|_| cell.is_carried && cell.phase < phase) else {
            return;
        };
        if cell.phase == Phase::Before {
            let first = self.value(window, store);
            cell.accumulator = self.nest.accumulators.len();
            self.nest.accumulators.push(Accumulator { ty: store.array.ty(), first, next: first });
            cell.value = Some(self.push(Step::Current(cell.accumulator)));
        }
        if let (Phase::After, Some(next)) = (phase, cell.value) {
            self.nest.accumulators[cell.accumulator].next = next;
            cell.value = Some(self.push(Step::Final(cell.accumulator)));
        }
        self.cells[window] = Cell { phase, ..cell };
    }
}
