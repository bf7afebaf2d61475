//! Conversions, with no more casts than it takes to give each value its type.

use plainc_ir::types::builtin::Function;
use plainc_ir::types::c::{Atomic, CFunction};
use plainc_ir::{Language, Type};

use super::Builder;
use crate::function::operator::{Operator, Precedence};
use crate::function::tree::{Expr, Fit, Kind};
use crate::types::{Class, Int, Ty};

impl Builder<'_, '_> {
    /// `expr` as an operand, for which its C type must be its own or what that is promoted to.
    pub(super) fn exact(&mut self, expr: Expr) -> Expr {
        let node = self.tree[expr];
        if node.fit == Fit::Exact || self.types[node.ty].name() == "auto" {
            expr
        } else {
            self.cast(expr, node.ty)
        }
    }

    /// `expr` with its very type, which overloads, templates and `sizeof` can see.
    pub(super) fn unpromoted(&mut self, expr: Expr) -> Expr {
        let node = self.tree[expr];
        let is_narrow = self.class(expr).int().is_some_and(|int| int.max_bits < 32);
        let is_promoted = match node.kind {
            Kind::Int(_) => node.ty != Ty::BOOL,
            Kind::Binary(operator, ..) => operator.can_assign(),
            kind => matches!(kind, Kind::Conditional(..)),
        };
        if is_narrow && is_promoted { self.cast(expr, node.ty) } else { self.exact(expr) }
    }

    pub(super) fn cast(&mut self, mut expr: Expr, ty: Ty) -> Expr {
        // tcc leaves the sign extended if this conversion is made in one step.
        if [self.tree[expr].ty, ty].map(|ty| self.types[ty].ty) == [Type::I8, Type::U16] {
            let wider = self.ty(Type::I16);
            expr = self.tree.add(Kind::Cast(expr), wider);
        }
        let cast = self.tree.add(Kind::Cast(expr), ty);
        let is_address = self.tree[expr].is_address || self.class(expr) == Class::Array;
        if is_address { self.tree.amend(cast, |node| node.is_address = true) } else { cast }
    }

    /// `expr` as a C cast to `ty` leaves it.
    pub(super) fn convert(&mut self, expr: Expr, ty: Ty) -> Expr {
        if self.tree[expr].ty == ty {
            return expr;
        }
        let (from, to) = (self.class(expr), self.types[ty].class);
        let [source, target] = [self.tree[expr].ty, ty].map(|ty| self.types[ty].ty);
        if to == Class::Pointer
            && let Err(reason) = self.ctx.check_pointer_cast(source, target, self.language)
        {
            return self.refuse(reason);
        } else if let (Class::Unknown, Some(&Atomic(held))) = (from, self.ctx.get(source)) {
            let held = self.ty(held);
            let value = self.tree.amend(expr, |node| node.ty = held);
            return self.convert(value, ty);
        }
        if let Some(constant) = self.convert_constant(expr, ty) {
            return constant;
        }
        match (from, to) {
            (Class::Pointer, Class::Pointer) => self.convert_pointer(expr, ty),
            (Class::Array, Class::Pointer) => self.decay(expr, ty),
            (Class::Unknown, _) | (_, Class::Unknown) => {
                let expr = self.exact(expr);
                self.cast(expr, ty)
            }
            (Class::Int(_) | Class::Float(_) | Class::Pointer, Class::Bool) => self.test(expr),
            (Class::Pointer | Class::Array, Class::Int(int)) => self.through_address(expr, int, ty),
            (Class::Bool | Class::Int(_), Class::Pointer) => {
                let expr = self.exact(expr);
                self.through_address(expr, from.int().unwrap_or(Int::BOOL), ty)
            }
            (Class::Vector, Class::Vector) => self.convert_vector(expr, ty),
            _ if from.is_number()
                && (to.is_number() || (to == Class::Vector && self.is_opencl())) =>
            {
                let expr = self.exact(expr);
                match self.needless_cast(expr, to) {
                    Some(inner) => self.convert(inner, ty),
                    None => self.cast(expr, ty),
                }
            }
            _ => {
                let [from, to] = [source, target].map(|ty| self.ctx.show(ty));
                self.refuse(format!("C cannot cast '{from}' to '{to}'"))
            }
        }
    }

    fn convert_constant(&mut self, expr: Expr, ty: Ty) -> Option<Expr> {
        let to = self.types[ty].class;
        if let Some(value) = self.float_value(expr).filter(|value| value.is_finite()) {
            let bits = self.types[ty].ty.float_bits(value);
            let is_finite =
                to == Class::Float(64) || (to == Class::Float(32) && (value as f32).is_finite());
            return is_finite.then(|| self.tree.add(Kind::Float(bits), ty));
        }
        let value = self.int_value(expr).or_else(|| self.low_bits(expr, to))?;
        Some(match to {
            Class::Bool => self.bool(value != 0),
            Class::Int(_) => self.int(value, ty),
            Class::Float(32) => self.tree.add(Kind::Float((value as f32).to_bits().into()), ty),
            Class::Float(64) => self.tree.add(Kind::Float((value as f64).to_bits()), ty),
            Class::Pointer if value == 0 => self.null(ty),
            _ => return None,
        })
    }

