//! The types of scalars and of tensor elements: their names, and their values as text.

use std::fmt;

use plainc::ir::types::builtin::{Complex, Float, Integer, Signedness};
use plainc::ir::{Context, Type};

/// The type of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub kind: Kind,
    /// How many bytes it fills.
    pub size: usize,
}

/// How to read a number's bits. The values are IREE's, from the top byte of an element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Opaque = 0x00,
    Signless = 0x10,
    Signed = 0x11,
    Unsigned = 0x12,
    Bool = 0x13,
    Float = 0x21,
    BrainFloat = 0x22,
    Complex = 0x23,
}

/// Each kind, the prefix of its types' names, and the sizes that it comes in.
const KINDS: [(Kind, &str, &[usize]); 7] = [
    (Kind::Signless, "i", &[1, 2, 4, 8]),
    (Kind::Signed, "si", &[1, 2, 4, 8]),
    (Kind::Unsigned, "ui", &[1, 2, 4, 8]),
    (Kind::Bool, "i", &[1]),
    (Kind::Float, "f", &[2, 4, 8]),
    (Kind::BrainFloat, "bf", &[2]),
    (Kind::Complex, "cf", &[8, 16]),
];

impl Element {
    pub const BYTE: Self = Self { kind: Kind::Signless, size: 1 };
    const BOOL: Self = Self { kind: Kind::Bool, size: 1 };
    const INDEX: Self = Self { kind: Kind::Signless, size: 8 };

    /// Every type that has a name.
    pub fn all() -> impl Iterator<Item = Self> {
        KINDS
            .into_iter()
            .flat_map(|(kind, _, sizes)| sizes.iter().map(move |&size| Self { kind, size }))
    }

    pub fn named(name: &str) -> Option<Self> {
        match name {
            "index" => Some(Self::INDEX),
            _ => Self::all().find(|element| element.to_string() == name),
        }
    }

    /// The element for an IR type. `index` and C's size types travel as 64 bits.
    pub fn of(ctx: &Context, ty: Type) -> Option<Self> {
        if let Some(&Integer { width, signedness }) = ctx.get(ty) {
            let prefix = match signedness {
                _ if width == 1 => return Some(Self::BOOL),
                Signedness::Signless => "i",
                Signedness::Signed => "si",
                Signedness::Unsigned => "ui",
            };
            // An odd width travels as C holds it, in the next wider type.
            Self::named(&format!("{prefix}{}", width.next_power_of_two().max(8)))
        } else if let Some(Complex(part)) = ctx.get(ty) {
            Self::named(&format!("cf{}", 2 * ctx.bit_width(*part)?))
        } else if let Some(Float { name, .. }) = ctx.get(ty) {
            Self::named(name)
        } else {
            ctx.is_integer(ty).then_some(Self::INDEX)
        }
    }

    /// The element that IREE's code stands for. One that has no name is kept as plain bits.
    pub fn from_code(code: u32) -> Self {
        let opaque = Self { kind: Kind::Opaque, size: (code as usize & 0xFF).div_ceil(8).max(1) };
        Self::all().find(|element| element.code() == code).unwrap_or(opaque)
    }

    pub fn code(self) -> u32 {
        ((self.kind as u32) << 24) | (self.size as u32 * 8)
    }

    /// Whether numbers of type `given` can stand for ours with no change to their bits.
    pub fn accepts(self, given: Self) -> bool {
        let is_integer =
            |it: Self| matches!(it.kind, Kind::Signless | Kind::Signed | Kind::Unsigned);
        let signless = self.kind == Kind::Signless || given.kind == Kind::Signless;
        self == given
            || self.size == given.size && is_integer(self) && is_integer(given) && signless
    }

    /// Appends the little-endian bytes of the number that `text` spells.
    pub fn parse(self, text: &str, out: &mut Vec<u8>) -> Option<()> {
        let bits: u128 = match (self.kind, self.size) {
            (Kind::Bool, _) => match text {
                "1" | "01" | "true" => 1,
                "0" | "00" | "false" => 0,
                _ => return None,
            },
            (Kind::Float, 2) => Type::F16.float_bits(text.parse().ok()?).into(),
            (Kind::Float, 4) => text.parse::<f32>().ok()?.to_bits().into(),
            (Kind::Float, _) => text.parse::<f64>().ok()?.to_bits().into(),
            (Kind::BrainFloat, _) => Type::BF16.float_bits(text.parse().ok()?).into(),
            (Kind::Complex | Kind::Opaque, size) => {
                let bits =
                    u128::from_str_radix(text, 16).ok().filter(|_| text.len() == 2 * size)?;
                bits.swap_bytes() >> (128 - 8 * size)
            }
            (Kind::Signless | Kind::Signed | Kind::Unsigned, _) => {
                self.parse_integer(text)? as u128
            }
        };
        out.extend(&bits.to_le_bytes()[..self.size]);
        Some(())
    }

