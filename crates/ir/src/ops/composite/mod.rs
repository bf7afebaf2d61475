//! The dialects whose ops stand for several ops of `scf`, `arith` and `memref`.

/// The families of `affine`, `vector`, `index`, `complex` and `llvm`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompositeFamily {}

/// The `affine` dialect.
pub mod affine {
    use crate::Scalar::{Max, Min};
    use crate::Sign::Signed;
    use crate::ops::UpstreamFamily::Affine;

    op_table! { Affine "affine" Upstream:
        APPLY "apply" Affine(None), Pure;
        MIN "min" Affine(Some(Min(Signed))), Pure;
        MAX "max" Affine(Some(Max(Signed))), Pure;
    }
}

/// The `vector` dialect.
pub mod vector {
    op_table! { Vector "vector" Composite: }
}

/// The `index` dialect.
pub mod index {
    op_table! { Index "index" Composite: }
}

/// The `complex` dialect.
pub mod complex {
    op_table! { Complex "complex" Composite: }
}

/// The `llvm` dialect.
pub mod llvm {
    op_table! { Llvm "llvm" Composite: }
}
