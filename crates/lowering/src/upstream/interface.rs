//! How C code calls the functions of a module.

use plainc_ir::types::builtin::Function;
use plainc_ir::{Context, Item, Name, Type};

use super::types::passing;

/// How to call a public function from C.
#[derive(Clone, Debug)]
pub struct FunctionInterface {
    /// Its name in the input.
    pub name: String,
    /// Its symbol in the lowered module, from which the emitter makes its C name.
    pub symbol: Name,
    /// Its parameters. Each is one parameter in C.
    pub params: Vec<Slot>,
    /// Its results. Several return together, as those of any function do.
    pub results: Vec<Slot>,
}

/// A parameter or result.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// Its type in the input.
    pub source: Type,
    /// Its type in the lowered module.
    pub lowered: Type,
    /// How it is passed.
    pub passing: Passing,
    /// Whether it is a result that is known to be a new buffer, which the caller must `free`.
    pub is_owned: bool,
}

/// How a value crosses a function's boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As itself: it is not a memref.
    Value,
    /// A memref with a static shape and the identity layout, as an array parameter or a pointer to
    /// its first element.
    Elements,
    /// A memref with a dynamic shape and the identity layout, as a struct of `data` and `sizes`.
    Sized,
    /// A memref with another layout, as a struct of `data`, `offset`, `sizes` and `strides`. At
    /// rank 0 it has only the first two.
    Strided,
    /// An unranked memref, as a strided struct that also has a `rank`.
    Unranked,
}

/// Whether a function of this type takes or gives a descriptor struct.
pub(super) fn has_descriptor(ctx: &Context, function: &Function) -> bool {
    let is_plain = |&ty: &Type| matches!(passing(ctx, ty), Passing::Value | Passing::Elements);
    !function.inputs.iter().chain(&function.results).all(is_plain)
}

/// The interface of the lowered `function`, whose type was `source`.
pub(super) fn describe(
    ctx: &Context,
    function: &Item,
    source: &Function,
    owned_results: &[bool],
) -> Option<FunctionInterface> {
    let slots = |sources: &[Type], lowered: &[Type], owned: &[bool]| {
        let slot = |(index, (&source, &lowered))| {
            let is_owned = owned.get(index) == Some(&true);
            Slot { source, lowered, passing: passing(ctx, source), is_owned }
        };
        sources.iter().zip(lowered).enumerate().map(slot).collect()
    };
    let lowered = function.signature(ctx)?;
    Some(FunctionInterface {
        name: function.symbol(ctx).into(),
        symbol: function.name?,
        params: slots(&source.inputs, &lowered.inputs, &[]),
        results: slots(&source.results, &lowered.results, owned_results),
    })
}
