//! Arithmetic that means what C's operators do, and whose results have their IR types.

use plainc_ir::Type;

use super::Builder;
use crate::function::operator::Operator;
use crate::function::tree::{Expr, Fit, Kind};
use crate::types::{Class, Int, Ty};

impl Builder<'_, '_> {
    pub(super) fn unary(&mut self, operator: Operator, operand: Expr, ty: Ty) -> Expr {
        let operand = self.exact(operand);
        let (from, class) = (self.tree[operand].ty, self.class(operand));
        if !class.is_number() {
            let expr = self.tree.add(Kind::Prefix(operator, operand), ty);
            return self.fitted(expr, from == ty && class == Class::Vector);
        }
        let promoted = self.promote(from);
        let may_overflow = operator == Operator::Sub && self.is_short(operand);
        let is_widened =
            may_overflow || (self.is_plain_int(operand) && !self.tree.is_number(operand));
        let operand = if is_widened { self.cast(operand, promoted) } else { operand };
        let minuend = if operator == Operator::Complement { -1 } else { 0 };
        let is_loud = operator == Operator::Complement
            && (self.is_truth_value(operand) || (self.is_lazy() && self.is_extended(operand)));
        let expr = if operator == Operator::Add {
            operand
        } else if is_loud || matches!(self.tree[operand].kind, Kind::Int(_)) {
            let minuend = self.int(minuend, promoted);
            self.binary(Operator::Sub, minuend, operand, promoted)
        } else {
            let expr = self.tree.add(Kind::Prefix(operator, operand), promoted);
            self.fitted(expr, class != Class::Float(16))
        };
        self.convert(expr, ty)
    }

    pub(super) fn binary(&mut self, operator: Operator, left: Expr, right: Expr, ty: Ty) -> Expr {
        let (left, right) = (self.exact(left), self.exact(right));
        let classes = [self.class(left), self.class(right)];
        if classes.iter().any(|class| matches!(class, Class::Float(_) | Class::Vector)) {
            self.note_float_operation(operator, left, right);
        }
        let expr = match classes {
            [a, b] if a.int().is_some() && b.int().is_some() => {
                self.integers(operator, left, right, ty)
            }
            [a, b] if a.is_number() && b.is_number() => {
                let (left, right, common) = self.floats(left, right);
                let (left, right) = self.quiet_zero(operator, left, right);
                let expr = self.tree.add(Kind::Binary(operator, left, right), common);
                self.fitted(expr, self.types[common].class != Class::Float(16))
            }
            [Class::Pointer, _] | [_, Class::Pointer] => self.pointers(operator, left, right, ty),
            _ => {
                let is_vector = classes[0] == Class::Vector && self.tree[left].ty == ty;
                let expr = self.tree.add(Kind::Binary(operator, left, right), ty);
                self.fitted(expr, is_vector)
            }
        };
        self.convert(expr, ty)
    }

    /// `expr`, marked as needing a conversion unless its C type `is_exact`.
    pub(super) fn fitted(&mut self, expr: Expr, is_exact: bool) -> Expr {
        if is_exact { expr } else { self.tree.amend(expr, |node| node.fit = Fit::Convertible) }
    }

    /// Two numbers of which one is a float, as the widest float among them.
    pub(super) fn floats(&mut self, left: Expr, right: Expr) -> (Expr, Expr, Ty) {
        let bits = |expr| if let Class::Float(bits) = self.class(expr) { bits } else { 0 };
        let common = self.tree[if bits(left) >= bits(right) { left } else { right }].ty;
        (self.convert(left, common), self.convert(right, common), common)
    }

    fn pointers(&mut self, operator: Operator, left: Expr, right: Expr, ty: Ty) -> Expr {
        let [left, right] = [left, right].map(|operand| match self.class(operand) {
            Class::Pointer => self.pointer(operand),
            _ => self.relax(operand),
        });
        let (result, is_address) = match [self.class(left), self.class(right)] {
            [Class::Pointer, Class::Pointer] => (self.ty(Type::PTRDIFF_T), false),
            [Class::Pointer, Class::Unknown] if self.types[ty].class != Class::Pointer => {
                (ty, false)
            }
            [Class::Pointer, _] => (self.tree[left].ty, true),
            _ => (self.tree[right].ty, true),
        };
        let expr = self.tree.add(Kind::Binary(operator, left, right), result);
        self.tree.amend(expr, |node| node.is_address = is_address)
    }

