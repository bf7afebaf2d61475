//! Errors for ops that plainc does not read, with advice on how to be rid of them.

use plainc_ir::{Diagnostic, Loc, OpKind, TypeError};
use rustc_hash::FxHashSet;

use crate::scanner::Scanner;

pub(crate) fn error(name: &str, loc: Loc) -> Diagnostic {
    let error = Diagnostic::error(loc, format!("unsupported op '{}'", name.escape_debug()));
    match advice(name) {
        Some(advice) => error.note(advice),
        None => error,
    }
}

const SPARSE: &str =
    "plain C has no sparse tensors; lower them with 'mlir-opt --sparsification-and-bufferization'";

/// Why no value may have the type `text`, which plainc only carries along.
pub(crate) fn type_message(text: &str) -> String {
    if text.starts_with("tensor") {
        SPARSE.into()
    } else {
        TypeError::for_foreign(text).to_string()
    }
}

fn advice(name: &str) -> Option<&'static str> {
    Some(match name.split_once('.')? {
        ("gpu" | "nvgpu" | "nvvm" | "amdgpu" | "rocdl" | "spirv" | "xegpu", _) => {
            "plain C has no GPU; give plainc the module from before it was mapped to one"
        }
        ("async" | "omp" | "acc" | "mpi" | "shard", _) => {
            "plain C runs on one thread; give plainc the module from before it was made parallel"
        }
        ("amx" | "arm_neon" | "arm_sme" | "arm_sve" | "x86" | "x86vector", _) => {
            "it is an instruction of one machine; give plainc the vector ops that it was made from"
        }
        ("vector", "vscale" | "scalable.extract" | "scalable.insert") => {
            "C has no scalable vectors"
        }
        ("sparse_tensor", _) => SPARSE,
        ("transform", _) => "a transform script is skipped only outside functions",
        ("llvm", _) => {
            "plainc reads few ops of this dialect; give it the module from before the conversion \
             to LLVM"
        }
        ("quant", _) => "lower it with 'mlir-opt --lower-quant-ops --strip-func-quant-types'",
        ("shape", _) => {
            "lower it with 'mlir-opt --shape-to-shape-lowering --convert-shape-to-std \
             --convert-shape-constraints'"
        }
        ("stablehlo" | "chlo", _) => {
            "lower it with 'iree-opt --iree-stablehlo-input-transformation-pipeline'"
        }
        ("torch", _) => {
            "lower it with 'iree-opt --pass-pipeline=\"builtin.module(\
             torch-onnx-to-torch-backend-pipeline,\
             torch-backend-to-linalg-on-tensors-backend-pipeline)\"'"
        }
        ("flow" | "stream" | "hal" | "hal_inline" | "util" | "vmvx", _) => {
            "lower it with 'iree-compile --compile-to=vm --iree-execution-model=inline-static \
             --iree-hal-target-device=local \
             --iree-hal-local-target-device-backends=vmvx-inline'"
        }
        _ => return None,
    })
}

/// An error for the first use of each unsupported op in `text` but `reported`.
///
/// The custom form of an unknown op cannot be parsed, so this goes by where a name stands: after
/// the results of an op, or first in a line or a region, and not as the key of an attribute.
pub(crate) fn others(text: &str, reported: Option<&str>) -> Vec<Diagnostic> {
    let mut seen = FxHashSet::from_iter(reported);
    let mut errors = Vec::new();
    let mut scanner = Scanner::new(text);
    let (mut after_value, mut after_results, mut after_brace) = (false, false, false);
    while !scanner.is_at_end() {
        let (start, first, starts_line) = (scanner.offset(), scanner.peek(), scanner.starts_line());
        let has_sigil = b"%#!@^".contains(&first) && scanner.name_after(first).is_some();
        if !has_sigil && scanner.skip_token().is_err() {
            break;
        }
        let name = scanner.text_since(start).trim_matches('"');
        let is_op = match first {
            b'"' => scanner.peek() == b'(' && (after_results || starts_line || after_brace),
            _ if !first.is_ascii_alphabetic() || matches!(scanner.peek(), b'=' | b',') => false,
            _ if scanner.peek() == b'}' && !scanner.starts_line() => after_results,
            _ => after_results || starts_line || after_brace,
        };
        if is_op && name.contains('.') && OpKind::named(name).is_none() && seen.insert(name) {
            errors.push(error(name, scanner.loc_since(start)));
        }
        after_results = after_value && first == b'=';
        after_value = first == b'%' || (after_value && matches!(first, b':' | b'0'..=b'9'));
        after_brace = first == b'{';
    }
    errors
}
