//! Analyses of the control-flow graph of one region.

mod cfg;
mod dominators;
mod loops;

pub use cfg::{Cfg, Node};
pub use loops::{Loop, LoopForest};

/// Numbers a forest so that "is an ancestor of" takes two comparisons. Every parent must come
/// before its children. Gives each node the range of numbers in its subtree, its own first.
fn subtree_ranges(parents: &[Option<usize>]) -> Vec<std::ops::Range<u32>> {
    let mut sizes = vec![1; parents.len()];
    for (node, parent) in parents.iter().enumerate().rev() {
        if let &Some(parent) = parent {
            sizes[parent] += sizes[node];
        }
    }
    let mut next_root = 0;
    let mut next_child = vec![0; parents.len()];
    let mut ranges = Vec::with_capacity(parents.len());
    for (node, parent) in parents.iter().enumerate() {
        let next = parent.map_or(&mut next_root, |parent| &mut next_child[parent]);
        let start = *next;
        *next += sizes[node];
        next_child[node] = start + 1;
        ranges.push(start..start + sizes[node]);
    }
    ranges
}
