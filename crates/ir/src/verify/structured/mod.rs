//! The rules of the structured ops.

use super::check::{OpCheck, Rule};
use crate::ops::StructuredFamily;

pub(super) fn op(_: &OpCheck, family: StructuredFamily) -> Rule {
    match family {}
}
