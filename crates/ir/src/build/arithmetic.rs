//! Arithmetic, comparisons and conversions.

use super::{Attempt, FunctionBuilder, Value};
use crate::ops::{arith, emitc};
use crate::types::builtin::{Integer, Signedness};
use crate::{OpKind, Relation, Type};

/// A binary operator of C, for [`FunctionBuilder::c_operator`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum COperator {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    Shr,
}

impl COperator {
    /// C's own op; and the ops that are defined on all operands, for signed and unsigned integers.
    fn kinds(self) -> (OpKind, [OpKind; 2]) {
        match self {
            Self::Add => (emitc::ADD, [arith::ADDI, emitc::ADD]),
            Self::Sub => (emitc::SUB, [arith::SUBI, emitc::SUB]),
            Self::Mul => (emitc::MUL, [arith::MULI, emitc::MUL]),
            Self::Div => (emitc::DIV, [arith::DIVSI, arith::DIVUI]),
            Self::Rem => (emitc::REM, [arith::REMSI, arith::REMUI]),
            Self::And => (emitc::BITWISE_AND, [emitc::BITWISE_AND; 2]),
            Self::Or => (emitc::BITWISE_OR, [emitc::BITWISE_OR; 2]),
            Self::Xor => (emitc::BITWISE_XOR, [emitc::BITWISE_XOR; 2]),
            Self::Shl => (emitc::BITWISE_LEFT_SHIFT, [arith::SHLI; 2]),
            Self::Shr => (emitc::BITWISE_RIGHT_SHIFT, [arith::SHRSI, arith::SHRUI]),
        }
    }
}

macro_rules! operators {
    ($($(#[$doc:meta])* $method:ident $via:ident $which:expr;)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $method(&mut self, left: Value, right: Value) -> Value {
            self.value(|this| this.$via($which, left, right))
        }
    )*};
}

/// Arithmetic. Both sides have one type, and no operation has undefined behaviour. `Type::I8` to
/// `Type::I64` are signed, and `Type::U8` to `Type::U64` and `Type::SIZE_T` are unsigned.
impl FunctionBuilder<'_, '_> {
    operators! {
        /// `left + right`. Integers wrap.
        add defined COperator::Add;
        /// `left - right`. Integers wrap.
        sub defined COperator::Sub;
        /// `left * right`. Integers wrap.
        mul defined COperator::Mul;
        /// `left / right`. An integer divided by zero is some integer.
        div defined COperator::Div;
        /// The remainder of [`div`](Self::div), with the sign of `left`.
        rem defined COperator::Rem;
        /// `left & right`, of integers or booleans. See [`choose`](Self::choose) for `&&`.
        and defined COperator::And;
        /// `left | right`, of integers or booleans.
        or defined COperator::Or;
        /// `left ^ right`, of integers or booleans.
        xor defined COperator::Xor;
        /// `left << right`. A count past the width gives some integer.
        shl defined COperator::Shl;
        /// `left >> right`, which keeps the sign of a signed type.
        shr defined COperator::Shr;
        /// `left == right`, of numbers or pointers. Comparisons give a [`Type::I1`].
        eq compare Relation::Eq;
        /// `left != right`.
        ne compare Relation::Ne;
        /// `left < right`.
        lt compare Relation::Lt;
        /// `left <= right`.
        le compare Relation::Le;
        /// `left > right`.
        gt compare Relation::Gt;
        /// `left >= right`.
        ge compare Relation::Ge;
    }

    /// C's own operator, for a language that shares C's rules: signed overflow, a zero divisor
    /// and a count past the width are undefined. It also works on opaque and vector types.
    #[track_caller]
    pub fn c_operator(&mut self, operator: COperator, left: Value, right: Value) -> Value {
        self.value(|this| {
            let (left, right, _) = this.pair(left, right)?;
            Ok(this.cursor().binary(operator.kinds().0, left, right))
        })
    }

