//! The functions of complex numbers, written as arithmetic on their parts.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use plainc_ir::ops::{FLOAT_PREDICATES, arith, complex, math};
use plainc_ir::{Attr, Op, OpKind, Type, Value, key};

use crate::expand::build::Build;

/// The parts of the result of `op`. `operands` are the parts of one complex number or of two.
pub(super) fn compute(at: &mut Build, op: Op, operands: &[Value]) -> Vec<Value> {
    let (kind, ty, flags) = (at.body.kind(op), at.ty(operands[0]), at.body.attr(op, key::FASTMATH));
    let writer = Writer { at: RefCell::new(at), ty, flags };
    let number = |parts: &[Value]| Pair(Real(parts[0], &writer), Real(parts[1], &writer));
    let (z, w) = (number(operands), number(&operands[operands.len() - 2..]));
    let Pair(a, b) = z;
    let result = match kind {
        complex::RE => return vec![a.0],
        complex::IM => return vec![b.0],
        complex::ABS => return vec![z.abs().0],
        complex::ANGLE => return vec![z.angle().0],
        complex::EQ => return vec![a.is("oeq", w.0).with(arith::ANDI, b.is("oeq", w.1)).0],
        complex::NEQ => return vec![a.is("une", w.0).with(arith::ORI, b.is("une", w.1)).0],
        complex::ADD => z + w,
        complex::SUB => Pair(a - w.0, b - w.1),
        complex::MUL => z * w,
        complex::DIV => z / w,
        complex::POW | complex::POWI => z.pow(w),
        complex::ATAN2 => ((w + z.times_i()) / (w * w + z * z).sqrt()).log().over_i(),
        complex::NEG => Pair(-a, -b),
        complex::CONJ => Pair(a, -b),
        complex::SIGN => z.or_where(z.is_zero(), z.shrunk(z.abs())),
        complex::EXP => z.exp(),
        complex::EXPM1 => z.expm1(),
        complex::LOG => z.log(),
        complex::LOG1P => z.log1p(),
        complex::SQRT => z.sqrt(),
        complex::RSQRT => z.rsqrt(),
        complex::SIN => {
            Pair(a.of(math::SIN) * b.of(math::COSH), a.of(math::COS) * b.of(math::SINH))
        }
        complex::COS => {
            Pair(a.of(math::COS) * b.of(math::COSH), -a.of(math::SIN) * b.of(math::SINH))
        }
        complex::TAN => z.times_i().tanh().over_i(),
        _ => z.tanh(),
    };
    vec![result.0.0, result.1.0]
}

/// Appends the ops of a formula. It is shared, so that numbers can have operators.
struct Writer<'w, 'a> {
    at: RefCell<&'w mut Build<'a>>,
    ty: Type,
    flags: Option<Attr>,
}

/// Hides the lifetimes of a [`Writer`].
trait Write {
    /// The op `kind`, whose result has the type of its last operand.
    fn op(&self, kind: OpKind, operands: &[Value]) -> Value;
    fn compare(&self, predicate: &str, operands: [Value; 2]) -> Value;
    fn constant(&self, value: f64) -> Value;
}

impl Write for Writer<'_, '_> {
    fn op(&self, kind: OpKind, operands: &[Value]) -> Value {
        let mut at = self.at.borrow_mut();
        let ty = operands.last().map_or(self.ty, |&last| at.ty(last));
        let op = at.op(kind).operands(operands);
        match self.flags.filter(|_| ty == self.ty && kind != arith::SELECT) {
            Some(flags) => op.attr(key::FASTMATH, flags).value(ty),
            None => op.value(ty),
        }
    }

    fn compare(&self, predicate: &str, operands: [Value; 2]) -> Value {
        let mut at = self.at.borrow_mut();
        let number = FLOAT_PREDICATES.iter().position(|it| *it == predicate).unwrap_or(0);
        let number = at.ctx.int_attr(number as i64, Type::I64);
        at.op(arith::CMPF).attr(key::PREDICATE, number).operands(&operands).value(Type::I1)
    }

    fn constant(&self, value: f64) -> Value {
        self.at.borrow_mut().float(value, self.ty)
    }
}

/// A float, or the outcome of a comparison.
#[derive(Clone, Copy)]
struct Real<'w>(Value, &'w dyn Write);

/// A real part and an imaginary one.
#[derive(Clone, Copy)]
struct Pair<'w>(Real<'w>, Real<'w>);

macro_rules! operators {
    ($($name:ident $method:ident $kind:ident,)*) => {$(
        impl $name for Real<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.with(arith::$kind, other)
            }
        }

        impl $name<f64> for Real<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.with(arith::$kind, self.constant(other))
            }
        }
    )*};
}

operators! { Add add ADDF, Sub sub SUBF, Mul mul MULF, Div div DIVF, }

impl Neg for Real<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.of(arith::NEGF)
    }
}

impl Real<'_> {
    fn constant(self, value: f64) -> Self {
        Self(self.1.constant(value), self.1)
    }

    fn of(self, function: OpKind) -> Self {
        Self(self.1.op(function, &[self.0]), self.1)
    }

    fn with(self, function: OpKind, other: Self) -> Self {
        Self(self.1.op(function, &[self.0, other.0]), self.1)
    }

    fn is(self, predicate: &str, other: Self) -> Self {
        Self(self.1.compare(predicate, [self.0, other.0]), self.1)
    }

    fn equals(self, value: f64) -> Self {
        self.is("oeq", self.constant(value))
    }

    fn then(self, yes: Self, no: Self) -> Self {
        Self(self.1.op(arith::SELECT, &[self.0, yes.0, no.0]), self.1)
    }

    /// `magnitude` with the sign of `self`.
    fn signing(self, magnitude: f64) -> Self {
        self.constant(magnitude).with(math::COPYSIGN, self)
    }
}

