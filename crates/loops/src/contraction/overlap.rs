//! When the output may take the place of the image, as the image is used up.

use plainc_ir::Context;

use super::{Dim, Kind, Level, Plan, Source, reach, stride, without};
use crate::Poly;

impl Plan<'_> {
    /// How many bytes below the first factor's array the output's may start, if they may overlap.
    pub fn overlap(&self, ctx: &Context) -> Option<i64> {
        let contraction = &self.contraction;
        let (image, graph) = (&contraction.factors[0], &contraction.graph);
        let reads_either = |id| {
            let arrays = [image.element.array, contraction.output.array];
            matches!(&graph[id].kind, Kind::Load(element, _) if arrays.contains(&element.array))
        };
        let is_alone = matches!(self.sources[1], Source::Packed(_))
            && !contraction.epilogue().into_iter().any(reads_either);
        let bytes = |offset: Poly, ty| Some(offset.scaled(ctx.byte_size(ty)? as i64));
        let read = bytes(image.element.offset(), image.stored)?;
        let written = bytes(contraction.output.offset(), graph[contraction.result].ty)?;
        let all = [&contraction.parallel[..], &contraction.reduction].concat();
        let is_placed =
            [&read, &written].iter().all(|it| without(it, &all).as_constant().is_some());
        match self.sources[0] {
            _ if !is_alone || !is_placed => None,
            Source::Plane(_) if self.is_depthwise() => {
                self.keeps_channels([&read, &written], &all).then_some(0)
            }
            Source::Panel => self.lead(&read, &written),
            _ => None,
        }
    }

    /// Whether each lane is read from and written to the same bytes of every pixel, all of which
    /// are copied before the first is written.
    fn keeps_channels(&self, offsets: [&Poly; 2], all: &[Dim]) -> bool {
        let size = stride(offsets[0], self.lanes);
        let is_by_pixel = |offset: &&Poly| {
            let others =
                all.iter().filter(|&&dim| dim != self.lanes).map(|&dim| stride(offset, dim));
            stride(offset, self.lanes) == size
                && others
                    .chain([offset.constant])
                    .all(|step| step.checked_rem(size * self.lanes.count) == Some(0))
        };
        let is_same_type = self.contraction.factors[0].stored
            == self.contraction.graph[self.contraction.result].ty;
        is_same_type
            && self.levels.starts_with(&[Level::Lanes, Level::Stage(0)])
            && offsets.iter().all(is_by_pixel)
    }

    /// The most that a row of tiles writes beyond the first byte that it reads, if no later row
    /// reads below that byte.
    fn lead(&self, read: &Poly, written: &Poly) -> Option<i64> {
        let staged_at = self.levels.iter().position(|&level| level == Level::Stage(0))?;
        let outer = self.levels[..staged_at].iter().map(|level| match *level {
            Level::Repeat(dim) => Some(dim),
            Level::Rows => Some(self.rows),
            _ => None,
        });
        let outer = outer.collect::<Option<Vec<_>>>()?;
        let rises = |at: usize| {
            outer[at].count == 1
                || stride(read, outer[at]) >= reach(read, &outer[at + 1..]).high.max(0)
        };
        let inner = Vec::from_iter(
            self.contraction.parallel.iter().copied().filter(|dim| !outer.contains(dim)),
        );
        let within = [&inner[..], &[Dim { count: self.tile.rows, ..self.rows }]].concat();
        let ahead = written - read;
        let end = ahead.constant
            + reach(&ahead, &outer).high
            + reach(written, &within).high
            + size_of::<i64>() as i64;
        let lowest = reach(read, &self.contraction.reduction).low;
        (0..outer.len()).all(rises).then_some((end - lowest).max(0))
    }
}
