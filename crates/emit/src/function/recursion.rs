//! Finds the functions that compilers may see call themselves on every path.

use super::operator::Operator;
use super::tree::{Expr, Kind, Stmt, StmtKind, Tree};
use crate::symbol_id::SymbolId;

/// The best that is sure to be possible on some path through a list of statements.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Unknown,
    Passes,
    Returns,
}

/// Whether the function `own`, which mentions itself, lacks a plain way out.
pub(super) fn may_never_end(tree: &Tree, stmts: &[Stmt], own: SymbolId) -> bool {
    outcome(tree, stmts, own) == Outcome::Unknown
}

fn outcome(tree: &Tree, stmts: &[Stmt], own: SymbolId) -> Outcome {
    for stmt in stmts {
        let mut recurses = false;
        stmt.for_exprs(tree, |expr| recurses |= always_calls(tree, expr, own));
        let mut best = Outcome::Unknown;
        match &stmt.kind {
            _ if recurses => {}
            StmtKind::Return(_) => best = Outcome::Returns,
            StmtKind::If(it) if tree.is_number(it.condition) => {}
            StmtKind::Loop(it)
                if it.tests_last || it.condition.is_none_or(|it| tree.is_number(it)) =>
            {
                best = outcome(tree, &it.body, own);
            }
            StmtKind::Switch(selector, _) if tree.is_number(*selector) => {}
            StmtKind::If(_) | StmtKind::Loop(_) | StmtKind::Switch(..) => {
                stmt.for_lists(|inner| best = best.max(outcome(tree, inner, own)));
            }
            _ if stmt.is_jump() => {}
            _ => best = Outcome::Passes,
        }
        if best != Outcome::Passes {
            return best;
        }
    }
    Outcome::Passes
}

fn always_calls(tree: &Tree, expr: Expr, own: SymbolId) -> bool {
    let calls = |expr| always_calls(tree, expr, own);
    match tree[expr].kind {
        Kind::Symbol(id) => id == own,
        Kind::Binary(Operator::And | Operator::Or, left, _) => calls(left),
        Kind::Conditional(condition, yes, no) => calls(condition) || (calls(yes) && calls(no)),
        kind => {
            let mut found = false;
            tree.for_operands(kind, |operand| found |= calls(operand));
            found
        }
    }
}
