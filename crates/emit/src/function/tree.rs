//! The C tree of one function.
//!
//! Expressions live in an arena and never change, so they can be shared. Their depth and the
//! nesting of statements are both bounded, which is what lets later passes recurse.

use std::borrow::Cow;
use std::ops::Index;

use cranelift_entity::{PrimaryMap, entity_impl};
use plainc_ir::Op;
use smallvec::SmallVec;

use super::operator::{Operator, Precedence};
use crate::symbol_id::SymbolId;
use crate::types::Ty;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Expr(u32);
entity_impl!(Expr, "expr");

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Var(u32);
entity_impl!(Var, "var");

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Text(u32);
entity_impl!(Text, "text");

/// Some expressions in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct List {
    start: u32,
    len: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Int(i64),
    /// The bits of a float.
    Float(u64),
    Var(Var),
    Symbol(SymbolId),
    Text(Text, Precedence),
    Prefix(Operator, Expr),
    Postfix(Operator, Expr),
    Binary(Operator, Expr, Expr),
    Conditional(Expr, Expr, Expr),
    /// A cast to the type of the node.
    Cast(Expr),
    Index(Expr, Expr),
    /// `.` or `->`, and a name.
    Member(Operator, Expr, Text),
    Call(Expr, List),
    /// A compound literal of the type of the node.
    Compound(List),
    /// An item of a compound literal, after the text that says which part it is.
    Designated(Text, Expr),
}

/// How the type that C gives an expression compares with the type of its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    /// It is that type, or what that type is promoted to.
    Exact,
    /// It may be another, which converts to that type where it is assigned.
    Convertible,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) ty: Ty,
    pub(super) fit: Fit,
    /// Whether it is a place that C knows to be `const`.
    pub(super) is_const: bool,
    /// Whether compilers can see that it is a pointer and not null.
    pub(super) is_address: bool,
    /// Whether a compiler must assume that evaluating it does something.
    pub(super) has_effects: bool,
    /// Whether it may be a macro that expands to operators with no parentheses around them.
    pub(super) is_loose: bool,
    pub(super) depth: u8,
    /// How many operators and operands are printed, casts aside.
    pub(super) size: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Parameter,
    /// It holds one value of the IR, or several that are never needed at once.
    Value,
    /// An `emitc.variable`.
    Storage,
    /// An `emitc.variable` or an object that must last as long as the function does, as a
    /// pointer to it may outlive its block.
    Escaping,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Variable<'c> {
    pub(super) ty: Ty,
    pub(super) role: Role,
    pub(super) hint: Option<&'c str>,
    /// The node of the control-flow graph that defines it.
    pub(super) node: u32,
    /// Its alignment in bytes, or zero for that of its type.
    pub(super) align: u32,
    pub(super) is_counter: bool,
    /// Whether only the assignments in the tree can change it.
    pub(super) is_private: bool,
    /// Whether it is or may be volatile, or an object of C++.
    pub(super) is_volatile: bool,
    /// Whether the tree reads it in a way that compilers count as a use.
    pub(super) is_read: bool,
}

#[derive(Debug)]
pub(super) struct Stmt {
    pub(super) kind: StmtKind,
    /// The op whose location it has.
    pub(super) op: Op,
}

/// A node of the control-flow graph, as the target of a `goto`.
pub(super) type Label = usize;

#[derive(Debug)]
pub(super) enum StmtKind {
    /// Gives a variable a value. The first one may become its declaration.
    Set(Var, Expr),
    Declare(Var, Option<Expr>),
    /// Stores in a place that is not a plain variable, after applying the operator if there is one.
    Store(Expr, Option<Operator>, Expr),
    Eval(Expr),
    /// Text and operands in turn.
    Verbatim(List),
    /// Verbatim text that must stay directly before the loop that follows it.
    LoopPragma(List),
    Comment(Text),
    Block(Vec<Stmt>),
    If(Box<If>),
    Loop(Box<Loop>),
    Switch(Expr, Vec<Case>),
    Return(Option<Expr>),
    Break,
    Continue,
    Goto(Label),
    Label(Label),
}

#[derive(Debug)]
pub(super) struct If {
    pub(super) condition: Expr,
    pub(super) then: Vec<Stmt>,
    pub(super) otherwise: Vec<Stmt>,
}

/// A `for`, `while` or `do` loop.
#[derive(Debug, Default)]
pub(super) struct Loop {
    /// At most one statement.
    pub(super) init: Vec<Stmt>,
    pub(super) condition: Option<Expr>,
    pub(super) step: Option<(Var, Expr)>,
    pub(super) body: Vec<Stmt>,
    /// Whether the condition comes after the body. There is then no `init` or `step`.
    pub(super) tests_last: bool,
    /// Whether the IR says that it ends.
    pub(super) is_finite: bool,
}

#[derive(Debug)]
pub(super) struct Case {
    /// The values that select it. The default case has none.
    pub(super) values: Vec<Expr>,
    pub(super) body: Vec<Stmt>,
}

