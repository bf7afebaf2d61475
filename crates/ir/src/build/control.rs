//! Control flow: structured, through closures, or as blocks and jumps. The two can be mixed.

use rustc_hash::FxHashSet;

use super::{Attempt, FunctionBuilder, Handle, Label, Value};
use crate::ops::{cf, emitc, func, ub};
use crate::{Block, Body, Edge, OpKind, OpSpec, Relation, Type, key};

/// Structured control flow. A value made inside a closure cannot be used after it: store it in a
/// [variable](Self::variable) that is made before. A variable that is made inside one ends with it,
/// as in a block of C, except in the closures that give a value.
impl FunctionBuilder<'_, '_> {
    /// Returns `values`.
    #[track_caller]
    pub fn ret(&mut self, values: &[Value]) {
        self.terminate(func::RETURN, |this, op| {
            op.operands = this.open_all(values, this.results, "returned value")?;
            Ok(())
        });
    }

    /// Ends the block at a point that is never reached, as after a call that does not return. A
    /// program that does get there stops, as at a failed [`assert`](Self::assert).
    pub fn unreachable(&mut self) {
        self.terminate(ub::UNREACHABLE, |_, _| Ok(()));
    }

    /// `if (condition) { then }`.
    #[track_caller]
    pub fn if_then(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let [inside, after] = self.blocks();
        self.fork(condition, inside, after);
        self.fill(inside, after, then);
        self.block = after;
    }

