//! The forms of the `vector` ops that touch memory.

use plainc_ir::ops::Access;
use plainc_ir::types::builtin::{Tensor, Vector};
use plainc_ir::{AffineExpr, AffineMap, Attr, AttrKind, Context, Type, key};

use super::operand_type;
use crate::forms::Form;
use crate::forms::Piece::{self, *};
use crate::forms::upstream::{COLON, SQUARE, read_indices, set_segments, write_indices};
use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

const OPERANDS: Piece = custom!(read_operands, write_operands, key::OPERAND_SEGMENT_SIZES);
const TRAILING_TYPES: Piece = custom!(read_trailing_types, write_trailing_types);
const TRANSFER_ATTRIBUTES: Piece = custom!(
    |parser, op| parser.pieces(&[Attributes], op),
    write_transfer_attributes,
    key::IN_BOUNDS,
    key::PERMUTATION_MAP
);
const TRANSFER_DEFAULTS: Piece = custom!(complete_transfer, |_, _| Some(()));
const COMMA: Piece = Text(", ");

#[rustfmt::skip]
pub(super) fn form(access: Access) -> Form {
    match access {
        Access::Load => &[OPERANDS, Attributes, COLON, TypeOf(0), COMMA, ResultType],
        Access::Store => &[OPERANDS, Attributes, COLON, TypeOf(1), COMMA, TypeOf(0)],
        Access::MaskedLoad | Access::ExpandLoad | Access::Gather => &[
            OPERANDS, Attributes, COLON, TypeOf(0), COMMA, TRAILING_TYPES, Text(" into "), ResultType,
        ],
        Access::MaskedStore | Access::CompressStore | Access::Scatter => &[
            OPERANDS, Attributes, COLON, TypeOf(0), COMMA, TRAILING_TYPES,
            crate::forms::upstream::control::RESULTS,
        ],
        Access::TransferRead => &[
            OPERANDS, TRANSFER_ATTRIBUTES, COLON, TypeOf(0), COMMA, ResultType, TRANSFER_DEFAULTS,
        ],
        Access::TransferWrite => &[
            OPERANDS, TRANSFER_ATTRIBUTES, COLON, TypeOf(0), COMMA, TypeOf(1), TRANSFER_DEFAULTS,
        ],
    }
}

fn read_operands(parser: &mut Parser, op: &mut Draft) -> Parse {
    let access = Access::of(op.kind).unwrap_or(Access::Load);
    parser.pieces(if access.base() == 0 { &[Operand(0)] } else { &[FirstOperands(2)] }, op)?;
    let indices = read_indices(parser, op, SQUARE)?;
    let before = op.operands.len();
    if matches!(access, Access::Gather | Access::Scatter) {
        parser.expect("[")?;
        op.operands.push(parser.value()?);
        parser.expect("]")?;
    }
    if parser.eat(",") {
        op.operands.extend(parser.values()?);
    }
    let masks = (op.operands.len() - before).checked_sub(access.trailing());
    match (access, masks) {
        (Access::TransferRead, Some(masks)) => set_segments(parser, op, &[1, indices, 1, masks]),
        (Access::TransferWrite, Some(masks)) => set_segments(parser, op, &[1, 1, indices, masks]),
        (_, Some(0)) => {}
        _ => {
            return op
                .error(format_args!("needs {} operands after its indices", access.trailing()));
        }
    }
    Ok(())
}

fn write_operands(writer: &mut Writer, op: &OpView) -> Written {
    let (access, mut operands) = (Access::of(op.kind)?, op.operands);
    let rank = writer.ctx.shape(writer.type_of(op.operand(access.base())?))?.0.len();
    writer.values(operands.split_off(..=access.base())?);
    write_indices(writer, operands.split_off(..rank)?, SQUARE);
    if matches!(access, Access::Gather | Access::Scatter) {
        write_indices(writer, operands.split_off(..1)?, [" [", "]"]);
    }
    writer.text(if operands.is_empty() { "" } else { ", " });
    writer.values(operands);
    Some(())
}

fn read_trailing_types(parser: &mut Parser, op: &mut Draft) -> Parse {
    let trailing = Access::of(op.kind).map_or(0, Access::trailing);
    parser.types_of(&op.operands[op.operands.len().saturating_sub(trailing)..])
}

fn write_trailing_types(writer: &mut Writer, op: &OpView) -> Written {
    let first = op.operands.len().checked_sub(Access::of(op.kind)?.trailing())?;
    writer.types_of(&op.operands[first..]);
    Some(())
}

/// The map of a transfer that states none: the vector runs along the last dimensions of `base`.
fn minor_identity(ctx: &Context, base: Type, vector: Type) -> Option<Attr> {
    let ((shape, stored), (lanes, _)) = (ctx.shape(base)?, ctx.shape(vector)?);
    let transferred =
        lanes.len().checked_sub(ctx.get::<Vector>(stored).map_or(0, |it| it.shape.len()))?;
    let dims = shape.len() as u32;
    let results = match dims.checked_sub(transferred as u32) {
        Some(first) => (first..dims).map(AffineExpr::Dim).collect(),
        None if lanes == [1] => vec![AffineExpr::Constant(0)],
        None => return None,
    };
    Some(ctx.attr(AttrKind::AffineMap(AffineMap { dims, symbols: 0, results })))
}

fn complete_transfer(parser: &mut Parser, op: &mut Draft) -> Parse {
    let (ctx, first) = (parser.ctx, operand_type(parser, op, 0));
    let (base, vector) = match op.results.first() {
        Some(&read) => (first, read),
        None => (operand_type(parser, op, 1), first),
    };
    if op.results.is_empty() && ctx.is::<Tensor>(base) {
        op.results.push(base);
    }
    let Some(map) =
        op.attrs.get(key::PERMUTATION_MAP).or_else(|| minor_identity(ctx, base, vector))
    else {
        return op
            .error("expected a custom permutation_map when rank(source) != rank(destination)");
    };
    op.attrs.set(key::PERMUTATION_MAP, map);
    if op.attrs.get(key::IN_BOUNDS).is_none() {
        let count = AffineMap::of(ctx, map).map_or(0, |map| map.results.len());
        op.attrs.set(key::IN_BOUNDS, ctx.array_attr(vec![ctx.int_attr(0, Type::I1); count]));
    }
    Ok(())
}

/// Leaves out what [`complete_transfer`] would fill in.
fn write_transfer_attributes(writer: &mut Writer, op: &OpView) -> Written {
    let (ctx, access) = (writer.ctx, Access::of(op.kind)?);
    let vector =
        if access.writes() { writer.type_of(op.operand(0)?) } else { *op.results.first()? };
    let usual_map = minor_identity(ctx, writer.type_of(op.operand(access.base())?), vector);
    let is_stated = |&(key, value): &(_, Attr)| match key {
        key::OPERAND_SEGMENT_SIZES => false,
        key::PERMUTATION_MAP => Some(value) != usual_map,
        key::IN_BOUNDS => ctx.as_ints(value).is_none_or(|flags| flags.contains(&1)),
        _ => true,
    };
    let mut stated: Vec<_> = op.attrs.iter().copied().filter(is_stated).collect();
    stated.sort_by_key(|entry| ctx.text(entry.0));
    if !stated.is_empty() {
        writer.text(" ");
        writer.dictionary(&stated);
    }
    Some(())
}
