//! Where the elements of a memref lie, as far as its type says.

use crate::types::DYNAMIC;
use crate::types::builtin::MemRef;
use crate::{AffineExpr, AffineOp, Attr, AttrKind, Context, Type};

/// Element `[i, j]` of a memref is at `offset + i * strides[0] + j * strides[1]` in its buffer.
/// Any number here may be [`DYNAMIC`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// The size of each dimension.
    pub sizes: Vec<i64>,
    /// The stride of each dimension.
    pub strides: Vec<i64>,
    /// The position of the first element.
    pub offset: i64,
    /// Whether the type has MLIR's default layout: row-major, with no gaps and no offset.
    pub is_identity: bool,
}

impl Layout {
    /// The layout of `ty`, if it is a ranked memref whose layout can be written as strides.
    pub fn of(ctx: &Context, ty: Type) -> Option<Self> {
        let memref = ctx.get::<MemRef>(ty)?;
        let sizes = memref.shape.clone()?;
        let (strides, offset) = match memref.layout.map(|layout| ctx.attr_kind(layout)) {
            None => return Some(Self::identity(sizes)),
            Some(AttrKind::Strided(strides, offset)) => (strides.to_vec(), *offset),
            Some(AttrKind::AffineMap(map)) if map.dims as usize != sizes.len() => return None,
            Some(AttrKind::AffineMap(map)) => {
                if map.results.iter().cloned().eq((0..map.dims).map(AffineExpr::Dim)) {
                    return Some(Self::identity(sizes));
                }
                let [position] = &map.results[..] else { return None };
                let mut terms = linear(position, sizes.len())?;
                let offset = terms.pop()?;
                (terms, offset)
            }
            Some(_) => return None,
        };
        let is_identity = false;
        (strides.len() == sizes.len()).then_some(Self { sizes, strides, offset, is_identity })
    }

    fn identity(sizes: Vec<i64>) -> Self {
        let mut strides = vec![1; sizes.len()];
        for dimension in (1..sizes.len()).rev() {
            strides[dimension - 1] = Self::product(strides[dimension], sizes[dimension]);
        }
        Self { sizes, strides, offset: 0, is_identity: true }
    }

    /// `a + b`, or [`DYNAMIC`] if it is not known.
    pub fn sum(a: i64, b: i64) -> i64 {
        a.checked_add(b).filter(|_| a != DYNAMIC && b != DYNAMIC).unwrap_or(DYNAMIC)
    }

    /// `a * b`, or [`DYNAMIC`] if it is not known.
    pub fn product(a: i64, b: i64) -> i64 {
        // Only the factors 0 and 1 keep `DYNAMIC` from overflowing, and both give the right answer.
        a.checked_mul(b).unwrap_or(DYNAMIC)
    }
}

/// The factor of each dimension in `expr`, and then its constant term, if it is linear.
fn linear(expr: &AffineExpr, rank: usize) -> Option<Vec<i64>> {
    let mut terms = vec![0; rank + 1];
    match expr {
        AffineExpr::Dim(number) => *terms[..rank].get_mut(*number as usize)? = 1,
        AffineExpr::Symbol(_) => terms[rank] = DYNAMIC,
        AffineExpr::Constant(value) => terms[rank] = *value,
        AffineExpr::Binary(op, sides) => {
            let (left, right) = (linear(&sides[0], rank)?, linear(&sides[1], rank)?);
            let is_constant = |side: &[i64]| side[..rank].iter().all(|&factor| factor == 0);
            let scaled =
                |side: &[i64], by| side.iter().map(|&it| Layout::product(it, by)).collect();
            terms = match op {
                AffineOp::Add => left.iter().zip(right).map(|(&a, b)| Layout::sum(a, b)).collect(),
                AffineOp::Mul if is_constant(&right) => scaled(&left, right[rank]),
                AffineOp::Mul if is_constant(&left) => scaled(&right, left[rank]),
                _ => return None,
            };
        }
    }
    Some(terms)
}

/// Which of a subview's `sizes` remain in the `shape` of its result. Only sizes of 1 may go.
pub fn kept_dimensions(sizes: &[i64], shape: &[i64]) -> Option<Vec<usize>> {
    let mut kept = Vec::new();
    for (dimension, &size) in sizes.iter().enumerate() {
        if shape.get(kept.len()) == Some(&size) {
            kept.push(dimension);
        } else if size != 1 {
            return None;
        }
    }
    (kept.len() == shape.len()).then_some(kept)
}

/// The groups of dimensions in a `reassociation` attribute, if they count up from 0 in order.
pub fn reassociation(ctx: &Context, attr: Attr) -> Option<Vec<std::ops::Range<usize>>> {
    let mut next = 0;
    let group = |&group: &Attr| {
        let dimensions = ctx.as_ints(group).filter(|it| !it.is_empty())?;
        let range = next..next + dimensions.len();
        next = range.end;
        dimensions.into_iter().eq(range.clone().map(|it| it as i64)).then_some(range)
    };
    ctx.as_array(attr)?.iter().map(group).collect()
}
