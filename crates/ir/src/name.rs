//! Interned symbol names and attribute keys.

use crate::Context;
use crate::intern::hash_of;

/// An interned string: the name of a symbol or the key of an attribute.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name(pub(crate) u32);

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
