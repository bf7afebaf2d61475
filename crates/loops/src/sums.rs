//! Loops that only combine terms, in an order that is free to change.

use plainc_ir::{Context, Scalar};

use crate::jam::runs;
use crate::reorder::open_single_turns;
use crate::tree::{Access, Apply, ArrayId, Expr, Loop, Role, Stmt, Tree};
use crate::{Poly, visit};

/// The totals of `inner`, each with the operation that adds a term to it, if it does nothing else.
pub(crate) fn totals<'l>(tree: &Tree, inner: &'l Loop) -> Option<Vec<(ArrayId, &'l Apply)>> {
    let loads = visit::loads(&inner.body);
    let total = |stmt: &'l Stmt| {
        let Stmt::Assign(place, Expr::Apply(apply)) = stmt else { return None };
        let is_total = tree.is_local(place.array)
            && place.subscripts.is_empty()
            && apply.operands.iter().any(|operand| operand.access() == Some(place))
            && loads.iter().filter(|load| load.array == place.array).count() == 1;
        (is_total && may_reorder(apply)).then_some((place.array, apply))
    };
    let updates = inner.body.iter().filter(|stmt| !matches!(stmt, Stmt::Let(..)));
    updates.map(total).collect::<Option<Vec<_>>>().filter(|totals| !totals.is_empty())
}

/// Whether `inner` only finds least and greatest integers.
pub(crate) fn has_idempotent_totals(tree: &Tree, inner: &Loop) -> bool {
    let is_integer_extreme =
        |(_, apply): &(_, &Apply)| matches!(apply.operation, Scalar::Min(_) | Scalar::Max(_));
    totals(tree, inner).is_some_and(|totals| totals.iter().all(is_integer_extreme))
}

fn may_reorder(apply: &Apply) -> bool {
    use Scalar::*;
    match apply.ty.is_common_float() {
        true if matches!(apply.operation, Minimum | Maximum) => true,
        true => apply.freedom.may_reorder && matches!(apply.operation, Add | Mul),
        false => matches!(apply.operation, Add | Mul | MulAdd | Min(_) | Max(_) | And | Or | Xor),
    }
}

/// Sets apart the terms that fill no vector. Compilers vectorise a sum of integers by themselves,
/// but gcc at `-O2` does so only if it sees that there are none.
pub(crate) fn set_odd_end_apart(inner: &Loop, per_vector: i64) -> Vec<Stmt> {
    runs(inner, &[per_vector]).into_iter().map(|(run, _)| Stmt::Loop(run)).collect()
}

/// Statements that do the work of `inner` with a partial total for each of `width` lanes.
/// Its totals are all floats, or all least and greatest integers.
pub(crate) fn in_lanes(
    ctx: &Context,
    tree: &mut Tree,
    inner: &Loop,
    width: i64,
    vectors: i64,
) -> Vec<Stmt> {
    let (lane, vector) = (tree.new_counter(), tree.new_counter());
    let over_lanes = |role, width: i64, body| {
        Stmt::Loop(Loop {
            role,
            is_independent: role != Role::Plain,
            ..Loop::new(lane, 0.into(), width.into(), body)
        })
    };
    let (mut stmts, mut starts, mut folds, mut ends): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        Default::default();
    let mut body = inner.body.clone();
    visit::substitute(&mut body, inner.counter, &(&Poly::from(inner.counter) + &lane.into()));
    for (total, apply) in totals(tree, inner).unwrap_or_default() {
        let partial =
            Access::new(tree.local(apply.ty, vec![width], Some("partial".into())), [lane.into()]);
        stmts.push(Stmt::Declare(partial.array));
        let number = |value| Expr::Constant(ctx.float_attr(value, apply.ty), apply.ty);
        let start = match apply.operation {
            // Adding -0 changes nothing, not even the sign of a zero.
            Scalar::Add => number(-0.0),
            Scalar::Mul => number(1.0),
            _ => Access::variable(total).load(),
        };
        starts.push(Stmt::Assign(partial.clone(), start));
        let update = |total: Access, term: Access| {
            let operands = vec![total.clone().load(), term.load()];
            Stmt::Assign(total, Expr::Apply(Apply { operands, ..*apply }))
        };
        let further = Access::new(partial.array, [&Poly::from(vector) + &lane.into()]);
        folds.push(update(partial.clone(), further));
        ends.push(update(Access::variable(total), partial.clone()));
        visit::walk_accesses_mut(&mut body, &mut |access| {
            if access.array == total {
                access.clone_from(&partial);
            }
        });
    }
    stmts.push(over_lanes(Role::Lanes(vectors), width, starts));
    for (run, step) in runs(inner, &[width]) {
        let tile = || vec![over_lanes(Role::Lanes(vectors), width, body.clone())];
        stmts.push(Stmt::Loop(if step > 1 { Loop { step, ..run.with(tile()) } } else { run }));
    }
    // Whole vectors are combined first, which leaves few lanes to take one at a time.
    let left = if vectors < width { width / vectors } else { width };
    if left < width {
        let fold = vec![over_lanes(Role::Lanes(1), left, folds)];
        let vectors = Loop::new(vector, left.into(), width.into(), fold);
        stmts.push(Stmt::Loop(Loop { step: left, role: Role::Short, ..vectors }));
    }
    stmts.push(over_lanes(Role::Plain, left, ends));
    open_single_turns(&mut stmts);
    stmts
}
