//! The forms of ops on numbers.

use plainc_ir::ops::{ArithFamily as F, FLOAT_PREDICATES, INT_PREDICATES, ROUNDING_MODES, arith};
use plainc_ir::types::builtin::{Tensor, Vector};
use plainc_ir::{AttrKind, Context, Name, OpKind, Type, key};

use super::COLON;
use crate::forms::Form;
use crate::forms::Piece::{self, *};
use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

pub(in crate::forms) const FASTMATH: Piece = custom!(
    |parser, op| read_flags(parser, op, "fastmath", key::FASTMATH),
    |writer, op| write_flags(writer, op, key::FASTMATH),
    key::FASTMATH
);
const OVERFLOW: Piece = custom!(
    |parser, op| read_flags(parser, op, "overflow", key::OVERFLOW_FLAGS),
    |writer, op| write_flags(writer, op, key::OVERFLOW_FLAGS),
    key::OVERFLOW_FLAGS
);
const ROUNDING: Piece = custom!(read_rounding, write_rounding, key::ROUNDING_MODE);
/// Later releases let a cast promise that its operand is not negative, which changes no defined result.
const NOT_NEGATIVE: Piece = custom!(
    |parser, op| {
        if parser.eat_word("nneg") {
            op.attrs.set(parser.ctx.name("nonNeg"), parser.ctx.unit_attr());
        }
        Ok(())
    },
    |_, _| Some(())
);
const TRUTH: Piece = Infers(|ctx, _, ty| Some(truth_type(ctx, ty)));

/// The one type that all the operands have.
pub(in crate::forms) const SHARED_TYPE: Piece =
    custom!(|parser, op| read_shared_type(parser, op, 0), |writer, op| writer
        .pieces(&[TypeOf(0)], op));

#[rustfmt::skip]
pub(super) fn form(kind: OpKind, family: F) -> Form {
    match family {
        F::Constant => &[
            Attributes, Text(" "), Attr(key::VALUE), custom!(result_of_value, |_, _| Some(())),
        ],
        F::Poison => &[
            Attributes,
            Maybe(crate::forms::Present::Attr(key::VALUE), &[Text(" <"), Attr(key::VALUE), Text(">")]),
            COLON, ResultType,
        ],
        F::Int(_) => &[
            OperandsFrom(0), OVERFLOW, Flag("exact", key::IS_EXACT), Attributes, COLON, SHARED_TYPE,
            GivesTypeOf(0),
        ],
        F::Float(_) => &[
            OperandsFrom(0), ROUNDING, FASTMATH, Attributes, COLON, SHARED_TYPE, GivesTypeOf(0),
        ],
        F::Classify(_) => &[Operand(0), FASTMATH, Attributes, COLON, TypeOf(0), TRUTH],
        F::Convert(_) if kind == arith::TRUNCI => &[
            Operand(0), OVERFLOW, Attributes, COLON, TypeOf(0), Text(" to "), ResultType,
        ],
        F::Convert(_) | F::Scale(_) => &[
            OperandsFrom(0), NOT_NEGATIVE, ROUNDING, FASTMATH, Attributes, COLON, TypesFrom(0),
            Text(" to "), ResultType,
        ],
        F::CompareInt => &[
            Choice(key::PREDICATE, &INT_PREDICATES), Text(", "), FirstOperands(2), Attributes,
            COLON, SHARED_TYPE, TRUTH,
        ],
        F::CompareFloat => &[
            Choice(key::PREDICATE, &FLOAT_PREDICATES), Text(", "), FirstOperands(2), FASTMATH,
            Attributes, COLON, SHARED_TYPE, TRUTH,
        ],
        F::Select => &[
            FirstOperands(3), Attributes, COLON, custom!(read_select_types, write_select_types),
            GivesTypeOf(1),
        ],
        F::AddCarry => &[
            FirstOperands(2), Attributes, COLON, SHARED_TYPE, GivesTypeOf(0), Text(", "),
            custom!(|parser, op| parser.pieces(&[ResultType], op), write_second_result),
        ],
        F::MulFull(_) | F::SinCos => &[
            OperandsFrom(0), FASTMATH, Attributes, COLON, SHARED_TYPE, GivesTypeOf(0), GivesTypeOf(0),
        ],
        F::Clamp => &[
            Operand(0), Text(" to ["), Operand(1), Text(", "), Operand(2), Text("]"), FASTMATH,
            Attributes, COLON, SHARED_TYPE, GivesTypeOf(0),
        ],
        F::PowInt => &[FirstOperands(2), FASTMATH, Attributes, COLON, TypesFrom(0), GivesTypeOf(0)],
    }
}

