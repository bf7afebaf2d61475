//! Comparisons, conditions and choices.

use std::cmp::Ordering;

use super::{Builder, FOLD_SIZE};
use crate::function::operator::Operator;
use crate::function::tree::{Expr, Fit, Kind};
use crate::names::library;
use crate::types::{Class, Ty};

impl Builder<'_, '_> {
    /// A comparison. It is a `bool` unless its operands are vectors or opaque, when it is a `ty`.
    pub(super) fn compare(&mut self, operator: Operator, left: Expr, right: Expr, ty: Ty) -> Expr {
        let classes = [self.class(left), self.class(right)];
        if self.tree.is_number(left)
            && !self.tree.is_number(right)
            && classes[1].is_number()
            && operator != Operator::ThreeWay
        {
            return self.compare(operator.mirrored(), right, left, ty);
        } else if operator == Operator::Ne
            && self.int_value(right) == Some(0)
            && self.is_predicate(left)
        {
            return self
                .tree
                .amend(left, |node| (node.ty, node.fit) = (Ty::BOOL, Fit::Convertible));
        }
        let is_ordering = !matches!(operator, Operator::Eq | Operator::Ne);
        if let (false, Some(value @ (0 | 1)), Some(truth)) =
            (is_ordering, self.int_value(right), self.widened_truth(left))
        {
            let truth = self.exact(truth);
            return if (operator == Operator::Eq) == (value == 1) {
                truth
            } else {
                self.not(truth)
            };
        }
        let (left, right) = match classes {
            _ if operator == Operator::ThreeWay => (self.exact(left), self.exact(right)),
            [a, b] if a.int().is_some() && b.int().is_some() => self.comparable(left, right),
            [a, b] if a.is_number() && b.is_number() => {
                let (left, right) = (self.exact(left), self.exact(right));
                let (left, right, _) = self.floats(left, right);
                (left, right)
            }
            [Class::Pointer, _] if is_ordering && self.points_to_function(self.tree[left].ty) => {
                return self.refuse("pointers to functions have no order in C");
            }
            [Class::Pointer, Class::Pointer | Class::Array | Class::Int(_)] => {
                (left, self.convert(right, self.tree[left].ty))
            }
            [Class::Array | Class::Int(_), Class::Pointer] => {
                (self.convert(left, self.tree[right].ty), right)
            }
            _ => (self.exact(left), self.exact(right)),
        };
        if operator == Operator::ThreeWay || !classes.iter().all(|class| class.is_scalar()) {
            let expr = self.tree.add(Kind::Binary(operator, left, right), ty);
            return self.fitted(expr, !self.types[ty].class.is_number() || ty == Ty::BOOL);
        }
        if let Some((a, b)) = self.float_value(left).zip(self.float_value(right)) {
            return self.bool(
                a.partial_cmp(&b).map_or(operator == Operator::Ne, |order| operator.holds(order)),
            );
        } else if let Some(order) = self.known_order(left, right) {
            return self.bool(operator.holds(order));
        }
        let common = self.usual(self.tree[left].ty, self.tree[right].ty);
        let (left, right) = self.quiet_comparison(operator, left, right);
        let (left, right) =
            common.map_or((left, right), |common| self.relax_pair(left, right, common));
        self.tree.add(Kind::Binary(operator, left, right), Ty::BOOL)
    }

    /// The `bool` that `expr` is, or is an integer cast of.
    fn widened_truth(&self, expr: Expr) -> Option<Expr> {
        let truth = match (self.tree[expr].kind, self.class(expr)) {
            (Kind::Cast(inner), Class::Int(_)) => inner,
            _ => expr,
        };
        (self.class(truth) == Class::Bool).then_some(truth)
    }

    /// Whether `expr` calls a function such as `isnan`, whose `int` is read as a truth value.
    fn is_predicate(&self, expr: Expr) -> bool {
        let Kind::Call(callee, _) = self.tree[expr].kind else { return false };
        let name = self.tree.text_of(callee).unwrap_or("");
        (name.starts_with("is") || name == "signbit")
            && self.tree[expr].fit == Fit::Exact
            && library::find(name).is_some()
    }

    /// Two integers, with any change of sign that comparing them makes written out.
    fn comparable(&mut self, left: Expr, right: Expr) -> (Expr, Expr) {
        let is_signed =
            |this: &Self, ty: Ty| this.types[ty].class.int().is_some_and(|int| int.is_signed);
        let types = [self.tree[left].ty, self.tree[right].ty];
        let usual = self.usual(types[0], types[1]);
        // Where targets differ, they are compared as on one of 64 bits.
        let is_wide_unsigned = |&ty: &Ty| !is_signed(self, ty) && ty != Ty::U32;
        let common =
            usual.unwrap_or(if types.iter().any(is_wide_unsigned) { Ty::U64 } else { Ty::I64 });
        let [left, right] = [left, right].map(|expr| {
            let changes_sign = is_signed(self, self.tree[expr].ty) && !is_signed(self, common);
            let expr = self.exact(expr);
            match changes_sign || usual.is_none() {
                true => self.convert(expr, common),
                false => self.constant_as(expr, common),
            }
        });
        (left, right)
    }

