//! The upstream dialects that sit between `linalg` and LLVM.

mod layout;

pub use layout::{Layout, kept_dimensions, reassociation};

use crate::{Relation, Scalar, Sign};

/// The families of `arith`, `math`, `scf`, `memref` and `ub`. Attributes are named as
/// LLVM names them, and operands are in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UpstreamFamily {
    /// `arith` and `math`, and `ub.poison`.
    Arith(ArithFamily),
    /// `scf`, and the other ops that steer control.
    Control(ControlFamily),
    /// `memref`.
    Memory(MemoryFamily),
}

/// The families of ops on numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArithFamily {
    /// The number or dense elements `value`.
    Constant,
    /// Any value of the result's type.
    Poison,
    /// An operation whose operands and result are integers of one type.
    Int(Scalar),
    /// An operation whose operands and result are floats of one type.
    Float(Scalar),
    /// A test of one float.
    Classify(Scalar),
    /// A conversion of one number to another type.
    Convert(Scalar),
    /// A comparison of integers: `predicate` is a position in [`INT_PREDICATES`].
    CompareInt,
    /// A comparison of floats: `predicate` is a position in [`FLOAT_PREDICATES`].
    CompareFloat,
    /// A condition, and a value of any type for each outcome.
    Select,
    /// The sum of two integers, and its carry.
    AddCarry,
    /// The lower and upper halves of the product of two integers.
    MulFull(Sign),
    /// The sine and cosine of a float.
    SinCos,
    /// A float, and the least and greatest that the result may be.
    Clamp,
    /// A float to an integer power.
    PowInt,
    /// A float of another width, combined by this operation with the power of two in a scale.
    Scale(Scalar),
}

/// The families of ops that have regions or end them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlFamily {
    /// Lower bound, upper bound, step and initial values, and a block that takes the counter and
    /// the carried values. With `unsignedCmp` the bounds are unsigned.
    For,
    /// A condition, a region, and an `else` region that may have no block.
    If,
    /// Initial values, a region that ends in [`ControlFamily::Condition`], and the loop's body.
    While,
    /// Whether the loop goes on, and the values for its body or its results.
    Condition,
    /// An `index`, the default region, then a region for each of `cases`.
    Switch,
    /// A region that runs once.
    Once,
    /// All lower bounds, all upper bounds, all steps, and the initial values of the reductions.
    Parallel,
    /// Ends a parallel loop with a value for each reduction, and a region that combines two.
    Reduce,
    /// A nest of loops over `staticLowerBound`, `staticUpperBound` and `staticStep`, with an
    /// operand for each dynamic entry, and then the tensors that its turns share.
    Forall,
    /// Ends a [`ControlFamily::Forall`]. Its one block, which has no terminator, inserts slices
    /// into the shared tensors.
    InParallel,
    /// Ends a region with its results.
    Yield,
    /// Control never comes here.
    Unreachable,
}

/// The families of ops on memrefs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryFamily {
    /// A new buffer, from its dynamic sizes and the symbols of its layout, with an `alignment`.
    Allocate,
    /// A buffer of one dimension and its new size, if that is dynamic. Gives a new buffer with the
    /// same first elements, and frees the old one.
    Reallocate,
    /// Frees a buffer.
    Dealloc,
    /// A memref and indices.
    Load,
    /// A value, a memref and indices.
    Store,
    /// As a store, with the element and the value combined by `kind`, which is a position in
    /// [`PARALLEL_REDUCTIONS`](super::PARALLEL_REDUCTIONS). Gives what the element was.
    Update,
    /// As a load, with a region that gives the element's new value from its old one.
    UpdateBy,
    /// A hint that an element, given as for a load, will be needed.
    Prefetch,
    /// A source and a target of one shape.
    Copy,
    /// A global: `type`, `constant`, `alignment`, and an `initial_value` unless it is external. A
    /// unit value leaves it uninitialised.
    Global,
    /// The global `name`.
    GetGlobal,
    /// A memref, and the number of the dimension whose size is wanted.
    Dim,
    /// How many dimensions a memref has.
    Rank,
    /// The same memref as another type.
    Cast,
    /// The same memref, which the program promises has this `alignment`.
    AssumeAlignment,
    /// The same memrefs, which the program promises do not overlap.
    Distinct,
    /// A part of a memref: `static_offsets`, `static_sizes` and `static_strides`, with an operand
    /// for each dynamic entry.
    Subview,
    /// A memref's buffer with another offset, sizes and strides, given as for a subview.
    Reinterpret,
    /// Bytes, a byte offset and dynamic sizes, as a memref of any element type.
    View,
    /// A memref with each group of dimensions in `reassociation` made one.
    Collapse,
    /// The reverse, to `static_output_shape`, with an operand for each dynamic entry.
    Expand,
    /// A memref without gaps, and a memref of one dimension that holds its new sizes.
    Reshape,
    /// A memref with its dimensions in the order of `permutation`.
    Transpose,
    /// A memref's buffer, offset, sizes and strides.
    Metadata,
    /// The address of a memref's buffer.
    Address,
}

