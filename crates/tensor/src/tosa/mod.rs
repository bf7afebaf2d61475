//! Rewrites TOSA as `linalg.generic` and `tensor` ops.

use plainc_ir::{Context, Diagnostic, Item};

use crate::Options;

pub(crate) fn legalise(_: &Context, _: &mut Item, _: Options, _: &mut Vec<Diagnostic>) {}
