//! Rewrites `affine`, `vector`, `index` and `complex` as `scf`, `arith` and `memref`.

use plainc_ir::{Context, Diagnostic, Item};

use crate::Options;

pub(crate) fn run(_: &Context, _: &mut Item, _: &Options, _: &mut Vec<Diagnostic>) {}