    /// `if (condition) { then } else { otherwise }`.
    #[track_caller]
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
    ) {
        let [yes, no, after] = self.blocks();
        self.fork(condition, yes, no);
        self.fill(yes, after, then);
        self.fill(no, after, otherwise);
        self.block = after;
    }

    /// `condition ? then : otherwise`, where only the side that is chosen runs.
    #[track_caller]
    pub fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let [yes, no, after] = self.blocks();
        self.fork(condition, yes, no);
        self.block = yes;
        let (first, first_end) = (then(self), std::mem::replace(&mut self.block, no));
        let (second, second_end) = (otherwise(self), self.block);
        let sides = self.attempt(|this| this.pair(first, second));
        for (end, value) in [(first_end, sides.map(|it| it.0)), (second_end, sides.map(|it| it.1))]
        {
            self.block = end;
            let value = value.zip(sides).map(|(value, (_, _, ty))| self.cursor().cast(value, ty));
            self.cursor().branch(after, value.as_slice());
        }
        self.block = after;
        Value(Handle::new(sides.map(|(_, _, ty)| self.body.add_arg(after, ty)), self.stamp))
    }

    /// `while (condition) { body }`.
    #[track_caller]
    pub fn while_loop(
        &mut self,
        condition: impl FnOnce(&mut Self) -> Value,
        body: impl FnOnce(&mut Self),
    ) {
        let [test, inside, after] = self.blocks();
        self.cursor().branch(test, &[]);
        self.block = test;
        let condition = condition(self);
        self.fork(condition, inside, after);
        self.fill_loop(inside, [test, after], body);
    }

    /// `for (;;) { body }`, which ends only by [`break_loop`](Self::break_loop) or a return.
    pub fn forever(&mut self, body: impl FnOnce(&mut Self)) {
        let [inside, after] = self.blocks();
        self.cursor().branch(inside, &[]);
        self.fill_loop(inside, [inside, after], body);
    }

    /// `for (i = from; i < to; i++) { body }`, where `body` is given `i`.
    #[track_caller]
    pub fn for_range(&mut self, from: Value, to: Value, body: impl FnOnce(&mut Self, Value)) {
        let [test, inside, step, after] = self.blocks();
        let bounds = self.attempt(|this| this.integer(from).and_then(|_| this.pair(from, to)));
        let counter = bounds.map(|(from, to, ty)| {
            let counter = self.body.add_arg(test, ty);
            let mut at = self.cursor();
            let (from, to) = (at.cast(from, ty), at.cast(to, ty));
            at.branch(test, &[from]);
            at.block = test;
            let more = at.compare(Relation::Lt, counter, to);
            at.branch_if(more, (inside, &[]), (after, &[]));
            at.block = step;
            let one = at.int(1, ty);
            // It is below `to`, so this cannot overflow.
            let next = at.binary(emitc::ADD, counter, one);
            at.branch(test, &[next]);
            counter
        });
        if counter.is_none() {
            self.cursor().branch(after, &[]);
        }
        let counter = Value(Handle::new(counter, self.stamp));
        self.fill_loop(inside, [step, after], |this| body(this, counter));
    }

    /// Leaves the innermost loop. A [`switch`](Self::switch) is not a loop.
    #[track_caller]
    pub fn break_loop(&mut self) {
        self.leave_iteration(1);
    }

    /// Goes on to the next turn of the innermost loop.
    #[track_caller]
    pub fn continue_loop(&mut self) {
        self.leave_iteration(0);
    }

    /// `switch (value)`. `arm` is called with each of `cases`, and then with `None` for the
    /// default. No arm falls through. The cases differ, and each is a value of `value`'s type.
    #[track_caller]
    pub fn switch(
        &mut self,
        value: Value,
        cases: &[i64],
        mut arm: impl FnMut(&mut Self, Option<i64>),
    ) {
        let arms: Vec<(i64, Label)> = cases.iter().map(|&case| (case, self.block(&[]))).collect();
        let (default, [after]) = (self.block(&[]), self.blocks());
        self.jump_table(value, &arms, default);
        let labelled = arms.into_iter().map(|(case, label)| (Some(case), label));
        for (case, label) in labelled.chain([(None, default)]) {
            self.switch_to(label);
            self.fill(self.block, after, |this| arm(this, case));
        }
        self.block = after;
    }

    fn blocks<const N: usize>(&mut self) -> [Block; N] {
        std::array::from_fn(|_| self.body.append_block(Body::ROOT, &[]))
    }

    #[track_caller]
    fn fork(&mut self, condition: Value, yes: Block, no: Block) {
        let [yes, no] = [yes, no].map(|block| Label(Handle::Made(block, self.stamp)));
        self.branch(condition, (yes, &[]), (no, &[]));
    }

    fn fill(&mut self, block: Block, next: Block, build: impl FnOnce(&mut Self)) {
        self.block = block;
        self.in_scope(build);
        self.cursor().branch(next, &[]);
    }

    fn fill_loop(
        &mut self,
        inside: Block,
        [next, after]: [Block; 2],
        body: impl FnOnce(&mut Self),
    ) {
        self.loops.push([next, after]);
        self.fill(inside, next, body);
        self.loops.pop();
        self.block = after;
    }

    #[track_caller]
    fn leave_iteration(&mut self, which: usize) {
        self.terminate(cf::BR, |this, op| {
            let target =
                this.loops.last().ok_or("'break' or 'continue' is outside any loop")?[which];
            op.edges.push(Edge { target, args: Default::default() });
            Ok(())
        });
    }
}

/// Blocks and jumps, for a compiler that already has a control-flow graph. Any graph will do.
impl FunctionBuilder<'_, '_> {
    /// A new, empty block with parameters of these types. They take the place of phi nodes.
    #[track_caller]
    pub fn block(&mut self, params: &[Type]) -> Label {
        let block = self.attempt(|this| {
            params.iter().try_for_each(|&ty| this.module.checked(ty).map(drop))?;
            Ok(this.body.append_block(Body::ROOT, params))
        });
        Label(Handle::new(block, self.stamp))
    }

    /// The parameter at `index` of the block `label`.
    #[track_caller]
    pub fn block_param(&mut self, label: Label, index: usize) -> Value {
        self.value(|this| {
            let param = this.body.args(this.open_label(label)?).get(index).copied();
            Ok(param.ok_or_else(|| format!("the block has no parameter {index}"))?)
        })
    }

    /// Suggests a name for `label`, in case the C needs a `goto` to it.
    #[track_caller]
    pub fn name_block(&mut self, label: Label, name: &str) {
        self.attempt(|this| this.open_label(label).map(|it| this.body.set_block_hint(it, name)));
    }

