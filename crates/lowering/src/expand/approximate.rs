//! Decides which calls of `exp`, `tanh` and `erf` go to the helpers in `scalar/approximate.c`, which C
//! compilers can vectorise.

use plainc_ir::ops::math;
use plainc_ir::{Body, Context, Language, Op, OpKind, Scalar, key};

use crate::Options;
use crate::upstream::has_fastmath;

/// The ops that have a helper, whose name is that of the C library's function after `pc_`.
const HELPED: [OpKind; 3] = [math::EXP, math::TANH, math::ERF];

/// Marks the ops that may be approximated: by their flags, or because of `--relaxed-floats`.
pub(super) fn mark(ctx: &Context, body: &mut Body, options: &Options) {
    if matches!(options.language, Language::OpenCl(_)) {
        return;
    }
    let mut marked = Vec::new();
    body.walk(Body::ROOT, &mut |op| {
        if HELPED.contains(&body.kind(op))
            && (options.relaxed_floats || has_fastmath(ctx, body, op, "afn"))
        {
            marked.push(op);
        }
    });
    marked.into_iter().for_each(|op| body.set_attr(op, key::PLAINC_APPROXIMATE, ctx.unit_attr()));
}

/// What stands for `exact`, the operation of `op`, if that is marked and is on at most 32 bits.
pub(crate) fn approximation(ctx: &Context, body: &Body, op: Op, exact: Scalar) -> Option<Scalar> {
    let Scalar::Math(function) = exact else { return None };
    body.attr(op, key::PLAINC_APPROXIMATE).filter(|_| HELPED.contains(&body.kind(op)))?;
    (ctx.bit_width(body.ty(body.result(op)))? <= 32).then_some(Scalar::Approximate(function))
}
