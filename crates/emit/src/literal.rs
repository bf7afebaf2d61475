//! Numbers, with every bit kept. No other code writes a literal or its suffix.

use std::fmt::Write;

use plainc_ir::{Language, Type};

use crate::needs::{Feature, Needs};
use crate::types::Int;

/// Writes literals, and records what they need.
pub(crate) struct Literals<'a> {
    pub(crate) language: Language,
    pub(crate) needs: &'a mut Needs,
}

/// Where a float literal stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Site {
    /// In the initialiser of an object of its type, which may be static.
    Initialiser,
    /// In an expression, where its type must be its own.
    Operand,
}

const INT: Int = Int { min_bits: 32, max_bits: 32, is_signed: true };

impl Literals<'_> {
    pub(crate) fn bool(&mut self, out: &mut String, value: bool) {
        self.needs.headers.insert("stdbool.h");
        out.push_str(if value { "true" } else { "false" });
    }

    /// Writes `value` with the type `int`, or with the type that it is promoted to. The type of a
    /// size is left to a cast.
    pub(crate) fn int(&mut self, out: &mut String, value: i128, int: Int, is_mask: bool) {
        let is_opencl = matches!(self.language, Language::OpenCl(_));
        let bits = match int.is_fixed() {
            true => int.max_bits,
            false if INT.range().contains(&value) => 0,
            false => 64,
        };
        let is_signed = int.is_signed || (value < 0 && !int.is_fixed());
        if bits >= 32
            && let Some(name) = limit_name(value, bits, is_signed, is_opencl)
        {
            self.needs.headers.insert("stdint.h");
            return out.push_str(name);
        }
        let (before, after) = match (bits, is_signed) {
            (32, false) => ("", "u"),
            (64, true) if is_opencl => ("", "L"),
            (64, false) if is_opencl => ("", "UL"),
            (64, true) => ("INT64_C(", ")"),
            (64, false) => ("UINT64_C(", ")"),
            _ => ("", ""),
        };
        if !before.is_empty() {
            self.needs.headers.insert("stdint.h");
        }
        out.push_str(if value < 0 { "-" } else { "" });
        out.push_str(before);
        let magnitude = value.unsigned_abs() as u64;
        if (is_mask && value > 15) || (!is_signed && value > i32::MAX.into()) {
            let _ = write!(out, "0x{magnitude:X}");
        } else {
            out.push_str(itoa::Buffer::new().format(magnitude));
        }
        out.push_str(after);
    }

    /// Writes `value` for a place that converts it to its type.
    pub(crate) fn converted_int(&mut self, out: &mut String, value: i128, int: Int) {
        let is_plain = value.abs() <= i32::MAX.into() && (value >= 0 || int.is_signed);
        if !is_plain && !int.is_fixed() {
            out.push_str(if int.is_signed { "(ptrdiff_t)" } else { "(size_t)" });
            self.needs.headers.insert("stddef.h");
        }
        self.int(out, value, if is_plain { INT } else { int }, false);
    }

    /// Writes the float of type `ty` that has these bits. One of 16 bits is written as a `float`.
    pub(crate) fn float(&mut self, out: &mut String, bits: u64, ty: Type, site: Site) {
        let value = ty.float_value(bits).unwrap_or(0.0);
        let is_double = ty == Type::F64;
        if value.is_finite() {
            let mut digits = zmij::Buffer::new();
            out.extend(match is_double {
                true => [digits.format_finite(value), ""],
                false => [digits.format_finite(value as f32), "f"],
            });
            return;
        }
        let (bits, payload_bits) = match ty {
            Type::F64 => (bits, 51),
            Type::F16 => ((bits & 0x8000) << 16 | 0x7f80_0000 | (bits & 0x3ff) << 13, 22),
            Type::BF16 => (bits << 16, 22),
            _ => (bits, 22),
        };
        let (payload, is_quiet) = (bits & ((1 << payload_bits) - 1), bits >> payload_bits & 1 == 1);
        let name = if is_double { "double" } else { "float" };
        let is_negative = bits >> (if is_double { 63 } else { 31 }) == 1;
        let is_in_c_code = site == Site::Operand && self.language == Language::C;
        if is_in_c_code && (payload != 0 || (is_quiet && is_negative)) {
            self.needs.headers.insert("stdint.h");
            let word = if is_double { "uint64_t" } else { "uint32_t" };
            let _ = write!(out, "(union {{ {word} bits; {name} value; }}){{0x{bits:X}u}}.value");
            return;
        }
        out.push_str(if is_negative { "-" } else { "" });
        self.needs.headers.insert("math.h");
        if payload == 0 {
            self.needs.features.extend((is_quiet && is_in_c_code).then_some(Feature::Nan));
            out.push_str(if is_double && site == Site::Operand { "(double)" } else { "" });
            out.push_str(if is_quiet { "NAN" } else { "INFINITY" });
        } else {
            let (kind, suffix) =
                (if is_quiet { "" } else { "s" }, if is_double { "" } else { "f" });
            self.needs.features.insert(Feature::NanPayload);
            let _ = write!(out, "PLAINC_NAN(__builtin_nan{kind}{suffix}(\"0x{payload:X}\"))");
        }
    }
}

/// The macro for `value`, if it is one of the limits of its type.
fn limit_name(value: i128, bits: u8, is_signed: bool, is_opencl: bool) -> Option<&'static str> {
    let range = Int { is_signed, ..INT }.range_at(bits);
    let names = match (bits, is_signed) {
        (32, true) if value == *range.start() => ["INT32_MIN", "INT_MIN"],
        (64, true) if value == *range.start() => ["INT64_MIN", "LONG_MIN"],
        _ if value != *range.end() => return None,
        (32, true) => ["INT32_MAX", "INT_MAX"],
        (64, true) => ["INT64_MAX", "LONG_MAX"],
        (32, false) => ["UINT32_MAX", "UINT_MAX"],
        _ => ["UINT64_MAX", "ULONG_MAX"],
    };
    Some(names[usize::from(is_opencl)])
}

/// The number that an integer of type `int` holds, given its bits as an attribute keeps them. A
/// size stays signed, as only the target knows what it wraps to.
pub(crate) fn value_of(bits: i64, int: Int) -> i128 {
    if !int.is_fixed() {
        return bits.into();
    }
    let unused = 64 - int.max_bits;
    match int.is_signed {
        true => (bits << unused >> unused).into(),
        false => ((bits as u64) << unused >> unused).into(),
    }
}
