//! The forms of the composite ops.

use plainc_ir::OpKind;
use plainc_ir::ops::CompositeFamily;

use super::Form;

pub(super) fn form(_: OpKind, family: CompositeFamily) -> Form {
    match family {}
}
