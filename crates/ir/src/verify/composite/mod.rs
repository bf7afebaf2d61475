//! The rules of `affine`, `vector`, `index`, `complex` and `llvm`.

mod affine;
mod numbers;
mod transfers;
mod vector;

use super::check::{Attributes, OpCheck, Rule, ensure};
use crate::ops::CompositeFamily;
use crate::{AffineMap, Context, Name};

pub(super) fn op(check: &OpCheck, family: CompositeFamily) -> Rule {
    match family {
        CompositeFamily::Affine(family) => affine::op(check, family),
        CompositeFamily::Vector(family) => vector::op(check, family),
        CompositeFamily::Complex(family) => numbers::complex(check, family),
        CompositeFamily::Index(family) => numbers::index(check, family),
        CompositeFamily::Llvm => numbers::llvm(check),
    }
}

const STRAY_INPUT: &str = "has a map that uses an input which it does not take";

fn map<'a>(check: &OpCheck<'a>, key: Name) -> Rule<&'a AffineMap> {
    let map = check.required(key, "an affine map", AffineMap::of)?;
    ensure!(map.is_closed(), "{STRAY_INPUT}");
    Ok(map)
}

fn integers(check: &OpCheck, key: Name) -> Rule<Vec<i64>> {
    check.required(key, "a list of integers", Context::as_ints)
}
