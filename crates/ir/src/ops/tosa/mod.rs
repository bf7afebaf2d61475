//! TOSA 1.0.

mod properties;
mod shapes;

pub use properties::{Enumeration, Property, PropertyKind, properties};
pub use shapes::{Dynamic, Extent, Static, Window, result_shape, shape_values};

use Domain::*;
use TosaFamily::*;

/// The families of TOSA. Operands and attributes are in the specification's order, under LLVM's
/// names. A zero point is a tensor of one element.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TosaFamily {
    /// The tensor `values`.
    Constant,
    /// The list of sizes `values`.
    ConstantShape,
    /// A function of each element.
    Unary(Domain),
    /// A function of two elements. Here and below, a size of 1 is repeated to fit the other.
    Binary(Domain),
    /// A comparison of two elements.
    Compare,
    /// A condition, and an element for each outcome.
    Select,
    /// Two factors, and how far their product is shifted right.
    Multiply,
    /// A tensor, its zero point and the result's.
    Negate,
    /// Each element as another type.
    Cast,
    /// Integers, multipliers, shifts, and the zero points of the input and the result.
    Rescale,
    /// An integer, a multiplier and a shift, as numbers or as tensors. LLVM's lowering leaves it.
    ApplyScale,
    /// Integers, and the table to look them up in: 256 of `i8`, or 513 of `i16` to interpolate.
    Table,
    /// The elements along `axis` combined into one.
    Reduce(Domain),
    /// Where the greatest element along `axis` first stands.
    ArgMax,
    /// An image of this many spatial dimensions, weights, biases and two zero points.
    Convolution(usize),
    /// The greatest element in each window of an image.
    MaxPool,
    /// The mean of each window of an image, with its zero point and the result's.
    AveragePool,
    /// Two batches of matrices and their zero points.
    MatMul,
    /// The Fourier transform over two dimensions, of this many parts: the real and the imaginary.
    Fourier(usize),
    /// Tensors laid end to end along `axis`.
    Concat,
    /// A tensor, how much to add before and after each dimension, and the element to add.
    Pad,
    /// A tensor and its new shape, in which one size may be -1.
    Reshape,
    /// A tensor with `axis` backwards.
    Reverse,
    /// A tensor, where a part starts, and the part's shape, in which -1 means all the rest.
    Slice,
    /// A tensor, and how often to repeat it along each dimension.
    Tile,
    /// A tensor with its dimensions in the order of `perms`.
    Transpose,
    /// Batches of rows, and the numbers of those to take.
    Gather,
    /// Batches of rows, the numbers of those to replace, and the new rows.
    Scatter,
    /// An image, and the scale, offset and border with which to sample it.
    Resize,
    /// A condition, the arguments of two regions, and the regions.
    If,
    /// Initial values, a region that yields whether to go on, and the loop's body.
    While,
    /// Ends a region with its results.
    Yield,
}

/// The element types that an op takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    /// `i1`.
    Truths,
    /// Signless integers.
    Integers,
    /// Floats.
    Floats,
    /// Signless integers and floats.
    Numbers,
    /// Integers of any sign, and floats.
    Anything,
}

