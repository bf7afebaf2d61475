//! A C back end for compilers: MLIR's EmitC, IREE's VM and upstream dialects to plain C.
