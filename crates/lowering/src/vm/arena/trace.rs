//! Follows one object from its making to its end, along every path and across any sequence of
//! calls from the host.
//!
//! A state is a point in the program and the exact set of holders that keep the object alive
//! there. Following one object at a time keeps the states few: most objects die within a few
//! blocks, and objects that have nothing to do with each other do not multiply each other's states.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use smallvec::SmallVec;

use super::flow::{Flow, Holder, Point, Step};
use super::outline::{Local, Outline};

/// What happens to the objects of one site.
#[derive(Default)]
pub(super) struct Life {
    /// The sites that may allocate while one of them is alive.
    pub(super) overlaps: IndexSet<usize, FxBuildHasher>,
    /// The most of them that values and globals hold when another is made.
    survivors: u64,
    /// Whether one may be put in a list.
    pub(super) is_listed: bool,
}

impl Life {
    /// How many can be alive at once, if lists have `room` for so many.
    pub(super) fn most_alive(&self, room: u64) -> u64 {
        (self.survivors + 1).saturating_add(if self.is_listed { room } else { 0 })
    }
}

/// Why an object could not be followed to its end.
#[derive(Clone, Copy)]
pub(super) enum Lost {
    /// A recursive function holds it while it calls itself, and those calls work with refs.
    Recursion,
    /// Each one may keep the one before it alive.
    Chain,
    /// It has too many states.
    Effort,
}

/// In ascending order.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Holders(SmallVec<[Holder; 2]>);

impl Holders {
    fn has(&self, holder: Holder) -> bool {
        self.0.binary_search(&holder).is_ok()
    }

    fn set(&mut self, holder: Holder, holds: bool) {
        match self.0.binary_search(&holder) {
            Err(at) if holds && holder != Holder::Nothing => self.0.insert(at, holder),
            Ok(at) if !holds => _ = self.0.remove(at),
            _ => {}
        }
    }

    /// What is left once the values that `ends` picks are gone.
    fn without(&self, ends: impl Fn(Local) -> bool) -> Self {
        let stays = |holder: &Holder| !matches!(*holder, Holder::Local(local) if ends(local));
        Self(self.0.iter().copied().filter(stays).collect())
    }

    /// Lets each of `to` hold the object if its match in `from` holds it in `before`.
    fn pass(&mut self, before: &Self, pairs: impl IntoIterator<Item = (Holder, Holder)>) {
        pairs.into_iter().for_each(|(to, from)| self.set(to, before.has(from)));
    }
}

/// The position of a chain of calls in [`Tracer::stacks`]. With none, any caller is possible.
/// Recursive calls are left out, so a function on a cycle may also return to any of those.
type Stack = Option<usize>;

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    /// `None` is between two calls from the host.
    at: Option<Point>,
    stack: Stack,
    holders: Holders,
}

pub(super) struct Tracer<'f, 'm> {
    outline: &'f Outline<'m>,
    flow: &'f Flow,
    /// The functions that may return to the host.
    entries: FxHashSet<usize>,
    /// What is left of the work allowed for the whole module.
    effort: usize,
    /// A call, and the calls under it.
    stacks: IndexSet<(Point, Stack), FxBuildHasher>,
    /// The states met, of which those from some position on are still to be followed.
    states: IndexSet<State, FxBuildHasher>,
    /// The site being followed, or `None` for an argument of the host's.
    site: Option<usize>,
    /// Who holds the object, each time that another like it is made.
    rivals: Vec<Holders>,
    life: Life,
}

impl<'f, 'm> Tracer<'f, 'm> {
    pub(super) fn new(outline: &'f Outline<'m>, flow: &'f Flow) -> Self {
        let entries = outline.plan.exports.iter().map(|export| export.function).collect();
        let effort = (1 << 22) + 256 * flow.step_count;
        let (stacks, states, site, rivals, life) = Default::default();
        Self { outline, flow, entries, effort, stacks, states, site, rivals, life }
    }

    /// The life of the objects that `site` makes.
    pub(super) fn made_by(&mut self, site: usize) -> Result<Life, Lost> {
        let Some(at) = self.flow.sites[site] else { return Ok(Life::default()) };
        let mut holders = Holders::default();
        if let Some(Step::Allocate { results, .. }) = self.flow.step(at) {
            results.iter().for_each(|&result| holders.set(result, true));
        }
        self.follow(Some(site), at.next(), holders)
    }

    /// The life of the objects that the host passes for `param`.
    pub(super) fn passed_as(&mut self, param: Local) -> Result<Life, Lost> {
        let holders = Holders([Holder::Local(param)].into_iter().collect());
        self.follow(None, Point::entry(param.0), holders)
    }

    fn follow(&mut self, site: Option<usize>, at: Point, holders: Holders) -> Result<Life, Lost> {
        (self.site, self.states) = (site, IndexSet::default());
        self.reach(Some(at), None, holders);
        let mut next = 0;
        while let Some(State { at, stack, holders }) = self.states.get_index(next).cloned() {
            match at {
                Some(at) => self.run_block(at, stack, holders)?,
                None => self.call_exports(holders)?,
            }
            next += 1;
        }
        self.life.survivors = count_apart(std::mem::take(&mut self.rivals));
        Ok(std::mem::take(&mut self.life))
    }

    fn reach(&mut self, at: Option<Point>, stack: Stack, holders: Holders) {
        if !holders.0.is_empty() {
            self.states.insert(State { at, stack, holders });
        }
    }

