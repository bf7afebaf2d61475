//! Decides which calls of `exp`, `tanh` and `erf` go to the helpers in `scalar/approximate.c`, which C
//! compilers can vectorise.

use plainc_ir::ops::math;
use plainc_ir::{Body, Context, Language, MathFn, Op, OpKind, Scalar, key};

use crate::Options;
use crate::upstream::has_fastmath;

/// As in `<math.h>`, the name of each helper is this one and an `f`.
const HELPERS: [(OpKind, &str); 3] =
    [(math::EXP, "pc_exp"), (math::TANH, "pc_tanh"), (math::ERF, "pc_erf")];

/// Marks the ops that may be approximated: by their flags, or because of `--relaxed-floats`.
pub(super) fn mark(ctx: &Context, body: &mut Body, options: &Options) {
    if matches!(options.language, Language::OpenCl(_)) {
        return;
    }
    let mut marked = Vec::new();
    body.walk(Body::ROOT, &mut |op| {
        if HELPERS.iter().any(|helper| helper.0 == body.kind(op))
            && (options.relaxed_floats || has_fastmath(ctx, body, op, "afn"))
        {
            marked.push(op);
        }
    });
    marked.into_iter().for_each(|op| body.set_attr(op, key::PLAINC_APPROXIMATE, ctx.unit_attr()));
}

/// The call of a helper that `op` stands for, if it is marked and is on at most 32 bits.
pub(crate) fn approximation(ctx: &Context, body: &Body, op: Op) -> Option<Scalar> {
    let (_, name) = HELPERS.iter().find(|helper| helper.0 == body.kind(op))?;
    body.attr(op, key::PLAINC_APPROXIMATE)?;
    (ctx.bit_width(body.ty(body.result(op)))? <= 32).then_some(Scalar::Math(MathFn(name, 1)))
}
