//! Unroll-and-jam: runs several turns of a loop side by side, through the loops inside it.
//!
//! The loop is cut into tiles, and the loop over the turns of one tile sinks as deep as the
//! dependences allow. A variable that it passes becomes an array with an element for each turn.
//!
//! ```text
//! for (j) {                      for (j += 4) {
//!   acc = 0;                       for (lane < 4) acc[lane] = 0;
//!   for (k) acc += b[k][j];        for (k) for (lane < 4) acc[lane] += b[k][j + lane];
//!   c[j] = acc;                    for (lane < 4) c[j + lane] = acc[lane];
//! }                              }
//! ```
//!
//! Each turn keeps the order of its own operations, so no result changes.

use std::cmp::Ordering;

use plainc_ir::Value;

use crate::cost::is_slow;
use crate::dependence::Scope;
use crate::tree::{
    Access, ArrayId, Bounds, Expr, Home, Loop, Part, Role, Stmt, Tree, mentions, slope, substituted,
};
use crate::{Poly, visit};

/// The most turns of an inner loop by which one row of a tile may lag behind the row before.
const MAX_LAG: i64 = 2;

/// How to cut up one loop.
#[derive(Clone)]
pub(crate) struct Tiling {
    /// The turns in a tile, for each run of tiles. If the count is not known, each divides the one
    /// before. Turns that are left over keep the loop as it was.
    pub(crate) widths: Vec<i64>,
    /// The turns in a vector, or `None` if the turns are rows to be unrolled.
    pub(crate) per_vector: Option<i64>,
    /// The counter of an inner loop that may be cut up or skewed to let the tile in.
    pub(crate) may_cut: Option<Value>,
}

/// The statements that do the work of `source`, in tiles.
pub(crate) fn jam(tree: &mut Tree, source: &Loop, tiling: &Tiling, scope: &Scope) -> Vec<Stmt> {
    let is_independent = !scope.is_carried_by(source);
    let mut pieces = Vec::new();
    for (mut piece, width) in runs(source, &tiling.widths) {
        if width > 1 {
            let counter = tree.new_counter();
            let role = match tiling.per_vector {
                Some(per_vector) => Role::Lanes((width + per_vector - 1) / per_vector),
                None => Role::Rows,
            };
            let turns = Loop {
                role,
                is_independent,
                ..Loop::new(counter, 0.into(), width.into(), Vec::new())
            };
            let mut body = std::mem::take(&mut piece.body);
            visit::substitute(
                &mut body,
                piece.counter,
                &(&Poly::from(piece.counter) + &counter.into()),
            );
            piece.step = width;
            let private = visit::declarations(&body);
            let written = visit::stores(&body).iter().map(|store| store.array).collect();
            let mut sinker =
                Sinker { tree, turns, width, may_cut: tiling.may_cut, private, written };
            piece.body = sinker.sink(body, &scope.inside(&piece));
        }
        match piece.count() {
            Some(1) => {
                visit::substitute(&mut piece.body, piece.counter, &piece.lower[0]);
                renew_locals(tree, &mut piece.body);
                pieces.append(&mut piece.body);
            }
            _ => pieces.push(Stmt::Loop(piece)),
        }
    }
    pieces
}

/// Gives new locals to the declarations of `block`, which joins a block that has copies of it.
pub(crate) fn renew_locals(tree: &mut Tree, block: &mut [Stmt]) {
    let mut renewed = Vec::new();
    for stmt in block.iter_mut() {
        if let Stmt::Let(local, _) | Stmt::Declare(local) = stmt {
            let new = tree.arrays.push(tree.arrays[*local].clone());
            renewed.push((std::mem::replace(local, new), new));
        }
    }
    visit::walk_accesses_mut(block, &mut |access| {
        let found = renewed.iter().find(|(old, _)| *old == access.array);
        access.array = found.map_or(access.array, |&(_, new)| new);
    });
}

