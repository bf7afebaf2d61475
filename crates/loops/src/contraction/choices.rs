//! Chooses the loops that give a contraction's tiles their lanes and rows, and its arithmetic.

use plainc_ir::range::Range;
use plainc_ir::{Context, Type};

use super::{Contraction, Dim, Method, Plane, rounded_up, stride, turns};
use crate::{Primitives, Target};

/// A float holds every integer up to this exactly.
const EXACT_IN_FLOAT: Range = Range::new(-(1 << f32::MANTISSA_DIGITS), 1 << f32::MANTISSA_DIGITS);

/// A sum that can be multiplied by 256 within 32 bits.
const SHAREABLE_SUM: Range = Range::new(-(1 << 23), (1 << 23) - 1);

/// A weight that leaves room for another in 16 bits.
const SHAREABLE_WEIGHT: Range = Range::new(-127, 127);

/// Copying or storing one number takes about as long as this many products of vectors.
const MOVE_COST: f64 = 2.0;

impl Contraction<'_> {
    /// The loop to take lanes from: the last of the output, unless channels are better. Integers
    /// are always best taken across channels, wherever they lie.
    pub(super) fn lanes(&self, is_integer: bool, unit: i64) -> Option<Dim> {
        let ([image, weights], last) = (&self.factors, *self.parallel.last()?);
        let (products, offset) = (turns(&self.reduction), image.element.offset());
        // What must be copied one by one for a pixel, before the next pixel's lie beside it.
        let gathered = match stride(&offset, last).abs() {
            1 => 0,
            apart if image.element.subscripts.iter().any(|it| stride(&it.0, last) == 1) => {
                apart.min(products)
            }
            _ => products,
        };
        let is_better = |&dim: &Dim| {
            let vectors = |count: i64| (rounded_up(count, unit) / unit) as f64;
            let by_channel = products as f64 * vectors(dim.count) + MOVE_COST * dim.count as f64;
            let by_pixel = (products * dim.count) as f64 * vectors(last.count) / last.count as f64
                + MOVE_COST * gathered as f64;
            if image.varies(dim) {
                stride(&offset, dim) == 1
            } else {
                is_integer || by_channel < by_pixel
            }
        };
        let channels = self.channels.iter().filter(|_| weights.contents.is_some());
        let is_taken = weights.contents.is_some() && weights.varies(last) && !image.varies(last);
        let lanes = channels.copied().rfind(is_better).filter(|_| !is_taken).unwrap_or(last);
        (!self.reduction.is_empty() && (image.varies(lanes) || weights.varies(lanes)))
            .then_some(lanes)
    }

    /// The loop to take rows from: one along which a load across the lanes stays the same, or else
    /// the other factor does.
    pub(super) fn rows(&self, lanes: Dim) -> Option<Dim> {
        let wide = usize::from(self.factors[1].varies(lanes));
        let fixed_along = |side: usize| {
            self.parallel
                .iter()
                .copied()
                .rfind(|&dim| dim != lanes && !self.factors[side].varies(dim))
        };
        fixed_along(wide).or_else(|| fixed_along(1 - wide).filter(|_| wide == 0))
    }

    /// The loop that moves a depthwise window down, so that rows of it serve several results.
    pub(super) fn down(&self, lanes: Dim) -> Option<Dim> {
        let ([image, _], &[.., by_row, _]) = (&self.factors, &self.reduction[..]) else {
            return None;
        };
        let is_down = |&dim: &Dim| {
            let mut subscripts = image.element.subscripts.iter();
            subscripts.any(|(it, _)| {
                stride(it, by_row) == 1 && (1..by_row.count).contains(&stride(it, dim))
            })
        };
        self.parallel.iter().copied().find(is_down).filter(|_| image.varies(lanes))
    }

    /// Whether the innermost loop of a depthwise sum runs along a plane of one channel.
    fn has_adjacent_taps(&self, lanes: Dim) -> bool {
        let [image, weights] = &self.factors;
        let own = self.parallel.iter().filter(|&&dim| !weights.varies(dim)).chain(&self.reduction);
        let plane = Plane::new(image, &Vec::from_iter(own.copied()), None);
        weights.contents.is_some()
            && weights.varies(lanes)
            && self.graph[self.sum].ty == Type::I32
            && plane.zip(self.reduction.last()).is_some_and(|(plane, &taps)| plane.runs_along(taps))
    }

    /// Whether the weights are constant, and all lie in `range`.
    fn has_weights_in(&self, ctx: &Context, range: Range) -> bool {
        let fit = self.each_channel(ctx, |weights| weights.iter().all(|&it| range.contains(it)));
        fit.is_some_and(|channels| channels.into_iter().all(|fits| fits))
    }

    /// Whether bytes are multiplied, and a lane's next product is of the next byte or the next pixel.
    pub(super) fn suits_bytes(&self, ctx: &Context, lanes: Dim) -> bool {
        let [image, weights] = &self.factors;
        let is_by_pixel = || {
            let own = self.parallel.iter().filter(|&&dim| dim == lanes || !weights.varies(dim));
            let plane = Plane::new(
                image,
                &Vec::from_iter(own.chain(&self.reduction).copied()),
                Some(lanes),
            )?;
            let taps = stride(&plane.offset, *self.reduction.last()?);
            Some(plane.runs_along(lanes) && taps == lanes.count)
        };
        (image.stored, self.graph[self.sum].ty) == (Type::I8, Type::I32)
            && weights.varies(lanes)
            && (!image.varies(lanes) || is_by_pixel() == Some(true))
            && self.has_weights_in(ctx, Range::of(Type::I8))
    }

    pub(super) fn method(
        &self,
        ctx: &Context,
        lanes: Dim,
        sums: Option<Range>,
        target: &Target,
    ) -> Option<Method> {
        let ([image, weights], primitives) = (&self.factors, target.tiles.primitives);
        let is_dense = weights.contents.is_some()
            && !image.varies(lanes)
            && self.graph[self.sum].ty == Type::I32;
        let has_vectors = matches!(primitives, Primitives::Vectors | Primitives::WideVectors);
        let Some(sums) = sums else {
            return Some(if has_vectors { Method::Floats } else { Method::Plain });
        };
        let are_shareable =
            || sums.is_within(SHAREABLE_SUM) && self.has_weights_in(ctx, SHAREABLE_WEIGHT);
        Some(match primitives {
            Primitives::Vectors if is_dense => Method::Pairs,
            _ if has_vectors && !is_dense && sums.is_within(EXACT_IN_FLOAT) => Method::Floats,
            Primitives::WideVectors => return None,
            Primitives::Halves if is_dense && are_shareable() => Method::SharedQuads,
            Primitives::Halves if is_dense => Method::Quads,
            Primitives::Halves if self.has_adjacent_taps(lanes) => Method::Quads,
            _ if is_dense => Method::Dots,
            _ => Method::Plain,
        })
    }
}
