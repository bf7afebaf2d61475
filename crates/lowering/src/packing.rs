//! Gives offsets in one area to blocks of memory, so that those which are never in use together
//! can share bytes. The VM's arena and the static memory plan both use it.
//!
//! Blocks are placed one at a time, each in a gap among those of its rivals that have a place. No
//! one order is best for every program, so a few are tried. The largest first suits a graph with
//! long-lived branches. In a chain of layers, taking the two ends of the area in turn is perfect.

use std::cmp::Reverse;

/// Beyond so many blocks in use at once, the longest-lived share with none. That keeps the number
/// of rivals linear.
const MAX_IN_USE: usize = 128;

/// Some bytes that are in use from one step of a program to another, both included.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    /// Offsets are sums of sizes, so round them all up to the alignment that is wanted.
    pub(crate) size: u64,
    pub(crate) first: usize,
    pub(crate) last: usize,
}

/// Where blocks go.
#[derive(Clone, Debug, Default)]
pub(crate) struct Packing {
    /// The offset of each.
    pub(crate) offsets: Vec<u64>,
    /// The size of the area.
    pub(crate) end: u64,
}

/// Packs blocks whose lives are intervals.
pub(crate) fn pack(blocks: &[Block]) -> Packing {
    let mut by_first: Vec<usize> = (0..blocks.len()).collect();
    by_first.sort_by_key(|&block| blocks[block].first);
    let mut packer = Packer::new(blocks.iter().map(|block| block.size).collect());
    let (mut in_use, mut apart, mut peak) = (Vec::<usize>::new(), Vec::new(), 0);
    for &block in &by_first {
        in_use.retain(|&other| blocks[other].last >= blocks[block].first);
        in_use.iter().for_each(|&other| packer.separate(block, other));
        in_use.push(block);
        peak = in_use.iter().map(|&it| blocks[it].size).fold(0, u64::saturating_add).max(peak);
        if in_use.len() > MAX_IN_USE {
            in_use.sort_by_key(|&it| blocks[it].last);
            apart.extend(in_use.pop());
        }
    }
    apart.iter().for_each(|&block| packer.sizes[block] = 0);
    let mut packing = packer.best(&by_first, peak);
    for block in apart {
        packing.offsets[block] = packing.end;
        packing.end = packing.end.saturating_add(blocks[block].size);
    }
    packing
}

/// Packs blocks of these sizes, of which the two in each of `rivals` may be in use together.
pub(crate) fn pack_rivals(
    sizes: Vec<u64>,
    rivals: impl IntoIterator<Item = (usize, usize)>,
) -> Packing {
    let mut peak = sizes.iter().copied().max().unwrap_or(0);
    let mut packer = Packer::new(sizes);
    for (a, b) in rivals {
        packer.separate(a, b);
        peak = peak.max(packer.sizes[a].saturating_add(packer.sizes[b]));
    }
    packer.best(&Vec::from_iter(0..packer.sizes.len()), peak)
}

struct Packer {
    sizes: Vec<u64>,
    /// For each block, those that it cannot share bytes with.
    rivals: Vec<Vec<usize>>,
}

impl Packer {
    fn new(sizes: Vec<u64>) -> Self {
        Self { rivals: vec![Vec::new(); sizes.len()], sizes }
    }

    fn separate(&mut self, a: usize, b: usize) {
        self.rivals[a].push(b);
        self.rivals[b].push(a);
    }

    /// The smallest of a few packings. `in_time` are the blocks in the order of their first use.
    /// None can be smaller than `peak`, the most bytes that are in use at once.
    fn best(&self, in_time: &[usize], peak: u64) -> Packing {
        let mut by_size = in_time.to_vec();
        by_size.sort_by_key(|&block| Reverse(self.sizes[block]));
        let backwards: Vec<usize> = in_time.iter().rev().copied().collect();
        let mut best = self.place(&by_size, 0);
        for order in [in_time, &backwards, &by_size] {
            if best.end > peak {
                best = std::cmp::min_by_key(best, self.place(order, peak), |it| it.end);
            }
        }
        best
    }

    /// Puts each block at the bottom, or else just under `top`, or else in the lowest gap.
    fn place(&self, order: &[usize], top: u64) -> Packing {
        let mut spans: Vec<Option<(u64, u64)>> = vec![None; self.sizes.len()];
        for &block in order.iter().filter(|&&block| self.sizes[block] > 0) {
            let mut taken: Vec<_> = self.rivals[block].iter().filter_map(|&it| spans[it]).collect();
            taken.sort_unstable();
            let size = self.sizes[block];
            let gap_from = |least: u64| {
                taken.iter().fold(least, |offset, &(start, end)| {
                    if start < offset.saturating_add(size) { offset.max(end) } else { offset }
                })
            };
            let lowest = gap_from(0);
            let highest = top.checked_sub(size).filter(|&it| lowest > 0 && gap_from(it) == it);
            let offset = highest.unwrap_or(lowest);
            spans[block] = Some((offset, offset.saturating_add(size)));
        }
        let end = spans.iter().flatten().map(|span| span.1).max().unwrap_or(0);
        let offsets = spans.iter().map(|span| span.map_or(0, |span| span.0)).collect();
        Packing { offsets, end }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checked(blocks: &[Block]) -> Packing {
        let packing = pack(blocks);
        let placed = || blocks.iter().zip(&packing.offsets).enumerate();
        for (index, (a, &at)) in placed() {
            assert!(at + a.size <= packing.end);
            for (_, (b, &other)) in placed().take(index) {
                let is_apart = at + a.size <= other || other + b.size <= at;
                assert!(is_apart || a.last < b.first || b.last < a.first, "{a:?} {b:?}");
            }
        }
        packing
    }

    #[test]
    fn a_chain_of_layers_needs_only_its_peak() {
        let layer = |(size, first)| Block { size, first, last: first + 1 };
        let chain: Vec<Block> = [50, 40, 30, 60, 20, 70].into_iter().zip(0..).map(layer).collect();
        let packing = checked(&chain);
        assert_eq!(packing.end, 30 + 60);
    }

    #[test]
    fn blocks_in_use_together_never_share() {
        let block =
            |n: usize| Block { size: (n * 37 % 23 + 1) as u64, first: n, last: n + n * n % 401 };
        checked(&Vec::from_iter((0..600).map(block)));
    }
}
