//! Keeps a loop that may never end from being assumed to.
//!
//! C11 and C++ let a compiler take away a loop that has no side effect, and with it any endless one
//! inside it. So each loop gets a side effect, unless it can be seen to end.

use rustc_hash::{FxHashMap, FxHashSet};

use super::build::Builder;
use super::operator::{Operator, Precedence};
use super::tree::{Expr, Kind, Label, Loop, Stmt, StmtKind, Var};
use crate::needs::Feature;
use crate::types::{Class, Ty};

/// A bound and a step that are both nearer to zero than this cannot wrap a counter of 32 bits.
const SMALL: i128 = 1 << 30;

pub(super) fn mark(builder: &mut Builder, stmts: &mut Vec<Stmt>) {
    mark_list(builder, stmts, &mut FxHashSet::default());
}

/// `passed` has the labels that come before `stmts`.
fn mark_list(builder: &mut Builder, stmts: &mut Vec<Stmt>, passed: &mut FxHashSet<Label>) {
    let mut jumps_back = Vec::new();
    for (index, stmt) in stmts.iter_mut().enumerate() {
        let may_not_end =
            matches!(&stmt.kind, StmtKind::Loop(it) if !it.is_finite && !ends(builder, it));
        stmt.for_lists_mut(|inner| mark_list(builder, inner, passed));
        match &mut stmt.kind {
            StmtKind::Loop(it) if may_not_end => {
                it.body.insert(0, side_effect(builder).at(stmt.op))
            }
            StmtKind::Label(label) => _ = passed.insert(*label),
            StmtKind::Goto(label) if passed.contains(label) => jumps_back.push(index),
            _ => {}
        }
    }
    if !jumps_back.is_empty() {
        for (index, stmt) in std::mem::take(stmts).into_iter().enumerate() {
            stmts.extend(
                jumps_back.binary_search(&index).ok().map(|_| side_effect(builder).at(stmt.op)),
            );
            stmts.push(stmt);
        }
    }
}

fn side_effect(builder: &mut Builder) -> StmtKind {
    builder.needs.features.insert(Feature::Endless);
    StmtKind::Eval(builder.tree.text("PLAINC_MAY_NOT_END", Precedence::Postfix, Ty::VOID))
}

/// What one turn of a loop does to its variables.
struct Turn<'t, 'a, 'b> {
    builder: &'t Builder<'a, 'b>,
    /// How many statements in the loop assign each variable.
    assignments: FxHashMap<Var, u32>,
    /// What the assignments that every turn makes give.
    steps: FxHashMap<Var, Expr>,
}

/// Whether every turn of `it` steps a counter towards a bound that it is tested against.
fn ends(builder: &Builder, it: &Loop) -> bool {
    let mut turn =
        Turn { builder, assignments: FxHashMap::default(), steps: it.step.into_iter().collect() };
    let mut count = |var| *turn.assignments.entry(var).or_default() += 1;
    it.step.into_iter().for_each(|step| count(step.0));
    let (mut tests, mut may_be_skipped) =
        (Vec::from_iter(it.condition.map(|it| (it, true))), false);
    for stmt in &it.body {
        stmt.walk(&mut |inner| match &inner.kind {
            &StmtKind::Set(var, _) => count(var),
            StmtKind::Loop(inner) => inner.step.into_iter().for_each(|step| count(step.0)),
            StmtKind::Continue | StmtKind::Label(_) => may_be_skipped = true,
            _ => {}
        });
        match &stmt.kind {
            _ if may_be_skipped => {}
            &StmtKind::Set(var, value) => _ = turn.steps.insert(var, value),
            StmtKind::If(test) if test.then.last().is_some_and(leaves) => {
                tests.push((test.condition, false))
            }
            _ => {}
        }
    }
    tests.into_iter().any(|(test, stays_if)| turn.changes(test, stays_if))
}

fn leaves(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Break | StmtKind::Return(_))
}

impl Turn<'_, '_, '_> {
    /// Whether `test` cannot be `stays_if` in every turn.
    fn changes(&self, test: Expr, stays_if: bool) -> bool {
        let Kind::Binary(operator, left, right) = self.builder.tree[test].kind else {
            return false;
        };
        if operator == if stays_if { Operator::And } else { Operator::Or } {
            return self.changes(left, stays_if) || self.changes(right, stays_if);
        }
        let holds = if stays_if { operator } else { operator.opposite() };
        operator.is_comparison()
            && (self.passes(left, holds, right) || self.passes(right, holds.mirrored(), left))
    }

    /// Whether `tested` is a counter for which `tested holds bound` must become false.
    fn passes(&self, tested: Expr, holds: Operator, bound: Expr) -> bool {
        let (builder, tree) = (self.builder, &self.builder.tree);
        let bits = |expr| builder.class(expr).int().map(|int| (int.min_bits, int.max_bits));
        let counter = match tree[tested].kind {
            Kind::Cast(inner) if bits(inner) == bits(tested) => inner,
            _ => tested,
        };
        let Some((operator, stride)) = tree.var_of(counter).and_then(|var| self.step(var)) else {
            return false;
        };
        let int = match builder.class(counter) {
            _ if !self.is_invariant(bound) => return false,
            Class::Int(int) if int.min_bits >= 32 && !int.is_signed => int,
            // It cannot go on for ever without overflowing, which the input has said it does not.
            Class::Int(int) => return int.min_bits >= 32 && stride != 0,
            class => return class == Class::Pointer && stride != 0,
        };
        let limit = builder
            .int_value(bound)
            .filter(|limit| limit.abs() < SMALL && (0..SMALL).contains(&stride));
        // An odd stride comes to every value, and so to the bound.
        let meets_all = stride % 2 != 0 && bits(bound).is_some_and(|bits| bits.1 <= int.max_bits);
        let is_signed = builder.class(tested).int().is_some_and(|int| int.is_signed);
        match holds {
            Operator::Lt | Operator::Le if limit.is_some() => stride != 0,
            Operator::Gt | Operator::Ge if is_signed && limit.is_some() => {
                stride != 0 && operator == Operator::Sub
            }
            Operator::Lt | Operator::Gt | Operator::Ne => meets_all,
            _ => false,
        }
    }

    /// The operator and constant that every turn applies to `var`, if nothing else changes it.
    fn step(&self, var: Var) -> Option<(Operator, i128)> {
        let tree = &self.builder.tree;
        let Kind::Binary(operator @ (Operator::Add | Operator::Sub), left, stride) =
            tree[*self.steps.get(&var)?].kind
        else {
            return None;
        };
        let is_only = tree.vars[var].is_private && self.assignments.get(&var) == Some(&1);
        Some((
            operator,
            self.builder.int_value(stride).filter(|_| is_only && tree.var_of(left) == Some(var))?,
        ))
    }

    fn is_invariant(&self, expr: Expr) -> bool {
        let tree = &self.builder.tree;
        match tree[expr].kind {
            Kind::Int(_) => true,
            Kind::Var(var) => tree.vars[var].is_private && !self.assignments.contains_key(&var),
            Kind::Cast(inner) => self.is_invariant(inner),
            Kind::Binary(_, left, right) => self.is_invariant(left) && self.is_invariant(right),
            _ => false,
        }
    }
}
