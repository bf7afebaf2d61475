//! The numbers of generated programs, and the awkward values that they favour.

use std::fmt;

use fastrand::Rng;

/// The type of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scalar {
    /// A signless integer of this many bits, which C reads as signed unless it is `i1`.
    Int(u32),
    Unsigned(u32),
    Index,
    F16,
    F32,
    F64,
}

pub const I1: Scalar = Scalar::Int(1);
pub const I8: Scalar = Scalar::Int(8);
pub const I16: Scalar = Scalar::Int(16);
pub const I32: Scalar = Scalar::Int(32);
pub const I64: Scalar = Scalar::Int(64);
pub const U8: Scalar = Scalar::Unsigned(8);
pub const U16: Scalar = Scalar::Unsigned(16);
pub const U32: Scalar = Scalar::Unsigned(32);
pub const U64: Scalar = Scalar::Unsigned(64);
pub use Scalar::{F16, F32, F64, Index as INDEX};

impl Scalar {
    pub fn width(self) -> u32 {
        match self {
            Self::Int(bits) | Self::Unsigned(bits) => bits,
            F16 => 16,
            F32 => 32,
            F64 | INDEX => 64,
        }
    }

    pub fn bytes(self) -> usize {
        self.width().div_ceil(8) as usize
    }

    pub fn is_float(self) -> bool {
        matches!(self, F16 | F32 | F64)
    }

    /// How many bits of a float follow its exponent.
    fn fraction(self) -> u32 {
        match self {
            F16 => 10,
            F32 => 23,
            _ => 52,
        }
    }

    /// Whether C reads the top bit of this integer as a sign.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Int(2..) | INDEX)
    }

    /// The least and greatest integers of this width, read with or without a sign.
    pub fn range(self, signed: bool) -> std::ops::RangeInclusive<i128> {
        let count = 1i128 << self.width();
        if signed { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }

    /// An integer wrapped to this type, or rounded to it if it is a float.
    pub fn int(self, value: impl Into<i128>) -> Number {
        let value = value.into();
        match self {
            F32 => self.float(f64::from(value as f32)),
            F16 | F64 => self.float(value as f64),
            _ => self.with_bits(value as u64),
        }
    }

    /// The result of float arithmetic, rounded to this type.
    pub fn float(self, value: f64) -> Number {
        match self {
            _ if value.is_nan() => self.with_bits(self.vague_nan()),
            F16 => self.with_bits(half_bits(value)),
            F32 => self.with_bits((value as f32).to_bits().into()),
            _ => self.with_bits(value.to_bits()),
        }
    }

    /// The number with these low bits. A signalling NaN is vague, since x87 code quiets it.
    pub fn with_bits(self, bits: u64) -> Number {
        let number = Number { ty: self, bits: bits & (u64::MAX >> (64 - self.width())) };
        let quiet = 1 << (self.fraction() - 1);
        if self.is_float() && number.float().is_nan() && bits & quiet == 0 {
            return Number { ty: self, bits: self.vague_nan() };
        }
        number
    }

    /// Stands for every NaN whose sign and payload C leaves open.
    fn vague_nan(self) -> u64 {
        match self {
            F16 => 0x7ead,
            F32 => 0x7fcd_ead0,
            _ => 0x7ff8_dead_0000_0000,
        }
    }

    /// A value that is small, or at an edge, far more often than chance would have it.
    pub fn sample(self, rng: &mut Rng) -> Number {
        if self.is_float() {
            return self.sample_float(rng);
        }
        let width = if self == INDEX { 10 } else { self.width() };
        let edge = 1i128 << [width, width - 1, width / 2, rng.u32(..width)][rng.usize(..4)];
        self.int(match rng.u8(..8) {
            0..=2 => rng.i128(-2..10),
            3 => rng.i128(-300..300),
            4 | 5 => edge + rng.i128(-1..=1),
            6 => -edge + rng.i128(-1..=1),
            _ => (rng.i64(..) >> (64 - width)).into(),
        })
    }

    /// As [`Scalar::sample`], for static data, where tcc takes neither `NAN` nor `-INFINITY`.
    pub fn sample_static(self, rng: &mut Rng) -> Number {
        let number = self.sample(rng);
        if self.is_float() && !number.float().is_finite() {
            self.float(f64::INFINITY)
        } else {
            number
        }
    }

    fn sample_float(self, rng: &mut Rng) -> Number {
        let (width, fraction) = (self.width(), self.fraction());
        let infinity = self.float(f64::INFINITY).bits;
        let near = |value: f64, rng: &mut Rng| self.float(value).bits - 1 + rng.u64(..3);
        let magnitude = match rng.u8(..12) {
            0 => [0, 0, 1, 1 << fraction, infinity - 1][rng.usize(..5)],
            1 => infinity | ([0, 0, 4, 5][rng.usize(..4)] << (fraction - 3)),
            2 => near(2f64.powi([7, 8, 16, 23, 24, 31, 32, 52, 63, 64][rng.usize(..10)]), rng),
            3 => near(f64::from(rng.u8(1..8)) / 2.0, rng),
            4 => rng.u64(..infinity),
            5..=8 => self.float(f64::from(rng.u8(..24)) / 4.0).bits,
            _ => self.float(rng.f64() * 20.0).bits,
        };
        self.with_bits(magnitude | u64::from(rng.u8(..3) == 0) << (width - 1))
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Unsigned(bits) => write!(f, "ui{bits}"),
            INDEX => f.write_str("index"),
            F16 | F32 | F64 => write!(f, "f{}", self.width()),
        }
    }
}

