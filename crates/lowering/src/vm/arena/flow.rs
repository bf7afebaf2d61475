//! A module cut down to what it does with refs: where they are made, copied and let go.

use cranelift_entity::EntityRef;
use plainc_ir::graph::{Cfg, Node};
use plainc_ir::ops::vm::{Gives, Slot, VmFamily};
use plainc_ir::{Body, Effect, Family, Op, Value};
use rustc_hash::FxHashMap;

use super::outline::{Local, Outline};
use super::sites::{Kind, Site};
use crate::vm::ownership::{Holding, Ownership};

/// Something that can keep an object alive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Holder {
    Global(usize),
    Local(Local),
    /// Any item of any list.
    Lists,
    /// Holds nothing that the module made.
    Nothing,
}

pub(super) enum Step {
    /// The holder comes to hold what some one of these does.
    Copy(Holder, Vec<Holder>),
    /// The value has had its last use.
    Drop(Holder),
    /// The site at this position makes objects, which these values hold, and which keep `parent`
    /// alive.
    Allocate {
        site: usize,
        results: Vec<Holder>,
        parent: Holder,
    },
    Call {
        callee: usize,
        args: Vec<Holder>,
        results: Vec<Holder>,
    },
    /// The whole call from the host may end here.
    MayFail,
    /// The function may return these values here.
    MayReturn(Vec<Holder>),
    /// Control may go to this block. Each first holder takes what the second held before.
    MayJump(Node, Vec<(Holder, Holder)>),
}

/// The place before one step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Point {
    pub(super) function: usize,
    pub(super) block: Node,
    pub(super) step: usize,
}

impl Point {
    pub(super) fn entry(function: usize) -> Self {
        Self { function, block: Node::new(0), step: 0 }
    }

    pub(super) fn next(self) -> Self {
        Self { step: self.step + 1, ..self }
    }
}

#[derive(Default)]
pub(super) struct Function {
    /// The steps of each reachable block.
    pub(super) blocks: Vec<Vec<Step>>,
    /// The calls of this function.
    pub(super) callers: Vec<Point>,
    /// Whether a call of it can allocate, or change what anything outside it holds.
    pub(super) matters: bool,
}

pub(super) struct Flow {
    pub(super) functions: Vec<Function>,
    /// The step of each site, unless it is unreachable.
    pub(super) sites: Vec<Option<Point>>,
    pub(super) step_count: usize,
}

impl Flow {
    pub(super) fn new(outline: &Outline, sites: &[Site]) -> Self {
        let entry = |(index, site): (usize, &Site)| ((site.function, site.op), (index, site.kind));
        let positions = sites.iter().enumerate().map(entry).collect();
        let mut functions = Vec::from_iter(outline.bodies.iter().map(|_| Function::default()));
        for (function, body) in outline.used() {
            let cfg = Cfg::new(body, Body::ROOT);
            // Counting the refs that are read from globals makes none of them die sooner.
            let ownership = Ownership::new(outline.plan.ctx, body, &cfg, true);
            let reader = Reader { outline, sites: &positions, function, body, ownership };
            functions[function].blocks = cfg.nodes().map(|node| reader.steps(&cfg, node)).collect();
        }
        let mut flow = Self { functions, sites: vec![None; sites.len()], step_count: 0 };
        flow.link();
        flow
    }

    pub(super) fn step(&self, at: Point) -> Option<&Step> {
        self.functions[at.function].blocks[at.block.index()].get(at.step)
    }

    /// Fills in what is known only once every function has been read.
    fn link(&mut self) {
        let (mut calls, mut mattering) = (Vec::new(), Vec::new());
        for (function, Function { blocks, .. }) in self.functions.iter().enumerate() {
            for (block, steps) in blocks.iter().enumerate() {
                self.step_count += steps.len();
                for (index, step) in steps.iter().enumerate() {
                    let at = Point { function, block: Node::new(block), step: index };
                    match step {
                        Step::Allocate { site, .. } => self.sites[*site] = Some(at),
                        Step::Call { callee, .. } => calls.push((*callee, at)),
                        _ => {}
                    }
                    mattering.extend(step.matters_to_callers().then_some(function));
                }
            }
        }
        calls.into_iter().for_each(|(callee, at)| self.functions[callee].callers.push(at));
        while let Some(function) = mattering.pop() {
            let function = &mut self.functions[function];
            if !std::mem::replace(&mut function.matters, true) {
                mattering.extend(function.callers.iter().map(|call| call.function));
            }
        }
    }
}

impl Step {
    fn matters_to_callers(&self) -> bool {
        match self {
            Self::Allocate { .. } | Self::Copy(Holder::Global(_) | Holder::Lists, _) => true,
            Self::MayReturn(values) => values.iter().any(|&value| value != Holder::Nothing),
            _ => false,
        }
    }
}

