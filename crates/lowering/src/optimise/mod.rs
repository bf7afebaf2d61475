//! Moved to `vm/optimise`.
