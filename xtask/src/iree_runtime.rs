//! Builds IREE's runtime.
