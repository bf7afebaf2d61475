//! The text of one item.

use std::collections::BTreeSet;

use crate::needs::{Mention, Needs};
use crate::symbol_id::SymbolId;

/// The text of one item. Each part is whole lines.
#[derive(Default)]
pub(crate) struct Piece {
    /// The comment above it.
    pub(crate) comment: String,
    /// Its `#line` directive.
    pub(crate) location: String,
    /// Its definition, in chunks, unless it only declares.
    pub(crate) text: Vec<String>,
    /// What lets it be used before it is defined.
    pub(crate) declaration: String,
    pub(crate) needs: Needs,
    /// What the declaration needs.
    pub(crate) interface: Needs,
    /// The symbols that the words in `needs` name.
    pub(crate) named: Vec<(SymbolId, Mention)>,
    /// The standard headers that must come before it.
    pub(crate) headers: BTreeSet<&'static str>,
    /// The standard headers that the text includes for itself.
    pub(crate) included: Vec<&'static str>,
}