#[derive(Default)]
pub(super) struct Tree<'c> {
    nodes: PrimaryMap<Expr, Node>,
    lists: Vec<Expr>,
    pub(super) vars: PrimaryMap<Var, Variable<'c>>,
    pub(super) texts: PrimaryMap<Text, Cow<'c, str>>,
}

impl<'c> Tree<'c> {
    pub(super) fn with_capacity(values: usize) -> Self {
        Self {
            nodes: PrimaryMap::with_capacity(values + values / 2),
            lists: Vec::with_capacity(values / 2),
            vars: PrimaryMap::with_capacity(values / 2),
            texts: PrimaryMap::with_capacity(values / 2),
        }
    }

    #[inline]
    pub(super) fn add(&mut self, kind: Kind, ty: Ty) -> Expr {
        let has_effects = matches!(kind, Kind::Call(..));
        let size = u16::from(!matches!(kind, Kind::Cast(_)));
        let mut node = Node {
            kind,
            ty,
            fit: Fit::Exact,
            is_const: false,
            is_address: false,
            is_loose: false,
            has_effects,
            depth: 0,
            size,
        };
        self.for_operands(kind, |operand| {
            let operand = &self[operand];
            node.has_effects |= operand.has_effects;
            node.depth = node.depth.max(operand.depth.saturating_add(1));
            node.size = node.size.saturating_add(operand.size);
        });
        self.nodes.push(node)
    }

    /// A copy of `expr` with some of its facts changed.
    pub(super) fn amend(&mut self, expr: Expr, change: impl FnOnce(&mut Node)) -> Expr {
        let mut node = self[expr];
        change(&mut node);
        self.nodes.push(node)
    }

    pub(super) fn text(
        &mut self,
        text: impl Into<Cow<'c, str>>,
        binds: Precedence,
        ty: Ty,
    ) -> Expr {
        let text = self.texts.push(text.into());
        self.add(Kind::Text(text, binds), ty)
    }

    pub(super) fn text_of(&self, expr: Expr) -> Option<&str> {
        if let Kind::Text(text, _) = self[expr].kind { Some(&self.texts[text]) } else { None }
    }

    pub(super) fn var_of(&self, expr: Expr) -> Option<Var> {
        if let Kind::Var(var) = self[expr].kind { Some(var) } else { None }
    }

    pub(super) fn is_number(&self, expr: Expr) -> bool {
        matches!(self[expr].kind, Kind::Int(_) | Kind::Float(_))
    }

    pub(super) fn list(&mut self, items: &[Expr]) -> List {
        self.lists.extend_from_slice(items);
        List { start: (self.lists.len() - items.len()) as u32, len: items.len() as u32 }
    }

    pub(super) fn items(&self, list: List) -> &[Expr] {
        &self.lists[list.start as usize..][..list.len as usize]
    }

    #[inline]
    pub(super) fn for_operands(&self, kind: Kind, mut visit: impl FnMut(Expr)) {
        match kind {
            Kind::Int(_) | Kind::Float(_) | Kind::Var(_) | Kind::Symbol(_) | Kind::Text(..) => {}
            Kind::Prefix(_, a)
            | Kind::Postfix(_, a)
            | Kind::Cast(a)
            | Kind::Member(_, a, _)
            | Kind::Designated(_, a) => visit(a),
            Kind::Binary(_, a, b) | Kind::Index(a, b) => [a, b].into_iter().for_each(visit),
            Kind::Conditional(a, b, c) => [a, b, c].into_iter().for_each(visit),
            Kind::Call(callee, args) => {
                visit(callee);
                self.items(args).iter().copied().for_each(visit);
            }
            Kind::Compound(items) => self.items(items).iter().copied().for_each(visit),
        }
    }

    /// Calls `visit` on each mention of a variable in `expr`.
    #[inline]
    pub(super) fn for_vars(&self, expr: Expr, visit: &mut impl FnMut(Var)) {
        match &self[expr] {
            &Node { kind: Kind::Var(var), .. } => visit(var),
            Node { depth: 0, .. } => {}
            _ => self.for_vars_below(expr, visit),
        }
    }

    #[inline(never)]
    fn for_vars_below(&self, expr: Expr, visit: &mut impl FnMut(Var)) {
        self.for_operands(self[expr].kind, |operand| self.for_vars(operand, visit));
    }

    pub(super) fn mentions(&self, expr: Expr, var: Var) -> bool {
        let mut found = false;
        self.for_vars(expr, &mut |other| found |= other == var);
        found
    }

    /// Makes every expression that mentions a variable mention its `replacement`.
    pub(super) fn rename(&mut self, mut replacement: impl FnMut(Var) -> Var) {
        for node in self.nodes.values_mut() {
            if let Kind::Var(var) = &mut node.kind {
                *var = replacement(*var);
            }
        }
    }

