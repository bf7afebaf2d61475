//! Works out ops on constant numbers. An integer is held as its attribute holds it, and a float as
//! its bits.

use plainc_ir::ops::{Dialect, INT_PREDICATES, arith, cf, math};
use plainc_ir::{Body, Context, Op, Relation, Type, key};
use smallvec::SmallVec;

use super::Survey;
use crate::build::{Build, fold_binary};

impl Survey<'_> {
    /// Replaces an op on constant integers, as sizes are made from, by its result. Says whether it did.
    pub(super) fn fold_number(&mut self, op: Op) -> bool {
        let (ctx, body, kind) = (self.at.ctx, &*self.at.body, self.at.body.kind(op));
        if kind.dialect() != Dialect::Arith && kind != cf::ASSERT {
            return false;
        }
        let operands = body.operands(op);
        let known: SmallVec<[i64; 3]> =
            operands.iter().map_while(|&it| body.fold_int(ctx, it)).collect();
        let folded = match (kind, known.first()) {
            (cf::ASSERT, Some(&holds)) => return holds != 0,
            (arith::SELECT, Some(&holds)) => operands[if holds != 0 { 1 } else { 2 }],
            (_, Some(_)) if known.len() == operands.len() => {
                let ty = body.ty(body.result(op));
                let Some(value) = evaluate(ctx, body, op, &known).filter(|_| ctx.is_integer(ty))
                else {
                    return false;
                };
                self.at.number(ctx.int_attr(value, ty))
            }
            _ => return false,
        };
        self.replace(self.at.body.result(op), folded);
        true
    }
}

/// The result of `op` on these operands, if it is sure to be the same on every machine.
pub(super) fn evaluate(ctx: &Context, body: &Body, op: Op, operands: &[i64]) -> Option<i64> {
    let (kind, &first) = (body.kind(op), operands.first()?);
    let (from, to) = (body.ty(body.operands(op)[0]), body.ty(body.results(op).next()?));
    ctx.byte_size(from).and(ctx.byte_size(to))?;
    if kind == arith::SELECT {
        return operands.get(if first != 0 { 1 } else { 2 }).copied();
    }
    if !ctx.is_integer(to) {
        return evaluate_float(body, op, operands, from, to);
    }
    // `true` is held as 1, though it is -1 to the signed ops.
    let is_bitwise = matches!(kind, arith::ANDI | arith::ORI | arith::XORI);
    let value = match kind {
        _ if from == Type::I1 && !is_bitwise => return None,
        arith::INDEX_CAST | arith::EXTSI | arith::TRUNCI => first,
        arith::CMPI => {
            let predicate = ctx.as_int(body.attr(op, key::PREDICATE)?)?;
            compare(INT_PREDICATES.get(predicate as usize)?, first, *operands.get(1)?)?.into()
        }
        _ => fold_binary(kind, first, *operands.get(1)?)?,
    };
    // The width of `index` is the target's.
    let fits = operands.iter().chain([&value]).all(|&it| i32::try_from(it).is_ok());
    (fits || ![from, to].contains(&Type::INDEX)).then(|| ctx.wrap_int(value, to))
}

/// Only the ops that IEEE 754 rounds exactly. An `f64` has enough bits that rounding one of them
/// again gives the right `f32`.
fn evaluate_float(body: &Body, op: Op, operands: &[i64], from: Type, to: Type) -> Option<i64> {
    let operand = |index: usize| from.float_value(*operands.get(index)? as u64);
    let value = match body.kind(op) {
        _ if !matches!(to, Type::F32 | Type::F64) => return None,
        arith::ADDF => operand(0)? + operand(1)?,
        arith::SUBF => operand(0)? - operand(1)?,
        arith::MULF => operand(0)? * operand(1)?,
        arith::DIVF => operand(0)? / operand(1)?,
        arith::NEGF => -operand(0)?,
        arith::EXTF => operand(0)?,
        arith::TRUNCF if body.attr(op, key::ROUNDING_MODE).is_none() => operand(0)?,
        arith::SITOFP if from != Type::I1 => i32::try_from(operands[0]).ok()?.into(),
        math::SQRT => operand(0)?.sqrt(),
        math::RSQRT => 1.0 / to.float_value(to.float_bits(operand(0)?.sqrt()))?,
        _ => return None,
    };
    // The bits of a NaN are the machine's choice.
    (!value.is_nan()).then(|| to.float_bits(value) as i64)
}

fn compare(predicate: &str, left: i64, right: i64) -> Option<bool> {
    let order = match predicate.starts_with('u') {
        true => (left as u64).cmp(&(right as u64)),
        false => left.cmp(&right),
    };
    Some(match Relation::of_predicate(predicate)? {
        Relation::Eq => order.is_eq(),
        Relation::Ne => order.is_ne(),
        Relation::Lt => order.is_lt(),
        Relation::Le => order.is_le(),
        Relation::Gt => order.is_gt(),
        Relation::Ge => order.is_ge(),
    })
}
