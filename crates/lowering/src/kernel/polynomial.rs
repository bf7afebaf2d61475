//! Writes polynomials as a person would: `i + row - 1`, and `i < n` for `n - i - 1 >= 0`.

use plainc_ir::ops::emitc;
use plainc_ir::{Cursor, Relation, Type, Value};
use plainc_loops::{Poly, Term};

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
    let terms = poly.terms.iter().map(|term| (Vec::from_iter(term.factors()), term.coefficient));
    let mut terms =
        Vec::from_iter(terms.chain((poly.constant != 0).then_some((Vec::new(), poly.constant))));
    // A constant comes last, unless all else is subtracted from it.
    let leads = sum.is_none() && poly.terms.iter().all(|term| term.coefficient < 0);
    terms.sort_by_key(|(factors, coefficient)| {
        let size =
            coefficient.unsigned_abs().saturating_mul(1 << (32 * factors.len().clamp(1, 2) - 32));
        (factors.is_empty() && !leads, *coefficient < 0, std::cmp::Reverse(size))
    });
    for (factors, coefficient) in terms {
        let is_subtracted = sum.is_some() && coefficient < 0 && coefficient != i64::MIN;
        let coefficient = if is_subtracted { -coefficient } else { coefficient };
        // Counters have the highest numbers, and read best in front: `i * n`.
        let mut factors = Vec::from_iter(factors.into_iter().rev().map(|value| factor(at, value)));
        factors.extend((coefficient != 1 || factors.is_empty()).then(|| at.int(coefficient, ty)));
        let product = factors.into_iter().reduce(|a, b| at.binary(emitc::MUL, a, b));
        let kind = if is_subtracted { emitc::SUB } else { emitc::ADD };
        sum = sum.into_iter().chain(product).reduce(|a, b| at.binary(kind, a, b));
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
