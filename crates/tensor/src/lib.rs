//! Turns TOSA, `linalg` and tensors into loops over buffers.

#[allow(dead_code)]
mod build;
mod tosa;

use plainc_ir::types::builtin::Tensor;
use plainc_ir::{Context, Diagnostic, Item, Type};

/// The choices that concern tensors.
#[derive(Clone, Copy, Debug)]
pub struct Options<'a> {
    /// The sizes of the public functions' tensor arguments, in order.
    pub input_shapes: &'a [Vec<i64>],
    /// Every size must be known when translating.
    pub needs_static_shapes: bool,
    /// Fuse ops.
    pub optimise: bool,
}

/// Rewrites every function in `root` that has tensors or structured ops.
pub fn lower(ctx: &Context, root: &mut Item, options: Options, found: &mut Vec<Diagnostic>) {
    tosa::legalise(ctx, root, options, found);
}

fn is_tensor(ctx: &Context, ty: Type) -> bool {
    !ty.is_common() && ctx.is::<Tensor>(ty)
}
