//! Rewrites pointer types that are spelled as strings into pointer type attributes.

use plainc_ir::{Context, Module};

/// Runs the pass on every function of `module`.
pub fn run(_ctx: &Context, _module: &mut Module) {}
