//! Gives kernels and their constants their names, and their places in the module.

use plainc_ir::ops::memref;
use plainc_ir::{Attr, Context, Item, Loc, Name, Op, Type, Visibility, key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::call::Constant;
use crate::kernel::Kernel;

/// A kernel that has no name yet.
pub(super) struct Outlined {
    pub(super) kernel: Kernel,
    /// The transcript of the kernel and its comment.
    pub(super) code: Box<[u8]>,
    pub(super) call: Op,
    pub(super) constants: Vec<Constant>,
    /// What its name starts with.
    pub(super) stem: String,
    pub(super) comment: Attr,
    pub(super) loc: Loc,
}

/// Names the kernels of each of `items` and their constants, and puts them before it. Equal ones
/// are written once.
pub(super) fn add_kernels(
    ctx: &Context,
    items: &mut Vec<Item>,
    outlined: Vec<Vec<Outlined>>,
    alignment: i64,
) {
    let mut taken: FxHashSet<Name> = items.iter().filter_map(|item| item.name).collect();
    let mut counts = FxHashMap::<String, usize>::default();
    let mut numbered = |stem: String| {
        let count = counts.entry(stem.clone()).or_default();
        loop {
            *count += 1;
            let name = ctx.name(&format!("{stem}_{count}"));
            if taken.insert(name) {
                break name;
            }
        }
    };
    let (mut written, mut globals) = (FxHashMap::default(), FxHashMap::default());
    for (mut item, kernels) in std::mem::take(items).into_iter().zip(outlined) {
        for Outlined { mut kernel, code, call, constants, stem, comment, loc } in kernels {
            let Some(body) = item.body_mut() else { continue };
            for Constant { reference, value, role } in constants {
                let name = *globals.entry(value).or_insert_with(|| {
                    let name = numbered(format!("{stem}_{role}"));
                    let global = Item::new(memref::GLOBAL, loc)
                        .named(name, Visibility::Private)
                        .with_attr(key::ALIGNMENT, ctx.int_attr(alignment, Type::I64))
                        .with_attr(key::CONSTANT, ctx.unit_attr())
                        .with_attr(key::TYPE, ctx.type_attr(body.ty(body.result(reference))))
                        .with_attr(key::INITIAL_VALUE, value);
                    items.push(global);
                    name
                });
                body.set_attr(reference, key::NAME, ctx.symbol_attr(name));
            }
            let name = *written.entry(code).or_insert_with(|| {
                let name = numbered(stem.clone());
                items.extend(kernel.take_wide(ctx, || numbered(format!("{stem}_wide")), loc));
                items.push(kernel.into_item(ctx, name, comment, loc));
                name
            });
            body.set_attr(call, key::CALLEE, ctx.symbol_attr(name));
        }
        items.push(item);
    }
}