op_table! { Tosa "tosa" Tosa:
    CONST "const" Constant, Pure;
    CONST_SHAPE "const_shape" ConstantShape, Pure;
    ARGMAX "argmax" ArgMax, Pure;
    AVG_POOL2D "avg_pool2d" AveragePool, Pure;
    CONV2D "conv2d" Convolution(2), Pure;
    CONV3D "conv3d" Convolution(3), Pure;
    DEPTHWISE_CONV2D "depthwise_conv2d" Convolution(2), Pure;
    TRANSPOSE_CONV2D "transpose_conv2d" Convolution(2), Pure;
    FFT2D "fft2d" Fourier(2), Pure;
    RFFT2D "rfft2d" Fourier(1), Pure;
    MATMUL "matmul" MatMul, Pure;
    MAX_POOL2D "max_pool2d" MaxPool, Pure;
    CLAMP "clamp" Unary(Anything), Pure;
    ERF "erf" Unary(Floats), Pure;
    SIGMOID "sigmoid" Unary(Floats), Pure;
    TANH "tanh" Unary(Floats), Pure;
    ADD "add" Binary(Numbers), Pure;
    ARITHMETIC_RIGHT_SHIFT "arithmetic_right_shift" Binary(Integers), Pure;
    BITWISE_AND "bitwise_and" Binary(Integers), Pure;
    BITWISE_OR "bitwise_or" Binary(Integers), Pure;
    BITWISE_XOR "bitwise_xor" Binary(Integers), Pure;
    INTDIV "intdiv" Binary(Integers), Pure;
    LOGICAL_AND "logical_and" Binary(Truths), Pure;
    LOGICAL_LEFT_SHIFT "logical_left_shift" Binary(Integers), Pure;
    LOGICAL_RIGHT_SHIFT "logical_right_shift" Binary(Integers), Pure;
    LOGICAL_OR "logical_or" Binary(Truths), Pure;
    LOGICAL_XOR "logical_xor" Binary(Truths), Pure;
    MAXIMUM "maximum" Binary(Numbers), Pure;
    MINIMUM "minimum" Binary(Numbers), Pure;
    MUL "mul" Multiply, Pure;
    POW "pow" Binary(Floats), Pure;
    SUB "sub" Binary(Numbers), Pure;
    TABLE_LOOKUP "table" Table, Pure;
    ABS "abs" Unary(Numbers), Pure;
    BITWISE_NOT "bitwise_not" Unary(Integers), Pure;
    CEIL "ceil" Unary(Floats), Pure;
    CLZ "clz" Unary(Integers), Pure;
    COS "cos" Unary(Floats), Pure;
    EXP "exp" Unary(Floats), Pure;
    FLOOR "floor" Unary(Floats), Pure;
    LOG "log" Unary(Floats), Pure;
    LOGICAL_NOT "logical_not" Unary(Truths), Pure;
    NEGATE "negate" Negate, Pure;
    RECIPROCAL "reciprocal" Unary(Numbers), Pure;
    RSQRT "rsqrt" Unary(Floats), Pure;
    SIN "sin" Unary(Floats), Pure;
    SELECT "select" Select, Pure;
    EQUAL "equal" Compare, Pure;
    GREATER "greater" Compare, Pure;
    GREATER_EQUAL "greater_equal" Compare, Pure;
    REDUCE_ALL "reduce_all" Reduce(Truths), Pure;
    REDUCE_ANY "reduce_any" Reduce(Truths), Pure;
    REDUCE_MAX "reduce_max" Reduce(Numbers), Pure;
    REDUCE_MIN "reduce_min" Reduce(Numbers), Pure;
    REDUCE_PRODUCT "reduce_product" Reduce(Numbers), Pure;
    REDUCE_SUM "reduce_sum" Reduce(Numbers), Pure;
    CONCAT "concat" Concat, Pure;
    PAD "pad" Pad, Pure;
    RESHAPE "reshape" Reshape, Pure;
    REVERSE "reverse" Reverse, Pure;
    SLICE "slice" Slice, Pure;
    TILE "tile" Tile, Pure;
    TRANSPOSE "transpose" Transpose, Pure;
    GATHER "gather" Gather, Pure;
    SCATTER "scatter" Scatter, Pure;
    RESIZE "resize" Resize, Pure;
    CAST "cast" Cast, Pure;
    RESCALE "rescale" Rescale, Pure;
    APPLY_SCALE "apply_scale" ApplyScale, Pure;
    IDENTITY "identity" Unary(Anything), Pure;
    COND_IF "cond_if" If, Write;
    WHILE_LOOP "while_loop" While, Write;
    YIELD "yield" Yield, Jump;
}
