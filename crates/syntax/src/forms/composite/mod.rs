//! The forms of `affine`, `vector`, `index`, `complex` and `llvm`.

mod affine;
mod numbers;

use plainc_ir::ops::{CompositeFamily, enum_case};
use plainc_ir::{AttrKind, Name, OpKind, Type, Value};

use super::Form;
use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

pub(super) fn form(kind: OpKind, family: CompositeFamily) -> Form {
    match family {
        CompositeFamily::Affine(family) => affine::form(kind, family),
        CompositeFamily::Index(family) => numbers::index(kind, family),
        CompositeFamily::Llvm => numbers::llvm(kind),
    }
}

/// Reads one word as the attribute `key`, whose text is `opening`, the word and `>`.
fn read_case(parser: &mut Parser, op: &mut Draft, key: Name, opening: &str) -> Parse {
    let Some(word) = parser.word() else { return parser.expected("a keyword") };
    op.attrs.set(key, parser.ctx.attr(AttrKind::Foreign(format!("{opening}{word}>").into())));
    Ok(())
}

fn write_case(writer: &mut Writer, op: &OpView, key: Name) -> Written {
    let word = enum_case(writer.ctx, op.attr(key)?)?;
    writer.text(word);
    Some(())
}

/// Reads any number of operands of type `index`.
fn read_bare_indices(parser: &mut Parser, op: &mut Draft) -> Parse {
    let values = parser.values()?;
    values.iter().for_each(|&value| parser.state_type(value, Type::INDEX, op.loc));
    op.operands.extend_from_slice(&values);
    Ok(())
}

/// The type of operand `index`, which the text has stated.
fn operand_type(parser: &mut Parser, op: &Draft, index: usize) -> Type {
    op.operands.get(index).map_or(Type::NONE, |&value: &Value| parser.body().ty(value))
}
