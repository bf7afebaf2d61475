//! `arith` and `math`.

use plainc_ir::ops::{ArithFamily as F, FLOAT_PREDICATES, ROUNDING_MODES, UpstreamFamily, arith};
use plainc_ir::range::{self, Range};
use plainc_ir::{
    AttrKind, Body, Context, Cursor, Family, FloatPredicate, MathFn, Op, Relation, Scalar, Sign,
    Type, Value, key,
};
use smallvec::SmallVec;

use super::descriptor::Index;
use super::{Binding, Lowering};
use crate::scalar::{self, Number, Operation};
use crate::support::Calls;
use crate::upstream::{Outcome, helpers};

/// A lowered number, and what is known of it.
#[derive(Clone, Copy)]
pub(super) struct Known {
    pub(super) value: Value,
    pub(super) number: Number,
    /// Of no meaning for a float.
    pub(super) range: Range,
}

impl Known {
    /// `value`, which may be any number of its type.
    pub(super) fn any(value: Value, number: Number) -> Self {
        Self { value, number, range: Range::of(number.width()) }
    }
}

impl From<Known> for Binding {
    fn from(known: Known) -> Self {
        Self::Single(known.value, Some(known.range))
    }
}

/// The one operation that an `arith` or `math` op computes, if it is no more than that.
pub(crate) fn scalar_of(ctx: &Context, body: &Body, op: Op) -> Option<Scalar> {
    let Family::Upstream(UpstreamFamily::Arith(family)) = body.kind(op).family() else {
        return None;
    };
    let number = |key| body.attr(op, key).and_then(|it| ctx.as_int(it)).unwrap_or(0) as usize;
    match family {
        _ if number(key::ROUNDING_MODE) != 0 => None,
        F::Float(it) => crate::expand::approximate::approximation(ctx, body, op, it).or(Some(it)),
        F::Int(it) | F::Classify(it) | F::Convert(it) => Some(it),
        F::PowInt => Some(Scalar::PowInt),
        F::CompareInt => Scalar::comparison(number(key::PREDICATE)),
        F::CompareFloat => {
            let predicate = FLOAT_PREDICATES.get(number(key::PREDICATE))?;
            let relation = Relation::of_predicate(predicate)?;
            Some(Scalar::FloatCompare(match predicate.starts_with('o') {
                true => FloatPredicate::Ordered(relation),
                false => FloatPredicate::Unordered(relation),
            }))
        }
        _ => None,
    }
}

/// Whether `op` has this `fastmath` flag, by itself or as a part of `fast`.
pub(crate) fn has_fastmath(ctx: &Context, body: &Body, op: Op, flag: &str) -> bool {
    let Some(AttrKind::Foreign(text)) = body.attr(op, key::FASTMATH).map(|it| ctx.attr_kind(it))
    else {
        return false;
    };
    text.split(['<', '>', ',', ' ']).any(|word| word == flag || word == "fast")
}

/// `operation`, with the sign that needs no casts in C, if the sign makes no difference to it.
fn simplest(operation: Scalar, operands: &[Range], from: Number) -> Scalar {
    let sign = if from.ty == Type::INDEX { Sign::Unsigned } else { Sign::Signed };
    match operation {
        _ if !operands.iter().all(|operand| operand.is_natural()) => operation,
        Scalar::Compare(relation, _) => Scalar::Compare(relation, sign),
        Scalar::Div(_) | Scalar::FloorDiv => Scalar::Div(sign),
        Scalar::Rem(_) | Scalar::FloorRem => Scalar::Rem(sign),
        Scalar::CeilDiv(_) => Scalar::CeilDiv(sign),
        Scalar::Min(_) => Scalar::Min(sign),
        Scalar::Max(_) => Scalar::Max(sign),
        Scalar::Shr(_) => Scalar::Shr(sign),
        Scalar::IntResize(_) => Scalar::IntResize(sign),
        Scalar::IntToFloat(_) => Scalar::IntToFloat(Sign::Signed),
        _ => operation,
    }
}

