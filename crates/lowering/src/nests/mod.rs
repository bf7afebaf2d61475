//! Lifts nests of `scf` loops for the optimiser, and puts calls of kernels in their place.

use plainc_ir::{Context, Item};

use crate::Options;

pub(crate) fn run(_: &Context, _: &mut Item, _: &Options) {}
