//! Errors for ops that plainc does not read, with advice on how to be rid of them.

use plainc_ir::{Diagnostic, Loc, OpKind};
use rustc_hash::FxHashSet;

use crate::scanner::Scanner;

const BUFFERIZE: &str = "--one-shot-bufferize=\"bufferize-function-boundaries \
    function-boundary-type-conversion=identity-layout-map\" --buffer-deallocation-pipeline \
    --convert-bufferization-to-memref";

pub(crate) fn error(name: &str, loc: Loc) -> Diagnostic {
    let error = Diagnostic::error(loc, format!("unsupported op '{}'", name.escape_debug()));
    match advice(name) {
        Some(advice) => error.note(advice),
        None => error,
    }
}

fn advice(name: &str) -> Option<String> {
    let passes = match name.split_once('.')? {
        ("tensor" | "bufferization" | "linalg", _) => {
            format!("{BUFFERIZE} --convert-linalg-to-loops")
        }
        ("affine", "delinearize_index" | "linearize_index") => "--affine-expand-index-ops".into(),
        ("affine", _) => "--lower-affine".into(),
        ("memref", "realloc") => "--expand-realloc".into(),
        ("memref", "reshape") => "--memref-expand".into(),
        ("complex", _) => "--convert-complex-to-standard".into(),
        ("tosa", _) => "--tosa-to-linalg-pipeline --tosa-to-arith --tosa-to-tensor".into(),
        ("vector", _) => {
            return Some(
                "leave vectorisation to the C compiler, and lower with 'mlir-opt \
                 --convert-linalg-to-loops' instead; 'mlir-opt --convert-vector-to-scf' removes \
                 only transfers"
                    .into(),
            );
        }
        ("stablehlo" | "torch" | "flow" | "stream" | "hal" | "hal_inline" | "util" | "vmvx", _) => {
            return Some(
                "lower it with 'iree-compile --compile-to=vm --iree-execution-model=inline-static \
                 --iree-hal-target-device=local \
                 --iree-hal-local-target-device-backends=vmvx-inline'"
                    .into(),
            );
        }
        _ => return None,
    };
    Some(format!("lower it with 'mlir-opt {passes}'"))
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
