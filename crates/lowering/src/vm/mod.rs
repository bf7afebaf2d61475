//! Lowers IREE's VM dialect.

use plainc_ir::{Context, Diagnostic, Item};

use crate::Options;

/// How to call a lowered `vm.module` from C.
#[derive(Clone, Debug)]
pub struct Interface {}

pub(crate) fn lower(
    _ctx: &Context,
    _root: &mut Item,
    _options: &Options,
    _found: &mut Vec<Diagnostic>,
) -> Vec<Interface> {
    Vec::new()
}
