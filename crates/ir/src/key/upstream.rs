//! Keys of `arith`, `scf` and `memref`.

keys! { from super::vm::END;
}
