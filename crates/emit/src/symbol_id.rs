//! The number of a function, global or class that is printed.

use cranelift_entity::entity_impl;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");
