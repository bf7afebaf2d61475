//! Decides whether a lifted nest becomes a kernel, and writes that kernel.

use plainc_ir::{Attr, AttrKind, Body, Language, Op, Type, Value, key};
use plainc_loops::{Role, Stmt, Tree, normalise, schedule, visit};

use super::Shared;
use super::lift::Nest;
use crate::contraction::{self, Extra, Tiled};
use crate::kernel::{self, Kernel, Style};
use crate::scalar::Number;

/// A nest of fewer turns than this is over before a kernel would gain anything, and a kernel that
/// needs a guard must gain more.
const LEAST_TURNS: i64 = 64;
const LEAST_GUARDED_TURNS: i64 = 256;

/// A kernel, and what its call needs.
pub(super) struct Design {
    pub(super) nest: Nest,
    pub(super) kernel: Kernel,
    /// The memories that it takes besides those of the nest.
    pub(super) extras: Vec<Extra>,
    /// The call's `plainc.overlap`.
    pub(super) overlap: Option<Attr>,
    pub(super) comment: Attr,
}

impl Design {
    /// The kernel for `nest`, which `root` starts, if one is worth having.
    pub(super) fn new(shared: &Shared, body: &Body, root: Op, mut nest: Nest) -> Option<Self> {
        let (ctx, is_guarded) = (shared.ctx, nest.tree.has_fallback);
        let is_named = body.attr(root, key::PLAINC_LAYER).is_some() && !is_guarded;
        let least = if is_guarded { LEAST_GUARDED_TURNS } else { LEAST_TURNS };
        (is_named || turns(&nest.tree.body) >= least && !nest.is_vector_code(body)).then_some(())?;
        let shapes = body.attr(root, key::PLAINC_COMMENT).and_then(|comment| ctx.as_str(comment));
        if let Some(Tiled { kernel, extras, overlap, comment }) = tiled(shared, body, root, &nest) {
            let overlap =
                overlap.filter(|_| is_named).map(|it| ctx.dense_array_attr(Type::I64, it));
            let comment = ctx.string_attr(
                shapes.map(|shapes| format!("{shapes}\n{comment}")).unwrap_or(comment),
            );
            return Some(Self { nest, kernel, extras, overlap, comment });
        }
        let gains =
            normalise(ctx, &mut nest.tree) | schedule(ctx, &mut nest.tree, &shared.options.target);
        (gains || is_named).then_some(())?;
        let kernel = kernel::write(
            ctx,
            &nest.tree,
            style(&|value| nest.name_of(body, value)),
            body.loc(root),
        );
        let comment = ctx.string_attr(shapes.map_or_else(|| describe(&nest.tree), str::to_owned));
        Some(Self { nest, kernel, extras: Vec::new(), overlap: None, comment })
    }
}

/// The kernel of `nest`, if it is a contraction. Only a layer may take more of the heap than its source.
fn tiled(shared: &Shared, body: &Body, root: Op, nest: &Nest) -> Option<Tiled> {
    let Shared { ctx, options, .. } = *shared;
    let is_own_type = |ty| Number::held(ctx, ty).ty == ty;
    let mut are_own_types = nest.tree.arrays.values().all(|array| is_own_type(array.element));
    visit::walk_exprs(&nest.tree.body, &mut |expr| {
        are_own_types &= is_own_type(nest.tree.ty(expr))
    });
    (are_own_types && !matches!(options.language, Language::OpenCl(_))).then_some(())?;
    let dense =
        |attr| if let AttrKind::Dense(dense) = ctx.attr_kind(attr) { Some(dense) } else { None };
    let contents =
        Vec::from_iter(nest.memories.iter().map(|memory| memory.contents.and_then(dense)));
    let (name_of, is_layer) =
        (|value| nest.name_of(body, value), body.attr(root, key::PLAINC_LAYER).is_some());
    let stack_bytes = (!is_layer).then(|| contraction::stack_bytes(&options.target));
    let caller = contraction::Caller { contents: &contents, stack_bytes, style: style(&name_of) };
    contraction::write(ctx, &nest.tree, caller, &options.target, body.loc(root))
}

fn style(name_of: &dyn Fn(Value) -> Option<String>) -> Style<'_> {
    Style { index: Type::PTRDIFF_T, stored: |ctx, element| Number::held(ctx, element).ty, name_of }
}

/// The most turns that any statement of `block` may take.
fn turns(block: &[Stmt]) -> i64 {
    let of = |stmt: &Stmt| {
        let count = stmt.as_loop().map_or(1, |inner| inner.count().unwrap_or(i64::MAX));
        count.saturating_mul(stmt.blocks().map(|inner| turns(inner)).max().unwrap_or(1))
    };
    block.iter().map(of).max().unwrap_or(0)
}

/// A sentence on how the loops of `tree` differ from those of the source.
fn describe(tree: &Tree) -> String {
    let (mut rows, mut lanes) = (None, None);
    visit::walk(&tree.body, &mut |stmt| match stmt.as_loop() {
        Some(inner) if inner.role == Role::Rows => rows = rows.max(inner.count()),
        Some(inner) if matches!(inner.role, Role::Lanes(_)) => lanes = lanes.max(inner.count()),
        _ => {}
    });
    let how = match (rows, lanes) {
        (Some(rows), Some(lanes)) => format!("in tiles of {rows} rows and {lanes} lanes"),
        (Some(rows), None) => format!("{rows} rows at a time"),
        (None, Some(lanes)) => format!("{lanes} lanes at a time"),
        (None, None) => "over memory that does not overlap".into(),
    };
    format!("The source's loops, {how}.")
}
