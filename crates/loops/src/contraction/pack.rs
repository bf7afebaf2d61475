//! Puts constant weights in the order that tiles read them.

use plainc_ir::range::Range;
use plainc_ir::{Attr, Context, Type};

use super::{
    Dim, Level, Method, Plan, Source, flattened, merged, offsets, rounded_up, stride, without,
};
use crate::{Poly, Target};

/// The weights of a plan.
#[derive(Clone, Debug)]
pub struct Packed {
    /// The type of an element.
    pub element: Type,
    /// How many there are.
    pub count: i64,
    /// The elements.
    pub constant: Attr,
}

/// The lanes whose packed weights lie side by side.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Column {
    /// How many there are.
    pub(super) lanes: i64,
    /// What those at an edge are rounded up to.
    pub(super) unit: i64,
}

/// The order in which four bytes of a word are widened: its even ones, and then its odd ones.
const WIDENING_ORDER: [usize; 4] = [0, 2, 1, 3];

/// With fewer rows than this, it is quicker to widen each weight than to fetch twice the bytes.
const LEAST_ROWS_FOR_WIDE_WEIGHTS: i64 = 3;

impl Plan<'_> {
    /// Whether the image's bytes are widened a word at a time, which leaves them in
    /// `WIDENING_ORDER`, with the rows of a tile side by side.
    pub fn widens_words(&self) -> bool {
        let (image, reduction) = (&self.contraction.factors[0], &self.contraction.reduction);
        let is_run = |&run: &Dim| {
            run.count % self.depth == 0
                && stride(&image.element.offset(), run) == 1
                && image.guards.iter().all(|guard| stride(guard, run) == 0)
        };
        matches!(
            (self.method, &self.sources[0]),
            (Method::Quads | Method::SharedQuads, Source::Panel)
        ) && (image.stored, image.is_unsigned, image.zero_point) == (Type::I8, false, 0)
            && merged(reduction, &image.polys()).last().is_some_and(is_run)
    }

    /// How many weights lie side by side in each lane.
    fn run(&self) -> i64 {
        if self.method == Method::Dots { self.padded_depth() } else { self.depth }
    }

    /// The channels that are not lanes, and how many lanes each has.
    fn blocks(&self) -> (Vec<Dim>, i64) {
        let channels = &self.contraction.channels;
        let others = channels.iter().copied().filter(|&dim| dim != self.lanes).collect();
        (
            others,
            if channels.contains(&self.lanes) {
                rounded_up(self.lanes.count, self.column.unit)
            } else {
                1
            },
        )
    }

    /// Where a tile that is `width` lanes wide finds its weight, counted in weights. The rows and
    /// lanes are those of [`Plan::within`], and the other counters are at the tile's start.
    pub fn packed_offset(&self, width: i64) -> Poly {
        let ((others, lanes), depth) = (self.blocks(), self.padded_depth());
        let (block, step) = (flattened(&others), flattened(&self.steps));
        if !self.contraction.channels.contains(&self.lanes) {
            let row = Poly::from(self.within[0]).scaled(stride(&block, self.rows));
            return &(&block + &row).scaled(depth) + &step;
        }
        let tile = (&block.scaled(lanes) + &self.lanes.counter.into()).scaled(depth);
        let (column, lane) = (rounded_up(width, self.column.unit), Poly::from(self.within[1]));
        let step = if self.method == Method::Dots {
            step
        } else {
            step.scaled(column.min(self.column.lanes))
        };
        &(&tile + &step) + &lane.scaled(if column > self.column.lanes { depth } else { self.run() })
    }

    /// How many bytes into the weights a step should fetch ahead, if they are too many for the cache.
    /// Between them, the tiles of one column fetch the weights of the next.
    pub fn fetch_ahead(&self, ctx: &Context, target: &Target) -> Option<Poly> {
        let Source::Packed(packed) = &self.sources[1] else { return None };
        let is_streamed =
            self.levels.ends_with(&[Level::Lanes, Level::Rows]) && self.rows.count > self.tile.rows;
        let size = ctx.byte_size(packed.element)? as i64;
        (is_streamed && self.has_vectors() && packed.count * size > target.cache_bytes?)
            .then_some(())?;
        let (step, share) =
            (self.tile.lanes * size, |bytes| rounded_up(bytes, self.rows.count) / self.rows.count);
        let column = step * self.padded_depth();
        let start = without(&self.packed_offset(0), &[Dim { counter: self.within[1], count: 1 }]);
        let by_row = Poly::from(self.rows.counter).scaled(share(column));
        let by_step = flattened(&self.steps).scaled(share(step * self.tile.rows));
        Some(&(&start.scaled(size) + column) + &(&by_row + &by_step))
    }

    pub(super) fn pack(&self, ctx: &Context, target: &Target) -> Option<Packed> {
        let contraction = &self.contraction;
        let channels = contraction.each_channel(ctx, <[i64]>::to_vec)?;
        let element = self.packed_type(&channels, target);
        let size =
            ctx.byte_size(element).filter(|_| element != Type::I64).unwrap_or(size_of::<i16>());
        let is_converted = element == Type::F32 && contraction.factors[1].stored != element;
        let mut bytes = Vec::new();
        let mut push = |weight: i64| {
            let bits = if is_converted { (weight as f32).to_bits().into() } else { weight };
            bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
        };
        let (number, taps) = (flattened(&contraction.channels), self.taps());
        let ((others, lanes), lane_stride) = (self.blocks(), stride(&number, self.lanes));
        for block in offsets(&number, &others) {
            let weight = |lane: i64, tap: Option<usize>| match tap {
                Some(tap) if lane < self.lanes.count => {
                    channels[(block + lane * lane_stride) as usize][tap]
                }
                _ => 0,
            };
            for first in (0..lanes).step_by(self.column.lanes as usize) {
                let tile = first..lanes.min(first + self.column.lanes);
                for run in taps.chunks(self.run() as usize) {
                    if self.method == Method::SharedQuads {
                        for lane in tile.clone().step_by(2) {
                            run.iter().for_each(|&tap| {
                                push(256 * weight(lane, tap) + weight(lane + 1, tap))
                            });
                        }
                    } else {
                        tile.clone()
                            .for_each(|lane| run.iter().for_each(|&tap| push(weight(lane, tap))));
                    }
                }
            }
        }
        let count = (bytes.len() / ctx.byte_size(element)?) as i64;
        Some(Packed {
            element,
            count,
            constant: ctx.dense_attr(ctx.tensor([count], element), bytes),
        })
    }

    fn packed_type(&self, channels: &[Vec<i64>], target: &Target) -> Type {
        let are_bytes =
            || channels.iter().flatten().all(|&weight| Range::of(Type::I8).contains(weight));
        let reuses_weights = self.contraction.parallel.iter().any(|&dim| {
            !self.contraction.factors[1].varies(dim) && dim.count >= LEAST_ROWS_FOR_WIDE_WEIGHTS
        });
        match self.method {
            _ if self.staged[1] == Type::F32 => Type::F32,
            // Each holds four, and is aligned for one load.
            Method::Quads | Method::SharedQuads => Type::I64,
            Method::Bytes => Type::I8,
            Method::Pairs if reuses_weights => Type::I16,
            // Compilers vectorise a loop over bytes only if it fills whole vectors of them.
            Method::Dots if self.padded_depth() % target.vector_bytes != 0 => Type::I16,
            _ if are_bytes() => Type::I8,
            _ => Type::I16,
        }
    }

    /// For each step of a sum, the number of its weight among those of a channel.
    fn taps(&self) -> Vec<Option<usize>> {
        let count = super::turns(&self.contraction.reduction) as usize;
        let padded = self.steps.last().map_or(1, |last| last.count) as usize;
        let run = count / (self.padded_depth() as usize / padded);
        let is_turned = self.widens_words();
        let tap = |step: usize| {
            let step = if is_turned { step / 4 * 4 + WIDENING_ORDER[step % 4] } else { step };
            (step % padded < run).then_some(step / padded * run + step % padded)
        };
        (0..self.padded_depth() as usize).map(tap).collect()
    }
}
