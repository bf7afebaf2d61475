//! The `vector` dialect.

use crate::ops::{CompositeFamily, arith};
use crate::{AffineExpr, AffineMap, Body, Context, Family, Op, OpKind, Type, key};

/// The families of `vector`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VectorFamily {
    /// A number or a vector, repeated along new dimensions and along those of size 1.
    Broadcast,
    /// A part of a vector, at `static_position`, with an operand for each dynamic entry.
    Extract,
    /// A part, the vector that it goes into, and the dynamic entries of `static_position`.
    Insert,
    /// The older spelling of an extraction or insertion, whose position is any one integer.
    Element,
    /// The `sizes` lanes at `offsets`.
    ExtractSlice,
    /// A slice, and the vector that it goes into at `offsets`.
    InsertSlice,
    /// A vector with its dimensions in the order of `permutation`.
    Transpose,
    /// The same lanes in another shape.
    ShapeCast,
    /// The same bits as lanes of another type.
    Bitcast,
    /// The rows of two vectors that `mask` lists.
    Shuffle,
    /// The lanes of two vectors in turn.
    Interleave,
    /// The even lanes and the odd ones.
    Deinterleave,
    /// A vector of its operands.
    FromElements,
    /// Each lane as a result.
    ToElements,
    /// 0, 1, 2 and so on.
    Step,
    /// True in the lanes before `mask_dim_sizes`.
    ConstantMask,
    /// True in the lanes before its operands.
    CreateMask,
    /// `a * b + c`.
    Fma,
    /// All lanes combined by `kind`, after an optional first value.
    Reduction,
    /// A vector and first values, combined by `kind` along `reduction_dims`.
    MultiReduction,
    /// The running results of `kind` along `reduction_dim`, and the last of them.
    Scan,
    /// Two factors and first values, over `indexing_maps` and `iterator_types`. A fourth operand is
    /// the mask that a `vector.mask` around the op has given it.
    Contract,
    /// The products of two vectors' lanes, combined by `kind` with an optional third operand.
    OuterProduct,
    /// Moves lanes from or to a memref or tensor.
    Access(Access),
    /// A memref, with some of its dimensions seen as those of its elements.
    TypeCast,
    /// A mask, optional values for the lanes that it leaves out, and a region of one op.
    Mask,
    /// Ends a [`VectorFamily::Mask`].
    Yield,
    /// Prints a number, a vector or `stringLiteral`, and then `punctuation`.
    Print,
}

/// The ops that move lanes. Their operands are a memref or tensor, its indices, and what is listed.
/// An op that writes to a tensor gives the new tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Nothing more.
    Load,
    /// The vector, which comes before the memref.
    Store,
    /// A mask, and the lanes to give where it is false.
    MaskedLoad,
    /// A mask and the vector.
    MaskedStore,
    /// As [`Access::MaskedLoad`], with no gaps in memory.
    ExpandLoad,
    /// As [`Access::MaskedStore`], with no gaps in memory.
    CompressStore,
    /// An offset for each lane, then as [`Access::MaskedLoad`].
    Gather,
    /// An offset for each lane, then as [`Access::MaskedStore`].
    Scatter,
    /// The padding, and perhaps a mask. It has a `permutation_map` and `in_bounds`.
    TransferRead,
    /// The vector, which comes before the memref, and perhaps a mask. It has the same attributes.
    TransferWrite,
}

impl Access {
    /// How the op `kind` moves lanes, if it does.
    pub fn of(kind: OpKind) -> Option<Self> {
        match kind.family() {
            Family::Composite(CompositeFamily::Vector(VectorFamily::Access(it))) => Some(it),
            _ => None,
        }
    }

    /// Which operand the memref or tensor is.
    pub fn base(self) -> usize {
        matches!(self, Self::Store | Self::TransferWrite).into()
    }

    /// Whether the op writes to it.
    pub fn writes(self) -> bool {
        use Access::*;
        matches!(self, Store | MaskedStore | CompressStore | Scatter | TransferWrite)
    }

    /// How many operands follow the indices, besides the mask of a transfer.
    pub fn trailing(self) -> usize {
        match self {
            Self::Load | Self::Store | Self::TransferWrite => 0,
            Self::TransferRead => 1,
            Self::Gather | Self::Scatter => 3,
            _ => 2,
        }
    }
}

/// The dimensions of a transfer's vector that its mask has, in the mask's order: that of memory.
pub fn masked_dimensions(permutation: &AffineMap) -> Vec<usize> {
    let source = |(lane, expr): (usize, &AffineExpr)| match expr {
        AffineExpr::Dim(dimension) => Some((*dimension, lane)),
        _ => None,
    };
    let mut pairs: Vec<_> = permutation.results.iter().enumerate().filter_map(source).collect();
    pairs.sort_unstable();
    pairs.into_iter().map(|(_, lane)| lane).collect()
}

