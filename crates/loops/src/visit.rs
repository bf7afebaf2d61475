//! Ways to look at, and to change, every part of some statements.

use std::slice;

use plainc_ir::Value;

use crate::Poly;
use crate::tree::{Access, ArrayId, Expr, Loop, Stmt, Tree, mentions, substituted};

const USUAL_ACCESSES: usize = 32;

impl Expr {
    /// The expressions directly inside this one.
    pub fn children(&self) -> impl Iterator<Item = &Self> {
        let (direct, gathers): (&[Self], &[_]) = match self {
            Self::Apply(apply) => (&apply.operands, &[]),
            Self::Select(parts) | Self::Guarded(parts) => (&parts[..], &[]),
            Self::Load(access) => (&[], &access.gathers),
            _ => (&[], &[]),
        };
        direct.iter().chain(gathers.iter().map(|gather| &gather.value))
    }

    /// As [`Expr::children`].
    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        let (direct, gathers): (&mut [Self], &mut [_]) = match self {
            Self::Apply(apply) => (&mut apply.operands, &mut []),
            Self::Select(parts) | Self::Guarded(parts) => (&mut parts[..], &mut []),
            Self::Load(access) => (&mut [], &mut access.gathers),
            _ => (&mut [], &mut []),
        };
        direct.iter_mut().chain(gathers.iter_mut().map(|gather| &mut gather.value))
    }

    /// Visits this expression and all inside it.
    pub fn walk<'e>(&'e self, visit: &mut impl FnMut(&'e Self)) {
        visit(self);
        if !self.is_leaf() {
            self.walk_children(visit);
        }
    }

    #[inline(never)]
    fn walk_children<'e>(&'e self, visit: &mut impl FnMut(&'e Self)) {
        self.children().for_each(|child| child.walk(visit));
    }

    /// Whether it has no children, which most have not.
    #[inline]
    fn is_leaf(&self) -> bool {
        match self {
            Self::Apply(_) | Self::Select(_) | Self::Guarded(_) => false,
            Self::Load(access) => access.gathers.is_empty(),
            _ => true,
        }
    }

    /// Visits all inside this expression, and then it.
    pub fn walk_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        if !self.is_leaf() {
            self.walk_children_mut(visit);
        }
        visit(self);
    }

    #[inline(never)]
    fn walk_children_mut(&mut self, visit: &mut impl FnMut(&mut Self)) {
        self.children_mut().for_each(|child| child.walk_mut(visit));
    }

    /// Whether `test` holds for this expression or one inside it.
    pub fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self) || !self.is_leaf() && self.children().any(|child| child.any(test))
    }

    /// The element that it reads, if it is a load.
    pub fn access(&self) -> Option<&Access> {
        if let Self::Load(access) = self { Some(access) } else { None }
    }

    /// Whether it reads an array for which `test` holds.
    pub fn reads(&self, test: impl Fn(ArrayId) -> bool) -> bool {
        self.any(&|part| part.access().is_some_and(|access| test(access.array)))
    }

    /// Whether `counter` stands anywhere in it.
    pub fn mentions(&self, counter: Value) -> bool {
        self.any(&|part| match part {
            Self::Index(poly, _) | Self::Natural(poly) => mentions(poly, counter),
            Self::Load(access) => access.mentions(counter),
            _ => false,
        })
    }
}

impl Access {
    /// Whether `counter` stands in a subscript, leaving out the gathers.
    pub fn mentions(&self, counter: Value) -> bool {
        self.subscripts.iter().any(|subscript| mentions(subscript, counter))
    }
}

impl Stmt {
    /// The loop that it is, if it is one.
    pub fn as_loop(&self) -> Option<&Loop> {
        if let Self::Loop(inner) = self { Some(inner) } else { None }
    }

    /// The lists of statements directly inside it.
    pub fn blocks(&self) -> impl Iterator<Item = &Vec<Self>> {
        match self {
            Self::Loop(inner) => slice::from_ref(&inner.body).iter().chain(&[]),
            Self::If(_, yes, no) => slice::from_ref(yes).iter().chain(slice::from_ref(no)),
            _ => [].iter().chain(&[]),
        }
    }

    /// As [`Stmt::blocks`].
    pub fn blocks_mut(&mut self) -> impl Iterator<Item = &mut Vec<Self>> {
        match self {
            Self::Loop(inner) => slice::from_mut(&mut inner.body).iter_mut().chain(&mut []),
            Self::If(_, yes, no) => slice::from_mut(yes).iter_mut().chain(slice::from_mut(no)),
            _ => [].iter_mut().chain(&mut []),
        }
    }

    /// The expressions that it works out itself.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        let (own, gathers): (_, &[_]) = match self {
            Self::Let(_, expr) | Self::If(expr, ..) => (Some(expr), &[]),
            Self::Assign(access, expr) => (Some(expr), &access.gathers),
            _ => (None, &[]),
        };
        own.into_iter().chain(gathers.iter().map(|gather| &gather.value))
    }

    /// As [`Stmt::exprs`].
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let (own, gathers): (_, &mut [_]) = match self {
            Self::Let(_, expr) | Self::If(expr, ..) => (Some(expr), &mut []),
            Self::Assign(access, expr) => (Some(expr), &mut access.gathers),
            _ => (None, &mut []),
        };
        own.into_iter().chain(gathers.iter_mut().map(|gather| &mut gather.value))
    }

    /// The local that it declares.
    pub fn declared(&self) -> Option<ArrayId> {
        if let &(Self::Let(local, _) | Self::Declare(local)) = self { Some(local) } else { None }
    }
}

