//! Lists the ops of a body in runs, with the effects of each.

use cranelift_entity::EntityRef;
use plainc_ir::graph::{Cfg, LoopForest};
use plainc_ir::ops::cf;
use plainc_ir::ops::emitc::{self, EmitCFamily as F};
use plainc_ir::{AttrKind, Block, Body, Diagnostic, Family, Language, Op, Value, key};

use super::exposure::Exposure;
use super::{Plan, Run, ValuePlan, is_place_op, scopes, short_circuits};
use crate::function::effect::Effect;
use crate::function::opaque::{self, Callee};
use crate::shared::Shared;
use crate::types::{Class, Ty, Types};

/// How many ops an expression may have before those that need not be lazy are not, so that it can
/// be cut into statements.
const LONG_EXPRESSION: usize = 32;

pub(super) struct Reader<'a, 'r> {
    pub(super) plan: Plan<'a>,
    pub(super) shared: &'a Shared<'a>,
    pub(super) types: &'r mut Types<'a>,
    exposure: Exposure,
    /// The nested blocks that are still to be read, each with its cycle unless it is a loop's.
    nested: Vec<(Block, Option<u32>)>,
    /// The cycle of the run being read.
    cycle: u32,
    /// Marks the values that their expression always needs.
    is_eager: Vec<bool>,
}

/// Fills in `plan`, but for what is live.
pub(super) fn read<'a>(
    mut plan: Plan<'a>,
    shared: &'a Shared<'a>,
    types: &mut Types<'a>,
) -> Result<Plan<'a>, Box<Diagnostic>> {
    let body = plan.body;
    let exposure = Exposure::find(&mut plan, shared);
    let mut reader = Reader {
        plan,
        shared,
        types,
        exposure,
        nested: Vec::new(),
        cycle: 0,
        is_eager: Vec::new(),
    };
    match body.successors(body.entry()).is_empty() {
        true => reader.nested.push((body.entry(), None)),
        false => reader.read_graph(Cfg::new(body, Body::ROOT))?,
    }
    while let Some((block, cycle)) = reader.nested.pop() {
        reader.start_run(block, cycle);
        reader.read_block(block)?;
        reader.end_run();
    }
    Ok(reader.plan)
}

type Checked = Result<(), Box<Diagnostic>>;

impl Reader<'_, '_> {
    fn read_graph(&mut self, cfg: Cfg) -> Checked {
        let body = self.plan.body;
        let forest = LoopForest::new(&cfg);
        self.plan.is_flat =
            self.exposure.has_text && scopes::must_stay(&self.plan, self.shared, &cfg, &forest);
        let is_nested = !self.plan.is_flat;
        self.plan.heads = cfg.nodes().collect();
        for head in cfg.nodes() {
            if self.plan.heads[head.index()] != head {
                continue;
            }
            let innermost = forest.innermost(head).map_or(0, |it| it.index() as u32 + 1);
            self.start_run(
                cfg.block(head),
                (is_nested && forest.is_reducible()).then_some(innermost),
            );
            let mut node = head;
            loop {
                self.read_block(cfg.block(node))?;
                let edges = body.successors(cfg.block(node));
                let is_continuation = |plan: &Plan, target| {
                    let is_shown =
                        body.args(cfg.block(target)).iter().any(|&arg| plan.is_shown(arg));
                    is_nested && cfg.predecessors(target).len() == 1 && !is_shown
                };
                for (edge, &target) in edges.iter().zip(cfg.successors(node)) {
                    if is_continuation(&self.plan, target) {
                        self.alias(body.args(edge.target), &edge.args);
                    }
                }
                let is_jump = self.plan.steps.last().is_some_and(|&op| body.kind(op) == cf::BR);
                match cfg.successors(node) {
                    &[next] if is_jump && is_continuation(&self.plan, next) => node = next,
                    _ => break,
                }
                self.plan.steps.pop();
                self.plan.heads[node.index()] = head;
            }
            self.end_run();
        }
        self.plan.graph = Some((cfg, forest));
        Ok(())
    }

    /// Starts the run of `block`, in a cycle of its own unless one is given.
    fn start_run(&mut self, block: Block, cycle: Option<u32>) {
        let (index, start) = (self.plan.runs.len() as u32, self.plan.steps.len() as u32);
        self.cycle = cycle.unwrap_or(u32::MAX - index);
        self.plan.starts[block.index()] = index;
        self.plan.runs.push(Run { steps: start..start, cycle: self.cycle });
    }

    fn end_run(&mut self) {
        if let Some(run) = self.plan.runs.last_mut() {
            run.steps.end = self.plan.steps.len() as u32;
        }
    }

