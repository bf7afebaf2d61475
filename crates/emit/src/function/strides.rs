//! Finds the loops that step through memory at several rates.
//!
//! gcc 12 may rewrite one address of such a loop as a multiple of another, added to a null base.
//! It then takes the access for one through a null pointer, the function for one that does nothing,
//! and drops calls of it.

use super::operator::Operator;
use super::tree::{Expr, Kind, Stmt, StmtKind, Tree};
use crate::types::{Class, Ty, Types};

/// The accesses to memory that have been seen in a loop.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Accesses {
    None,
    /// All are subscripts of names, with this index and element type.
    Alike(Expr, Ty),
    /// There is one, of another kind.
    Single,
    Mixed,
}

/// Whether a loop in `stmts` may do so.
pub(super) fn are_mixed(tree: &Tree, types: &Types, stmts: &[Stmt]) -> bool {
    stmts.iter().any(|stmt| {
        let (mut accesses, mut found) = (Accesses::None, false);
        match stmt.kind {
            StmtKind::Loop(_) => {
                stmt.walk(&mut |it| it.for_exprs(tree, |expr| accesses.add(tree, types, expr)))
            }
            _ => stmt.for_lists(|inner| found = found || are_mixed(tree, types, inner)),
        }
        found || accesses == Accesses::Mixed
    })
}

impl Accesses {
    fn add(&mut self, tree: &Tree, types: &Types, expr: Expr) {
        let node = &tree[expr];
        let is_memory =
            |it: &Expr| matches!(types[tree[*it].ty].class, Class::Pointer | Class::Array);
        *self = match (node.kind, *self) {
            (_, Self::Mixed) => return,
            (Kind::Index(base, index), Self::None) if tree[base].depth == 0 => {
                Self::Alike(index, node.ty)
            }
            (Kind::Index(base, index), Self::Alike(first, ty))
                if tree[base].depth == 0 && ty == node.ty && tree.same(first, index) =>
            {
                *self
            }
            (Kind::Index(..) | Kind::Prefix(Operator::DEREFERENCE, _), before) => {
                before.and_another()
            }
            // The callee may be inlined.
            (Kind::Call(_, args), before) if tree.items(args).iter().any(is_memory) => {
                before.and_another()
            }
            _ => *self,
        };
        tree.for_operands(node.kind, |operand| self.add(tree, types, operand));
    }

    fn and_another(self) -> Self {
        if self == Self::None { Self::Single } else { Self::Mixed }
    }
}
