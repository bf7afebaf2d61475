//! The choices of all stages, in one place.

use crate::{Abi, Language, Target, emit, lowering};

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
    /// Remove the checks that can be proved, restructure loops, and fold named values away.
    pub optimise: bool,
    /// Rewrite pointer types that are spelled as strings into pointer type attributes.
    pub type_string_casts: bool,
    /// The sizes of the tensor arguments, in order, which fix those that are dynamic.
    pub input_shapes: Vec<Vec<i64>>,
    /// The machine to tune for.
    pub target: Target,
    /// Let sums be reordered and products fused, as the flags `reassoc` and `contract` do.
    pub relaxed_floats: bool,
    /// Keep large constants out of the C, as bytes that the caller passes in.
    pub weights: bool,
    /// Print `#line` directives, so that debuggers and compilers name the original source.
    pub line_directives: bool,
    /// Declare every local at the top of its function.
    pub declare_variables_at_top: bool,
    /// Print the `emitc.file` ops that have this id. Without it, none is printed.
    pub file_id: Option<String>,
    /// How many source files to share the C among. See [`Translation::files`](crate::Translation::files).
    pub split: usize,
}

impl Default for Options {
    fn default() -> Self {
        let lowering::Options {
            language,
            abi,
            prefix,
            no_malloc,
            optimise,
            type_string_casts,
            input_shapes,
            target,
            relaxed_floats,
            weights,
        } = Default::default();
        let emit::Options { line_directives, declare_variables_at_top, file_id, .. } =
            Default::default();
        Self {
            language,
            abi,
            prefix,
            no_malloc,
            optimise,
            type_string_casts,
            input_shapes,
            target,
            relaxed_floats,
            weights,
            line_directives,
            declare_variables_at_top,
            file_id,
            split: 1,
        }
    }
}

impl Options {
    /// The part that [`lowering::lower`] takes.
    pub fn lowering(&self) -> lowering::Options {
        let Self {
            language,
            abi,
            prefix,
            no_malloc,
            optimise,
            type_string_casts,
            input_shapes,
            target,
            relaxed_floats,
            weights,
            ..
        } = self.clone();
        lowering::Options {
            language,
            abi,
            prefix,
            no_malloc,
            optimise,
            type_string_casts,
            input_shapes,
            target,
            relaxed_floats,
            weights,
        }
    }

    /// The part that [`emit::emit`] takes.
    pub fn emit(&self) -> emit::Options {
        let Self { language, line_directives, declare_variables_at_top, file_id, split, .. } =
            self.clone();
        let keep_names = !self.optimise;
        emit::Options {
            language,
            line_directives,
            declare_variables_at_top,
            file_id,
            keep_names,
            split,
        }
    }
}
