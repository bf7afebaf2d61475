//! Arranges the loops of a promoted nest so that C compilers vectorise them.
//!
//! At `-O2`, GCC vectorises a loop only if its count is a known multiple of the vector's length,
//! and never a floating-point reduction. So several iterations of an independent loop, its lanes,
//! run side by side through the inner loops, each with accumulators of its own.

use cranelift_entity::SecondaryMap;
use plainc_ir::{MathFn, Scalar, Type};

use super::nest::{Access, Id, Nest, Step};
use plainc_ir::range::is_integer;
use plainc_loops::Poly;

/// The bytes in a vector of SSE2 or NEON.
const VECTOR: i64 = 16;

/// The vectors that accumulators may fill: half of SSE2's registers.
const REGISTERS: i64 = 8;

/// The lanes of a loop that is not vectorised: enough to hide the latency of an addition.
const SCALAR_LANES: i64 = 8;

/// A nest with more live steps is not worth copying.
const MAX_STEPS: usize = 96;

/// The most iterations of a reduction's innermost loop that are unrolled, and steps in each.
const MAX_TAPS: i64 = 5;
const MAX_TAP_STEPS: usize = 12;

/// How one loop of a nest is cut up.
pub(super) struct Split {
    pub(super) of: usize,
    /// Each takes over where the one before stops.
    pub(super) pieces: Vec<Piece>,
}

/// A run of a loop's iterations.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    /// It takes as many of those that are left as are a multiple of this.
    pub(super) multiple: i64,
    /// It takes that multiple at a time, as lanes, and the loops over them are unrolled this much.
    pub(super) unroll: Option<i64>,
}

impl Piece {
    pub(super) const REST: Self = Self::plain(1);

    const fn plain(multiple: i64) -> Self {
        Self { multiple, unroll: None }
    }
}

/// Merges and reorders the loops of the promoted `nest`, and says which to cut up.
pub(super) fn schedule(nest: &mut Nest) -> Option<Split> {
    let live = nest.live();
    for of in (1..nest.depth()).rev() {
        merge(nest, of, &live);
    }
    let steps = || nest.steps.iter().filter(|it| live[it.0]).map(|it| it.1);
    if steps().count() > MAX_STEPS {
        return None;
    }
    if nest.outer == nest.depth() { split_map(nest, &live) } else { split_reduction(nest) }
}

/// How often to unroll the innermost loop of a reduction that has lanes, if it is as short as a
/// row of a convolution's window. Its own counting would cost as much as its work.
pub(super) fn short_innermost(nest: &Nest) -> Option<i64> {
    let count = nest.counts.last()?.as_constant().filter(|it| (2..=MAX_TAPS).contains(it))?;
    let needed = nest.needed_by(nest.accumulators.iter().map(|it| it.next));
    let steps = || nest.steps.iter().filter(|it| needed[it.0]).map(|it| it.1);
    (steps().count() <= MAX_TAP_STEPS && !steps().any(is_scalar_only)).then_some(count)
}

/// Whether `step` keeps a loop from being vectorised.
pub(super) fn is_scalar_only(step: &Step) -> bool {
    match *step {
        Step::Apply { operation, ty, .. } => {
            is_call(step) || ty == Type::I64 && matches!(operation, Scalar::Mul | Scalar::MulAdd)
        }
        _ => step.access().is_some_and(|access| !access.index.gathers.is_empty()),
    }
}

pub(super) fn is_call(step: &Step) -> bool {
    let Step::Apply { operation, .. } = *step else { return false };
    match operation {
        Scalar::Math(MathFn(name, _)) => name != "fabs",
        _ => matches!(operation, Scalar::Rsqrt | Scalar::RoundEven | Scalar::PowInt),
    }
}

