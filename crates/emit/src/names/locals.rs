//! The names of one function's variables and labels.

use std::borrow::Cow;

use indexmap::IndexSet;
use plainc_ir::Language;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::reserved;
use super::symbols::Symbols;
use crate::needs::{Mention, Needs};
use crate::text;

/// Hands out names that hide nothing, and takes them back when their scope ends.
pub(crate) struct Namer<'a> {
    symbols: &'a Symbols<'a>,
    needs: &'a Needs,
    language: Language,
    visible: IndexSet<Cow<'a, str>, FxBuildHasher>,
    /// For each stem that has been numbered, the last number that a visible name has.
    suffixes: FxHashMap<String, u32>,
    /// For each numbered name: its index in `visible`, its stem and the stem's number before it.
    numbered: Vec<(usize, String, u32)>,
    temporaries: u32,
}

impl<'a> Namer<'a> {
    /// A namer for a function whose text has the words in `needs`.
    pub(crate) fn new(symbols: &'a Symbols<'a>, needs: &'a Needs, language: Language) -> Self {
        let (visible, suffixes, numbered, temporaries) = Default::default();
        Self { symbols, needs, language, visible, suffixes, numbered, temporaries }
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
        self.named(out, free.unwrap_or("i").into());
    }

    /// Appends `stem`, with a number if it needs one. `stem` comes from [`stem`].
    pub(crate) fn named(&mut self, out: &mut String, stem: Cow<'a, str>) {
        if self.is_allowed(&stem) && self.visible.insert(stem.clone()) {
            return out.push_str(&stem);
        }
        let before = self.suffixes.get(&*stem).copied().unwrap_or(1);
        let mut candidates = (before + 1..).map(|suffix| (suffix, format!("{stem}_{suffix}")));
        let (suffix, name) = candidates.find(|it| self.is_free(&it.1)).unwrap_or_default();
        out.push_str(&name);
        self.suffixes.insert(stem.to_string(), suffix);
        self.numbered.push((self.visible.len(), stem.into_owned(), before));
        self.visible.insert(name.into());
    }

    /// Makes room for `count` more names.
    pub(crate) fn reserve(&mut self, count: usize) {
        self.visible.reserve(count);
    }

    /// A mark to give to [`Namer::leave`] where the scope that starts here ends.
    pub(crate) fn enter(&self) -> usize {
        self.visible.len()
    }

    pub(crate) fn leave(&mut self, mark: usize) {
        self.visible.truncate(mark);
        while let Some((_, stem, suffix)) = self.numbered.pop_if(|it| it.0 >= mark) {
            self.suffixes.insert(stem, suffix);
        }
    }

    fn is_free(&self, name: &str) -> bool {
        !self.visible.contains(name) && self.is_allowed(name)
    }

    fn is_allowed(&self, name: &str) -> bool {
        !self.is_in_text(name) && !reserved::is_never_local(name, self.language)
    }

    fn is_in_text(&self, name: &str) -> bool {
        self.symbols.is_visible(name)
            || self.needs.words.get(name).is_some_and(|&mention| mention != Mention::Tag)
    }
}

/// What is worth keeping of `hint`: nothing, if a compiler made it up from the op or a number.
pub(crate) fn stem(hint: &str) -> Option<Cow<'_, str>> {
    let is_doubled = hint.as_bytes().windows(2).any(|pair| pair == b"__");
    let is_clean = text::is_identifier(hint) && !hint.starts_with('_') && !is_doubled;
    let name: Cow<str> = match is_clean && hint.len() <= super::LONGEST {
        true => hint.into(),
        false => super::clean(hint).into(),
    };
    let word = without_number(&name);
    let is_numbered = name[word.len()..].starts_with(|first: char| first.is_ascii_digit());
    let value =
        hint.strip_prefix("c-").or(hint.strip_prefix('c')).and_then(|it| it.split('_').next());
    let is_constant =
        value.is_some_and(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit()));
    if word.is_empty()
        || is_constant
        || is_automatic(word)
        || (is_numbered && matches!(word, "arg" | "bb" | "v"))
    {
        return None;
    }
    Some(if is_numbered_by_mlir(word) { word.to_owned().into() } else { name })
}

/// Whether `hint` says enough to keep a variable that could be folded away.
pub(crate) fn is_descriptive(hint: &str) -> bool {
    let word = without_number(hint);
    word.len() >= 5 && !is_numbered_by_mlir(word) && stem(hint).is_some()
}

fn without_number(name: &str) -> &str {
    &name[..name.bytes().rposition(|it| !it.is_ascii_digit() && it != b'_').map_or(0, |at| at + 1)]
}

/// Whether MLIR or IREE gives this name to the results of constants, comparisons or casts.
fn is_automatic(word: &str) -> bool {
    let relation = word.strip_prefix(['s', 'u', 'o', 'r']).unwrap_or(word);
    matches!(word, "cst" | "zero" | "null" | "true" | "false" | "isnan" | "near" | "cast" | "dim")
        || (word != "one" && matches!(relation, "eq" | "ne" | "nz" | "lt" | "lte" | "gt" | "gte"))
}

/// Whether they give this name to many values at once, and number those through the function.
fn is_numbered_by_mlir(word: &str) -> bool {
    matches!(word, "ref" | "buffer" | "list" | "view" | "alloc" | "alloca" | "subview")
        || matches!(word, "reinterpret_cast" | "collapse_shape" | "expand_shape")
}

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
