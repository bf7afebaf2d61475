//! The rules of the composite ops.

use super::check::{OpCheck, Rule};
use crate::ops::CompositeFamily;

pub(super) fn op(_: &OpCheck, family: CompositeFamily) -> Rule {
    match family {}
}
