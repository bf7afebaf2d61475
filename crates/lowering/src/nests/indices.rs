//! Reads integers as polynomials in counters and in values from outside the nest.
//!
//! The source's arithmetic wraps, and a kernel's must not overflow. So each value from outside is
//! taken to be small, which the guard tests with `pc_is_small`, and only a polynomial that then fits
//! is used as one.

use cranelift_entity::EntityRef;
use plainc_ir::ops::{arith, memref};
use plainc_ir::types::DYNAMIC;
use plainc_ir::{AttrKind, Body, Op, Relation, Scalar, Sign, Type, Value, key};
use plainc_loops::{Bounds, Expr, Poly};

use super::lift::{Lifter, MAX_MEASURES, Nest, given_name};
use crate::upstream::scalar_of;

/// How many ops before the nest are looked through to relate its bounds and subscripts.
const MAX_LOOK_BACK: usize = 6;

/// The most bounds on one side of a counter.
const MAX_BOUNDS: usize = 4;

/// A size or a stride of a memref.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Measure {
    pub(super) memref: Value,
    pub(super) dimension: usize,
    pub(super) is_stride: bool,
}

/// The most that an integer can be away from zero, on a 32-bit target and on a 64-bit one.
#[derive(Clone, Copy)]
pub(super) struct Magnitude([u64; 2]);

impl Magnitude {
    /// The most that `pc_is_small` accepts.
    const LIMIT: Self = Self([1 << 13, 1 << 29]);
    /// Half of what fits, which leaves room for the width of a tile.
    const MOST: Self = Self([1 << 30, 1 << 62]);

    fn of(number: i64) -> Self {
        Self([number.unsigned_abs(); 2])
    }

    fn with(self, other: Self, combine: fn(u64, u64) -> u64) -> Self {
        Self([0, 1].map(|target| combine(self.0[target], other.0[target])))
    }

    fn fits(self) -> bool {
        self.0[0] <= Self::MOST.0[0] && self.0[1] <= Self::MOST.0[1]
    }
}

impl Nest {
    /// What `value` stands for, unless it is a value of the function.
    pub(super) fn measure(&self, value: Value) -> Option<Measure> {
        self.measures.get(value.index().checked_sub(self.first_measure)?).copied()
    }

    /// What to call `value` in the kernel.
    pub(super) fn name_of(&self, body: &Body, value: Value) -> Option<String> {
        let Some(Measure { memref, dimension, is_stride }) = self.measure(value) else {
            return given_name(body, value).map(str::to_owned);
        };
        let owner = given_name(body, memref).map_or(String::new(), |owner| format!("{owner}_"));
        Some(format!("{owner}{}{dimension}", if is_stride { "stride" } else { "size" }))
    }
}

