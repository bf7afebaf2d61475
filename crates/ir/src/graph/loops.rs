//! Natural loops and how they nest.

use std::ops::Range;

use cranelift_entity::{EntityRef, entity_impl};

use super::{Cfg, Node};

/// A natural loop: a header, and the nodes it dominates that can get back to it. Loops are
/// numbered in the order of their headers, so an outer loop comes before those inside it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Loop(u32);
entity_impl!(Loop, "loop");

/// The natural loops of a [`Cfg`]. A cycle with several entries is not one of them.
#[derive(Clone, Debug)]
pub struct LoopForest {
    headers: Vec<Node>,
    parents: Vec<Option<usize>>,
    subtrees: Vec<Range<u32>>,
    innermost: Vec<Option<Loop>>,
    reducible: bool,
}

impl LoopForest {
    /// Finds the loops of `cfg`.
    pub fn new(cfg: &Cfg) -> Self {
        let latches = |header: Node| {
            cfg.predecessors(header).iter().copied().filter(move |&n| cfg.dominates(header, n))
        };
        let headers: Vec<Node> = cfg.nodes().filter(|&n| latches(n).next().is_some()).collect();
        let mut parents = vec![None; headers.len()];
        let mut innermost: Vec<Option<Loop>> = vec![None; cfg.nodes().len()];
        // For each loop, some loop around it that is already found; itself if there is none.
        let mut enclosing: Vec<usize> = (0..headers.len()).collect();
        for (this, &header) in headers.iter().enumerate().rev() {
            innermost[header.index()] = Some(Loop::new(this));
            let mut pending: Vec<Node> = latches(header).collect();
            while let Some(node) = pending.pop() {
                let Some(known) = innermost[node.index()] else {
                    innermost[node.index()] = Some(Loop::new(this));
                    pending.extend(cfg.predecessors(node));
                    continue;
                };
                let inner = outermost(&mut enclosing, known.index());
                if inner != this {
                    (parents[inner], enclosing[inner]) = (Some(this), this);
                    pending.extend(cfg.predecessors(headers[inner]));
                }
            }
        }
        let subtrees = super::subtree_ranges(&parents);
        Self { headers, parents, subtrees, innermost, reducible: cfg.is_reducible }
    }

    /// Every loop, outer ones first.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Loop> + ExactSizeIterator + use<> {
        (0..self.headers.len() as u32).map(Loop)
    }

    /// The node through which `of` is entered.
    pub fn header(&self, of: Loop) -> Node {
        self.headers[of.index()]
    }

    /// The loop that `node` is the header of.
    pub fn headed_by(&self, node: Node) -> Option<Loop> {
        self.innermost(node).filter(|&it| self.header(it) == node)
    }

    /// The loop directly around `of`.
    pub fn parent(&self, of: Loop) -> Option<Loop> {
        self.parents[of.index()].map(Loop::new)
    }

    /// The smallest loop that `node` is in.
    pub fn innermost(&self, node: Node) -> Option<Loop> {
        self.innermost[node.index()]
    }

    /// Whether `node` is in `outer`, at any depth.
    pub fn contains(&self, outer: Loop, node: Node) -> bool {
        let subtree = &self.subtrees[outer.index()];
        self.innermost(node).is_some_and(|it| subtree.contains(&self.subtrees[it.index()].start))
    }

    /// Whether every cycle of the graph is a natural loop.
    pub fn is_reducible(&self) -> bool {
        self.reducible
    }
}

/// Follows `enclosing` to its end, shortening the path on the way.
fn outermost(enclosing: &mut [usize], mut of: usize) -> usize {
    while enclosing[of] != of {
        enclosing[of] = enclosing[enclosing[of]];
        of = enclosing[of];
    }
    of
}