/// Copies of `source` that take over from each other, each for a multiple of one of `widths` turns.
/// The last takes what is left, and has the width 1.
pub(crate) fn runs(source: &Loop, widths: &[i64]) -> Vec<(Loop, i64)> {
    let (mut runs, mut done, mut skipped) = (Vec::new(), 0, None);
    for &multiple in widths.iter().filter(|&&width| width > 1).chain(&[1]) {
        let mut run = source.with(Vec::new());
        if let Some(count) = source.count() {
            let taken = (count - done) / multiple * multiple;
            run.lower[0] = &source.lower[0] + done;
            run.upper[0] = &run.lower[0] + taken;
            done += taken;
        } else {
            run.part = Part { skipped: skipped.replace(multiple), multiple };
        }
        if run.count() != Some(0) {
            runs.push((Loop { body: source.body.clone(), ..run }, multiple));
        }
    }
    runs
}

/// Whether the turns of a tile have come to be all around the work of the loop `counter`.
pub(crate) fn has_reached(jammed: &[Stmt], counter: Value) -> bool {
    let mut found = false;
    visit::walk(jammed, &mut |stmt| {
        let is_tile = |stmt: &Stmt| stmt.as_loop().is_some_and(|turns| turns.role != Role::Plain);
        found |=
            stmt.as_loop().is_some_and(|it| it.counter == counter && it.body.iter().any(is_tile));
    });
    found
}

struct Sinker<'t> {
    tree: &'t mut Tree,
    /// The loop over the turns of a tile, with no body.
    turns: Loop,
    width: i64,
    may_cut: Option<Value>,
    /// The locals of which each turn has its own.
    private: Vec<ArrayId>,
    written: Vec<ArrayId>,
}

/// Statements that stay together.
struct Group {
    stmts: Vec<Stmt>,
    /// It is one loop or one condition, and the turns go inside it.
    is_entered: bool,
}