    fn known_order(&self, left: Expr, right: Expr) -> Option<Ordering> {
        if let Some((a, b)) = self.int_value(left).zip(self.int_value(right)) {
            return Some(a.cmp(&b));
        }
        let may_be_nan = matches!(self.class(left), Class::Float(_));
        (!may_be_nan && !self.tree[left].has_effects && self.tree.same(left, right))
            .then_some(Ordering::Equal)
    }

    /// Whether `expr` is not zero, as a condition.
    pub(in crate::function) fn test(&mut self, expr: Expr) -> Expr {
        let zero = match self.class(expr) {
            Class::Int(_) | Class::Float(_) | Class::Pointer => self.zero(self.tree[expr].ty),
            Class::Bool if matches!(self.tree[expr].kind, Kind::Call(..)) => return expr,
            _ => return self.exact(expr),
        };
        // A widened `bool` is its own test.
        match self.tree[expr].kind {
            Kind::Cast(inner) if self.class(inner) == Class::Bool => self.test(inner),
            _ => self.compare(Operator::Ne, expr, zero, Ty::BOOL),
        }
    }

    /// The opposite of the condition `expr`.
    pub(in crate::function) fn not(&mut self, expr: Expr) -> Expr {
        if let Some(value) = self.int_value(expr) {
            return self.bool(value == 0);
        }
        match self.tree[expr].kind {
            _ if !self.inverts_plainly(expr) => {
                self.tree.add(Kind::Prefix(Operator::Not, expr), Ty::BOOL)
            }
            Kind::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
                let (left, right) = (self.not(left), self.not(right));
                let dual = if operator == Operator::And { Operator::Or } else { Operator::And };
                self.logical(dual, left, right)
            }
            Kind::Binary(operator, left, right) => {
                self.tree.add(Kind::Binary(operator.opposite(), left, right), Ty::BOOL)
            }
            Kind::Prefix(_, operand) => operand,
            _ => expr,
        }
    }

    /// Whether the opposite of `expr` can be written without a new `!`.
    fn inverts_plainly(&self, expr: Expr) -> bool {
        match self.tree[expr].kind {
            Kind::Prefix(Operator::Not, operand) => self.class(operand) == Class::Bool,
            Kind::Binary(Operator::And | Operator::Or, left, right) => {
                self.inverts_plainly(left) && self.inverts_plainly(right)
            }
            Kind::Binary(operator, left, right) if operator.is_comparison() => {
                let is_equality = matches!(operator, Operator::Eq | Operator::Ne);
                [self.class(left), self.class(right)].into_iter().all(|class| match class {
                    Class::Float(_) => is_equality,
                    class => class.is_scalar(),
                })
            }
            _ => false,
        }
    }

    /// `left && right` or `left || right`, of two conditions.
    pub(in crate::function) fn logical(
        &mut self,
        operator: Operator,
        left: Expr,
        right: Expr,
    ) -> Expr {
        // A chain is grouped from the left, as C reads it without parentheses.
        if let Kind::Binary(inner, second, third) = self.tree[right].kind
            && inner == operator
            && self.tree[right].size <= 2 * FOLD_SIZE
        {
            let first = self.logical(operator, left, second);
            return self.logical(operator, first, third);
        }
        let neutral = i128::from(operator == Operator::And);
        let are_bools = self.class(left) == Class::Bool && self.class(right) == Class::Bool;
        match (self.int_value(left), self.int_value(right)) {
            (Some(value), _) if are_bools => return if value == neutral { right } else { left },
            (_, Some(value)) if are_bools && value == neutral => return left,
            _ => {}
        }
        if !self.tree[left].has_effects && self.is_foregone(operator, left, right) {
            if operator == Operator::Or && self.both_fail_nan(left, right) {
                let left = self.cast(left, Ty::I32);
                let either = self.tree.add(Kind::Binary(Operator::BitOr, left, right), Ty::I32);
                return self.test(either);
            }
            return self.bool(operator == Operator::Or);
        }
        self.tree.add(Kind::Binary(operator, left, right), Ty::BOOL)
    }

    pub(super) fn conditional(&mut self, condition: Expr, yes: Expr, no: Expr, ty: Ty) -> Expr {
        let condition = self.test(condition);
        if let Some(value) = self.int_value(condition) {
            return if value != 0 { yes } else { no };
        }
        if !self.tree[condition].has_effects && self.tree.same(yes, no) {
            return yes;
        }
        if let Kind::Prefix(Operator::Not, operand) = self.tree[condition].kind
            && self.class(operand) == Class::Bool
        {
            return self.conditional(operand, no, yes, ty);
        }
        if ty == Ty::BOOL
            && let (Some(1), Some(0)) = (self.int_value(yes), self.int_value(no))
        {
            return self.convert(condition, ty);
        }
        let is_null = [self.is_null(yes), self.is_null(no)];
        let yes = if is_null == [true, false] { yes } else { self.exact(yes) };
        let no = if is_null == [false, true] { no } else { self.exact(no) };
        let (yes, no) = self.relax_pair(yes, no, ty);
        let expr = self.tree.add(Kind::Conditional(condition, yes, no), ty);
        let (yes, no) = (self.tree[yes], self.tree[no]);
        self.tree.amend(expr, |node| node.is_address = yes.is_address || no.is_address)
    }
}