/// The predicates of `arith.cmpi`, in the order of their numbers.
pub const INT_PREDICATES: [&str; 10] =
    ["eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge"];

/// The predicates of `arith.cmpf`, in the order of their numbers.
pub const FLOAT_PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "ueq", "ugt", "uge", "ult", "ule",
    "une", "uno", "true",
];

/// The rounding modes of `arith.truncf`, in the order of their numbers.
pub const ROUNDING_MODES: [&str; 5] =
    ["to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away"];

impl Relation {
    /// The relation that a predicate of `arith.cmpi` or `arith.cmpf` ends in, if it has one.
    pub fn of_predicate(predicate: &str) -> Option<Self> {
        let names = Self::ALL.into_iter().zip(super::emitc::PREDICATES);
        let is_constant = matches!(predicate, "false" | "true");
        names.filter(|_| !is_constant).find(|(_, name)| predicate.ends_with(name)).map(|it| it.0)
    }
}

impl Scalar {
    /// The test that `arith.cmpi` makes with the predicate of this number.
    pub fn comparison(number: usize) -> Option<Self> {
        let predicate = INT_PREDICATES.get(number)?;
        let sign = if predicate.starts_with('u') { Sign::Unsigned } else { Sign::Signed };
        Some(Self::Compare(Relation::of_predicate(predicate)?, sign))
    }
}

/// The `arith` dialect.
pub mod arith {
    use super::ArithFamily::*;
    use super::UpstreamFamily::Arith;
    use crate::MathFn;
    use crate::Scalar::*;
    use crate::Sign::*;

    op_table! { Arith "arith" Upstream:
        CONSTANT "constant" Arith(Constant), Constant;
        ADDI "addi" Arith(Int(Add)), Pure;
        SUBI "subi" Arith(Int(Sub)), Pure;
        MULI "muli" Arith(Int(Mul)), Pure;
        DIVSI "divsi" Arith(Int(Div(Signed))), Pure;
        DIVUI "divui" Arith(Int(Div(Unsigned))), Pure;
        CEILDIVSI "ceildivsi" Arith(Int(CeilDiv(Signed))), Pure;
        CEILDIVUI "ceildivui" Arith(Int(CeilDiv(Unsigned))), Pure;
        FLOORDIVSI "floordivsi" Arith(Int(FloorDiv)), Pure;
        REMSI "remsi" Arith(Int(Rem(Signed))), Pure;
        REMUI "remui" Arith(Int(Rem(Unsigned))), Pure;
        ANDI "andi" Arith(Int(And)), Pure;
        ORI "ori" Arith(Int(Or)), Pure;
        XORI "xori" Arith(Int(Xor)), Pure;
        SHLI "shli" Arith(Int(Shl)), Pure;
        SHRSI "shrsi" Arith(Int(Shr(Signed))), Pure;
        SHRUI "shrui" Arith(Int(Shr(Unsigned))), Pure;
        MINSI "minsi" Arith(Int(Min(Signed))), Pure;
        MINUI "minui" Arith(Int(Min(Unsigned))), Pure;
        MAXSI "maxsi" Arith(Int(Max(Signed))), Pure;
        MAXUI "maxui" Arith(Int(Max(Unsigned))), Pure;
        ADDUI_EXTENDED "addui_extended" Arith(AddCarry), Pure;
        MULSI_EXTENDED "mulsi_extended" Arith(MulFull(Signed)), Pure;
        MULUI_EXTENDED "mului_extended" Arith(MulFull(Unsigned)), Pure;
        NEGF "negf" Arith(Float(Neg)), Pure;
        ADDF "addf" Arith(Float(Add)), Pure;
        SUBF "subf" Arith(Float(Sub)), Pure;
        MULF "mulf" Arith(Float(Mul)), Pure;
        DIVF "divf" Arith(Float(FloatDiv)), Pure;
        REMF "remf" Arith(Float(Math(MathFn("fmod", 2)))), Pure;
        MINIMUMF "minimumf" Arith(Float(Minimum)), Pure;
        MAXIMUMF "maximumf" Arith(Float(Maximum)), Pure;
        MINNUMF "minnumf" Arith(Float(MinNum)), Pure;
        MAXNUMF "maxnumf" Arith(Float(MaxNum)), Pure;
        EXTSI "extsi" Arith(Convert(IntResize(Signed))), Pure;
        EXTUI "extui" Arith(Convert(IntResize(Unsigned))), Pure;
        TRUNCI "trunci" Arith(Convert(IntResize(Signed))), Pure;
        INDEX_CAST "index_cast" Arith(Convert(IntResize(Signed))), Pure;
        INDEX_CASTUI "index_castui" Arith(Convert(IntResize(Unsigned))), Pure;
        EXTF "extf" Arith(Convert(FloatResize)), Pure;
        TRUNCF "truncf" Arith(Convert(FloatResize)), Pure;
        SCALING_EXTF "scaling_extf" Arith(Scale(Mul)), Pure;
        SCALING_TRUNCF "scaling_truncf" Arith(Scale(FloatDiv)), Pure;
        SITOFP "sitofp" Arith(Convert(IntToFloat(Signed))), Pure;
        UITOFP "uitofp" Arith(Convert(IntToFloat(Unsigned))), Pure;
        FPTOSI "fptosi" Arith(Convert(FloatToInt(Signed))), Pure;
        FPTOUI "fptoui" Arith(Convert(FloatToInt(Unsigned))), Pure;
        BITCAST "bitcast" Arith(Convert(Bitcast)), Pure;
        CMPI "cmpi" Arith(CompareInt), Pure;
        CMPF "cmpf" Arith(CompareFloat), Pure;
        SELECT "select" Arith(Select), Pure;
    }
}

