//! Every identifier that the emitter chooses.

pub(crate) mod library;
pub(crate) mod locals;
mod prototype;
pub(crate) mod reserved;
pub(crate) mod symbols;

use std::borrow::Cow;

use plainc_ir::Language;
use plainc_ir::types::c::clean_name;

use crate::text;
use library::Kind;

/// The longest name that is made from a hint or an illegal symbol. C99 promises no more.
const LONGEST: usize = 56;

/// The nearest identifier to `text` that is not reserved for the implementation. It may be empty.
fn clean(text: &str) -> String {
    let mut name = clean_name(text);
    name.truncate(LONGEST);
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        name.insert(0, 'n');
    }
    name
}

/// The C name of a struct's tag or field. It depends on nothing but `name`, so that it is the same
/// wherever it is printed, and it suits C++ too, so that a header does.
pub(crate) fn member(name: &str, language: Language) -> Cow<'_, str> {
    let is_taken = |language| reserved::is_keyword(name, language);
    let is_reserved = library::find(name)
        .is_some_and(|it| it.kind == Kind::Macro || (it.kind == Kind::Type && it.is_standard));
    if text::is_identifier(name) && !is_reserved && !is_taken(language) && !is_taken(Language::Cpp)
    {
        return name.into();
    }
    let stem = clean(name);
    let stem = if stem.is_empty() { "member" } else { &stem };
    format!("{stem}_{:04x}", text::digest(name) >> 16).into()
}