/// A typed number. The bits above its width are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub ty: Scalar,
    pub bits: u64,
}

impl Number {
    pub fn signed(self) -> i128 {
        let spare = 64 - self.ty.width();
        ((self.bits << spare) as i64 >> spare).into()
    }

    pub fn unsigned(self) -> i128 {
        self.bits.into()
    }

    pub fn read(self, signed: bool) -> i128 {
        if signed { self.signed() } else { self.unsigned() }
    }

    /// The integer as C sees it.
    pub fn value(self) -> i128 {
        self.read(self.ty.is_signed())
    }

    pub fn float(self) -> f64 {
        match self.ty {
            F16 => half_value(self.bits),
            F32 => f32::from_bits(self.bits as u32).into(),
            _ => f64::from_bits(self.bits),
        }
    }

    /// The bytes in memory, least significant first.
    pub fn bytes(self) -> impl Iterator<Item = u8> {
        self.bits.to_le_bytes().into_iter().take(self.ty.bytes())
    }

    pub fn is_true(self) -> bool {
        if self.ty.is_float() { self.float() != 0.0 } else { self.bits != 0 }
    }

    /// The bits, unless this is a NaN whose bits may differ among compilers.
    pub fn exact_bits(self) -> Option<u64> {
        (!self.ty.is_float() || self.bits != self.ty.vague_nan()).then_some(self.bits)
    }
}

const HALF_INFINITY: u64 = 0x7c00;
const HALF_SIGN: u64 = 0x8000;

/// The `f16` nearest to `value`, which is not a NaN, with ties to even.
fn half_bits(value: f64) -> u64 {
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(-14, 16);
    // A normal number has from 1024 to 2048 units, which carry into the exponent.
    let units = (value.abs() / 2f64.powi(exponent - 10)).round_ties_even() as u64;
    let magnitude = (((exponent + 14) as u64) << 10).saturating_add(units).min(HALF_INFINITY);
    magnitude | if value.is_sign_negative() { HALF_SIGN } else { 0 }
}

fn half_value(bits: u64) -> f64 {
    let magnitude = match ((bits & HALF_INFINITY) >> 10, bits % 1024) {
        (31, 0) => f64::INFINITY,
        (31, _) => f64::NAN,
        (0, units) => units as f64 * 2f64.powi(-24),
        (exponent, units) => (1024 + units) as f64 * 2f64.powi(exponent as i32 - 25),
    };
    if bits & HALF_SIGN == 0 { magnitude } else { -magnitude }
}

/// The MLIR literal.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.ty {
            F16 | F32 | F64 if self.float().abs() < 1e6 && (self.float() * 8.0).fract() == 0.0 => {
                write!(f, "{:?}", self.float())
            }
            F16 | F32 | F64 => write!(f, "0x{:01$X}", self.bits, self.ty.bytes() * 2),
            _ => write!(f, "{}", self.value()),
        }
    }
}
