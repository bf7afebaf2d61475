//! The `affine` dialect.

use crate::OpKind;
use crate::ops::arith;

/// The families of `affine`. The inputs of a map or set are its dimensions and then its symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AffineFamily {
    /// The results of `map` on the operands, combined by this op if there can be several.
    Apply(Option<OpKind>),
    /// The inputs of `lowerBoundMap` and `upperBoundMap`, and initial values. The counter goes by
    /// `step` from the greatest lower bound to the least upper one.
    For,
    /// The inputs of the set `condition`, a region, and an `else` region that may have no block.
    If,
    /// The inputs of `lowerBoundsMap` and `upperBoundsMap`, whose results are shared among the
    /// counters by `lowerBoundsGroups` and `upperBoundsGroups`. Each of `reductions` is a position
    /// in [`PARALLEL_REDUCTIONS`].
    Parallel,
    /// Ends a region with its results.
    Yield,
    /// A memref, and the inputs of `map`, which gives the indices.
    Load,
    /// A value, a memref, and the inputs of `map`.
    Store,
    /// A hint that an element, given as for a load, will be needed.
    Prefetch,
    /// An index, as digits in `static_basis`, with an operand for each dynamic entry.
    Delinearize,
    /// The reverse: the digits, and then the dynamic entries of `static_basis`.
    Linearize,
}

/// The reductions of `affine.parallel`, in the order of their numbers, each with the op that
/// combines two values. With `assign` the later value stands.
pub const PARALLEL_REDUCTIONS: [(&str, Option<OpKind>); 16] = [
    ("addf", Some(arith::ADDF)),
    ("addi", Some(arith::ADDI)),
    ("andi", Some(arith::ANDI)),
    ("assign", None),
    ("maximumf", Some(arith::MAXIMUMF)),
    ("maxnumf", Some(arith::MAXNUMF)),
    ("maxs", Some(arith::MAXSI)),
    ("maxu", Some(arith::MAXUI)),
    ("minimumf", Some(arith::MINIMUMF)),
    ("minnumf", Some(arith::MINNUMF)),
    ("mins", Some(arith::MINSI)),
    ("minu", Some(arith::MINUI)),
    ("mulf", Some(arith::MULF)),
    ("muli", Some(arith::MULI)),
    ("ori", Some(arith::ORI)),
    ("xori", Some(arith::XORI)),
];

/// The `affine` dialect.
pub mod affine {
    use super::AffineFamily::*;
    use crate::ops::CompositeFamily::Affine;
    use crate::ops::arith::{MAXSI, MINSI};

    op_table! { Affine "affine" Composite:
        APPLY "apply" Affine(Apply(None)), Pure;
        MIN "min" Affine(Apply(Some(MINSI))), Pure;
        MAX "max" Affine(Apply(Some(MAXSI))), Pure;
        FOR "for" Affine(For), Write;
        IF "if" Affine(If), Write;
        PARALLEL "parallel" Affine(Parallel), Write;
        YIELD "yield" Affine(Yield), Jump;
        LOAD "load" Affine(Load), Read;
        STORE "store" Affine(Store), Write;
        VECTOR_LOAD "vector_load" Affine(Load), Read;
        VECTOR_STORE "vector_store" Affine(Store), Write;
        PREFETCH "prefetch" Affine(Prefetch), Read;
        DELINEARIZE_INDEX "delinearize_index" Affine(Delinearize), Pure;
        LINEARIZE_INDEX "linearize_index" Affine(Linearize), Pure;
    }
}
