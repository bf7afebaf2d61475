//! Indices as sums of multiples, so that equal ones are seen to be equal.

use plainc_ir::ops::{affine, arith};
use plainc_ir::{AffineExpr, AffineMap, AffineOp, AttrKind, Type, Value, key};
use smallvec::{SmallVec, smallvec};

use super::Lowering;
use crate::build::Size;
use crate::expand::as_size;

/// `constant + value * factor + ...`, which wraps as `index` does.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Index {
    /// In the order of their values, which is that of the loops. No factor is 0.
    terms: SmallVec<[(Value, i64); 2]>,
    constant: i64,
}

impl From<Size> for Index {
    fn from(size: Size) -> Self {
        match size {
            Size::Fixed(constant) => Self { terms: SmallVec::new(), constant },
            Size::Value(value) => Self { terms: smallvec![(value, 1)], constant: 0 },
        }
    }
}

impl Index {
    fn fixed(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// `self + other * factor`.
    pub(super) fn plus(mut self, other: &Self, factor: i64) -> Self {
        self.constant = self.constant.wrapping_add(other.constant.wrapping_mul(factor));
        for &(value, own) in &other.terms {
            let added = own.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(added),
                Err(at) => self.terms.insert(at, (value, added)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self
    }

    /// The row-major position of `index` in a static shape.
    pub(super) fn position(index: &[Self], sizes: &[Size]) -> Option<Self> {
        let mut dimensions = index.iter().zip(sizes);
        dimensions.try_fold(Self::default(), |outer, (own, size)| {
            Some(own.clone().plus(&outer, size.fixed()?))
        })
    }
}

impl Lowering<'_> {
    pub(super) fn index_of(&self, value: Value) -> Index {
        as_size(&self.at, value).into()
    }

    /// `offset + index * stride`.
    pub(super) fn stepped(&mut self, offset: Index, index: &Index, stride: Size) -> Index {
        match (index.fixed(), stride) {
            (_, Size::Fixed(stride)) => offset.plus(index, stride),
            (Some(index), _) => offset.plus(&stride.into(), index),
            (None, Size::Value(stride)) => {
                let index = self.index_value(index);
                offset.plus(&Size::Value(self.at.binary(arith::MULI, index, stride)).into(), 1)
            }
        }
    }

    /// `expr` where the loops are at `point`.
    pub(super) fn apply(&mut self, expr: &AffineExpr, point: &[Index]) -> Index {
        let (op, sides) = match expr {
            AffineExpr::Dim(number) => return point[*number as usize].clone(),
            AffineExpr::Constant(value) => return Size::Fixed(*value).into(),
            AffineExpr::Symbol(_) => return Index::default(),
            AffineExpr::Binary(op, sides) => (*op, sides),
        };
        let (left, right) = (self.apply(&sides[0], point), self.apply(&sides[1], point));
        match (op, left.fixed(), right.fixed()) {
            (AffineOp::Add, ..) => left.plus(&right, 1),
            (AffineOp::Mul, _, Some(factor)) => Index::default().plus(&left, factor),
            (AffineOp::Mul, Some(factor), _) => Index::default().plus(&right, factor),
            (.., divisor) => {
                let second = divisor.map_or(AffineExpr::Symbol(0), AffineExpr::Constant);
                let results = vec![AffineExpr::Binary(op, Box::new([AffineExpr::Dim(0), second]))];
                let map = AttrKind::AffineMap(AffineMap { dims: 1, symbols: 1, results });
                let (map, operands) = (self.at.ctx.attr(map), self.index_values(&[left, right]));
                let op = self.at.op(affine::APPLY).attr(key::MAP, map).operands(&operands);
                Size::Value(op.value(Type::INDEX)).into()
            }
        }
    }

    pub(super) fn index_values(&mut self, index: &[Index]) -> SmallVec<[Value; 4]> {
        index.iter().map(|index| self.index_value(index)).collect()
    }

    pub(super) fn index_value(&mut self, index: &Index) -> Value {
        let mut terms: SmallVec<[(Option<Value>, i64); 4]> =
            index.terms.iter().map(|&(value, factor)| (Some(value), factor)).collect();
        terms.extend((index.constant != 0).then_some((None, index.constant)));
        // What is added comes first, so that no partial sum is negative unless the whole is.
        terms.sort_by_key(|term| term.1 < 0);
        let mut sum = None;
        for (value, factor) in terms {
            let subtracts = factor < 0 && sum.is_some();
            let factor = if subtracts { factor.wrapping_neg() } else { factor };
            let term = match value {
                Some(value) if factor == 1 => value,
                Some(value) => {
                    let factor = self.size_value(Size::Fixed(factor));
                    self.at.binary(arith::MULI, value, factor)
                }
                None => self.size_value(Size::Fixed(factor)),
            };
            let kind = if subtracts { arith::SUBI } else { arith::ADDI };
            sum = Some(sum.map_or(term, |sum| self.at.binary(kind, sum, term)));
        }
        sum.unwrap_or_else(|| self.size_value(Size::Fixed(0)))
    }
}
