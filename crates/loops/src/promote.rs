//! Keeps in a variable an element that a loop updates in every turn.
//!
//! `c[i] = 0; for (k) c[i] += a[k]; c[i] *= 2;` becomes `acc = 0; for (k) acc += a[k]; acc *= 2;
//! c[i] = acc;`. No element is touched that the source would have left alone.

use std::ops::Range;
use std::slice::from_ref;

use crate::dependence::{Scope, Site, sites};
use crate::tree::{Access, Expr, Loop, Part, Stmt, Tree, slope};
use crate::{Poly, visit};

/// Promotes what it can in `block`, across the outermost loops that allow it. Says if it did any.
pub(crate) fn promote(tree: &mut Tree, block: &mut Vec<Stmt>, scope: &Scope) -> bool {
    let (mut changed, mut index) = (false, 0);
    while index < block.len() {
        if promote_one(tree, block, index, scope) {
            (changed, index) = (true, 0);
        } else {
            index += 1;
        }
    }
    for stmt in block {
        for (scope, inner) in scope.within(stmt).iter().zip(stmt.blocks_mut()) {
            changed |= promote(tree, inner, scope);
        }
        if let Stmt::Loop(outer) = stmt {
            skip_idle_turns(outer, scope);
        }
    }
    changed
}

/// Makes `for (i = 0; ..) if (i > 0) ..` start at 1, since a tile cannot enter such a condition.
fn skip_idle_turns(outer: &mut Loop, scope: &Scope) {
    let (counter, is_dense) = (outer.counter, outer.is_dense());
    let [Stmt::If(Expr::Natural(test), work, idle)] = &mut outer.body[..] else { return };
    match slope(test, counter).as_constant().filter(|_| is_dense && idle.is_empty()) {
        Some(1) => scope.narrow(&mut outer.lower, &(&Poly::from(counter) - test), 1),
        Some(-1) => scope.narrow(&mut outer.upper, &(&(&**test + &counter.into()) + 1), -1),
        _ => return,
    }
    outer.body = std::mem::take(work);
}

/// Takes one step towards promoting an element of the loop at `index`, if it can.
fn promote_one(tree: &mut Tree, block: &mut Vec<Stmt>, index: usize, scope: &Scope) -> bool {
    let Stmt::Loop(outer) = &block[index] else { return false };
    let scope = &scope.with(tree.conditions.clone());
    let found = sites(from_ref(&block[index]));
    for store in found.iter().filter(|site| is_updated_in_place(tree, site, &found)) {
        let cell = store.access.clone();
        let Some(run) = run_around(block, index, &cell, scope) else { continue };
        let stores_cell = |stmt: &Stmt| matches!(stmt, Stmt::Assign(place, _) if *place == cell);
        if block[run.clone()].iter().any(stores_cell) {
            replace(tree, block, run, &cell);
            return true;
        }
        let Some(doubts) = doubts(store, scope) else { continue };
        if doubts.is_empty() || tree.has_fallback && doubts.iter().all(|it| is_fixed(tree, it)) {
            doubts.into_iter().for_each(|doubt| tree.require(doubt));
            replace(tree, block, run, &cell);
            return true;
        }
        // Inside a test that the loop turns at all, there is no doubt left.
        let own = Vec::from_iter(turning(outer).filter(|it| doubts.contains(it)));
        if let Some(test) = Expr::all_natural(own.clone()).filter(|_| own == doubts) {
            let mut inside = vec![block[index].clone()];
            replace(tree, &mut inside, 0..1, &cell);
            block[index] = Stmt::If(test, inside, Vec::new());
            return true;
        }
    }
    false
}

/// Whether each turn reads what the turn before stored. An element that a turn sets first is better
/// promoted further in, where each turn has a variable of its own.
fn is_updated_in_place(tree: &Tree, store: &Site, all: &[Site]) -> bool {
    store.is_store
        && !(tree.is_local(store.access.array) && store.access.subscripts.is_empty())
        && store.access.gathers.is_empty()
        && !store.loops.iter().any(|inner| store.access.mentions(inner.counter))
        && all.iter().find(|site| site.access == store.access).is_some_and(|first| !first.is_store)
}

/// The statements around `index` that use `cell`, as far as nothing else may reach that element.
fn run_around(block: &[Stmt], index: usize, cell: &Access, scope: &Scope) -> Option<Range<usize>> {
    let own =
        Site { access: cell, is_store: true, loops: Default::default(), is_conditional: false };
    let is_clear = |&at: &usize| {
        let found = sites(from_ref(&block[at]));
        found.iter().all(|site| site.access == cell || !scope.may_meet(&own, site, &[]))
    };
    let uses = |&at: &usize| visit::accesses(from_ref(&block[at])).contains(&cell);
    let first = (0..=index).rev().take_while(is_clear).filter(uses).last()?;
    let last = (index..block.len()).take_while(is_clear).filter(uses).last()?;
    Some(first..last + 1)
}

/// What must be at least zero for `inner` to turn.
fn turning(inner: &Loop) -> impl Iterator<Item = Poly> {
    inner.upper.iter().flat_map(|upper| inner.lower.iter().map(move |lower| &(upper - lower) + -1))
}

/// What must be at least zero for `store` to happen, but is not known to be.
fn doubts(store: &Site, scope: &Scope) -> Option<Vec<Poly>> {
    let is_simple = |inner: &&Loop| {
        inner.part == Part::WHOLE
            && !store.loops.iter().any(|outer| inner.is_bounded_by(outer.counter))
    };
    let tests = store.loops.iter().flat_map(|inner| turning(inner));
    (!store.is_conditional && store.loops.iter().all(is_simple))
        .then(|| tests.filter(|test| !scope.proves(test)).collect())
}

/// Whether the caller can test `poly`, and it may pass.
fn is_fixed(tree: &Tree, poly: &Poly) -> bool {
    poly.as_constant().is_none() && !poly.values().any(|value| tree.is_counter(value))
}

/// Puts a variable in the place of `cell` in the statements `run`, which are sure to store to it.
fn replace(tree: &mut Tree, block: &mut Vec<Stmt>, run: Range<usize>, cell: &Access) {
    let local = tree.local(tree.arrays[cell.array].element, Vec::new(), Some("acc".into()));
    let variable = Access::variable(local);
    let starts_with_store = matches!(&block[run.start], Stmt::Assign(place, _) if place == cell)
        && !visit::loads(from_ref(&block[run.start])).contains(&cell);
    visit::walk_accesses_mut(&mut block[run.clone()], &mut |access| {
        if access == cell {
            access.clone_from(&variable);
        }
    });
    match &mut block[run.end - 1] {
        Stmt::Assign(place, _) if *place == variable => place.clone_from(cell),
        _ => block.insert(run.end, Stmt::Assign(cell.clone(), variable.clone().load())),
    }
    let load = (!starts_with_store).then(|| Stmt::Assign(variable, cell.clone().load()));
    block.splice(run.start..run.start, [Stmt::Declare(local)].into_iter().chain(load));
}
