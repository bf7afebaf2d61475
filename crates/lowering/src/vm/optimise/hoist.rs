//! Moves the lookup of a row out of the loop over that row, as in `table[ids[i] * width + j]`.
//! The index then has a fixed offset, which one guard can test for the whole row.

use plainc_ir::graph::Node;
use plainc_ir::ops::vm::{self, VmFamily};
use plainc_ir::{Body, Op, Scalar, Type, Value};
use rustc_hash::FxHashSet;

use super::facts::{Facts, may_fail};
use super::flow::{Counted, family, is_arithmetic};
use plainc_ir::range::{self, Range};
use plainc_loops::flat::LIMIT;

/// A shorter row is not worth a guard.
const MIN_ROW: i64 = 8;

/// Says whether it has moved anything. If so, `facts` no longer knows where values are defined.
pub(super) fn hoist_lookups(body: &mut Body, facts: &Facts) -> bool {
    let flow = facts.flow;
    let mut has_moved = false;
    for counted in flow.loops.loops().filter_map(|of| flow.counted(of)) {
        let Some(node) = row_body(body, facts, counted) else { continue };
        let block = flow.cfg.block(node);
        let (moved, values) = invariants(body, facts, counted, body.ops(block));
        let is_lookup = |it| {
            values.contains(&it) && !facts.factor_range(it).is_within(Range::new(-LIMIT, LIMIT))
        };
        let indices = body
            .ops(block)
            .iter()
            .filter(|&&op| is_access(body, op))
            .map(|&op| body.operands(op)[1]);
        if indices.filter_map(|it| facts.formula(it, node)).any(|it| it.values().any(is_lookup)) {
            let gone: FxHashSet<Op> = moved.iter().copied().collect();
            body.ops_mut(block).retain(|op| !gone.contains(op));
            let before = body.ops_mut(counted.entry.0);
            let end = before.len() - 1;
            before.splice(end..end, moved);
            has_moved = true;
        }
    }
    has_moved
}

fn is_access(body: &Body, op: Op) -> bool {
    matches!(family(body, op), Some(VmFamily::BufferLoad(_) | VmFamily::BufferStore(_)))
}

/// The one block of a loop's body, if it only computes, loads and stores, and is the next thing
/// to have an effect whenever the block before the loop has run.
fn row_body(body: &Body, facts: &Facts, counted: &Counted) -> Option<Node> {
    let (cfg, block) = (&facts.flow.cfg, counted.stay.get(body).target);
    let node = cfg.node(block).filter(|&it| cfg.successors(it) == [counted.header])?;
    let [start, bound] = [counted.start, counted.bound].map(|it| facts.range(it, counted.header));
    let first_test =
        range::apply(Scalar::Compare(counted.relation, counted.sign), &[start, bound], Type::I32);
    let counter = facts.factor_range(counted.counter);
    let (_, test) = body.ops(counted.exit.0).split_last()?;
    let (&last, work) = body.ops(block).split_last()?;
    let is_fit = first_test.range.single() == Some(1)
        && counter.high.saturating_sub(counter.low) >= MIN_ROW - 1
        && [last, body.terminator(counted.entry.0)?].iter().all(|&op| body.kind(op) == vm::BR)
        && test.iter().all(|&op| is_arithmetic(body, op) && !may_fail(body, op))
        && work.iter().all(|&op| is_arithmetic(body, op) || is_access(body, op));
    is_fit.then_some(node)
}

/// Those of `ops` that can run once before the loop instead, and their results.
fn invariants(
    body: &Body,
    facts: &Facts,
    counted: &Counted,
    ops: &[Op],
) -> (Vec<Op>, FxHashSet<Value>) {
    const MAX_STORES: usize = 8;
    let is_store = |op| matches!(family(body, op), Some(VmFamily::BufferStore(_)));
    let buffer = |op| facts.buffers.get(body.operands(op)[0]);
    let written: Vec<_> = ops.iter().filter(|&&op| is_store(op)).map(|&op| buffer(op)).collect();
    let is_unchanged = |load| {
        written.len() <= MAX_STORES && written.iter().all(|it| it.is_apart_from(buffer(load)))
    };
    let (mut moved, mut values) = (Vec::new(), FxHashSet::default());
    // An op that can fail must not get ahead of a store, or of an op that may fail differently.
    let (mut is_first, mut follows_only_reads) = (true, true);
    for &op in ops {
        let is_ready =
            |it: &Value| values.contains(it) || facts.flow.is_defined_before(*it, counted.header);
        let is_load = is_access(body, op) && !is_store(op);
        let is_plain_read = is_load && buffer(op).exists();
        if body.operands(op).iter().all(is_ready)
            && (is_arithmetic(body, op) || is_load && is_unchanged(op))
            && (is_first || follows_only_reads && is_plain_read || !may_fail(body, op))
        {
            moved.push(op);
            values.extend(body.results(op));
        } else if is_store(op) || may_fail(body, op) {
            is_first = false;
            follows_only_reads &= is_plain_read;
        }
    }
    (moved, values)
}
