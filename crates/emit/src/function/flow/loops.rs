//! Gives a loop the form that a person would write.

use plainc_ir::key;

use crate::function::build::Builder;
use crate::function::operator::Operator;
use crate::function::tree::{Expr, Kind, Loop, Role, Stmt, StmtKind, Tree, Var};
use crate::types::Ty;

/// How many assignments a loop's start or step is looked for behind.
const REACH: usize = 16;

/// Whether `var = value` can be the step of a loop that has the nodes for which `is_inside` holds.
pub(super) fn is_step(
    tree: &Tree,
    var: Var,
    value: Expr,
    is_inside: impl Fn(usize) -> bool,
) -> bool {
    let mut is_invariant = true;
    tree.for_vars(value, &mut |it| {
        is_invariant &= it == var || !is_inside(tree.vars[it].node as usize)
    });
    is_invariant && tree.mentions(value, var) && !tree[value].has_effects
}

/// Moves the test, step and start of `it` into its head, as far as they can be. `before` is what
/// runs before it. A loop that `is_continued` has other ways round than the end of its body.
pub(super) fn shape(
    builder: &mut Builder,
    it: &mut Loop,
    before: &mut Vec<Stmt>,
    is_continued: bool,
    is_inside: impl Fn(usize) -> bool,
) {
    let says_finite = |stmt: &Stmt| builder.plan.body.attr(stmt.op, key::PLAINC_FINITE).is_some();
    it.is_finite =
        it.body.iter().filter(|stmt| matches!(stmt.kind, StmtKind::If(_))).any(says_finite);
    let has_one_end = !is_continued && it.step.is_none();
    if let Some(leaves) = it.body.first().and_then(exit_test) {
        it.condition = Some(builder.not(leaves));
        it.body.remove(0);
    } else if let Some(leaves) = it.body.last().and_then(exit_test).filter(|_| has_one_end) {
        let condition = builder.not(leaves);
        it.body.pop();
        (it.condition, it.tests_last) = (Some(condition), true);
    }
    let tree = &builder.tree;
    let tested = it.condition.or_else(|| it.body.iter().find_map(exit_test));
    let is_tested = |var| tested.is_some_and(|test| tree.mentions(test, var));
    let counts = |var, value| is_tested(var) && is_step(tree, var, value, &is_inside);
    let step = movable(tree, &it.body, counts).filter(|_| has_one_end);
    let Some(counter) = it.step.map(|step| step.0).or(step.map(|step| step.1)) else { return };
    let mut is_read = is_tested(counter);
    it.body
        .iter()
        .take(REACH)
        .for_each(|it| it.for_exprs(tree, |expr| is_read |= tree.mentions(expr, counter)));
    let start = movable(tree, before, |var, _| var == counter && is_read);
    let holds_at_first =
        tested.zip(start).is_some_and(|(test, start)| holds_at(builder, test, counter, start.2));
    builder.tree.vars[counter].is_counter = true;
    if it.tests_last && !holds_at_first {
        return;
    }
    it.tests_last = false;
    if let Some((index, var, value)) = step {
        it.body.remove(index);
        it.step = Some((var, value));
    }
    it.init.extend(start.map(|start| before.remove(start.0)));
    if let Some(test) = start.and_then(|start| test_without_cast(builder, it, start.2)) {
        it.condition = Some(test);
    }
}

/// The test of `it` without the cast that makes its counter signed, if that only ever counts up
/// from `start` to a constant.
fn test_without_cast(builder: &mut Builder, it: &Loop, start: Expr) -> Option<Expr> {
    let (tree, (counter, step)) = (&builder.tree, it.step?);
    let Kind::Binary(operator @ (Operator::Lt | Operator::Le), cast, bound) =
        tree[it.condition?].kind
    else {
        return None;
    };
    let (Kind::Cast(tested), Kind::Binary(Operator::Add, stepped, stride)) =
        (tree[cast].kind, tree[step].kind)
    else {
        return None;
    };
    let is_small = |expr| builder.int_value(expr).is_some_and(|it| (0..1 << 30).contains(&it));
    let is_wide = |expr| builder.class(expr).int().is_some_and(|int| int.min_bits >= 32);
    let mut is_plain = [start, bound, stride].into_iter().all(is_small)
        && [cast, tested].into_iter().all(is_wide)
        && [tested, stepped].into_iter().all(|expr| tree.var_of(expr) == Some(counter))
        && tree.vars[counter].role == Role::Value;
    // A label would let control come in with the counter set elsewhere.
    for stmt in &it.body {
        stmt.walk(&mut |inner| {
            is_plain &= match &inner.kind {
                StmtKind::Set(var, _) => *var != counter,
                StmtKind::Loop(inner) => inner.step.is_none_or(|step| step.0 != counter),
                kind => !matches!(kind, StmtKind::Label(_)),
            }
        });
    }
    let limit = builder.int_value(bound).filter(|_| is_plain)?;
    let limit = builder.int(limit, Ty::I32);
    Some(builder.tree.add(Kind::Binary(operator, tested, limit), Ty::BOOL))
}

/// The condition of `if (condition) break;`.
fn exit_test(stmt: &Stmt) -> Option<Expr> {
    let StmtKind::If(it) = &stmt.kind else { return None };
    let is_exit =
        matches!(it.then[..], [Stmt { kind: StmtKind::Break, .. }]) && it.otherwise.is_empty();
    is_exit.then_some(it.condition)
}

/// An assignment that `is_wanted` and could be the last statement of `list`, with its index.
fn movable(
    tree: &Tree,
    list: &[Stmt],
    is_wanted: impl Fn(Var, Expr) -> bool,
) -> Option<(usize, Var, Expr)> {
    let mut later: Vec<(Var, Expr)> = Vec::new();
    for (index, stmt) in list.iter().enumerate().rev().take(REACH) {
        let StmtKind::Set(var, value) = stmt.kind else { return None };
        let is_apart = |&(other, read): &(Var, Expr)| {
            other != var && !tree.mentions(read, var) && !tree.mentions(value, other)
        };
        let is_plain = tree.vars[var].role == Role::Value && !tree[value].has_effects;
        if is_wanted(var, value) && (later.is_empty() || (is_plain && later.iter().all(is_apart))) {
            return Some((index, var, value));
        } else if !is_plain {
            return None;
        }
        later.push((var, value));
    }
    None
}

/// Whether `condition` is sure to hold when `counter` is `start`.
fn holds_at(builder: &Builder, condition: Expr, counter: Var, start: Expr) -> bool {
    let Kind::Binary(operator, left, bound) = builder.tree[condition].kind else { return false };
    let order = builder
        .int_value(start)
        .zip(builder.int_value(bound))
        .map(|(start, bound)| start.cmp(&bound));
    builder.tree.var_of(left) == Some(counter) && order.is_some_and(|order| operator.holds(order))
}
