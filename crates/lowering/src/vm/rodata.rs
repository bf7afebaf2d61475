//! Constant data, as the bytes that IREE would give it.

use plainc_ir::ops::emitc;
use plainc_ir::ops::vm::Packing;
use plainc_ir::{Attr, AttrKind, Context, Dense, Item, Type, Visibility, key, limits};

use super::pc;
use super::plan::{Plan, Rodata};

/// More floats than this stay bytes, which are cheaper to print and to compile.
const MAX_PRINTED_FLOATS: usize = 1024;

/// The bytes of `value`, as dense `f32` elements if they are a few finite floats, or else as `ui8`.
pub(super) fn flatten(ctx: &Context, value: Attr) -> Result<Attr, String> {
    let mut bytes = Vec::new();
    serialise(ctx, value, &mut bytes)?;
    let (floats, rest) = bytes.as_chunks();
    let is_readable = (1..=MAX_PRINTED_FLOATS).contains(&floats.len())
        && rest.is_empty()
        && has_floats(ctx, value) == Some(true)
        && floats.iter().map(|&it| f32::from_le_bytes(it)).all(|it| it.is_normal() || it == 0.0);
    if is_readable {
        return Ok(ctx.dense_attr(ctx.tensor([floats.len() as i64], Type::F32), bytes));
    }
    Ok(bytes_attr(ctx, bytes))
}

/// Whether `value` has `f32` elements, unless it has anything but those and zeros between them.
fn has_floats(ctx: &Context, value: Attr) -> Option<bool> {
    match ctx.attr_kind(value) {
        AttrKind::Dense(dense) if ctx.shape(dense.ty)?.1 == Type::F32 => Some(true),
        AttrKind::Dense(dense) => dense.bytes.iter().all(|&byte| byte == 0).then_some(false),
        AttrKind::Composite(_, parts) => {
            parts.iter().try_fold(false, |any, &part| Some(any | has_floats(ctx, part)?))
        }
        _ => None,
    }
}

/// The two buffers of a `vm.rodata.table.inline`: each item's offset and length in integers of
/// `width` bytes, and the items, each padded to `alignment`.
pub(super) fn table(
    ctx: &Context,
    items: &[Attr],
    width: usize,
    alignment: u64,
) -> Result<[Attr; 2], String> {
    let (mut table, mut data) = (Vec::new(), Vec::new());
    for &item in items {
        let start = data.len();
        serialise(ctx, item, &mut data)?;
        for number in [start, data.len() - start] {
            table.extend((number as u64).to_le_bytes().into_iter().take(width));
        }
        let end = (data.len() as u64).next_multiple_of(alignment.max(1));
        pad(&mut data, end)?;
    }
    Ok([table, data].map(|bytes| bytes_attr(ctx, bytes)))
}

/// The global array that holds `rodata`. C has no empty arrays, so it has at least one byte.
pub(super) fn array(plan: &Plan, rodata: &Rodata) -> Item {
    let ctx = plan.ctx;
    let value = if rodata.length == 0 { bytes_attr(ctx, vec![0]) } else { rodata.value };
    let shape = ctx.attr_type(value).and_then(|ty| ctx.shape(ty));
    let ty = shape.map_or(Type::NONE, |(shape, element)| ctx.array(shape, element));
    Item::new(emitc::GLOBAL, rodata.loc)
        .named(ctx.name(&rodata.array), Visibility::Public)
        .with_attr(key::TYPE, ctx.type_attr(ty))
        .with_attr(key::INITIAL_VALUE, value)
        .with_attr(key::STATIC_SPECIFIER, ctx.unit_attr())
        .with_attr(key::CONST_SPECIFIER, ctx.unit_attr())
        .with_attr(key::PLAINC_ALIGN, ctx.int_attr(rodata.alignment, Type::I64))
        .with_attr(key::PLAINC_SECTION, ctx.string_attr(pc::RODATA_SECTION.name()))
}

fn bytes_attr(ctx: &Context, mut bytes: Vec<u8>) -> Attr {
    let ty = ctx.tensor([bytes.len() as i64], Type::U8);
    let splat = bytes.len() > 1 && bytes.iter().all(|&byte| byte == bytes[0]);
    if splat {
        bytes.truncate(1);
    }
    ctx.attr(AttrKind::Dense(Dense { ty, bytes: bytes.into(), splat, resource: None }))
}

fn serialise(ctx: &Context, value: Attr, out: &mut Vec<u8>) -> Result<(), String> {
    match ctx.attr_kind(value) {
        AttrKind::String(bytes) => out.extend_from_slice(bytes),
        AttrKind::Dense(dense) => serialise_dense(ctx, dense, out)?,
        &AttrKind::Int(bits, ty) => serialise_number(ctx, bits as u64, ty, out),
        &AttrKind::Float(bits, ty) => serialise_number(ctx, bits, ty, out),
        AttrKind::Composite(length, parts) => {
            let start = out.len();
            parts.iter().try_for_each(|&part| serialise(ctx, part, out))?;
            let found = (out.len() - start) as u64;
            if found != *length {
                return Err(format!("a composite of {length} bytes has parts that fill {found}"));
            }
        }
        _ => serialise_filler(ctx.as_filler(value).ok_or(NOT_BYTES)?, out)?,
    }
    Ok(())
}

const NOT_BYTES: &str =
    "read-only data must be a string, a number, dense elements or a composite of them";

fn serialise_number(ctx: &Context, bits: u64, ty: Type, out: &mut Vec<u8>) {
    out.extend(bits.to_le_bytes().into_iter().take(ctx.byte_size(ty).unwrap_or(8)));
}

/// Elements whose width is not that of some C type are packed into words.
fn serialise_dense(ctx: &Context, dense: &Dense, out: &mut Vec<u8>) -> Result<(), String> {
    let element = ctx.shape(dense.ty).map_or(Type::NONE, |(_, element)| element);
    match ctx.bit_width(element) {
        Some(width) if matches!(width, 2 | 4) || !width.is_power_of_two() => {
            if width > 64 || !ctx.is_integer(element) && width != 4 {
                return Err(format!("read-only data cannot have elements of {width} bits"));
            }
            let Packing { word_bytes, per_word } = Packing::of(width);
            let mut elements = dense.elements(ctx).map(|bits| bits & (u64::MAX >> (64 - width)));
            while elements.len() > 0 {
                let placed = (0..per_word).zip(&mut elements);
                let word =
                    placed.fold(0, |word, (at, bits)| word | bits << (at * u64::from(width)));
                out.extend(word.to_le_bytes().into_iter().take(word_bytes as usize));
            }
        }
        _ if dense.splat => {
            let count = ctx.element_count(dense.ty).unwrap_or(0) as usize;
            out.append(&mut dense.bytes.repeat(count));
        }
        _ => out.extend_from_slice(&dense.bytes),
    }
    Ok(())
}

fn serialise_filler((byte, length): (u8, u64), out: &mut Vec<u8>) -> Result<(), String> {
    let start = out.len();
    pad(out, start as u64 + length)?;
    out[start..].fill(byte);
    Ok(())
}

fn pad(out: &mut Vec<u8>, length: u64) -> Result<(), String> {
    if length > limits::CONSTANT_BYTES {
        let limit = limits::CONSTANT_BYTES >> 20;
        return Err(format!("constant, written out, is past the size limit of {limit} MiB"));
    }
    out.resize(length as usize, 0);
    Ok(())
}
