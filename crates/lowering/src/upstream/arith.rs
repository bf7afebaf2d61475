//! `arith` and `math`.

use plainc_ir::ops::{
    ArithFamily as F, FLOAT_PREDICATES, INT_PREDICATES, ROUNDING_MODES, UpstreamFamily,
};
use plainc_ir::{
    AttrKind, Body, Context, Cursor, Family, FloatPredicate, MathFn, Op, Relation, Scalar, Sign,
    Type, Value, key,
};
use smallvec::SmallVec;

use super::Outcome;
use super::descriptor::Index;
use super::function::{Binding, Lowering};
use super::range::{Range, simplest};
use crate::scalar::{Number, Operation, pure_call};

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
        Self { value, number, range: Range::full(number) }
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
        F::Convert(_) if number(key::ROUNDING_MODE) != 0 => None,
        F::Int(it) | F::Float(it) | F::Classify(it) | F::Convert(it) => Some(it),
        F::PowInt => Some(Scalar::PowInt),
        F::CompareInt => {
            let predicate = INT_PREDICATES.get(number(key::PREDICATE))?;
            let sign = if predicate.starts_with('u') { Sign::Unsigned } else { Sign::Signed };
            Some(Scalar::Compare(Relation::of_predicate(predicate)?, sign))
        }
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
            Some(it) => Known { value, number, range: Range { least: it, most: it } },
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
        let mut range = None;
        if !from.is_float() {
            let ranges: SmallVec<[Range; 3]> = operands.iter().map(|it| it.range).collect();
            range = Range::of(operation, &ranges, from, to);
            plan.operation = simplest(operation, &ranges, from);
            plan.proved = match plan.operation {
                Scalar::Add | Scalar::Sub | Scalar::Mul => range.is_some(),
                Scalar::Div(_) | Scalar::Rem(_) => ranges[1].least > 0,
                _ => false,
            };
        }
        Known {
            value: plan.lower(&mut self.at),
            number: to,
            range: range.unwrap_or(Range::full(to)),
        }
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
        if let Some(operation) = scalar_of(self.ctx, self.at.body, op) {
            return Ok(self.compute(operation, operands, to));
        }
        let operation = match family {
            F::Convert(_) => return self.resize(op, operands[0], to),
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
                let callee = format!("pc_narrow_{}", ROUNDING_MODES[mode]);
                Ok(Known::any(pure_call(&mut self.at, &callee, &[float.value], to.ty), to))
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
        let scale = self.at.cast(operands[1].value, Type::F32);
        let power = pure_call(&mut self.at, "pc_scale", &[scale], Type::F32);
        let sides =
            [operands[0].value, power].map(|it| Known::any(self.at.cast(it, wide.ty), wide));
        let scaled = self.compute(operation, &sides, wide);
        self.resize(op, scaled, to)
    }

    fn constant(&mut self, op: Op) -> Outcome {
        let (ctx, result) = (self.ctx, self.at.body.result(op));
        let (ty, value) =
            (self.types.value(self.at.ty(result))?, self.at.body.attr(op, key::VALUE));
        let constant = match value.map(|value| (value, ctx.attr_kind(value))) {
            Some((_, &AttrKind::Int(it, Type::INDEX))) => Index::Static(it).value(&mut self.at),
            Some((_, &AttrKind::Int(it, _))) => self.at.int(it, ty),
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
        _ => at.constant(at.ctx.opaque_attr("0"), ty),
    }
}
