//! What can be told of C text in an op by looking at it.

use plainc_ir::Language;

use super::plan::Effect;
use crate::names::library::{self, Kind};
use crate::names::reserved;
use crate::names::symbols::Symbols;
use crate::text;

/// What the callee of an opaque call is taken for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Callee {
    /// It may evaluate an argument twice, or paste it into an expression without parentheses.
    Macro,
    /// A function of unknown parameters, which may be variadic or overloaded.
    Foreign,
    /// A function of the standard library, whose prototype converts its arguments.
    Library,
    /// Support code, which gives the type that its caller says. It may have a prototype.
    Support { converts: bool },
}

impl Callee {
    pub(super) fn of(name: &str, symbols: &Symbols, language: Language) -> Self {
        if symbols.text.is_support(name) {
            Self::Support { converts: symbols.text.has_prototype(name) }
        } else if text::is_upper_case(name)
            || symbols.text.macros.contains(name)
            || reserved::is_keyword(name, Language::C)
        {
            Self::Macro
        } else if language == Language::C
            && library::find(name).is_some_and(|it| it.is_standard)
            && !name.ends_with("printf")
            && !symbols.text.declared.contains(name)
        {
            Self::Library
        } else {
            Self::Foreign
        }
    }

    /// Whether arguments are converted to the types that the callee wants.
    pub(super) fn converts(self) -> bool {
        matches!(self, Self::Library | Self::Support { converts: true })
    }
}

/// The most that evaluating the expression `text` may do.
pub(super) fn effect(text: &str, symbols: &Symbols) -> Effect {
    if text.starts_with("sizeof") && text::is_primary(text) {
        return Effect::Pure;
    }
    let is_constant = |word: &str| {
        let library = library::find(word).filter(|it| it.kind != Kind::Function);
        (text::is_upper_case(word) && (library.is_some() || symbols.text.is_support(word)))
            || library.is_some_and(|it| it.kind == Kind::Type)
            || reserved::is_keyword(word, Language::C)
    };
    let changes = ["++", "--", "="].iter().any(|operator| text.contains(operator));
    let of_word = |word: text::Word| match word.is_called() || changes {
        true => Effect::Write,
        false => Effect::Read,
    };
    let unknown = text::words(text).filter(|word| !is_constant(word.text)).map(of_word).max();
    let is_dereference = !text.starts_with('"') && text.contains(['*', '[']);
    unknown.unwrap_or(if is_dereference { Effect::Read } else { Effect::Pure })
}

/// The number that `text` is, if it is a plain decimal one.
pub(super) fn decimal(text: &str) -> Option<i64> {
    text.parse().ok().filter(|value: &i64| itoa::Buffer::new().format(*value) == text)
}

/// Whether `text` is known to be of the type that is spelled `ty`, or is taken to be.
pub(super) fn has_type(text: &str, ty: &str, symbols: &Symbols) -> bool {
    let is_name = text::is_identifier(text);
    let starts = |prefixes: &[&str]| is_name && prefixes.iter().any(|it| text.starts_with(it));
    let is_decimal = text.parse::<f64>().is_ok() && text.contains('.');
    symbols.text.is_support(text)
        || match ty {
            "bool" => matches!(text, "true" | "false"),
            "int32_t" | "int" => {
                let others =
                    ["UINT", "INT64", "SIZE_", "FLT_", "DBL_", "M_", "LONG", "LLONG", "UL"];
                is_name && text::is_upper_case(text) && !starts(&others)
            }
            "uint32_t" => starts(&["UINT32_", "UINT_"]),
            "int64_t" => starts(&["INT64_"]),
            "uint64_t" => starts(&["UINT64_"]),
            "size_t" => {
                let is_size = text.starts_with("sizeof") || text.starts_with("offsetof");
                text == "SIZE_MAX" || (is_size && text::is_primary(text))
            }
            "float" => {
                let is_literal = text.strip_suffix('f').is_some_and(|it| it.parse::<f32>().is_ok());
                is_literal
                    || matches!(text, "INFINITY" | "NAN" | "FLT_MAX" | "FLT_MIN" | "FLT_EPSILON")
            }
            "double" => is_decimal || starts(&["M_"]),
            _ => false,
        }
}
