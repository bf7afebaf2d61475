//! The dialects over tensors: `linalg`, `tensor` and `bufferization`.

mod payload;
mod structure;
mod table;

pub use payload::implied_region;
pub use structure::{Iteration, Structure, keyword_of};
pub use table::{bufferization, linalg, tensor};

use crate::Sign;

/// The families of `linalg`, `tensor` and `bufferization`. Attributes are named as LLVM names
/// them, and operands are in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StructuredFamily {
    /// Inputs, outputs, and a region that runs at each point of some loops: see [`Structure`].
    Loops(LoopsFamily),
    /// The other ops of `linalg`.
    Linalg(LinalgFamily),
    /// `tensor`.
    Tensor(TensorFamily),
    /// `bufferization`.
    Buffer(BufferFamily),
}

/// The families of ops that have a [`Structure`]. Each updates its outputs if they are memrefs,
/// and gives their new values if they are tensors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopsFamily {
    /// A loop for each of `iterator_types`, and a region that takes the element of each operand
    /// that `indexing_maps` selects, and yields those of the outputs.
    Generic,
    /// A region applied to the elements of inputs of one shape.
    Map,
    /// Inputs, as many outputs, and a region that folds the inputs along `dimensions`.
    Reduce,
    /// The input with its dimensions in the order of `permutation`.
    Transpose,
    /// The input, repeated along the new `dimensions`.
    Broadcast,
    /// A function of the elements of inputs of one shape.
    Apply(&'static str),
    /// The function `kind` of the elements that `indexing_maps` selects.
    Elementwise,
    /// The function `fun`, or else this one, of elements or numbers that are first `cast` to the
    /// output's type.
    CastAndApply(&'static str),
    /// The input's elements, or one number, `cast` to the output's type.
    Copy,
    /// A least value, a greatest value and a seed, for a matrix of pseudo-random numbers.
    Random,
    /// Adds products of two inputs, `cast` to the output's type, to the output. The subscripts
    /// are those of the op's name, or its `indexing_maps`. Windows have `strides` and `dilations`.
    Product(&'static str, Sign),
    /// As [`LoopsFamily::Product`], with a zero point to subtract from each input.
    Quantized(&'static str),
    /// Folds windows of the input into the output, with `strides` and `dilations`. The second
    /// input gives only the window's shape.
    Pool(&'static str, &'static str),
}

/// The families of the `linalg` ops that have no [`Structure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinalgFamily {
    /// Ends a region with its elements.
    Yield,
    /// The counter of the loop `dim` of the op around it.
    Index,
    /// An input and an output, for the softmax along `dimension`.
    Softmax,
    /// A source, a destination and perhaps a padding value. The dimensions `inner_dims_pos` are
    /// cut into `static_inner_tiles`, and the tiles are laid out in the order of `outer_dims_perm`.
    Pack,
    /// The reverse of [`LinalgFamily::Pack`], which drops the padding.
    Unpack,
}

/// The families of `tensor`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TensorFamily {
    /// A tensor of unspecified elements, from its dynamic sizes.
    Empty,
    /// A number and dynamic sizes, for a tensor that repeats it.
    Splat,
    /// A tensor of its operands, in row-major order.
    FromElements,
    /// Dynamic sizes, and a region that gives the element at its indices.
    Generate,
    /// A tensor, and the number of the dimension whose size is wanted.
    Dim,
    /// How many dimensions a tensor has.
    Rank,
    /// The same tensor, with more or less of its shape in its type.
    Cast,
    /// The same bits, as elements of another type.
    Bitcast,
    /// A tensor and the indices of an element.
    Extract,
    /// An element, a tensor and indices, for the tensor with that element replaced.
    Insert,
    /// A part of a tensor: `static_offsets`, `static_sizes` and `static_strides`, with an operand
    /// for each dynamic entry.
    ExtractSlice,
    /// A part and a tensor, for the tensor with that slice replaced. In `scf.forall.in_parallel`
    /// it updates a shared tensor.
    InsertSlice,
    /// A tensor with each group of dimensions in `reassociation` made one.
    Collapse,
    /// The reverse, to `static_output_shape`, with an operand for each dynamic entry.
    Expand,
    /// A tensor, and a tensor of the sizes that its elements are to have.
    Reshape,
    /// Tensors, joined along `dim`.
    Concat,
    /// A tensor with `static_low` and `static_high` more elements in each dimension, with an
    /// operand for each dynamic entry, and a region that gives them.
    Pad,
    /// A tensor, and the coordinates along `gather_dims` of the slices to take from it.
    Gather,
    /// Slices, a tensor, and the coordinates along `scatter_dims` where they go in it.
    Scatter,
}

/// The families of `bufferization`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferFamily {
    /// A new tensor, from its dynamic sizes or as a copy of another.
    AllocTensor,
    /// Nothing: a tensor is freed after its last use.
    DeallocTensor,
    /// The elements that a memref has now.
    ToTensor,
    /// A memref with the elements of a tensor, which is not written if it is `read_only`.
    ToBuffer,
    /// A tensor and a destination. It is stored in a memref, or given in place of a tensor.
    Materialize,
    /// A new buffer with the elements of a memref.
    Clone,
    /// Memrefs, a condition for freeing each, and memrefs to retain. It gives whether each of
    /// those would have been freed.
    Dealloc,
}
