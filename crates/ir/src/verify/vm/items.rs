//! The items of a `vm.module`.

use rustc_hash::FxHashMap;

use super::super::check::{Attributes, ItemCheck, Rule, ensure};
use super::super::core;
use super::super::scope::Scope;
use super::{holds, is_value_type};
use crate::ops::vm::{self, VmFamily as F};
use crate::types::builtin::Tuple;
use crate::{Attr, AttrKind, Context, Diagnostic, Name, Type, key, limits};

pub(in crate::verify) fn item(check: &ItemCheck, family: F) -> Rule {
    let ctx = check.ctx;
    check.optional(key::IREE_REFLECTION, "a dictionary", Context::as_dict)?;
    match family {
        F::Module => {
            ensure!(check.scope.owner.kind == crate::ops::builtin::MODULE, "must be in a module");
            check.optional(key::VERSION, "an integer", Context::as_int).map(drop)
        }
        F::Func | F::Import | F::Initializer => function(check),
        F::Export => {
            check.string(key::EXPORT_NAME)?;
            let name = check.symbol(key::FUNCTION_REF)?;
            check.scope.referent(ctx, name, "vm.func", |kind| kind == vm::FUNC).map(drop)
        }
        F::Global(slot) => {
            let ty = check.type_attr(key::TYPE)?;
            ensure!(holds(ctx, slot, ty), "cannot hold a value of type '{}'", ctx.show(ty));
            let of_its_type = |ctx: &Context, attr| (ctx.attr_type(attr) == Some(ty)).then_some(());
            check
                .optional(key::INITIAL_VALUE, "a number of the global's type", of_its_type)
                .map(drop)
        }
        F::Rodata => read_only_data(check, key::VALUE),
        _ => Err("can only end a module".into()),
    }
}

fn function(check: &ItemCheck) -> Rule {
    let (ctx, kind, signature) = (check.ctx, check.item.kind, core::function(check)?);
    let is_import = kind == vm::IMPORT;
    ensure!(is_import || check.item.body().is_some(), "needs a body; use 'vm.import' to declare");
    let is_nullary = signature.inputs.is_empty() && signature.results.is_empty();
    ensure!(kind != vm::INITIALIZER || is_nullary, "can have no parameters or results");
    check.optional(key::MINIMUM_VERSION, "an integer", Context::as_int)?;
    let parts = |ty: &'_ Type| -> Vec<Type> {
        match ctx.get::<Tuple>(*ty) {
            Some(Tuple(parts)) if is_import && !parts.is_empty() => parts.clone(),
            _ => vec![*ty],
        }
    };
    let mut types =
        signature.inputs.iter().flat_map(parts).chain(signature.results.iter().copied());
    match types.find(|&ty| !is_value_type(ctx, ty)) {
        Some(ty) => Err(format!("has '{}' in its type, which is not a VM type", ctx.show(ty))),
        None => Ok(()),
    }
}

/// The attribute `key` gives bytes, and the alignments beside it are valid.
pub(super) fn read_only_data<'c>(check: &impl Attributes<'c>, key: Name) -> Rule {
    check.alignment(key::ALIGNMENT)?;
    check.optional(key::DATA_ALIGNMENT, "an integer", Context::as_int)?;
    let limit = limits::CONSTANT_BYTES >> 20;
    let what = format!("a string, dense elements or a composite of those, of at most {limit} MiB");
    check.required(key, &what, |ctx, attr| {
        let parts = if key == key::DATA_ARRAY { ctx.as_array(attr)? } else { &[attr] };
        parts.iter().all(|&part| is_bytes(ctx, part)).then_some(())
    })
}

fn is_bytes(ctx: &Context, attr: Attr) -> bool {
    match ctx.attr_kind(attr) {
        AttrKind::String(_) | AttrKind::Dense(_) | AttrKind::Int(..) | AttrKind::Float(..) => true,
        AttrKind::Foreign(text) => {
            text.starts_with("#util.byte_pattern<") || text.starts_with("#util.uninitialized")
        }
        AttrKind::Composite(length, parts) => {
            *length <= limits::CONSTANT_BYTES && parts.iter().all(|&part| is_bytes(ctx, part))
        }
        _ => false,
    }
}

pub(in crate::verify) fn duplicate_exports(ctx: &Context, scope: &Scope) -> Vec<Diagnostic> {
    let mut first = FxHashMap::default();
    let exports = scope.owner.items().iter().filter(|item| item.kind == vm::EXPORT);
    let repeated = exports.filter_map(|export| {
        let name = ctx.as_str(export.attr(key::EXPORT_NAME)?)?;
        let earlier = first.insert(name, export.loc)?;
        let error = Diagnostic::error(export.loc, format!("'{name}' is exported twice"));
        Some(error.note_at(earlier, "first exported here"))
    });
    repeated.collect()
}
