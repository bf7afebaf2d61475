//! Decides, for each innermost loop, which loops give the lanes and the rows of its tiles.
//!
//! At `-O2`, gcc vectorises a loop only if its count is a known multiple of the vector's length.
//! No compiler vectorises a loop whose turns wait for each other, as those of a floating-point sum
//! do. There, turns of a loop further out run side by side, each with accumulators of its own.

use plainc_ir::Value;
use rustc_hash::FxHashMap;

use crate::cost::{Along, bytes};
use crate::dependence::Scope;
use crate::jam::{Tiling, has_reached, jam};
use crate::reorder::walking_cost;
use crate::tree::{Loop, Stmt, Tree};
use crate::{Target, sums, visit};

/// The accumulators of a tile that is not vectorised: enough to hide the latency of an addition.
const SCALAR_ACCUMULATORS: i64 = 8;

/// The rows of a tile whose work is a recurrence in memory, or that add to the same elements.
const ROWS: i64 = 4;

/// The vectors in each turn of a loop that only maps elements, and of a sum in lanes.
const MAP_VECTORS: i64 = 2;
const SUM_VECTORS: i64 = 4;

/// A loop with more operations is not worth copying.
const MAX_SIZE: usize = 192;

/// An innermost loop with at most this many turns, and operations in each, is unrolled. Its own
/// counting would cost as much as its work.
const MAX_SHORT_COUNT: i64 = 5;
const MAX_SHORT_SIZE: usize = 12;

/// What to do with a loop.
#[derive(Clone)]
pub(crate) enum Choice {
    Jam(Tiling),
    /// Set apart the terms that fill no vector of this many.
    OddEnd(i64),
    /// Add up partial totals, in this many lanes and vectors.
    Partial {
        width: i64,
        vectors: i64,
    },
    Unroll,
    /// Nothing: compilers vectorise it by themselves.
    AsItIs,
    /// Only say that its turns are independent.
    Independent,
}

/// A loop, and what holds just outside it.
#[derive(Clone)]
struct Placed<'t> {
    of: &'t Loop,
    scope: Scope,
}

#[derive(Default)]
pub(crate) struct Plan {
    /// The choice for each loop that has one, by its counter.
    pub(crate) choices: FxHashMap<Value, Choice>,
    /// The counters of the rows and the lanes of each tile whose rows share what they load.
    pub(crate) products: Vec<[Value; 2]>,
}

struct Chooser<'t> {
    tree: &'t Tree,
    target: &'t Target,
    plan: Plan,
}

/// The choices for the loops of `block`.
pub(crate) fn choose(tree: &Tree, block: &[Stmt], scope: &Scope, target: &Target) -> Plan {
    let mut paths = Vec::new();
    find_paths(block, scope, &mut Vec::new(), &mut paths);
    // The deepest loops run most often, and a serial one has the fewest ways to go.
    let mut paths = Vec::from_iter(paths.into_iter().filter_map(|mut outer| {
        let inner = outer.pop()?;
        Some((inner.scope.is_carried_by(inner.of), inner, outer))
    }));
    paths.sort_by_key(|(is_serial, _, outer)| std::cmp::Reverse((*is_serial, outer.len())));
    let mut chooser = Chooser { tree, target, plan: Plan::default() };
    for (is_serial, inner, outer) in &paths {
        if outer.iter().any(|it| chooser.has_lanes(it.of)) {
            chooser.unroll_if_short(inner.of);
        } else if *is_serial {
            chooser.serial(inner.of, outer);
        } else {
            chooser.parallel(inner.of, outer);
        }
    }
    chooser.plan
}

/// Finds each innermost loop, with the loops around it.
fn find_paths<'t>(
    block: &'t [Stmt],
    scope: &Scope,
    path: &mut Vec<Placed<'t>>,
    found: &mut Vec<Vec<Placed<'t>>>,
) {
    for stmt in block {
        let depth = path.len();
        path.extend(stmt.as_loop().map(|of| Placed { of, scope: scope.clone() }));
        if stmt.as_loop().is_some_and(|of| visit::depth(&of.body) == 0) {
            found.push(path.clone());
        } else {
            for (scope, inner) in scope.within(stmt).iter().zip(stmt.blocks()) {
                find_paths(inner, scope, path, found);
            }
        }
        path.truncate(depth);
    }
}