    fn spend(&mut self, effort: usize) -> Result<(), Lost> {
        self.effort = self.effort.checked_sub(effort).ok_or(Lost::Effort)?;
        Ok(())
    }

    fn call_exports(&mut self, holders: Holders) -> Result<(), Lost> {
        self.spend(self.outline.exports.len())?;
        for &export in &self.outline.exports {
            self.reach(Some(Point::entry(export)), None, holders.clone());
        }
        self.rivals.extend(self.site.is_none().then_some(holders));
        Ok(())
    }

    fn run_block(&mut self, mut at: Point, stack: Stack, mut holders: Holders) -> Result<(), Lost> {
        while let Some(step) = self.flow.step(at).filter(|_| !holders.0.is_empty()) {
            self.spend(holders.0.len())?;
            match step {
                Step::Drop(value) => holders.set(*value, false),
                Step::Copy(to, sources) => {
                    let may_hold = sources.iter().any(|&source| holders.has(source));
                    let may_not = sources.iter().any(|&source| !holders.has(source));
                    self.life.is_listed |= may_hold && *to == Holder::Lists;
                    holders.set(*to, may_hold);
                    if may_hold && may_not {
                        self.reach(Some(at.next()), stack, holders.clone());
                        holders.set(*to, false);
                        self.reach(Some(at.next()), stack, holders);
                        break;
                    }
                }
                Step::Allocate { site, results, parent } => {
                    self.meet(*site, &holders, *parent)?;
                    let is_kept = holders.has(*parent);
                    results.iter().for_each(|&result| holders.set(result, is_kept));
                }
                Step::Call { callee, args, .. } if self.flow.functions[*callee].matters => {
                    return self.enter(at, stack, &holders, *callee, args);
                }
                Step::Call { .. } => {}
                Step::MayFail => self.reach(None, None, holders.without(|_| true)),
                Step::MayReturn(values) => self.leave(at.function, stack, &holders, values)?,
                Step::MayJump(block, moves) => {
                    let mut after = holders.clone();
                    after.pass(&holders, moves.iter().copied());
                    self.reach(Some(Point { block: *block, step: 0, ..at }), stack, after);
                }
            }
            at = at.next();
        }
        Ok(())
    }

    fn meet(&mut self, site: usize, holders: &Holders, parent: Holder) -> Result<(), Lost> {
        if self.site != Some(site) {
            self.life.overlaps.insert(site);
        } else if holders.has(parent) {
            return Err(Lost::Chain);
        } else {
            self.rivals.push(holders.clone());
        }
        Ok(())
    }

    fn enter(
        &mut self,
        call: Point,
        stack: Stack,
        holders: &Holders,
        callee: usize,
        args: &[Holder],
    ) -> Result<(), Lost> {
        let is_recursive = self.share_cycle(call.function, callee);
        let is_on_cycle = |holder: &Holder| match holder {
            Holder::Local((function, _)) => self.share_cycle(*function, callee),
            _ => false,
        };
        if is_recursive && holders.0.iter().any(is_on_cycle) {
            return Err(Lost::Recursion);
        }
        let stack =
            if is_recursive { stack } else { Some(self.stacks.insert_full((call, stack)).0) };
        let (mut inside, params) = (holders.clone(), self.outline.params(callee));
        inside.pass(holders, params.map(Holder::Local).zip(args.iter().copied()));
        self.reach(Some(Point::entry(callee)), stack, inside);
        Ok(())
    }

    fn leave(
        &mut self,
        function: usize,
        stack: Stack,
        holders: &Holders,
        values: &[Holder],
    ) -> Result<(), Lost> {
        let (flow, frame) = (self.flow, stack.map(|frame| self.stacks[frame]));
        let outside = holders.without(|local| local.0 == function);
        let is_open = frame.is_none() || self.share_cycle(function, function);
        let callers = if is_open { &flow.functions[function].callers[..] } else { &[] };
        self.spend(callers.len())?;
        let is_possible =
            |call: &&Point| frame.is_none() || self.share_cycle(call.function, function);
        let returns: Vec<_> =
            callers.iter().filter(is_possible).map(|&call| (call, stack)).collect();
        for (call, stack) in returns.into_iter().chain(frame) {
            let Some(Step::Call { results, .. }) = flow.step(call) else { continue };
            let mut after = outside.clone();
            after.pass(holders, results.iter().copied().zip(values.iter().copied()));
            self.reach(Some(call.next()), stack, after);
        }
        if frame.is_none() && self.entries.contains(&function) {
            self.reach(None, None, outside);
        }
        Ok(())
    }

    /// Whether the two functions are on one cycle of calls.
    fn share_cycle(&self, a: usize, b: usize) -> bool {
        let [a, b] = [a, b].map(|function| self.outline.plan.functions[function].cycle);
        a.is_some() && a == b
    }
}

/// A bound on how many different objects can be held at once, each by one of the sets `rivals`.
/// A value or a global holds one such object at most, so it is enough to count some holders that
/// every set has one of. Objects that only lists hold are counted with the lists.
fn count_apart(mut rivals: Vec<Holders>) -> u64 {
    rivals.iter_mut().for_each(|holders| holders.set(Holder::Lists, false));
    rivals.sort_by_key(|holders| holders.0.len());
    let mut chosen: FxHashSet<Holder> = FxHashSet::default();
    for Holders(holders) in &rivals {
        if !holders.iter().any(|holder| chosen.contains(holder)) {
            chosen.extend(holders.first());
        }
    }
    chosen.len() as u64
}
