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
    /// `a << b`, with `b` masked to the width of `a`.
    Shl,
    /// `a >> b`, with `b` masked to the width of `a`.
    Shr(Sign),
    /// Float division.
    FloatDiv,
    /// `-a`, of a float.
    Neg,
    /// The lesser float, as IREE's VM has it.
    VmFloatMin,
    /// The greater float, as IREE's VM has it.
    VmFloatMax,
    /// A function of the C library.
    Math(MathFn),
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
    /// Whether two floats are close, as IREE's VM has it.
    NearlyEqual,
    /// The low bits of an integer, this many, extended to the result's width.
    Extend(u8, Sign),
    /// A float of another width.
    FloatResize,
    /// The float nearest to an integer.
    IntToFloat(Sign),
    /// An integer from a float, rounded as IREE's VM does. It saturates, and NaN gives 0.
    VmFloatToInt(Sign),
    /// The same bits as another type.
    Bitcast,
}

impl Scalar {
    /// How many operands the operation takes.
    pub fn arity(self) -> usize {
        use Scalar::*;
        match self {
            MulAdd => 3,
            Math(MathFn(_, arity)) => arity.into(),
            Add | Sub | Mul | Div(_) | Rem(_) | Min(_) | Max(_) | And | Or | Xor | Shl | Shr(_)
            | FloatDiv | VmFloatMin | VmFloatMax | PowInt | Compare(..) | FloatCompare(_)
            | NearlyEqual => 2,
            _ => 1,
        }
    }
}
