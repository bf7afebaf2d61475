//! Packs buffers of which some may overlap the input that they are computed from.
//!
//! Such an output starts some way below its input, so a chain of layers slides down the area. Each
//! block, in the order of time, goes as high as it can: back to the top as soon as there is room.
//! Bisection finds a small area in which that works.

use crate::packing::{self, Block, Packing};

/// With more blocks than this in use at once, none overlaps.
const MOST_IN_USE: usize = 128;

/// An output may share bytes with the block `input` if it starts `distance` below it, rounded up
/// to the alignment.
#[derive(Clone, Copy)]
pub(super) struct Lead {
    pub(super) input: usize,
    pub(super) distance: u64,
}

/// Packs `blocks`, whose sizes are multiples of `alignment`. Each has an entry in `leads`.
pub(super) fn pack(blocks: &[Block], leads: &[Option<Lead>], alignment: u64) -> Packing {
    let mut best = packing::pack(blocks);
    if leads.iter().all(Option::is_none) {
        return best;
    }
    let mut in_time: Vec<usize> = (0..blocks.len()).collect();
    in_time.sort_by_key(|&block| blocks[block].first);
    let mut too_small = 0;
    while best.end - too_small > alignment {
        let end = u64::midpoint(too_small, best.end) / alignment * alignment;
        match place(blocks, leads, &in_time, end, alignment) {
            Some(offsets) => best = Packing { offsets, end },
            None => too_small = end,
        }
    }
    best
}

/// The offsets of `blocks` in an area of `end` bytes, if they fit.
fn place(
    blocks: &[Block],
    leads: &[Option<Lead>],
    in_time: &[usize],
    end: u64,
    alignment: u64,
) -> Option<Vec<u64>> {
    let (mut offsets, mut in_use) = (vec![0; blocks.len()], Vec::<usize>::new());
    for &block in in_time.iter().filter(|&&block| blocks[block].size > 0) {
        let Block { size, first, .. } = blocks[block];
        in_use.retain(|&other| blocks[other].last >= first);
        in_use.sort_by_key(|&other| std::cmp::Reverse(offsets[other] + blocks[other].size));
        let top = end.checked_sub(size).filter(|_| in_use.len() <= MOST_IN_USE)?;
        // The highest offset up to `from` that is clear of the blocks in use, but for one.
        let highest = |from: u64, but: Option<usize>| {
            in_use.iter().filter(|&&other| Some(other) != but).try_fold(from, |offset, &other| {
                let is_clear = offset >= offsets[other] + blocks[other].size;
                if is_clear {
                    Some(offset)
                } else {
                    Some(offsets[other].checked_sub(size)?.min(offset))
                }
            })
        };
        let overlapping = leads[block].and_then(|Lead { input, distance }| {
            let offset = offsets[input].checked_sub(distance.next_multiple_of(alignment))?;
            (offset <= top && highest(offset, Some(input)) == Some(offset)).then_some(offset)
        });
        let offset = highest(top, None).max(overlapping)?;
        offsets[block] = offset;
        in_use.push(block);
    }
    Some(offsets)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chain_slides_down_and_starts_again_at_the_top() {
        let layer = |(size, first)| Block { size, first, last: first + 1 };
        let chain: Vec<Block> = [80, 80, 16, 16, 80].into_iter().zip(0..).map(layer).collect();
        let lead = |input, distance| Some(Lead { input, distance });
        let packing = pack(&chain, &[None, lead(0, 5), lead(1, 8), lead(2, 0), None], 8);
        assert_eq!((packing.end, packing.offsets), (96, vec![16, 8, 0, 80, 0]));
    }
}
