//! Makes one loop of two that follow each other, and several of one.

use std::cmp::Ordering;

use crate::cost::Along;
use crate::dependence::Scope;
use crate::tree::{Loop, Stmt, Tree, slope};
use crate::{Poly, visit};

/// Fuses each loop that sets elements with the deeper loop after it that adds to them, so that the
/// first value need not go through memory.
pub(crate) fn fuse(block: &mut Vec<Stmt>, scope: &Scope) {
    for mut stmt in std::mem::take(block) {
        if let (Some(Stmt::Loop(first)), Stmt::Loop(second)) = (block.last(), &mut stmt)
            && let Some(start) = fused_start(first, second, scope)
        {
            second.body.splice(..0, start);
            second.is_independent = false;
            block.pop();
        }
        for (scope, inner) in scope.within(&stmt).iter().zip(stmt.blocks_mut()) {
            fuse(inner, scope);
        }
        block.push(stmt);
    }
}

/// The body of `first` as it would stand at the start of `second`, if it should.
fn fused_start(first: &Loop, second: &Loop, scope: &Scope) -> Option<Vec<Stmt>> {
    let is_alike = first.is_dense()
        && second.is_dense()
        && (&first.lower, &first.upper) == (&second.lower, &second.upper);
    (is_alike && visit::depth(&first.body) < visit::depth(&second.body)).then_some(())?;
    let mut start = first.body.clone();
    visit::substitute(&mut start, first.counter, &second.counter.into());
    let (set, updated) = (visit::stores(&start), visit::stores(&second.body));
    let feeds = set.iter().all(|element| {
        element.mentions(second.counter) && updated.iter().any(|it| it.array == element.array)
    });
    (feeds && !scope.depends(&start, &second.body, &[(second, Ordering::Greater)])).then_some(start)
}

/// Sets apart the one turn of an innermost loop that writes an element which all turns read, if the
/// turns before it and those after it are then independent.
pub(crate) fn split_at_crossings(tree: &mut Tree, block: &mut Vec<Stmt>, scope: &Scope) {
    for mut stmt in std::mem::take(block) {
        for (scope, inner) in scope.within(&stmt).iter().zip(stmt.blocks_mut()) {
            split_at_crossings(tree, inner, scope);
        }
        let innermost =
            stmt.as_loop().filter(|inner| inner.is_dense() && visit::depth(&inner.body) == 0);
        match innermost.and_then(|inner| pieces(tree, inner, scope)) {
            Some(pieces) => block.extend(pieces.map(|piece| Stmt::Loop(renumbered(tree, piece)))),
            None => block.push(stmt),
        }
    }
}

fn pieces(tree: &Tree, inner: &Loop, scope: &Scope) -> Option<[Loop; 3]> {
    let [store] = visit::stores(&inner.body)[..] else { return None };
    let is_fixed =
        |load: &&crate::Access| load.array == store.array && !load.mentions(inner.counter);
    let fixed = visit::loads(&inner.body).into_iter().find(is_fixed)?;
    let mut pairs = store.subscripts.iter().zip(&fixed.subscripts);
    let (moving, still) = pairs.find(|(moving, _)| slope(moving, inner.counter).is(1))?;
    let crossing = &(still - moving) + &inner.counter.into();
    let along = Along::new(tree, &inner.body, inner.counter);
    (along.is_consecutive() && along.has_vector_operations() && scope.is_carried_by(inner))
        .then_some(())?;
    let between = |lower: Option<&Poly>, upper: Option<&Poly>| {
        let mut piece = inner.clone();
        lower.into_iter().for_each(|lower| scope.narrow(&mut piece.lower, lower, 1));
        upper.into_iter().for_each(|upper| scope.narrow(&mut piece.upper, upper, -1));
        piece
    };
    let next = &crossing + 1;
    let pieces = [
        between(None, Some(&crossing)),
        between(Some(&crossing), Some(&next)),
        between(Some(&next), None),
    ];
    (!scope.is_carried_by(&pieces[0]) && !scope.is_carried_by(&pieces[2])).then_some(pieces)
}

/// `inner` with a counter of its own, so that it gets a choice of its own.
fn renumbered(tree: &mut Tree, mut inner: Loop) -> Loop {
    let counter = tree.new_counter();
    visit::substitute(&mut inner.body, inner.counter, &counter.into());
    Loop { counter, ..inner }
}
