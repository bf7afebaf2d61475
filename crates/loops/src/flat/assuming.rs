//! The ranges of polynomials, sharpened by conditions and by what their factors cannot exceed.

use plainc_ir::range::Range;

use super::{Condition, Facts, LIMIT};
use crate::Poly;

/// The ranges of values where some conditions hold.
#[derive(Clone, Copy)]
pub struct Assuming<'a> {
    /// What holds anyway.
    pub facts: &'a dyn Facts,
    /// What is assumed.
    pub conditions: &'a [Condition],
}

impl Assuming<'_> {
    /// The range of `poly`, if no step of working it out overflows.
    pub fn range(&self, poly: &Poly) -> Option<Range> {
        let plain = self.plain_range(poly)?;
        if poly.values().all(|value| self.facts.ceilings(value).is_empty()) {
            return Some(plain);
        }
        let high = self.raised(poly, 1).map_or(plain.high, |it| it.high);
        let low = self.raised(poly, -1).map_or(plain.low, |it| it.low);
        Some(plain.intersection(Range::new(low, high)).unwrap_or(plain))
    }

    pub(super) fn proves(&self, poly: &Poly, range: Range) -> bool {
        self.range(poly).is_some_and(|it| it.is_within(range))
    }

    /// The range of `poly` with ceilings in the place of the factors whose coefficients have this
    /// `sign`, if that brings its end on that side in. What a ceiling has in common with the other
    /// terms cancels, as for the index `i + j` in a tile whose `j` is below `n - i`.
    fn raised(&self, poly: &Poly, sign: i64) -> Option<Range> {
        // Small coefficients do not wrap, so the polynomials below are those of whole numbers.
        let is_small = |it: &Poly| {
            let mut numbers = it.terms.iter().map(|it| it.coefficient).chain([it.constant]);
            numbers.all(|it| (-LIMIT..=LIMIT).contains(&it))
        };
        let is_closer = |a: Range, b: Range| if sign > 0 { a.high < b.high } else { a.low > b.low };
        let mut best: Option<(Poly, Range)> = None;
        for term in poly.terms.iter().filter(|term| term.coefficient.signum() == sign) {
            let mut factors = term.factors();
            let (Some(value), None) = (factors.next(), factors.next()) else { continue };
            let from = best.as_ref().map_or(poly, |it| &it.0);
            let raise = |ceiling: &Poly| {
                self.plain_range(ceiling)?;
                [poly, from, ceiling].into_iter().all(is_small).then_some(())?;
                let raised = from + &(ceiling - &value.into()).scaled(term.coefficient);
                let range = self.plain_range(&raised)?;
                is_closer(range, self.plain_range(from)?).then_some((raised, range))
            };
            let tries = self.facts.ceilings(value).iter().filter(|it| it.degree() > 0);
            let closest =
                |a: (Poly, Range), b: (Poly, Range)| if is_closer(b.1, a.1) { b } else { a };
            best = tries.filter_map(raise).reduce(closest).or(best);
        }
        best.map(|it| it.1)
    }

    fn plain_range(&self, poly: &Poly) -> Option<Range> {
        poly.range(|value| {
            let alone = Poly::from(value);
            let on_value = self.conditions.iter().filter(|it| it.poly.terms == alone.terms);
            let limits = on_value
                .filter_map(|it| it.range.plus(Range::exactly(it.poly.constant.checked_neg()?)));
            limits.fold(self.facts.range_of(value), |all, it| all.intersection(it).unwrap_or(all))
        })
    }
}
