//! Reads a body: which ops run in what order, what each may do, and which matter.
//!
//! The ops inside an `emitc.expression` join those around it. Those that C evaluates only if a
//! `&&`, `||` or `?:` gets to them are *lazy*: they are always printed in place, and what they do
//! counts as done by that operator.

use std::ops::Range;

use cranelift_entity::EntityRef;
use plainc_ir::graph::{Cfg, Node};
use plainc_ir::ops::emitc::{self, EmitCFamily as F};
use plainc_ir::ops::{CoreFamily, cf};
use plainc_ir::{AttrKind, Block, Body, Def, Diagnostic, Family, Language, Op, Value, key};

use super::opaque::{self, Callee};
use crate::types::{Class, Ty, Types};
use crate::unit::Shared;

/// What evaluating something may do, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    /// Less than any op does. Nothing folds where this is all that is allowed.
    Nothing,
    Pure,
    /// It reads a variable that only loads and assignments touch.
    Local,
    Read,
    Write,
    /// It may also change any variable, or is control flow.
    Barrier,
}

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
    /// Whether it must have a variable of its own.
    pub(super) is_kept: bool,
    /// Whether it is printed where it is used. Set by folding.
    pub(super) is_folded: bool,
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
}

pub(super) struct Plan<'a> {
    pub(super) body: &'a Body,
    /// The graph of a body that has several blocks.
    pub(super) cfg: Option<Cfg>,
    pub(super) values: Vec<ValuePlan>,
    pub(super) ops: Vec<OpPlan>,
    /// The ops of every run, in order.
    pub(super) steps: Vec<Op>,
    /// For each block that starts a run, its steps. A run is a block, with the blocks that can
    /// only follow it.
    pub(super) runs: Vec<Range<u32>>,
    /// For each node, the node that starts its run.
    pub(super) heads: Vec<Node>,
}

