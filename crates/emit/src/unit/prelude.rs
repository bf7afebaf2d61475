//! The includes, macros and pragmas at the top of a file.

use std::collections::BTreeSet;

use plainc_ir::Language;

use crate::needs::Feature;

pub(super) const STRICT_HEADERS: &str = "\
/* Beyond standard C, the headers would declare a name that this file has too. */
#ifndef _ISOC99_SOURCE
#define _ISOC99_SOURCE
#endif

";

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

const ALIGN: &str = "#if defined(_MSC_VER)
#define PLAINC_ALIGN(bytes) __declspec(align(bytes))
#else
#define PLAINC_ALIGN(bytes) __attribute__((aligned(bytes)))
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
