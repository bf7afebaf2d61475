//! Divides the memory that a nest reaches into windows, each of which becomes a `restrict`
//! pointer, and finds what must be tested at run time for that to be right.

use plainc_ir::range::Range;
use plainc_ir::{Type, Value};

use super::{Assuming, Condition, Facts, Flat, LIMIT, steps};
use crate::cost::bytes;
use crate::{Access, Poly, visit};

/// The most windows in a nest, and the most lengths in a window. They bound the size of a guard.
const MAX_WINDOWS: usize = 24;
const MAX_LENGTHS: usize = 8;

/// The most different accesses in a nest, each of which is compared with all the others.
const MAX_ACCESSES: usize = 256;

/// Consecutive elements of a buffer.
#[derive(Clone, Debug)]
pub struct Window {
    /// The caller's value for the buffer.
    pub buffer: Value,
    /// The type of an element.
    pub element: Type,
    /// The subscript of its first element.
    pub first: Poly,
    /// It has as many elements as the greatest of these.
    pub lengths: Vec<Poly>,
    /// Whether the nest stores to it.
    pub is_written: bool,
    /// It is there, aligned and writable if need be, whenever the nest's conditions hold.
    pub is_proved: bool,
    /// The different accesses to it.
    pub(super) accesses: Vec<Access>,
    /// It is written through one access, which reaches another element, its cell, in each turn of
    /// the loops that it moves with.
    pub(super) has_cells: bool,
}

/// The windows of a nest. One that is written overlaps no other.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// In the order of their buffers' first uses, and of their places in those.
    pub windows: Vec<Window>,
    /// The conditions that are not proved.
    pub conditions: Vec<Condition>,
    /// The pairs of windows that are not proved to be apart.
    pub may_overlap: Vec<(usize, usize)>,
}

impl Layout {
    /// Gives nothing if the guard would be too long, or could never pass.
    pub fn new(nest: &Flat, facts: &dyn Facts) -> Option<Self> {
        let mut layout = Self::default();
        for condition in &nest.conditions {
            let range = Assuming { facts, conditions: &[] }.range(&condition.poly);
            let range = range.unwrap_or(Range::ANY);
            range.intersection(condition.range)?;
            layout
                .conditions
                .extend((!range.is_within(condition.range)).then(|| condition.clone()));
        }
        let (assuming, counts) = (Assuming { facts, conditions: &nest.conditions }, nest.counts());
        layout.add_windows(nest, &counts, assuming)?;
        for window in &mut layout.windows {
            assuming.range(&window.first).unwrap_or(Range::ANY).intersection(Range::NATURAL)?;
            window.is_proved = window.is_in_buffer(assuming);
            if let Some(conditions) = window.conditions_for_cells(&counts, assuming) {
                window.has_cells = true;
                layout.conditions.extend(conditions);
            }
        }
        for (second, b) in layout.windows.iter().enumerate() {
            for (first, a) in layout.windows[..second].iter().enumerate() {
                if (a.is_written || b.is_written) && !a.is_apart_from(b, assuming) {
                    layout.may_overlap.push((first, second));
                }
            }
        }
        Some(layout)
    }

    /// Whether the guard must find this window, and can fail on it.
    pub fn is_tested(&self, window: usize) -> bool {
        !self.windows[window].is_proved
            || self.may_overlap.iter().any(|&(a, b)| a == window || b == window)
    }

    /// Whether anything is left to test at run time.
    pub fn needs_guard(&self) -> bool {
        !self.conditions.is_empty() || (0..self.windows.len()).any(|it| self.is_tested(it))
    }

    /// How many pairs of windows in one buffer may overlap.
    pub fn doubts_within_buffers(&self) -> usize {
        let buffer = |window: usize| self.windows[window].buffer;
        self.may_overlap.iter().filter(|&&(a, b)| buffer(a) == buffer(b)).count()
    }

    fn add_windows(
        &mut self,
        nest: &Flat,
        counts: &[(Value, &Poly)],
        assuming: Assuming,
    ) -> Option<()> {
        let (stores, loads) = (visit::stores(&nest.tree.body), visit::loads(&nest.tree.body));
        let mut reaches: Vec<Reach> = Vec::new();
        for (number, &access) in stores.iter().chain(&loads).enumerate() {
            let Some(buffer) = nest.buffer(access.array) else { continue };
            if reaches.iter().all(|known| known.access != access) {
                (reaches.len() < MAX_ACCESSES).then_some(())?;
                let (least, greatest) = nest.span(access, counts)?;
                reaches.push(Reach {
                    access,
                    buffer,
                    least,
                    greatest,
                    is_store: number < stores.len(),
                });
            }
        }
        reaches.sort_by(|a, b| a.access.array.cmp(&b.access.array).then(a.least.cmp(&b.least)));
        for reach in reaches {
            if !self.windows.last().is_some_and(|window| window.meets(&reach, assuming)) {
                (self.windows.len() < MAX_WINDOWS).then_some(())?;
                self.windows.push(Window::at(&reach, nest.tree.arrays[reach.access.array].element));
            }
            self.windows.last_mut()?.add(reach)?;
        }
        Some(())
    }
}

