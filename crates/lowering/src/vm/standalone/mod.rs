//! The ABI that needs no runtime: plain C functions, and a header that declares them.

mod entries;
mod header;
mod imports;
mod instance;
pub(super) mod lending;
pub(super) mod tensors;

use plainc_ir::ops::emitc;
use plainc_ir::{Context, Cursor, Item, Type, Value, Visibility, key};
use rayon::prelude::*;

use super::boundary::{BYTE_ORDER_CHECK, Boundary, SHARED_SUPPORT};
use super::c::{self, Build};
use super::names::Names;
use super::plan::{Plan, Rodata};
use super::{arena, rodata};
use crate::support::{self, Library};

/// How many items one thread searches for support names at a time.
const ITEMS_PER_TASK: usize = 64;

/// The support files that a host may need, each of which is printed whole.
const HEADERS: [&str; 6] = [
    include_str!("c/core.h"),
    include_str!("c/heap.h"),
    include_str!("c/ref.h"),
    include_str!("c/buffer.h"),
    include_str!("c/view.h"),
    include_str!("c/list.h"),
];

pub(super) struct Standalone {
    pub(super) no_malloc: bool,
}

impl Boundary for Standalone {
    fn rodata_ref(&self, at: &mut Cursor, plan: &Plan, _: Option<Value>, rodata: &Rodata) -> Value {
        let object = at.global(plan.ctx.name(&rodata.c_name), constant_type(plan.ctx));
        at.compute("PC_CONSTANT", &[object], key::PLAINC_PURE, plan.types.reference)
    }

    fn module(&self, plan: &Plan, names: &mut Names, functions: Vec<Item>) -> Vec<Item> {
        let mut items = header::declarations(plan, names);
        items.push(header::private_structs(plan));
        for rodata in plan.rodata.iter().filter(|rodata| rodata.is_used) {
            items.extend([rodata::array(plan, rodata), constant_buffer(plan, rodata)]);
        }
        items.extend(imports::functions(plan));
        items.extend(functions);
        items.extend(entries::functions(plan, names));
        items.extend(instance::functions(plan, names));
        items.extend(plan.arena.iter().flat_map(|arena| arena.definitions(plan, names)));
        items
    }

    fn support(&self, ctx: &Context, plans: &[Plan], items: &[Item]) -> Vec<Item> {
        let private = [include_str!("c/lists.c"), include_str!("c/hal.c"), arena::SUPPORT];
        let files = [&HEADERS[..], &[include_str!("c/primitives.c")], &SHARED_SUPPORT, &private];
        let library = Library::new(&files.concat());
        let mut for_host: Vec<&str> = plans.iter().flat_map(header::needs).collect();
        for_host.push(if self.no_malloc { "pc_host" } else { "pc_heap" });
        let public: Vec<usize> =
            library.parts_for(for_host.clone()).iter().map(|it| it.file).collect();
        let used: Vec<_> =
            items.par_chunks(ITEMS_PER_TASK).map(|it| support::names_used(ctx, it)).collect();
        let names =
            used.iter().flatten().map(String::as_str).chain(for_host).chain([BYTE_ORDER_CHECK]);
        let print = |part: &support::Part| {
            let item = support::support_item(ctx, part.text);
            if public.contains(&part.file) { in_header(ctx, item) } else { item }
        };
        library.parts_for(names).into_iter().map(print).collect()
    }
}

fn in_header(ctx: &Context, item: Item) -> Item {
    item.with_attr(key::PLAINC_HEADER, ctx.unit_attr())
}

/// Declares the function `item` in the header, with `comment` above it.
fn documented(ctx: &Context, item: Item, comment: &str) -> Item {
    c::public(ctx, item).with_attr(key::PLAINC_COMMENT, ctx.string_attr(comment))
}

fn constant_type(ctx: &Context) -> Type {
    ctx.opaque("pc_constant")
}

fn constant_buffer(plan: &Plan, rodata: &Rodata) -> Item {
    let ctx = plan.ctx;
    let value = format!("PC_RODATA({}, {})", rodata.array, rodata.length);
    Item::new(emitc::GLOBAL, rodata.loc)
        .named(ctx.name(&rodata.c_name), Visibility::Public)
        .with_attr(key::TYPE, ctx.type_attr(constant_type(ctx)))
        .with_attr(key::INITIAL_VALUE, ctx.opaque_attr(&value))
        .with_attr(key::STATIC_SPECIFIER, ctx.unit_attr())
        .with_attr(key::CONST_SPECIFIER, ctx.unit_attr())
}
