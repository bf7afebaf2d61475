//! The ABI that needs no runtime: plain C functions, and a header that declares them.

mod entries;
mod header;
mod imports;
mod instance;
pub(super) mod lending;
pub(super) mod tensors;

use plainc_ir::ops::emitc;
use plainc_ir::{Context, Cursor, Item, Value, Visibility, key};

use super::boundary::Boundary;
use super::c::{self, Build};
use super::names::Names;
use super::plan::{Plan, Rodata};
use super::rodata;
use crate::support::{self, Helper, Library};
use crate::vm::pc;

pub(super) struct Standalone {
    pub(super) no_malloc: bool,
}

impl Boundary for Standalone {
    fn rodata_ref(&self, at: &mut Cursor, plan: &Plan, _: Option<Value>, rodata: &Rodata) -> Value {
        let object = at.global(plan.ctx.name(&rodata.c_name), pc::CONSTANT_TYPE.ty(plan.ctx));
        at.get(pc::CONSTANT, &[object], plan.types.reference)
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

    fn support_files(&self) -> &'static [&'static str] {
        &pc::STANDALONE
    }

    /// The header leads with the handles and the module's own functions. Its support code comes
    /// after those, and then the options, which are made of it.
    fn add_support(&self, ctx: &Context, library: &Library, plans: &[Plan], root: &mut Item) {
        let mut for_host: Vec<Helper> = plans.iter().flat_map(header::needs).collect();
        for_host.push(if self.no_malloc { pc::HOST } else { pc::HEAP });
        let for_host = || for_host.iter().map(Helper::name);
        let headers: Vec<usize> = library.parts_for(for_host()).iter().map(|it| it.file).collect();
        let always = [pc::CONTEXT, pc::LITTLE_ENDIAN];
        let used = support::used(ctx, root.items()).into_iter();
        let parts =
            library.parts_for(used.chain(for_host()).chain(always.iter().map(Helper::name)));
        let (public, private): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|part| headers.contains(&part.file));
        let print = |part: &support::Part| support::support_item(ctx, part.text);
        let mut public = public.into_iter().map(print).map(|item| in_header(ctx, item));
        let private = c::support_items(ctx, &private, print);
        support::insert(root, public.next().into_iter().chain(private).collect());
        let options = plans.iter().flat_map(header::options);
        if let Some(items) = root.items_mut() {
            items.extend(public.chain(options));
        }
    }
}

fn in_header(ctx: &Context, item: Item) -> Item {
    item.with_attr(key::PLAINC_HEADER, ctx.unit_attr())
}

/// Declares the function `item` in the header, with `comment` above it.
fn documented(ctx: &Context, item: Item, comment: &str) -> Item {
    c::public(ctx, item).with_attr(key::PLAINC_COMMENT, ctx.string_attr(comment))
}

fn constant_buffer(plan: &Plan, rodata: &Rodata) -> Item {
    let ctx = plan.ctx;
    let value = pc::RODATA.with(format_args!("{}, {}", rodata.array, rodata.length));
    Item::new(emitc::GLOBAL, rodata.loc)
        .named(ctx.name(&rodata.c_name), Visibility::Public)
        .with_attr(key::TYPE, ctx.type_attr(pc::CONSTANT_TYPE.ty(ctx)))
        .with_attr(key::INITIAL_VALUE, ctx.opaque_attr(value.name()))
        .with_attr(key::PLAINC_SUPPORT, ctx.unit_attr())
        .with_attr(key::STATIC_SPECIFIER, ctx.unit_attr())
        .with_attr(key::CONST_SPECIFIER, ctx.unit_attr())
}
