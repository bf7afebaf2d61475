//! The dialects over tensors: `linalg`, `tensor` and `bufferization`.

/// The families of `linalg`, `tensor` and `bufferization`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StructuredFamily {}

/// The `linalg` dialect.
pub mod linalg {
    op_table! { Linalg "linalg" Structured: }
}

/// The `tensor` dialect.
pub mod tensor {
    op_table! { Tensor "tensor" Structured: }
}

/// The `bufferization` dialect.
pub mod bufferization {
    op_table! { Bufferization "bufferization" Structured: }
}
