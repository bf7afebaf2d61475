//! How C code calls the functions of a module.

use plainc_ir::types::builtin::{Complex, Function, MemRef, Tensor};
use plainc_ir::{Context, Item, Name, Type, key};

use super::convention::Kind;
use super::memory_plan::Owner;
use super::types::{Types, passing};
use super::{Outcome, Shared};

/// How to call a public function from C.
#[derive(Clone, Debug)]
pub struct FunctionInterface {
    /// Its name in the input.
    pub name: String,
    /// Its symbol in the lowered module, from which the emitter makes its C name.
    pub symbol: Name,
    /// Its parameters. Each is one parameter in C, but for a [`Passing::Array`] of dynamic size.
    pub params: Vec<Slot>,
    /// Its results. Several return together, as those of any function do, unless it is an entry
    /// point.
    pub results: Vec<Slot>,
    /// What more there is to know if it is a function over tensors.
    pub entry: Option<EntryPoint>,
}

/// A function over tensors, which in C is
/// `int f([const void *weights,] parameters..., results... [, void *arena])` and returns a status.
/// A result that is not a tensor comes back through a pointer to its [`Slot::lowered`] type.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EntryPoint {
    /// Whether it takes the bytes of [`Lowered::weights`](crate::Lowered::weights).
    pub takes_weights: bool,
    /// The size of its arena, if it takes one. It is the same for all functions of a module.
    pub arena_size: Option<u64>,
    /// Its layers, in order.
    pub layers: Vec<Layer>,
}

/// One loop nest of an entry point.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Layer {
    /// The name of its C function, or else its kind.
    pub name: String,
    /// What it takes and gives.
    pub shapes: String,
    /// How many products it sums.
    pub products: u64,
    /// The size of the constants that it reads.
    pub weight_bytes: u64,
    /// How much of the arena is in use while it runs.
    pub live_bytes: u64,
}

impl FunctionInterface {
    pub(super) fn share_arena(&mut self, size: u64) {
        let own = self.entry.as_mut().and_then(|entry| entry.arena_size.as_mut());
        own.into_iter().for_each(|own| *own = size);
    }
}

/// A parameter or result.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// Its type in the input. For a tensor, the memref type of the same shape.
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
    /// A tensor of an entry point, as a pointer to its first element. An input's is followed by a
    /// `size_t` for each dynamic size. If an output has any, its pointer is followed by a `size_t`
    /// capacity in elements, and a `size_t *` for each.
    Array,
}

/// Whether a function of this type takes or gives a descriptor struct.
pub(super) fn has_descriptor(ctx: &Context, function: &Function) -> bool {
    let is_plain = |&ty: &Type| matches!(passing(ctx, ty), Passing::Value | Passing::Elements);
    !function.inputs.iter().chain(&function.results).all(is_plain)
}

/// The type over tensors that the entry point `function` had, with each complex number as the two
/// values that it has become.
fn tensor_type(ctx: &Context, function: &Item) -> Option<Function> {
    let ty: &Function = ctx.get(ctx.as_type(function.attr(key::PLAINC_TENSOR_TYPE)?)?)?;
    let parts = |&ty: &Type| std::iter::repeat_n(ty, if ctx.is::<Complex>(ty) { 2 } else { 1 });
    let split = |types: &[Type]| types.iter().flat_map(parts).collect();
    Some(Function { inputs: split(&ty.inputs), results: split(&ty.results) })
}

fn is_ranked_tensor(ctx: &Context, ty: Type) -> bool {
    ctx.get::<Tensor>(ty).is_some_and(|tensor| tensor.shape.is_some())
}

/// For each result that `function` had over tensors, whether it is now a parameter to fill.
pub(super) fn filled_results(ctx: &Context, function: &Item) -> Vec<bool> {
    let results = tensor_type(ctx, function).map_or(Vec::new(), |ty| ty.results);
    results.iter().map(|&it| ctx.is::<Tensor>(it) && ctx.element_count(it).is_some()).collect()
}

/// The parameters and results of the entry point `function`, whose type over memrefs is `source`.
pub(super) fn entry_slots(
    types: Types,
    function: &Item,
    source: &Function,
) -> Outcome<[Vec<Slot>; 2]> {
    const UNFIT: &str = "the function's type does not fit its 'plainc.tensor_type'";
    let ctx = types.ctx;
    let original = tensor_type(ctx, function).ok_or(UNFIT)?;
    let slot = |source: Type, original: Type, is_input: bool| -> Outcome<Slot> {
        let (passing, lowered) = match passing(ctx, source) {
            Passing::Elements | Passing::Sized if is_ranked_tensor(ctx, original) => {
                let element = types.form(source)?.element;
                (
                    Passing::Array,
                    ctx.pointer(if is_input { ctx.const_of(element) } else { element }),
                )
            }
            passing if is_input => (passing, types.parameter(source)?),
            passing => (passing, types.value(source)?),
        };
        Ok(Slot { source, lowered, passing, is_owned: false })
    };
    let (inputs, filled) = source.inputs.split_at_checked(original.inputs.len()).ok_or(UNFIT)?;
    let (mut filled, mut returned) = (filled.iter(), source.results.iter());
    let mut results = Vec::new();
    for (is_filled, &original) in filled_results(ctx, function).into_iter().zip(&original.results) {
        let &source = if is_filled { filled.next() } else { returned.next() }.ok_or(UNFIT)?;
        results.push(slot(source, original, false)?);
        if is_filled && passing(ctx, source) != Passing::Elements {
            return Err(UNFIT.into());
        }
    }
    if filled.len() + returned.len() > 0 {
        return Err(UNFIT.into());
    }
    let params =
        inputs.iter().zip(&original.inputs).map(|(&it, &original)| slot(it, original, true));
    Ok([params.collect::<Outcome<_>>()?, results])
}

impl Shared<'_> {
    /// The interface of the lowered `function` at `index`, whose type was `source`.
    pub(super) fn describe(
        &self,
        index: usize,
        function: &Item,
        source: &Function,
    ) -> Option<FunctionInterface> {
        let (ctx, convention) = (self.ctx, &self.conventions[index]);
        let slots = |sources: &[Type], lowered: &[Type], owners: &[Owner]| {
            let slot = |(position, (&source, &lowered))| {
                let is_owned =
                    ctx.is::<MemRef>(source) && owners.get(position) == Some(&Owner::Caller);
                Slot { source, lowered, passing: passing(ctx, source), is_owned }
            };
            sources.iter().zip(lowered).enumerate().map(slot).collect()
        };
        let lowered = function.signature(ctx)?;
        let [params, results] = match convention.kind {
            Kind::Descriptors => return None,
            Kind::Entry => entry_slots(self.types, function, source).ok()?,
            _ => [
                slots(&source.inputs, &lowered.inputs, &[]),
                slots(&source.results, &lowered.results, &self.buffers.owners[index]),
            ],
        };
        let entry = (convention.kind == Kind::Entry).then(|| EntryPoint {
            takes_weights: convention.weights,
            arena_size: convention.arena.then(|| self.buffers.arena_size(index)),
            layers: self.buffers.plans[index].layers.clone(),
        });
        let (name, symbol) = (function.symbol(ctx).into(), function.name?);
        Some(FunctionInterface { name, symbol, params, results, entry })
    }
}
