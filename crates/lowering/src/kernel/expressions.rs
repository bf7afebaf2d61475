//! The numbers and subscripts of a kernel.

use plainc_ir::ops::emitc;
use plainc_ir::{AttrKind, Cursor, Scalar, Sign, Type, Value};
use plainc_loops::{Access, Apply, Expr, Poly, wants_no_branch};
use smallvec::SmallVec;

use super::polynomial::extended;
use super::{Argument, LANE_MAXIMUM, LANE_MINIMUM, SELECT, Writer, sides};
use crate::scalar::{self, Number, Operation};
use crate::support::Calls;

impl Writer<'_> {
    pub(crate) fn expr(&mut self, at: &mut Cursor, expr: &Expr) -> Value {
        let ty = Number::held(at.ctx, self.tree.ty(expr)).ty;
        match expr {
            &Expr::Constant(value, _) => match *at.ctx.attr_kind(value) {
                AttrKind::Int(number, _) => at.int(number, ty),
                AttrKind::Float(bits, Type::BF16) => at.int(bits as i64, ty),
                _ => at.constant(value, ty),
            },
            &Expr::Input(value, _) => self.parameter(at, Argument::Input(value), ty, "x"),
            Expr::Index(poly, _) => {
                let value = self.poly(at, poly);
                at.cast(value, ty)
            }
            Expr::Natural(poly) => match poly.as_constant() {
                Some(constant) => at.int((constant >= 0).into(), Type::I1),
                None => {
                    let (left, relation, right) = sides(poly);
                    let (left, right) = (self.poly(at, &left), self.poly(at, &right));
                    at.compare(relation, left, right)
                }
            },
            Expr::Load(access) => {
                let place = self.place(at, access);
                let value =
                    if at.ctx.stored(at.ty(place)).is_some() { at.load(place) } else { place };
                at.implicit_cast(value, ty)
            }
            Expr::Apply(apply) => self.apply(at, apply),
            Expr::Select(parts) => self.select(at, parts),
            Expr::Guarded(parts) => self.guarded(at, parts),
        }
    }

    fn apply(&mut self, at: &mut Cursor, apply: &Apply) -> Value {
        if let Some([a, b, c]) = fusable(apply) {
            let [a, b, c] = [a, b, c].map(|operand| self.expr(at, operand));
            return scalar::fused(at, a, b, c);
        }
        // A guarded load takes statements, past which the other operands would need variables.
        let is_guarded = |operand: &Expr| operand.any(&|part| matches!(part, Expr::Guarded(_)));
        let early: SmallVec<[_; 3]> =
            apply.operands.iter().map(|it| is_guarded(it).then(|| self.expr(at, it))).collect();
        let late =
            |(value, operand): (Option<Value>, _)| value.unwrap_or_else(|| self.expr(at, operand));
        let operands: SmallVec<[Value; 3]> =
            early.into_iter().zip(&apply.operands).map(late).collect();
        let is_lane = self.is_in_vector_loop && at.ty(operands[0]) == Type::F32;
        match (apply.operation, apply.ty) {
            (Scalar::Maximum, ty) if is_lane => at.helper(LANE_MAXIMUM, &operands).value(ty),
            (Scalar::Minimum, ty) if is_lane => at.helper(LANE_MINIMUM, &operands).value(ty),
            (Scalar::FloatToInt(Sign::Signed), ty @ (Type::I8 | Type::I16 | Type::I32))
                if is_lane =>
            {
                let word = scalar::pure_call(at, "pc_lane_trunc_f32_i32", &operands, Type::I32);
                at.cast(word, ty)
            }
            (operation, ty) => {
                let types = [self.tree.ty(&apply.operands[0]), ty];
                let ([from, to], operands) = (types.map(|ty| Number::held(at.ctx, ty)), &operands);
                let (proved, has_overloads) = (apply.freedom.is_plain, false);
                Operation { operation, operands, from, to, proved, has_overloads }.lower(at)
            }
        }
    }

    fn select(&mut self, at: &mut Cursor, parts: &[Expr; 3]) -> Value {
        let [test, yes, no] = parts.each_ref().map(|part| self.expr(at, part));
        let ty = at.ty(yes);
        let has_helper = matches!(ty, Type::I32 | Type::I64 | Type::F32 | Type::F64);
        if has_helper && self.is_in_vector_loop && wants_no_branch(self.tree, &parts[1], &parts[2])
        {
            let helper = SELECT.of(&Number::of(at.ctx, ty).suffix(Sign::Signed));
            return at.helper(helper, &[test, yes, no]).value(ty);
        }
        at.conditional(test, yes, no)
    }

    fn guarded(&mut self, at: &mut Cursor, [test, yes, no]: &[Expr; 3]) -> Value {
        let test = self.expr(at, test);
        let variable = at.variable(Number::held(at.ctx, self.tree.ty(yes)).ty, None);
        let mut set = |at: &mut Cursor, value| {
            let value = self.expr(at, value);
            at.assign(variable, value);
        };
        if matches!(no, Expr::Constant(..) | Expr::Input(..)) {
            set(at, no);
            at.when(test, |at| set(at, yes));
        } else {
            let [yes, no] = [yes, no].map(|value| {
                at.region(&[], |at| {
                    set(at, value);
                    at.op(emitc::YIELD).build();
                })
            });
            at.op(emitc::IF).operands(&[test]).region(yes).region(no).build();
        }
        at.load(variable)
    }

    /// `poly`, as the type of counters.
    pub(crate) fn poly(&mut self, at: &mut Cursor, poly: &Poly) -> Value {
        self.plus_poly(at, None, poly)
    }

    fn plus_poly(&mut self, at: &mut Cursor, sum: Option<Value>, poly: &Poly) -> Value {
        let ty = self.style.index;
        extended(at, sum, poly, ty, &mut |at, value| match self.counters.get(&value) {
            Some(&counter) => counter,
            None => self.parameter(at, Argument::Amount(value), ty, "n"),
        })
    }

    /// The place of `access`, or the value of a number that never changes.
    pub(crate) fn place(&mut self, at: &mut Cursor, access: &Access) -> Value {
        let base = self.arrays[access.array].expect("an array is declared before it is used");
        if !self.tree.is_local(access.array) {
            let offset = self.offset(at, access);
            return at.subscript(base, &[offset]);
        }
        let subscript = |dimension| self.subscript(at, None, access, dimension);
        let subscripts = Vec::from_iter((0..access.subscripts.len()).map(subscript));
        if subscripts.is_empty() { base } else { at.subscript(base, &subscripts) }
    }

    /// `(i - 1) * 64 + j`: each subscript times its stride.
    fn offset(&mut self, at: &mut Cursor, access: &Access) -> Value {
        let (mut sum, mut fixed) = (None, Poly::default());
        for (dimension, stride) in self.tree.arrays[access.array].strides.iter().enumerate() {
            let is_gathered = access.gathers.iter().any(|gather| gather.dimension == dimension);
            match access.subscripts[dimension].as_constant().filter(|_| !is_gathered) {
                Some(constant) => fixed = &fixed + &stride.scaled(constant),
                None if stride.is(1) => sum = Some(self.subscript(at, sum, access, dimension)),
                None => {
                    let (subscript, stride) =
                        (self.subscript(at, None, access, dimension), self.poly(at, stride));
                    let product = at.binary(emitc::MUL, subscript, stride);
                    sum = Some(sum.map_or(product, |sum| at.binary(emitc::ADD, sum, product)));
                }
            }
        }
        self.plus_poly(at, sum, &fixed)
    }

    /// One subscript of `access`, added to `sum`.
    fn subscript(
        &mut self,
        at: &mut Cursor,
        mut sum: Option<Value>,
        access: &Access,
        dimension: usize,
    ) -> Value {
        for gather in access.gathers.iter().filter(|gather| gather.dimension == dimension) {
            let value = self.expr(at, &gather.value);
            let mut term = at.cast(value, self.style.index);
            if gather.scale != 1 {
                let scale = at.int(gather.scale, self.style.index);
                term = at.binary(emitc::MUL, term, scale);
            }
            sum = Some(sum.map_or(term, |sum| at.binary(emitc::ADD, sum, term)));
        }
        self.plus_poly(at, sum, &access.subscripts[dimension])
    }
}

/// The factors and the other term of a sum, if the product need not be rounded.
fn fusable(sum: &Apply) -> Option<[&Expr; 3]> {
    let may_fuse = |apply: &Apply, operation| {
        apply.operation == operation
            && apply.freedom.may_fuse
            && matches!(apply.ty, Type::F32 | Type::F64)
    };
    let product_at = |position: usize| match &sum.operands[position] {
        Expr::Apply(product) if may_fuse(product, Scalar::Mul) => {
            Some([&product.operands[0], &product.operands[1], &sum.operands[1 - position]])
        }
        _ => None,
    };
    may_fuse(sum, Scalar::Add).then(|| product_at(1).or_else(|| product_at(0))).flatten()
}
