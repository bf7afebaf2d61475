//! Fills a vector with several pixels, where one has too few channels.
//!
//! The pixels of a group lie side by side in the output, so they can be taken for one pixel with
//! more channels. A depthwise layer repeats its weights for each. Any other gets one window that
//! covers all of theirs, with weights of 0 outside each one's own, so it must be of integers.

use plainc_ir::{AttrKind, Context, Type};

use super::{Contraction, Dim, Factor, Kind, flattened, offsets, stride, turns};
use crate::{Poly, Tree, substituted};

impl<'c> Contraction<'c> {
    /// Makes `lanes` as many pixels as fit in `unit`. Gives the new lanes, or changes nothing. The
    /// weights must be bytes, and the constants of each channel folded.
    pub(super) fn group_pixels(
        &mut self,
        ctx: &'c Context,
        tree: &mut Tree,
        lanes: Dim,
        unit: i64,
    ) -> Option<Dim> {
        let &[.., pixels, last] = &self.parallel[..] else { return None };
        let group = (2..=unit / lanes.count).rev().find(|group| pixels.count % group == 0)?;
        let runs_on = |poly: &Poly| stride(poly, pixels) == stride(poly, lanes) * lanes.count;
        let around = self.epilogue().into_iter().filter_map(|id| self.graph[id].kind.poly());
        let is_flat = around.chain([self.output.offset()]).all(|poly| runs_on(&poly));
        (last == lanes && self.channels == [lanes] && is_flat).then_some(())?;

        let filters = self.each_channel(ctx, <[i64]>::to_vec)?;
        let weights = match self.factors[0].varies(lanes) {
            true => self.factors[0]
                .flatten(pixels, lanes)
                .map(|()| filters.concat().repeat(group as usize))?,
            false => self.widen_window(tree, pixels, group, &filters),
        };
        let wider = Dim { count: lanes.count * group, ..lanes };
        self.parallel.truncate(self.parallel.len() - 2);
        let groups = Dim { count: pixels.count / group, ..pixels };
        self.parallel.extend([groups, wider].into_iter().filter(|dim| dim.count > 1));
        self.channels = vec![wider];
        let first = if groups.count > 1 {
            Poly::from(pixels.counter).scaled(group)
        } else {
            Poly::default()
        };
        self.map_polys(|poly| substituted(poly, pixels.counter, &first));
        for node in self.graph.0.values_mut() {
            if let Kind::PerChannel(values) = &mut node.kind {
                *values = values.repeat(group as usize);
            }
        }
        let bytes = Vec::from_iter(weights.into_iter().map(|weight| weight as u8));
        let attr = ctx.dense_attr(ctx.tensor([bytes.len() as i64], Type::I8), bytes);
        let factor = &mut self.factors[1];
        (factor.stored, factor.is_unsigned, factor.zero_point) = (Type::I8, false, 0);
        factor.element.subscripts = vec![(flattened(&[&[wider], &self.reduction[..]].concat()), 1)];
        if let AttrKind::Dense(dense) = ctx.attr_kind(attr) {
            factor.contents = Some(dense);
        }
        Some(wider)
    }

    /// Has the sum cover the windows of `group` pixels. Gives the weights of each of their channels.
    fn widen_window(
        &mut self,
        tree: &mut Tree,
        pixels: Dim,
        group: i64,
        filters: &[Vec<i64>],
    ) -> Vec<i64> {
        let (image, own_taps) = (&mut self.factors[0], flattened(&self.reduction));
        let polys = Vec::from_iter(image.polys_mut().map(|poly| poly.clone()));
        // The loop along which the next pixel's window overlaps this one, and how far on it starts.
        let overlap = self.reduction.iter().find_map(|&taps| {
            let moves =
                |step: &i64| polys.iter().all(|it| stride(it, pixels) == stride(it, taps) * step);
            Some((taps, (1..=taps.count).find(moves)?))
        });
        let (taps, step) = overlap.unwrap_or_else(|| {
            let taps = Dim { counter: tree.new_counter(), count: 1 };
            image
                .polys_mut()
                .for_each(|it| *it = &*it + &Poly::from(taps.counter).scaled(stride(it, pixels)));
            self.reduction.insert(0, taps);
            (taps, 1)
        });
        let across = self.reduction.iter_mut().filter(|dim| **dim == taps);
        across.for_each(|dim| dim.count += step * (group - 1));
        let columns = offsets(&taps.counter.into(), &self.reduction);
        let (places, apart) = (offsets(&own_taps, &self.reduction), stride(&own_taps, taps));
        let mut weights =
            Vec::with_capacity((turns(&self.reduction) * group) as usize * filters.len());
        for first in (0..group).map(|pixel| pixel * step) {
            for filter in filters {
                weights.extend(columns.iter().zip(&places).map(|(column, place)| {
                    let is_own = (first..first + taps.count).contains(column);
                    if is_own { filter[(place - first * apart) as usize] } else { 0 }
                }));
            }
        }
        weights
    }
}

impl Factor<'_> {
    /// Makes one subscript of those for `pixels` and `lanes`, if it runs straight through both.
    fn flatten(&mut self, pixels: Dim, lanes: Dim) -> Option<()> {
        let [.., (column, size), (channel, 1)] = &self.element.subscripts[..] else { return None };
        (*size == lanes.count && *channel == lanes.counter.into()).then_some(())?;
        (stride(&self.element.offset(), pixels) == *size && stride(column, pixels) == 1)
            .then_some(())?;
        let flat = &column.scaled(*size) + channel;
        let flattened = |guard: &Poly| match stride(guard, pixels) {
            0 => Some(guard.clone()),
            1 => Some(&guard.scaled(*size) + channel),
            -1 => Some(&(&guard.scaled(*size) - channel) + (size - 1)),
            _ => None,
        };
        self.guards = self.guards.iter().map(flattened).collect::<Option<_>>()?;
        self.element.subscripts.truncate(self.element.subscripts.len() - 2);
        self.element.subscripts.push((flat, 1));
        Some(())
    }
}
