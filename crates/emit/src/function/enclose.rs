//! C++ lets no jump pass an initialisation in its own block, but it may pass a whole inner block.
//! So the statements that a `goto` skips get one, in which they can go on declaring variables.

use super::tree::{Stmt, StmtKind};

/// Puts in a block each run of statements that comes after a `goto` and before a label.
pub(super) fn enclose(stmts: &mut Vec<Stmt>) {
    stmts.iter_mut().for_each(|stmt| stmt.for_lists_mut(enclose));
    if !stmts.iter().any(|stmt| matches!(stmt.kind, StmtKind::Label(_))) {
        return;
    }
    let (mut skipped, mut has_jumped) = (Vec::new(), false);
    for stmt in std::mem::take(stmts) {
        if matches!(stmt.kind, StmtKind::Label(_)) {
            match skipped.is_empty() || skipped.iter().any(may_span_statements) {
                true => stmts.append(&mut skipped),
                false => stmts.push(StmtKind::Block(std::mem::take(&mut skipped)).at(stmt.op)),
            }
            stmts.push(stmt);
        } else if has_jumped {
            skipped.push(stmt);
        } else {
            stmt.walk(&mut |inner| has_jumped |= matches!(inner.kind, StmtKind::Goto(_)));
            stmts.push(stmt);
        }
    }
    stmts.append(&mut skipped);
}

/// Takes away the blocks that have turned out to declare nothing.
pub(super) fn release(stmts: &mut Vec<Stmt>) {
    let declares = |stmt: &Stmt| matches!(stmt.kind, StmtKind::Declare(..));
    for mut stmt in std::mem::take(stmts) {
        stmt.for_lists_mut(release);
        match stmt.kind {
            StmtKind::Block(inner) if !inner.iter().any(declares) => stmts.extend(inner),
            _ => stmts.push(stmt),
        }
    }
}

/// Whether `stmt` is text that may open, close or declare something for other statements.
fn may_span_statements(stmt: &Stmt) -> bool {
    matches!(stmt.kind, StmtKind::Verbatim(_))
}
