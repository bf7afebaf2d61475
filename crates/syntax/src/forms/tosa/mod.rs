//! The forms of the tosa ops.

use plainc_ir::OpKind;
use plainc_ir::ops::tosa::TosaFamily;

use super::Form;

pub(super) fn form(_: OpKind, family: TosaFamily) -> Form {
    match family {}
}
