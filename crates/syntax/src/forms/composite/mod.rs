//! The forms of `affine`, `vector`, `index`, `complex` and `llvm`.

mod affine;
mod numbers;
mod transfers;
mod vector;

use plainc_ir::ops::{CompositeFamily, enum_case};
use plainc_ir::{Attr, AttrKind, Context, Name, OpKind, Type};

use super::Form;
use super::Piece::{Attributes, Operand, ResultType, Text, TypeOf};
use super::upstream::COLON;
use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

const CAST: Form = &[Operand(0), Attributes, COLON, TypeOf(0), Text(" to "), ResultType];

pub(super) fn form(kind: OpKind, family: CompositeFamily) -> Form {
    match family {
        CompositeFamily::Affine(family) => affine::form(kind, family),
        CompositeFamily::Vector(family) => vector::form(kind, family),
        CompositeFamily::Complex(family) => numbers::complex(family),
        CompositeFamily::Index(family) => numbers::index(kind, family),
        CompositeFamily::Llvm => numbers::llvm(kind),
    }
}

/// The case `word` of the enumeration whose attributes start with `opening`.
fn case_attr(ctx: &Context, opening: &str, word: &str) -> Attr {
    ctx.attr(AttrKind::Foreign(format!("{opening}{word}>").into()))
}

/// Reads one word, as the attribute `key`.
fn read_case(parser: &mut Parser, op: &mut Draft, key: Name, opening: &str) -> Parse {
    let Some(word) = parser.word() else { return parser.expected("a keyword") };
    op.attrs.set(key, case_attr(parser.ctx, opening, word));
    Ok(())
}

fn write_case(writer: &mut Writer, op: &OpView, key: Name) -> Written {
    let word = enum_case(writer.ctx, op.attr(key)?)?;
    writer.text(word);
    Some(())
}

/// The type of operand `index`, which the text has stated.
fn operand_type(parser: &mut Parser, op: &Draft, index: usize) -> Type {
    op.operands.get(index).map_or(Type::NONE, |&value| parser.body().ty(value))
}
