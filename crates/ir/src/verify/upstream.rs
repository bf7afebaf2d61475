//! The rules of `arith`, `math`, `scf`, `memref`, `affine` and `ub`.

use super::check::{ItemCheck, OpCheck, Rule};
use crate::ops::UpstreamFamily;

pub(super) fn item(_check: &ItemCheck, _family: UpstreamFamily) -> Rule {
    Ok(())
}

pub(super) fn op(_check: &OpCheck, _family: UpstreamFamily) -> Rule {
    Ok(())
}
