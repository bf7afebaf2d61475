//! The forms of `arith`, `math`, `scf`, `memref` and `ub`.

/// The next operand, whose type the op implies.
macro_rules! typed_operand {
    ($index:literal, $ty:expr) => {
        custom!(|parser, op| super::read_operand(parser, op, $ty), |writer, op| {
            writer.pieces(&[Operand($index)], op)
        })
    };
}

pub(super) mod arith;
pub(super) mod control;
pub(super) mod memory;

use plainc_ir::ops::UpstreamFamily;
use plainc_ir::types::DYNAMIC;
use plainc_ir::{Name, OpKind, Type, Value, key};

use super::Form;
use super::Piece::{self, *};
use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

pub(super) const COLON: Piece = Text(" : ");

pub(super) fn form(kind: OpKind, family: UpstreamFamily) -> Form {
    match family {
        UpstreamFamily::Arith(family) => arith::form(kind, family),
        UpstreamFamily::Control(family) => control::form(kind, family),
        UpstreamFamily::Memory(family) => memory::form(family),
    }
}

pub(super) fn read_operand(parser: &mut Parser, op: &mut Draft, ty: Type) -> Parse {
    let value = parser.value()?;
    parser.state_type(value, ty, op.loc);
    op.operands.push(value);
    Ok(())
}

/// Reads operands of type `index` between `brackets`, and says how many there were.
pub(super) fn read_indices(
    parser: &mut Parser,
    op: &mut Draft,
    brackets: [&str; 2],
) -> Parse<usize> {
    parser.expect(brackets[0])?;
    let values = parser.values()?;
    values.iter().for_each(|&value| parser.state_type(value, Type::INDEX, op.loc));
    op.operands.extend_from_slice(&values);
    parser.expect(brackets[1]).map(|()| values.len())
}

pub(super) fn write_indices(writer: &mut Writer, values: &[Value], brackets: [&str; 2]) {
    writer.text(brackets[0]);
    writer.values(values);
    writer.text(brackets[1]);
}

pub(super) const ROUND: [&str; 2] = ["(", ")"];
pub(super) const SQUARE: [&str; 2] = ["[", "]"];

/// Reads `(dimensions)[symbols]`, and says how many there were of each.
pub(super) fn read_inputs(parser: &mut Parser, op: &mut Draft) -> Parse<[usize; 2]> {
    let dimensions = read_indices(parser, op, ROUND)?;
    let symbols = if parser.peek() == b'[' { read_indices(parser, op, SQUARE)? } else { 0 };
    Ok([dimensions, symbols])
}

pub(super) fn write_inputs(writer: &mut Writer, op: &OpView, dimensions: usize) -> Written {
    let (dimensions, symbols) = op.operands.split_at_checked(dimensions)?;
    write_indices(writer, dimensions, ROUND);
    if !symbols.is_empty() {
        write_indices(writer, symbols, SQUARE);
    }
    Some(())
}

/// Reads a list of integers and operands into the attribute `key`, where an operand is dynamic.
/// Says how many operands there were.
pub(super) fn read_mixed(
    parser: &mut Parser,
    op: &mut Draft,
    key: Name,
    brackets: [&str; 2],
) -> Parse<usize> {
    let before = op.operands.len();
    parser.expect(brackets[0])?;
    let entries = parser.collect_until(brackets[1], |parser| {
        if parser.peek() != b'%' {
            return parser.integer();
        }
        read_operand(parser, op, Type::INDEX).map(|()| DYNAMIC)
    })?;
    op.attrs.set(key, parser.ctx.dense_array_attr(Type::I64, entries));
    Ok(op.operands.len() - before)
}

/// Writes what [`read_mixed`] reads, taking each dynamic entry from `operands`.
pub(super) fn write_mixed(
    writer: &mut Writer,
    entries: &[i64],
    operands: &mut impl Iterator<Item = Value>,
    brackets: [&str; 2],
) -> Written {
    writer.text(brackets[0]);
    for (position, &entry) in entries.iter().enumerate() {
        writer.text(if position > 0 { ", " } else { "" });
        match entry {
            DYNAMIC => writer.value(operands.next()?),
            _ => writer.display(format_args!("{entry}")),
        }
    }
    writer.text(brackets[1]);
    Some(())
}

/// Records how the operands are grouped, which only MLIR's reader of the generic form needs.
pub(super) fn set_segments(parser: &Parser, op: &mut Draft, sizes: &[usize]) {
    let sizes = parser.ctx.dense_array_attr(Type::I32, sizes.iter().map(|&size| size as i64));
    op.attrs.set(key::OPERAND_SEGMENT_SIZES, sizes);
}
