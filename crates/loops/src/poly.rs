//! Polynomials over a function's integer values, with arithmetic modulo 2⁶⁴.

use std::ops::{Add, Neg, Sub};

use cranelift_entity::packed_option::PackedOption;
use plainc_ir::Value;
use plainc_ir::range::Range;
use smallvec::{SmallVec, smallvec};

/// The most factors in a term: enough for a counter times three dynamic sizes.
const MAX_DEGREE: usize = 4;

/// A sum of [`Term`]s and a constant. A 32-bit value in it is read with its sign.
///
/// Equal polynomials compare equal: terms are sorted by their factors, and none is zero.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly {
    /// The terms that have factors.
    pub terms: SmallVec<[Term; 2]>,
    /// What is added to them.
    pub constant: i64,
}

/// A multiple of a product of values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term {
    /// In ascending order, which puts the empty places last.
    factors: [PackedOption<Value>; MAX_DEGREE],
    /// The multiple.
    pub coefficient: i64,
}

impl Term {
    fn new(factors: impl Iterator<Item = Value>, coefficient: i64) -> Option<Self> {
        let mut term = Self { factors: Default::default(), coefficient };
        for (index, factor) in factors.enumerate() {
            *term.factors.get_mut(index)? = factor.into();
        }
        term.factors.sort_unstable();
        Some(term)
    }

    /// Whether `value` is one of its factors.
    pub fn has(&self, value: Value) -> bool {
        self.factors.contains(&value.into())
    }

    /// The values that are multiplied, with repeats.
    pub fn factors(&self) -> impl DoubleEndedIterator<Item = Value> + Clone {
        self.factors.iter().filter_map(|factor| factor.expand())
    }

    /// This term without `factor`, which it has at most once.
    pub fn without(&self, factor: Value) -> Poly {
        match self.factors[..2] {
            [only, second] if only == factor.into() && second.is_none() => self.coefficient.into(),
            _ => {
                Poly::sum(Self::new(self.factors().filter(|&it| it != factor), self.coefficient), 0)
            }
        }
    }
}

impl Clone for Poly {
    /// A derived one would copy the terms one at a time.
    fn clone(&self) -> Self {
        Self { terms: SmallVec::from_slice(&self.terms), constant: self.constant }
    }
}

impl From<i64> for Poly {
    fn from(constant: i64) -> Self {
        Self { terms: SmallVec::new(), constant }
    }
}

impl From<Value> for Poly {
    fn from(value: Value) -> Self {
        let mut term = Term { factors: Default::default(), coefficient: 1 };
        term.factors[0] = value.into();
        Self { terms: smallvec![term], constant: 0 }
    }
}

impl Poly {
    /// The sum of `terms`, in any order, and `constant`.
    pub fn sum(terms: impl IntoIterator<Item = Term>, constant: i64) -> Self {
        let mut sum = Self::from(constant);
        for term in terms {
            let total = match sum.terms.binary_search_by(|it| it.factors.cmp(&term.factors)) {
                _ if term.factors[0].is_none() => &mut sum.constant,
                Ok(index) => &mut sum.terms[index].coefficient,
                Err(index) => {
                    sum.terms.insert(index, term);
                    continue;
                }
            };
            *total = total.wrapping_add(term.coefficient);
        }
        sum.terms.retain(|term| term.coefficient != 0);
        sum
    }

    /// Its value, if it has no terms.
    pub fn as_constant(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The value that is all there is to it, if there is one.
    pub fn as_value(&self) -> Option<Value> {
        let (&[term], 0) = (&self.terms[..], self.constant) else { return None };
        term.factors[0].expand().filter(|_| term.coefficient == 1 && term.factors[1].is_none())
    }

    /// Whether it is this constant.
    pub fn is(&self, constant: i64) -> bool {
        self.as_constant() == Some(constant)
    }

    /// Every value that it depends on, with repeats.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        self.terms.iter().flat_map(Term::factors)
    }

    /// The most factors that a term has.
    pub fn degree(&self) -> usize {
        self.terms.iter().map(|term| term.factors().count()).max().unwrap_or(0)
    }

    /// Whether it falls as its values grow, or is a negative constant.
    pub fn looks_negative(&self) -> bool {
        match self.as_constant() {
            Some(constant) => constant < 0,
            None => self.terms.iter().all(|term| term.coefficient < 0),
        }
    }

    /// Itself or its negative, whichever does not look negative.
    pub fn magnitude(&self) -> Self {
        if self.looks_negative() { -self } else { self.clone() }
    }

