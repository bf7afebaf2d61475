//! The constants of contractions: the weights that they are made from, and what they are packed as.

use std::ops::Range;

use plainc_ir::ops::vm;
use plainc_ir::types::vm::Buffer;
use plainc_ir::{
    Attr, AttrKind, Block, Body, Context, Cursor, Dense, Item, Loc, Name, Op, Type, Visibility, key,
};

use crate::vm::rodata;
use crate::vm::shortcut::{Formula, Guard, Window};

/// The `bytes` of read-only `data`, as numbers of the type `element`.
pub(super) fn contents(
    ctx: &Context,
    (data, bytes): &(Attr, Range<usize>),
    element: Type,
) -> Option<Dense> {
    let AttrKind::Dense(dense) = ctx.attr_kind(*data) else { return None };
    let bytes = dense.bytes.get(bytes.clone())?;
    let ty = ctx.tensor([(bytes.len() / ctx.byte_size(element)?) as i64], element);
    Some(Dense { ty, bytes: bytes.into(), splat: false, resource: None })
}

/// Gives the function of a nest a parameter for `constant`, and its kernel a window on that.
pub(super) fn add_parameter(ctx: &Context, loops: &mut Body, guard: &mut Guard, constant: Attr) {
    let (entry, element) = (loops.entry(), ctx.attr_type(constant).and_then(|ty| ctx.shape(ty)));
    guard.windows.push(Window {
        buffer: loops.args(entry).len(),
        element: element.map_or(Type::I8, |(_, element)| element),
        first: Formula { poly: 0.into(), may_wrap: false },
        lengths: None,
        is_written: false,
        may_be_read_only: true,
    });
    loops.add_arg(entry, ctx.intern(Buffer));
}

/// The `vm.rodata` that holds `constant`.
pub(super) fn item(ctx: &Context, name: Name, constant: Attr, alignment: i64, loc: Loc) -> Item {
    Item::new(vm::RODATA, loc)
        .named(name, Visibility::Private)
        .with_attr(key::VALUE, rodata::flatten(ctx, constant).unwrap_or(constant))
        .with_attr(key::ALIGNMENT, ctx.int_attr(alignment, Type::I64))
}

/// Has `call`, which is in `block`, pass the read-only data `name` too.
pub(super) fn pass(ctx: &Context, body: &mut Body, (block, call): (Block, Op), name: Name) {
    let mut at = Cursor { ctx, block, loc: body.loc(call), body };
    let data = at
        .op(vm::CONST_REF_RODATA)
        .attr(key::RODATA, ctx.symbol_attr(name))
        .value(ctx.intern(Buffer));
    body.ops_mut(block).rotate_right(1);
    body.set_operands(call, &[body.operands(call), &[data]].concat());
}
