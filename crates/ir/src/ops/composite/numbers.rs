//! The dialects of single numbers.

use crate::{OpKind, Sign};

/// The families of `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexFamily {
    /// This op of `arith`, on two indices.
    Binary(OpKind),
    /// A conversion between an index and an integer.
    Cast(Sign),
    /// A comparison by `pred`, which is one of [`INT_PREDICATES`](crate::ops::INT_PREDICATES).
    Compare,
    /// The index or truth `value`.
    Constant,
    /// How many bits an index has.
    SizeOf,
}

/// The `index` dialect.
pub mod index {
    use super::IndexFamily::*;
    use crate::Sign::*;
    use crate::ops::CompositeFamily::Index;
    use crate::ops::arith;

    op_table! { Index "index" Composite:
        ADD "add" Index(Binary(arith::ADDI)), Pure;
        SUB "sub" Index(Binary(arith::SUBI)), Pure;
        MUL "mul" Index(Binary(arith::MULI)), Pure;
        DIVS "divs" Index(Binary(arith::DIVSI)), Pure;
        DIVU "divu" Index(Binary(arith::DIVUI)), Pure;
        CEILDIVS "ceildivs" Index(Binary(arith::CEILDIVSI)), Pure;
        CEILDIVU "ceildivu" Index(Binary(arith::CEILDIVUI)), Pure;
        FLOORDIVS "floordivs" Index(Binary(arith::FLOORDIVSI)), Pure;
        REMS "rems" Index(Binary(arith::REMSI)), Pure;
        REMU "remu" Index(Binary(arith::REMUI)), Pure;
        MAXS "maxs" Index(Binary(arith::MAXSI)), Pure;
        MAXU "maxu" Index(Binary(arith::MAXUI)), Pure;
        MINS "mins" Index(Binary(arith::MINSI)), Pure;
        MINU "minu" Index(Binary(arith::MINUI)), Pure;
        SHL "shl" Index(Binary(arith::SHLI)), Pure;
        SHRS "shrs" Index(Binary(arith::SHRSI)), Pure;
        SHRU "shru" Index(Binary(arith::SHRUI)), Pure;
        AND "and" Index(Binary(arith::ANDI)), Pure;
        OR "or" Index(Binary(arith::ORI)), Pure;
        XOR "xor" Index(Binary(arith::XORI)), Pure;
        CASTS "casts" Index(Cast(Signed)), Pure;
        CASTU "castu" Index(Cast(Unsigned)), Pure;
        CMP "cmp" Index(Compare), Pure;
        CONSTANT "constant" Index(Constant), Constant;
        BOOL_CONSTANT "bool.constant" Index(Constant), Constant;
        SIZEOF "sizeof" Index(SizeOf), Pure;
    }
}

/// The constants of the `llvm` dialect, which front ends use beside `arith`.
pub mod llvm {
    use crate::ops::CompositeFamily::Llvm;

    op_table! { Llvm "llvm" Composite:
        CONSTANT "mlir.constant" Llvm, Pure;
        POISON "mlir.poison" Llvm, Pure;
        UNDEF "mlir.undef" Llvm, Pure;
        ZERO "mlir.zero" Llvm, Pure;
    }
}

/// The families of `complex`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComplexFamily {
    /// The real and imaginary parts in `value`.
    Constant,
    /// A complex number from its two parts.
    Create,
    /// A complex function of one complex number.
    Unary,
    /// A complex function of two.
    Binary,
    /// A real function of one.
    Real,
    /// A comparison of two.
    Compare,
    /// A complex number to an integer power.
    PowInt,
    /// The same bits as an integer or float, or the reverse.
    Bitcast,
}

/// The `complex` dialect.
pub mod complex {
    use super::ComplexFamily::*;
    use crate::ops::CompositeFamily::Complex;

    op_table! { Complex "complex" Composite:
        CONSTANT "constant" Complex(Constant), Pure;
        CREATE "create" Complex(Create), Pure;
        RE "re" Complex(Real), Pure;
        IM "im" Complex(Real), Pure;
        ABS "abs" Complex(Real), Pure;
        ANGLE "angle" Complex(Real), Pure;
        ADD "add" Complex(Binary), Pure;
        SUB "sub" Complex(Binary), Pure;
        MUL "mul" Complex(Binary), Pure;
        DIV "div" Complex(Binary), Pure;
        POW "pow" Complex(Binary), Pure;
        ATAN2 "atan2" Complex(Binary), Pure;
        NEG "neg" Complex(Unary), Pure;
        CONJ "conj" Complex(Unary), Pure;
        SIGN "sign" Complex(Unary), Pure;
        EXP "exp" Complex(Unary), Pure;
        EXPM1 "expm1" Complex(Unary), Pure;
        LOG "log" Complex(Unary), Pure;
        LOG1P "log1p" Complex(Unary), Pure;
        SQRT "sqrt" Complex(Unary), Pure;
        RSQRT "rsqrt" Complex(Unary), Pure;
        SIN "sin" Complex(Unary), Pure;
        COS "cos" Complex(Unary), Pure;
        TAN "tan" Complex(Unary), Pure;
        TANH "tanh" Complex(Unary), Pure;
        EQ "eq" Complex(Compare), Pure;
        NEQ "neq" Complex(Compare), Pure;
        POWI "powi" Complex(PowInt), Pure;
        BITCAST "bitcast" Complex(Bitcast), Pure;
    }
}
