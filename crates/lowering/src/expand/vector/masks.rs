//! `vector.mask`, whose op is given the mask in a way of its own.

use plainc_ir::ops::{Access, vector};
use plainc_ir::{Op, Value};

use crate::expand::build::Build;
use crate::expand::sweep::Step;

pub(in crate::expand) fn unmask(at: &mut Build, op: Op) -> Step {
    let (mask, passthru) = (at.body.operands(op)[0], at.body.operands(op).get(1).copied());
    let inner = at.body.ops(at.body.blocks(at.body.regions(op)[0])[0])[0];
    let mut spec = at.body.spec(inner);
    spec.operands.iter_mut().for_each(|operand| *operand = at.current(*operand));
    let (operands, mut left_out) = (&mut spec.operands, passthru);
    match (spec.kind, Access::of(spec.kind)) {
        (vector::YIELD, _) => return otherwise(at, mask, operands.to_vec(), passthru),
        (vector::REDUCTION | vector::MULTI_REDUCTION, _) => {
            let element = at.shape(operands[0]).1;
            let neutral = at.neutral(at.combining(inner, element), element);
            let neutral = at.broadcast(neutral, at.ty(operands[0]));
            operands[0] = at.select(mask, operands[0], neutral);
        }
        (vector::OUTERPRODUCT, _) => left_out = operands.get(2).copied(),
        (vector::GATHER, _) => {
            let own = operands.len() - 2;
            operands[own] = at.all([operands[own], mask]);
        }
        (_, Some(access)) => {
            let rank = at.shape(operands[access.base()]).0.len();
            let own = operands.drain(access.base() + 1 + rank + access.trailing()..).next();
            operands.push(at.all(own.into_iter().chain([mask])));
        }
        _ => operands.push(mask),
    }
    let unmasked = at.append(&spec);
    let results = at.body.results(unmasked).collect();
    otherwise(at, mask, results, left_out)
}

/// `results`, with the lanes of `left_out`, if there is one, where `mask` is false.
fn otherwise(at: &mut Build, mask: Value, results: Vec<Value>, left_out: Option<Value>) -> Step {
    match left_out {
        Some(left_out) => at.select(mask, results[0], left_out).into(),
        None => Step::Values(results),
    }
}
