//! What plainc can see into, and what it cannot.
//!
//! There is one rule. Text is known if an op or its function is marked as plainc's own, if support
//! code declares it, or if C or its library defines it. Anything else is unknown, however it is
//! spelled. An unknown callee may be a macro, an unknown name may be of any type and do anything,
//! and an unknown type may be volatile, have bit-fields or be an object of C++.

use plainc_ir::ops::emitc;
use plainc_ir::{AttrKind, Body, Context, Language, Op, key};

use super::effect::Effect;
use crate::names::library::{self, Kind};
use crate::names::reserved;
use crate::names::symbols::Symbols;
use crate::text;
use crate::types::Info;

/// What the callee of an opaque call is known to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Callee {
    /// Nothing. It may evaluate an argument twice, paste it into an expression without parentheses,
    /// change it, or keep a reference to it.
    Unknown,
    /// A function that takes values, whose parameters are not known.
    Function,
    /// A function of the standard library, whose prototype converts its arguments.
    Library,
    /// Support code, which gives the type that its caller says. It may have a prototype.
    Support { converts: bool },
}

impl Callee {
    /// What `name` is, in a call that `is_own` or else is the input's.
    pub(super) fn of(name: &str, is_own: bool, symbols: &Symbols, language: Language) -> Self {
        let text = &symbols.text;
        if let Some(&converts) = text.support.get(name) {
            return Self::Support { converts };
        }
        let standard =
            library::find(name).filter(|it| it.is_standard && !text.declared.contains(name));
        let is_variadic =
            standard.and_then(|it| it.prototype).is_some_and(|it| it.letters.contains('.'));
        let is_declared = match language {
            Language::Cpp => false,
            Language::OpenCl(_) if reserved::is_opencl_builtin(name) => true,
            _ => text.declared.contains(name) || symbols.named(name).is_some(),
        };
        match standard {
            _ if !is_own && text.macros.contains(name) => Self::Unknown,
            Some(_) if is_variadic => Self::Function,
            // Headers do define their own `abs` and `round`.
            Some(_) if !is_own && text.has_unseen_header && language == Language::C => {
                Self::Unknown
            }
            Some(_) if language == Language::C => Self::Library,
            _ if is_own || is_declared || standard.is_some() => Self::Function,
            _ => Self::Unknown,
        }
    }

    /// Whether arguments are converted to the types that the callee wants.
    pub(super) fn converts(self) -> bool {
        matches!(self, Self::Library | Self::Support { converts: true })
    }
}

/// Whether `op` is marked as having plainc's own text.
pub(super) fn is_marked(body: &Body, op: Op) -> bool {
    let is_mark = |key| matches!(key, key::PLAINC_SUPPORT | key::PLAINC_PURE | key::PLAINC_READS);
    body.attrs(op).iter().any(|entry| is_mark(entry.0))
}

/// The C text that is the value of a constant, literal, variable or verbatim `op`.
pub(super) fn text_of<'c>(ctx: &'c Context, body: &Body, op: Op) -> Option<&'c str> {
    if !matches!(
        body.kind(op),
        emitc::CONSTANT | emitc::LITERAL | emitc::VARIABLE | emitc::VERBATIM
    ) {
        return None;
    }
    let value = body.attr(op, key::VALUE)?;
    match ctx.attr_kind(value) {
        AttrKind::Opaque(text) => Some(text),
        _ => ctx.as_str(value),
    }
}

/// Whether the type is opaque, and not one that support code declares.
pub(super) fn is_unknown_type(info: &Info, symbols: &Symbols) -> bool {
    let is_known = |word: &str| {
        symbols.text.is_support(word) || reserved::is_type_word(word) || word == "struct"
    };
    info.is_opaque && !info.needs.words.keys().all(|word| is_known(word))
}

/// Whether `word` means the same constant or type wherever it stands.
pub(super) fn is_constant(word: &str, symbols: &Symbols) -> bool {
    let is_fixed = |it: library::LibraryName| it.is_standard && it.kind != Kind::Function;
    symbols.text.is_support(word)
        || (library::find(word).is_some_and(is_fixed) && !library::is_object(word))
        || (reserved::is_keyword(word, Language::C) && !matches!(word, "volatile" | "__COUNTER__"))
}

/// The most that evaluating the expression `text` may do, in an op that `is_own` or not.
pub(super) fn effect(text: &str, is_own: bool, symbols: &Symbols) -> Effect {
    if text.starts_with("sizeof") && text::is_primary(text) {
        return Effect::Pure;
    }
    if text.is_empty() || is_constant(text, symbols) {
        return Effect::Pure;
    }
    // A compound literal makes a new object each time.
    let makes_object = !is_own && !text.starts_with('{') && text::has_brace(text);
    let changes = ["++", "--", "="].iter().any(|operator| text.contains(operator));
    let of_word = |word: text::Word| match is_own || library::is_object(word.text) {
        _ if word.is_called() && symbols.text.has_prototype(word.text) => Effect::Write,
        _ if is_constant(word.text, symbols) => Effect::Pure,
        true if !word.is_called() && !changes => Effect::Read,
        _ => Effect::Write,
    };
    let is_dereference = !text.starts_with('"') && text.contains(['*', '[']);
    let least = match (makes_object, is_dereference) {
        (true, _) => Effect::Write,
        (_, true) => Effect::Read,
        _ => Effect::Pure,
    };
    text::words(text).map(of_word).fold(least, Effect::max)
}

/// The number that `text` is, if it is a plain decimal one.
pub(super) fn decimal(text: &str) -> Option<i64> {
    text.parse().ok().filter(|value: &i64| itoa::Buffer::new().format(*value) == text)
}

/// Whether `text` is known to be of the type that is spelled `ty`.
pub(super) fn has_type(text: &str, ty: &str, symbols: &Symbols) -> bool {
    let is_standard = library::find(text).is_some_and(|it| it.is_standard);
    let starts = |prefixes: &[&str]| is_standard && prefixes.iter().any(|it| text.starts_with(it));
    let is_decimal = text.parse::<f64>().is_ok() && text.contains('.');
    symbols.text.is_support(text)
        || match ty {
            "bool" => matches!(text, "true" | "false"),
            "int32_t" | "int" => starts(&["INT32_M", "INT_M", "EXIT_", "EOF", "CHAR_BIT"]),
            "uint32_t" => starts(&["UINT32_MAX", "UINT_MAX"]),
            "int64_t" => starts(&["INT64_M"]),
            "uint64_t" => starts(&["UINT64_MAX"]),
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

/// Whether the verbatim `text` is a pragma about the loop that follows it.
pub(super) fn is_loop_pragma(text: &str, is_own: bool) -> bool {
    const WORDS: [&str; 7] = ["unroll", "nounroll", "ivdep", "novector", "loop", "simd", "for"];
    let text = text.trim();
    if is_own && text::is_primary(text) {
        return true;
    }
    let is_pragma =
        text::directives(text).any(|it| it.starts_with("pragma")) && !text.contains('\n');
    let words = || text.split(|it: char| !it.is_ascii_alphabetic());
    (is_pragma || text.starts_with("_Pragma")) && words().any(|word| WORDS.contains(&word))
}