/// The `math` dialect.
pub mod math {
    use super::ArithFamily::*;
    use super::UpstreamFamily::{self, Arith};
    use crate::MathFn;
    use crate::Scalar::*;

    const fn library(name: &'static str, arity: u8) -> UpstreamFamily {
        Arith(Float(Math(MathFn(name, arity))))
    }

    op_table! { Math "math" Upstream:
        ABSI "absi" Arith(Int(Abs)), Pure;
        CTLZ "ctlz" Arith(Int(LeadingZeros)), Pure;
        CTTZ "cttz" Arith(Int(TrailingZeros)), Pure;
        CTPOP "ctpop" Arith(Int(CountOnes)), Pure;
        IPOWI "ipowi" Arith(Int(IntPow)), Pure;
        ABSF "absf" library("fabs", 1), Pure;
        ACOS "acos" library("acos", 1), Pure;
        ACOSH "acosh" library("acosh", 1), Pure;
        ASIN "asin" library("asin", 1), Pure;
        ASINH "asinh" library("asinh", 1), Pure;
        ATAN "atan" library("atan", 1), Pure;
        ATAN2 "atan2" library("atan2", 2), Pure;
        ATANH "atanh" library("atanh", 1), Pure;
        CBRT "cbrt" library("cbrt", 1), Pure;
        CEIL "ceil" library("ceil", 1), Pure;
        COPYSIGN "copysign" library("copysign", 2), Pure;
        COS "cos" library("cos", 1), Pure;
        COSH "cosh" library("cosh", 1), Pure;
        ERF "erf" library("erf", 1), Pure;
        ERFC "erfc" library("erfc", 1), Pure;
        EXP "exp" library("exp", 1), Pure;
        EXP2 "exp2" library("exp2", 1), Pure;
        EXPM1 "expm1" library("expm1", 1), Pure;
        FLOOR "floor" library("floor", 1), Pure;
        FMA "fma" library("fma", 3), Pure;
        LOG "log" library("log", 1), Pure;
        LOG10 "log10" library("log10", 1), Pure;
        LOG1P "log1p" library("log1p", 1), Pure;
        LOG2 "log2" library("log2", 1), Pure;
        POWF "powf" library("pow", 2), Pure;
        ROUND "round" library("round", 1), Pure;
        SIN "sin" library("sin", 1), Pure;
        SINH "sinh" library("sinh", 1), Pure;
        SQRT "sqrt" library("sqrt", 1), Pure;
        TAN "tan" library("tan", 1), Pure;
        TANH "tanh" library("tanh", 1), Pure;
        TRUNC "trunc" library("trunc", 1), Pure;
        ROUNDEVEN "roundeven" Arith(Float(RoundEven)), Pure;
        RSQRT "rsqrt" Arith(Float(Rsqrt)), Pure;
        SINCOS "sincos" Arith(SinCos), Pure;
        CLAMPF "clampf" Arith(Clamp), Pure;
        FPOWI "fpowi" Arith(super::ArithFamily::PowInt), Pure;
        ISFINITE "isfinite" Arith(Classify(IsFinite)), Pure;
        ISINF "isinf" Arith(Classify(IsInfinite)), Pure;
        ISNAN "isnan" Arith(Classify(IsNan)), Pure;
        ISNORMAL "isnormal" Arith(Classify(IsNormal)), Pure;
    }
}