impl Lifter<'_> {
    /// The value that stands for `measure` in polynomials.
    pub(super) fn measured(&mut self, measure: Measure) -> Option<Poly> {
        let measures = &mut self.nest.measures;
        if !measures.contains(&measure) && measures.len() < MAX_MEASURES {
            measures.push(measure);
        }
        let number = measures.iter().position(|&known| known == measure)?;
        Some(Value::new(self.nest.first_measure + number).into())
    }

    fn magnitude(&self, poly: &Poly) -> Magnitude {
        let of = |value| self.magnitudes.get(&value).copied().unwrap_or(Magnitude::LIMIT);
        poly.terms.iter().fold(Magnitude::of(poly.constant), |sum, term| {
            let times = |product: Magnitude, value| product.with(of(value), u64::saturating_mul);
            sum.with(
                term.factors().fold(Magnitude::of(term.coefficient), times),
                u64::saturating_add,
            )
        })
    }

    /// `poly`, if a kernel can work it out and a tree can hold it.
    pub(super) fn fitting(&self, poly: Poly) -> Option<Poly> {
        let counters = |term: &plainc_loops::Term| {
            term.factors().filter(|&it| self.nest.tree.is_counter(it)).count()
        };
        let is_linear = poly.degree() <= 2 && poly.terms.iter().all(|term| counters(term) <= 1);
        (is_linear && self.magnitude(&poly).fits()).then_some(poly)
    }

    /// A counter for the source's `value`.
    pub(super) fn new_counter(
        &mut self,
        value: Value,
        lower: &Bounds,
        upper: &Bounds,
        step: i64,
    ) -> Option<Value> {
        let most = |most: Magnitude, bound| most.with(self.magnitude(bound), u64::max);
        let magnitude = lower.iter().chain(upper).fold(Magnitude::of(0), most);
        let has_room = magnitude.with(Magnitude::of(step), u64::saturating_add).fits();
        (step > 0 && has_room && is_index_like(self.body.ty(value))).then_some(())?;
        let counter = self.nest.tree.new_counter();
        self.inside.insert(value);
        self.magnitudes.insert(counter, magnitude);
        self.polys.insert(value, counter.into());
        Some(counter)
    }

    pub(super) fn poly(&mut self, value: Value) -> Option<Poly> {
        self.poly_at(value, 0)
    }

    fn poly_at(&mut self, value: Value, depth: usize) -> Option<Poly> {
        let body = self.body;
        if let Some(constant) =
            body.fold_int(self.ctx, value).filter(|_| is_index_like(body.ty(value)))
        {
            return self.fitting(constant.into());
        }
        if self.inside.contains(&value) || !is_index_like(body.ty(value)) {
            return self.polys.get(&value).cloned();
        }
        let op = body.defining_op(value).filter(|_| depth < MAX_LOOK_BACK);
        let formula =
            op.and_then(|op| self.poly_of_op(op, depth + 1)).filter(|poly| poly.degree() <= 1);
        Some(formula.unwrap_or(value.into()))
    }

    /// The result of `op`, if that is a polynomial in its operands.
    pub(super) fn poly_of_op(&mut self, op: Op, depth: usize) -> Option<Poly> {
        let (body, operands) = (self.body, self.body.operands(op));
        let ty = body.ty(body.results(op).next()?);
        let promises_no_wrap = || {
            let flags = body.attr(op, key::OVERFLOW_FLAGS).map(|flags| self.ctx.attr_kind(flags));
            matches!(flags, Some(AttrKind::Foreign(text)) if text.contains("nsw"))
        };
        let poly = match body.kind(op) {
            memref::DIM if !self.inside.contains(&operands[0]) => {
                let dimension = usize::try_from(body.fold_int(self.ctx, operands[1])?).ok()?;
                return self.size(operands[0], dimension);
            }
            arith::INDEX_CAST if ty == Type::INDEX => return self.poly_at(operands[0], depth),
            _ if ty != Type::INDEX && !(ty == Type::I32 && promises_no_wrap()) => return None,
            arith::ADDI => {
                &self.poly_at(operands[0], depth)? + &self.poly_at(operands[1], depth)?
            }
            arith::SUBI => {
                &self.poly_at(operands[0], depth)? - &self.poly_at(operands[1], depth)?
            }
            arith::MULI => {
                self.poly_at(operands[0], depth)?.times(&self.poly_at(operands[1], depth)?)?
            }
            _ => return None,
        };
        self.fitting(poly)
    }

    /// `entries`, with the next of `operands` for each that is dynamic.
    pub(super) fn mixed(
        &mut self,
        entries: &[i64],
        operands: &mut impl Iterator<Item = Value>,
    ) -> Option<Vec<Poly>> {
        let entry = |&entry: &i64| {
            if entry == DYNAMIC { self.poly(operands.next()?) } else { self.fitting(entry.into()) }
        };
        entries.iter().map(entry).collect()
    }

    /// The polynomials of which `value` is the greatest or the least, as `extreme` says.
    pub(super) fn bounds(&mut self, value: Value, extreme: fn(Sign) -> Scalar) -> Option<Bounds> {
        let (mut bounds, mut pending) = (Bounds::new(), vec![value]);
        while let Some(value) = pending.pop() {
            match self.poly(value) {
                Some(poly) => bounds.push(poly),
                None => {
                    let op = self.body.defining_op(value)?;
                    (scalar_of(self.ctx, self.body, op)? == extreme(Sign::Signed)).then_some(())?;
                    pending.extend(self.body.operands(op).iter().rev());
                }
            }
            (bounds.len() + pending.len() <= MAX_BOUNDS).then_some(())?;
        }
        Some(bounds)
    }

    /// A comparison of polynomials in some counter, as tests that polynomials are at least zero.
    pub(super) fn affine_test(&mut self, operation: Scalar, operands: &[Value]) -> Option<Expr> {
        let Scalar::Compare(relation, sign) = operation else { return None };
        operands.iter().any(|operand| self.polys.contains_key(operand)).then_some(())?;
        let (left, right) = (self.poly(operands[0])?, self.poly(operands[1])?);
        let (above, below) = (self.fitting(&left - &right)?, &right - &left);
        let is_natural = right.as_constant().is_some_and(|constant| constant >= 0);
        Expr::all_natural(match (relation, sign) {
            (Relation::Eq, _) => vec![above, below],
            (Relation::Ge, Sign::Signed) => vec![above],
            (Relation::Gt, Sign::Signed) => vec![&above + -1],
            (Relation::Le, Sign::Signed) => vec![below],
            (Relation::Lt, Sign::Signed) => vec![&below + -1],
            (Relation::Lt, Sign::Unsigned) if is_natural => vec![left, &below + -1],
            _ => return None,
        })
    }
}

fn is_index_like(ty: Type) -> bool {
    matches!(ty, Type::INDEX | Type::I32)
}
