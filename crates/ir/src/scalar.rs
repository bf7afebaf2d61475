//! Operations on single numbers, which the VM, `arith` and `math` dialects share.

/// How an operation reads the top bit of its integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sign {
    /// Two's complement.
    Signed,
    /// Plain binary.
    Unsigned,
}

/// One of C's six comparisons, numbered as the predicates of `emitc.cmp` are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// `==`.
    Eq,
    /// `!=`.
    Ne,
    /// `<`.
    Lt,
    /// `<=`.
    Le,
    /// `>`.
    Gt,
    /// `>=`.
    Ge,
}

impl Relation {
    /// All six, in the order of their numbers.
    pub const ALL: [Self; 6] = [Self::Eq, Self::Ne, Self::Lt, Self::Le, Self::Gt, Self::Ge];

    /// The relation that holds between two integers just when this one does not.
    #[must_use]
    pub fn negated(self) -> Self {
        [Self::Ne, Self::Eq, Self::Ge, Self::Gt, Self::Le, Self::Lt][self as usize]
    }

    /// The same relation with its sides exchanged.
    #[must_use]
    pub fn swapped(self) -> Self {
        [Self::Eq, Self::Ne, Self::Gt, Self::Ge, Self::Lt, Self::Le][self as usize]
    }
}

/// A comparison of floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatPredicate {
    /// Neither side is NaN, and the relation holds.
    Ordered(Relation),
    /// A side is NaN, or the relation holds.
    Unordered(Relation),
}

/// A function of `<math.h>`, by the name of its `double` version, and how many floats it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MathFn(pub &'static str, pub u8);

/// What a scalar op computes. Its operand and result types are the op's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// `a + b`. Integers wrap.
    Add,
    /// `a - b`. Integers wrap.
    Sub,
    /// `a * b`. Integers wrap.
    Mul,
    /// `a * b + c`. Integers wrap, and floats are rounded after each step.
    MulAdd,
    /// Integer division, towards zero. `MIN / -1` wraps.
    Div(Sign),
    /// The remainder of [`Scalar::Div`].
    Rem(Sign),
    /// Signed division, rounded down.
    FloorDiv,
    /// The remainder of [`Scalar::FloorDiv`], which has the sign of `b`.
    FloorRem,
    /// Integer division, rounded up.
    CeilDiv(Sign),
    /// The upper half of the full product of two integers.
    MulHigh(Sign),
    /// An integer to a signed power. It wraps, and a fraction is cut to 0.
    IntPow,
    /// The magnitude of an integer, which wraps at `MIN`.
    Abs,
    /// The lesser integer.
    Min(Sign),
    /// The greater integer.
    Max(Sign),
    /// `~a`.
    Not,
    /// `a & b`.
    And,
    /// `a | b`.
    Or,
    /// `a ^ b`.
    Xor,
    /// How many zeros come before the first one bit.
    LeadingZeros,
    /// How many zeros come after the last one bit.
    TrailingZeros,
    /// How many bits are one.
    CountOnes,
    /// `a << b`, with `b` masked to the width of `a`, or to 32 bits if `a` is narrower.
    Shl,
    /// `a >> b`, with `b` masked as for [`Scalar::Shl`].
    Shr(Sign),
    /// Float division.
    FloatDiv,
    /// `-a`, of a float.
    Neg,
    /// The lesser float, as IREE's VM has it.
    VmFloatMin,
    /// The greater float, as IREE's VM has it.
    VmFloatMax,
    /// The lesser float, or NaN if either is. -0 is less than +0.
    Minimum,
    /// The greater float, or NaN if either is. +0 is greater than -0.
    Maximum,
    /// The lesser float, or the other if one is NaN.
    MinNum,
    /// The greater float, or the other if one is NaN.
    MaxNum,
    /// A function of the C library.
    Math(MathFn),
    /// The same within a few last places, by inline arithmetic that can be vectorised.
    Approximate(MathFn),
    /// The nearest whole number, with ties to even.
    RoundEven,
    /// `1 / sqrt(a)`.
    Rsqrt,
    /// A float to an integer power.
    PowInt,
    /// A comparison of integers.
    Compare(Relation, Sign),
    /// A comparison of floats.
    FloatCompare(FloatPredicate),
    /// `a != 0`, of an integer.
    NonZero,
    /// A comparison of a float with zero.
    FloatCompareZero(FloatPredicate),
    /// Whether a float is NaN.
    IsNan,
    /// Whether a float is infinite.
    IsInfinite,
    /// Whether a float is neither infinite nor NaN.
    IsFinite,
    /// Whether a float is finite, and neither zero nor subnormal.
    IsNormal,
    /// Whether two floats are close, as IREE's VM has it.
    NearlyEqual,
    /// The low bits of an integer, this many, extended to the result's width.
    Extend(u8, Sign),
    /// An integer cut or extended to the result's width.
    IntResize(Sign),
    /// A float of another width.
    FloatResize,
    /// The float nearest to an integer.
    IntToFloat(Sign),
    /// An integer from a float, rounded as IREE's VM does. It saturates, and NaN gives 0.
    VmFloatToInt(Sign),
    /// An integer from a float, rounded towards zero. Out of range, it is some integer.
    FloatToInt(Sign),
    /// The same bits as another type.
    Bitcast,
}

impl Scalar {
    /// How many operands the operation takes.
    pub fn arity(self) -> usize {
        use Scalar::*;
        match self {
            MulAdd => 3,
            Math(MathFn(_, arity)) | Approximate(MathFn(_, arity)) => arity.into(),
            Add | Sub | Mul | Div(_) | Rem(_) | Min(_) | Max(_) | And | Or | Xor | Shl | Shr(_)
            | FloatDiv | VmFloatMin | VmFloatMax | PowInt | Compare(..) | FloatCompare(_)
            | NearlyEqual | FloorDiv | FloorRem | CeilDiv(_) | MulHigh(_) | IntPow | Minimum
            | Maximum | MinNum | MaxNum => 2,
            _ => 1,
        }
    }
}
