//! What operators may do with vectors and with OpenCL's handles, in C and in OpenCL C alike.

use super::super::check::{OpCheck, Rule, ensure};
use crate::ops::emitc::EmitCFamily as F;
use crate::types::builtin::{Signedness, Vector};
use crate::types::c::BlockPointer;
use crate::types::opencl::{Builtin, Image, Pipe};
use crate::{Context, Type};

/// Checks an operator whose operands and result have been counted.
pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    let (ctx, result) = (check.ctx, check.result());
    let operands = || check.operands().iter().map(|&it| ctx.unqualified(check.body.ty(it)));
    let types = || operands().chain([result]).filter(|ty| !ty.is_common());
    if matches!(family, F::Conditional | F::Logical(_)) {
        return Ok(());
    } else if let Some(handle) = types().find(|&ty| is_handle(ctx, ty)) {
        return Err(format!("cannot be applied to '{}'", check.show(handle)));
    }
    let Some((ty, vector)) = types().find_map(|ty| Some((ty, ctx.get::<Vector>(ty)?))) else {
        return Ok(());
    };
    let Vector { shape, element } = vector;
    if family == F::Cast {
        let has_as_many = ctx.get::<Vector>(result).is_none_or(|it| it.shape == *shape);
        ensure!(has_as_many, "requires vectors with the same number of lanes");
        return Ok(());
    }
    ensure!(
        operands().all(|operand| operand == ty || operand == *element),
        "requires each operand to be '{}' or its element type",
        check.show(ty)
    );
    ensure!(operands().any(|operand| operand == ty), "cannot make a vector from scalars");
    if family == F::Compare {
        let lane = ctx.integer(ctx.bit_width(*element).unwrap_or(64), Signedness::Signless);
        let mask = ctx.intern(Vector { shape: shape.clone(), element: lane });
        ensure!(result == mask, "compares vectors lane by lane, and gives '{}'", check.show(mask));
        return Ok(());
    }
    ensure!(result == ty, "requires one vector type throughout");
    let takes_floats = matches!(family, F::Unary("+" | "-") | F::Binary("+" | "-" | "*" | "/"));
    ensure!(takes_floats || ctx.is_integer(*element), "requires a vector of integers");
    Ok(())
}

/// Whether values of `ty` can only be passed on.
fn is_handle(ctx: &Context, ty: Type) -> bool {
    use Builtin::{AtomicFlag, Event, NdRange, ReserveId, Sampler};
    matches!(ctx.get(ty), Some(Event | Sampler | ReserveId | NdRange | AtomicFlag))
        || ctx.is::<Image>(ty)
        || ctx.is::<Pipe>(ty)
        || ctx.is::<BlockPointer>(ty)
}