/// Reads one function.
struct Reader<'o, 'm> {
    outline: &'o Outline<'m>,
    /// The position of each allocating op among the sites, and its kind.
    sites: &'o FxHashMap<(usize, Op), (usize, Kind)>,
    function: usize,
    body: &'m Body,
    /// Says where refs are released, as it will when the function is lowered.
    ownership: Ownership,
}

impl Reader<'_, '_> {
    fn holder(&self, value: Value) -> Holder {
        match self.ownership.holding(value) {
            Holding::Plain | Holding::Unused => Holder::Nothing,
            _ => Holder::Local((self.function, self.ownership.root(value))),
        }
    }

    fn holders(&self, values: impl IntoIterator<Item = Value>) -> Vec<Holder> {
        values.into_iter().map(|value| self.holder(value)).collect()
    }

    fn steps(&self, cfg: &Cfg, node: Node) -> Vec<Step> {
        let (body, mut steps) = (self.body, Vec::new());
        for &op in body.ops(cfg.block(node)) {
            if may_fail(body, op) && !matches!(steps.last(), Some(Step::MayFail)) {
                steps.push(Step::MayFail);
            }
            steps.extend(self.effects(op));
            let dead = self.ownership.dead_after(op).iter();
            steps.extend(dead.map(|&value| Step::Drop(self.holder(value))));
            for (index, (edge, &target)) in
                body.edges(op).iter().zip(cfg.successors(node)).enumerate()
            {
                let dead = self.ownership.dead_on_edge(op, index).iter();
                let drops = dead.map(|&value| (self.holder(value), Holder::Nothing));
                let args = body.args(edge.target).iter().zip(&edge.args);
                let moves = args.map(|(&to, &from)| (self.holder(to), self.holder(from)));
                let changes = drops.chain(moves).filter(|change| change.0 != Holder::Nothing);
                steps.push(Step::MayJump(target, changes.collect()));
            }
        }
        steps
    }

    /// What `op` itself does with refs.
    fn effects(&self, op: Op) -> Vec<Step> {
        use VmFamily::*;
        let (outline, body) = (self.outline, self.body);
        let Family::Vm(family) = body.kind(op).family() else { return Vec::new() };
        let mut operands = self.holders(body.operands(op).iter().copied());
        let results = self.holders(body.results(op));
        let first = operands.first().copied().unwrap_or(Holder::Nothing);
        if let Some(&(site, kind)) = self.sites.get(&(self.function, op)) {
            let parent = if kind == Kind::Derived { first } else { Holder::Nothing };
            return vec![Step::Allocate { site, results, parent }];
        }
        if let Some(callee) = outline.callee(body, op) {
            return vec![Step::Call { callee, args: operands, results }];
        }
        let is_ref = |&global: &usize| outline.plan.ctx.is_vm_ref(outline.plan.globals[global].ty);
        let addressed = outline.addressed.iter().copied().filter(is_ref).map(Holder::Global);
        let global = || outline.global(body, op).map_or(Holder::Nothing, Holder::Global);
        let sources = match family {
            Return => return vec![Step::MayReturn(operands)],
            // With a status of zero, these return as if all were well.
            Fail | CondFail => return vec![Step::MayReturn(Vec::new())],
            GlobalStore(Slot::Ref) => return vec![Step::Copy(global(), vec![first])],
            GlobalStoreIndirect(Slot::Ref) => {
                return addressed.map(|global| Step::Copy(global, vec![first, global])).collect();
            }
            ListSet(Slot::Ref) => {
                let item = operands.pop().unwrap_or(Holder::Nothing);
                return vec![Step::Copy(Holder::Lists, vec![item, Holder::Lists])];
            }
            GlobalLoad(Slot::Ref) => vec![global()],
            GlobalLoadIndirect(Slot::Ref) => addressed.chain([Holder::Nothing]).collect(),
            ListGet(Slot::Ref) => vec![Holder::Lists, Holder::Nothing],
            _ => match outline.plan.hal.memory(body, op).gives {
                // These are only new names for their operands, or are never in the arena.
                Gives::Operands | Gives::Constant => return Vec::new(),
                Gives::Choice => operands.into_iter().skip(1).collect(),
                Gives::Part => vec![first],
                // An import may give back any of its arguments.
                _ => operands.into_iter().chain([Holder::Nothing]).collect(),
            },
        };
        let refs = results.into_iter().filter(|&result| result != Holder::Nothing);
        refs.map(|result| Step::Copy(result, sources.clone())).collect()
    }
}

fn may_fail(body: &Body, op: Op) -> bool {
    use VmFamily::*;
    match body.kind(op).family() {
        Family::Vm(GlobalLoad(_) | GlobalStore(_) | DiscardRefs | Barrier) => false,
        Family::Vm(Return | Branch | CondBranch | BranchTable | Select(_) | Switch(_)) => false,
        Family::Vm(Scalar(scalar, ..)) => {
            matches!(scalar, plainc_ir::Scalar::Div(_) | plainc_ir::Scalar::Rem(_))
        }
        Family::Vm(_) => body.kind(op).effect() != Effect::Constant,
        _ => !body.regions(op).is_empty(),
    }
}
