//! The rules of the tosa ops.

use super::check::{OpCheck, Rule};
use crate::ops::tosa::TosaFamily;

pub(super) fn op(_: &OpCheck, family: TosaFamily) -> Rule {
    match family {}
}
