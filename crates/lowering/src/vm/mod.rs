//! Lowers IREE's VM dialect.

mod interface;

use plainc_ir::{Context, Diagnostic, Item};

use crate::Options;

pub use interface::*;

pub(crate) fn lower(
    _ctx: &Context,
    _root: &mut Item,
    _options: &Options,
    _found: &mut Vec<Diagnostic>,
) -> Vec<Interface> {
    Vec::new()
}
