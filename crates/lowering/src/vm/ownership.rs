//! Decides which refs a function counts, and where each of those dies.

use cranelift_entity::{EntityRef, SecondaryMap};
use plainc_ir::graph::{Cfg, Node};
use plainc_ir::ops::vm::{Gives, VmFamily};
use plainc_ir::{Block, Body, Context, Def, Family, Op, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many edges the search for one ref's live range may cross for nothing. Beyond that it draws
/// on a budget of as many for each block, which keeps the whole search linear.
const FREE_STEPS: usize = 64;

/// How a function holds a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Holding {
    /// It is not a ref.
    #[default]
    Plain,
    /// Something else keeps it alive for the whole call.
    Borrowed,
    /// It is a block argument that nothing uses, so it need not be passed.
    Unused,
    /// It is owned, and released where it dies.
    Counted,
    /// It is owned, and released when it is defined again or the function returns.
    Lingering,
}

impl Holding {
    pub(super) fn is_owned(self) -> bool {
        matches!(self, Self::Counted | Self::Lingering)
    }
}

type Refs = SmallVec<[Value; 2]>;

/// The refs of one function.
#[derive(Default)]
pub(super) struct Ownership {
    /// For a ref that is another one under a new name, that other.
    aliases: FxHashMap<Value, Value>,
    holdings: SecondaryMap<Value, Holding>,
    /// The owned refs, in the order of their definitions.
    pub(super) owned: Vec<Value>,
    dead_after: FxHashMap<Op, Refs>,
    /// By terminator and the index of its edge.
    dead_on_edge: FxHashMap<(Op, usize), Refs>,
}

/// Where a ref is defined and used: a node, and in it the last op that does either.
type Sites = SmallVec<[(Node, Option<Op>); 2]>;

/// Roughly how many blocks lie between a ref's definition and its last use.
fn span(sites: &Sites) -> usize {
    sites.last().zip(sites.first()).map_or(0, |(last, first)| last.0.index() - first.0.index())
}

impl Ownership {
    /// Unless `globals_change`, a ref that is read from a global is borrowed from it.
    pub(super) fn new(ctx: &Context, body: &Body, cfg: &Cfg, globals_change: bool) -> Self {
        let mut ownership = Self::default();
        let mut scan = Scan { ctx, body, globals_change, refs: Vec::new(), flows: Vec::new() };
        let mut sites: FxHashMap<Value, Sites> = FxHashMap::default();
        for node in cfg.nodes() {
            scan.block(&mut ownership, &mut sites, node, cfg.block(node));
        }
        for &value in &scan.refs {
            let is_passed =
                matches!(body.def(value), Def::Argument(block) if block != body.entry());
            if is_passed && matches!(sites[&value][..], [(_, None)]) {
                ownership.holdings[value] = Holding::Unused;
            }
        }
        ownership.spread_counting(&scan.refs, scan.flows);
        ownership.owned =
            scan.refs.into_iter().filter(|&it| ownership.holdings[it].is_owned()).collect();
        let mut search = Search::new(body, cfg);
        // Long lives take most of the budget, and gain least from ending early, so they go last.
        let mut in_order = ownership.owned.clone();
        in_order.sort_by_cached_key(|value| span(&sites[value]).max(FREE_STEPS));
        for value in in_order {
            if search.find_live_range(value, &sites[&value]) {
                search.record_deaths(&mut ownership, value, &sites[&value]);
            } else {
                ownership.holdings[value] = Holding::Lingering;
            }
        }
        ownership
    }

    /// The ref that `value` is another name for, or `value` itself.
    pub(super) fn root(&self, value: Value) -> Value {
        match self.holdings[value] {
            Holding::Borrowed => self.aliases.get(&value).copied().unwrap_or(value),
            _ => value,
        }
    }

    pub(super) fn holding(&self, value: Value) -> Holding {
        self.holdings[self.root(value)]
    }

    /// The counted refs that are last used, or defined and never used, by `op`.
    pub(super) fn dead_after(&self, op: Op) -> &[Value] {
        self.dead_after.get(&op).map_or(&[], |refs| refs)
    }

    /// The counted refs that reach the terminator `op` but not the target of its edge `index`.
    pub(super) fn dead_on_edge(&self, op: Op, index: usize) -> &[Value] {
        self.dead_on_edge.get(&(op, index)).map_or(&[], |refs| refs)
    }

    /// A block argument or a choice may outlive a counted ref that flows into it.
    fn spread_counting(&mut self, refs: &[Value], mut flows: Vec<(Value, Value)>) {
        flows.sort_unstable();
        let is_counted = |value: &Value| self.holdings[*value] == Holding::Counted;
        let mut pending: Vec<Value> = refs.iter().copied().filter(is_counted).collect();
        while let Some(source) = pending.pop() {
            let first = flows.partition_point(|flow| flow.0 < source);
            for &(_, target) in flows[first..].iter().take_while(|flow| flow.0 == source) {
                if self.holdings[target] == Holding::Borrowed {
                    self.holdings[target] = Holding::Counted;
                    pending.push(target);
                }
            }
        }
    }
}

/// Collects the definitions and uses of refs, in reverse postorder.
struct Scan<'a> {
    ctx: &'a Context,
    body: &'a Body,
    globals_change: bool,
    refs: Vec<Value>,
    /// From a ref to a block argument or a choice that it may become.
    flows: Vec<(Value, Value)>,
}

