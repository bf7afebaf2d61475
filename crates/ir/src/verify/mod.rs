//! Checks a module, so that later stages need not.

mod body;
mod check;
mod composite;
mod core;
mod emitc;
mod expansion;
mod precedents;
mod scope;
mod structured;
mod tosa;
mod upstream;
mod vm;

use rayon::prelude::*;

use crate::{Context, Diagnostic, Diagnostics, Loc, Module};
use scope::Scope;

/// A module that [`verify`] has accepted. Later stages rely on all of this:
///
/// - Every type and attribute belongs to the context and is within the [limits](crate::limits),
///   and so is the nesting of regions.
/// - Symbols are distinct within their scope, and each reference names an item of the right kind
///   and type. Files and classes also see the symbols around them; modules do not.
/// - Each op has the operands, results, attributes, edges and regions of its family, with types
///   that fit. A function with a body has an entry block that takes its parameters.
/// - Each block ends in its only terminator, but for the body of `emitc.do`, which has none. An
///   edge stays in its region, does not go to the entry block, and passes what its target takes.
/// - A definition dominates its uses. In a block that cannot be reached, it comes in a block that
///   can, or earlier in the text.
/// - VM ops, and no others, are inside a `vm.module`.
#[derive(Clone, Debug)]
pub struct Verified(Module);

impl Verified {
    /// Gives up the guarantee, to change the module.
    pub fn into_module(self) -> Module {
        self.0
    }

    /// For the output of a transformation that keeps modules valid. Only a debug build checks.
    pub fn transformed(ctx: &Context, module: Module) -> Result<Self, Diagnostics> {
        if cfg!(debug_assertions) { check_rules(ctx, module) } else { Ok(Self(module)) }
    }
}

impl std::ops::Deref for Verified {
    type Target = Module;

    fn deref(&self) -> &Module {
        &self.0
    }
}

/// Checks `module`, and reports every independent error in it.
pub fn verify(ctx: &Context, module: Module) -> Result<Verified, Diagnostics> {
    let module = check_rules(ctx, module)?;
    match expansion::check(ctx, &module) {
        None => Ok(module),
        Some(error) => Err(Diagnostics::new(ctx, module.source.as_ref(), vec![error])),
    }
}

fn check_rules(ctx: &Context, module: Module) -> Result<Verified, Diagnostics> {
    let errors = match module.context == ctx.id {
        true => check_scope(ctx, &Scope::new(&module.root, None)),
        false => vec![Diagnostic::error(Loc::UNKNOWN, "the module belongs to another context")],
    };
    match errors.is_empty() {
        true => Ok(Verified(module)),
        false => Err(Diagnostics::new(ctx, module.source.as_ref(), errors)),
    }
}

fn check_scope(ctx: &Context, scope: &Scope) -> Vec<Diagnostic> {
    let check_item = |item| match scope.check_item(ctx, item) {
        Err(error) => vec![*error],
        Ok(()) if item.kind.is_scope() => check_scope(ctx, &Scope::new(item, Some(scope))),
        Ok(()) => body::check(ctx, scope, item),
    };
    let mut errors: Vec<_> = scope.owner.items().par_iter().flat_map_iter(check_item).collect();
    errors.extend(vm::items::duplicate_exports(ctx, scope));
    errors
}
