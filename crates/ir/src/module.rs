//! Modules and the items in them: functions, globals, includes and nested scopes.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::types::builtin::Function;
use crate::{Attr, Attrs, Body, Context, Loc, Name, OpKind, Source, Type, key, ops};

/// A translation unit.
#[derive(Clone, Debug)]
pub struct Module {
    /// The outermost `builtin.module`, which holds everything else.
    pub root: Item,
    /// The text that the module was read from, which its spans refer to.
    pub source: Option<Arc<Source>>,
    /// The place of the first transform script in that text. Scripts are no part of the module.
    pub skipped_script: Option<Loc>,
    pub(crate) context: u32,
}

impl Module {
    /// A module of `items`, whose types and attributes belong to `ctx`.
    pub fn new(ctx: &Context, items: Vec<Item>) -> Self {
        let root = Item::new(ops::builtin::MODULE, Loc::UNKNOWN).with(Content::Items(items));
        Self { root, source: None, skipped_script: None, context: ctx.id }
    }
}

/// Who may refer to a symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Visibility {
    /// Anyone.
    #[default]
    Public,
    /// Only its own module.
    Private,
    /// Only the modules around its own.
    Nested,
}

impl Visibility {
    /// The keyword.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Public => "public",
            Self::Private => "private",
            Self::Nested => "nested",
        }
    }
}

/// An op outside any function. It has no operands or results.
#[derive(Clone, Debug)]
pub struct Item {
    /// Which op it is.
    pub kind: OpKind,
    /// Its place in the source.
    pub loc: Loc,
    /// The symbol that it defines: MLIR's `sym_name`.
    pub name: Option<Name>,
    /// MLIR's `sym_visibility`.
    pub visibility: Visibility,
    /// Its other properties and attributes.
    pub attrs: Attrs,
    /// What is inside it.
    pub content: Content,
}

/// The region of an item.
#[derive(Clone, Debug, Default)]
pub enum Content {
    /// Nothing, as in a global or a function declaration.
    #[default]
    None,
    /// The code of a function.
    Body(Box<Body>),
    /// The items of a module, file or class.
    Items(Vec<Item>),
}

impl From<Body> for Content {
    fn from(body: Body) -> Self {
        Self::Body(Box::new(body))
    }
}

impl Item {
    /// An item with nothing in it yet.
    pub fn new(kind: OpKind, loc: Loc) -> Self {
        let (name, visibility, attrs, content) = Default::default();
        Self { kind, loc, name, visibility, attrs, content }
    }

    /// Makes the item define a symbol.
    #[must_use]
    pub fn named(self, name: Name, visibility: Visibility) -> Self {
        Self { name: Some(name), visibility, ..self }
    }

    /// Sets an attribute.
    #[must_use]
    pub fn with_attr(mut self, key: Name, value: Attr) -> Self {
        self.attrs.set(key, value);
        self
    }

    /// Sets what is inside the item.
    #[must_use]
    pub fn with(self, content: impl Into<Content>) -> Self {
        Self { content: content.into(), ..self }
    }

    /// The attribute called `key`.
    pub fn attr(&self, key: Name) -> Option<Attr> {
        self.attrs.get(key)
    }

    /// Whether the attribute called `key` is present.
    pub fn has(&self, key: Name) -> bool {
        self.attr(key).is_some()
    }

    /// The name of the item's symbol, or nothing.
    pub fn symbol<'c>(&self, ctx: &'c Context) -> &'c str {
        self.name.map_or("", |name| ctx.text(name))
    }

    /// The type of a function or import.
    pub fn signature<'c>(&self, ctx: &'c Context) -> Option<&'c Function> {
        ctx.get(ctx.as_type(self.attr(key::FUNCTION_TYPE)?)?)
    }

    /// The type of a global or field.
    pub fn ty(&self, ctx: &Context) -> Option<Type> {
        ctx.as_type(self.attr(key::TYPE)?)
    }

    /// The code of a function that is defined.
    pub fn body(&self) -> Option<&Body> {
        if let Content::Body(body) = &self.content { Some(body) } else { None }
    }

    /// The code of a function that is defined.
    pub fn body_mut(&mut self) -> Option<&mut Body> {
        if let Content::Body(body) = &mut self.content { Some(body) } else { None }
    }

    /// The items directly inside this one.
    pub fn items(&self) -> &[Item] {
        if let Content::Items(items) = &self.content { items } else { &[] }
    }

    /// The items of a module, file or class.
    pub fn items_mut(&mut self) -> Option<&mut Vec<Item>> {
        if let Content::Items(items) = &mut self.content { Some(items) } else { None }
    }

    /// Calls `visit` on this item and then on every item inside it, at any depth.
    pub fn walk<'m>(&'m self, visit: &mut impl FnMut(&'m Item)) {
        visit(self);
        self.items().iter().for_each(|item| item.walk(visit));
    }
}

/// The symbols defined directly in one module, file or class.
#[derive(Debug)]
pub struct SymbolTable<'m>(FxHashMap<Name, &'m Item>);

impl<'m> SymbolTable<'m> {
    /// Indexes `items`. Of two with one name, the first counts.
    pub fn new(items: &'m [Item]) -> Self {
        Self(items.iter().rev().filter_map(|item| Some((item.name?, item))).collect())
    }

    /// The item that defines `name`.
    pub fn get(&self, name: Name) -> Option<&'m Item> {
        self.0.get(&name).copied()
    }
}