impl Add for Pair<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1)
    }
}

impl Mul for Pair<'_> {
    type Output = Self;

    fn mul(self, Self(c, d): Self) -> Self {
        let Self(a, b) = self;
        Self(a * c - b * d, b * c + a * d)
    }
}

impl Div for Pair<'_> {
    type Output = Self;

    /// Smith's method, which scales by the larger part of the divisor so that nothing overflows.
    fn div(self, divisor: Self) -> Self {
        let is_steep = divisor.0.of(math::ABSF).is("olt", divisor.1.of(math::ABSF));
        let [Self(a, b), Self(c, d)] = [self, divisor].map(|z| z.over_i().or_where(is_steep, z));
        let ratio = d / c;
        let quotient = Self(a + b * ratio, b - a * ratio).shrunk(c + d * ratio);
        self.shrunk(c).or_where(c.equals(0.0), quotient)
    }
}

impl<'w> Pair<'w> {
    /// `self` where `condition` holds, and otherwise `other`.
    fn or_where(self, condition: Real<'w>, other: Self) -> Self {
        Self(condition.then(self.0, other.0), condition.then(self.1, other.1))
    }

    fn times_i(self) -> Self {
        Self(-self.1, self.0)
    }

    fn over_i(self) -> Self {
        Self(self.1, -self.0)
    }

    fn shrunk(self, divisor: Real<'w>) -> Self {
        Self(self.0 / divisor, self.1 / divisor)
    }

    fn is_zero(self) -> Real<'w> {
        self.0.equals(0.0).with(arith::ANDI, self.1.equals(0.0))
    }

    /// The squares of the parts could overflow, but not that of their ratio.
    fn abs(self) -> Real<'w> {
        let (a, b) = (self.0.of(math::ABSF), self.1.of(math::ABSF));
        let (larger, smaller) = (a.with(arith::MAXIMUMF, b), a.with(arith::MINIMUMF, b));
        let ratio = smaller / larger;
        let length = larger * (ratio * ratio + 1.0).of(math::SQRT);
        length.is("uno", length).then(smaller, length)
    }

    fn angle(self) -> Real<'w> {
        self.1.with(math::ATAN2, self.0)
    }

    fn exp(self) -> Self {
        let (length, b) = (self.0.of(math::EXP), self.1);
        Self(length * b.of(math::COS), b.equals(0.0).then(b, length * b.of(math::SIN)))
    }

    fn expm1(self) -> Self {
        let Self(a, b) = self;
        let half_sine = (b * 0.5).of(math::SIN);
        Self(a.of(math::EXPM1) * b.of(math::COS) - half_sine * half_sine * 2.0, self.exp().1)
    }

    fn log(self) -> Self {
        Self(self.abs().of(math::LOG), self.angle())
    }

    fn log1p(self) -> Self {
        let Self(a, b) = self;
        let is_small = (a.of(math::ABSF) + b.of(math::ABSF)).is("olt", a.constant(0.5));
        let (near_zero, plain) =
            ((a * (a + 2.0) + b * b).of(math::LOG1P) * 0.5, Self(a + 1.0, b).log());
        Self(is_small.then(near_zero, plain.0), plain.1)
    }

    fn pow(self, power: Self) -> Self {
        let (zero, one) = (self.0.constant(0.0), self.0.constant(1.0));
        let vanishes = self.is_zero().with(arith::ANDI, power.0.is("ogt", zero));
        let result = Self(zero, zero).or_where(vanishes, (power * self.log()).exp());
        Self(one, zero).or_where(power.is_zero(), result)
    }

    fn sqrt(self) -> Self {
        let Self(a, b) = self;
        let (zero, height) = (a.constant(0.0), b.of(math::ABSF));
        let larger = (self.abs() * 0.5 + a.of(math::ABSF) * 0.5).of(math::SQRT);
        let is_extreme = height.equals(0.0).with(arith::ORI, height.equals(f64::INFINITY));
        let smaller = is_extreme.then(height, height / (larger * 2.0));
        let Self(c, d) = Self(smaller, larger).or_where(a.is("olt", zero), Self(larger, smaller));
        Self(c, d.with(math::COPYSIGN, b))
    }

    fn rsqrt(self) -> Self {
        let Self(c, d) = self.sqrt();
        let pole = Self(self.0.signing(f64::INFINITY), c.constant(f64::NAN));
        pole.or_where(self.is_zero(), Self(c, -d).shrunk(self.abs()))
    }

    /// Kahan's formula, which loses nothing to cancellation.
    fn tanh(self) -> Self {
        let (sinh, tangent) = (self.0.of(math::SINH), self.1.of(math::TAN));
        let secant_squared = tangent * tangent + 1.0;
        let divisor = secant_squared * sinh * sinh + 1.0;
        let result = Self(secant_squared * self.0.of(math::COSH) * sinh, tangent).shrunk(divisor);
        Self(self.0.signing(1.0), result.1).or_where(divisor.equals(f64::INFINITY), result)
    }
}