    /// Makes new code go to the end of `label`, which has not been ended yet.
    #[track_caller]
    pub fn switch_to(&mut self, label: Label) {
        let block = self.attempt(|this| match this.open_label(label)? {
            block if this.body.terminator(block).is_some() => {
                Err("the block is already ended".into())
            }
            block => Ok(block),
        });
        self.block = block.unwrap_or_else(|| self.blocks::<1>()[0]);
    }

    /// Ends the block by going to `target`, whose parameters get `args` all at once.
    #[track_caller]
    pub fn jump(&mut self, target: Label, args: &[Value]) {
        self.terminate(cf::BR, |this, op| this.add_edge(op, target, args));
    }

    /// Ends the block by going to one of two, each given with its arguments.
    #[track_caller]
    pub fn branch(&mut self, condition: Value, yes: (Label, &[Value]), no: (Label, &[Value])) {
        self.terminate(cf::COND_BR, |this, op| {
            op.operands.push(this.condition(condition)?);
            this.add_edge(op, yes.0, yes.1).and_then(|()| this.add_edge(op, no.0, no.1))
        });
    }

    /// Ends the block by going to the label of the case that equals `value`, or else to `default`.
    /// The cases differ, and each is a value of `value`'s type; for an unsigned type of 64 bits, a
    /// negative one stands for its bits.
    #[track_caller]
    pub fn jump_table(&mut self, value: Value, cases: &[(i64, Label)], default: Label) {
        self.terminate(cf::SWITCH, |this, op| {
            let (ctx, value) = (this.ctx, this.integer(value)?);
            let ty = match ctx.unqualified(this.body.ty(value)) {
                Type::SIZE_T | Type::SSIZE_T | Type::PTRDIFF_T => Type::INDEX,
                ty => ty,
            };
            let mut seen = FxHashSet::default();
            for &(case, _) in cases {
                if ctx.wrap_int(case, ty) != case {
                    return Err(format!("case {case} is no value of '{}'", ctx.show(ty)).into());
                } else if !seen.insert(case) {
                    return Err(format!("case {case} is given twice").into());
                }
            }
            op.operands.push(value);
            let size = ctx.byte_size(ty).unwrap_or(0);
            let bytes = cases.iter().flat_map(|case| case.0.to_le_bytes().into_iter().take(size));
            if !cases.is_empty() {
                let values =
                    ctx.dense_attr(ctx.vector(cases.len() as i64, ty), bytes.collect::<Vec<_>>());
                op.attrs.set(key::CASE_VALUES, values);
            }
            let mut targets = [default].into_iter().chain(cases.iter().map(|case| case.1));
            targets.try_for_each(|target| this.add_edge(op, target, &[]))
        });
    }

    fn open_label(&self, label: Label) -> Attempt<Block> {
        label.0.open(self.stamp, "the block belongs to another function")
    }

    fn add_edge(&mut self, op: &mut OpSpec, target: Label, args: &[Value]) -> Attempt {
        let target = self.open_label(target)?;
        let types: Vec<Type> = self.body.args(target).iter().map(|&it| self.body.ty(it)).collect();
        let mut args = self.open_all(args, &types, "block argument")?;
        // Unlike a call, an edge converts nothing by itself.
        args.iter_mut().zip(types).for_each(|(arg, ty)| *arg = self.cursor().cast(*arg, ty));
        op.edges.push(Edge { target, args });
        Ok(())
    }

    /// Ends the block with the op that `fill` completes, and goes on in one that is not reached.
    #[track_caller]
    pub(super) fn terminate(
        &mut self,
        kind: OpKind,
        fill: impl FnOnce(&mut Self, &mut OpSpec) -> Attempt,
    ) {
        let mut op = OpSpec::new(kind, self.module.loc);
        if self.attempt(|this| fill(this, &mut op)).is_none() {
            // The block still ends, so that the mistake is not reported a second time.
            op = OpSpec::new(func::RETURN, self.module.loc);
        }
        self.cursor().append(&op);
        [self.block] = self.blocks();
    }
}
