//! The forms of the dialects of single numbers.

use plainc_ir::ops::{ComplexFamily, IndexFamily, index, llvm};
use plainc_ir::types::builtin::Complex;
use plainc_ir::{OpKind, Type, key};

use super::{CAST, read_case, write_case};
use crate::forms::Form;
use crate::forms::Piece::{self, *};
use crate::forms::upstream::COLON;
use crate::forms::upstream::arith::{FASTMATH, SHARED_TYPE};
use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

const PREDICATE: Piece = custom!(
    |parser, op| read_case(parser, op, key::PRED, "#index<cmp_predicate "),
    |writer, op| write_case(writer, op, key::PRED),
    key::PRED
);

#[rustfmt::skip]
pub(super) fn index(kind: OpKind, family: IndexFamily) -> Form {
    match family {
        IndexFamily::Binary(_) => &[FirstOperands(2), Attributes, Gives(Type::INDEX)],
        IndexFamily::Cast(_) => CAST,
        IndexFamily::Compare => &[PREDICATE, Text("("), FirstOperands(2), Text(")"), Attributes, Gives(Type::I1)],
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

#[rustfmt::skip]
pub(super) fn complex(family: ComplexFamily) -> Form {
    use ComplexFamily as F;
    match family {
        F::Constant => &[Attr(key::VALUE), Attributes, COLON, ResultType],
        F::Create => &[FirstOperands(2), Attributes, COLON, ResultType],
        F::Unary | F::Binary => &[OperandsFrom(0), FASTMATH, Attributes, COLON, SHARED_TYPE, GivesTypeOf(0)],
        F::Real => &[
            Operand(0), FASTMATH, Attributes, COLON, TypeOf(0),
            Infers(|ctx, _, ty| Some(ctx.get::<Complex>(ty)?.0)),
        ],
        F::Compare => &[FirstOperands(2), Attributes, COLON, SHARED_TYPE, Gives(Type::I1)],
        F::PowInt => &[FirstOperands(2), FASTMATH, Attributes, COLON, TypesFrom(0), GivesTypeOf(0)],
        F::Bitcast => CAST,
    }
}
