//! The bits of floats that are narrower than `f32`, which Rust has no types for.

use crate::Type;
use crate::types::builtin::Float;

/// How a format spells what is not a finite number.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// As IEEE 754 does: the largest exponent is for infinities and NaNs.
    Ieee,
    /// No infinity. NaN has every bit of its exponent and fraction set.
    NanIsAllOnes,
    /// No infinity. NaN takes the place of negative zero.
    NanIsNegativeZero,
    /// Every pattern is a finite number.
    None,
}

/// A sign, an exponent and a fraction. One with no fraction has no zero.
#[derive(Clone, Copy)]
struct Format {
    has_sign: bool,
    exponent_bits: u32,
    fraction_bits: u32,
    bias: i32,
    specials: Specials,
}

const HALF: Format = Format::new(5, 10, 15, Specials::Ieee);
const BRAIN: Format = Format::new(8, 7, 127, Specials::Ieee);

impl Format {
    const fn new(exponent_bits: u32, fraction_bits: u32, bias: i32, specials: Specials) -> Self {
        Self { has_sign: true, exponent_bits, fraction_bits, bias, specials }
    }

    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "f16" => HALF,
            "bf16" => BRAIN,
            "tf32" => Self::new(8, 10, 127, Specials::Ieee),
            "f8E5M2" => Self::new(5, 2, 15, Specials::Ieee),
            "f8E4M3" => Self::new(4, 3, 7, Specials::Ieee),
            "f8E3M4" => Self::new(3, 4, 3, Specials::Ieee),
            "f8E4M3FN" => Self::new(4, 3, 7, Specials::NanIsAllOnes),
            "f8E8M0FNU" => Self { has_sign: false, ..Self::new(8, 0, 127, Specials::NanIsAllOnes) },
            "f8E5M3FNU" => Self { has_sign: false, ..Self::new(5, 3, 15, Specials::NanIsAllOnes) },
            "f8E5M2FNUZ" => Self::new(5, 2, 16, Specials::NanIsNegativeZero),
            "f8E4M3FNUZ" => Self::new(4, 3, 8, Specials::NanIsNegativeZero),
            "f8E4M3B11FNUZ" => Self::new(4, 3, 11, Specials::NanIsNegativeZero),
            "f6E2M3FN" => Self::new(2, 3, 1, Specials::None),
            "f6E3M2FN" => Self::new(3, 2, 3, Specials::None),
            "f4E2M1FN" => Self::new(2, 1, 1, Specials::None),
            _ => return None,
        })
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.fraction_bits)
    }

    /// The bits of the largest finite number.
    fn largest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign_bit() - (1 << self.fraction_bits) - 1,
            Specials::NanIsAllOnes => self.sign_bit() - 2,
            Specials::NanIsNegativeZero | Specials::None => self.sign_bit() - 1,
        }
    }

    /// Rounds once, to nearest with ties to even.
    fn encode(self, value: f64) -> u64 {
        const DOUBLE_BIAS: i32 = f64::MAX_EXP - 1;
        let has_zero = self.fraction_bits > 0;
        let sign = if self.has_sign && value.is_sign_negative() { self.sign_bit() } else { 0 };
        let least_exponent = i32::from(has_zero) - self.bias;
        let exponent = (value.abs().to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32 - DOUBLE_BIAS;
        let exponent = exponent.clamp(least_exponent, 1 << self.exponent_bits);
        let steps = value.abs() * 2f64.powi(self.fraction_bits as i32 - exponent);
        // The leading one of `steps`, and any carry from rounding, add to the exponent's field.
        let magnitude = (((exponent - least_exponent) as u64) << self.fraction_bits)
            .saturating_add(steps.round_ties_even() as u64)
            .saturating_sub(u64::from(!has_zero));
        let is_finite = value.is_finite() && magnitude <= self.largest();
        match self.specials {
            Specials::NanIsNegativeZero if !is_finite => self.sign_bit(),
            Specials::NanIsNegativeZero if magnitude == 0 => 0,
            _ if is_finite => sign | magnitude,
            Specials::None => sign | self.largest(),
            Specials::Ieee if value.is_nan() => {
                sign | (self.largest() + 1) | 1 << (self.fraction_bits - 1)
            }
            _ => sign | (self.largest() + 1),
        }
    }

    fn decode(self, bits: u64) -> f64 {
        let (magnitude, one) = (bits & (self.sign_bit() - 1), 1 << self.fraction_bits);
        let (field, fraction) = ((magnitude / one) as i32, magnitude % one);
        let scaled = |steps: u64, field: i32| {
            steps as f64 * 2f64.powi(field - self.bias - self.fraction_bits as i32)
        };
        let value = match self.specials {
            Specials::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            Specials::NanIsNegativeZero if bits == self.sign_bit() => f64::NAN,
            _ if magnitude > self.largest() => f64::NAN,
            _ if field == 0 && self.fraction_bits > 0 => scaled(fraction, 1),
            _ => scaled(one + fraction, field),
        };
        if bits & self.sign_bit() == 0 { value } else { -value }
    }
}