    fn parse_integer(self, text: &str) -> Option<i128> {
        let value = match text.to_ascii_lowercase().split_once("0x") {
            Some((sign @ ("" | "-" | "+"), digits)) => {
                i128::from_str_radix(&format!("{sign}{digits}"), 16)
            }
            _ => text.parse(),
        };
        let half = 1i128 << (8 * self.size - 1);
        let range = match self.kind {
            Kind::Signed => -half..half,
            Kind::Unsigned => 0..2 * half,
            _ => -half..2 * half,
        };
        value.ok().filter(|value| range.contains(value))
    }

    /// The number whose little-endian bytes are `bytes`. Floats print as with `%g`, and the types
    /// that C has no format for print as hexadecimal bytes.
    pub fn show(self, bytes: &[u8]) -> String {
        let bits = bytes.iter().rev().fold(0u64, |bits, &byte| (bits << 8) | u64::from(byte));
        let float = |ty: Type| ty.float_value(bits).map(show_float).unwrap_or_default();
        match (self.kind, self.size) {
            (Kind::Signless | Kind::Signed, size) => {
                let spare = 64 - 8 * size;
                ((bits << spare) as i64 >> spare).to_string()
            }
            (Kind::Unsigned, _) => bits.to_string(),
            (Kind::Float, 2) => float(Type::F16),
            (Kind::Float, 4) => float(Type::F32),
            (Kind::Float, _) => float(Type::F64),
            (Kind::BrainFloat, _) => float(Type::BF16),
            (Kind::Bool | Kind::Complex | Kind::Opaque, _) => {
                bytes.iter().map(|byte| format!("{byte:02X}")).collect()
            }
        }
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = KINDS.iter().find(|row| row.0 == self.kind).map_or("*", |row| row.1);
        write!(f, "{prefix}{}", if self.kind == Kind::Bool { 1 } else { self.size * 8 })
    }
}

/// C's `%g`: six significant digits, with no trailing zeros.
fn show_float(value: f64) -> String {
    let scientific = format!("{value:.5e}");
    let Some((digits, exponent)) = scientific.split_once('e') else {
        // The sign of a NaN that arithmetic made depends on the processor, so it is not shown.
        return scientific.to_ascii_lowercase();
    };
    let trim = |digits: &str| match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').to_owned(),
        false => digits.to_owned(),
    };
    match exponent.parse::<i32>().unwrap_or(0) {
        exponent @ -4..6 => trim(&format!("{value:.*}", (5 - exponent) as usize)),
        exponent => format!("{}e{exponent:+03}", trim(digits)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_printf_does() {
        let cases = [
            (0.0, "0"),
            (-0.0, "-0"),
            (100_000.0, "100000"),
            (999_999.5, "1e+06"),
            (2.123_456_789, "2.12346"),
            (0.0001, "0.0001"),
            (0.000_012_5, "1.25e-05"),
            (-1e300, "-1e+300"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN, "nan"),
        ];
        for (value, text) in cases {
            assert_eq!(show_float(value), text);
        }
    }

    #[test]
    fn numbers_are_read_only_within_their_range() {
        let cases = [
            ("i8", "255", Some("-1")),
            ("i8", "-128", Some("-128")),
            ("i8", "256", None),
            ("si8", "128", None),
            ("ui8", "-1", None),
            ("ui64", "0xFFFFFFFFFFFFFFFF", Some("18446744073709551615")),
            ("i32", "-0x10", Some("-16")),
            ("i32", "1.5", None),
            ("i1", "true", Some("01")),
            ("i1", "2", None),
            ("f16", "65504", Some("65504")),
            ("bf16", "1.5", Some("1.5")),
            ("cf64", "0000803F00000040", Some("0000803F00000040")),
        ];
        for (name, text, expected) in cases {
            let (element, mut bytes) = (Element::named(name).unwrap(), Vec::new());
            let shown = element.parse(text, &mut bytes).map(|()| element.show(&bytes));
            assert_eq!(shown.as_deref(), expected, "{name}={text}");
        }
    }
}
