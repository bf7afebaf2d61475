//! TOSA 1.0.

/// The families of TOSA.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TosaFamily {}

op_table! { Tosa "tosa" Tosa: }
