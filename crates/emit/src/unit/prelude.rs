//! The includes, macros and pragmas at the top of a file.

use std::collections::BTreeSet;

use plainc_ir::Language;

use crate::names::library;
use crate::needs::Feature;

const ALIGNED_ALLOC: &str = "\
/* It came with C11, so the headers hide it from C99. */
void *aligned_alloc(size_t alignment, size_t size);
";

const EXACT_FLOATS: &str = r#"/* Round every product before it is added to anything. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__) && (defined(__FP_FAST_FMAF) || defined(__FP_FAST_FMA)) && \
    (defined(__cplusplus) || !defined(__STRICT_ANSI__))
#pragma GCC optimize("fp-contract=off")
#endif
"#;

const ROUNDED: &str = "\
/* gcc 12 fuses products into neighbouring sums and differences, whatever it is told. */
#if defined(__GNUC__) && __GNUC__ == 12 && !defined(__clang__)
#define PLAINC_ROUNDED(product) __builtin_assoc_barrier(product)
#else
#define PLAINC_ROUNDED(product) (product)
#endif
";

const ENDLESS: &str = r#"/* Since C11, a compiler may assume that a loop with no side effect ends. */
#if defined(__clang__) || (defined(__GNUC__) && defined(__cplusplus))
#define PLAINC_MAY_NOT_END __asm__ __volatile__("")
#else
#define PLAINC_MAY_NOT_END (void)0
#endif
"#;

const MAY_ALIAS: &str = r#"/* A pointer here may point to an object of any type, at any address. */
#if defined(__clang__)
#define PLAINC_ANY_OBJECT __attribute__((__aligned__(1), __may_alias__))
#elif defined(__GNUC__)
#pragma GCC optimize("no-strict-aliasing")
#define PLAINC_ANY_OBJECT __attribute__((__aligned__(1)))
#endif
#ifdef PLAINC_ANY_OBJECT
#define PLAINC_ANY(pointer) \
  __extension__({ typedef __typeof__(*(pointer)) plainc_any PLAINC_ANY_OBJECT; (plainc_any *)(pointer); })
#else
#define PLAINC_ANY(pointer) (pointer)
#endif
"#;

const CONDITIONAL: &str = r#"/* An #if in a function may take away the only use of a name. */
#if defined(__GNUC__) || defined(__clang__)
#pragma GCC diagnostic ignored "-Wunused-label"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#if !defined(__clang__) || __clang_major__ >= 13
#pragma GCC diagnostic ignored "-Wunused-but-set-variable"
#endif
#endif
"#;

const BIT_FIELD: &str = r#"/* A member may be a bit-field, which keeps only part of a constant. */
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wconstant-conversion"
#elif defined(__GNUC__)
#pragma GCC diagnostic ignored "-Woverflow"
#endif
"#;

const UNTERMINATED: &str = r#"/* Large arrays of bytes are written as strings, which compile many times as fast. */
#if (defined(__clang__) && __clang_major__ >= 21) || (defined(__GNUC__) && __GNUC__ >= 15)
#pragma GCC diagnostic ignored "-Wunterminated-string-initialization"
#endif
"#;

const LITTLE_ENDIAN: &str = r#"/* Large arrays are given as their bytes, which compile many times as fast. */
#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the arrays in this file are for a little-endian target"
#endif
"#;

const LINK_NAME: &str = "#ifdef __USER_LABEL_PREFIX__
#define PLAINC_QUOTE(text) #text
#define PLAINC_LABEL(prefix, name) __asm__(PLAINC_QUOTE(prefix) name)
#define PLAINC_LINK_AS(name) PLAINC_LABEL(__USER_LABEL_PREFIX__, name)
#else
#define PLAINC_LINK_AS(name) __asm__(name)
#endif
";

const ALIGNED_LOCAL: &str = r#"#if defined(__TINYC__)
#warning "tcc aligns a local variable to 16 bytes at most, and one in this file asks for more"
#endif
"#;

const PRIVATE_HEADER: &str = r#"/* Each file uses only some of what is defined here. */
#if defined(__GNUC__) || defined(__clang__)
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#endif
"#;

const MIXED_STRIDES: &str = "\
/* gcc can mistake its own form of an address in a loop for null, and drop a whole call. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 11
#pragma GCC optimize(\"no-delete-null-pointer-checks\")
#endif
";

const RECURSION: &str = r#"#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 12)
#pragma GCC diagnostic ignored "-Winfinite-recursion"
#endif
"#;

const LIBRARY_NAME: &str = "\
/* Some functions here have names that the standard library has too. */
#if defined(__clang__)
#pragma clang diagnostic ignored \"-Wbuiltin-requires-header\"
#pragma clang diagnostic ignored \"-Wincompatible-library-redeclaration\"
#elif defined(__GNUC__) && __GNUC__ >= 7
#pragma GCC diagnostic ignored \"-Wbuiltin-declaration-mismatch\"
#endif
";