    /// `-value`. Integers wrap.
    #[track_caller]
    pub fn neg(&mut self, value: Value) -> Value {
        match self.type_of(value).filter(|&ty| self.ctx.is_integer(ty)) {
            Some(ty) => {
                let zero = self.int(ty, 0);
                self.sub(zero, value)
            }
            None => self.value(|this| match this.open_typed(value)? {
                (id, ty) if is_float(ty) => Ok(this.cursor().unary(emitc::UNARY_MINUS, id)),
                (_, ty) => this.refuse("negate", ty),
            }),
        }
    }

    /// `!value` of a boolean, or `~value` of an integer.
    #[track_caller]
    pub fn not(&mut self, value: Value) -> Value {
        self.value(|this| match this.open_typed(value)? {
            (id, Type::I1) => Ok(this.cursor().unary(emitc::LOGICAL_NOT, id)),
            (id, ty) if this.ctx.is_integer(ty) => Ok(this.cursor().unary(emitc::BITWISE_NOT, id)),
            (_, ty) => this.refuse("invert", ty),
        })
    }

    /// `condition ? yes : no`, of two values that are both already computed.
    #[track_caller]
    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        self.value(|this| {
            let (condition, (yes, no, _)) = (this.condition(condition)?, this.pair(yes, no)?);
            Ok(this.cursor().conditional(condition, yes, no))
        })
    }

    /// The function `name` of MLIR's `math` dialect, such as `sqrt`, `exp`, `absf` or `powf`,
    /// whose result has the type of its first argument.
    #[track_caller]
    pub fn math(&mut self, name: &str, args: &[Value]) -> Value {
        self.value(|this| {
            let kind = OpKind::named(&format!("math.{name}"));
            let kind = kind.ok_or_else(|| format!("there is no maths function '{name}'"))?;
            let args = args.iter().map(|&arg| this.open(arg)).collect::<Attempt<Vec<_>>>()?;
            let ty = this.body.ty(*args.first().ok_or("a maths function needs an argument")?);
            Ok(this.cursor().op(kind).operands(&args).value(ty))
        })
    }

    /// `value` as a `ty`, between numbers and pointers as C's cast does it, except that a float
    /// that does not fit gives some integer. Memory may be read and written through a converted
    /// pointer: see [`ModuleBuilder::untyped_memory`](super::ModuleBuilder::untyped_memory).
    #[track_caller]
    pub fn convert(&mut self, value: Value, ty: Type) -> Value {
        self.value(|this| {
            let ((id, from), to) = (this.open_typed(value)?, this.module.checked(ty)?);
            this.note_conversion(id, to);
            let Some((signless, is_unsigned)) =
                this.integer_view(to).filter(|_| is_float(from) && to != Type::I1)
            else {
                return Ok(this.cursor().cast(id, to));
            };
            let kind = if is_unsigned { arith::FPTOUI } else { arith::FPTOSI };
            let whole = if signless == Type::INDEX { Type::I64 } else { signless };
            let mut at = this.cursor();
            let converted = at.op(kind).operands(&[id]).value(whole);
            Ok(at.cast(converted, to))
        })
    }

    /// The number of type `ty` that has the bits of `value`. Both are integers or floats of one
    /// fixed width.
    #[track_caller]
    pub fn bit_cast(&mut self, value: Value, ty: Type) -> Value {
        self.value(|this| {
            let (ctx, (id, from)) = (this.ctx, this.open_typed(value)?);
            let to = ctx.unqualified(this.module.checked(ty)?);
            if ctx.bit_width(from).is_none() || ctx.bit_width(from) != ctx.bit_width(to) {
                let (from, to) = (ctx.show(from), ctx.show(to));
                return Err(
                    format!("'{from}' and '{to}' are not numbers of one fixed width").into()
                );
            }
            let [from_bits, to_bits] =
                [from, to].map(|ty| this.integer_view(ty).map_or(ty, |it| it.0));
            let mut at = this.cursor();
            let mut id = at.cast(id, from_bits);
            if from_bits != to_bits {
                id = at.op(arith::BITCAST).operands(&[id]).value(to_bits);
            }
            Ok(at.cast(id, to))
        })
    }

    pub(super) fn condition(&self, value: Value) -> Attempt<crate::Value> {
        self.open_as(value, Type::I1, "a condition")
    }

    /// Two values of one type.
    pub(super) fn pair(
        &self,
        left: Value,
        right: Value,
    ) -> Attempt<(crate::Value, crate::Value, Type)> {
        let ((left, ty), (right, other)) = (self.open_typed(left)?, self.open_typed(right)?);
        if ty == other {
            return Ok((left, right, ty));
        }
        let (ty, other) = (self.ctx.show(ty), self.ctx.show(other));
        Err(format!("both sides must have one type, but they are '{ty}' and '{other}'").into())
    }

    fn compare(&mut self, relation: Relation, left: Value, right: Value) -> Attempt<crate::Value> {
        let (left, right, _) = self.pair(left, right)?;
        Ok(self.cursor().compare(relation, left, right))
    }

    fn defined(&mut self, operator: COperator, left: Value, right: Value) -> Attempt<crate::Value> {
        use COperator::*;
        let ((left, right, ty), (own, on_integers)) = (self.pair(left, right)?, operator.kinds());
        let (kind, signless) = match (self.integer_view(ty), operator) {
            (Some(_), Add | Sub | Mul | Div | Rem | Shl | Shr) if ty == Type::I1 => {
                return self.refuse("do arithmetic on", ty);
            }
            (Some((signless, is_unsigned)), _) => (on_integers[usize::from(is_unsigned)], signless),
            (None, Add | Sub | Mul | Div) if is_float(ty) => (own, ty),
            (None, Rem) if is_float(ty) => (arith::REMF, ty),
            (None, _) => return self.refuse("use this operator on", ty),
        };
        let is_safe = self.is_safe_with_constant(operator, right, ty);
        let unsigned = self.unsigned(ty);
        let mut at = self.cursor();
        if kind == own || (is_safe && ty == unsigned) {
            return Ok(at.binary(own, left, right));
        } else if is_safe && operator == Shl {
            let (left, right) = (at.cast(left, unsigned), at.cast(right, unsigned));
            let shifted = at.binary(own, left, right);
            return Ok(at.cast(shifted, ty));
        }
        let (left, right) = (at.cast(left, signless), at.cast(right, signless));
        let result = at.binary(kind, left, right);
        Ok(at.cast(result, ty))
    }

    /// Whether `right` is a constant with which C defines `operator` on an unsigned `ty`.
    fn is_safe_with_constant(&self, operator: COperator, right: crate::Value, ty: Type) -> bool {
        /// The fewest bits that a size has on any target.
        const SIZE_BITS: u32 = 32;
        let bits = self.ctx.bit_width(ty).unwrap_or(SIZE_BITS);
        self.body.fold_int(self.ctx, right).is_some_and(|constant| match operator {
            COperator::Shl | COperator::Shr => (0..bits.into()).contains(&constant),
            COperator::Div | COperator::Rem => constant << (64 - bits) != 0,
            _ => false,
        })
    }

    /// The unsigned type that is as wide as `ty`, if that is an integer type.
    fn unsigned(&self, ty: Type) -> Type {
        match (ty, self.ctx.get::<Integer>(ty)) {
            (Type::SSIZE_T | Type::PTRDIFF_T, _) => Type::SIZE_T,
            (_, Some(integer)) => self.ctx.integer(integer.width, Signedness::Unsigned),
            _ => ty,
        }
    }

    /// The type that `arith` has for the integer type `ty`, and whether `ty` is unsigned.
    pub(super) fn integer_view(&self, ty: Type) -> Option<(Type, bool)> {
        match ty {
            Type::I1 | Type::I8 | Type::I16 | Type::I32 | Type::I64 => Some((ty, false)),
            Type::INDEX | Type::SIZE_T => Some((Type::INDEX, true)),
            Type::SSIZE_T | Type::PTRDIFF_T => Some((Type::INDEX, false)),
            _ => self.ctx.get(ty).map(|&Integer { width, signedness }| {
                (self.ctx.integer(width, Signedness::Signless), signedness == Signedness::Unsigned)
            }),
        }
    }
}

fn is_float(ty: Type) -> bool {
    ty.float_value(0).is_some()
}