    /// What the bits of `expr` that fit in the integer `to` are, if a constant in it settles them.
    fn low_bits(&self, expr: Expr, to: Class) -> Option<i128> {
        let (Kind::Binary(operator, left, right), Class::Int(to)) = (self.tree[expr].kind, to)
        else {
            return None;
        };
        let constant =
            self.int_value(right).or(self.int_value(left).filter(|_| operator.commutes()))?;
        let all = (1 << to.max_bits) - 1;
        match operator {
            _ if self.tree[expr].has_effects || self.class(expr).int()?.min_bits < to.max_bits => {
                None
            }
            Operator::BitAnd | Operator::Mul if constant & all == 0 => Some(0),
            Operator::BitOr if constant & all == all => Some(-1),
            Operator::Shl if constant >= to.max_bits.into() => Some(0),
            _ => None,
        }
    }

    /// What `expr` is a cast of, if that cast makes no difference on the way to `to`.
    fn needless_cast(&self, expr: Expr, to: Class) -> Option<Expr> {
        let Kind::Cast(inner) = self.tree[expr].kind else { return None };
        let (Class::Int(to), Class::Int(middle)) = (to, self.class(expr)) else { return None };
        let from = self.class(inner).int().filter(|_| self.tree[inner].fit == Fit::Exact)?;
        (middle.holds(from) || middle.min_bits >= to.max_bits).then_some(inner)
    }

    /// Converts between a pointer and an integer `int`, which must be as wide on the way.
    fn through_address(&mut self, expr: Expr, int: Int, ty: Ty) -> Expr {
        let address = self.ty(self.ctx.opaque("uintptr_t"));
        let expr = if int.is_fixed() { self.cast(expr, address) } else { expr };
        self.cast(expr, ty)
    }

    fn convert_pointer(&mut self, expr: Expr, ty: Ty) -> Expr {
        let expr = match [self.tree[expr].ty, ty].map(|ty| self.points_to_function(ty)) {
            _ if self.is_null(expr) => return self.null(ty),
            [false, false] => match self.tree[expr].kind {
                Kind::Cast(inner)
                    if self.class(inner) == Class::Pointer
                        && !self.points_to_function(self.tree[inner].ty) =>
                {
                    inner
                }
                _ => expr,
            },
            // Compilers take any cast that goes through these two types to be meant.
            [true, true] => {
                let any = self.ty(self.ctx.function([], []));
                if any == ty || any == self.tree[expr].ty { expr } else { self.cast(expr, any) }
            }
            _ => {
                let address = self.ty(self.ctx.opaque("uintptr_t"));
                self.cast(expr, address)
            }
        };
        self.cast(expr, ty)
    }

    pub(super) fn points_to_function(&self, ty: Ty) -> bool {
        let (ctx, ty) = (self.ctx, self.types[ty].ty);
        ctx.is::<Function>(ty)
            || ctx.pointee(ty).is_some_and(|pointee| ctx.is::<CFunction>(pointee))
    }

    /// `expr` as what is assigned or passed, where a narrower integer needs no cast.
    pub(super) fn assigned(&mut self, expr: Expr) -> Expr {
        if let Kind::Cast(inner) = self.tree[expr].kind
            && let (Class::Int(to), Class::Int(from)) = (self.class(expr), self.class(inner))
            && to.is_fixed()
            && to.holds(from)
            && self.tree[inner].fit == Fit::Exact
            && !self.tree.is_number(inner)
        {
            return inner;
        }
        self.relax(expr)
    }

    /// The array `expr` as a pointer of type `ty`.
    pub(super) fn decay(&mut self, expr: Expr, ty: Ty) -> Expr {
        let (ctx, node) = (self.ctx, self.tree[expr]);
        let (element, pointee) =
            (self.element_of(self.types[node.ty].ty), ctx.pointee(self.types[ty].ty));
        let is_array = |ty: Type| ctx.shape(ty).is_some();
        let is_implicit = element.zip(pointee).is_some_and(|(element, pointee)| {
            let element = if node.is_const { ctx.const_of(element) } else { element };
            element == pointee || (!is_array(element) && ctx.const_of(element) == pointee)
        });
        match is_implicit {
            true => self
                .tree
                .amend(expr, |node| (node.ty, node.is_address, node.is_const) = (ty, true, false)),
            false => self.cast(expr, ty),
        }
    }

    /// What one subscript of the array type `array` gives.
    pub(super) fn element_of(&self, array: Type) -> Option<Type> {
        let (shape, element) = self.ctx.shape(array)?;
        Some(if shape.len() > 1 { self.ctx.array(&shape[1..], element) } else { element })
    }

    fn convert_vector(&mut self, expr: Expr, ty: Ty) -> Expr {
        let name = self.type_name(ty);
        let (callee, args) = match self.is_opencl() {
            true => (format!("convert_{}", self.tree.text_of(name).unwrap_or("")), &[expr][..]),
            false => ("__builtin_convertvector".to_owned(), &[expr, name][..]),
        };
        let (callee, args) =
            (self.tree.text(callee, Precedence::Postfix, Ty::VOID), self.tree.list(args));
        self.tree.add(Kind::Call(callee, args), ty)
    }

    pub(super) fn is_opencl(&self) -> bool {
        matches!(self.language, Language::OpenCl(_))
    }
}
