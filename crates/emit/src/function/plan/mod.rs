//! Reads a body: which ops run in what order, what each may do, and which matter.
//!
//! The ops inside an `emitc.expression` join those around it. Those that C evaluates only if a
//! `&&`, `||` or `?:` gets to them are *lazy*: they are always printed in place, and what they do
//! counts as done by that operator.

mod effects;
mod exposure;
mod read;
mod scopes;

use std::ops::Range;

use cranelift_entity::EntityRef;
use plainc_ir::graph::{Cfg, LoopForest, Node};
use plainc_ir::ops::emitc::{self, EmitCFamily as F};
use plainc_ir::{Block, Body, Def, Diagnostic, Family, Item, Op, Value, key};
use smallvec::SmallVec;

use super::effect::Effect;
use super::opaque::{self, Callee};
use crate::shared::Shared;
use crate::types::{Ty, Types};

#[derive(Clone, Copy)]
pub(super) struct ValuePlan {
    /// The value that this one is another name for, or itself.
    pub(super) alias: Value,
    pub(super) ty: Ty,
    /// How many times ops that matter use it.
    pub(super) uses: u32,
    /// The variable that a place is part of, or the value itself.
    pub(super) root: Value,
    /// What the value does each time that it is printed in place, beyond what its op does.
    pub(super) carries: Effect,
    /// Whether it is a variable whose every access is an op that says so.
    pub(super) is_private: bool,
    /// Whether it is a variable that a pointer may be kept to. Support code keeps none.
    pub(super) escapes: bool,
    /// Whether it is a place that is or may be volatile.
    pub(super) is_volatile: bool,
    /// Whether unknown text is given its variable, and so may change it or keep a reference.
    pub(super) is_exposed: bool,
    /// Whether it must have a variable of its own.
    pub(super) is_kept: bool,
    /// Whether it is printed where it is used. Set by folding.
    pub(super) is_folded: bool,
    /// Whether it is then all that an assignment stores, so that a variable would shorten nothing.
    pub(super) is_stored: bool,
}

#[derive(Clone, Copy)]
pub(super) struct OpPlan {
    pub(super) effect: Effect,
    /// What its lazy and literal operands do.
    pub(super) hidden: Effect,
    pub(super) callee: Callee,
    pub(super) is_lazy: bool,
    pub(super) in_expression: bool,
    pub(super) is_live: bool,
    /// Whether it only names a place, so that it is printed wherever the place is used.
    pub(super) is_place: bool,
    /// Whether it is a number that is just printed wherever it is used, as a third of all ops are.
    pub(super) is_number: bool,
}

/// A block, with the blocks that can only follow it.
#[derive(Clone)]
pub(super) struct Run {
    pub(super) steps: Range<u32>,
    /// The same for two runs if neither is in a loop that the other is not in.
    pub(super) cycle: u32,
}

