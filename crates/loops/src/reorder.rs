//! Changes the loops of a nest in which each loop is all of the body of the one around it.

use crate::cost::Along;
use crate::dependence::Scope;
use crate::tree::{Expr, Loop, Stmt, Tree, slope};
use crate::visit;

/// Puts the bodies of the loops that turn once in their place.
pub(crate) fn open_single_turns(block: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(block) {
        stmt.blocks_mut().for_each(open_single_turns);
        match stmt {
            Stmt::Loop(mut once) if once.count() == Some(1) => {
                visit::substitute(&mut once.body, once.counter, &once.lower[0]);
                block.append(&mut once.body);
            }
            _ => block.push(stmt),
        }
    }
}

/// Moves loops inwards: those that add to the same elements in every turn, and those that walk
/// memory in order. `is_nested` says that there is a loop around `block`. Says if it moved any.
pub(crate) fn interchange(tree: &Tree, block: &mut [Stmt], scope: &Scope, is_nested: bool) -> bool {
    let mut changed = false;
    for stmt in block {
        let is_in_loop = is_nested || stmt.as_loop().is_some();
        for (scope, inner) in scope.within(stmt).iter().zip(stmt.blocks_mut()) {
            changed |= interchange(tree, inner, scope, is_in_loop);
        }
        if let Stmt::Loop(outer) = stmt {
            changed |= move_inwards(tree, outer, scope, is_nested);
        }
    }
    changed
}

fn move_inwards(tree: &Tree, outer: &mut Loop, scope: &Scope, is_nested: bool) -> bool {
    let Some(Stmt::Loop(inner)) = outer.body.last() else { return false };
    if !is_better_inside(tree, outer, inner, is_nested) {
        return false;
    }
    let Some(mut inner) = with_lets_inside(outer) else { return false };
    if !scope.may_interchange(outer, &inner) {
        return false;
    }
    inner.is_independent &= outer.is_independent;
    let mut moved = outer.with(std::mem::take(&mut inner.body));
    move_inwards(tree, &mut moved, &scope.inside(&inner), true);
    *outer = inner.with(vec![Stmt::Loop(moved)]);
    true
}

fn is_better_inside(tree: &Tree, outer: &Loop, inner: &Loop, is_nested: bool) -> bool {
    let mut stores = visit::stores(&inner.body);
    stores.retain(|store| !tree.is_local(store.array));
    let is_innermost = visit::depth(&inner.body) == 0;
    let along = |of: &Loop| Along::new(tree, &inner.body, of.counter);
    if stores.is_empty() || !stores.iter().all(|store| store.mentions(inner.counter)) {
        return false;
    }
    if !stores.iter().any(|store| store.mentions(outer.counter)) {
        // Two loops alone reuse nothing, so they are best left walking memory in order.
        return is_nested || !is_innermost || !along(inner).is_consecutive();
    }
    is_innermost
        && stores.iter().all(|store| store.mentions(outer.counter))
        && walking_cost(&along(outer), outer.count()) < walking_cost(&along(inner), inner.count())
}

/// The cost of an element when the loop with this view and `count` gives the lanes of vectors.
pub(crate) fn walking_cost(along: &Along, count: Option<i64>) -> i64 {
    /// The arithmetic that goes with the accesses, in the same units.
    const ARITHMETIC: i64 = 2;
    /// The lanes of a usual vector, and of as many vectors as hide a loop's own counting.
    const VECTOR: i64 = 4;
    const TILE: i64 = 16;
    /// Keeps the quotients whole.
    const SCALE: i64 = 240;
    let lanes = count.unwrap_or(TILE - VECTOR).clamp(1, TILE);
    (ARITHMETIC + along.total()) * SCALE / lanes.min(VECTOR) + SCALE / lanes
}

