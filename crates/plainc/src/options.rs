//! The choices of all stages, in one place.

use crate::{Abi, Language, emit, lowering};

/// How to translate. The default is checked, optimised, standalone C99.
///
/// ```
/// let options = plainc::Options { prefix: Some("mnist".into()), ..Default::default() };
/// assert!(options.optimise);
/// ```
#[derive(Clone, Debug)]
pub struct Options {
    /// The language to print.
    pub language: Language,
    /// How a VM module meets its host.
    pub abi: Abi,
    /// What public C names start with. A VM module's default is its own name.
    pub prefix: Option<String>,
    /// Take all memory from an arena that the caller supplies.
    pub no_malloc: bool,
    /// Remove the checks that can be proved, and restructure loops.
    pub optimise: bool,
    /// Rewrite pointer types that are spelled as strings into pointer type attributes.
    pub type_string_casts: bool,
    /// Print `#line` directives, so that debuggers and compilers name the original source.
    pub line_directives: bool,
    /// Declare every local at the top of its function.
    pub declare_variables_at_top: bool,
    /// Print the `emitc.file` ops that have this id. Without it, none is printed.
    pub file_id: Option<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            language: Language::C,
            abi: Abi::Standalone,
            prefix: None,
            no_malloc: false,
            optimise: true,
            type_string_casts: true,
            line_directives: false,
            declare_variables_at_top: false,
            file_id: None,
        }
    }
}

impl Options {
    /// The part that [`lowering::lower`] takes.
    pub fn lowering(&self) -> lowering::Options {
        let Self { language, abi, no_malloc, optimise, type_string_casts, .. } = *self;
        let prefix = self.prefix.clone();
        lowering::Options { language, abi, prefix, no_malloc, optimise, type_string_casts }
    }

    /// The part that [`emit::emit`] takes.
    pub fn emit(&self) -> emit::Options {
        let Self { language, line_directives, declare_variables_at_top, .. } = *self;
        let file_id = self.file_id.clone();
        emit::Options { language, line_directives, declare_variables_at_top, file_id }
    }
}
