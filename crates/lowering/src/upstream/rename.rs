//! New names for symbols: fresh ones, and those of `--prefix`.

use cranelift_entity::EntityRef;
use plainc_ir::ops::{builtin, emitc, func, vm};
use plainc_ir::{Attr, Context, Diagnostic, Item, Name, Op, OpKind, Visibility, key};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::FunctionInterface;
use super::convention::C_INTERFACE;

/// The new name of each symbol of one module that has one.
pub(super) type Renames = FxHashMap<Name, Name>;

/// The symbols of one module.
pub(super) struct Names(FxHashSet<Name>);

impl Names {
    pub(super) fn new<'m>(items: impl IntoIterator<Item = &'m Item>) -> Self {
        Self(items.into_iter().filter_map(|item| item.name).collect())
    }

    /// Takes `name`, and says whether it was free.
    pub(super) fn claim(&mut self, name: Name) -> bool {
        self.0.insert(name)
    }

    /// Takes `stem`, with a number after it if need be.
    pub(super) fn fresh(&mut self, ctx: &Context, stem: &str) -> Name {
        let mut name = ctx.name(stem);
        let mut number = 1;
        while !self.claim(name) {
            number += 1;
            name = ctx.name(&format!("{stem}_{number}"));
        }
        name
    }
}

/// Puts `prefix` before the names of the functions and globals that are exported.
pub(super) fn add_prefix(
    ctx: &Context,
    root: &mut Item,
    prefix: &str,
    functions: &mut [FunctionInterface],
    found: &mut Vec<Diagnostic>,
) {
    let prefixed = |name: Name| {
        ctx.name(&match ctx.text(name).strip_prefix(C_INTERFACE) {
            Some(wrapped) => format!("{C_INTERFACE}{prefix}_{wrapped}"),
            None => format!("{prefix}_{}", ctx.text(name)),
        })
    };
    functions.iter_mut().for_each(|function| function.symbol = prefixed(function.symbol));
    let mut modules = vec![root];
    while let Some(module) = modules.pop() {
        let mut items = Vec::new();
        members(module, &mut items, &mut modules);
        let exported = items.iter().filter(|item| is_exported(item)).filter_map(|item| item.name);
        let renames: Renames = exported.map(|name| (name, prefixed(name))).collect();
        let taken: Renames = renames.iter().map(|(&old, &new)| (new, old)).collect();
        for item in items.iter().filter(|item| !is_exported(item)) {
            if let Some(&old) = item.name.and_then(|name| taken.get(&name)) {
                let message = format!("with the prefix, '{}' takes this name", ctx.text(old));
                found.push(Diagnostic::error(item.loc, message));
            }
        }
        items.into_par_iter().for_each(|item| rename(ctx, item, &renames));
    }
}

/// Sorts what is in `scope` into the items that share its symbols, and nested modules.
fn members<'m>(
    scope: &'m mut Item,
    items: &mut Vec<&'m mut Item>,
    modules: &mut Vec<&'m mut Item>,
) {
    for item in scope.items_mut().into_iter().flatten() {
        match item.kind {
            builtin::MODULE => modules.push(item),
            emitc::FILE => members(item, items, modules),
            vm::MODULE => {}
            _ => items.push(item),
        }
    }
}

fn is_exported(item: &Item) -> bool {
    match item.kind {
        func::FUNC | emitc::FUNC => item.visibility == Visibility::Public && item.body().is_some(),
        emitc::GLOBAL => !item.has(key::STATIC_SPECIFIER) && !item.has(key::EXTERN_SPECIFIER),
        _ => false,
    }
}

fn rename(ctx: &Context, item: &mut Item, renames: &Renames) {
    if is_exported(item) {
        item.name = item.name.and_then(|name| renames.get(&name).copied());
    }
    redirect(ctx, item, renames);
}

/// Makes the references in `item` follow `renames`.
pub(super) fn redirect(ctx: &Context, item: &mut Item, renames: &Renames) {
    redirect_where(ctx, item, renames, |_| true);
}

/// The same, for the ops of the kinds that `follows` accepts.
pub(super) fn redirect_where(
    ctx: &Context,
    item: &mut Item,
    renames: &Renames,
    follows: fn(OpKind) -> bool,
) {
    if renames.is_empty() {
        return;
    }
    let renamed = |(key, attr): (Name, Attr)| match (ctx.as_symbol(attr), ctx.as_str(attr)) {
        (Some(name), _) => Some((key, ctx.symbol_attr(*renames.get(&name)?))),
        (_, Some(callee)) if key == key::CALLEE => {
            Some((key, ctx.string_attr(ctx.text(*renames.get(&ctx.name(callee))?))))
        }
        _ if key == key::PLAINC_INITIALISER => {
            let new_name = |piece| Some(ctx.symbol_attr(*renames.get(&ctx.as_symbol(piece)?)?));
            let pieces = ctx.as_array(attr)?.iter().map(|&it| new_name(it).unwrap_or(it));
            Some((key, ctx.array_attr(pieces)))
        }
        _ => None,
    };
    item.attrs.0.iter_mut().for_each(|entry| *entry = renamed(*entry).unwrap_or(*entry));
    item.items_mut().into_iter().flatten().for_each(|it| redirect_where(ctx, it, renames, follows));
    let Some(body) = item.body_mut() else { return };
    for op in (0..body.op_count()).map(Op::new) {
        if let Some((key, attr)) = body.attrs(op).iter().find_map(|&entry| renamed(entry))
            && follows(body.kind(op))
        {
            body.set_attr(op, key, attr);
        }
    }
}
