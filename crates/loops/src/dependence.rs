//! Asks whether two accesses may reach one element, and what holds at a point of a tree.

use std::cmp::Ordering;

use plainc_ir::Value;
use smallvec::SmallVec;

use crate::solver::{MAX_UNKNOWNS, Row, System};
use crate::tree::{Access, ArrayId, Bounds, Expr, Loop, Stmt, mentions, slope};
use crate::{Poly, visit};

/// What is known at one point: polynomials that are at least zero there.
#[derive(Clone, Default)]
pub(crate) struct Scope(Vec<Poly>);

/// An access, and what is around it within the statements where it was found.
pub(crate) struct Site<'s> {
    pub(crate) access: &'s Access,
    pub(crate) is_store: bool,
    pub(crate) loops: Vec<&'s Loop>,
    /// A condition decides whether it happens.
    pub(crate) is_conditional: bool,
}

/// Loops around two accesses, each with how the first one's turn compares with the second one's.
pub(crate) type Turns<'a> = &'a [(&'a Loop, Ordering)];

impl Scope {
    pub(crate) fn with(&self, facts: impl IntoIterator<Item = Poly>) -> Self {
        // A loop adds two.
        let mut all = Vec::with_capacity(self.0.len() + 2);
        all.extend_from_slice(&self.0);
        facts.into_iter().for_each(|fact| all.push(fact));
        Self(all)
    }

    pub(crate) fn inside(&self, inner: &Loop) -> Self {
        self.with(bounds_of(inner))
    }

    /// What holds in each of the [`Stmt::blocks`] of `stmt`.
    pub(crate) fn within(&self, stmt: &Stmt) -> Vec<Self> {
        match stmt {
            Stmt::Loop(inner) => vec![self.inside(inner)],
            Stmt::If(test, ..) => {
                vec![self.with(test.as_naturals().unwrap_or_default()), self.clone()]
            }
            _ => Vec::new(),
        }
    }

    /// Whether `poly` is at least zero.
    pub(crate) fn proves(&self, poly: &Poly) -> bool {
        if let Some(constant) = poly.as_constant() {
            return constant >= 0;
        }
        let mut problem = Problem::default();
        self.0.iter().chain([&(&-poly + -1)]).for_each(|fact| problem.at_least_zero(fact, &[]));
        !problem.system.may_hold()
    }

    /// Adds `bound` to the lower `bounds`, or with a negative `sign` to the upper ones, and keeps
    /// only those that may be the tightest.
    pub(crate) fn narrow(&self, bounds: &mut Bounds, bound: &Poly, sign: i64) {
        let is_as_tight = |a: &Poly, b: &Poly| self.proves(&(a - b).scaled(sign));
        if !bounds.iter().any(|known| is_as_tight(known, bound)) {
            bounds.retain(|known| !is_as_tight(bound, known));
            bounds.push(bound.clone());
        }
    }

    /// Whether a turn of `outer` may touch an element that another turn writes.
    pub(crate) fn is_carried_by(&self, outer: &Loop) -> bool {
        !outer.is_independent && self.depends(&outer.body, &outer.body, &[(outer, Ordering::Less)])
    }

    /// Whether `outer` may go inside `inner`, which is all of its body.
    pub(crate) fn may_interchange(&self, outer: &Loop, inner: &Loop) -> bool {
        let reversed = [(outer, Ordering::Less), (inner, Ordering::Greater)];
        !inner.is_bounded_by(outer.counter)
            && (outer.is_independent || !self.depends(&inner.body, &inner.body, &reversed))
    }

    /// Whether `first` and `second` may touch one element in such `turns`, and one of them write
    /// it. What they declare is new in each turn, so it does not count.
    pub(crate) fn depends(&self, first: &[Stmt], second: &[Stmt], turns: Turns) -> bool {
        let mut private = visit::declarations(first);
        if !std::ptr::eq(first, second) {
            private.append(&mut visit::declarations(second));
        }
        self.depends_besides(first, second, turns, &private)
    }

    /// As [`Scope::depends`], where the arrays that do not count are given.
    pub(crate) fn depends_besides(
        &self,
        first: &[Stmt],
        second: &[Stmt],
        turns: Turns,
        private: &[ArrayId],
    ) -> bool {
        let counts = |array| !private.contains(&array);
        let other = (!std::ptr::eq(first, second)).then(|| sites_of(second, counts));
        let first = sites_of(first, counts);
        first.iter().any(|a| {
            let mut second = other.as_ref().unwrap_or(&first).iter();
            second.any(|b| (a.is_store || b.is_store) && self.may_meet(a, b, turns))
        })
    }

    /// Whether `a` and `b` may reach one element in such `turns`.
    pub(crate) fn may_meet(&self, a: &Site, b: &Site, turns: Turns) -> bool {
        if a.access.array != b.access.array {
            return false;
        }
        let around = || turns.iter().map(|&(outer, _)| outer);
        let own: Vec<Value> =
            around().chain(b.loops.iter().copied()).map(|it| it.counter).collect();
        let is_gathered = |dimension| {
            a.access.gathers.iter().chain(&b.access.gathers).any(|it| it.dimension == dimension)
        };
        let pairs = a.access.subscripts.iter().zip(&b.access.subscripts).enumerate();
        let pairs = pairs.filter(|&(dimension, _)| !is_gathered(dimension)).map(|(_, pair)| pair);
        if pairs.clone().any(|(left, right)| left == right && tells_apart(left, &own, turns)) {
            return false;
        }
        let mut problem = Problem::default();
        pairs.for_each(|(left, right)| problem.equate(left, right, &own));
        self.0.iter().for_each(|fact| problem.at_least_zero(fact, &[]));
        for (site, own) in [(a, &[][..]), (b, &own[..])] {
            let bounds = around().chain(site.loops.iter().copied()).flat_map(bounds_of);
            bounds.for_each(|bound| problem.at_least_zero(&bound, own));
        }
        turns.iter().for_each(|&(outer, order)| problem.order(outer.counter, order));
        problem.system.may_hold()
    }
}

/// The usual case, which needs no solver: of all `counters`, `subscript` has just one, and that
/// differs between the `turns`.
fn tells_apart(subscript: &Poly, counters: &[Value], turns: Turns) -> bool {
    let mut used = counters.iter().filter(|&&counter| mentions(subscript, counter));
    let (Some(&counter), None) = (used.next(), used.next()) else { return false };
    slope(subscript, counter).as_constant().is_some()
        && turns.iter().any(|(outer, order)| outer.counter == counter && order.is_ne())
}

/// What is at least zero inside `inner`.
fn bounds_of(inner: &Loop) -> impl Iterator<Item = Poly> {
    let counter = Poly::from(inner.counter);
    // A loop that steps through whole multiples has room for a whole step.
    let room = if inner.part.multiple == inner.step { inner.step } else { 1 };
    let last = &counter + room;
    let above = inner.lower.iter().map(move |lower| &counter - lower);
    above.chain(inner.upper.iter().map(move |upper| upper - &last))
}

/// The loads and stores of `block`, in the order in which they happen.
pub(crate) fn sites(block: &[Stmt]) -> Vec<Site<'_>> {
    sites_of(block, |_| true)
}

/// As [`sites`], for the arrays that `counts` holds for.
fn sites_of(block: &[Stmt], counts: impl Fn(ArrayId) -> bool) -> Vec<Site<'_>> {
    let mut finder = Finder { found: Vec::new(), loops: Vec::new(), counts };
    finder.block(block, false);
    finder.found
}

