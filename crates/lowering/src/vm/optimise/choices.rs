//! Finds the choices in a nest that must not be written with `?:`.
//!
//! C works out only the chosen operand of `?:`. A compiler may not do a load or a floating-point
//! operation that the program would skip, so it keeps the branch, and does not vectorise the loop.

use cranelift_entity::SecondaryMap;
use plainc_ir::Scalar;

use super::nest::{Id, Nest, Place, Step};
use super::schedule::is_call;
use plainc_ir::range::is_integer;

/// What a branch around a step would save.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Work {
    /// Nothing that a compiler cannot do on both paths.
    #[default]
    Harmless,
    Light,
    /// A call, which is worth skipping.
    Heavy,
}

/// Marks the `live` choices that are better made without a branch.
pub(super) fn branchless(
    nest: &Nest,
    live: &SecondaryMap<Id, bool>,
    places: &SecondaryMap<Id, Place>,
) -> SecondaryMap<Id, bool> {
    let mut marks = SecondaryMap::new();
    let steps = || nest.steps.iter().filter(|it| live[it.0]);
    if !steps().any(|it| matches!(it.1, Step::Select(_))) {
        return marks;
    }
    let mut uses = SecondaryMap::<Id, u32>::new();
    let carried = nest.accumulators.iter().flat_map(|it| [it.first, it.next]);
    steps().flat_map(|it| it.1.operands()).chain(carried).for_each(|it| uses[it] += 1);
    let mut work = SecondaryMap::<Id, Work>::new();
    for (id, step) in steps() {
        let is_here = |it: Id| places[it].depth == places[id].depth;
        let only_for =
            |it: Id| if uses[it] == 1 && is_here(it) { work[it] } else { Work::Harmless };
        if let Step::Select([condition, yes, no]) = *step {
            marks[id] = is_here(condition) && only_for(yes).max(only_for(no)) == Work::Light;
        }
        work[id] = step.operands().map(only_for).fold(own_work(step), Work::max);
    }
    marks
}

fn own_work(step: &Step) -> Work {
    match *step {
        _ if is_call(step) => Work::Heavy,
        Step::Apply { operation: Scalar::Neg | Scalar::Bitcast, .. } => Work::Harmless,
        Step::Apply { ty, .. } if !is_integer(ty) => Work::Light,
        Step::Load(_) => Work::Light,
        _ => Work::Harmless,
    }
}
