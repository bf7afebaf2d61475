//! Lowers `arith`, `math`, `scf`, `memref` and their neighbours.

mod interface;

pub use interface::{FunctionInterface, Passing, Slot};
use plainc_ir::{Context, Diagnostic, Item};

use crate::Options;

pub(crate) fn lower(
    _ctx: &Context,
    _root: &mut Item,
    _options: &Options,
    _found: &mut Vec<Diagnostic>,
) -> Vec<FunctionInterface> {
    Vec::new()
}
