//! The binary encoding of builtin types.

use plainc_ir::types::DYNAMIC;

use super::bytes::{Bytes, Decode};
use super::terms::Terms;

/// The types that are one word, by their codes.
#[rustfmt::skip]
const WORDS: [(u64, &str); 21] = [
    (1, "index"), (3, "bf16"), (4, "f16"), (5, "f32"), (6, "f64"), (7, "f80"), (8, "f128"),
    (12, "none"), (21, "tf32"), (22, "f8E5M2"), (23, "f8E4M3"), (24, "f8E4M3FN"),
    (25, "f8E5M2FNUZ"), (26, "f8E4M3FNUZ"), (27, "f8E4M3B11FNUZ"), (28, "f8E3M4"),
    (29, "f4E2M1FN"), (30, "f6E2M3FN"), (31, "f6E3M2FN"), (32, "f8E8M0FNU"), (33, "f8E5M3FNU"),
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
