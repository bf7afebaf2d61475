//! The upstream dialects that sit between `linalg` and LLVM.

/// The families of `arith`, `math`, `scf`, `memref`, `affine` and `ub`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpstreamFamily {
    /// The number or dense elements `value`.
    Constant,
}

/// The `arith` dialect.
pub mod arith {
    use super::UpstreamFamily::*;

    op_table! { Arith "arith" Upstream:
        CONSTANT "constant" Constant, Constant;
    }
}

/// The `math` dialect.
pub mod math {
    pub(in crate::ops) static TABLE: &[crate::ops::OpInfo] = &[];
}

/// The `scf` dialect.
pub mod scf {
    pub(in crate::ops) static TABLE: &[crate::ops::OpInfo] = &[];
}

/// The `memref` dialect.
pub mod memref {
    pub(in crate::ops) static TABLE: &[crate::ops::OpInfo] = &[];
}

/// The `affine` dialect.
pub mod affine {
    pub(in crate::ops) static TABLE: &[crate::ops::OpInfo] = &[];
}

/// The `ub` dialect.
pub mod ub {
    pub(in crate::ops) static TABLE: &[crate::ops::OpInfo] = &[];
}
