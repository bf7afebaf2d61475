//! Writes polynomials as a person would: `i + row - 1`, and `i < n` for `n - i - 1 >= 0`.

use plainc_ir::ops::emitc;
use plainc_ir::{Cursor, Relation, Type, Value};
use plainc_loops::{Poly, Term};
use smallvec::SmallVec;

/// `poly` in arithmetic of type `ty`. `factor` gives each of its values as that type.
pub(crate) fn polynomial(
    at: &mut Cursor,
    poly: &Poly,
    ty: Type,
    factor: &mut impl FnMut(&mut Cursor, Value) -> Value,
) -> Value {
    extended(at, None, poly, ty, factor)
}

/// As [`polynomial`], added to `sum`.
pub(super) fn extended(
    at: &mut Cursor,
    mut sum: Option<Value>,
    poly: &Poly,
    ty: Type,
    factor: &mut impl FnMut(&mut Cursor, Value) -> Value,
) -> Value {
    let mut terms = SmallVec::<[(Option<&Term>, i64); 4]>::new();
    poly.terms.iter().for_each(|term| terms.push((Some(term), term.coefficient)));
    if poly.constant != 0 {
        terms.push((None, poly.constant));
    }
    // A constant comes last, unless all else is subtracted from it.
    let leads = sum.is_none() && poly.terms.iter().all(|term| term.coefficient < 0);
    terms.sort_by_key(|&(term, coefficient)| {
        let is_product = term.is_some_and(|term| term.factors().count() > 1);
        let size = coefficient.unsigned_abs().saturating_mul(if is_product { 1 << 32 } else { 1 });
        (term.is_none() && !leads, coefficient < 0, std::cmp::Reverse(size))
    });
    for &(term, coefficient) in &terms {
        let is_subtracted = sum.is_some() && coefficient < 0 && coefficient != i64::MIN;
        let coefficient = if is_subtracted { -coefficient } else { coefficient };
        let mut factors = SmallVec::<[Value; 4]>::new();
        // Counters have the highest numbers, and read best in front: `i * n`.
        if let Some(term) = term {
            term.factors().rev().for_each(|value| factors.push(factor(at, value)));
        }
        if coefficient != 1 || factors.is_empty() {
            factors.push(at.int(coefficient, ty));
        }
        let product = factors[1..].iter().fold(factors[0], |a, &b| at.binary(emitc::MUL, a, b));
        let kind = if is_subtracted { emitc::SUB } else { emitc::ADD };
        sum = Some(sum.map_or(product, |sum| at.binary(kind, sum, product)));
    }
    sum.unwrap_or_else(|| at.int(0, ty))
}

/// A comparison that holds just when `poly` is at least zero, with nothing subtracted in it.
pub(crate) fn sides(poly: &Poly) -> (Poly, Relation, Poly) {
    let with_sign = |sign: i64| {
        let terms = poly.terms.iter().filter(|term| term.coefficient.signum() == sign);
        Poly::sum(terms.copied::<Term>(), 0).scaled(sign)
    };
    let (more, less) = (with_sign(1), with_sign(-1));
    match poly.constant {
        constant if more.is(0) => (less, Relation::Lt, Poly::from(constant.wrapping_add(1))),
        -1 => (more, Relation::Gt, less),
        constant if constant > 0 && !less.is(0) => (&more + constant, Relation::Ge, less),
        constant => (more, Relation::Ge, &less + constant.wrapping_neg()),
    }
}
