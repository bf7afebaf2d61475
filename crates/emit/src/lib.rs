//! Prints EmitC-level IR as readable C, C++ or OpenCL C for plainc.

use std::io;

use plainc_ir::{Context, Diagnostic, Diagnostics, Language, Loc, Name, Type, Verified};

/// The choices that printing offers.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The language to print.
    pub language: Language,
    /// Print `#line` directives, so that debuggers and compilers name the original source.
    pub line_directives: bool,
    /// Declare every local at the top of its function.
    pub declare_variables_at_top: bool,
    /// Print the `emitc.file` ops that have this id. Without it, none is printed.
    pub file_id: Option<String>,
}

/// A printed module.
#[derive(Debug)]
pub struct Output {
    text: String,
}

impl Output {
    /// Writes the source file, which is complete without the header.
    pub fn write_source(&self, out: &mut impl io::Write) -> io::Result<()> {
        out.write_all(self.text.as_bytes())
    }

    /// The source file, which is complete without the header.
    pub fn source(&self) -> String {
        self.text.clone()
    }

    /// The public header.
    pub fn header(&self) -> String {
        self.text.clone()
    }

    /// The identifier that the function or global `symbol` was given.
    pub fn c_name(&self, _symbol: Name) -> Option<&str> {
        None
    }
}

/// Prints `module`, which holds only EmitC-level ops.
pub fn emit(ctx: &Context, _module: &Verified, _options: &Options) -> Result<Output, Diagnostics> {
    Err(Diagnostics::new(
        ctx,
        None,
        vec![Diagnostic::error(Loc::UNKNOWN, "emit is not written yet")],
    ))
}

/// The declaration of a variable `name` of type `ty`, with its semicolon, after the includes and
/// definitions that it needs; or the reason that the type has no spelling in `language`.
pub fn declaration(
    _ctx: &Context,
    _ty: Type,
    _name: &str,
    _language: Language,
) -> Result<String, String> {
    Err("emit is not written yet".into())
}
