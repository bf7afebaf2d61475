//! Prints EmitC-level IR as readable C, C++ or OpenCL C for plainc.
