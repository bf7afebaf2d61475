//! The forms of `builtin`, `func` and `cf`.

use plainc_ir::Visibility::Public;
use plainc_ir::ops::CoreFamily;
use plainc_ir::{Type, key};

use super::Piece::*;
use super::{Form, Present};
use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

/// `%a, %b : type, type`, or nothing.
pub(super) const TYPED_OPERANDS: super::Piece =
    Maybe(Present::Operand(0), &[OperandsFrom(0), Text(" : "), TypesFrom(0)]);
/// `a = 1, b = 2` with no braces, as LLVM 24 writes the attributes of a call's arguments.
const BARE_PROPERTIES: super::Piece = custom!(read_bare_properties, |_, _| Some(()));
pub(super) const RETURN: Form = &[Attributes, Text(" "), TYPED_OPERANDS];
pub(super) const BRANCH: Form = &[Edge(0), Attributes];

#[rustfmt::skip]
pub(super) const CALL: Form = &[
    Symbol(key::CALLEE), Text("("), OperandsFrom(0), Text(")"), BARE_PROPERTIES, Attributes,
    Text(" : "), Signature(0),
];

#[rustfmt::skip]
pub(super) const COND_BRANCH: Form = &[
    Operand(0), custom!(read_weights, write_weights, key::BRANCH_WEIGHTS),
    Text(", "), Edge(0), Text(", "), Edge(1), Attributes,
];

#[rustfmt::skip]
pub(super) fn form(family: CoreFamily) -> Form {
    match family {
        CoreFamily::Module => &[
            Maybe(Present::Attr(key::SYM_NAME), &[SymbolName]), Properties(&[]),
            // LLVM 22's form has no place for a visibility.
            custom!(|_, _| Ok(()), |_, op| (op.item?.visibility == Public).then_some(())),
            AttributesAfterKeyword, Items,
        ],
        CoreFamily::Func => super::function::FUNCTION,
        CoreFamily::Call => CALL,
        CoreFamily::CallIndirect => &[
            Operand(0), Text("("), OperandsFrom(1), Text(")"), BARE_PROPERTIES, Attributes,
            Text(" : "), Signature(1),
        ],
        CoreFamily::FunctionAddress => &[
            Attributes, Text(" "), Symbol(key::VALUE), Text(" : "), ResultType,
        ],
        CoreFamily::Return => RETURN,
        CoreFamily::Branch => BRANCH,
        CoreFamily::CondBranch => COND_BRANCH,
        CoreFamily::Switch => &[
            Operand(0), Text(" : "), TypeOf(0), Text(", [ default: "), Edge(0),
            custom!(read_cases, write_cases, key::CASE_VALUES),
            Text(" ]"), Attributes,
        ],
        CoreFamily::Assert => &[Operand(0), Text(", "), String(key::MSG), Attributes],
        CoreFamily::UnrealizedCast => &[TYPED_OPERANDS, Text(" to "), ResultTypes, Attributes],
    }
}

fn read_bare_properties(parser: &mut Parser, op: &mut Draft) -> Parse {
    while let Some(word) = parser.word() {
        let value = if parser.eat("=") { parser.attr()? } else { parser.ctx.unit_attr() };
        op.attrs.set(parser.ctx.name(word), value);
        parser.eat(",");
    }
    Ok(())
}

fn read_weights(parser: &mut Parser, op: &mut Draft) -> Parse {
    if parser.eat_word("weights") {
        parser.literal("([")?;
        let weights = parser.collect_until("]", |parser| Ok((parser.integer()? as i32).into()))?;
        op.attrs.set(key::BRANCH_WEIGHTS, parser.ctx.dense_array_attr(Type::I32, weights));
        parser.expect(")")?;
    }
    Ok(())
}

fn write_weights(writer: &mut Writer, op: &OpView) -> Written {
    if let Some(weights) = op.attr(key::BRANCH_WEIGHTS) {
        let weights = writer.ctx.as_ints(weights)?;
        writer.display(format_args!(" weights({weights:?})"));
    }
    Some(())
}

fn read_cases(parser: &mut Parser, op: &mut Draft) -> Parse {
    let (ctx, ty) = (parser.ctx, parser.body().ty(op.operands[0]));
    let size = ctx.byte_size(ty);
    let Some(size) = size else { return op.error("needs an integer of at most 64 bits") };
    let mut bytes = Vec::new();
    while parser.eat(",") {
        let value = ctx.wrap_int(parser.integer()?, ty);
        bytes.extend_from_slice(&value.to_le_bytes()[..size]);
        parser.expect(":")?;
        op.edges.push(parser.edge()?);
    }
    if !bytes.is_empty() {
        let values = ctx.vector(op.edges.len() as i64 - 1, ty);
        op.attrs.set(key::CASE_VALUES, ctx.dense_attr(values, bytes));
    }
    Ok(())
}

fn write_cases(writer: &mut Writer, op: &OpView) -> Written {
    let values = op.attr(key::CASE_VALUES).map_or(Some(vec![]), |it| writer.ctx.as_ints(it))?;
    let is_wide = writer.type_of(op.operand(0)?) == Type::U64;
    for (&value, edge) in values.iter().zip(op.edges.get(1..)?) {
        match is_wide {
            true => writer.display(format_args!(", {}: ", value as u64)),
            false => writer.display(format_args!(", {value}: ")),
        }
        writer.edge(edge);
    }
    Some(())
}
