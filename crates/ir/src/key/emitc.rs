//! Keys of EmitC, and the marks that steer the emitter.

keys! { from super::common::END;
    /// On a call: it has no effect and reads no memory, so it may be moved or dropped.
    PLAINC_PURE = "plainc.pure",
    /// On a call: it reads memory but has no other effect.
    PLAINC_READS = "plainc.reads",
    /// On an item: it belongs to the public header.
    PLAINC_HEADER = "plainc.header",
    /// On a verbatim item: it is support code, and no symbol may take a name that occurs in it.
    /// On an opaque call: the callee is the C library's, whatever symbols there are.
    PLAINC_SUPPORT = "plainc.support",
    /// On an item or op: a string to print as a comment above it.
    PLAINC_COMMENT = "plainc.comment",
    /// On a global or variable: its alignment in bytes.
    PLAINC_ALIGN = "plainc.align",
    /// On a global: the name of a macro that places it in a section.
    PLAINC_SECTION = "plainc.section",
    /// On a global: its initialiser, as an array of pieces that are printed in a row. A piece is
    /// opaque text, a symbol, or a type and then a number or dense elements of that type.
    PLAINC_INITIALISER = "plainc.initialiser",
    /// On a function declaration: it takes further arguments, as `printf` does.
    PLAINC_VARIADIC = "plainc.variadic",
    /// On a scalar op: its operands are proved to need no wrapping, masking or check.
    PLAINC_NO_WRAP = "plainc.no_wrap",
    /// On a function: its C must be valid C++ too, so no jump crosses an initialisation.
    PLAINC_ALSO_CPP = "plainc.also_cpp",
    /// On a function: it is an OpenCL kernel.
    PLAINC_KERNEL = "plainc.kernel",
    /// On a function: it is declared with clang's `overloadable` attribute.
    PLAINC_OVERLOADABLE = "plainc.overloadable",
}
