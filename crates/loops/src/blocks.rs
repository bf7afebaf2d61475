//! Orders the tiles of a product so that what they load stays in the cache.
//!
//! Every row of tiles loads the same panels, one for each run of lanes. So the lanes go outside,
//! and a panel is used up before the next is fetched. Every panel needs all the rows, so those are
//! taken in blocks that fit in the cache.

use plainc_ir::Value;

use crate::cost::bytes;
use crate::dependence::Scope;
use crate::tree::{Access, Loop, Stmt, Tree, slope};
use crate::{Poly, Target, visit};

/// The elements in a row whose length is not known.
const USUAL_ROW: i64 = 512;

/// The rows in a block are a multiple of this, and so of the rows in a tile.
const ROW_MULTIPLE: i64 = 16;

/// Rearranges each loop over rows that holds just a loop over lanes, where `tiles` has that pair of
/// counters. Says whether there was any.
pub(crate) fn arrange(
    tree: &mut Tree,
    block: &mut [Stmt],
    scope: &Scope,
    tiles: &[[Value; 2]],
    target: &Target,
) -> bool {
    let mut changed = false;
    for stmt in block {
        if let Stmt::Loop(rows) = stmt
            && let [Stmt::Loop(lanes)] = &rows.body[..]
            && tiles.contains(&[rows.counter, lanes.counter])
            && let Some(cache) = target.cache_bytes.filter(|_| scope.may_interchange(rows, lanes))
        {
            *rows = arranged(tree, rows, lanes, cache);
            changed = true;
            continue;
        }
        for (scope, inner) in scope.within(stmt).iter().zip(stmt.blocks_mut()) {
            changed |= arrange(tree, inner, scope, tiles, target);
        }
    }
    changed
}

fn arranged(tree: &mut Tree, rows: &Loop, lanes: &Loop, cache_bytes: i64) -> Loop {
    let mut inner = rows.with(lanes.body.clone());
    let outer = Loop {
        is_independent: lanes.is_independent && rows.is_independent,
        ..lanes.with(Vec::new())
    };
    let loads = visit::loads(&lanes.body).into_iter().filter(|load| !load.mentions(lanes.counter));
    let may_be_large = |load: &&Access| {
        let fitting = cache_bytes / bytes(tree.arrays[load.array].element);
        !tree.is_local(load.array) && tree.extents[load.array].is_none_or(|extent| extent > fitting)
    };
    let loads = Vec::from_iter(loads.filter(may_be_large));
    let row_bytes = loads.iter().map(|load| {
        let length = slope(&tree.offset(load), rows.counter).as_constant().unwrap_or(USUAL_ROW);
        length.saturating_abs().saturating_mul(bytes(tree.arrays[load.array].element))
    });
    let fitting = cache_bytes / row_bytes.fold(1, i64::saturating_add);
    let step = (fitting / ROW_MULTIPLE).max(1) * ROW_MULTIPLE;
    // A block and a half is not worth another loop.
    if loads.is_empty() || rows.count().is_some_and(|count| count < 2 * step) {
        return outer.with(vec![Stmt::Loop(inner)]);
    }
    let counter = tree.new_counter();
    let start = Poly::from(counter);
    if rows.count().is_some_and(|count| count % step == 0) {
        inner.upper.clear();
    }
    inner.upper.insert(0, &start + step);
    inner.lower = [start].into();
    Loop { counter, step, ..rows.with(vec![Stmt::Loop(outer.with(vec![Stmt::Loop(inner)]))]) }
}
