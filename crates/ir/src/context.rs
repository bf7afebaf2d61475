//! The owner of everything that is uniqued.

use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;

use crate::attr::AttrEntry;
use crate::intern::Interner;
use crate::types::{self, Registry, TypeEntry};
use crate::{AttrKind, Position, key};

/// Interns types, attributes and names, so that comparing them compares handles.
///
/// A context is `Send + Sync`. Handles are numbered in the order that threads ask for them, so
/// nothing that reaches the output may depend on their order or their hashes.
///
/// ```
/// use plainc_ir::{Context, Type};
///
/// let ctx = Context::new();
/// assert_eq!(ctx.pointer(Type::I32), ctx.pointer(Type::I32));
/// assert_ne!(ctx.pointer(Type::I32), ctx.pointer(ctx.const_of(Type::I32)));
/// ```
pub struct Context {
    /// Stamped on handles, to tell them from those of another context. Never zero.
    pub(crate) id: u32,
    pub(crate) names: Interner<Box<str>>,
    pub(crate) types: Interner<TypeEntry>,
    pub(crate) attrs: Interner<AttrEntry>,
    pub(crate) origins: boxcar::Vec<OnceLock<Position>>,
    pub(crate) registry: Registry,
}

impl Context {
    /// A context that knows the types of every dialect that plainc reads.
    pub fn new() -> Self {
        let mut ctx = Self {
            id: (RandomState::new().hash_one(()) as u32).max(1),
            names: Interner::default(),
            types: Interner::default(),
            attrs: Interner::default(),
            origins: boxcar::Vec::new(),
            registry: Registry::default(),
        };
        ctx.attr(AttrKind::Unit);
        key::register(&ctx);
        types::register_dialects(&mut ctx);
        ctx
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").finish_non_exhaustive()
    }
}
