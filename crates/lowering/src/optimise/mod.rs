//! Proves a `vm.module`'s checks away and restructures its loops, before it is lowered.

use plainc_ir::{Context, Item};

/// Rewrites the functions of `vm_module`, and may add private `func.func` kernels to its items.
pub(crate) fn run(_ctx: &Context, _vm_module: &mut Item) {}

/// The C helpers that kernels and their guards use, for a [`Library`](crate::support::Library).
pub(crate) const SUPPORT: &str = include_str!("support.c");
