//! `index` and the constants of `llvm`, as `arith`.

use plainc_ir::ops::{IndexFamily as F, arith, enum_case, llvm, math, ub};
use plainc_ir::{AttrKind, Dense, Op, key};

use super::build::Build;
use super::sweep::Step;

pub(super) fn expand(at: &mut Build, op: Op, family: F) -> Step {
    let operands = at.operands(op);
    let result = match family {
        F::Binary(kind) => at.binary(kind, operands[0], operands[1]),
        F::Cast(sign) => {
            let ty = at.result_type(op);
            at.resized(operands[0], ty, sign)
        }
        F::Compare => {
            let predicate = at.body.attr(op, key::PRED).and_then(|it| enum_case(at.ctx, it));
            at.test(predicate.unwrap_or_default(), operands[0], operands[1])
        }
        F::Constant => {
            at.body.set_kind(op, arith::CONSTANT);
            return Step::Keep;
        }
        F::SizeOf => {
            let ones = at.index(-1);
            at.unary(math::CTPOP, ones)
        }
    };
    result.into()
}

/// The attribute of `llvm.mlir.constant` need not have the type of its result.
pub(super) fn llvm_constant(at: &mut Build, op: Op) -> Step {
    let (ctx, ty) = (at.ctx, at.result_type(op));
    let given = at.body.attr(op, key::VALUE).filter(|_| at.body.kind(op) == llvm::CONSTANT);
    let result = match (given.map(|it| ctx.attr_kind(it)), ctx.shape(ty)) {
        (Some(&AttrKind::Int(value, _)), _) => at.integer(value, ty),
        (Some(&AttrKind::Float(bits, _)), _) if ctx.is_integer(ty) => at.integer(bits as i64, ty),
        (Some(&AttrKind::Float(bits, from)), _) if from != ty => {
            at.float(from.float_value(bits).unwrap_or_default(), ty)
        }
        (Some(AttrKind::Dense(dense)), _) => {
            at.number(ctx.attr(AttrKind::Dense(Dense { ty, ..dense.clone() })))
        }
        (Some(other), _) => at.number(ctx.attr(other.clone())),
        _ if at.body.kind(op) != llvm::ZERO => at.op(ub::POISON).value(ty),
        (None, Some((_, element))) => {
            let zero = at.zero(element);
            at.broadcast(zero, ty)
        }
        (None, None) => at.zero(ty),
    };
    result.into()
}