fn result_of_value(parser: &mut Parser, op: &mut Draft) -> Parse {
    match op.attrs.get(key::VALUE).and_then(|value| parser.ctx.attr_type(value)) {
        Some(ty) => op.results.push(ty),
        None => return op.error("needs a number or dense elements"),
    }
    Ok(())
}

/// `i1`, in the shape of `ty`.
fn truth_type(ctx: &Context, ty: Type) -> Type {
    if let Some(Vector { shape, .. }) = ctx.get(ty) {
        ctx.intern(Vector { shape: shape.clone(), element: Type::I1 })
    } else if let Some(Tensor { shape, encoding, .. }) = ctx.get(ty) {
        ctx.intern(Tensor { shape: shape.clone(), element: Type::I1, encoding: *encoding })
    } else {
        Type::I1
    }
}

/// Reads the type of the operands from `first` on.
fn read_shared_type(parser: &mut Parser, op: &mut Draft, first: usize) -> Parse {
    let Some(&[value, ref others @ ..]) = op.operands.get(first..) else {
        return op.error("has too few operands");
    };
    let ty = parser.type_of(value)?;
    others.iter().for_each(|&other| parser.state_type(other, ty, op.loc));
    Ok(())
}

/// Reads `word<flags>`, if it is next, as the attribute `#arith.word<flags>`.
fn read_flags(parser: &mut Parser, op: &mut Draft, word: &str, key: Name) -> Parse {
    if parser.eat_word(word) {
        parser.expect("<")?;
        let flags = parser.collect_until(">", |parser| match parser.word() {
            Some(flag) => Ok(flag),
            None => parser.expected("a flag"),
        })?;
        let text = format!("#arith.{word}<{}>", flags.join(", "));
        op.attrs.set(key, parser.ctx.attr(AttrKind::Foreign(text.into())));
    }
    Ok(())
}

fn write_flags(writer: &mut Writer, op: &OpView, key: Name) -> Written {
    if let Some(flags) = op.attr(key) {
        let AttrKind::Foreign(text) = writer.ctx.attr_kind(flags) else { return None };
        writer.word(text.strip_prefix("#arith.")?);
    }
    Some(())
}

fn read_rounding(parser: &mut Parser, op: &mut Draft) -> Parse {
    if let Some(mode) = ROUNDING_MODES.iter().position(|word| parser.eat_word(word)) {
        op.attrs.set(key::ROUNDING_MODE, parser.ctx.int_attr(mode as i64, Type::I32));
    }
    Ok(())
}

fn write_rounding(writer: &mut Writer, op: &OpView) -> Written {
    if let Some(mode) = op.attr(key::ROUNDING_MODE) {
        writer.word(ROUNDING_MODES.get(writer.ctx.as_int(mode)? as usize)?);
    }
    Some(())
}

/// The condition's type comes first if it is not `i1`.
fn read_select_types(parser: &mut Parser, op: &mut Draft) -> Parse {
    let (loc, first) = (parser.loc(), parser.ty()?);
    if parser.eat(",") {
        parser.state_type(op.operands[0], first, loc);
        return read_shared_type(parser, op, 1);
    }
    for (&operand, ty) in op.operands.iter().zip([Type::I1, first, first]) {
        parser.state_type(operand, ty, loc);
    }
    Ok(())
}

fn write_select_types(writer: &mut Writer, op: &OpView) -> Written {
    let is_plain = writer.type_of(op.operand(0)?) == Type::I1;
    writer.types_of(op.operands.get(usize::from(is_plain)..2)?);
    Some(())
}

fn write_second_result(writer: &mut Writer, op: &OpView) -> Written {
    writer.ty(*op.results.get(1)?);
    Some(())
}
