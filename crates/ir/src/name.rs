//! Interned symbol names and attribute keys.

use crate::Context;
use crate::intern::hash_of;

/// An interned string: the name of a symbol or the key of an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(u32);

impl Context {
    /// Interns `text`.
    pub fn name(&self, text: &str) -> Name {
        let hash = hash_of(text);
        let known = self.names.find(hash, |known| **known == *text);
        Name(known.unwrap_or_else(|| self.names.insert(hash, text.into(), PartialEq::eq)))
    }

    /// The text of `name`.
    pub fn text(&self, name: Name) -> &str {
        self.names.get(name.0).map_or("", |text| text)
    }
}

macro_rules! keys {
    ($($(#[$doc:meta])* $key:ident = $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($key),* }

        pub(crate) const SPELLINGS: &[&str] = &[$($text),*];

        $(
            #[doc = concat!("`", $text, "`.")]
            $(#[$doc])*
            pub const $key: super::Name = super::Name(Index::$key as u32);
        )*
    };
}

/// Attribute keys that every context knows. Any other key comes from [`Context::name`].
pub mod key {
    keys! {
        ALIGNMENT = "alignment",
        APPLICABLE_OPERATOR = "applicableOperator",
        ARGS = "args",
        ARG_ATTRS = "arg_attrs",
        CALLEE = "callee",
        CASES = "cases",
        CASE_OPERAND_SEGMENTS = "case_operand_segments",
        CASE_VALUES = "case_values",
        CLASS_TYPE = "class_type",
        CONSTANT = "constant",
        CONST_SPECIFIER = "const_specifier",
        DATA_ALIGNMENT = "data_alignment",
        DATA_ARRAY = "data_array",
        DATA_NAME = "data_name",
        DO_NOT_INLINE = "do_not_inline",
        EVENT_NAME = "event_name",
        EXPORT_NAME = "export_name",
        EXTERN_SPECIFIER = "extern_specifier",
        FASTMATH = "fastmath",
        FIELD_NAME = "field_name",
        FINAL_SPECIFIER = "final_specifier",
        FUNCTION_REF = "function_ref",
        FUNCTION_TYPE = "function_type",
        GLOBAL = "global",
        ID = "id",
        IMPORT = "import",
        INCLUDE = "include",
        INITIAL_VALUE = "initial_value",
        IREE_REFLECTION = "iree.reflection",
        IS_EXACT = "isExact",
        IS_IMMUTABLE = "is_immutable",
        IS_MUTABLE = "is_mutable",
        IS_OPTIONAL = "is_optional",
        IS_STANDARD_INCLUDE = "is_standard_include",
        MAP = "map",
        MEMBER = "member",
        MESSAGE = "message",
        MIME_TYPE = "mime_type",
        MINIMUM_VERSION = "minimum_version",
        MSG = "msg",
        NAME = "name",
        NOSIDEEFFECTS = "nosideeffects",
        NO_INLINE = "no_inline",
        OPERAND_SEGMENT_SIZES = "operandSegmentSizes",
        ORDINAL = "ordinal",
        OVERFLOW_FLAGS = "overflowFlags",
        PERMUTATION = "permutation",
        PREDICATE = "predicate",
        PURE = "pure",
        REASSOCIATION = "reassociation",
        RESULT_TYPES = "result_types",
        RES_ATTRS = "res_attrs",
        RODATA = "rodata",
        ROUNDING_MODE = "roundingmode",
        SEGMENT_SIZES = "segment_sizes",
        SEGMENT_TYPES = "segment_types",
        SPECIFIERS = "specifiers",
        STATIC_LOWER_BOUND = "staticLowerBound",
        STATIC_OFFSETS = "static_offsets",
        STATIC_OUTPUT_SHAPE = "static_output_shape",
        STATIC_SIZES = "static_sizes",
        STATIC_SPECIFIER = "static_specifier",
        STATIC_STEP = "staticStep",
        STATIC_STRIDES = "static_strides",
        STATIC_UPPER_BOUND = "staticUpperBound",
        SYM_NAME = "sym_name",
        SYM_VISIBILITY = "sym_visibility",
        TABLE_NAME = "table_name",
        TABLE_TYPE = "table_type",
        TEMPLATE_ARGS = "template_args",
        TYPE = "type",
        UNSIGNED_CMP = "unsignedCmp",
        VALUE = "value",
        VERSION = "version",
        VM_NAME = "vm.name",
        VM_VARIADIC = "vm.variadic",
        VM_YIELD = "vm.yield",

        /// On a call: it has no effect and reads no memory, so it may be moved or dropped.
        PLAINC_PURE = "plainc.pure",
        /// On a call: it reads memory but has no other effect.
        PLAINC_READS = "plainc.reads",
        /// On an item: it belongs to the public header.
        PLAINC_HEADER = "plainc.header",
        /// On a verbatim item: it is support code, and no symbol may take a name that occurs in it.
        /// On an opaque call: the callee is the C library's, whatever symbols there are.
        PLAINC_SUPPORT = "plainc.support",
        /// On an item or op: a string to print as a comment above it.
        PLAINC_COMMENT = "plainc.comment",
        /// On a global or variable: its alignment in bytes.
        PLAINC_ALIGN = "plainc.align",
        /// On a global: the name of a macro that places it in a section.
        PLAINC_SECTION = "plainc.section",
        /// On a global: its initialiser, as an array of pieces that are printed in a row. A piece is
        /// opaque text, a symbol, or a type and then a number or dense elements of that type.
        PLAINC_INITIALISER = "plainc.initialiser",
        /// On a function declaration: it takes further arguments, as `printf` does.
        PLAINC_VARIADIC = "plainc.variadic",
        /// On a scalar op: its operands are proved to need no wrapping, masking or check.
        PLAINC_NO_WRAP = "plainc.no_wrap",
        /// On a function: its C must be valid C++ too, so no jump crosses an initialisation.
        PLAINC_ALSO_CPP = "plainc.also_cpp",
        /// On a function: it is an OpenCL kernel.
        PLAINC_KERNEL = "plainc.kernel",
        /// On a function: it is declared with clang's `overloadable` attribute.
        PLAINC_OVERLOADABLE = "plainc.overloadable",
    }
}
