//! What must be in place before a piece of C text.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use plainc_ir::Type;
use plainc_ir::types::c::LONGEST_STRING;
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use crate::symbol_id::SymbolId;
use crate::text::{self, Word};

/// The headers, definitions and names that some text refers to, in the order it met them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs {
    pub(crate) headers: BTreeSet<&'static str>,
    pub(crate) definitions: IndexSet<Definition, FxBuildHasher>,
    pub(crate) symbols: IndexSet<SymbolId, FxBuildHasher>,
    /// The identifiers in opaque and verbatim text.
    pub(crate) words: IndexMap<SmolStr, Mention, FxBuildHasher>,
    pub(crate) features: BTreeSet<Feature>,
}

/// Something that a type needs printed before it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Definition {
    /// A struct that is only pointed to.
    Tag(Type),
    /// A struct whose size matters.
    Complete(Type),
    /// Text that a type supplies.
    Text(String),
}

/// How surely a word that the standard library has is meant to be the library's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mention {
    /// It is a tag, which no other name can hide.
    Tag,
    /// It may be a variable that only shares a function's name.
    Named,
    /// It is a function, of the module or else of the library.
    Called,
    /// It is the library's, even if the module has a symbol of that name.
    Library,
}

/// What takes more than C99 has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Feature {
    /// `-pedantic` would warn, were the declaration not marked as using an extension.
    Extension,
    /// Floats are multiplied, or computed in a way that a compiler may turn into a product.
    FloatProduct,
    /// Floats are added, which a compiler may do to a product without rounding it.
    FloatSum,
    /// The macro that keeps a product out of a vector of fused sums and differences.
    Rounded,
    /// The macro that keeps a loop from being assumed to end.
    Endless,
    /// The macro that lets a pointer reach an object of any type.
    MayAlias,
    /// Text in a function has an `#if`, which may take away the only use of a name.
    Conditional,
    /// A constant is stored in what may be a bit-field, which cuts it short.
    BitField,
    /// A string fills an array, and leaves no room for its terminator.
    Unterminated,
    /// Numbers are given as their bytes.
    LittleEndian,
    /// The macro that gives a definition another name in the object file.
    LinkName,
    /// A local whose address can be seen is aligned more strictly than the stack is.
    AlignedLocal,
    /// The file is a header with static definitions, of which each includer uses only some.
    PrivateHeader,
    /// A loop steps through memory at several rates.
    MixedStrides,
    /// A function may call itself on every path.
    Recursion,
    /// A function of the standard library is declared or defined, perhaps with another type.
    LibraryName,
    /// A function type that does not list its parameters.
    NoPrototype,
    /// A call of `aligned_alloc`.
    AlignedAlloc,
    /// `NAN`, with the sign that it has everywhere else.
    Nan,
    /// The macro for a NaN that has a payload.
    NanPayload,
    /// The alignment macro.
    Align,
    /// The macro that marks a definition as unused.
    Unused,
    /// OpenCL's `half`.
    Half,
    /// OpenCL's `double`.
    Double,
}

impl Needs {
    /// Records the identifiers in `text`.
    pub(crate) fn scan(&mut self, text: &str) {
        text::words(text).filter(|word| !word.is_member).for_each(|word| self.note(&word));
    }

    /// Records `word`, which is not a member.
    pub(crate) fn note(&mut self, word: &Word) {
        let mention = match (word.is_tag, word.is_called()) {
            (true, _) => Mention::Tag,
            (_, true) => Mention::Called,
            _ => Mention::Named,
        };
        self.mention(word.text, mention);
    }

    /// Records what the expression or initialiser `text` needs.
    pub(crate) fn scan_value(&mut self, text: &str) {
        self.scan(text);
        if text.len() > LONGEST_STRING && text.contains('"') {
            self.features.insert(Feature::Extension);
        }
    }

    pub(crate) fn mention(&mut self, word: &str, mention: Mention) {
        match self.words.get_mut(word) {
            Some(known) => *known = mention.max(*known),
            None => _ = self.words.insert(word.into(), mention),
        }
    }

    /// What goes before a declaration that has these needs, so that `-pedantic` accepts it.
    pub(crate) fn extension_mark(&self) -> &'static str {
        if self.features.contains(&Feature::Extension) { "__extension__ " } else { "" }
    }

    pub(crate) fn extend(&mut self, other: &Self) {
        self.headers.extend(&other.headers);
        self.extend_without_headers(other);
    }

    pub(crate) fn extend_without_headers(&mut self, other: &Self) {
        other.definitions.iter().for_each(|it| _ = self.definitions.insert(it.clone()));
        other.symbols.iter().for_each(|&id| _ = self.symbols.insert(id));
        if !other.features.is_empty() {
            self.features.extend(&other.features);
        }
        other.words.iter().for_each(|(word, &mention)| self.mention(word, mention));
    }
}
