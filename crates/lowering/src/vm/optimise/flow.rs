//! A function's control flow, and the loops in it that count.

use cranelift_entity::{EntityRef, SecondaryMap};
use plainc_ir::graph::{Cfg, Loop, LoopForest, Node};
use plainc_ir::ops::vm::{self, Slot, VmFamily};
use plainc_ir::{
    Block, Body, Context, Def, Edge, Family, Name, Op, Relation, Scalar, Sign, Type, Value,
};
use rustc_hash::FxHashMap;

use plainc_ir::range::{Counter, Range};

/// The control flow of one function.
pub(super) struct Flow {
    pub(super) cfg: Cfg,
    pub(super) loops: LoopForest,
    counted: SecondaryMap<Loop, Option<Counted>>,
    /// The node that defines each value.
    homes: SecondaryMap<Value, u32>,
}

/// One edge, by the block that it leaves and its place among that block's successors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct EdgeAt(pub(super) Block, usize);

/// `for (counter = start; counter RELATION bound; counter += step)`, tested in the loop's header.
#[derive(Clone, Copy)]
pub(super) struct Counted {
    pub(super) header: Node,
    /// The only edge into the loop.
    pub(super) entry: EdgeAt,
    /// The header's edge when the test holds.
    pub(super) stay: EdgeAt,
    /// The header's edge when it does not.
    pub(super) exit: EdgeAt,
    pub(super) counter: Value,
    pub(super) start: Value,
    pub(super) bound: Value,
    pub(super) step: i64,
    /// It stops the counter in the direction of the step. `Ne` goes with a step of one.
    pub(super) relation: Relation,
    pub(super) sign: Sign,
}

impl EdgeAt {
    pub(super) fn first_of(block: Block) -> Self {
        Self(block, 0)
    }

    pub(super) fn get(self, body: &Body) -> &Edge {
        &body.successors(self.0)[self.1]
    }

    fn get_mut(self, body: &mut Body) -> &mut Edge {
        let branch = body.ops(self.0)[body.ops(self.0).len() - 1];
        &mut body.edges_mut(branch)[self.1]
    }

    /// Sends the edge to `target`, with no arguments, and gives what it was.
    pub(super) fn redirect(self, body: &mut Body, target: Block) -> Edge {
        std::mem::replace(self.get_mut(body), Edge { target, args: Default::default() })
    }
}

/// The family of a VM op.
pub(super) fn family(body: &Body, op: Op) -> Option<VmFamily> {
    if let Family::Vm(family) = body.kind(op).family() { Some(family) } else { None }
}

/// Whether `op` only works out a number, though a division may fail.
pub(super) fn is_arithmetic(body: &Body, op: Op) -> bool {
    use VmFamily::*;
    matches!(family(body, op), Some(Scalar(..) | Constant(_) | Zero(_) | Select(Slot::Number(_))))
}

/// The symbol that the attribute `key` of `op` names.
pub(super) fn symbol(ctx: &Context, body: &Body, op: Op, key: Name) -> Option<Name> {
    ctx.as_symbol(body.attr(op, key)?)
}

/// The scalar operation that gives `value`, and its operands.
pub(super) fn operation(body: &Body, value: Value) -> Option<(Scalar, &[Value])> {
    let op = body.defining_op(value)?;
    let VmFamily::Scalar(operation, ..) = family(body, op)? else { return None };
    Some((operation, body.operands(op)))
}

impl Flow {
    /// Analyses `body`, after taking out what would hide its loops: unreachable blocks, hints to
    /// discard refs, and the arguments of blocks that have one way in.
    pub(super) fn tidied(ctx: &Context, body: &mut Body) -> Self {
        let cfg = Cfg::new(body, Body::ROOT);
        let loops = LoopForest::new(&cfg);
        body.blocks_mut(Body::ROOT).retain(|&block| cfg.node(block).is_some());
        let (counted, homes) = Default::default();
        let mut flow = Self { cfg, loops, counted, homes };
        if flow.loops.loops().len() == 0 {
            return flow;
        }
        flow.forward_arguments(body);
        flow.homes.resize(body.value_count());
        for node in flow.cfg.nodes() {
            let block = flow.cfg.block(node);
            let mut ops = std::mem::take(body.ops_mut(block));
            ops.retain(|&op| body.kind(op) != vm::DISCARD_REFS);
            let results = ops.iter().flat_map(|&op| body.results(op));
            for value in body.args(block).iter().copied().chain(results) {
                flow.homes[value] = node.index() as u32;
            }
            *body.ops_mut(block) = ops;
        }
        for of in flow.loops.loops() {
            flow.counted[of] = flow.recognise(ctx, body, of);
        }
        flow
    }

