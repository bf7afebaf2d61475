//! Reads and prints MLIR text for plainc.
