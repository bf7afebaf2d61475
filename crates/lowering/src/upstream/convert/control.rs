//! Branches and other regions, as plain graphs.

use plainc_ir::ops::{ControlFamily as F, cf, emitc, memref};
use plainc_ir::types::c::{LONGEST_STRING, string_literal};
use plainc_ir::{Block, Op, Region, Scalar, Sign, Type, Value, key};

use super::Lowering;
use crate::scalar;
use crate::support::Calls;
use crate::upstream::{Outcome, helpers};

impl Lowering<'_> {
    pub(super) fn control(&mut self, op: Op, family: F) -> Outcome {
        match family {
            F::For => self.for_loop(op),
            F::While => self.while_loop(op),
            F::Parallel => self.parallel(op),
            F::Forall => self.forall(op),
            F::If => self.choice(op),
            F::Switch => self.switch(op),
            F::Once => self.once(op),
            // The other terminators are read by the ops that they belong to.
            _ => {
                let forever = self.at.body.create_block();
                self.unreachable()?;
                self.at.branch(forever, &[]);
                self.enter(forever);
                self.at.branch(forever, &[]);
                Ok(())
            }
        }
    }

    /// An EmitC op with regions, which hold ops that need blocks of their own.
    pub(super) fn flatten(&mut self, op: Op) -> Outcome {
        match self.at.body.kind(op) {
            emitc::FOR => self.emitc_for(op),
            emitc::IF => self.choice(op),
            emitc::SWITCH => self.switch(op),
            _ => self.do_loop(op),
        }
    }

    pub(super) fn region(&self, op: Op, index: usize) -> Region {
        self.at.body.regions(op)[index]
    }

    fn choice(&mut self, op: Op) -> Outcome {
        let condition = self.single(self.at.body.operands(op)[0]);
        let (arms, merge) = (self.arms(op), self.at.body.create_block());
        self.at.branch_if(condition, (arms[0], &[]), (*arms.get(1).unwrap_or(&merge), &[]));
        self.join(op, &arms, merge)
    }

    fn switch(&mut self, op: Op) -> Outcome {
        let mut flag = self.single(self.at.body.operands(op)[0]);
        let cases = self.ints(op, key::CASES);
        let is_portable = |&case: &i64| (0..=i32::MAX.into()).contains(&case);
        if self.at.ty(flag) == Type::INDEX && !cases.iter().all(is_portable) {
            let widen = Scalar::IntResize(Sign::Signed);
            flag = scalar::lower(&mut self.at, widen, &[flag], Type::I64, false);
        }
        let (arms, merge) = (self.arms(op), self.at.body.create_block());
        let cases = self.ctx.dense_array_attr(Type::I64, cases);
        let switch = self.at.op(cf::SWITCH).operands(&[flag]).attr(key::CASE_VALUES, cases);
        arms.iter().fold(switch, |switch, &arm| switch.edge(arm, &[])).build();
        self.join(op, &arms, merge)
    }

    /// A new block for each region of `op` that is not empty.
    fn arms(&mut self, op: Op) -> Vec<Block> {
        let body = &mut *self.at.body;
        let count = body.regions(op).iter().filter(|&&it| !body.blocks(it).is_empty()).count();
        (0..count).map(|_| body.create_block()).collect()
    }

    /// Lowers each region of `op` in its arm, and goes on in `merge` with the results.
    fn join(&mut self, op: Op, arms: &[Block], merge: Block) -> Outcome {
        for (index, &arm) in arms.iter().enumerate() {
            self.enter(arm);
            let yielded = self.inline(self.region(op, index))?;
            self.branch(merge, &yielded)?;
        }
        self.enter(merge);
        self.receive(&self.results(op))
    }

    fn once(&mut self, op: Op) -> Outcome {
        let (region, results) = (self.region(op, 0), self.results(op));
        if self.at.body.kind(op) == memref::ALLOCA_SCOPE {
            let yielded = self.scope(op, region)?;
            self.alias(&results, &yielded);
            return Ok(());
        }
        let (entry, exit) = (self.at.body.blocks(region)[0], self.at.body.create_block());
        self.at.branch(entry, &[]);
        self.graph(region, Some(exit))?;
        self.enter(exit);
        self.receive(&results)
    }

    /// Makes each of `values` stand for what the matching one of `others` does.
    pub(super) fn alias(&mut self, values: &[Value], others: &[Value]) {
        for (&value, &other) in values.iter().zip(others) {
            self.bind(value, self.binding(other));
        }
    }

    pub(super) fn assert(&mut self, op: Op) -> Outcome {
        let message = self.at.body.attr(op, key::MSG).and_then(|it| self.ctx.as_bytes(it));
        self.stop_unless(self.single(self.at.body.operands(op)[0]), message.unwrap_or_default())
    }

    fn unreachable(&mut self) -> Outcome {
        if self.convention.kind.returns_status() || self.types.is_opencl {
            let never = self.at.int(0, Type::I1);
            return self.stop_unless(never, b"reached ub.unreachable");
        }
        self.at.helper(helpers::UNREACHABLE, &[]).flag(key::PLAINC_NO_RETURN).build();
        Ok(())
    }

    /// Stops the program unless `condition` holds, or returns a status if the function has one.
    pub(super) fn stop_unless(&mut self, condition: Value, message: &[u8]) -> Outcome {
        let message = &message[..message.len().min(LONGEST_STRING)];
        if self.types.is_opencl {
            return Err("OpenCL has no way to stop a program".into());
        } else if self.convention.kind.returns_status() {
            let failure = self.fail_unless(condition, &helpers::FAILED_PRECONDITION);
            let comment = self.ctx.string_attr(&*String::from_utf8_lossy(message));
            self.at.body.set_attr(failure, key::PLAINC_COMMENT, comment);
            return Ok(());
        }
        let ty = self.ctx.pointer(self.ctx.const_of(self.ctx.opaque("char")));
        let text = self
            .at
            .op(emitc::LITERAL)
            .attr(key::VALUE, self.ctx.string_attr(string_literal(message)));
        let text = text.flag(key::PLAINC_SUPPORT).value(ty);
        self.at.helper(helpers::ASSERT, &[condition, text]).build();
        Ok(())
    }
}
