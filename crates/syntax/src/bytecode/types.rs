//! The binary encoding of builtin types.

use plainc_ir::types::DYNAMIC;

use super::bytes::{Bytes, Decode};
use super::terms::Terms;

/// The types that are one word, by their codes.
#[rustfmt::skip]
const WORDS: [(u64, &str); 20] = [
    (1, "index"), (3, "bf16"), (4, "f16"), (5, "f32"), (6, "f64"), (7, "f80"), (8, "f128"),
    (12, "none"), (21, "tf32"), (22, "f8E5M2"), (23, "f8E4M3"), (24, "f8E4M3FN"),
    (25, "f8E5M2FNUZ"), (26, "f8E4M3FNUZ"), (27, "f8E4M3B11FNUZ"), (28, "f8E3M4"),
    (29, "f4E2M1FN"), (30, "f6E2M3FN"), (31, "f6E3M2FN"), (32, "f8E8M0FNU"),
];

const INTEGER: u64 = 0;
const FUNCTION: u64 = 2;
const COMPLEX: u64 = 9;
const MEMREF: u64 = 10;
const MEMREF_IN_SPACE: u64 = 11;
const TENSOR: u64 = 13;
const ENCODED_TENSOR: u64 = 14;
const TUPLE: u64 = 15;
const UNRANKED_MEMREF: u64 = 16;
const UNRANKED_MEMREF_IN_SPACE: u64 = 17;
const UNRANKED_TENSOR: u64 = 18;
const VECTOR: u64 = 19;
const SCALABLE_VECTOR: u64 = 20;

/// The usual type of the `quant` dialect.
pub(super) const UNIFORM_QUANTISED: u64 = 4;

impl Terms<'_, '_> {
    pub(super) fn builtin_type(&mut self, data: &mut Bytes) -> Decode<String> {
        let code = data.number()?;
        // A memory space or an encoding comes first here, and last in text.
        let last = match code {
            MEMREF_IN_SPACE | ENCODED_TENSOR | UNRANKED_MEMREF_IN_SPACE => {
                format!(", {}", self.attr(data)?)
            }
            _ => String::new(),
        };
        Ok(match code {
            INTEGER => {
                let bits = data.number()?;
                format!("{}{}", data.pick(&["i", "si", "ui"], bits & 3)?, bits >> 2)
            }
            FUNCTION => {
                format!("({}) -> ({})", self.joined(data, Self::ty)?, self.joined(data, Self::ty)?)
            }
            COMPLEX => format!("complex<{}>", self.ty(data)?),
            TUPLE => format!("tuple<{}>", self.joined(data, Self::ty)?),
            MEMREF | MEMREF_IN_SPACE => {
                format!("memref<{}, {}{last}>", self.shaped(data, &[])?, self.attr(data)?)
            }
            TENSOR | ENCODED_TENSOR => format!("tensor<{}{last}>", self.shaped(data, &[])?),
            UNRANKED_MEMREF | UNRANKED_MEMREF_IN_SPACE => {
                format!("memref<*x{}{last}>", self.ty(data)?)
            }
            UNRANKED_TENSOR => format!("tensor<*x{}>", self.ty(data)?),
            VECTOR => format!("vector<{}>", self.shaped(data, &[])?),
            SCALABLE_VECTOR => {
                let scalable = data.list(Bytes::byte)?;
                format!("vector<{}>", self.shaped(data, &scalable)?)
            }
            _ => match WORDS.iter().find(|entry| entry.0 == code) {
                Some(entry) => entry.1.to_owned(),
                None => {
                    return Err(self
                        .tables
                        .too_new(&format!("it has a builtin type of code {code}")));
                }
            },
        })
    }

    /// No value may have this type, but converters leave it in attributes, which `print` keeps.
    pub(super) fn quantised_type(&mut self, data: &mut Bytes) -> Decode<String> {
        let (is_signed, storage, expressed) =
            (data.number()? & 1 == 1, self.ty(data)?, self.ty(data)?);
        let (scale, zero) = (f64::from_bits(data.signed()? as u64), data.signed()?);
        let (least, most) = (i128::from(data.signed()?), i128::from(data.signed()?));
        let width = storage.trim_start_matches(['s', 'u', 'i']).parse().unwrap_or(0).min(i64::BITS);
        let (letter, first) = if is_signed { ('i', -(1 << width) / 2) } else { ('u', 0) };
        let is_whole = (least, most) == (first, first + (1 << width) - 1);
        let range = if is_whole { String::new() } else { format!("<{least}:{most}>") };
        let zero = if zero == 0 { String::new() } else { format!(":{zero}") };
        Ok(format!(
            "!quant.uniform<{letter}{width}{range}:{expressed}, {}{zero}>",
            scientific(scale)
        ))
    }

    /// Reads dimensions and an element type.
    fn shaped(&mut self, data: &mut Bytes, scalable: &[u8]) -> Decode<String> {
        let dimension = |(axis, size): (usize, i64)| match scalable.get(axis) {
            Some(1..) => format!("[{size}]x"),
            _ => format!("{}x", size_text(size)),
        };
        let shape: String =
            data.list(Bytes::signed)?.into_iter().enumerate().map(dimension).collect();
        Ok(shape + &self.ty(data)?)
    }
}

/// A size, a stride or an offset.
pub(super) fn size_text(size: i64) -> String {
    if size == DYNAMIC { "?".into() } else { size.to_string() }
}

/// `value` as MLIR prints it, with six decimals if they are enough.
fn scientific(value: f64) -> String {
    let short = format!("{value:.6e}");
    let text = if short.parse() == Ok(value) { short } else { format!("{value:.16e}") };
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text,
    }
}
