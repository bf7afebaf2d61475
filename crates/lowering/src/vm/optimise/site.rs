//! Finds counted loops that each hold the next, and no other branch.

use cranelift_entity::SecondaryMap;
use plainc_ir::graph::{Loop, Node};
use plainc_ir::ops::vm;
use plainc_ir::{Block, Body, Context, Loc, Value};
use rustc_hash::FxHashMap;

use super::facts::Facts;
use super::flow::{Counted, EdgeAt};

/// The most loops in a nest. Of a deeper one, the inner loops are taken.
const MAX_DEPTH: usize = 10;

/// One function, as the passes over nests read it.
#[derive(Clone, Copy)]
pub(super) struct Function<'a> {
    pub(super) ctx: &'a Context,
    pub(super) body: &'a Body,
    pub(super) facts: &'a Facts<'a>,
    pub(super) uses: &'a SecondaryMap<Value, u32>,
    /// Whether sums may be reordered, and products fused.
    pub(super) relaxed_floats: bool,
}

/// Where a nest is in its function.
pub(super) struct Site {
    pub(super) root: Loop,
    pub(super) loc: Loc,
    pub(super) entry: EdgeAt,
    pub(super) exit: EdgeAt,
    /// Its loops, the outermost first.
    pub(super) levels: Vec<Level>,
    /// Each comes after those that dominate it.
    pub(super) blocks: Vec<Block>,
    /// The arguments of the root's header that are used afterwards.
    pub(super) results: Vec<Value>,
}

/// One loop of a nest: the blocks from its header to the next loop, and those after that loop.
pub(super) struct Level {
    pub(super) counted: Counted,
    pub(super) before: Vec<Node>,
    pub(super) after: Vec<Node>,
    pub(super) latch: EdgeAt,
}

impl Site {
    /// The nest whose outermost loop is `root`, if it is one.
    pub(super) fn new(function: Function, root: Loop) -> Option<Self> {
        let (levels, cfg) = (levels(function, root)?, &function.facts.flow.cfg);
        let Counted { entry, exit, .. } = levels[0].counted;
        let inwards = levels.iter().flat_map(|level| &level.before);
        let nodes = inwards.chain(levels.iter().rev().flat_map(|level| &level.after));
        let blocks: Vec<Block> = nodes.map(|&node| cfg.block(node)).collect();
        let results = escaping(function, &levels[0].counted, &blocks)?;
        let loc = function.body.loc(function.body.terminator(blocks[0])?);
        Some(Self { root, loc, entry, exit, levels, blocks, results })
    }

    /// For each loop that carries the accumulators, their places among its header's arguments.
    /// Each loop must hand them to the next and take them back unchanged.
    pub(super) fn carried(&self, body: &Body) -> Option<Vec<Vec<(usize, Value)>>> {
        let mut carried: Vec<Vec<(usize, Value)>> = Vec::new();
        for (depth, level) in self.levels.iter().enumerate() {
            let arguments = body.args(level.counted.exit.0).iter().copied().enumerate();
            let own: Vec<_> = arguments.filter(|it| it.1 != level.counted.counter).collect();
            if let Some(around) = carried.last() {
                let given = &level.counted.entry.get(body).args;
                let taken = &self.levels[depth - 1].latch.get(body).args;
                let mut pairs = around.iter().zip(&own);
                let is_handed_on =
                    pairs.all(|(out, own)| given[own.0] == out.1 && taken[out.0] == own.1);
                if around.len() != own.len() || !is_handed_on {
                    return None;
                }
            }
            carried.extend((!own.is_empty()).then_some(own));
        }
        Some(carried)
    }
}

/// Follows the path through each loop, from `root` inwards.
fn levels(function: Function, root: Loop) -> Option<Vec<Level>> {
    let (body, flow) = (function.body, function.facts.flow);
    let mut levels = Vec::new();
    let mut next = Some(root);
    while let Some(of) = next.take() {
        let counted = *flow.counted(of).filter(|_| levels.len() < MAX_DEPTH)?;
        let (before, after) = (vec![counted.header], Vec::new());
        let mut level = Level { counted, before, after, latch: counted.stay };
        loop {
            let block = level.latch.get(body).target;
            let node = flow.cfg.node(block)?;
            match flow.loops.headed_by(node) {
                Some(same) if same == of => break,
                Some(inner) if next.is_none() && flow.loops.parent(inner) == Some(of) => {
                    (next, level.latch) = (Some(inner), flow.counted(inner)?.exit);
                }
                None if body.kind(body.terminator(block)?) == vm::BR
                    && flow.cfg.predecessors(node).len() == 1 =>
                {
                    if next.is_none() { &mut level.before } else { &mut level.after }.push(node);
                    level.latch = EdgeAt::first_of(block);
                }
                _ => return None,
            }
        }
        levels.push(level);
    }
    Some(levels)
}

/// The arguments of the root's header that are used after the nest, if nothing else of it is.
fn escaping(function: Function, root: &Counted, blocks: &[Block]) -> Option<Vec<Value>> {
    let body = function.body;
    let computed = || body.ops(blocks[0]).iter().flat_map(|&op| body.results(op));
    let defined = body.args(blocks[0]).iter().copied().chain(computed());
    let mut outside: FxHashMap<Value, u32> = defined.map(|it| (it, function.uses[it])).collect();
    for &passed in &root.exit.get(body).args {
        outside.entry(passed).and_modify(|count| *count += 1);
    }
    for used in blocks.iter().flat_map(|&it| body.ops(it)).flat_map(|&op| body.inputs(op)) {
        outside.entry(used).and_modify(|count| *count -= 1);
    }
    let escapes = |value: &Value| outside[value] > 0;
    (!computed().any(|it| escapes(&it)))
        .then(|| body.args(blocks[0]).iter().copied().filter(escapes).collect())
}
