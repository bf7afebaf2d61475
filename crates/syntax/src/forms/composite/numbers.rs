//! The forms of the dialects of single numbers.

use plainc_ir::ops::{IndexFamily, index, llvm};
use plainc_ir::{OpKind, Type, key};

use super::{read_bare_indices, read_case, write_case};
use crate::forms::Form;
use crate::forms::Piece::{self, *};
use crate::forms::upstream::COLON;
use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

pub(super) const INDICES: Piece =
    custom!(read_bare_indices, |writer, op| writer.pieces(&[OperandsFrom(0)], op));
const PREDICATE: Piece = custom!(
    |parser, op| read_case(parser, op, key::PRED, "#index<cmp_predicate "),
    |writer, op| write_case(writer, op, key::PRED),
    key::PRED
);

#[rustfmt::skip]
pub(super) fn index(kind: OpKind, family: IndexFamily) -> Form {
    match family {
        IndexFamily::Binary(_) => &[INDICES, Attributes, Gives(Type::INDEX)],
        IndexFamily::Cast(_) => &[Operand(0), Attributes, COLON, TypeOf(0), Text(" to "), ResultType],
        IndexFamily::Compare => &[PREDICATE, Text("("), INDICES, Text(")"), Attributes, Gives(Type::I1)],
        IndexFamily::Constant if kind == index::CONSTANT => &[
            Attributes, Text(" "), custom!(read_index, write_index, key::VALUE), Gives(Type::INDEX),
        ],
        IndexFamily::Constant => &[Attributes, Text(" "), Attr(key::VALUE), Gives(Type::I1)],
        IndexFamily::SizeOf => &[Attributes, Gives(Type::INDEX)],
    }
}

pub(super) fn llvm(kind: OpKind) -> Form {
    match kind {
        llvm::CONSTANT => &[Text("("), Attr(key::VALUE), Text(")"), Attributes, COLON, ResultType],
        _ => &[Attributes, COLON, ResultType],
    }
}

fn read_index(parser: &mut Parser, op: &mut Draft) -> Parse {
    parser.attr_of_type(Type::INDEX).map(|value| op.attrs.set(key::VALUE, value))
}

fn write_index(writer: &mut Writer, op: &OpView) -> Written {
    let value = writer.ctx.as_int(op.attr(key::VALUE)?)?;
    writer.display(format_args!("{value}"));
    Some(())
}