    fn read_block(&mut self, block: Block) -> Checked {
        let body = self.plan.body;
        for &arg in body.args(block) {
            let plan = &mut self.plan.values[arg.index()];
            plan.ty = self.types.get(body.ty(arg));
            if plan.is_exposed && !self.types[plan.ty].is_place {
                plan.carries = Effect::Read;
            }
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
        // Verbatim text may need a constant expression, and C++ tells a temporary from a variable.
        let is_pasted = self.exposure.is_pasted(expression);
        let is_whole =
            ops.len() <= LONG_EXPRESSION && ops.iter().any(|&op| self.has_temporaries(op));
        self.is_eager[body.operands(last)[0].index()] = !is_pasted;
        for &op in ops.iter().rev() {
            let is_eager = body.results(op).any(|result| self.is_eager[result.index()]);
            let plan = &mut self.plan.ops[op.index()];
            (plan.in_expression, plan.is_lazy) = (true, !is_eager);
            let count = match (is_whole, short_circuits(body, op)) {
                (true, _) => 0,
                (_, true) => 1,
                _ => usize::MAX,
            };
            for operand in body.operands(op).iter().take(count) {
                self.is_eager[operand.index()] |= is_eager;
            }
        }
        for &op in ops {
            if ops.len() > LONG_EXPRESSION
                && !is_pasted
                && self.plan.ops[op.index()].is_lazy
                && self.is_harmless(op)
            {
                self.plan.ops[op.index()].is_lazy = false;
            }
            self.read_op(op)?;
        }
        let result = body.result(expression);
        self.alias(&[result], body.operands(last));
        let is_kept = body.attr(expression, key::DO_NOT_INLINE).is_some();
        let value = self.plan.resolve(result);
        self.plan.values[value.index()].is_kept |= is_kept;
        Ok(())
    }

    /// Whether `op` gives an object of C++, or passes its operands to what may take references.
    fn has_temporaries(&mut self, op: Op) -> bool {
        let ty = self.types.get(self.plan.body.ty(self.plan.body.result(op)));
        self.shared.options.language == Language::Cpp
            && (self.plan.ops[op.index()].callee == Callee::Unknown || self.is_unknown(ty))
    }

    /// Whether plainc cannot see into `ty`.
    pub(super) fn is_unknown(&self, ty: Ty) -> bool {
        !self.plan.is_own && opaque::is_unknown_type(&self.types[ty], &self.shared.symbols)
    }

    /// Whether evaluating `op` makes no difference where its expression would have skipped it.
    fn is_harmless(&mut self, op: Op) -> bool {
        let body = self.plan.body;
        let mut class = |value| {
            let ty = self.types.get(body.ty(value));
            self.types[ty].class
        };
        let Some(result) = body.results(op).next().map(&mut class) else { return false };
        let mut is_kind =
            |is: fn(Class) -> bool| is(result) && body.operands(op).iter().all(|&it| is(class(it)));
        let is_total = match body.kind(op).family() {
            Family::EmitC(F::Constant) => {
                body.attr(op, key::VALUE).is_some_and(|it| self.shared.ctx.attr_type(it).is_some())
            }
            Family::EmitC(F::Compare | F::Logical(_) | F::Conditional) => is_kind(Class::is_number),
            Family::EmitC(F::Cast | F::Unary("~") | F::Binary("&" | "|" | "^")) => {
                is_kind(|it| it.int().is_some())
            }
            Family::EmitC(F::Unary(_) | F::Binary("+" | "-" | "*")) => {
                is_kind(|it| matches!(it, Class::Float(_)))
                    || is_kind(|it| it.int().is_some_and(|int| !int.is_signed))
            }
            _ => false,
        };
        let is_ready = |&operand: &Value| {
            let is_lazy = body
                .defining_op(self.plan.resolve(operand))
                .is_some_and(|it| self.plan.ops[it.index()].is_lazy);
            !is_lazy && self.plan.value(operand).carries == Effect::Pure
        };
        is_total && body.operands(op).iter().all(is_ready)
    }

    fn read_op(&mut self, op: Op) -> Checked {
        let body = self.plan.body;
        let (kind, operands) = (body.kind(op), body.operands(op));
        let fail = |message: String| Box::new(Diagnostic::error(body.loc(op), message));
        // Most results are plain values of C, of which there is nothing to note.
        let mut is_ordinary =
            !self.plan.keeps_names && self.shared.options.language != Language::Cpp;
        let mut class = Class::Unknown;
        for result in body.results(op) {
            let plan = &mut self.plan.values[result.index()];
            plan.ty = self.types.get(body.ty(result));
            let info = &self.types[plan.ty];
            info.spelling.as_ref().map_err(|reason| fail(reason.clone()))?;
            (is_ordinary, class) = (is_ordinary && !plan.is_exposed && !info.is_place, info.class);
        }
        self.plan.steps.push(op);
        if kind == emitc::CONSTANT && is_ordinary && class.is_number() && self.has_number(op) {
            self.plan.ops[op.index()].is_number = true;
            return Ok(());
        }
        let mut own = self.effect(op).map_err(fail)?;
        if !is_ordinary {
            own = own.max(self.note_results(op));
        }
        self.plan.adds_product |= kind == emitc::ADD
            && matches!(class, Class::Float(_))
            && operands.iter().any(|&operand| self.plan.is_product(operand));
        let (mut hidden, mut takes_place) = (Effect::Pure, false);
        for &operand in operands {
            let operand = self.plan.value(operand);
            hidden = hidden.max(operand.carries);
            takes_place |= self.types[operand.ty].is_place;
        }
        let is_place = !is_ordinary && is_place_op(body, op, self.types, &self.plan.values);
        let plan = &mut self.plan.ops[op.index()];
        let is_lazy = plan.is_lazy;
        (plan.effect, plan.hidden, plan.is_place) = (own.max(hidden), hidden, is_place);
        if is_lazy || is_place {
            for result in body.results(op) {
                let carries = &mut self.plan.values[result.index()].carries;
                *carries = hidden.max(*carries).max(if is_lazy { own } else { Effect::Pure });
            }
        }
        if takes_place || !body.edges(op).is_empty() {
            self.trace_places(op, is_lazy);
        }
        for &region in body.regions(op) {
            let cycle = (!matches!(kind, emitc::FOR | emitc::DO)).then_some(self.cycle);
            self.nested.extend(body.blocks(region).iter().map(|&block| (block, cycle)));
        }
        Ok(())
    }

    fn has_number(&self, op: Op) -> bool {
        let value = self.plan.body.attr(op, key::VALUE).map(|it| self.shared.ctx.attr_kind(it));
        matches!(value, Some(AttrKind::Int(..) | AttrKind::Float(..)))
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