impl Lowering<'_> {
    /// What the number `value` has become.
    pub(super) fn known(&self, value: Value) -> Outcome<Known> {
        let number = self.types.number(self.at.ty(value))?;
        Ok(match self.binding(value) {
            Binding::Single(value, Some(range)) => Known { value, number, range },
            _ => self.examined(self.single(value), number),
        })
    }

    /// The lowered `value`, with its bounds if it is a constant.
    fn examined(&self, value: Value, number: Number) -> Known {
        match number.constant(&self.at, value, Sign::Signed) {
            Some(it) => Known { value, number, range: Range::exactly(it as i64) },
            None => Known::any(value, number),
        }
    }

    /// `index` as a value, which has the bounds `otherwise` unless it is a constant.
    pub(super) fn known_index(&mut self, index: Index, otherwise: Option<Range>) -> Known {
        let value = index.value(&mut self.at);
        let known = self.examined(value, Number::INDEX);
        match (index, otherwise) {
            (Index::Dynamic(_), Some(range)) => Known { range, ..known },
            _ => known,
        }
    }

    /// Computes `operation`, as plainly as the bounds of its operands allow.
    pub(super) fn compute(&mut self, operation: Scalar, operands: &[Known], to: Number) -> Known {
        let from = operands[0].number;
        let values: SmallVec<[Value; 3]> = operands.iter().map(|it| it.value).collect();
        let has_overloads = self.types.is_opencl;
        let mut plan =
            Operation { operation, operands: &values, from, to, proved: false, has_overloads };
        let mut range = Range::of(to.width());
        if !from.is_float() && !from.is_wide() && !to.is_wide() {
            let ranges: SmallVec<[Range; 3]> = operands.iter().map(|it| it.range).collect();
            plan.operation = simplest(operation, &ranges, from);
            let outcome = range::apply(operation, &ranges, from.width());
            plan.proved = outcome.plain;
            match (operation, outcome.range.single()) {
                (Scalar::Compare(..), Some(holds)) => {
                    let value = self.at.int(holds, to.ty);
                    return self.examined(value, to);
                }
                (Scalar::IntResize(sign), _) => {
                    range = range::resize(ranges[0], sign, from.width(), to.width());
                }
                _ if to != from || from.bits == 1 => {}
                // The range leaves out a division by zero, which gives 0 here.
                (Scalar::Div(_) | Scalar::FloorDiv | Scalar::CeilDiv(_), _)
                    if ranges[1].contains(0) =>
                {
                    range = outcome.range.union(Range::exactly(0));
                }
                _ => range = outcome.range,
            }
        }
        Known { value: plan.lower(&mut self.at), number: to, range }
    }

    pub(super) fn arith(&mut self, op: Op, family: F) -> Outcome {
        let results = self.results(op);
        match family {
            F::Constant => return self.constant(op),
            F::Poison => {
                if !self.is_memref(results[0]) {
                    self.types.number(self.at.ty(results[0]))?;
                }
                return self.gather(&results, zero);
            }
            F::Select => return self.select(op),
            _ => {}
        }
        let operands: Outcome<Vec<Known>> =
            self.operands(op).iter().map(|&it| self.known(it)).collect();
        let (operands, to) = (operands?, self.types.number(self.at.ty(results[0]))?);
        if family == F::PowInt && operands[1].number.is_wide() {
            return Err("a power cannot have more than 64 bits".into());
        }
        let first = self.first_result(op, family, &operands, to)?;
        self.bind(results[0], first.into());
        let second = match family {
            F::AddCarry => {
                self.test(Scalar::Compare(Relation::Lt, Sign::Unsigned), &[first, operands[0]])
            }
            F::MulFull(sign) => self.compute(Scalar::MulHigh(sign), &operands, to),
            F::SinCos => self.compute(Scalar::Math(MathFn("cos", 1)), &operands, to),
            _ => return Ok(()),
        };
        self.bind(results[1], second.into());
        Ok(())
    }

    fn first_result(
        &mut self,
        op: Op,
        family: F,
        operands: &[Known],
        to: Number,
    ) -> Outcome<Known> {
        if let Some(fused) = self.fused(op, operands)? {
            return Ok(fused);
        } else if let Some(operation) = scalar_of(self.ctx, self.at.body, op) {
            return Ok(self.compute(operation, operands, to));
        }
        let operation = match family {
            F::Convert(_) => return self.resize(op, operands[0], to),
            F::Float(_) => {
                let mode = ROUNDING_MODES[self.int(op, key::ROUNDING_MODE) as usize];
                return Err(format!("only a conversion can be rounded '{mode}'"));
            }
            F::CompareFloat => {
                let predicate = FLOAT_PREDICATES[self.int(op, key::PREDICATE) as usize];
                return Ok(self.test_order(predicate, operands));
            }
            F::Clamp => {
                let capped = self.compute(Scalar::Minimum, &[operands[0], operands[2]], to);
                return Ok(self.compute(Scalar::Maximum, &[capped, operands[1]], to));
            }
            F::Scale(operation) => return self.scale(op, operation, operands, to),
            F::AddCarry => Scalar::Add,
            F::MulFull(_) => Scalar::Mul,
            _ => Scalar::Math(MathFn("sin", 1)),
        };
        Ok(self.compute(operation, operands, to))
    }

    /// The sum or difference `op` with a product inside it, rounded once if the machine can.
    fn fused(&mut self, op: Op, operands: &[Known]) -> Outcome<Option<Known>> {
        let (body, number) = (&*self.at.body, operands[0].number);
        let may_fuse = |op| {
            self.int(op, key::ROUNDING_MODE) == 0
                && (self.shared.options.relaxed_floats
                    || has_fastmath(self.ctx, body, op, "contract"))
        };
        let is_sum = matches!(body.kind(op), arith::ADDF | arith::SUBF);
        if !is_sum || number.bits < 32 || self.types.is_opencl || !may_fuse(op) {
            return Ok(None);
        }
        let product = |side: usize| {
            let product = body.defining_op(body.operands(op)[side])?;
            (body.kind(product) == arith::MULF && may_fuse(product)).then_some((side, product))
        };
        let Some((side, product)) = product(1).or_else(|| product(0)) else { return Ok(None) };
        let factors = body.operands(product);
        let mut terms = [self.known(factors[0])?, self.known(factors[1])?, operands[1 - side]];
        if body.kind(op) == arith::SUBF {
            let taken = if side == 1 { 0 } else { 2 };
            terms[taken] = self.compute(Scalar::Neg, &[terms[taken]], number);
        }
        let [a, b, c] = terms.map(|term| term.value);
        Ok(Some(Known::any(scalar::fused(&mut self.at, a, b, c), number)))
    }

    pub(super) fn test(&mut self, operation: Scalar, operands: &[Known]) -> Known {
        self.compute(operation, operands, Number::BOOL)
    }

    /// The predicates of `arith.cmpf` that have no relation.
    fn test_order(&mut self, predicate: &str, operands: &[Known]) -> Known {
        if let Ok(holds) = predicate.parse::<bool>() {
            return Known::any(self.at.int(holds.into(), Type::I1), Number::BOOL);
        }
        let mut unordered = self.test(Scalar::IsNan, &operands[..1]);
        if operands[0].value != operands[1].value {
            let other = self.test(Scalar::IsNan, &operands[1..]);
            unordered = self.test(Scalar::Or, &[unordered, other]);
        }
        if predicate == "uno" { unordered } else { self.test(Scalar::Not, &[unordered]) }
    }

    /// A float of another width, in the rounding mode of `op`.
    fn resize(&mut self, op: Op, float: Known, to: Number) -> Outcome<Known> {
        match (self.int(op, key::ROUNDING_MODE) as usize, to.ty) {
            (mode @ 1.., Type::F32) if float.number.ty == Type::F64 => {
                let narrowed =
                    self.at.helper(helpers::NARROW.of(ROUNDING_MODES[mode]), &[float.value]);
                Ok(Known::any(narrowed.value(to.ty), to))
            }
            (0, _) => Ok(self.compute(Scalar::FloatResize, &[float], to)),
            (mode, _) => Err(format!("only f64 to f32 can be rounded '{}'", ROUNDING_MODES[mode])),
        }
    }

    /// The scaling is done in the wider of the two types.
    fn scale(
        &mut self,
        op: Op,
        operation: Scalar,
        operands: &[Known],
        to: Number,
    ) -> Outcome<Known> {
        let wide = if operation == Scalar::Mul { to } else { operands[0].number };
        let scale = self.compute(Scalar::FloatResize, &operands[1..], Number::F32);
        let power = Known::any(
            self.at.helper(helpers::SCALE, &[scale.value]).value(Type::F32),
            Number::F32,
        );
        let sides = [operands[0], power].map(|it| self.compute(Scalar::FloatResize, &[it], wide));
        let scaled = self.compute(operation, &sides, wide);
        self.resize(op, scaled, to)
    }

    fn constant(&mut self, op: Op) -> Outcome {
        let (ctx, result) = (self.ctx, self.at.body.result(op));
        let (ty, value) =
            (self.types.value(self.at.ty(result))?, self.at.body.attr(op, key::VALUE));
        let is_nan = |bits| ty.float_value(bits).is_some_and(f64::is_nan);
        let constant = match value.map(|value| (value, ctx.attr_kind(value))) {
            Some((_, &AttrKind::Int(it, Type::INDEX))) => Index::Static(it).value(&mut self.at),
            Some((value, _))
                if let Some(bits @ 65..) = ctx.bit_width(self.at.ty(result))
                    && let Some(it) = ctx.as_wide_int(value) =>
            {
                Number::wide(ctx, bits).wide_constant(&mut self.at, it)
            }
            Some((_, &AttrKind::Int(it, _))) => self.at.int(it, ty),
            Some((_, &AttrKind::Float(bits, _))) if ctx.is_integer(ty) => {
                self.at.int(bits as i64, ty)
            }
            // C could spell it only as a `float`, whose conversion would make it quiet.
            Some((_, &AttrKind::Float(bits, Type::F16)))
                if is_nan(bits) && !self.types.is_opencl =>
            {
                let bits = self.at.int(bits as i64, Type::I16);
                scalar::lower(&mut self.at, Scalar::Bitcast, &[bits], ty, false)
            }
            Some((value, _)) if ctx.is_emitc_type(ty) && !self.is_memref(result) => {
                self.at.constant(value, ty)
            }
            _ => {
                return Err(format!(
                    "C has no constant of type '{}'",
                    ctx.show(self.at.ty(result))
                ));
            }
        };
        self.bind_single(result, constant);
        Ok(())
    }

    fn select(&mut self, op: Op) -> Outcome {
        let operands = self.operands(op);
        let condition = self.known(operands[0])?.value;
        if let Some(holds) = self.at.body.fold_int(self.ctx, condition) {
            self.alias(&self.results(op), &[operands[if holds != 0 { 1 } else { 2 }]]);
            return Ok(());
        }
        let (yes, no) = (self.spread(&operands[1..2])?, self.spread(&operands[2..])?);
        let mut parts = yes.into_iter().zip(no);
        self.gather(&self.results(op), |at, _| match parts.next() {
            Some((yes, no)) if yes != no => at.conditional(condition, yes, no),
            same => same.map_or(condition, |(yes, _)| yes),
        })
    }
}

/// Zero, or a null pointer.
fn zero(at: &mut Cursor, ty: Type) -> Value {
    match ty {
        _ if at.ctx.is_integer(ty) => at.int(0, ty),
        _ if ty.float_value(0).is_some() => at.constant(at.ctx.float_attr(0.0, ty), ty),
        _ if let Some(size) = scalar::wide_size(at.ctx, ty) => {
            Number::wide(at.ctx, 8 * size as u32).wide_constant(at, 0)
        }
        _ => at.constant(at.ctx.opaque_attr("0"), ty),
    }
}