const NO_PROTOTYPE: &str = r#"#if defined(__clang__) && __clang_major__ >= 15
#pragma clang diagnostic ignored "-Wstrict-prototypes"
#pragma clang diagnostic ignored "-Wdeprecated-non-prototype"
#endif
"#;

/// glibc hides `__attribute__` from tcc, but not this spelling.
const ALIGN: &str = "#if defined(_MSC_VER)
#define PLAINC_ALIGN(bytes) __declspec(align(bytes))
#else
#define PLAINC_ALIGN(bytes) __attribute((aligned(bytes)))
#endif
";

const UNUSED: &str = "#if defined(__GNUC__) || defined(__clang__)
#define PLAINC_UNUSED __attribute__((unused))
#else
#define PLAINC_UNUSED
#endif
";

const NAN: &str = "#if defined(__TINYC__) /* Its NAN has the sign bit set. */
#undef NAN
#define NAN (union { unsigned bits; float value; }){0x7FC00000}.value
#endif
";

const NAN_PAYLOAD: &str = "/* Standard C cannot write the payload of a NaN in a constant. */
#if defined(__GNUC__) || defined(__clang__) || defined(_MSC_VER)
#define PLAINC_NAN(exact) exact
#else
#define PLAINC_NAN(exact) NAN
#endif
";

const EXTENSION: &str = "#if !defined(__GNUC__) && !defined(__clang__) && !defined(__extension__)
#define __extension__
#endif
";

/// Appends a paragraph that includes `headers`.
pub(super) fn includes<'h>(out: &mut String, headers: impl IntoIterator<Item = &'h str>) {
    let start = out.len();
    headers.into_iter().for_each(|header| out.extend(["#include <", header, ">\n"]));
    if out.len() > start {
        out.push('\n');
    }
}

/// Appends a paragraph that includes `headers`, but keeps them from declaring the `hidden` names.
pub(super) fn includes_hiding(out: &mut String, headers: &BTreeSet<&str>, hidden: &[&str]) {
    out.push_str("/* This file has its own meaning for names that the headers may declare. */\n");
    for name in hidden {
        // glibc pastes the name of a maths function into other names, which must not change.
        let is_pasted = library::find(name).is_some_and(|known| known.header == "math.h");
        let (params, args) = if is_pasted { ("(...)", "(__VA_ARGS__)") } else { ("", "") };
        out.extend(["#define ", name, params, " plainc_library_", name, args, "\n"]);
    }
    includes(out, headers.iter().copied());
    out.pop();
    hidden.iter().for_each(|name| out.extend(["#undef ", name, "\n"]));
    out.push('\n');
}

/// Appends a paragraph for each of `features` that needs one.
pub(super) fn features(out: &mut String, features: &BTreeSet<Feature>, language: Language) {
    let is_opencl = matches!(language, Language::OpenCl(_));
    for feature in features {
        let text = match feature {
            Feature::FloatProduct if !features.contains(&Feature::FloatSum) => continue,
            Feature::FloatProduct if is_opencl => "#pragma OPENCL FP_CONTRACT OFF\n",
            Feature::FloatProduct => EXACT_FLOATS,
            Feature::Half => "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n",
            Feature::Double => "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
            Feature::Align => ALIGN,
            Feature::Nan => NAN,
            Feature::NanPayload => NAN_PAYLOAD,
            Feature::Unused => UNUSED,
            _ if is_opencl => continue,
            Feature::Rounded => ROUNDED,
            Feature::Endless => ENDLESS,
            Feature::MayAlias => MAY_ALIAS,
            Feature::BitField => BIT_FIELD,
            Feature::Unterminated => UNTERMINATED,
            Feature::LittleEndian => LITTLE_ENDIAN,
            Feature::LinkName => LINK_NAME,
            Feature::AlignedLocal => ALIGNED_LOCAL,
            Feature::PrivateHeader => PRIVATE_HEADER,
            Feature::Conditional => CONDITIONAL,
            Feature::MixedStrides => MIXED_STRIDES,
            Feature::Recursion => RECURSION,
            Feature::LibraryName => LIBRARY_NAME,
            Feature::Extension => EXTENSION,
            Feature::NoPrototype => NO_PROTOTYPE,
            Feature::AlignedAlloc => ALIGNED_ALLOC,
            Feature::FloatSum => continue,
        };
        // Lone pragmas make one paragraph.
        if text.starts_with("#pragma")
            && out.trim_end().lines().last().is_some_and(|line| line.starts_with("#pragma"))
        {
            out.pop();
        }
        out.extend([text, "\n"]);
    }
}
