//! Keys of `arith`, `scf` and `memref`.

keys! { from super::vm::END;
    LLVM_EMIT_C_INTERFACE = "llvm.emit_c_interface",
    /// On a call: `[input, output, distance]`. Operand `output` may overlap operand `input` if it
    /// starts `distance` bytes below it, or the next multiple of the plan's alignment.
    PLAINC_OVERLAP = "plainc.overlap",
    /// On a layer: how many products it sums.
    PLAINC_PRODUCTS = "plainc.products",
}
