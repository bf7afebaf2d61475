//! The choices that printing offers.

use plainc_ir::Language;

/// The choices that printing offers.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The language to print.
    pub language: Language,
    /// Print `#line` directives, so that debuggers and compilers name the original source.
    pub line_directives: bool,
    /// Declare every local at the top of its function, but for the counters of `for` loops.
    pub declare_variables_at_top: bool,
    /// Print the `emitc.file` ops that have this id. Without it, none is printed.
    pub file_id: Option<String>,
    /// Give every named value a variable of that name, so that a debugger can show it.
    pub keep_names: bool,
    /// How many source files to share the functions and globals among. Below 2, there is one.
    pub split: usize,
}