/// Merges the loop `of` with the one around it, if together they walk memory as one loop would.
fn merge(nest: &mut Nest, of: usize, live: &SecondaryMap<Id, bool>) {
    let strides = || nest.accesses().filter(|it| live[it.0]).map(|it| &it.1.index.strides);
    let is_counted = |(id, step): (Id, &Step)| {
        live[id] && matches!(*step, Step::Counter(it) if it == of || it + 1 == of)
    };
    let is_one_walk = of != nest.outer
        && strides().all(|it| it[of].times(&nest.counts[of]).as_ref() == Some(&it[of - 1]))
        // The size of some window then limits the merged count.
        && strides().any(|it| it[of].as_constant().is_some_and(|stride| stride != 0))
        && !nest.steps.iter().any(is_counted);
    let Some(count) = nest.counts[of].times(&nest.counts[of - 1]).filter(|_| is_one_walk) else {
        return;
    };
    nest.counts[of] = count;
    nest.reorder(&Vec::from_iter((0..nest.depth()).filter(|&it| it != of - 1)));
    nest.outer -= usize::from(of < nest.outer);
    for access in nest.steps.values_mut().filter_map(Step::access_mut) {
        access.place.depth = nest.outer;
    }
}

/// Roughly the instructions that an access takes for each vector along the loop `of`.
fn cost(access: &Access, of: usize) -> i64 {
    match access.index.strides[of].as_constant() {
        Some(0) => 0,
        Some(1) => 1,
        Some(-1 | 2) => 4,
        _ => 6,
    }
}

/// The outer loop along which `accesses` are cheapest, the innermost of equals.
fn cheapest(nest: &Nest, accesses: &[&Access]) -> usize {
    let total = |&of: &usize| {
        let work: i64 = 2 + accesses.iter().map(|access| cost(access, of)).sum::<i64>();
        let lanes = nest.counts[of].as_constant().map_or(12, |count| count.min(16));
        // A short loop fills few vectors, and a shorter one not even the first.
        work * 240 / lanes.min(4) + 240 / lanes
    };
    (0..nest.outer).rev().min_by_key(total).unwrap_or(0)
}

fn is_contiguous(accesses: &[&Access], of: usize) -> bool {
    accesses.iter().all(|access| cost(access, of) <= 1)
}

/// Makes the outer loop `of` the `to`th.
fn move_loop(nest: &mut Nest, of: usize, to: usize) {
    let mut order: Vec<usize> = (0..nest.depth()).filter(|&it| it != of).collect();
    order.insert(to, of);
    nest.reorder(&order);
}

/// For a nest with no inner loops: the best loop goes innermost, and its odd end is set apart.
fn split_map(nest: &mut Nest, live: &SecondaryMap<Id, bool>) -> Option<Split> {
    let accesses: Vec<&Access> = nest.accesses().filter(|it| live[it.0]).map(|it| it.1).collect();
    let (best, of) = (cheapest(nest, &accesses), nest.outer - 1);
    let per_vector = VECTOR / accesses.iter().map(|access| access.array.size).min()?;
    let is_regular = is_contiguous(&accesses, best);
    move_loop(nest, best, of);
    let moves = moving(nest, of);
    let is_vectorised = is_regular
        && !nest.steps.iter().any(|(id, step)| live[id] && moves[id] && is_scalar_only(step));
    odd_end(nest, of, per_vector, 2).filter(|_| is_vectorised)
}

/// Sets apart the iterations of the loop `of` that fill no vector, if it may have some and is
/// longer than this many `vectors`.
fn odd_end(nest: &Nest, of: usize, per_vector: i64, vectors: i64) -> Option<Split> {
    let count = nest.counts[of].as_constant();
    let has_end = count.is_none_or(|it| it > vectors * per_vector && it % per_vector != 0);
    has_end.then(|| Split { of, pieces: vec![Piece::plain(per_vector), Piece::REST] })
}

fn split_reduction(nest: &mut Nest) -> Option<Split> {
    let needed = nest.needed_by(nest.accumulators.iter().map(|it| it.next));
    let loads: Vec<&Access> = nest.accesses().filter(|it| needed[it.0]).map(|it| it.1).collect();
    let is_summed = is_integer_sum(nest, &loads, &needed);
    if nest.outer == 0 {
        return split_sum(nest, &loads).filter(|_| is_summed);
    }
    let best = cheapest(nest, &loads);
    let moves = moving(nest, best);
    let is_regular = is_contiguous(&loads, best);
    let calls = nest.steps.iter().any(|(id, step)| needed[id] && moves[id] && is_call(step));
    if nest.accumulators.is_empty() || calls {
        return None;
    }
    if is_summed && (!is_regular || nest.counts[best].as_constant().is_some_and(|it| it < 8)) {
        return split_sum(nest, &loads);
    }
    let pieces = Lanes::new(nest, &loads, best).cut(&nest.counts[best])?;
    // With the lanes outermost, a panel that all rows share stays in the cache.
    let is_shared = |load: &&Access| (0..nest.outer).all(|of| (cost(load, of) > 0) == (of == best));
    let of = if loads.iter().any(is_shared) && loads.iter().any(|it| cost(it, best) == 0) {
        0
    } else {
        nest.outer - 1
    };
    move_loop(nest, best, of);
    Some(Split { of, pieces })
}

