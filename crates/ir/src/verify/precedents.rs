//! Most ops look just like an earlier one, and need not be checked again.

use std::hash::{Hash, Hasher};

use cranelift_entity::packed_option::PackedOption;
use rustc_hash::FxHasher;

use crate::ops::emitc::EmitCFamily as F;
use crate::ops::{CoreFamily, Dialect};
use crate::{Body, Family, Op};

const SLOTS: usize = 64;

/// Some ops of one function that met their rules.
pub(super) struct Precedents([PackedOption<Op>; SLOTS]);

impl Precedents {
    pub(super) fn new() -> Self {
        Self([None.into(); SLOTS])
    }

    /// Calls `check`, unless it has passed an op with the kind, attributes and types of `op`.
    pub(super) fn check<E>(
        &mut self,
        body: &Body,
        op: Op,
        check: impl FnOnce() -> Result<(), E>,
    ) -> Result<(), E> {
        if !is_judged_alone(body, op) {
            return check();
        }
        let mut hasher = FxHasher::default();
        body.kind(op).hash(&mut hasher);
        body.attrs(op).first().hash(&mut hasher);
        let slot = &mut self.0[hasher.finish() as usize % SLOTS];
        if !slot.expand().is_some_and(|earlier| is_alike(body, earlier, op)) {
            check()?;
            *slot = op.into();
        }
        Ok(())
    }
}

/// Whether the rules of `op` ask neither where it stands nor where its operands come from.
fn is_judged_alone(body: &Body, op: Op) -> bool {
    let kind = body.kind(op);
    let is_plain = body.edges(op).is_empty() && body.regions(op).is_empty();
    is_plain
        && match kind.family() {
            Family::EmitC(family) => matches!(
                family,
                F::Unary(_)
                    | F::Binary(_)
                    | F::Logical(_)
                    | F::Compare
                    | F::Conditional
                    | F::Cast
                    | F::Constant
                    | F::Subscript
                    | F::Load
                    | F::Call
                    | F::CallOpaque
            ),
            Family::Core(family) => matches!(family, CoreFamily::Call),
            Family::Vm(_) => !kind.is_terminator(),
            Family::Upstream(_) => matches!(kind.dialect(), Dialect::Arith | Dialect::Math),
            _ => false,
        }
}

fn is_alike(body: &Body, a: Op, b: Op) -> bool {
    let (ours, theirs) = (body.operands(a), body.operands(b));
    body.kind(a) == body.kind(b)
        && body.attrs(a) == body.attrs(b)
        && ours.len() == theirs.len()
        && body.results(a).len() == body.results(b).len()
        && ours.iter().zip(theirs).all(|(&x, &y)| body.ty(x) == body.ty(y))
        && body.results(a).zip(body.results(b)).all(|(x, y)| body.ty(x) == body.ty(y))
}