impl Scan<'_> {
    fn block(
        &mut self,
        found: &mut Ownership,
        sites: &mut FxHashMap<Value, Sites>,
        node: Node,
        block: Block,
    ) {
        let (ctx, body) = (self.ctx, self.body);
        let is_ref = |value: &Value| ctx.is_vm_ref(body.ty(*value));
        let mut touch = |value, op| {
            let sites = sites.entry(value).or_default();
            if sites.last().is_some_and(|last| last.0 == node) {
                sites.pop();
            }
            sites.push((node, op));
        };
        for arg in body.args(block).iter().copied().filter(is_ref) {
            found.holdings[arg] = Holding::Borrowed;
            self.refs.push(arg);
            touch(arg, None);
        }
        for &op in body.ops(block) {
            let family = if let Family::Vm(it) = body.kind(op).family() { Some(it) } else { None };
            if family == Some(VmFamily::DiscardRefs) {
                continue;
            }
            let refs = body.inputs(op).filter(|&it| found.holdings[it] != Holding::Plain);
            refs.for_each(|value| touch(found.root(value), Some(op)));
            for edge in body.edges(op) {
                let pairs = edge.args.iter().zip(body.args(edge.target)).filter(|it| is_ref(it.0));
                self.flows.extend(pairs.map(|(&arg, &param)| (found.root(arg), param)));
            }
            for (index, result) in body.results(op).enumerate().filter(|it| is_ref(&it.1)) {
                if self.define(found, op, family, index, result) {
                    touch(result, Some(op));
                }
            }
        }
    }

    /// Classifies result `index` of `op`, and says whether it is a ref in its own right.
    fn define(
        &mut self,
        found: &mut Ownership,
        op: Op,
        family: Option<VmFamily>,
        index: usize,
        result: Value,
    ) -> bool {
        use VmFamily::*;
        let operands = self.body.operands(op);
        found.holdings[result] = Holding::Borrowed;
        let is_global = matches!(family, Some(GlobalLoad(_) | GlobalLoadIndirect(_)));
        match family.map_or(Gives::Unknown, |family| family.memory().gives) {
            Gives::Operands => {
                found.aliases.insert(result, found.root(operands[index]));
                return false;
            }
            Gives::Choice => {
                self.flows.extend(operands[1..].iter().map(|&it| (found.root(it), result)));
            }
            Gives::Constant => {}
            _ if is_global && !self.globals_change => {}
            _ => found.holdings[result] = Holding::Counted,
        }
        self.refs.push(result);
        true
    }
}

/// Finds live ranges one ref at a time, walking back from its uses to its definition.
struct Search<'a> {
    body: &'a Body,
    cfg: &'a Cfg,
    budget: usize,
    /// For each node, the last ref that was found to be live on entry to it.
    live_in: Vec<Option<Value>>,
    /// For each node, the last ref that was found to be used there, and the op that does so last.
    last_use: Vec<Option<(Value, Op)>>,
    /// The nodes where the current ref is live, its definition's first.
    range: Vec<Node>,
}

impl<'a> Search<'a> {
    fn new(body: &'a Body, cfg: &'a Cfg) -> Self {
        let count = cfg.blocks().len();
        let budget = FREE_STEPS * count.max(1024);
        let (live_in, last_use) = (vec![None; count], vec![None; count]);
        Self { body, cfg, budget, live_in, last_use, range: Vec::new() }
    }

    /// Says whether the budget sufficed. The first of `sites` is the definition.
    fn find_live_range(&mut self, value: Value, sites: &Sites) -> bool {
        let (cfg, definition) = (self.cfg, sites[0].0);
        let mut pending: Vec<Node> = sites[1..].iter().map(|site| site.0).collect();
        let mut steps = cfg.successors(definition).len();
        self.range.clear();
        self.range.push(definition);
        while let Some(node) = pending.pop() {
            if node == definition || self.live_in[node.index()].replace(value) == Some(value) {
                continue;
            }
            steps += cfg.predecessors(node).len() + cfg.successors(node).len();
            if steps > FREE_STEPS + self.budget {
                self.budget = 0;
                return false;
            }
            self.range.push(node);
            pending.extend(cfg.predecessors(node));
        }
        self.budget = self.budget.saturating_sub(steps.saturating_sub(FREE_STEPS));
        true
    }

    fn record_deaths(&mut self, found: &mut Ownership, value: Value, sites: &Sites) {
        for &(node, op) in sites {
            self.last_use[node.index()] = op.map(|op| (value, op));
        }
        for &node in &self.range {
            let is_dead = |next: &Node| self.live_in[next.index()] != Some(value);
            let successors = self.cfg.successors(node);
            let last_use = self.last_use[node.index()].filter(|it| it.0 == value).map(|it| it.1);
            let terminator = self.body.terminator(self.cfg.block(node));
            match (last_use, terminator) {
                (Some(op), _) if last_use != terminator && successors.iter().all(is_dead) => {
                    found.dead_after.entry(op).or_default().push(value);
                }
                (_, Some(terminator)) => {
                    for (index, _) in successors.iter().enumerate().filter(|it| is_dead(it.1)) {
                        found.dead_on_edge.entry((terminator, index)).or_default().push(value);
                    }
                }
                _ => {}
            }
        }
    }
}
