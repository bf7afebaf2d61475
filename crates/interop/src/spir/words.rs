//! What each word of the readable form means, and which words are left to name structs.

use plainc_ir::types::c::AddressSpace;
use plainc_ir::types::opencl::{Access, Builtin, ImageShape, VECTOR_LANES};
use plainc_ir::{Context, Type};

use super::view::{self, SCALARS};

pub(super) const ATOMIC: &str = "atomic_";

/// Whether the word `name` is read as a struct without `struct` before it.
pub(super) fn is_free_name(ctx: &Context, name: &str) -> bool {
    let starts = [starts_pointer, starts_integer, starts_with_access, starts_atomic];
    name != "struct"
        && !starts.iter().any(|starts| starts(name))
        && primitive(ctx, name).is_none()
        && mistake(name).is_none()
}

/// OpenCL C takes its qualifiers with or without two underscores.
fn bare(word: &str) -> &str {
    word.strip_prefix("__").unwrap_or(word)
}

pub(super) fn address_space(word: &str) -> Option<AddressSpace> {
    AddressSpace::named(bare(word))
}

pub(super) fn access(word: &str) -> Option<Access> {
    Access::named(bare(word))
}

pub(super) fn starts_pointer(word: &str) -> bool {
    matches!(word, "restrict" | "volatile" | "const") || address_space(word).is_some()
}

pub(super) fn starts_integer(word: &str) -> bool {
    matches!(word, "signed" | "unsigned" | "char" | "short" | "int" | "long")
}

pub(super) fn starts_with_access(word: &str) -> bool {
    let is_image = word.strip_suffix("_t").and_then(ImageShape::named).is_some();
    is_image || word == "pipe" || access(word).is_some()
}

pub(super) fn starts_atomic(word: &str) -> bool {
    word.strip_prefix(ATOMIC).is_some_and(|rest| rest.starts_with(|c: char| !c.is_ascii_digit()))
}

/// The type that `words` give, each of which [`starts_integer`].
pub(super) fn integer(mut words: Vec<&str>) -> Result<Type, &'static str> {
    words.sort_unstable_by_key(|&word| (word.ends_with("signed"), word));
    let sign = words.pop_if(|last| last.ends_with("signed"));
    let (signed, unsigned) = match words[..] {
        ["char"] if sign == Some("signed") => {
            return Err("SPIR has no 'signed char', whose symbol is not that of 'char'");
        }
        ["char"] => (Type::I8, Type::U8),
        ["short"] | ["int", "short"] => (Type::I16, Type::U16),
        [] | ["int"] => (Type::I32, Type::U32),
        ["long"] | ["int", "long"] => (Type::I64, Type::U64),
        _ => return Err("these words make no integer type of OpenCL C"),
    };
    Ok(if sign == Some("unsigned") { unsigned } else { signed })
}

/// The primitive or vector that is called `word`.
pub(super) fn primitive(ctx: &Context, word: &str) -> Option<Type> {
    let scalar = SCALARS.iter().find(|scalar| scalar.readable == word).map(|scalar| scalar.ty);
    let vector = || {
        view::numbers().find_map(|number| {
            let digits = word.strip_prefix(number.readable)?;
            let lanes = VECTOR_LANES.into_iter().find(|lanes| lanes.to_string() == digits)?;
            Some(ctx.vector(lanes, number.ty))
        })
    };
    let with_access = || {
        let stem = word.strip_suffix("_t")?;
        match view::split_access(stem)? {
            ("pipe", access) if access != Access::ReadWrite => {
                Some(ctx.opencl_pipe(Type::I32, access))
            }
            _ => view::image_with_stem(ctx, stem),
        }
    };
    let builtin = || Builtin::named(word).map(|builtin| ctx.opencl_builtin(builtin));
    scalar.or_else(vector).or_else(builtin).or_else(with_access)
}

/// Why `word`, which is no built-in type, was plainly meant for one rather than for a struct.
pub(super) fn mistake(word: &str) -> Option<&'static str> {
    const RESERVED: [&str; 6] = ["union", "enum", "quad", "complex", "imaginary", "ulonglong"];
    let is_count = |text: &str| !text.is_empty() && text.bytes().all(|it| it.is_ascii_digit());
    let unnumbered = word.trim_end_matches(|it: char| it.is_ascii_digit());
    let is_scalar = |name: &str| SCALARS.iter().any(|scalar| scalar.readable == name);
    // What follows the name of a scalar, as the `4x4` of `float4x4`.
    let has_suffix = |fits: &dyn Fn(&str) -> bool| {
        SCALARS.iter().any(|scalar| word.strip_prefix(scalar.readable).is_some_and(fits))
    };
    let is_matrix =
        |rest: &str| rest.split_once('x').is_some_and(|it| is_count(it.0) && is_count(it.1));
    let is_image = word.strip_prefix("image").is_some_and(|rest| {
        rest == "_t" || rest.starts_with(|it: char| it.is_ascii_digit()) && rest.ends_with("_t")
    });
    Some(if has_suffix(&is_count) {
        "a vector holds 2, 3, 4, 8 or 16 numbers"
    } else if has_suffix(&|rest| rest.strip_suffix("_t").is_some_and(is_count))
        || unnumbered.strip_prefix("cl_").is_some_and(is_scalar)
    {
        "OpenCL C's own names are such as 'uchar', 'int' and 'float4'"
    } else if is_image || ImageShape::named(word).is_some() {
        "an image is such as 'image2d_t', 'write_only image3d_t' or 'image2d_array_rw_t'"
    } else if matches!(word, "pipe_t" | "pipe_rw_t") {
        "a pipe is 'pipe_ro_t', 'pipe_wo_t' or such as 'write_only pipe float'"
    } else if RESERVED.contains(&unnumbered) || has_suffix(&is_matrix) {
        "OpenCL C reserves the name"
    } else if word.starts_with("intel_sub_group_avc_") {
        "the types of Intel's extensions are not supported"
    } else {
        return None;
    })
}