/// Visits `block`'s statements at every depth, each before those inside it.
pub fn walk<'s>(block: &'s [Stmt], visit: &mut impl FnMut(&'s Stmt)) {
    for stmt in block {
        visit(stmt);
        match stmt {
            Stmt::Loop(inner) => walk(&inner.body, visit),
            Stmt::If(..) => stmt.blocks().for_each(|arm| walk(arm, visit)),
            _ => {}
        }
    }
}

/// As [`walk`].
pub fn walk_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Stmt)) {
    for stmt in block {
        visit(stmt);
        match stmt {
            Stmt::Loop(inner) => walk_mut(&mut inner.body, visit),
            Stmt::If(..) => stmt.blocks_mut().for_each(|arm| walk_mut(arm, visit)),
            _ => {}
        }
    }
}

/// Visits every expression in `block`, and every part of one.
pub fn walk_exprs<'s>(block: &'s [Stmt], visit: &mut impl FnMut(&'s Expr)) {
    walk(block, &mut |stmt| stmt.exprs().for_each(|expr| expr.walk(visit)));
}

/// As [`walk_exprs`], but each expression comes after its parts.
pub fn walk_exprs_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Expr)) {
    walk_mut(block, &mut |stmt| stmt.exprs_mut().for_each(|expr| expr.walk_mut(visit)));
}

/// Visits every load and store in `block`.
pub fn walk_accesses_mut(block: &mut [Stmt], visit: &mut impl FnMut(&mut Access)) {
    walk_mut(block, &mut |stmt| {
        let mut visit_load = |expr: &mut Expr| {
            if let Expr::Load(access) = expr {
                visit(access);
            }
        };
        stmt.exprs_mut().for_each(|expr| expr.walk_mut(&mut visit_load));
        if let Stmt::Assign(access, _) = stmt {
            visit(access);
        }
    });
}

/// The elements that `block` reads.
pub fn loads(block: &[Stmt]) -> Vec<&Access> {
    let mut found = Vec::with_capacity(USUAL_ACCESSES);
    walk_exprs(block, &mut |expr| {
        if let Expr::Load(access) = expr {
            found.push(&**access);
        }
    });
    found
}

/// The elements that `block` assigns to.
pub fn stores(block: &[Stmt]) -> Vec<&Access> {
    let mut found = Vec::new();
    walk(block, &mut |stmt| {
        if let Stmt::Assign(access, _) = stmt {
            found.push(access);
        }
    });
    found
}

/// The elements that `block` reads or assigns to.
pub fn accesses(block: &[Stmt]) -> Vec<&Access> {
    let mut found = loads(block);
    found.append(&mut stores(block));
    found
}

/// Whether `block` reads or assigns to `array`.
pub fn uses(block: &[Stmt], array: ArrayId) -> bool {
    block.iter().any(|stmt| {
        matches!(stmt, Stmt::Assign(access, _) if access.array == array)
            || stmt.exprs().any(|expr| expr.reads(|other| other == array))
            || stmt.blocks().any(|inner| uses(inner, array))
    })
}

/// The locals that `block` declares, at any depth.
pub fn declarations(block: &[Stmt]) -> Vec<ArrayId> {
    let mut found = Vec::new();
    walk(block, &mut |stmt| found.extend(stmt.declared()));
    found
}

/// How deep the loops in `block` nest.
pub fn depth(block: &[Stmt]) -> usize {
    let below = |stmt: &Stmt| stmt.blocks().map(|inner| depth(inner)).max().unwrap_or(0);
    block.iter().map(|stmt| below(stmt) + usize::from(stmt.as_loop().is_some())).max().unwrap_or(0)
}

/// How many operations, loads and constants `block` has.
pub fn size(block: &[Stmt]) -> usize {
    let mut count = 0;
    walk_exprs(block, &mut |_| count += 1);
    count
}

/// Puts the linear `replacement` wherever `counter` stands in `block`.
pub fn substitute(block: &mut [Stmt], counter: Value, replacement: &Poly) {
    let replace = |poly: &mut Poly| {
        if mentions(poly, counter) {
            *poly = substituted(poly, counter, replacement);
        }
    };
    walk_mut(block, &mut |stmt| {
        let mut in_expr = |expr: &mut Expr| match expr {
            Expr::Index(poly, _) | Expr::Natural(poly) => replace(poly),
            Expr::Load(access) => access.subscripts.iter_mut().for_each(replace),
            _ => {}
        };
        stmt.exprs_mut().for_each(|expr| expr.walk_mut(&mut in_expr));
        match stmt {
            Stmt::Assign(access, _) => access.subscripts.iter_mut().for_each(replace),
            Stmt::Loop(inner) => inner.lower.iter_mut().chain(&mut inner.upper).for_each(replace),
            _ => {}
        }
    });
}

/// The caller's values in the bounds, subscripts and other polynomials of `tree`'s statements.
pub fn amounts(tree: &Tree) -> Vec<Value> {
    let mut polys = Vec::from_iter(accesses(&tree.body).into_iter().flat_map(|it| &it.subscripts));
    walk(&tree.body, &mut |stmt| {
        polys.extend(stmt.as_loop().into_iter().flat_map(|it| it.lower.iter().chain(&it.upper)));
    });
    walk_exprs(&tree.body, &mut |expr| {
        if let Expr::Index(poly, _) | Expr::Natural(poly) = expr {
            polys.push(poly);
        }
    });
    let values = polys.into_iter().flat_map(Poly::values).filter(|&value| !tree.is_counter(value));
    let mut values = Vec::from_iter(values);
    values.sort();
    values.dedup();
    values
}
