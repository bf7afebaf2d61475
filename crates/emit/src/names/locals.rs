//! The names of one function's variables and labels.

use std::borrow::Cow;

use plainc_ir::Language;
use rustc_hash::{FxHashMap, FxHashSet};

use super::reserved::{self, Kind};
use super::symbols::Symbols;
use crate::needs::Needs;
use crate::text;

/// Hands out names that hide nothing, and takes them back when their scope ends.
pub(crate) struct Namer<'a> {
    symbols: &'a Symbols<'a>,
    needs: &'a Needs,
    language: Language,
    visible: FxHashSet<String>,
    /// For each stem, the last suffix that a visible name has.
    suffixes: FxHashMap<String, u32>,
    /// The visible names, each with its stem and the suffix that the stem had before it.
    stack: Vec<(String, String, u32)>,
    temporaries: u32,
}

impl<'a> Namer<'a> {
    /// A namer for a function whose text has the words in `needs`.
    pub(crate) fn new(symbols: &'a Symbols<'a>, needs: &'a Needs, language: Language) -> Self {
        let (visible, suffixes, stack, temporaries) = Default::default();
        Self { symbols, needs, language, visible, suffixes, stack, temporaries }
    }

    /// Appends a name for a value that has no hint: `v1`, `v2` and so on.
    pub(crate) fn temporary(&mut self, out: &mut String) {
        let start = out.len();
        loop {
            self.temporaries += 1;
            out.push('v');
            out.push_str(itoa::Buffer::new().format(self.temporaries));
            if !self.is_in_text(&out[start..]) {
                return;
            }
            out.truncate(start);
        }
    }

    /// Appends a name for a loop counter that has no hint.
    pub(crate) fn counter(&mut self, out: &mut String) {
        let free = ["i", "j", "k", "l", "m", "n"].into_iter().find(|name| self.is_free(name));
        self.named(out, free.unwrap_or("i"));
    }

    /// Appends `stem`, with a suffix if it needs one. `stem` comes from [`stem`].
    pub(crate) fn named(&mut self, out: &mut String, stem: &str) {
        let before = self.suffixes.get(stem).copied().unwrap_or(1);
        let (mut name, mut suffix) = (stem.to_owned(), before);
        while !self.is_free(&name) {
            suffix += 1;
            name = format!("{stem}_{suffix}");
        }
        out.push_str(&name);
        self.suffixes.insert(stem.to_owned(), suffix);
        self.visible.insert(name.clone());
        self.stack.push((name, stem.to_owned(), before));
    }

    /// A mark to give to [`Namer::leave`] where the scope that starts here ends.
    pub(crate) fn enter(&self) -> usize {
        self.stack.len()
    }

    pub(crate) fn leave(&mut self, mark: usize) {
        for (name, stem, suffix) in self.stack.drain(mark..).rev() {
            self.visible.remove(&name);
            self.suffixes.insert(stem, suffix);
        }
    }

    fn is_free(&self, name: &str) -> bool {
        !self.visible.contains(name)
            && !self.is_in_text(name)
            && !reserved::is_keyword(name, self.language)
            && !reserved::is_keyword(name, Language::Cpp)
            && reserved::library(name).is_none_or(|it| it.kind == Kind::Function)
    }

    fn is_in_text(&self, name: &str) -> bool {
        self.symbols.is_visible(name) || self.needs.words.contains_key(name)
    }
}

/// What is worth keeping of `hint`: nothing, if a compiler made it up from the op or a number.
pub(crate) fn stem(hint: &str) -> Option<Cow<'_, str>> {
    let is_clean = text::is_identifier(hint) && !hint.starts_with('_') && !hint.contains("__");
    let name: Cow<str> = match is_clean && hint.len() <= super::LONGEST {
        true => hint.into(),
        false => super::clean(hint).into(),
    };
    let word = without_number(&name);
    let is_numbered = name[word.len()..].starts_with(|first: char| first.is_ascii_digit());
    let is_constant =
        word.starts_with('c') && word[1..].starts_with(|it: char| it.is_ascii_digit());
    if word.is_empty()
        || is_constant
        || AUTOMATIC.contains(&word)
        || (is_numbered && matches!(word, "arg" | "bb" | "c" | "v"))
    {
        return None;
    }
    Some(NUMBERED.iter().find(|&&known| known == word).map_or(name.clone(), |&known| known.into()))
}

/// Whether `hint` says enough to keep a variable that could be folded away.
pub(crate) fn is_descriptive(hint: &str) -> bool {
    let word = without_number(hint);
    word.len() >= 5 && !NUMBERED.contains(&word) && stem(hint).is_some()
}

fn without_number(name: &str) -> &str {
    name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '_')
}

/// The names that MLIR and IREE give to the results of constants and comparisons.
const AUTOMATIC: [&str; 31] = [
    "cst", "zero", "null", "true", "false", "eq", "ne", "nz", "slt", "slte", "sgt", "sgte", "ult",
    "ulte", "ugt", "ugte", "oeq", "one", "olt", "olte", "ogt", "ogte", "ueq", "une", "req", "rne",
    "rnz", "isnan", "near", "cast", "dim",
];

/// The names that they give to many values at once, and then number through the whole function.
const NUMBERED: [&str; 10] = [
    "ref",
    "buffer",
    "list",
    "view",
    "alloc",
    "alloca",
    "subview",
    "reinterpret_cast",
    "collapse_shape",
    "expand_shape",
];

#[cfg(test)]
mod tests {
    use super::stem;

    #[test]
    fn only_names_that_someone_chose_are_kept() {
        for hint in ["c128", "c-1_i32", "c0_5", "zero_3", "slt_7", "arg0", "v12", "$", "cst_2"] {
            assert_eq!(stem(hint), None, "{hint}");
        }
        let kept =
            [("ref_4", "ref"), ("x_1", "x_1"), ("a.b", "a_b"), ("__init", "init"), ("c", "c")];
        for (hint, name) in kept {
            assert_eq!(stem(hint).as_deref(), Some(name));
        }
    }
}