pub(super) struct Plan<'a> {
    pub(super) body: &'a Body,
    /// The graph of a body that has several blocks, and its loops.
    pub(super) graph: Option<(Cfg, LoopForest)>,
    pub(super) values: Vec<ValuePlan>,
    pub(super) ops: Vec<OpPlan>,
    /// The ops of every run, in order.
    pub(super) steps: Vec<Op>,
    /// The runs, each after those that define what it uses.
    pub(super) runs: Vec<Run>,
    /// For each block that starts a run, the index of that run.
    starts: Vec<u32>,
    /// For each node, the node that starts its run.
    pub(super) heads: Vec<Node>,
    /// Whether all the text in the function is plainc's own.
    pub(super) is_own: bool,
    /// Whether each named value must be there for a debugger to show.
    pub(super) keeps_names: bool,
    /// Whether the blocks must be printed in their order, with labels and no braces around them.
    pub(super) is_flat: bool,
    /// Whether a float product is added to something.
    pub(super) adds_product: bool,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        shared: &'a Shared<'a>,
        types: &mut Types<'a>,
        item: &Item,
        body: &'a Body,
    ) -> Result<Self, Box<Diagnostic>> {
        let is_own = item.has(key::PLAINC_SUPPORT);
        let keeps_names = shared.options.keep_names && !is_own;
        let mut plan =
            read::read(Self { is_own, keeps_names, ..Self::blank(body) }, shared, types)?;
        plan.mark_live();
        Ok(plan)
    }

    fn blank(body: &'a Body) -> Self {
        let value = |value| ValuePlan {
            alias: value,
            ty: Ty::VOID,
            uses: 0,
            root: value,
            carries: Effect::Pure,
            is_private: false,
            escapes: false,
            is_volatile: false,
            is_exposed: false,
            is_kept: false,
            is_folded: false,
            is_stored: false,
        };
        let op = OpPlan {
            effect: Effect::Pure,
            hidden: Effect::Pure,
            callee: Callee::Function,
            is_lazy: false,
            in_expression: false,
            is_live: false,
            is_place: false,
            is_number: false,
        };
        Self {
            body,
            graph: None,
            values: (0..body.value_count()).map(Value::new).map(value).collect(),
            ops: vec![op; body.op_count()],
            steps: Vec::with_capacity(body.op_count()),
            runs: Vec::with_capacity(body.block_count()),
            starts: vec![0; body.block_count()],
            heads: Vec::new(),
            is_own: false,
            keeps_names: false,
            is_flat: false,
            adds_product: false,
        }
    }

    /// The plan of the value that `value` stands for.
    #[inline]
    pub(super) fn value(&self, value: Value) -> &ValuePlan {
        &self.values[self.resolve(value).index()]
    }

    #[inline]
    pub(super) fn resolve(&self, value: Value) -> Value {
        self.values[value.index()].alias
    }

    pub(super) fn run(&self, block: Block) -> &[Op] {
        let range = &self.runs[self.starts[block.index()] as usize].steps;
        &self.steps[range.start as usize..range.end as usize]
    }

    /// Whether the text of `op` is plainc's own.
    pub(super) fn is_own(&self, op: Op) -> bool {
        self.is_own || opaque::is_marked(self.body, op)
    }

    /// Whether `value` has a name that a debugger must be able to show.
    pub(super) fn is_shown(&self, value: Value) -> bool {
        self.keeps_names && self.body.hint(value).is_some()
    }

    /// Whether `value` is the result of a multiplication, or of a division, which may become one.
    pub(super) fn is_product(&self, value: Value) -> bool {
        let op = self.body.defining_op(self.resolve(value));
        op.is_some_and(|op| matches!(self.body.kind(op), emitc::MUL | emitc::DIV))
    }

    /// Whether the block argument `arg` needs a variable that branches assign.
    pub(super) fn is_assigned(&self, arg: Value) -> bool {
        self.resolve(arg) == arg && self.values[arg.index()].uses > 0
    }

    /// Marks the ops that have effects, and then whatever they need.
    fn mark_live(&mut self) {
        let body = self.body;
        let incoming = self.incoming();
        let mut pending = SmallVec::<[Value; 32]>::new();
        if self.keeps_names {
            let is_read = |&value: &Value| self.values[value.index()].ty != Ty::VOID;
            let values = (0..self.values.len()).map(Value::new).filter(is_read);
            pending.extend(
                values.filter(|&value| self.is_shown(value) && self.resolve(value) == value),
            );
        }
        for index in 0..self.steps.len() {
            let op = self.steps[index];
            let plan = &mut self.ops[op.index()];
            let is_root = plan.effect >= Effect::Write || body.kind(op) == emitc::VARIABLE;
            if is_root && !plan.is_lazy && !plan.is_live {
                plan.is_live = true;
                pending.extend_from_slice(body.operands(op));
            }
            while let Some(value) = pending.pop() {
                let value = self.resolve(value);
                self.values[value.index()].uses += 1;
                match body.def(value) {
                    Def::Result(op) if !self.ops[op.index()].is_live => {
                        self.ops[op.index()].is_live = true;
                        body.operands(op).iter().for_each(|&operand| pending.push(operand));
                    }
                    Def::Argument(_) if self.values[value.index()].uses == 1 => {
                        let first = incoming.partition_point(|pair| pair.0 < value);
                        let pairs = incoming[first..].iter().take_while(|pair| pair.0 == value);
                        pending.extend(pairs.map(|pair| pair.1));
                    }
                    _ => {}
                }
            }
        }
    }

    /// Each block argument with each value that is passed to it, sorted.
    fn incoming(&self) -> Vec<(Value, Value)> {
        let blocks = self.graph.iter().flat_map(|(cfg, _)| cfg.blocks());
        let edges = blocks.flat_map(|&block| self.body.successors(block));
        let pairs = edges.flat_map(|edge| self.body.args(edge.target).iter().zip(&edge.args));
        let mut pairs: Vec<_> = pairs.map(|(&arg, &value)| (arg, value)).collect();
        pairs.sort_unstable();
        pairs
    }
}

/// Whether `op` evaluates operands after its first only if it needs them.
#[inline]
pub(super) fn short_circuits(body: &Body, op: Op) -> bool {
    matches!(body.kind(op), emitc::LOGICAL_AND | emitc::LOGICAL_OR | emitc::CONDITIONAL)
}

/// Works out [`OpPlan::is_place`].
fn is_place_op(body: &Body, op: Op, types: &Types, values: &[ValuePlan]) -> bool {
    let names_place = matches!(
        body.kind(op).family(),
        Family::EmitC(
            F::Subscript
                | F::Dereference
                | F::Member
                | F::MemberOfPointer
                | F::GetGlobal
                | F::GetField
        )
    );
    names_place && types[values[body.result(op).index()].ty].is_place
}
