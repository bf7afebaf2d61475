//! The dialects whose ops stand for several ops of `scf`, `arith` and `memref`.

mod lanes;
mod loops;
mod numbers;

pub use lanes::{
    Access, PUNCTUATION, VectorFamily, combining_op, iteration_sizes, masked_dimensions, vector,
};
pub use loops::{AffineFamily, PARALLEL_REDUCTIONS, affine};
pub use numbers::{ComplexFamily, IndexFamily, complex, index, llvm};

use crate::{Attr, Context};

/// The families of `affine`, `vector`, `index`, `complex` and `llvm`. Attributes are named as LLVM
/// names them, and operands are in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompositeFamily {
    /// `affine`.
    Affine(AffineFamily),
    /// `vector`.
    Vector(VectorFamily),
    /// `complex`.
    Complex(ComplexFamily),
    /// `index`.
    Index(IndexFamily),
    /// The constants of `llvm`.
    Llvm,
}

/// The word in an attribute that is one case of an enumeration: `add` in `#vector.kind<add>`, and
/// `eq` in `#index<cmp_predicate eq>` or in `"eq"`.
pub fn enum_case(ctx: &Context, attr: Attr) -> Option<&str> {
    super::keyword_of(ctx, attr)?.rsplit(' ').next()
}