impl Chooser<'_> {
    fn has_lanes(&self, of: &Loop) -> bool {
        matches!(
            self.plan.choices.get(&of.counter),
            Some(Choice::Jam(Tiling { per_vector: Some(_), .. }))
        )
    }

    fn is_jammed(&self, of: &Loop) -> bool {
        matches!(self.plan.choices.get(&of.counter), Some(Choice::Jam(_)))
    }

    /// The elements in a vector of the narrowest kind that moves, if the lanes can be vectors.
    fn per_vector(&self, along: &Along) -> Option<i64> {
        let lanes = self.target.vector_bytes / along.narrowest()?;
        (self.target.is_vectorised() && along.is_gapless() && along.has_vector_operations())
            .then_some(lanes)
    }

    fn unroll_if_short(&mut self, inner: &Loop) {
        let is_short = inner.count().is_some_and(|count| count <= MAX_SHORT_COUNT);
        let along = Along::new(self.tree, &inner.body, inner.counter);
        if is_short && visit::size(&inner.body) <= MAX_SHORT_SIZE && along.has_vector_operations() {
            self.plan.choices.insert(inner.counter, Choice::Unroll);
        }
    }

    /// For an innermost loop whose turns are independent.
    fn parallel(&mut self, inner: &Loop, outer: &[Placed]) {
        let along = Along::new(self.tree, &inner.body, inner.counter);
        let is_single = inner.upper.iter().any(|upper| inner.lower.contains(&(upper + -1)));
        let is_fit = inner.is_dense() && visit::size(&inner.body) <= MAX_SIZE;
        let Some(per_vector) = self.per_vector(&along).filter(|_| is_fit && !is_single) else {
            return;
        };
        let widths = match inner.count() {
            Some(count) if count < per_vector => return,
            Some(count) if count % per_vector == 0 => Vec::new(),
            Some(count) if count < 2 * per_vector && !along.has_slow_operations() => return,
            // Compilers make a call of `memcpy` of it.
            _ if along.is_copy() => Vec::new(),
            Some(_) => vec![per_vector],
            None => vec![per_vector * MAP_VECTORS],
        };
        let choice = match widths.is_empty() {
            true => Choice::Independent,
            false => Choice::Jam(Tiling { widths, per_vector: Some(per_vector), may_cut: None }),
        };
        self.plan.choices.insert(inner.counter, choice);
        // Rows that add to the same elements load and store them once.
        if let Some(parent) = outer.last()
            && !visit::stores(&inner.body).iter().any(|store| store.mentions(parent.of.counter))
            && !outer.iter().any(|it| self.is_jammed(it.of))
            && self.reaches(parent, inner, None)
        {
            self.add_rows(parent.of, ROWS, None);
        }
    }

    /// For an innermost loop whose turns wait for each other.
    fn serial(&mut self, inner: &Loop, outer: &[Placed]) {
        if outer.iter().any(|it| self.is_jammed(it.of)) {
            return;
        }
        let along = |it: &Placed| Along::new(self.tree, &inner.body, it.of.counter);
        let mut candidates = Vec::from_iter(outer.iter().enumerate().rev());
        // A loop with deeper loops than this one in it is tiled for their sake, or not at all.
        candidates.retain(|&(at, it)| {
            visit::depth(&it.of.body) == outer.len() - at && !along(it).calls()
        });
        candidates.sort_by_cached_key(|(_, it)| walking_cost(&along(it), it.of.count()));
        let may_cut = |at: usize| (at + 1 == outer.len()).then_some(inner.counter);
        let best = candidates.iter().find(|&&(at, it)| self.reaches(it, inner, may_cut(at)));
        let lanes = best.and_then(|(_, it)| {
            let is_long =
                |&per_vector: &i64| it.of.count().is_none_or(|count| count >= per_vector.min(ROWS));
            self.per_vector(&along(it)).filter(is_long)
        });
        if lanes.is_none()
            && let Some(choice) = self.sum(inner)
        {
            self.plan.choices.insert(inner.counter, choice);
            return;
        }
        let best = best.filter(|(_, it)| lanes.is_some() || along(it).has_latency());
        let Some(&(at, best)) = best else {
            // A comparison and a move take longer than the loads between them.
            let is_long =
                inner.is_dense() && inner.count().is_none_or(|count| count >= ROWS * ROWS);
            if is_long && sums::has_idempotent_totals(self.tree, inner) {
                self.plan
                    .choices
                    .insert(inner.counter, Choice::Partial { width: ROWS, vectors: ROWS });
            }
            return;
        };
        let accumulators = self.accumulator_bytes(inner);
        let Some(per_vector) = lanes else {
            let count = accumulators.len() as i64;
            let rows = if count == 0 { ROWS } else { (SCALAR_ACCUMULATORS / count).max(2) };
            self.add_rows(best.of, rows, may_cut(at));
            return self.unroll_if_short(inner);
        };
        let widest =
            accumulators.iter().copied().max().unwrap_or(self.target.vector_bytes / per_vector);
        let per_turn = accumulators.iter().sum::<i64>().max(widest);
        let in_registers = self.target.accumulators * self.target.vector_bytes / per_turn;
        let mut most = (in_registers / per_vector).max(1) * per_vector;
        let sharing = candidates.iter().find(|(_, it)| self.shares_loads(it, best.of, inner));
        if let Some((_, rows)) = sharing.filter(|_| self.reaches(best, inner, None)) {
            let wanted = (most / self.target.tile_rows).max(per_vector);
            let width = best.of.count().map_or(wanted, |count| count.min(wanted));
            // Given rows enough to fill a vector, clang may take those for the lanes.
            let most_rows = if width > per_vector { self.target.tile_rows } else { ROWS };
            self.add_rows(rows.of, (most / width).min(most_rows), None);
            self.plan.products.push([rows.of.counter, best.of.counter]);
            most = wanted;
        }
        let widths = widths(best.of.count(), per_vector, most);
        let per_vector = Some(self.target.vector_bytes / widest);
        self.plan.choices.insert(
            best.of.counter,
            Choice::Jam(Tiling { widths, per_vector, may_cut: may_cut(at) }),
        );
        self.unroll_if_short(inner);
    }

    /// The size of each variable that `inner` carries from turn to turn.
    fn accumulator_bytes(&self, inner: &Loop) -> Vec<i64> {
        let own = visit::declarations(&inner.body);
        let mut carried =
            Vec::from_iter(visit::stores(&inner.body).iter().map(|store| store.array));
        carried.retain(|array| self.tree.is_local(*array) && !own.contains(array));
        carried.sort();
        carried.dedup();
        carried.into_iter().map(|array| bytes(self.tree.arrays[array].element)).collect()
    }

    /// Whether the turns of `rows` would all use a vector that `inner` loads along `lanes`.
    fn shares_loads(&self, rows: &Placed, lanes: &Loop, inner: &Loop) -> bool {
        let along = Along::new(self.tree, &inner.body, lanes.counter);
        rows.of.counter != lanes.counter
            && visit::stores(&inner.body).iter().all(|store| self.tree.is_local(store.array))
            && along.moving().any(|load| !load.mentions(rows.of.counter))
            && !rows.scope.is_carried_by(rows.of)
            && self.reaches(rows, inner, None)
    }

    fn add_rows(&mut self, of: &Loop, rows: i64, may_cut: Option<Value>) {
        let widths = widths(of.count(), 1, rows);
        let widths = if of.count().is_some() { widths } else { vec![rows] };
        self.plan
            .choices
            .insert(of.counter, Choice::Jam(Tiling { widths, per_vector: None, may_cut }));
    }

    /// How to vectorise `inner` along itself, if it is a sum whose order is free.
    fn sum(&self, inner: &Loop) -> Option<Choice> {
        let totals = sums::totals(self.tree, inner).filter(|_| inner.is_dense())?;
        let per_vector = self.per_vector(&Along::new(self.tree, &inner.body, inner.counter))?;
        let floats = totals.iter().filter(|(_, apply)| apply.ty.is_common_float()).count();
        if floats == 0 {
            let is_long = inner
                .count()
                .is_none_or(|count| count % (per_vector / 2) == 0 || count > per_vector);
            let has_end =
                inner.count().is_none_or(|count| count > per_vector && count % per_vector != 0);
            return is_long.then_some(if has_end {
                Choice::OddEnd(per_vector)
            } else {
                Choice::AsItIs
            });
        }
        // Each lane takes at least two terms, or adding up the lanes is all the work again.
        let vectors =
            inner.count().map_or(SUM_VECTORS, |count| (count / per_vector / 2).min(SUM_VECTORS));
        (floats == totals.len() && vectors > 0)
            .then_some(Choice::Partial { width: vectors * per_vector, vectors })
    }

    /// Whether tiles of `outer` would get inside `inner`.
    fn reaches(&self, outer: &Placed, inner: &Loop, may_cut: Option<Value>) -> bool {
        let Placed { of, scope } = outer;
        if !of.is_dense()
            || of.count().is_some_and(|count| count < 2)
            || visit::size(&of.body) > MAX_SIZE
        {
            return false;
        }
        let mut is_bound = false;
        visit::walk(&of.body, &mut |stmt| {
            is_bound |= matches!(stmt, Stmt::If(..))
                || stmt.as_loop().is_some_and(|it| it.is_bounded_by(of.counter));
        });
        if !is_bound && !scope.is_carried_by(of) {
            return true;
        }
        let width = of.count().map_or(ROWS, |count| count.min(ROWS));
        let tiling = Tiling { widths: vec![width], per_vector: None, may_cut };
        has_reached(&jam(&mut self.tree.clone(), of, &tiling, scope), inner.counter)
    }
}

/// The widths of tiles for a loop of `count` turns: multiples of `unit` up to `most`, and for a
/// known count what is left.
fn widths(count: Option<i64>, unit: i64, most: i64) -> Vec<i64> {
    /// A second run of tiles is this much narrower than the first.
    const NARROWER: i64 = 4;
    let Some(count) = count else {
        let narrow =
            Some(most / NARROWER).filter(|&narrow| most % (NARROWER * unit) == 0 && narrow > unit);
        return [most].into_iter().chain(narrow).collect();
    };
    let whole = count - count % unit;
    // A slightly narrower tile that leaves nothing over saves a copy of the loop.
    let mut near =
        (most - most * 3 / 8..=most).rev().filter(|&width| width > 1 && width % unit == 0);
    let width = near.find(|width| whole % width == 0).unwrap_or(most).min(whole).max(1);
    vec![width, whole % width, count - whole]
}