/// How far each iterator of a verified `vector.contract` runs.
pub fn iteration_sizes(ctx: &Context, body: &Body, contraction: Op) -> Vec<i64> {
    let maps = body.attr(contraction, key::INDEXING_MAPS).and_then(|maps| ctx.as_array(maps));
    let mut sizes = Vec::new();
    for (&map, &operand) in maps.unwrap_or_default().iter().zip(body.operands(contraction)) {
        let Some((map, (shape, _))) = AffineMap::of(ctx, map).zip(ctx.shape(body.ty(operand)))
        else {
            continue;
        };
        sizes.resize(map.input_count(), 1);
        for (expr, &size) in map.results.iter().zip(shape) {
            if let AffineExpr::Dim(dimension) = expr {
                sizes[*dimension as usize] = size;
            }
        }
    }
    sizes
}

/// The op that the combining kind `word` stands for on numbers of type `ty`, if it takes them.
pub fn combining_op(ctx: &Context, word: &str, ty: Type) -> Option<OpKind> {
    Some(match (word, ctx.is_integer(ty)) {
        ("add", true) => arith::ADDI,
        ("mul", true) => arith::MULI,
        ("minui", true) => arith::MINUI,
        ("minsi", true) => arith::MINSI,
        ("maxui", true) => arith::MAXUI,
        ("maxsi", true) => arith::MAXSI,
        ("and", true) => arith::ANDI,
        ("or", true) => arith::ORI,
        ("xor", true) => arith::XORI,
        ("add", false) => arith::ADDF,
        ("mul", false) => arith::MULF,
        ("minnumf" | "minf", false) => arith::MINNUMF,
        ("maxnumf" | "maxf", false) => arith::MAXNUMF,
        ("minimumf", false) => arith::MINIMUMF,
        ("maximumf", false) => arith::MAXIMUMF,
        _ => return None,
    })
}

/// What `vector.print` may end in, with the text of each.
pub const PUNCTUATION: [(&str, &str); 5] =
    [("no_punctuation", ""), ("newline", "\n"), ("comma", ", "), ("open", "( "), ("close", " )")];

/// The `vector` dialect, for vectors of a fixed size.
pub mod vector {
    use super::Access::*;
    use super::VectorFamily::*;
    use crate::ops::CompositeFamily::Vector;

    op_table! { Vector "vector" Composite:
        BROADCAST "broadcast" Vector(Broadcast), Pure;
        SPLAT "splat" Vector(Broadcast), Pure;
        EXTRACT "extract" Vector(Extract), Pure;
        INSERT "insert" Vector(Insert), Pure;
        EXTRACTELEMENT "extractelement" Vector(Element), Pure;
        INSERTELEMENT "insertelement" Vector(Element), Pure;
        EXTRACT_STRIDED_SLICE "extract_strided_slice" Vector(ExtractSlice), Pure;
        INSERT_STRIDED_SLICE "insert_strided_slice" Vector(InsertSlice), Pure;
        TRANSPOSE "transpose" Vector(Transpose), Pure;
        SHAPE_CAST "shape_cast" Vector(ShapeCast), Pure;
        BITCAST "bitcast" Vector(Bitcast), Pure;
        SHUFFLE "shuffle" Vector(Shuffle), Pure;
        INTERLEAVE "interleave" Vector(Interleave), Pure;
        DEINTERLEAVE "deinterleave" Vector(Deinterleave), Pure;
        FROM_ELEMENTS "from_elements" Vector(FromElements), Pure;
        TO_ELEMENTS "to_elements" Vector(ToElements), Pure;
        STEP "step" Vector(Step), Pure;
        CONSTANT_MASK "constant_mask" Vector(ConstantMask), Pure;
        CREATE_MASK "create_mask" Vector(CreateMask), Pure;
        FMA "fma" Vector(Fma), Pure;
        REDUCTION "reduction" Vector(Reduction), Pure;
        MULTI_REDUCTION "multi_reduction" Vector(MultiReduction), Pure;
        SCAN "scan" Vector(Scan), Pure;
        CONTRACT "contract" Vector(Contract), Pure;
        OUTERPRODUCT "outerproduct" Vector(OuterProduct), Pure;
        LOAD "load" Vector(Access(Load)), Read;
        STORE "store" Vector(Access(Store)), Write;
        MASKEDLOAD "maskedload" Vector(Access(MaskedLoad)), Read;
        MASKEDSTORE "maskedstore" Vector(Access(MaskedStore)), Write;
        EXPANDLOAD "expandload" Vector(Access(ExpandLoad)), Read;
        COMPRESSSTORE "compressstore" Vector(Access(CompressStore)), Write;
        GATHER "gather" Vector(Access(Gather)), Read;
        SCATTER "scatter" Vector(Access(Scatter)), Write;
        TRANSFER_READ "transfer_read" Vector(Access(TransferRead)), Read;
        TRANSFER_WRITE "transfer_write" Vector(Access(TransferWrite)), Write;
        TYPE_CAST "type_cast" Vector(TypeCast), Pure;
        MASK "mask" Vector(Mask), Write;
        YIELD "yield" Vector(Yield), Jump;
        PRINT "print" Vector(Print), Write;
    }
}
