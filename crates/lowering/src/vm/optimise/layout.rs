//! Divides the memory that a nest reaches into windows, each of which becomes a `restrict`
//! pointer, and finds what must be tested at run time for that to be right.

use cranelift_entity::SecondaryMap;

use super::assuming::Assuming;
use super::facts::Facts;
use super::nest::{Access, Array, Condition, Id, LIMIT, Nest};
use plainc_ir::range::Range;
use plainc_loops::Poly;

/// The most windows in a nest, and the most lengths in a window. They bound the size of a guard.
const MAX_WINDOWS: usize = 24;
const MAX_LENGTHS: usize = 8;

/// Consecutive elements of a buffer.
pub(super) struct Window {
    pub(super) array: Array,
    pub(super) first: Poly,
    /// It has as many elements as the greatest of these.
    pub(super) lengths: Vec<Poly>,
    pub(super) is_written: bool,
    /// It is there, aligned and writable if need be, whenever the nest's conditions hold.
    pub(super) is_proved: bool,
}

/// The windows of a nest. One that is written overlaps no other.
pub(super) struct Layout {
    pub(super) windows: Vec<Window>,
    /// The window of each load and store.
    pub(super) window_of: SecondaryMap<Id, usize>,
    /// The nest's conditions that are not proved.
    pub(super) conditions: Vec<Condition>,
    /// The pairs of windows that are not proved to be apart.
    pub(super) may_overlap: Vec<(usize, usize)>,
}

impl Layout {
    /// Gives nothing if the guard would be too long, or could never pass.
    pub(super) fn new(nest: &Nest, facts: &Facts) -> Option<Self> {
        let (windows, window_of, conditions, may_overlap) = Default::default();
        let mut layout = Self { windows, window_of, conditions, may_overlap };
        for condition @ Condition(poly, wanted) in &nest.conditions {
            let range = Assuming(facts, &[]).range(poly).unwrap_or(Range::ANY);
            range.intersection(*wanted)?;
            layout.conditions.extend((!range.is_within(*wanted)).then(|| condition.clone()));
        }
        let assuming = Assuming(facts, &nest.conditions);
        let spans = nest.accesses().map(|(id, it)| Some((id, it, it.index.span(&nest.counts)?)));
        let mut spans: Vec<_> = spans.collect::<Option<_>>()?;
        spans.sort_by(|a, b| (a.1.array, &a.2.0).cmp(&(b.1.array, &b.2.0)));
        for (id, access, (least, greatest)) in spans {
            if !layout.windows.last().is_some_and(|it| it.reaches(access, &least, &assuming)) {
                layout.windows.push(Window::at(access, least));
            }
            layout.window_of[id] = Some(layout.windows.len() - 1).filter(|&it| it < MAX_WINDOWS)?;
            let window = layout.windows.last_mut()?;
            window.is_written |= nest.steps[id].is_store();
            window.extend_to(&greatest)?;
        }
        for window in &mut layout.windows {
            assuming.range(&window.first).unwrap_or(Range::ANY).intersection(Range::NATURAL)?;
            window.is_proved = window.is_in_buffer(&assuming);
        }
        for (second, b) in layout.windows.iter().enumerate() {
            for (first, a) in layout.windows[..second].iter().enumerate() {
                if (a.is_written || b.is_written) && !a.is_apart_from(b, &assuming) {
                    layout.may_overlap.push((first, second));
                }
            }
        }
        Some(layout)
    }

    /// Whether the order of this load or store among the others matters.
    pub(super) fn is_pinned(&self, access: Id) -> bool {
        self.windows[self.window_of[access]].is_written
    }

    /// Whether the guard must find this window, and can fail on it.
    pub(super) fn is_tested(&self, window: usize) -> bool {
        !self.windows[window].is_proved
            || self.may_overlap.iter().any(|&(a, b)| a == window || b == window)
    }

    /// Whether anything is left to test at run time.
    pub(super) fn needs_guard(&self) -> bool {
        !self.conditions.is_empty() || (0..self.windows.len()).any(|it| self.is_tested(it))
    }
}

impl Window {
    fn at(access: &Access, first: Poly) -> Self {
        let (array, lengths) = (access.array, Vec::new());
        Self { array, first, lengths, is_written: false, is_proved: false }
    }

    /// Whether `access`, which starts at `least`, starts a fixed way into this window, or may.
    fn reaches(&self, access: &Access, least: &Poly, assuming: &Assuming) -> bool {
        let distance = (least - &self.first).as_constant().filter(|it| (0..LIMIT).contains(it));
        distance.filter(|_| self.array == access.array).is_some_and(|distance| {
            !self.lengths.iter().all(|it| assuming.proves(it, Range::new(i64::MIN, distance)))
        })
    }

    fn extend_to(&mut self, greatest: &Poly) -> Option<()> {
        let length = &(greatest - &self.first) + 1;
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

    fn is_in_buffer(&self, assuming: &Assuming) -> bool {
        let buffer = assuming.0.buffers.get(self.array.buffer);
        let holds = |index: &Poly| {
            assuming
                .range(index)
                .is_some_and(|it| buffer.holds(it, self.array.size, self.is_written))
        };
        let fits = |length: &Poly| {
            assuming.proves(length, Range::new(i64::MIN, LIMIT))
                && holds(&(&(&self.first + length) + -1))
        };
        holds(&self.first) && self.lengths.iter().all(fits)
    }

    fn is_apart_from(&self, other: &Self, assuming: &Assuming) -> bool {
        if self.array.buffer == other.array.buffer {
            return self.ends_before(other, assuming) || other.ends_before(self, assuming);
        }
        let buffers = &assuming.0.buffers;
        buffers.get(self.array.buffer).is_apart_from(buffers.get(other.array.buffer))
    }

    fn ends_before(&self, other: &Self, assuming: &Assuming) -> bool {
        let start = other.first.scaled(other.array.size);
        let gap = |length: &Poly| &start - &(&self.first + length).scaled(self.array.size);
        self.lengths.iter().all(|length| assuming.proves(&gap(length), Range::NATURAL))
    }
}
