//! Branches, returns, failures and the debugging ops.

use indexmap::IndexSet;
use plainc_ir::ops::vm::VmFamily;
use plainc_ir::{Edge, Name, Op, Value, key};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Lowering, Values, numbers};
use crate::support::Calls;
use crate::vm::c::{self, Build};
use crate::vm::ownership::Holding;
use crate::vm::pc;

type Refs = IndexSet<Value, FxBuildHasher>;

impl<'a> Lowering<'a> {
    pub(super) fn control(&mut self, op: Op, family: VmFamily, operands: &[Value]) {
        use VmFamily::*;
        match family {
            Return => return self.return_values(operands),
            Fail => return self.fail(op, operands[0]),
            CondFail => {
                let condition = self.truth(operands[0]);
                let next = self.frame.fork(condition, true);
                self.fail(op, operands[1]);
                self.frame.at.block = next;
            }
            CondBranch => {
                let (condition, edges) = (self.truth(operands[0]), self.edges(op));
                let [yes, no] = [&edges[0], &edges[1]].map(|edge| (edge.target, &edge.args[..]));
                let branch = self.frame.at.branch_if(condition, yes, no);
                if let Some(mark) = self.body().attr(op, key::PLAINC_FINITE) {
                    self.frame.at.body.set_attr(branch, key::PLAINC_FINITE, mark);
                }
            }
            BranchTable => {
                let (index, edges) = (self.value(operands[0]), self.edges(op));
                self.frame.at.switch(index, &Vec::from_iter(0..edges.len() as i32 - 1), edges);
            }
            Yield => {
                let context = self.context();
                self.frame.attempt(pc::YIELD, &[context]);
            }
            Trace => self.trace(self.text(op, key::EVENT_NAME), None),
            Print => self.trace(self.text(op, key::MESSAGE), None),
            Break | CondBreak => self.trace(Some(b"break"), operands.first().copied()),
            _ => {}
        }
        if matches!(family, Branch | Yield | Break | CondBreak) {
            let edge = self.edge(op, 0, true);
            self.frame.at.branch(edge.target, &edge.args);
        }
    }

    /// The string attribute `key` of `op`, unless it is absent or empty.
    pub(super) fn text(&self, op: Op, key: Name) -> Option<&'a [u8]> {
        self.ctx.as_bytes(self.body().attr(op, key)?).filter(|text| !text.is_empty())
    }

    fn trace(&mut self, text: Option<&[u8]>, condition: Option<Value>) {
        let condition = condition.map(|condition| self.truth(condition));
        let args = [self.context(), self.frame.at.string(text.or(Some(b"")))];
        match condition {
            Some(condition) => _ = self.frame.at.when(condition, |at| at.run(pc::TRACE, &args)),
            None => self.frame.at.run(pc::TRACE, &args),
        }
    }

    /// As in IREE, the code 0 leaves the function but is no error.
    fn fail(&mut self, op: Op, code: Value) {
        let message = self.text(op, key::MESSAGE).unwrap_or(b"the module failed");
        let code = self.value(code);
        match self.body().fold_int(self.ctx, code) {
            Some(0) => {}
            Some(code) => return self.frame.fail(c::error(c::Code::Number(code), message)),
            None => {
                let message = self.frame.at.string(Some(message));
                self.frame.attempt(pc::ERROR_OF, &[code, message]);
            }
        }
        let (plan, at) = (self.plan, &mut self.frame.at);
        let zero = |&ty| match plan.c_type(ty) {
            ty if ty == plan.types.reference => at.own_literal(&pc::NULL, ty),
            ty => at.constant(numbers::zero(plan.ctx, ty), ty),
        };
        let zeros: Values = self.function.results.iter().map(zero).collect();
        for (&pointer, zero) in self.results.iter().zip(zeros) {
            self.frame.at.store(pointer, zero);
        }
        self.frame.succeed(None);
    }

    pub(super) fn return_values(&mut self, operands: &[Value]) {
        let mut dying: Refs = operands.iter().map(|&it| self.ownership.root(it)).collect();
        let mut returned = None;
        self.hand_over(operands, &mut dying, |this, index, result| match this.results.get(index) {
            Some(&pointer) => this.frame.at.store(pointer, result),
            None => returned = Some(result),
        });
        self.frame.succeed(returned);
    }

    /// Gives each of `values` to `receive` with its position, and with a count if it is a ref.
    /// The count of an owned ref that is `dying` moves with its last mention, and then it leaves
    /// that set.
    fn hand_over(
        &mut self,
        values: &[Value],
        dying: &mut Refs,
        mut receive: impl FnMut(&mut Self, usize, Value),
    ) {
        let ownership = self.ownership;
        let roots = values.iter().map(|&value| ownership.root(value));
        let last_mention: FxHashMap<Value, usize> = roots.clone().zip(0..).collect();
        for (index, root) in roots.enumerate() {
            let value = match self.owner(root) {
                Some(owner) if last_mention[&root] == index && dying.swap_remove(&root) => {
                    self.frame.take(owner)
                }
                _ if ownership.holding(root) == Holding::Plain => self.value(root),
                _ => {
                    let borrowed = self.value(root);
                    self.retain(borrowed)
                }
            };
            receive(self, index, value);
        }
    }

    /// The edges of `op`, lowered.
    fn edges(&mut self, op: Op) -> Vec<Edge> {
        let count = self.body().edges(op).len();
        (0..count).map(|index| self.edge(op, index, count == 1)).collect()
    }

    /// Lowers edge `index` of `op`. Refs that change hands or die on it need code, which has a
    /// block of its own unless this `is_only` edge.
    fn edge(&mut self, op: Op, index: usize, is_only: bool) -> Edge {
        let Edge { target, args } = self.body().edges(op)[index].clone();
        let mut dying: Refs = self.ownership.dead_on_edge(op, index).iter().copied().collect();
        let (mut passed, mut sources, mut owners) = (Values::new(), Values::new(), Values::new());
        for (&param, arg) in Values::from_slice(self.body().args(target)).iter().zip(args) {
            if self.is_passed(param) {
                passed.push(self.value(arg));
            } else if self.ownership.root(arg) == param {
                dying.swap_remove(&param);
            } else if self.ownership.holding(param).is_owned() {
                sources.push(arg);
                owners.push(param);
            }
        }
        let releases = !self.is_quick_exit[target];
        let edge = Edge { target, args: passed.as_slice().into() };
        if sources.is_empty() && (dying.is_empty() || !releases) {
            return edge;
        }
        let source = self.frame.at.block;
        if !is_only {
            self.frame.at.block = self.frame.new_block();
        }
        // A parameter whose variable is still in use is assigned once all sources have been read.
        let busy: Refs = sources
            .iter()
            .map(|&source| self.ownership.root(source))
            .chain(dying.clone())
            .collect();
        let mut delayed = Vec::new();
        self.hand_over(&sources, &mut dying, |this, index, value| match owners[index] {
            param if busy.contains(&param) => delayed.push((param, value)),
            param => this.pass(param, value),
        });
        dying.into_iter().filter(|_| releases).for_each(|dead| self.release(dead));
        delayed.into_iter().for_each(|(param, value)| self.pass(param, value));
        if is_only {
            return edge;
        }
        self.frame.at.branch(target, &edge.args);
        Edge {
            target: std::mem::replace(&mut self.frame.at.block, source),
            args: Default::default(),
        }
    }

    /// Gives the owned block argument `param` its value.
    fn pass(&mut self, param: Value, value: Value) {
        self.release_if_lingering(param);
        if let Some(owner) = self.owner(param) {
            self.frame.at.assign(owner, value);
        }
    }
}