    /// Whether `a` and `b` are the same expression, up to the order of operands that commute.
    pub(super) fn same(&self, a: Expr, b: Expr) -> bool {
        let (first, second) = (self[a].kind, self[b].kind);
        let is_alike = match (first, second) {
            _ if a == b => return true,
            (Kind::Text(x, _), Kind::Text(y, _))
            | (Kind::Designated(x, _), Kind::Designated(y, _)) => self.texts[x] == self.texts[y],
            (Kind::Member(p, _, x), Kind::Member(q, _, y)) => {
                p == q && self.texts[x] == self.texts[y]
            }
            (Kind::Binary(p, w, x), Kind::Binary(q, y, z)) => {
                let is_swapped = || p.commutes() && self.same(w, z) && self.same(x, y);
                return p == q && ((self.same(w, y) && self.same(x, z)) || is_swapped());
            }
            (Kind::Prefix(p, _), Kind::Prefix(q, _))
            | (Kind::Postfix(p, _), Kind::Postfix(q, _)) => p == q,
            (Kind::Var(_) | Kind::Symbol(_), _) => first == second,
            (Kind::Int(_) | Kind::Float(_), _) => first == second && self[a].ty == self[b].ty,
            (Kind::Cast(_), Kind::Cast(_)) => self[a].ty == self[b].ty,
            _ => std::mem::discriminant(&first) == std::mem::discriminant(&second),
        };
        let operands = |kind| {
            let mut list = SmallVec::<[Expr; 4]>::new();
            self.for_operands(kind, |operand| list.push(operand));
            list
        };
        is_alike && {
            let (ours, theirs) = (operands(first), operands(second));
            ours.len() == theirs.len() && ours.iter().zip(&theirs).all(|(&a, &b)| self.same(a, b))
        }
    }
}

impl Index<Expr> for Tree<'_> {
    type Output = Node;

    fn index(&self, expr: Expr) -> &Node {
        &self.nodes[expr]
    }
}

impl Stmt {
    /// Calls `visit` on the expressions of the statement itself, not those of statements in it.
    pub(super) fn for_exprs(&self, tree: &Tree, mut visit: impl FnMut(Expr)) {
        match &self.kind {
            StmtKind::Set(_, expr) | StmtKind::Eval(expr) | StmtKind::Switch(expr, _) => {
                visit(*expr)
            }
            StmtKind::Declare(_, expr) | StmtKind::Return(expr) => {
                expr.iter().copied().for_each(visit)
            }
            StmtKind::Store(place, _, value) => [*place, *value].into_iter().for_each(visit),
            StmtKind::Verbatim(pieces) | StmtKind::LoopPragma(pieces) => {
                tree.items(*pieces).iter().copied().for_each(visit)
            }
            StmtKind::If(it) => visit(it.condition),
            StmtKind::Loop(it) => {
                it.condition.into_iter().chain(it.step.map(|step| step.1)).for_each(visit)
            }
            _ => {}
        }
    }

    /// Calls `visit` on the lists of statements directly inside this one.
    pub(super) fn for_lists<'s>(&'s self, mut visit: impl FnMut(&'s [Stmt])) {
        match &self.kind {
            StmtKind::Block(body) => visit(body),
            StmtKind::If(it) => [&it.then, &it.otherwise].into_iter().for_each(|list| visit(list)),
            StmtKind::Loop(it) => [&it.init, &it.body].into_iter().for_each(|list| visit(list)),
            StmtKind::Switch(_, cases) => cases.iter().for_each(|case| visit(&case.body)),
            _ => {}
        }
    }

    /// Like [`Stmt::for_lists`], and in the same order.
    pub(super) fn for_lists_mut(&mut self, mut visit: impl FnMut(&mut Vec<Stmt>)) {
        match &mut self.kind {
            StmtKind::Block(body) => visit(body),
            StmtKind::If(it) => [&mut it.then, &mut it.otherwise].into_iter().for_each(visit),
            StmtKind::Loop(it) => [&mut it.init, &mut it.body].into_iter().for_each(visit),
            StmtKind::Switch(_, cases) => cases.iter_mut().for_each(|case| visit(&mut case.body)),
            _ => {}
        }
    }

    /// Calls `visit` on this statement and on all inside it.
    pub(super) fn walk(&self, visit: &mut impl FnMut(&Stmt)) {
        visit(self);
        self.for_lists(|list| list.iter().for_each(|inner| inner.walk(visit)));
    }

    /// Whether control never goes on to the next statement.
    pub(super) fn is_jump(&self) -> bool {
        use StmtKind::{Break, Continue, Goto, Return};
        matches!(self.kind, Return(_) | Break | Continue | Goto(_))
    }
}

impl StmtKind {
    pub(super) fn at(self, op: Op) -> Stmt {
        Stmt { kind: self, op }
    }

    pub(super) fn branch(condition: Expr, then: Vec<Stmt>, otherwise: Vec<Stmt>) -> Self {
        Self::If(Box::new(If { condition, then, otherwise }))
    }
}

const _: () = assert!(size_of::<Node>() <= 32 && size_of::<Stmt>() <= 40);
