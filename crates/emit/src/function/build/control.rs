//! The ops that have regions, and the selectors of switches.

use plainc_ir::ops::emitc;
use plainc_ir::{Name, Op, Region, key};
use rustc_hash::FxHashSet;

use super::Builder;
use crate::function::operator::Operator;
use crate::function::tree::{Case, Expr, Loop, Role, Stmt, StmtKind};
use crate::types::{Class, Ty};

impl Builder<'_, '_> {
    /// Builds an op that has regions.
    pub(super) fn nested(&mut self, op: Op) {
        self.depth += 1;
        match self.body.kind(op) {
            emitc::IF => self.if_op(op),
            emitc::FOR => self.for_op(op),
            emitc::DO => self.do_op(op),
            _ => self.switch_op(op),
        }
        self.depth -= 1;
    }

    /// Whether the op being built is directly in a block of the function.
    pub(super) fn is_in_root(&self) -> bool {
        self.depth == 0
    }

    fn region(&mut self, region: Region) -> Vec<Stmt> {
        self.body.blocks(region).first().map_or(Vec::new(), |&block| self.run(block, |_, _| ()).0)
    }

    fn if_op(&mut self, op: Op) {
        let condition = self.test(self.operand(0));
        let regions = self.body.regions(op);
        let (then, otherwise) = (self.region(regions[0]), self.region(regions[1]));
        let statement = self.choice(condition, then, otherwise);
        self.push(statement);
    }

    /// An `if`, turned round if that leaves no arm empty or makes an `else if`.
    pub(in crate::function) fn choice(
        &mut self,
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    ) -> StmtKind {
        match then.is_empty() && !otherwise.is_empty() {
            true => StmtKind::branch(self.not(condition), otherwise, then),
            false => StmtKind::branch(condition, then, otherwise),
        }
    }

    fn for_op(&mut self, op: Op) {
        let mut it = self.counting(op);
        it.body = self.region(self.body.regions(op)[0]);
        self.push(StmtKind::Loop(it));
    }

    /// The loop of an `emitc.for`, without its body.
    fn counting(&mut self, op: Op) -> Box<Loop> {
        let block = self.body.blocks(self.body.regions(op)[0])[0];
        let var = self.argument(self.body.args(block)[0], Role::Value);
        self.tree.vars[var].is_counter = true;
        let counter = self.name(var);
        let start = self.relax(self.operand(0));
        let condition = self.compare(Operator::Lt, counter, self.operand(1), Ty::BOOL);
        let next = self.binary(Operator::Add, counter, self.operand(2), self.tree[counter].ty);
        Box::new(Loop {
            init: vec![StmtKind::Set(var, start).at(op)],
            condition: Some(condition),
            is_finite: true,
            step: (next != counter).then_some((var, next)),
            ..Loop::default()
        })
    }

    fn do_op(&mut self, op: Op) {
        let regions = self.body.regions(op);
        let mut it = Box::new(Loop { body: self.region(regions[0]), ..Loop::default() });
        let (before, condition) =
            self.run(self.body.blocks(regions[1])[0], |this, _| this.test(this.operand(0)));
        if before.is_empty() {
            (it.condition, it.tests_last) = (Some(condition), true);
        } else {
            let leave =
                StmtKind::branch(self.not(condition), vec![StmtKind::Break.at(op)], Vec::new());
            it.body.extend(before.into_iter().chain([leave.at(op)]));
        }
        self.push(StmtKind::Loop(it));
    }

    fn switch_op(&mut self, op: Op) {
        let (selector, labels) = self.selector(key::CASES);
        let regions = self.body.regions(op);
        let labelled = labels
            .into_iter()
            .zip(&regions[1..])
            .filter_map(|(label, region)| Some((vec![label?], region)));
        let mut cases = Vec::new();
        for (values, &region) in labelled.chain([(Vec::new(), &regions[0])]) {
            let mut body = self.region(region);
            body.push(StmtKind::Break.at(op));
            cases.push(Case { values, body });
        }
        self.push(StmtKind::Switch(selector, cases));
    }

    /// The operand of a switch, and a label for each value in the attribute `key` that it can have.
    pub(in crate::function) fn selector(&mut self, key: Name) -> (Expr, Vec<Option<Expr>>) {
        let values = self.attr(key).and_then(|values| self.ctx.as_ints(values)).unwrap_or_default();
        let mut selector = self.exact(self.operand(0));
        let int = self.class(selector).int();
        let ty = int.map_or(Ty::I64, |_| self.promote(self.tree[selector].ty));
        let mut seen = FxHashSet::default();
        let mut is_loud = self.is_truth_value(selector);
        let mut labels = Vec::new();
        for value in values {
            let label = self.int(value.into(), ty);
            let value = self.written_value(label).unwrap_or_default();
            let is_possible = int.is_none_or(|int| !int.is_fixed() || int.range().contains(&value));
            is_loud |= is_possible && self.is_decided(selector, Operator::Eq, value);
            labels.push((is_possible && seen.insert(value)).then(|| self.relax(label)));
        }
        if self.class(selector) == Class::Bool {
            selector = self.cast(selector, Ty::I32);
        } else if is_loud && !self.is_stable(selector) {
            selector = self.spill(selector);
        }
        (selector, labels)
    }
}