    fn integers(&mut self, operator: Operator, mut left: Expr, mut right: Expr, ty: Ty) -> Expr {
        let types = [self.tree[left].ty, self.tree[right].ty];
        let common = match operator.is_shift() {
            _ if self.could_overflow_int(operator, types, ty) => {
                left = self.convert(left, Ty::U32);
                Some(Ty::U32)
            }
            true => Some(self.promote(types[0])),
            false => self.usual(types[0], types[1]),
        };
        let Some(common) = common else {
            let (left, right) = self.quiet_operands(operator, left, right);
            let wide = self.tree.add(Kind::Binary(operator, left, right), ty);
            return self.cast_or_test(wide, ty);
        };
        left = self.constant_as(left, common);
        if !operator.is_shift() {
            right = self.constant_as(right, common);
        }
        if let Some(simpler) = self.simplify(operator, left, right, common) {
            return simpler;
        }
        let (operator, right) = self.without_negative(operator, right);
        let (mut left, mut right) = self.quiet_operands(operator, left, right);
        if operator.is_shift() {
            right = self.relax(right);
        } else {
            (left, right) = self.relax_pair(left, right, common);
        }
        if self.needs_more_than_int(operator, left, right) {
            left = self.cast(left, self.promote(self.tree[left].ty));
        }
        let is_unsigned = self.types[ty].class.int().is_some_and(|int| !int.is_signed);
        let stays_in_range = operator.is_bitwise()
            || matches!(operator, Operator::Shr | Operator::Rem)
            || (operator == Operator::Div && is_unsigned);
        let result = if stays_in_range && types == [ty, ty] { ty } else { common };
        self.tree.add(Kind::Binary(operator, left, right), result)
    }

    /// Whether `left operator right` could overflow where `int` has 16 bits, but not where it has 32.
    fn needs_more_than_int(&self, operator: Operator, left: Expr, right: Expr) -> bool {
        let is_small = |expr| {
            self.is_plain_int(expr) || self.class(expr).int().is_some_and(|int| int.max_bits < 32)
        };
        let is_byte =
            |expr| self.class(expr).int().is_some_and(|int| int.max_bits == 8 && !int.is_signed);
        let is_wide =
            |expr| self.is_short(expr) || (self.is_plain_int(expr) && !self.tree.is_number(expr));
        let are_small = is_small(left) && is_small(right);
        match operator {
            Operator::Shl | Operator::Shr => self.is_plain_int(left),
            Operator::Mul if is_byte(left) || is_byte(right) => are_small,
            Operator::Add | Operator::Sub | Operator::Mul => {
                are_small && (is_wide(left) || is_wide(right))
            }
            _ => false,
        }
    }

    /// Whether `expr` is a signed integer of 16 bits.
    fn is_short(&self, expr: Expr) -> bool {
        self.class(expr).int().is_some_and(|int| int.max_bits == 16 && int.is_signed)
    }

    /// Whether `expr` should have 32 bits, but is made of constants that C gives the type `int`.
    fn is_plain_int(&self, expr: Expr) -> bool {
        match self.tree[expr].kind {
            Kind::Int(value) => {
                matches!(self.tree[expr].ty, Ty::I32 | Ty::U32)
                    && value.unsigned_abs() <= u16::MAX.into()
            }
            Kind::Conditional(_, yes, no) => {
                self.is_plain_int(yes)
                    && self.is_plain_int(no)
                    && matches!(self.tree[expr].ty, Ty::I32 | Ty::U32)
            }
            _ => false,
        }
    }

    /// `expr`, whose C type depends on the target, as a `ty`.
    fn cast_or_test(&mut self, expr: Expr, ty: Ty) -> Expr {
        if ty != Ty::BOOL {
            return self.cast(expr, ty);
        }
        let wide = self.cast(expr, Ty::U64);
        self.test(wide)
    }

    /// Whether promotion to `int` would make undefined what is defined for the operands' types.
    fn could_overflow_int(&self, operator: Operator, types: [Ty; 2], result: Ty) -> bool {
        let Class::Int(int) = self.types[types[0]].class else { return false };
        match operator {
            Operator::Mul => int.max_bits == 16 && !int.is_signed && types[0] == types[1],
            Operator::Shl => int.max_bits < 32 && (!int.is_signed || result == types[0]),
            _ => false,
        }
    }

    pub(super) fn constant_as(&mut self, expr: Expr, ty: Ty) -> Expr {
        if self.tree.is_number(expr) { self.convert(expr, ty) } else { expr }
    }