impl Sinker<'_> {
    /// Statements that run `body` for each turn of the tile.
    fn sink(&mut self, body: Vec<Stmt>, scope: &Scope) -> Vec<Stmt> {
        let (mut sunk, mut declared, mut work) = (Vec::new(), Vec::new(), Vec::new());
        for stmt in body {
            match stmt {
                Stmt::Let(local, ref value) if self.is_uniform(value) => {
                    self.private.retain(|&other| other != local);
                    sunk.push(stmt);
                }
                Stmt::Declare(local) => declared.push(local),
                Stmt::Loop(inner) if Some(inner.counter) == self.may_cut => {
                    work.extend(self.cut(inner, scope).into_iter().map(Stmt::Loop));
                }
                _ => work.push(self.unswitched(&stmt).unwrap_or(stmt)),
            }
        }
        declared.extend(work.iter().filter_map(Stmt::declared));
        let mut groups = self.groups(work, scope);
        for local in declared {
            sunk.extend(self.declare(local, &mut groups));
        }
        for Group { mut stmts, is_entered } in groups {
            if !is_entered {
                sunk.extend(self.take_uniform_parts(&mut stmts));
                sunk.push(Stmt::Loop(self.turns.with(stmts)));
                continue;
            }
            for mut stmt in stmts {
                for (scope, inner) in scope.within(&stmt).iter().zip(stmt.blocks_mut()) {
                    *inner = self.sink(std::mem::take(inner), scope);
                }
                if let Stmt::Loop(inner) = &mut stmt {
                    inner.is_independent &= self.turns.is_independent;
                }
                sunk.push(stmt);
            }
        }
        sunk
    }

    /// Whether `expr` is the same in all turns, wherever it is worked out.
    fn is_uniform(&self, expr: &Expr) -> bool {
        !expr.mentions(self.turns.counter)
            && !expr.reads(|array| self.private.contains(&array) || self.written.contains(&array))
    }

    /// An assignment with a guarded load in it as a condition around two assignments, if all lanes
    /// take the same way. A branch inside the lanes would keep them from being vectors.
    fn unswitched(&self, stmt: &Stmt) -> Option<Stmt> {
        let Stmt::Assign(place, value) = stmt else { return None };
        let mut guards = Vec::new();
        value.walk(&mut |part| guards.extend(matches!(part, Expr::Guarded(_)).then_some(part)));
        let [guard @ Expr::Guarded(parts)] = guards[..] else { return None };
        let taking = |arm: &Expr| {
            let mut value = value.clone();
            value.walk_mut(&mut |part| {
                if part == guard {
                    part.clone_from(arm);
                }
            });
            vec![Stmt::Assign(place.clone(), value)]
        };
        (self.turns.role != Role::Rows && self.is_uniform(&parts[0]) && !self.is_uniform(guard))
            .then(|| Stmt::If(parts[0].clone(), taking(&parts[1]), taking(&parts[2])))
    }

    /// Divides `work` wherever all turns can finish what comes before, and then start what follows.
    fn groups(&self, work: Vec<Stmt>, scope: &Scope) -> Vec<Group> {
        let is_simple = |stmt: &Stmt| stmt.blocks().next().is_none();
        let units = Vec::from_iter(work.chunk_by(|a, b| is_simple(a) && is_simple(b)));
        let backwards = [(&self.turns, Ordering::Less)];
        let is_tied = |early: usize, late: usize| {
            !self.turns.is_independent
                && scope.depends_besides(units[late], units[early], &backwards, &self.private)
        };
        let (mut lengths, mut start) = (Vec::new(), 0);
        while start < units.len() {
            let (mut end, mut early) = (start + 1, start);
            while early < end {
                end =
                    (end..units.len()).rfind(|&late| is_tied(early, late)).map_or(end, |it| it + 1);
                early += 1;
            }
            lengths.push(units[start..end].iter().map(|unit| unit.len()).sum());
            start = end;
        }
        let (mut groups, mut work) = (Vec::<Group>::new(), work.into_iter());
        for length in lengths {
            let stmts = Vec::from_iter(work.by_ref().take(length));
            let is_entered = matches!(&stmts[..], [only] if self.can_enter(only, scope));
            match groups.last_mut().filter(|last| !last.is_entered && !is_entered) {
                Some(last) => last.stmts.extend(stmts),
                None => groups.push(Group { stmts, is_entered }),
            }
        }
        groups
    }

    fn can_enter(&self, stmt: &Stmt, scope: &Scope) -> bool {
        match stmt {
            Stmt::Loop(inner) => {
                !inner.is_bounded_by(self.turns.counter) && self.keeps_order(inner, scope)
            }
            Stmt::If(test, ..) => self.is_uniform(test),
            _ => false,
        }
    }

    /// Whether no turn of the tile waits for a later step of `inner` in an earlier turn.
    fn keeps_order(&self, inner: &Loop, scope: &Scope) -> bool {
        let reversed = [(&self.turns, Ordering::Less), (inner, Ordering::Greater)];
        self.turns.is_independent
            || !scope.depends_besides(&inner.body, &inner.body, &reversed, &self.private)
    }

    /// Cuts `inner` into the steps that only some turns take, those that all take, and the rest.
    /// If a turn needs what the turn before it does a little later, it first makes the turns lag.
    fn cut(&self, inner: Loop, scope: &Scope) -> Vec<Loop> {
        let turn = self.turns.counter;
        let lagging = |lag: i64| {
            let (mut skewed, shift) = (inner.clone(), Poly::from(turn).scaled(lag));
            visit::substitute(
                &mut skewed.body,
                inner.counter,
                &(&Poly::from(inner.counter) - &shift),
            );
            skewed
                .lower
                .iter_mut()
                .chain(&mut skewed.upper)
                .for_each(|bound| *bound = &*bound + &shift);
            skewed
        };
        let skewed = (0..=MAX_LAG).map(lagging).find(|skewed| self.keeps_order(skewed, scope));
        let Some(skewed) = skewed.filter(Loop::is_dense) else { return vec![inner] };
        let ([lower], [upper]) = (&skewed.lower[..], &skewed.upper[..]) else { return vec![inner] };
        let extreme = |bound: &Poly, sign: i64| {
            let rises = slope(bound, turn).as_constant()? * sign > 0;
            Some(substituted(bound, turn, &if rises { self.width - 1 } else { 0 }.into()))
        };
        let (Some(first), Some(end)) = (extreme(lower, 1), extreme(upper, -1)) else {
            return vec![inner];
        };
        let scope = scope.inside(&self.turns);
        let tightest = |candidates: &[&Poly], sign| {
            let mut bounds = Bounds::new();
            candidates.iter().for_each(|bound| scope.narrow(&mut bounds, bound, sign));
            bounds
        };
        let between = |lower: &[&Poly], upper: &[&Poly]| Loop {
            lower: tightest(lower, 1),
            upper: tightest(upper, -1),
            ..skewed.clone()
        };
        let before = mentions(lower, turn).then(|| between(&[lower], &[&first, upper]));
        let after = mentions(upper, turn).then(|| between(&[&end, &first], &[upper]));
        before.into_iter().chain([between(&[&first], &[&end])]).chain(after).collect()
    }

    /// Declares `local` in the only group that uses it, or else gives it an element for each turn.
    fn declare(&mut self, local: ArrayId, groups: &mut [Group]) -> Option<Stmt> {
        let declares =
            |group: &Group| group.stmts.iter().any(|stmt| stmt.declared() == Some(local));
        let uses = |group: &&mut Group| declares(group) || visit::uses(&group.stmts, local);
        let mut users = Vec::from_iter(groups.iter_mut().filter(uses));
        match &mut users[..] {
            [] => return None,
            [only] if !only.is_entered => {
                if !declares(only) {
                    only.stmts.insert(0, Stmt::Declare(local));
                }
                return None;
            }
            _ => {}
        }
        let old = self.tree.arrays[local].clone();
        let Home::Local(sizes) = old.home else { return None };
        let wide = self.tree.local(old.element, [sizes, vec![self.width]].concat(), old.name);
        self.private.push(wide);
        for stmts in users.into_iter().map(|group| &mut group.stmts) {
            for stmt in stmts.iter_mut() {
                if let Stmt::Let(declared, value) = stmt
                    && *declared == local
                {
                    *stmt = Stmt::Assign(Access::variable(local), value.clone());
                }
            }
            visit::walk_accesses_mut(stmts, &mut |access| {
                if access.array == local {
                    access.array = wide;
                    access.subscripts.push(self.turns.counter.into());
                }
            });
        }
        Some(Stmt::Declare(wide))
    }

    /// Moves out of `stmts` the loads, the work on them and the slow operations that are the same
    /// in all lanes.
    fn take_uniform_parts(&mut self, stmts: &mut [Stmt]) -> Vec<Stmt> {
        let mut taken = Vec::new();
        if self.turns.is_independent && self.turns.role != Role::Rows {
            let own = visit::declarations(stmts);
            for expr in stmts.iter_mut().flat_map(Stmt::exprs_mut) {
                self.take_uniform_part(expr, &own, &mut taken);
            }
        }
        taken
    }

    fn take_uniform_part(&mut self, expr: &mut Expr, own: &[ArrayId], taken: &mut Vec<Stmt>) {
        // The lanes are independent, so none writes an element that all of them read.
        if expr.mentions(self.turns.counter) || expr.reads(|array| own.contains(&array)) {
            if !matches!(expr, Expr::Guarded(_)) {
                expr.children_mut().for_each(|child| self.take_uniform_part(child, own, taken));
            }
        } else if expr.reads(|array| !self.tree.is_local(array)) || expr.any(&is_slow) {
            let is_same = |stmt: &&Stmt| matches!(stmt, Stmt::Let(_, value) if value == expr);
            let local = taken.iter().find(is_same).and_then(Stmt::declared).unwrap_or_else(|| {
                let local = self.tree.local(self.tree.ty(expr), Vec::new(), None);
                taken.push(Stmt::Let(local, expr.clone()));
                local
            });
            *expr = Access::variable(local).load();
        }
    }
}