    /// The product with a number.
    pub fn scaled(&self, by: i64) -> Self {
        let mut scaled = Self::from(self.constant.wrapping_mul(by));
        self.scaled_terms(by).filter(|it| it.coefficient != 0).for_each(|it| scaled.terms.push(it));
        scaled
    }

    fn scaled_terms(&self, by: i64) -> impl Iterator<Item = Term> {
        let scale =
            move |&term: &Term| Term { coefficient: term.coefficient.wrapping_mul(by), ..term };
        self.terms.iter().map(scale)
    }

    /// The same polynomial over other values.
    pub fn renamed(&self, mut rename: impl FnMut(Value) -> Value) -> Self {
        let term = |term: &Term| Term::new(term.factors().map(&mut rename), term.coefficient);
        Self::sum(self.terms.iter().filter_map(term), self.constant)
    }

    /// The product, unless its degree is too high.
    pub fn times(&self, other: &Self) -> Option<Self> {
        match (self.as_constant(), other.as_constant()) {
            (Some(by), _) => return Some(other.scaled(by)),
            (_, Some(by)) => return Some(self.scaled(by)),
            _ => {}
        }
        let mut terms: SmallVec<[Term; 8]> = self.scaled_terms(other.constant).collect();
        terms.extend(other.scaled_terms(self.constant));
        for (a, b) in self.terms.iter().flat_map(|a| other.terms.iter().map(move |b| (a, b))) {
            let coefficient = a.coefficient.wrapping_mul(b.coefficient);
            terms.push(Term::new(a.factors().chain(b.factors()), coefficient)?);
        }
        Some(Self::sum(terms, self.constant.wrapping_mul(other.constant)))
    }

    /// The quotient by a positive number that divides every coefficient.
    pub fn divided(&self, by: i64) -> Option<Self> {
        let divide = |number: i64| (by > 0 && number % by == 0).then(|| number / by);
        let term = |&term: &Term| Some(Term { coefficient: divide(term.coefficient)?, ..term });
        let terms = self.terms.iter().map(term).collect::<Option<_>>()?;
        Some(Self { terms, constant: divide(self.constant)? })
    }

    /// Its range, if no step of working it out overflows.
    pub fn range(&self, range_of: impl Fn(Value) -> Range) -> Option<Range> {
        let product = |term: &Term| {
            let mut factors = term.factors().map(&range_of);
            factors
                .try_fold(Range::exactly(1), Range::times)?
                .times(Range::exactly(term.coefficient))
        };
        let sum = self.terms.iter().try_fold(Range::exactly(0), |sum, it| sum.plus(product(it)?));
        sum?.plus(Range::exactly(self.constant))
    }
}

impl Add for &Poly {
    type Output = Poly;

    fn add(self, other: Self) -> Poly {
        if other.terms.is_empty() {
            return self + other.constant;
        }
        if self.terms.is_empty() {
            return other + self.constant;
        }
        let terms = self.terms.iter().chain(&other.terms).copied();
        Poly::sum(terms, self.constant.wrapping_add(other.constant))
    }
}

impl Add<i64> for &Poly {
    type Output = Poly;

    fn add(self, other: i64) -> Poly {
        Poly { constant: self.constant.wrapping_add(other), ..self.clone() }
    }
}

impl Sub for &Poly {
    type Output = Poly;

    fn sub(self, other: Self) -> Poly {
        if other.terms.is_empty() {
            return self + other.constant.wrapping_neg();
        }
        let terms = self.terms.iter().copied().chain(other.scaled_terms(-1));
        Poly::sum(terms, self.constant.wrapping_sub(other.constant))
    }
}

impl Neg for &Poly {
    type Output = Poly;

    fn neg(self) -> Poly {
        self.scaled(-1)
    }
}

#[cfg(test)]
mod tests {
    use cranelift_entity::EntityRef;

    use super::*;

    #[test]
    fn equal_polynomials_compare_equal() {
        let [x, y] = [0, 1].map(|index| Poly::from(Value::new(index)));
        let squares = &x.times(&x).unwrap() - &y.times(&y).unwrap();
        assert_eq!((&x + &y).times(&(&x - &y)), Some(squares));
        assert_eq!((&x.scaled(12) + 8).divided(4), Some(&x.scaled(3) + 2));
        assert_eq!((&x.scaled(12) + 6).divided(4), None);
        assert!(x.scaled(1 << 32).scaled(1 << 32).is(0));
    }

    #[test]
    fn a_range_that_overflows_is_unknown() {
        let poly = &Poly::from(Value::new(0)).scaled(-4) + 1;
        assert_eq!(poly.range(|_| Range::new(-1, 5)), Some(Range::new(-19, 5)));
        assert_eq!(poly.range(|_| Range::NATURAL), None);
    }
}