/// The elements that one access reaches.
struct Reach<'a> {
    access: &'a Access,
    buffer: Value,
    least: Poly,
    greatest: Poly,
    is_store: bool,
}

impl Window {
    /// The bytes in an element.
    pub fn size(&self) -> i64 {
        bytes(self.element)
    }

    fn at(reach: &Reach, element: Type) -> Self {
        let (lengths, accesses, is_written, is_proved, has_cells) = Default::default();
        let (buffer, first) = (reach.buffer, reach.least.clone());
        Self { buffer, element, first, lengths, is_written, is_proved, accesses, has_cells }
    }

    /// Whether `reach` starts a fixed way into this window, or may.
    fn meets(&self, reach: &Reach, assuming: Assuming) -> bool {
        let is_same_array = self.accesses.iter().any(|it| it.array == reach.access.array);
        let distance = (&reach.least - &self.first).as_constant().filter(|_| is_same_array);
        distance.filter(|it| (0..LIMIT).contains(it)).is_some_and(|distance| {
            !self.lengths.iter().all(|it| assuming.proves(it, Range::new(i64::MIN, distance)))
        })
    }

    fn add(&mut self, reach: Reach) -> Option<()> {
        self.is_written |= reach.is_store;
        self.accesses.push(reach.access.clone());
        let length = &(&reach.greatest - &self.first) + 1;
        if length.as_constant().is_some_and(|it| it > LIMIT) {
            return None;
        }
        match self.lengths.iter_mut().find(|known| known.terms == length.terms) {
            Some(known) if (&length - known).looks_negative() => {}
            Some(known) => *known = length,
            None => self.lengths.push(length),
        }
        (self.lengths.len() <= MAX_LENGTHS).then_some(())
    }

    /// What must hold for it to have cells: that each stride steps over all that smaller ones reach.
    fn conditions_for_cells(
        &self,
        counts: &[(Value, &Poly)],
        assuming: Assuming,
    ) -> Option<Vec<Condition>> {
        let [access] = &self.accesses[..] else { return None };
        (self.is_written && access.gathers.is_empty()).then_some(())?;
        let mut strides =
            Vec::from_iter(steps(access, counts).map(|it| (it.stride.magnitude(), it.count)));
        strides.sort_by_key(|(stride, _)| {
            (stride.degree(), stride.terms.first().map(|term| term.coefficient), stride.constant)
        });
        let (mut conditions, mut reached) = (Vec::new(), Poly::from(1));
        for (stride, count) in strides {
            let spare = &stride - &reached;
            if !assuming.proves(&spare, Range::NATURAL) {
                // A fixed stride that may be too short probably is, and the guard would always fail.
                (stride.degree() > 0).then_some(())?;
                conditions.push(Condition { poly: spare, range: Range::NATURAL });
            }
            reached = &reached + &stride.times(&(count + -1))?;
        }
        Some(conditions)
    }

    fn is_in_buffer(&self, assuming: Assuming) -> bool {
        let is_held =
            |range| assuming.facts.holds(self.buffer, range, self.size(), self.is_written);
        let holds = |index: &Poly| assuming.range(index).is_some_and(is_held);
        let fits = |length: &Poly| {
            assuming.proves(length, Range::new(i64::MIN, LIMIT))
                && holds(&(&(&self.first + length) + -1))
        };
        holds(&self.first) && self.lengths.iter().all(fits)
    }

    fn is_apart_from(&self, other: &Self, assuming: Assuming) -> bool {
        if self.buffer == other.buffer {
            return self.ends_before(other, assuming) || other.ends_before(self, assuming);
        }
        assuming.facts.are_apart(self.buffer, other.buffer)
    }

    fn ends_before(&self, other: &Self, assuming: Assuming) -> bool {
        let start = other.first.scaled(other.size());
        let gap = |length: &Poly| &start - &(&self.first + length).scaled(self.size());
        self.lengths.iter().all(|length| assuming.proves(&gap(length), Range::NATURAL))
    }
}