    /// How `of` counts, if it does.
    pub(super) fn counted(&self, of: Loop) -> Option<&Counted> {
        self.counted[of].as_ref()
    }

    /// The node that defines `value`.
    pub(super) fn home(&self, value: Value) -> Node {
        Node::new(self.homes[value] as usize)
    }

    /// Whether `value`, which is used at or after `node`, is defined before it.
    pub(super) fn is_defined_before(&self, value: Value, node: Node) -> bool {
        self.home(value) < node
    }

    /// The first edge from `source` to `target`, which must be one of its successors.
    pub(super) fn edge(&self, source: Node, target: Node) -> EdgeAt {
        let index = self.cfg.successors(source).iter().position(|&it| it == target);
        EdgeAt(self.cfg.block(source), index.unwrap_or(0))
    }

    fn forward_arguments(&self, body: &mut Body) {
        let mut passed: FxHashMap<Value, Value> = FxHashMap::default();
        for source in self.cfg.nodes() {
            for (index, &target) in self.cfg.successors(source).iter().enumerate() {
                let (edge, block) = (EdgeAt(self.cfg.block(source), index), self.cfg.block(target));
                if self.cfg.predecessors(target).len() > 1 || edge.get(body).args.is_empty() {
                    continue;
                }
                let values = edge.redirect(body, block).args;
                for (&argument, value) in body.args(block).iter().zip(values) {
                    passed.insert(argument, passed.get(&value).copied().unwrap_or(value));
                }
                body.set_args(block, &[]);
            }
        }
        if !passed.is_empty() {
            body.replace_uses(|value| passed.get(&value).copied().unwrap_or(value));
        }
    }

    fn recognise(&self, ctx: &Context, body: &Body, of: Loop) -> Option<Counted> {
        let header = self.loops.header(of);
        let block = self.cfg.block(header);
        let branch = body.terminator(block).filter(|&op| body.kind(op) == vm::COND_BR)?;
        let &[before, latch] = self.cfg.predecessors(header) else { return None };
        let &[yes, no] = self.cfg.successors(header) else { return None };
        let is_inside = |node| self.loops.contains(of, node);
        if is_inside(before) || is_inside(yes) == is_inside(no) {
            return None;
        }
        let (Scalar::Compare(relation, sign), &[left, right]) =
            operation(body, body.operands(branch)[0])?
        else {
            return None;
        };
        let relation = if is_inside(yes) { relation } else { relation.negated() };
        let (counter, relation, bound) = if body.def(left) == Def::Argument(block) {
            (left, relation, right)
        } else {
            (right, relation.swapped(), left)
        };
        let index = body.args(block).iter().position(|&it| it == counter)?;
        let entry = self.edge(before, header);
        let start = *entry.get(body).args.get(index)?;
        let next = *self.edge(latch, header).get(body).args.get(index)?;
        let step = step_between(ctx, body, counter, next)?;
        let stops = match relation {
            Relation::Lt | Relation::Le => step > 0,
            Relation::Gt | Relation::Ge => step < 0,
            Relation::Ne => step.abs() == 1 && self.is_defined_before(bound, header),
            Relation::Eq => false,
        };
        let [stay, exit] = [is_inside(no), is_inside(yes)].map(|it| EdgeAt(block, it.into()));
        let counted =
            Counted { header, entry, stay, exit, counter, start, bound, step, relation, sign };
        stops.then_some(counted)
    }
}

/// The constant of at most 32 bits that is added to `counter` to give `next`.
fn step_between(ctx: &Context, body: &Body, counter: Value, next: Value) -> Option<i64> {
    let constant = |value| i32::try_from(body.fold_int(ctx, value)?).ok().map(i64::from);
    match operation(body, next)? {
        (Scalar::Add, &[left, right]) if left == counter => constant(right),
        (Scalar::Add, &[left, right]) if right == counter => constant(left),
        (Scalar::Sub, &[left, right]) if left == counter => Some(-constant(right)?),
        _ => None,
    }
}

impl Counted {
    /// Whether the body also runs when the counter equals the bound.
    pub(super) fn is_inclusive(&self) -> bool {
        matches!(self.relation, Relation::Le | Relation::Ge)
    }

    /// The counter's range in the loop's body, if it cannot wrap as a `ty`.
    pub(super) fn range(&self, start: Range, bound: Range, ty: Type) -> Option<Range> {
        let (step, relation, sign) = (Range::exactly(self.step), self.relation, self.sign);
        let inside = Counter { start, bound, step, relation, sign }.inside(ty)?;
        inside.plain.then_some(inside.range)
    }
}
