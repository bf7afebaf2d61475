//! The forms of the structured ops.

use plainc_ir::OpKind;
use plainc_ir::ops::StructuredFamily;

use super::Form;

pub(super) fn form(_: OpKind, family: StructuredFamily) -> Form {
    match family {}
}
