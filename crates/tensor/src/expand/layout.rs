//! The ops that lay elements out anew: pack, unpack, gather and scatter.

use plainc_ir::ops::arith;
use plainc_ir::{Cursor, Type, Value, key};

use super::Expansion;
use crate::build::{Build, Size, Slice, inverse};
use crate::loops::Loops;

/// How a plain tensor is cut into tiles.
struct Tiling {
    /// The sizes of the plain tensor once it is padded to whole tiles.
    padded: Vec<Size>,
    /// The same, with each tiled dimension as two: the tile, and the place in it.
    split: Vec<Size>,
    /// For each dimension of the packed tensor, which of `split` it is.
    order: Vec<usize>,
}

impl Expansion<'_, '_> {
    fn tiling(&mut self, packed: Value) -> Tiling {
        let (sizes, tiled) = (self.at.sizes(packed), self.positions(key::INNER_DIMS_POS));
        let rank = sizes.len() - tiled.len();
        let mut plain_dimensions = self.positions(key::OUTER_DIMS_PERM);
        plain_dimensions.extend(plain_dimensions.len()..rank);
        plain_dimensions.extend(tiled);
        let mut by_place: Vec<usize> = (0..sizes.len()).collect();
        by_place.sort_by_key(|&dimension| plain_dimensions[dimension]);
        let mut padded = vec![Size::Fixed(1); rank];
        for (&dimension, &size) in plain_dimensions.iter().zip(&sizes) {
            padded[dimension] = self.at.size_op(arith::MULI, padded[dimension], size);
        }
        let split = by_place.iter().map(|&dimension| sizes[dimension]).collect();
        Tiling { padded, split, order: inverse(&by_place) }
    }

    pub(super) fn pack(&mut self) -> Value {
        let (mut source, tiling) = (self.operand(0), self.tiling(self.operand(1)));
        let stated = self.at.body.attr(self.op, key::STATIC_INNER_TILES);
        let stated = stated.and_then(|it| self.at.ctx.as_ints(it)).unwrap_or_default();
        let dynamic = stated.iter().filter(|&&tile| tile < 0).count();
        if self.operands().len() > 2 + dynamic {
            let sizes = self.at.sizes(source);
            let missing = |(&padded, size)| self.at.size_op(arith::SUBI, padded, size);
            let high: Vec<Size> = tiling.padded.iter().zip(sizes).map(missing).collect();
            let (low, value) = (vec![Size::Fixed(0); high.len()], self.operand(2));
            source = self.at.pad(source, &low, &high, value);
        }
        let split = self.at.reshape(source, &tiling.split);
        self.at.transpose(split, &tiling.order)
    }

    pub(super) fn unpack(&mut self) -> Value {
        let (source, target) = (self.operand(0), self.operand(1));
        let tiling = self.tiling(source);
        let split = self.at.transpose(source, &inverse(&tiling.order));
        let (padded, sizes) = (self.at.reshape(split, &tiling.padded), self.at.sizes(target));
        self.at.extract_slice(padded, &Slice::new(vec![Size::Fixed(0); sizes.len()], sizes))
    }

    pub(super) fn gather(&mut self) -> Value {
        let (source, coordinates) = (self.operand(0), self.operand(1));
        let (listed, result) = (self.positions(key::GATHER_DIMS), self.result());
        let (shape, element) = self.at.shape(result);
        let (mut sizes, source_sizes) = (self.at.sizes(coordinates), self.at.sizes(source));
        sizes.pop();
        let keeps_rank = shape.len() == sizes.len() + source_sizes.len();
        sizes.extend(source_sizes.iter().enumerate().filter_map(|(dimension, &size)| {
            if listed.contains(&dimension) {
                keeps_rank.then_some(Size::Fixed(1))
            } else {
                Some(size)
            }
        }));
        self.at.compute(&[], &sizes, element, |at, _| {
            let place: Vec<Value> = (0..sizes.len()).map(|number| at.loop_index(number)).collect();
            let indices = selected(at, source, coordinates, &listed, &place);
            at.extract(source, &indices)
        })
    }

    pub(super) fn scatter(&mut self) -> Value {
        let (slices, target, coordinates) = (self.operand(0), self.operand(1), self.operand(2));
        let (listed, sizes) = (self.positions(key::SCATTER_DIMS), self.at.sizes(slices));
        let mut loops = Loops::carrying(vec![target]);
        let place = self.count_up_to(&mut loops, &sizes);
        let indices = selected(self.at, target, coordinates, &listed, &place);
        let element = self.at.extract(slices, &place);
        let next = self.at.insert(element, loops.carried[0], &indices);
        loops.close(self.at, vec![next])[0]
    }
}

/// The indices in `whole` of the element at `place` in the slices that `coordinates` selects.
fn selected(
    at: &mut Cursor,
    whole: Value,
    coordinates: Value,
    listed: &[usize],
    place: &[Value],
) -> Vec<Value> {
    let (batch, inside) = place.split_at(at.shape(coordinates).0.len() - 1);
    let mut indices = inside.to_vec();
    let keeps_rank = inside.len() == at.shape(whole).0.len();
    for (number, &dimension) in listed.iter().enumerate() {
        let position = [batch, &[at.index(number as i64)]].concat();
        let mut index = at.extract(coordinates, &position);
        if at.ty(index) != Type::INDEX {
            index = at.op(arith::INDEX_CAST).operands(&[index]).value(Type::INDEX);
        }
        indices.splice(dimension..dimension + usize::from(keeps_rank), [index]);
    }
    indices
}
