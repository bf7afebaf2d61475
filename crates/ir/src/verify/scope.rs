//! Scopes, the symbols in them, and the rules that every item follows.

use super::check::{Attributes, ItemCheck, Rule, ensure};
use super::{core, emitc, upstream, vm};
use crate::ops::{self, Dialect};
use crate::{
    Content, Context, Diagnostic, Effect, Family, Item, Name, OpKind, SymbolTable, key, limits,
};

/// A module, file or class.
pub(super) struct Scope<'m> {
    pub(super) owner: &'m Item,
    pub(super) parent: Option<&'m Scope<'m>>,
    /// How many scopes are around this one.
    pub(super) depth: usize,
    symbols: SymbolTable<'m>,
}

impl<'m> Scope<'m> {
    pub(super) fn new(owner: &'m Item, parent: Option<&'m Self>) -> Self {
        let depth = parent.map_or(0, |parent| parent.depth + 1);
        Self { owner, parent, depth, symbols: SymbolTable::new(owner.items()) }
    }

    pub(super) fn lookup(&self, name: Name) -> Option<&'m Item> {
        let sees_out = matches!(self.owner.kind, ops::emitc::FILE | ops::emitc::CLASS);
        self.symbols.get(name).or_else(|| self.parent.filter(|_| sees_out)?.lookup(name))
    }

    /// The item called `name`, if `fits` its kind. `what` names the kinds that do.
    pub(super) fn referent(
        &self,
        ctx: &Context,
        name: Name,
        what: &str,
        fits: impl Fn(OpKind) -> bool,
    ) -> Rule<&'m Item> {
        let item = self.lookup(name).filter(|item| fits(item.kind));
        item.ok_or_else(|| format!("'{}' does not reference a valid {what}", ctx.text(name)))
    }

    /// Checks `item` itself, and nothing inside it.
    pub(super) fn check_item(&self, ctx: &Context, item: &Item) -> Result<(), Box<Diagnostic>> {
        let first = item.name.and_then(|name| self.symbols.get(name));
        if let Some(first) = first.filter(|&first| !std::ptr::eq(first, item)) {
            let message = format!("redefinition of symbol named '{}'", item.symbol(ctx));
            let error = Diagnostic::error(item.loc, message);
            return Err(Box::new(error.note_at(first.loc, "first defined here")));
        }
        let failure =
            |message| Diagnostic::error(item.loc, format!("'{}' op {message}", item.kind));
        check_rules(&ItemCheck { ctx, item, scope: self }).map_err(|it| Box::new(failure(it)))
    }
}

fn check_rules(check: &ItemCheck) -> Rule {
    let ItemCheck { ctx, item, scope } = *check;
    let kind = item.kind;
    ensure!(kind.is_item(), "must be inside a function");
    ensure!(scope.depth < limits::NESTING, "is past the nesting limit of {}", limits::NESTING);
    item.attrs.0.iter().try_for_each(|entry| ctx.check_attr(entry.1))?;
    let is_vm_item = kind.dialect() == Dialect::Vm && kind != ops::vm::MODULE;
    match (is_vm_item, scope.owner.kind == ops::vm::MODULE) {
        (true, false) => return Err("must be directly inside a 'vm.module'".into()),
        (false, true) => return Err("cannot be inside a 'vm.module'".into()),
        _ => {}
    }
    let is_function =
        matches!(kind, ops::func::FUNC | ops::emitc::FUNC | ops::vm::FUNC | ops::vm::INITIALIZER);
    let content_fits = match item.content {
        Content::None => !kind.is_scope(),
        Content::Body(_) => is_function,
        Content::Items(_) => kind.is_scope(),
    };
    ensure!(content_fits, "has a region of the wrong kind");
    let is_nameless = kind.effect() != Effect::Declare
        || matches!(
            kind,
            ops::builtin::MODULE
                | ops::emitc::FILE
                | ops::emitc::DECLARE_FUNC
                | ops::vm::EXPORT
                | ops::vm::INITIALIZER
        );
    ensure!(is_nameless || item.name.is_some(), "requires attribute 'sym_name'");
    check.optional(key::PLAINC_COMMENT, "a string", Context::as_bytes)?;
    check.optional(key::PLAINC_SECTION, "a UTF-8 string", Context::as_str)?;
    check.alignment(key::PLAINC_ALIGN)?;
    match kind.family() {
        Family::Core(family) => core::item(check, family),
        Family::EmitC(family) => emitc::items::item(check, family),
        Family::Vm(family) => vm::items::item(check, family),
        Family::Upstream(family) => upstream::item(check, family),
        Family::Composite(_) | Family::Structured(_) | Family::Tosa(_) => Ok(()),
    }
}