    /// Two operands, of which a constant needs no suffix if the other gives them the type `common`.
    pub(super) fn relax_pair(&mut self, left: Expr, right: Expr, common: Ty) -> (Expr, Expr) {
        let leads = |expr| !self.tree.is_number(expr) && self.promote(self.tree[expr].ty) == common;
        match (leads(left), leads(right)) {
            (true, false) => (left, self.relax(right)),
            (false, true) => (self.relax(left), right),
            _ => (left, right),
        }
    }

    /// The result of an operation in the type `common`, if it is a constant or one of its operands.
    fn simplify(
        &mut self,
        operator: Operator,
        left: Expr,
        right: Expr,
        common: Ty,
    ) -> Option<Expr> {
        use Operator::{Add, BitAnd, BitOr, BitXor, Div, Mul, Rem, Shl, Shr, Sub};
        let is_pure = !self.tree[left].has_effects && !self.tree[right].has_effects;
        match (self.int_value(left), operator, self.int_value(right)) {
            (Some(a), _, Some(b)) => {
                let value = evaluate(operator, a, b, self.types[common].class.int()?)?;
                Some(self.int(value, common))
            }
            (_, Add | Sub | BitOr | BitXor | Shl | Shr, Some(0)) | (_, Mul | Div, Some(1)) => {
                Some(self.convert(left, common))
            }
            (Some(0), Add | BitOr | BitXor, _) | (Some(1), Mul, _) => {
                Some(self.convert(right, common))
            }
            // Compilers see these too, and then warn about what the constant is used in.
            _ if !is_pure => None,
            (_, BitAnd | Mul, Some(0))
            | (_, Rem, Some(1))
            | (Some(0), BitAnd | Mul | Div | Rem | Shl | Shr, _) => Some(self.int(0, common)),
            (_, Sub | BitXor | Rem, _) if self.tree.same(left, right) => Some(self.int(0, common)),
            (_, Div, _) if self.tree.same(left, right) => Some(self.int(1, common)),
            _ => None,
        }
    }

    /// Turns the addition of a small negative constant into a subtraction, and the reverse.
    fn without_negative(&mut self, operator: Operator, right: Expr) -> (Operator, Expr) {
        let (ty, int) = (self.tree[right].ty, self.class(right).int());
        let magnitude = self.written_value(right).zip(int).map(|(value, int)| match value < 0 {
            true => -value,
            false => (1 << int.max_bits) - value,
        });
        match (operator, magnitude.filter(|&magnitude| magnitude < 1 << 16)) {
            (Operator::Add, Some(magnitude)) => (Operator::Sub, self.int(magnitude, ty)),
            (Operator::Sub, Some(magnitude)) => (Operator::Add, self.int(magnitude, ty)),
            _ => (operator, right),
        }
    }

    pub(super) fn promote(&self, ty: Ty) -> Ty {
        if self.types[ty].class.int().is_some_and(|int| int.max_bits < 32) { Ty::I32 } else { ty }
    }

    /// The type that C converts two integers to, if that is the same on every target.
    pub(super) fn usual(&self, a: Ty, b: Ty) -> Option<Ty> {
        let (a, b) = (self.promote(a), self.promote(b));
        if a == b {
            return self.types[a].class.int().map(|_| a);
        }
        let (first, second) = (self.types[a].class.int()?, self.types[b].class.int()?);
        let outranks = |high: Int, low: Int| {
            let is_as_wide = high.min_bits >= low.max_bits || (!high.is_fixed() && !low.is_fixed());
            high.holds(low) || (!high.is_signed && is_as_wide)
        };
        outranks(first, second).then_some(a).or(outranks(second, first).then_some(b))
    }
}

/// `a operator b` in the type `int`, if C defines it and it is the same on every target.
fn evaluate(operator: Operator, a: i128, b: i128, int: Int) -> Option<i128> {
    let count = u32::try_from(b).ok().filter(|&count| count < int.min_bits.into());
    let value = match operator {
        Operator::Add => a + b,
        Operator::Sub => a - b,
        Operator::Mul => a.wrapping_mul(b),
        Operator::Div => a.checked_div(b)?,
        Operator::Rem => evaluate(Operator::Div, a, b, int).map(|quotient| a - quotient * b)?,
        Operator::BitAnd => a & b,
        Operator::BitOr => a | b,
        Operator::BitXor => a ^ b,
        Operator::Shl if a >= 0 => a << count?,
        Operator::Shr => a >> count?,
        _ => return None,
    };
    (int.range().contains(&value) || (int.is_fixed() && !int.is_signed)).then_some(value)
}