impl Float {
    /// The bits of the value of this type that is nearest to `value`, if a double can hold every
    /// value of the type.
    pub fn encode(&self, value: f64) -> Option<u64> {
        match self.name {
            "f32" => Some(Type::F32.float_bits(value)),
            "f64" => Some(Type::F64.float_bits(value)),
            name => Some(Format::named(name)?.encode(value)),
        }
    }

    /// The value that `bits` stands for, if a double can hold every value of this type.
    pub fn decode(&self, bits: u64) -> Option<f64> {
        match self.name {
            "f32" => Type::F32.float_value(bits),
            "f64" => Type::F64.float_value(bits),
            name => Some(Format::named(name)?.decode(bits)),
        }
    }
}

impl Type {
    /// The bits of the value of this float type that is nearest to `value`. For types other than
    /// the four that C can hold, see [`Float::encode`].
    pub fn float_bits(self, value: f64) -> u64 {
        match self {
            Self::F16 => HALF.encode(value),
            Self::BF16 => BRAIN.encode(value),
            Self::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The value that `bits` stands for, if this is one of the four float types that C can hold.
    pub fn float_value(self, bits: u64) -> Option<f64> {
        match self {
            Self::F16 => Some(HALF.decode(bits)),
            Self::BF16 => Some(BRAIN.decode(bits)),
            Self::F32 => Some(f32::from_bits(bits as u32).into()),
            Self::F64 => Some(f64::from_bits(bits)),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_number_reads_back_and_halfway_goes_to_even() {
        for name in ["f16", "bf16", "f8E5M2", "f8E4M3FN", "f8E4M3FNUZ", "f6E2M3FN", "f4E2M1FN"] {
            let format = Format::named(name).unwrap();
            for bits in 0..format.largest() {
                let (low, high) = (format.decode(bits), format.decode(bits + 1));
                let half = low.midpoint(high);
                let found =
                    [low, half.next_down(), half, half.next_up()].map(|it| format.encode(it));
                assert_eq!(found, [bits, bits, bits + bits % 2, bits + 1], "{name}");
            }
        }
    }

    #[test]
    fn the_ends_of_each_range_are_those_of_llvm() {
        for (name, value, bits) in [
            ("f16", 65519.9, 0x7BFF),
            ("f16", -65520.0, 0xFC00),
            ("f16", f64::NAN, 0x7E00),
            ("bf16", 1e300, 0x7F80),
            ("f8E4M3FN", 448.0, 0x7E),
            ("f8E4M3FN", 1000.0, 0x7F),
            ("f8E4M3FNUZ", -0.0, 0),
            ("f4E2M1FN", 1000.0, 7),
            ("f8E8M0FNU", 0.0, 0),
            ("f8E8M0FNU", 3.0, 129),
        ] {
            assert_eq!(Float::named(name).unwrap().encode(value), Some(bits), "{value} : {name}");
        }
    }
}
