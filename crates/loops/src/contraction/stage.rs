//! Planes: copies of all of a factor that some loops read, in its own shape but with its padding.

use super::{Dim, Factor, reach, stride, without};
use crate::Poly;

/// A copy of part of an array.
#[derive(Clone, Debug)]
pub struct Plane {
    /// Its dimensions, outermost first.
    pub axes: Vec<PlaneAxis>,
    /// Where in the array its first element would be.
    pub origin: Poly,
    /// Where in the copy the factor is.
    pub offset: Poly,
    /// How many elements it has.
    pub size: i64,
}

/// One dimension of a [`Plane`].
#[derive(Clone, Debug)]
pub struct PlaneAxis {
    /// The positions that hold elements of the array. The others are padding.
    pub inside: std::ops::Range<i64>,
    /// How many positions there are.
    pub size: i64,
    /// The stride in the copy.
    pub stride: i64,
    /// The stride in the array.
    pub source_stride: i64,
    /// The subscript of the array that it stands for.
    pub subscript: Poly,
}

impl Plane {
    /// All that `dims` read of `factor`, if each of its guards is a fixed bound on one subscript.
    /// It has the order of the array, but that the subscript which `lanes` count is the last.
    pub(super) fn new(factor: &Factor, dims: &[Dim], lanes: Option<Dim>) -> Option<Self> {
        let mut subscripts = factor.element.subscripts.clone();
        subscripts
            .sort_by_key(|(it, apart)| (lanes.is_none_or(|lanes| stride(it, lanes) != 1), *apart));
        let mut guards = factor.guards.clone();
        let mut plane =
            Self { axes: Vec::new(), origin: Poly::default(), offset: Poly::default(), size: 1 };
        for (subscript, source_stride) in subscripts {
            let (reach, fixed) = (reach(&subscript, dims), without(&subscript, dims));
            let (first, size) = (&fixed + reach.low, reach.high - reach.low + 1);
            let (position, mut inside) = (&subscript - &first, 0..size);
            guards.retain(|guard| {
                match ((guard - &position).as_constant(), (guard + &position).as_constant()) {
                    (Some(slack), _) => inside.start = inside.start.max(-slack),
                    (_, Some(last)) => inside.end = inside.end.min(last + 1),
                    _ => return true,
                }
                false
            });
            (!inside.is_empty()).then_some(())?;
            plane.origin = &plane.origin + &first.scaled(source_stride);
            plane.offset = &plane.offset + &position.scaled(plane.size);
            if size > 1 {
                plane.axes.insert(
                    0,
                    PlaneAxis { inside, size, stride: plane.size, source_stride, subscript },
                );
            }
            plane.size =
                plane.size.checked_mul(size).filter(|&size| i32::try_from(size).is_ok())?;
        }
        guards.is_empty().then_some(plane)
    }

    /// Whether the factor's next element along `dim` is the next in the copy.
    pub(super) fn runs_along(&self, dim: Dim) -> bool {
        stride(&self.offset, dim) == 1
    }

    /// Whether any of it is padding.
    pub fn has_padding(&self) -> bool {
        self.axes.iter().any(|axis| axis.inside != (0..axis.size))
    }
}