struct Finder<'s, F> {
    counts: F,
    found: Vec<Site<'s>>,
    loops: Vec<&'s Loop>,
}

impl<'s, F: Fn(ArrayId) -> bool> Finder<'s, F> {
    fn block(&mut self, block: &'s [Stmt], is_conditional: bool) {
        for stmt in block {
            stmt.exprs().for_each(|expr| self.expr(expr, is_conditional));
            match stmt {
                Stmt::Assign(access, _) => self.add(access, true, is_conditional),
                Stmt::Loop(inner) => {
                    self.loops.push(inner);
                    self.block(&inner.body, is_conditional);
                    self.loops.pop();
                }
                _ => stmt.blocks().for_each(|arm| self.block(arm, true)),
            }
        }
    }

    fn expr(&mut self, expr: &'s Expr, is_conditional: bool) {
        let is_guard = matches!(expr, Expr::Guarded(_));
        expr.children().for_each(|child| self.expr(child, is_conditional || is_guard));
        expr.access().into_iter().for_each(|access| self.add(access, false, is_conditional));
    }

    fn add(&mut self, access: &'s Access, is_store: bool, is_conditional: bool) {
        if (self.counts)(access.array) {
            self.found.push(Site { access, is_store, loops: self.loops.clone(), is_conditional });
        }
    }
}

/// A system being put together. What it cannot express is left out, which only allows more.
#[derive(Default)]
struct Problem {
    system: System,
    /// Each is a value, and whether it is the second access's own copy of a counter.
    unknowns: SmallVec<[(Value, bool); MAX_UNKNOWNS + 1]>,
}

impl Problem {
    fn column(&mut self, unknown: (Value, bool)) -> Option<usize> {
        if !self.unknowns.contains(&unknown) && self.unknowns.len() < MAX_UNKNOWNS {
            self.unknowns.push(unknown);
        }
        Some(self.unknowns.iter().position(|&known| known == unknown)? + 1)
    }

    /// Adds `sign` times `poly` to `row`. The counters in `own` are the second access's.
    fn add(&mut self, row: &mut Row, poly: &Poly, sign: i64, own: &[Value]) -> Option<()> {
        row[0] = row[0].checked_add(poly.constant.checked_mul(sign)?)?;
        for term in &poly.terms {
            let mut factors = term.factors();
            let (Some(value), None) = (factors.next(), factors.next()) else { return None };
            let factor = &mut row[self.column((value, own.contains(&value)))?];
            *factor = factor.checked_add(term.coefficient.checked_mul(sign)?)?;
        }
        Some(())
    }

    fn at_least_zero(&mut self, poly: &Poly, own: &[Value]) {
        let mut row = Row::default();
        if self.add(&mut row, poly, 1, own).is_some() {
            self.system.naturals.push(row);
        }
    }

    /// `first - second`, where they belong to the first and the second access.
    fn difference(&mut self, first: &Poly, second: &Poly, own: &[Value]) -> Option<Row> {
        let mut row = Row::default();
        self.add(&mut row, first, 1, &[])?;
        self.add(&mut row, second, -1, own).map(|()| row)
    }

    fn equate(&mut self, first: &Poly, second: &Poly, own: &[Value]) {
        let row = self.difference(first, second, own);
        self.system.zeros.extend(row);
    }

    fn order(&mut self, counter: Value, order: Ordering) {
        let poly = Poly::from(counter);
        if order.is_eq() {
            return self.equate(&poly, &poly, &[counter]);
        }
        let signed = poly.scaled(order as i64);
        let row = self.difference(&(&signed + -1), &signed, &[counter]);
        self.system.naturals.extend(row);
    }
}