/// The loop that ends the body of `outer`, made to do what comes before it there, if that is only
/// to read memory that the loop leaves alone.
fn with_lets_inside(outer: &Loop) -> Option<Loop> {
    let (Stmt::Loop(inner), before) = outer.body.split_last()? else { return None };
    let stores = visit::stores(&inner.body);
    let is_steady = |value: &Expr| !value.reads(|array| stores.iter().any(|it| it.array == array));
    let can_move =
        before.iter().all(|stmt| matches!(stmt, Stmt::Let(_, value) if is_steady(value)));
    can_move.then(|| inner.with([before, &inner.body].concat()))
}

/// Makes one loop of two that together walk memory as one would.
///
/// A subscript then runs past its dimension, which would mislead the test for dependences. So it is
/// done only to loops that write no memory, and to a whole tree of independent loops.
pub(crate) fn merge(tree: &Tree, block: &mut [Stmt], scope: &Scope, is_root: bool) -> bool {
    let is_map = is_root && is_independent_chain(block, scope);
    if is_map {
        visit::walk_mut(block, &mut |stmt| {
            if let Stmt::Loop(inner) = stmt {
                inner.is_independent = true;
            }
        });
    }
    let written = Vec::from_iter(visit::stores(block).iter().map(|store| store.array));
    let is_safe = |inner: &Loop| {
        let is_written = |array| !tree.is_local(array) && written.contains(&array);
        is_map || !visit::accesses(&inner.body).iter().any(|access| is_written(access.array))
    };
    merge_where(tree, block, &is_safe)
}

fn is_independent_chain(block: &[Stmt], scope: &Scope) -> bool {
    match block {
        [Stmt::Loop(outer)] => {
            !scope.is_carried_by(outer) && is_independent_chain(&outer.body, &scope.inside(outer))
        }
        _ => visit::depth(block) == 0,
    }
}

fn merge_where(tree: &Tree, block: &mut [Stmt], is_safe: &impl Fn(&Loop) -> bool) -> bool {
    let mut changed = false;
    for stmt in block {
        stmt.blocks_mut().for_each(|inner| changed |= merge_where(tree, inner, is_safe));
        if let Stmt::Loop(outer) = stmt
            && let [Stmt::Loop(inner)] = &outer.body[..]
            && let Some(count) = merged_count(tree, outer, inner).filter(|_| is_safe(inner))
        {
            let mut merged = inner.clone();
            merged.upper[0] = count;
            merged.is_independent &= outer.is_independent;
            visit::substitute(&mut merged.body, outer.counter, &0.into());
            (*outer, changed) = (merged, true);
        }
    }
    changed
}

fn merged_count(tree: &Tree, outer: &Loop, inner: &Loop) -> Option<crate::Poly> {
    let count = |of: &Loop| match (&of.lower[..], &of.upper[..]) {
        ([lower], [upper]) if lower.is(0) && of.is_dense() => Some(upper.clone()),
        _ => None,
    };
    // With one count positive, the product has the sign of the other.
    let (turns, row) = (count(outer)?, count(inner).filter(|_| inner.count() > Some(0))?);
    let accesses = visit::accesses(&inner.body);
    // A local array has its dimensions in C too, where a subscript must not run past one.
    accesses
        .iter()
        .all(|it| !tree.is_local(it.array) || !it.mentions(outer.counter))
        .then_some(())?;
    let offsets = Vec::from_iter(accesses.iter().map(|it| tree.offset(it)));
    let follows =
        |offset| slope(offset, inner.counter).times(&row) == Some(slope(offset, outer.counter));
    let mut is_counted = false;
    visit::walk_exprs(&inner.body, &mut |expr| {
        is_counted |= matches!(expr, Expr::Index(..) | Expr::Natural(_))
            && (expr.mentions(outer.counter) || expr.mentions(inner.counter));
    });
    // The size of some array then limits the merged count.
    let moves =
        offsets.iter().any(|it| slope(it, inner.counter).as_constant().is_some_and(|it| it != 0));
    let is_one_walk =
        moves && !is_counted && visit::depth(&inner.body) == 0 && offsets.iter().all(follows);
    turns.times(&row).filter(|_| is_one_walk)
}
