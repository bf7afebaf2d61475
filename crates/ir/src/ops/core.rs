//! The ops that every input shares: modules, functions and branches.

/// The families of the `builtin`, `func` and `cf` dialects, and of their twins in others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CoreFamily {
    /// A scope of items.
    Module,
    /// A function: `function_type`, and a body unless it is a declaration.
    Func,
    /// A call of the symbol `callee`.
    Call,
    /// A call of operand 0, with the other operands as arguments.
    CallIndirect,
    /// The address of the function `value`.
    FunctionAddress,
    /// Returns its operands.
    Return,
    /// One edge.
    Branch,
    /// A condition and two edges: true, then false.
    CondBranch,
    /// An integer, the default edge, then an edge for each of `case_values`.
    Switch,
    /// Stops the program with `msg` if its operand is false.
    Assert,
    /// Its operands, as other types.
    UnrealizedCast,
}

/// The `builtin` dialect.
pub mod builtin {
    use super::CoreFamily::*;

    op_table! { Builtin "builtin" Core:
        MODULE "module" Module, Declare;
        UNREALIZED_CONVERSION_CAST "unrealized_conversion_cast" UnrealizedCast, Pure;
    }
}

/// The `func` dialect.
pub mod func {
    use super::CoreFamily::*;

    op_table! { Func "func" Core:
        FUNC "func" Func, Declare;
        CALL "call" Call, Write;
        CALL_INDIRECT "call_indirect" CallIndirect, Write;
        CONSTANT "constant" FunctionAddress, Pure;
        RETURN "return" Return, Jump;
    }
}

/// The `cf` dialect.
pub mod cf {
    use super::CoreFamily::*;

    op_table! { Cf "cf" Core:
        BR "br" Branch, Jump;
        COND_BR "cond_br" CondBranch, Jump;
        SWITCH "switch" Switch, Jump;
        ASSERT "assert" Assert, Write;
    }
}
