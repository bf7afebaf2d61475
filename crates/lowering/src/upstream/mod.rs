//! Lowers `arith`, `math`, `scf`, `memref` and their neighbours.

use plainc_ir::{Context, Diagnostic, Item};

use crate::Options;

/// How to call a public function from C.
#[derive(Clone, Debug)]
pub struct FunctionInterface {}

pub(crate) fn lower(
    _ctx: &Context,
    _root: &mut Item,
    _options: &Options,
    _found: &mut Vec<Diagnostic>,
) -> Vec<FunctionInterface> {
    Vec::new()
}
