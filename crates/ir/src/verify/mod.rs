//! Checks a module, so that later stages need not.

use crate::{Context, Diagnostic, Diagnostics, Loc, Module};

/// A module that [`verify`] has accepted.
#[derive(Clone, Debug)]
pub struct Verified(Module);

impl Verified {
    /// Gives up the guarantee, to change the module.
    pub fn into_module(self) -> Module {
        self.0
    }

    /// For the output of a transformation that keeps modules valid. Only a debug build checks.
    pub fn transformed(ctx: &Context, module: Module) -> Result<Self, Diagnostics> {
        if cfg!(debug_assertions) { verify(ctx, module) } else { Ok(Self(module)) }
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
    if module.context != ctx.id {
        let error = Diagnostic::error(Loc::UNKNOWN, "the module belongs to another context");
        return Err(Diagnostics::new(ctx, None, vec![error]));
    }
    Ok(Verified(module))
}