/// The `scf` dialect.
pub mod scf {
    use super::ControlFamily::*;
    use super::UpstreamFamily::Control;

    op_table! { Scf "scf" Upstream:
        FOR "for" Control(For), Write;
        IF "if" Control(If), Write;
        WHILE "while" Control(While), Write;
        CONDITION "condition" Control(Condition), Jump;
        INDEX_SWITCH "index_switch" Control(Switch), Write;
        EXECUTE_REGION "execute_region" Control(Once), Write;
        PARALLEL "parallel" Control(Parallel), Write;
        REDUCE "reduce" Control(Reduce), Jump;
        REDUCE_RETURN "reduce.return" Control(Yield), Jump;
        FORALL "forall" Control(Forall), Write;
        IN_PARALLEL "forall.in_parallel" Control(InParallel), Jump;
        YIELD "yield" Control(Yield), Jump;
    }
}

/// The `memref` dialect.
pub mod memref {
    use super::ControlFamily::{Once, Yield};
    use super::MemoryFamily::*;
    use super::UpstreamFamily::{Control, Memory};

    op_table! { MemRef "memref" Upstream:
        ALLOC "alloc" Memory(Allocate), Write;
        ALLOCA "alloca" Memory(Allocate), Write;
        ALLOCA_SCOPE "alloca_scope" Control(Once), Write;
        ALLOCA_SCOPE_RETURN "alloca_scope.return" Control(Yield), Jump;
        REALLOC "realloc" Memory(Reallocate), Write;
        DEALLOC "dealloc" Memory(Dealloc), Write;
        LOAD "load" Memory(Load), Read;
        STORE "store" Memory(Store), Write;
        ATOMIC_RMW "atomic_rmw" Memory(Update), Write;
        GENERIC_ATOMIC_RMW "generic_atomic_rmw" Memory(UpdateBy), Write;
        ATOMIC_YIELD "atomic_yield" Control(Yield), Jump;
        PREFETCH "prefetch" Memory(Prefetch), Read;
        COPY "copy" Memory(Copy), Write;
        GLOBAL "global" Memory(Global), Declare;
        GET_GLOBAL "get_global" Memory(GetGlobal), Pure;
        DIM "dim" Memory(Dim), Pure;
        RANK "rank" Memory(Rank), Pure;
        CAST "cast" Memory(Cast), Pure;
        MEMORY_SPACE_CAST "memory_space_cast" Memory(Cast), Pure;
        ASSUME_ALIGNMENT "assume_alignment" Memory(AssumeAlignment), Pure;
        DISTINCT_OBJECTS "distinct_objects" Memory(Distinct), Pure;
        SUBVIEW "subview" Memory(Subview), Pure;
        REINTERPRET_CAST "reinterpret_cast" Memory(Reinterpret), Pure;
        VIEW "view" Memory(View), Pure;
        COLLAPSE_SHAPE "collapse_shape" Memory(Collapse), Pure;
        EXPAND_SHAPE "expand_shape" Memory(Expand), Pure;
        RESHAPE "reshape" Memory(Reshape), Read;
        TRANSPOSE "transpose" Memory(Transpose), Pure;
        EXTRACT_STRIDED_METADATA "extract_strided_metadata" Memory(Metadata), Pure;
        EXTRACT_ALIGNED_POINTER_AS_INDEX "extract_aligned_pointer_as_index" Memory(Address), Pure;
    }
}

/// The `ub` dialect.
pub mod ub {
    use super::UpstreamFamily::{Arith, Control};
    use super::{ArithFamily, ControlFamily};

    op_table! { Ub "ub" Upstream:
        POISON "poison" Arith(ArithFamily::Poison), Pure;
        UNREACHABLE "unreachable" Control(ControlFamily::Unreachable), Jump;
    }
}