/// Whether compilers can vectorise the innermost loop itself, and it is long enough for that.
fn is_integer_sum(nest: &Nest, loads: &[&Access], needed: &SecondaryMap<Id, bool>) -> bool {
    let innermost = nest.depth() - 1;
    nest.accumulators.iter().all(|it| is_integer(it.ty))
        && is_contiguous(loads, innermost)
        && nest.counts[innermost].as_constant().is_none_or(|count| count % 8 == 0 || count > 16)
        && !nest.steps.iter().any(|(id, step)| needed[id] && is_scalar_only(step))
}

/// Sets the odd end of an integer sum apart. Its terms stay in order.
fn split_sum(nest: &Nest, loads: &[&Access]) -> Option<Split> {
    let of = nest.depth() - 1;
    let moving = loads.iter().filter(|it| cost(it, of) > 0);
    let per_vector = VECTOR / moving.map(|it| it.array.size).min()?;
    odd_end(nest, of, per_vector, 1)
}

/// The numbers of lanes that suit a reduction.
struct Lanes {
    /// The accumulators in a vector, or 1 if the loop is not vectorised.
    per_vector: i64,
    /// The elements in a vector of the narrowest kind that is loaded.
    unit: i64,
    /// As many as fit in registers.
    most: i64,
}

impl Lanes {
    fn new(nest: &Nest, loads: &[&Access], of: usize) -> Self {
        let size = |ty| if matches!(ty, Type::I64 | Type::F64) { 8 } else { 4 };
        let sizes = || nest.accumulators.iter().map(|it| size(it.ty));
        if !is_contiguous(loads, of) {
            return Self { per_vector: 1, unit: 1, most: SCALAR_LANES / sizes().count() as i64 };
        }
        let loaded = loads.iter().filter(|it| cost(it, of) > 0).map(|it| it.array.size);
        let unit = VECTOR / sizes().chain(loaded).fold(VECTOR, i64::min);
        let most = REGISTERS * VECTOR / sizes().sum::<i64>() / unit * unit;
        Self { per_vector: VECTOR / sizes().fold(1, i64::max), unit, most }
    }

    fn piece(&self, width: i64) -> Piece {
        let unroll = if width % self.per_vector == 0 { width / self.per_vector } else { width };
        Piece { multiple: width, unroll: (width > 1).then_some(unroll) }
    }

    /// Cuts `count` iterations into runs of lanes.
    fn cut(&self, count: &Poly) -> Option<Vec<Piece>> {
        let Self { unit, most, .. } = *self;
        let widths = match count.as_constant() {
            _ if most < 2 || count.is(1) => return None,
            // Each width divides the one before, so each piece ends at a multiple of its own.
            None => [16, 8, 4].into_iter().filter(|&it| it <= most).step_by(2).chain([1]).collect(),
            Some(count) if count < unit.max(12).min(2 * most) => vec![count],
            Some(count) => {
                let whole = count - count % unit;
                let mut widths = (most * 5 / 8..=most).rev().filter(|width| width % unit == 0);
                let width = widths.find(|width| whole % width == 0).unwrap_or(most).min(whole);
                vec![width, whole % width, count - whole]
            }
        };
        Some(widths.into_iter().filter(|&it| it > 0).map(|it| self.piece(it)).collect())
    }
}

/// Marks the steps whose values differ between iterations of the outer loop `of`.
pub(super) fn moving(nest: &Nest, of: usize) -> SecondaryMap<Id, bool> {
    let mut moves = SecondaryMap::new();
    for (id, step) in &nest.steps {
        moves[id] = step.operands().any(|it| moves[it])
            || step.access().is_some_and(|access| !access.index.strides[of].is(0))
            || matches!(step, Step::Current(_) | Step::Final(_))
            || matches!(*step, Step::Counter(it) if it == of);
    }
    moves
}
