//! Turns the bytes of a file into something to parse, or says what the file is instead.

use std::fmt::Write;
use std::sync::Arc;

use plainc_ir::{Context, Diagnostic, Diagnostics, Loc, Source};

use crate::bytecode;
use crate::scanner::Scanner;

const FROM_TFLITE: &str = "tosa-converter-for-tflite model.tflite -o model.mlirbc";
const FROM_ONNX: &str = "iree-import-onnx model.onnx --opset-version 17 | iree-opt -o model.mlir \
    --pass-pipeline='builtin.module(torch-onnx-to-torch-backend-pipeline,\
    torch-backend-to-linalg-on-tensors-backend-pipeline)'";

/// Takes the content of the file `name`, which is MLIR bytecode or text in UTF-8.
///
/// ```
/// let error = plainc_syntax::read("net.tflite", b"\x1c\0\0\0TFL3".to_vec()).unwrap_err();
/// assert!(error.to_string().contains("tosa-converter-for-tflite"));
/// ```
pub fn read(name: &str, bytes: Vec<u8>) -> Result<Arc<Source>, Diagnostics> {
    let refuse = |what: &str, advice: Vec<String>| {
        let error = Diagnostic::error(Loc::UNKNOWN, format!("{name} {what}"));
        Diagnostics::new(
            &Context::new(),
            None,
            vec![advice.into_iter().fold(error, Diagnostic::note)],
        )
    };
    if bytes.starts_with(bytecode::MAGIC) {
        bytecode::list(name, bytes).map_err(|what| refuse(&what, Vec::new()))
    } else if let Some((what, advice)) = other_format(name, &bytes) {
        Err(refuse(&format!("is {what}, not MLIR"), advice))
    } else {
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Source::new(name, text)),
            Err(error) => with_escapes(name, error.as_bytes()),
        }
    }
}

/// Names the files that people pass by mistake, and says how to get MLIR from them.
fn other_format(name: &str, bytes: &[u8]) -> Option<(&'static str, Vec<String>)> {
    let convert = |packages: &str, command: &str| {
        vec![
            format!("install the converter with: pip install {packages}"),
            format!("then run: {command}"),
        ]
    };
    let onnx = || convert("iree-base-compiler onnx", FROM_ONNX);
    let pytorch = || {
        let export =
            "export it to ONNX in Python: torch.onnx.export(model, inputs, \"model.onnx\")";
        ("a PyTorch model", [vec![export.to_owned()], onnx()].concat())
    };
    let is_pytorch = || {
        let start = &bytes[..bytes.len().min(4096)];
        [".pt", ".pth", ".pt2"].iter().any(|extension| name.ends_with(extension))
            || memchr::memmem::find(start, b"data.pkl").is_some()
    };
    let advise = |what, advice: &str| (what, vec![advice.to_owned()]);
    Some(match bytes {
        [_, _, _, _, b'T', b'F', b'L', b'3', ..] => {
            ("a TensorFlow Lite model", convert("tosa-converter-for-tflite", FROM_TFLITE))
        }
        // A protocol buffer whose first field is a small number, the version.
        [0x08, 1..0x20, ..] => ("an ONNX model", onnx()),
        [0x80, 2..=5, ..] => pytorch(),
        [b'P', b'K', 3, 4, ..] if is_pytorch() => pytorch(),
        [b'P', b'K', 3, 4, ..] | [_, _, _, _, _, _, 0, 0, b'I', b'R', b'E', b'E', ..] => advise(
            "a compiled IREE module (.vmfb) or a ZIP archive",
            "for MLIR text, run iree-compile with `--compile-to=vm`",
        ),
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
            advise("a NumPy array", "pass it to `plainc run` as `--input=@FILE`")
        }
        _ if name.ends_with(".onnx") && std::str::from_utf8(bytes).is_err() => {
            ("an ONNX model", onnx())
        }
        [0, ..] | [_, 0, ..] => {
            advise("binary data, or UTF-16 with no byte-order mark", "save the text as UTF-8")
        }
        _ => return None,
    })
}

/// Comments and strings may hold any bytes. Those that are not UTF-8 become escapes, which in a
/// string mean the same.
fn with_escapes(name: &str, bytes: &[u8]) -> Result<Arc<Source>, Diagnostics> {
    const ESCAPE_LENGTH: usize = r"\FF".len();
    let (mut text, mut escapes) = (String::with_capacity(bytes.len()), Vec::new());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        escapes.extend(chunk.invalid().first().map(|_| text.len()));
        // Writing to a `String` cannot fail.
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\{byte:02X}"));
    }
    let source = Source::new(name, text);
    let mut scanner = Scanner::new(source.text());
    let Some(at) = escapes.into_iter().find(|&at| scanner.advance_to(at)) else {
        return Ok(source);
    };
    let error = Diagnostic::error(
        Loc::span(at..at + ESCAPE_LENGTH),
        "invalid bytes: this is not UTF-8 text",
    )
    .note("save the file as UTF-8, or convert it with `iconv -f ENCODING -t UTF-8`");
    Err(Diagnostics::new(&Context::new(), Some(&source), vec![error]))
}
