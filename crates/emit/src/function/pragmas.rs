//! Keeps a pragma that is about a loop directly before that loop.

use super::tree::{Stmt, StmtKind, Tree};
use crate::text;

/// Moves each such pragma past the assignments that give its loop its first values.
pub(super) fn sink(tree: &Tree, stmts: &mut [Stmt]) {
    let mut pragmas = 0..0;
    for index in 0..stmts.len() {
        stmts[index].for_lists_mut(|inner| sink(tree, inner));
        match stmts[index].kind {
            StmtKind::Set(..) | StmtKind::Declare(..) => {}
            StmtKind::Loop(_) if !pragmas.is_empty() => {
                stmts[pragmas.start..index].rotate_left(pragmas.len());
                pragmas = 0..0;
            }
            _ if !is_for_loop(tree, &stmts[index]) => pragmas = 0..0,
            _ if pragmas.end == index => pragmas.end += 1,
            _ => pragmas = index..index + 1,
        }
    }
}

fn is_for_loop(tree: &Tree, stmt: &Stmt) -> bool {
    const WORDS: [&str; 7] = ["unroll", "nounroll", "ivdep", "novector", "loop", "simd", "for"];
    let StmtKind::Verbatim(pieces) = stmt.kind else { return false };
    let text = tree.items(pieces).first().and_then(|&first| tree.text_of(first)).unwrap_or("");
    text.trim_start().starts_with("#pragma")
        && !text.trim().contains('\n')
        && text::words(text).any(|word| WORDS.contains(&word.text))
}
