//! `vector.print`, as calls of `printf` that print what MLIR's runner library does.

use plainc_ir::ops::{PUNCTUATION, arith, enum_case};
use plainc_ir::types::builtin::{Integer, Signedness};
use plainc_ir::types::c::string_literal;
use plainc_ir::{Op, Sign, Type, Value, key};

use super::lanes::Lanes;
use super::{Items, is_vector};
use crate::expand::Outcome;
use crate::expand::build::Build;

/// A vector has brackets for each dimension, and a loop for most.
const MOST_DIMENSIONS: usize = 32;

pub(super) fn expand(
    at: &mut Build,
    op: Op,
    printed: Option<&Lanes>,
    items: &mut Items,
) -> Outcome {
    let ctx = at.ctx;
    let mark = at.body.attr(op, key::PUNCTUATION).and_then(|mark| enum_case(ctx, mark));
    let end = PUNCTUATION.iter().find(|it| Some(it.0) == mark).map_or("\n", |it| it.1);
    let Some(lanes) = printed else {
        let text = at.body.attr(op, key::STRING_LITERAL).and_then(|text| ctx.as_bytes(text));
        print_text(at, text.unwrap_or(end.as_bytes()));
        return Ok(());
    };
    if ctx.bit_width(lanes.element) > Some(64) || lanes.shape.len() > MOST_DIMENSIONS {
        return Err(format!("cannot print a '{}'", ctx.show(at.ty(at.body.operands(op)[0]))));
    } else if is_vector(at, at.body.operands(op)[0]) {
        let sizes: String = lanes.shape.iter().map(|size| format!("{size}x")).collect();
        let (verb, rest) = if end == "\n" { ("print", "") } else { ("write", end) };
        let name = format!("{verb}_vector_{sizes}{}", ctx.show(lanes.element));
        let array = lanes.array().unwrap_or_else(|| lanes.copied(at));
        items.call(at, name, array, |at, array| print_rows(at, array, &[], &end[rest.len()..]));
        print_text(at, rest.as_bytes());
    } else {
        print_number(at, at.body.operands(op)[0], end);
    }
    Ok(())
}

/// Prints the lanes whose positions start with `outer`, in brackets, and then `end`.
fn print_rows(at: &mut Build, array: Value, outer: &[Value], end: &str) {
    let shape = at.shape(array).0;
    print_text(at, b"( ");
    at.for_each(&[*shape.get(outer.len()).unwrap_or(&1)], |at, index| {
        if outer.len() + 1 < shape.len() {
            at.named(index[0], "row");
        }
        let zero = at.index(0);
        let is_later = at.test("slt", zero, index[0]);
        at.only_if(is_later, |at| print_text(at, b", "));
        let position = [outer, index].concat();
        if position.len() < shape.len() {
            return print_rows(at, array, &position, "");
        }
        let lane = at.read(array, &position[..shape.len()]);
        print_number(at, lane, "");
    });
    print_text(at, format!(" ){end}").as_bytes());
}

fn print_number(at: &mut Build, number: Value, end: &str) {
    let (ctx, ty) = (at.ctx, at.ty(number));
    let (format, argument) = if ctx.is_integer(ty) {
        let is_signed = |it: &Integer| it.signedness != Signedness::Unsigned && it.width > 1;
        let (sign, format, c_type) = match ctx.get(ty).is_some_and(is_signed) {
            true => (Sign::Signed, "%lld", "long long"),
            false => (Sign::Unsigned, "%llu", "unsigned long long"),
        };
        let is_plain = matches!(ty, Type::INDEX | Type::I1 | Type::I8 | Type::I16 | Type::I32);
        let wide = if is_plain { number } else { at.resized(number, Type::I64, sign) };
        (format, at.cast(wide, ctx.opaque(c_type)))
    } else {
        ("%g", at.convert(arith::EXTF, number, Type::F64))
    };
    printf(at, format!("{format}{end}").as_bytes(), &[argument]);
}

fn print_text(at: &mut Build, text: &[u8]) {
    /// The longest string that every C99 compiler takes is 4095 bytes, and each `%` is doubled.
    const PIECE: usize = 2000;
    let text = text.split(|&byte| byte == 0).next().unwrap_or_default();
    for piece in text.chunks(PIECE) {
        printf(at, &piece.split(|&byte| byte == b'%').collect::<Vec<_>>().join(&b"%%"[..]), &[]);
    }
}

fn printf(at: &mut Build, format: &[u8], arguments: &[Value]) {
    let ctx = at.ctx;
    let positions = (0..arguments.len()).map(|position| ctx.int_attr(position as i64, Type::INDEX));
    let args =
        ctx.array_attr([ctx.opaque_attr(&string_literal(format))].into_iter().chain(positions));
    at.call_opaque("printf", arguments).attr(key::ARGS, args).flag(key::PLAINC_SUPPORT).build();
}
