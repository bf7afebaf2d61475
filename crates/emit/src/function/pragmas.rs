//! Keeps a pragma that is about a loop directly before that loop.

use super::tree::{Stmt, StmtKind};

/// Moves each such pragma past the assignments that give its loop its first values.
pub(super) fn sink(stmts: &mut [Stmt]) {
    let mut pragmas = 0..0;
    for index in 0..stmts.len() {
        stmts[index].for_lists_mut(|inner| sink(inner));
        match stmts[index].kind {
            StmtKind::Set(..) | StmtKind::Declare(..) => {}
            StmtKind::Loop(_) if !pragmas.is_empty() => {
                stmts[pragmas.start..index].rotate_left(pragmas.len());
                pragmas = 0..0;
            }
            StmtKind::LoopPragma(_) if pragmas.end == index => pragmas.end += 1,
            StmtKind::LoopPragma(_) => pragmas = index..index + 1,
            _ => pragmas = 0..0,
        }
    }
}
