//! Reachable blocks in reverse postorder, their edges, and dominance.

use std::ops::Range;

use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntityRef, entity_impl};
use smallvec::SmallVec;

use crate::{Block, Body, Region};

/// A reachable block's number in reverse postorder. The entry is 0, and an edge goes backwards
/// just when its target's number is not greater than its source's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node(u32);
entity_impl!(Node, "node");

type Nodes = SmallVec<[Node; 2]>;

/// The control-flow graph of one region, without its unreachable blocks.
#[derive(Clone, Debug)]
pub struct Cfg {
    blocks: Vec<Block>,
    nodes: Numbering,
    successors: Vec<Nodes>,
    predecessors: Vec<Nodes>,
    dominators: Vec<Option<usize>>,
    dominated: Vec<Nodes>,
    subtrees: Vec<Range<u32>>,
    /// Whether every edge that goes backwards goes to a dominator.
    pub(super) is_reducible: bool,
}

/// The node of each block of a region. Their ids lie close together, so it needs no hashing.
#[derive(Clone, Debug)]
struct Numbering {
    first: usize,
    nodes: Vec<PackedOption<Node>>,
}

impl Numbering {
    fn new(blocks: &[Block]) -> Self {
        let ids = || blocks.iter().map(|block| block.index());
        let first = ids().min().unwrap_or(0);
        Self { first, nodes: vec![None.into(); ids().max().map_or(0, |last| last + 1 - first)] }
    }

    #[inline]
    fn get(&self, block: Block) -> Option<Node> {
        self.nodes.get(block.index().wrapping_sub(self.first))?.expand()
    }

    /// Gives `block` this node, and says whether it had none.
    fn set(&mut self, block: Block, node: Node) -> bool {
        let slot = self.nodes.get_mut(block.index().wrapping_sub(self.first));
        slot.is_some_and(|slot| std::mem::replace(slot, node.into()).is_none())
    }
}

impl Cfg {
    /// Analyses `region`, in time close to linear in its edges.
    pub fn new(body: &Body, region: Region) -> Self {
        let mut nodes = Numbering::new(body.blocks(region));
        let blocks = reverse_postorder(body, region, &mut nodes);
        blocks.iter().zip(0..).for_each(|(&block, node)| _ = nodes.set(block, Node(node)));
        let targets =
            |&block| body.successors(block).iter().filter_map(|it| nodes.get(it.target)).collect();
        let successors: Vec<Nodes> = blocks.iter().map(targets).collect();
        let empty = || Vec::from_iter(blocks.iter().map(|_| Nodes::new()));
        let mut predecessors = empty();
        for (source, targets) in successors.iter().enumerate() {
            targets.iter().for_each(|target| predecessors[target.index()].push(Node::new(source)));
        }
        let dominators = super::dominators::immediate(&successors, &predecessors);
        let subtrees = super::subtree_ranges(&dominators);
        let is_reducible = predecessors.iter().enumerate().all(|(target, sources)| {
            let mut back = sources.iter().map(|source| source.index()).filter(|&it| it >= target);
            back.all(|source| subtrees[target].contains(&subtrees[source].start))
        });
        let mut dominated = empty();
        for (node, dominator) in dominators.iter().enumerate() {
            dominator.iter().for_each(|&dominator| dominated[dominator].push(Node::new(node)));
        }
        Self {
            blocks,
            nodes,
            successors,
            predecessors,
            dominators,
            dominated,
            subtrees,
            is_reducible,
        }
    }

    /// Every node, in reverse postorder: each comes after its dominators.
    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = Node> + ExactSizeIterator + use<> {
        (0..self.blocks.len() as u32).map(Node)
    }

    /// The reachable blocks, in reverse postorder.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The block of `node`.
    #[inline]
    pub fn block(&self, node: Node) -> Block {
        self.blocks[node.index()]
    }

    /// The node of `block`, if it is a reachable block of this region.
    pub fn node(&self, block: Block) -> Option<Node> {
        self.nodes.get(block)
    }

    /// The target of each edge that leaves `node`, in the order of its terminator's edges.
    #[inline]
    pub fn successors(&self, node: Node) -> &[Node] {
        &self.successors[node.index()]
    }

    /// The source of each edge that enters `node`, in ascending order and with repeats.
    #[inline]
    pub fn predecessors(&self, node: Node) -> &[Node] {
        &self.predecessors[node.index()]
    }

    /// The nearest other node that every path to `node` goes through. The entry has none.
    pub fn immediate_dominator(&self, node: Node) -> Option<Node> {
        self.dominators[node.index()].map(Node::new)
    }

    /// The nodes whose immediate dominator is `node`, in ascending order.
    pub fn dominated(&self, node: Node) -> &[Node] {
        &self.dominated[node.index()]
    }

    /// Whether every path to `node` goes through `dominator`. A node dominates itself.
    #[inline]
    pub fn dominates(&self, dominator: Node, node: Node) -> bool {
        self.subtrees[dominator.index()].contains(&self.subtrees[node.index()].start)
    }
}

/// Where the graph leaves a choice, a terminator's first successor comes first.
fn reverse_postorder(body: &Body, region: Region, seen: &mut Numbering) -> Vec<Block> {
    let mut order = Vec::with_capacity(body.blocks(region).len());
    let visit = |block: Block| (block, body.successors(block).iter().rev());
    let entry = body.blocks(region).first().copied();
    entry.into_iter().for_each(|entry| _ = seen.set(entry, Node(0)));
    let mut path: Vec<_> = entry.into_iter().map(visit).collect();
    while let Some((block, edges)) = path.last_mut() {
        match edges.find(|edge| seen.set(edge.target, Node(0))) {
            Some(edge) => path.push(visit(edge.target)),
            None => {
                order.push(*block);
                path.pop();
            }
        }
    }
    order.reverse();
    order
}