struct Reader<'a, 'r> {
    plan: Plan<'a>,
    shared: &'a Shared<'a>,
    types: &'r mut Types<'a>,
    /// The nested blocks that are still to be read.
    nested: Vec<Block>,
    /// Marks the values that their expression always needs.
    is_eager: Vec<bool>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        shared: &'a Shared<'a>,
        types: &mut Types<'a>,
        body: &'a Body,
    ) -> Result<Self, Box<Diagnostic>> {
        let mut reader = Reader {
            plan: Self::blank(body),
            shared,
            types,
            nested: Vec::new(),
            is_eager: Vec::new(),
        };
        match body.successors(body.entry()).is_empty() {
            true => reader.read_run(body.entry())?,
            false => reader.read_graph(Cfg::new(body, Body::ROOT))?,
        }
        while let Some(block) = reader.nested.pop() {
            reader.read_run(block)?;
        }
        reader.plan.mark_live();
        Ok(reader.plan)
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
            is_kept: false,
            is_folded: false,
        };
        let op = OpPlan {
            effect: Effect::Pure,
            hidden: Effect::Pure,
            callee: Callee::Foreign,
            is_lazy: false,
            in_expression: false,
            is_live: false,
        };
        Self {
            body,
            cfg: None,
            values: (0..body.value_count()).map(Value::new).map(value).collect(),
            ops: vec![op; body.op_count()],
            steps: Vec::with_capacity(body.op_count()),
            runs: vec![0..0; body.block_count()],
            heads: Vec::new(),
        }
    }

    /// The plan of the value that `value` stands for.
    pub(super) fn value(&self, value: Value) -> &ValuePlan {
        &self.values[self.resolve(value).index()]
    }

    pub(super) fn resolve(&self, value: Value) -> Value {
        self.values[value.index()].alias
    }

    pub(super) fn run(&self, block: Block) -> &[Op] {
        let range = &self.runs[block.index()];
        &self.steps[range.start as usize..range.end as usize]
    }

    /// Whether the block argument `arg` needs a variable that branches assign.
    pub(super) fn is_assigned(&self, arg: Value) -> bool {
        self.resolve(arg) == arg && self.values[arg.index()].uses > 0
    }

    /// Marks the ops that have effects, and then whatever they need.
    fn mark_live(&mut self) {
        let body = self.body;
        let incoming = self.incoming();
        let mut pending: Vec<Value> = Vec::new();
        for index in 0..self.steps.len() {
            let op = self.steps[index];
            let plan = &mut self.ops[op.index()];
            let is_root = plan.effect >= Effect::Write || body.kind(op) == emitc::VARIABLE;
            if is_root && !plan.is_lazy && !plan.is_live {
                plan.is_live = true;
                pending.extend(body.operands(op));
            }
            while let Some(value) = pending.pop() {
                let value = self.resolve(value);
                self.values[value.index()].uses += 1;
                match body.def(value) {
                    Def::Result(op) if !self.ops[op.index()].is_live => {
                        self.ops[op.index()].is_live = true;
                        pending.extend(body.operands(op));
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
        let blocks = self.cfg.iter().flat_map(Cfg::blocks);
        let edges = blocks.flat_map(|&block| self.body.successors(block));
        let pairs = edges.flat_map(|edge| self.body.args(edge.target).iter().zip(&edge.args));
        let mut pairs: Vec<_> = pairs.map(|(&arg, &value)| (arg, value)).collect();
        pairs.sort_unstable();
        pairs
    }
}

type Checked = Result<(), Box<Diagnostic>>;

impl Reader<'_, '_> {
    fn read_graph(&mut self, cfg: Cfg) -> Checked {
        let body = self.plan.body;
        self.plan.heads = cfg.nodes().collect();
        for head in cfg.nodes() {
            if self.plan.heads[head.index()] != head {
                continue;
            }
            let start = self.plan.steps.len() as u32;
            let mut node = head;
            loop {
                self.read_block(cfg.block(node))?;
                let edges = body.successors(cfg.block(node));
                for (edge, &target) in edges.iter().zip(cfg.successors(node)) {
                    if cfg.predecessors(target).len() == 1 {
                        self.alias(body.args(edge.target), &edge.args);
                    }
                }
                let is_jump = self.plan.steps.last().is_some_and(|&op| body.kind(op) == cf::BR);
                match cfg.successors(node) {
                    &[next] if is_jump && cfg.predecessors(next).len() == 1 => node = next,
                    _ => break,
                }
                self.plan.steps.pop();
                self.plan.heads[node.index()] = head;
            }
            self.plan.runs[cfg.block(head).index()] = start..self.plan.steps.len() as u32;
        }
        self.plan.cfg = Some(cfg);
        Ok(())
    }

    fn read_run(&mut self, block: Block) -> Checked {
        let start = self.plan.steps.len() as u32;
        self.read_block(block)?;
        self.plan.runs[block.index()] = start..self.plan.steps.len() as u32;
        Ok(())
    }

    fn read_block(&mut self, block: Block) -> Checked {
        let body = self.plan.body;
        for &arg in body.args(block) {
            self.plan.values[arg.index()].ty = self.types.get(body.ty(arg));
        }
        for &op in body.ops(block) {
            match body.kind(op) {
                emitc::EXPRESSION => self.read_expression(op)?,
                _ => self.read_op(op)?,
            }
        }
        Ok(())
    }

    fn alias(&mut self, names: &[Value], values: &[Value]) {
        for (name, &value) in names.iter().zip(values) {
            self.plan.values[name.index()].alias = self.plan.resolve(value);
        }
    }

    fn read_expression(&mut self, expression: Op) -> Checked {
        let body = self.plan.body;
        let block = body.blocks(body.regions(expression)[0])[0];
        let Some((&last, ops)) = body.ops(block).split_last() else { return Ok(()) };
        self.alias(body.args(block), body.operands(expression));
        self.is_eager.resize(body.value_count(), false);
        self.is_eager[body.operands(last)[0].index()] = true;
        for &op in ops.iter().rev() {
            let is_eager = body.results(op).any(|result| self.is_eager[result.index()]);
            let plan = &mut self.plan.ops[op.index()];
            (plan.in_expression, plan.is_lazy) = (true, !is_eager);
            let count = if short_circuits(body, op) { 1 } else { usize::MAX };
            for operand in body.operands(op).iter().take(count) {
                self.is_eager[operand.index()] |= is_eager;
            }
        }
        ops.iter().try_for_each(|&op| self.read_op(op))?;
        let result = body.result(expression);
        self.alias(&[result], body.operands(last));
        let is_kept = body.attr(expression, key::DO_NOT_INLINE).is_some();
        let value = self.plan.resolve(result);
        self.plan.values[value.index()].is_kept |= is_kept;
        Ok(())
    }

    fn read_op(&mut self, op: Op) -> Checked {
        let body = self.plan.body;
        let fail = |message: String| Box::new(Diagnostic::error(body.loc(op), message));
        for result in body.results(op) {
            let ty = self.types.get(body.ty(result));
            self.types[ty].spelling.as_ref().map_err(|reason| fail(reason.clone()))?;
            self.plan.values[result.index()].ty = ty;
        }
        let own = self.effect(op).map_err(fail)?;
        let carried = body.operands(op).iter().map(|&operand| self.plan.value(operand).carries);
        let hidden = carried.max().unwrap_or(Effect::Pure);
        let plan = &mut self.plan.ops[op.index()];
        let is_lazy = plan.is_lazy;
        (plan.effect, plan.hidden) = (own.max(hidden), hidden);
        if is_lazy || is_place_op(body, op, self.types, &self.plan.values) {
            for result in body.results(op) {
                let carries = &mut self.plan.values[result.index()].carries;
                *carries = hidden.max(*carries).max(if is_lazy { own } else { Effect::Pure });
            }
        }
        self.trace_places(op, is_lazy);
        self.plan.steps.push(op);
        self.nested.extend(body.regions(op).iter().flat_map(|&region| body.blocks(region)));
        Ok(())
    }

    /// What `op` itself does, or why it cannot be printed.
    fn effect(&mut self, op: Op) -> Result<Effect, String> {
        let body = self.plan.body;
        let family = match body.kind(op).family() {
            Family::EmitC(family) => family,
            Family::Core(CoreFamily::Call | CoreFamily::CallIndirect) => F::Call,
            Family::Core(CoreFamily::FunctionAddress) => return Ok(Effect::Pure),
            Family::Core(_) if body.kind(op).is_terminator() => return Ok(Effect::Barrier),
            _ => return Err(format!("'{}' must be lowered before it is printed", body.kind(op))),
        };
        Ok(match family {
            F::Constant | F::Literal | F::Variable => self.effect_of_text(op, family),
            F::Load | F::MemberOfPointer => {
                let operand = &self.types[self.plan.value(body.operands(op)[0]).ty];
                match (operand.is_place, operand.qualifiers.is_volatile) {
                    (false, _) => Effect::Pure,
                    (true, false) => Effect::Read,
                    (true, true) => Effect::Write,
                }
            }
            F::GetField => {
                let plan = &mut self.plan.values[body.result(op).index()];
                plan.carries =
                    if self.types[plan.ty].is_place { Effect::Pure } else { Effect::Read };
                Effect::Pure
            }
            F::Apply => self.effect_of_apply(op),
            F::Call | F::CallOpaque | F::MemberCallOpaque => self.effect_of_call(op, family)?,
            F::Assign(_) => Effect::Write,
            F::Compare => {
                let predicate =
                    body.attr(op, key::PREDICATE).and_then(|it| self.shared.ctx.as_int(it));
                if predicate == Some(6) && self.shared.options.language != Language::Cpp {
                    return Err(crate::needs_cpp("a three-way comparison"));
                }
                Effect::Pure
            }
            _ if body.kind(op).effect() == plainc_ir::Effect::Pure => Effect::Pure,
            _ => Effect::Barrier,
        })
    }

    fn effect_of_apply(&self, op: Op) -> Effect {
        let (body, ctx) = (self.plan.body, self.shared.ctx);
        match ctx.pointee(body.ty(body.operands(op)[0])) {
            None if ctx.stored(body.ty(body.operands(op)[0])).is_some() => Effect::Pure,
            Some(pointee) if ctx.qualifiers(pointee).is_volatile => Effect::Write,
            _ => Effect::Read,
        }
    }

    fn effect_of_text(&mut self, op: Op, family: F) -> Effect {
        let (body, ctx) = (self.plan.body, self.shared.ctx);
        let value = body.attr(op, key::VALUE);
        let text = value.and_then(|value| match ctx.attr_kind(value) {
            AttrKind::Opaque(text) => Some(&**text),
            _ => ctx.as_str(value),
        });
        let effect = text.map_or(Effect::Pure, |text| opaque::effect(text, &self.shared.symbols));
        let plan = &mut self.plan.values[body.result(op).index()];
        let info = &self.types[plan.ty];
        match family {
            F::Literal => {
                plan.carries = effect;
                Effect::Pure
            }
            F::Variable => {
                plan.is_private = !info.qualifiers.is_volatile;
                effect
            }
            _ => {
                let is_braced = text.is_none_or(|text| text.starts_with('{'));
                let is_number = value.is_some_and(|value| {
                    text.is_none() && info.class.is_number() && ctx.attr_type(value).is_some()
                });
                let is_aggregate = !info.class.is_scalar() || (is_braced && !is_number);
                plan.is_kept |= is_aggregate && info.class != Class::Vector;
                effect
            }
        }
    }

    fn effect_of_call(&mut self, op: Op, family: F) -> Result<Effect, String> {
        let (body, shared) = (self.plan.body, self.shared);
        let language = shared.options.language;
        let has = |key| body.attr(op, key).is_some();
        if family != F::Call {
            let name =
                body.attr(op, key::CALLEE).and_then(|it| shared.ctx.as_str(it)).unwrap_or("");
            if family == F::CallOpaque {
                self.plan.ops[op.index()].callee = Callee::of(name, &shared.symbols, language);
            }
            let templates =
                body.attr(op, key::TEMPLATE_ARGS).and_then(|it| shared.ctx.as_array(it));
            let construct = match () {
                () if language == Language::Cpp => None,
                () if templates.is_some_and(|list| !list.is_empty()) => Some("a template argument"),
                () if body.results(op).len() > 1 => Some("an opaque call with several results"),
                () if name.contains("::") || name.ends_with('>') => Some("the name of this callee"),
                () => None,
            };
            construct.map_or(Ok(()), |construct| Err(crate::needs_cpp(construct)))?;
        }
        Ok(match (has(key::PLAINC_PURE), has(key::PLAINC_READS)) {
            (true, _) if !self.takes_place(op) => Effect::Pure,
            (false, false) => Effect::Write,
            _ => Effect::Read,
        })
    }

    fn takes_place(&self, op: Op) -> bool {
        let mut operands = self.plan.body.operands(op).iter();
        operands.any(|&operand| self.types[self.plan.value(operand).ty].is_place)
    }

    /// Follows variables into the places that are parts of them, and notes any other use.
    fn trace_places(&mut self, op: Op, is_lazy: bool) {
        let body = self.plan.body;
        for operand in body.inputs(op) {
            let &ValuePlan { ty, root, .. } = self.plan.value(operand);
            let info = &self.types[ty];
            if !info.is_place {
                continue;
            }
            let is_first = body.operands(op).first() == Some(&operand);
            let is_access = match (body.kind(op).family(), info.class) {
                (Family::EmitC(F::Subscript), Class::Array)
                | (Family::EmitC(F::Member), Class::Record)
                    if is_first =>
                {
                    self.plan.values[body.result(op).index()].root = root;
                    true
                }
                (Family::EmitC(F::Load | F::MemberOfPointer), _) => true,
                (Family::EmitC(F::Assign(_) | F::PreStep(_) | F::PostStep(_)), _) => is_first,
                _ => false,
            };
            let is_lent = matches!(self.plan.ops[op.index()].callee, Callee::Support { .. })
                && body.results(op).all(|it| self.shared.ctx.pointee(body.ty(it)).is_none());
            let variable = &mut self.plan.values[root.index()];
            variable.escapes |= !is_access && !is_lent;
            variable.is_private &= is_access && !is_lazy;
        }
    }
}

/// Whether `op` evaluates operands after its first only if it needs them.
pub(super) fn short_circuits(body: &Body, op: Op) -> bool {
    matches!(body.kind(op), emitc::LOGICAL_AND | emitc::LOGICAL_OR | emitc::CONDITIONAL)
}

/// Whether `op` only names a place, so that it is printed wherever the place is used.
pub(super) fn is_place_op(body: &Body, op: Op, types: &Types, values: &[ValuePlan]) -> bool {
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
