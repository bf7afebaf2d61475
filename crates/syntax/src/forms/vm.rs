//! The forms of IREE's VM dialect.

use plainc_ir::ops::vm::{CheckKind, Slot, VmFamily as F};
use plainc_ir::types::builtin::Tuple;
use plainc_ir::{Body, Context, Family, OpKind, Scalar, Type, key};

use super::Piece::{self, *};
use super::{Form, Present, core, function};
use crate::parser::{Draft, Parser};
use crate::printer::{Entry, OpView, Writer, Written};
use crate::scanner::Parse;

const COLON: Piece = Text(" : ");
const COMMA: Piece = Text(", ");
const ARROW: Piece = Text(" -> ");
const IMMUTABLE: Piece = Flag("immutable", key::IS_IMMUTABLE);
const MESSAGE: Piece = Maybe(Present::Attr(key::MESSAGE), &[COMMA, String(key::MESSAGE)]);
/// The result that the op's row of the table fixes.
const ROW_RESULT: Piece = Infers(row_result);

#[rustfmt::skip]
pub(super) fn form(family: F) -> Form {
    match family {
        F::Module => &[Visibility, SymbolName, Properties(&[key::VERSION]), AttributesAfterKeyword, Items],
        F::ModuleTerminator => &[Attributes],
        F::Func => function::FUNCTION,
        F::Export => &[
            Symbol(key::FUNCTION_REF), custom!(read_export_name, write_export_name, key::EXPORT_NAME),
            AttributesAfterKeyword,
        ],
        F::Import => &[Visibility, Flag("optional", key::IS_OPTIONAL), SymbolName, function::SIGNATURE_AND_BODY],
        F::Initializer => &[AttributesAfterKeyword, custom!(read_initializer, write_initializer, key::FUNCTION_TYPE)],
        F::Global(_) => &[
            Visibility, Flag("mutable", key::IS_MUTABLE), SymbolName, Properties(&[key::ORDINAL]), Attributes,
            custom!(read_type_or_value, write_type_or_value, key::TYPE, key::INITIAL_VALUE),
        ],
        F::Rodata => &[
            Visibility, SymbolName, Properties(&[key::ALIGNMENT, key::ORDINAL, key::MIME_TYPE]), Attributes,
            Text(" "), Attr(key::VALUE),
        ],
        F::GlobalAddress | F::GlobalLoad(_) => &[IMMUTABLE, Symbol(key::GLOBAL), Attributes, COLON, ResultType],
        F::GlobalStore(_) => &[Operand(0), COMMA, Symbol(key::GLOBAL), Attributes, COLON, TypeOf(0)],
        F::GlobalLoadIndirect(_) => &[IMMUTABLE, Operand(0), Attributes, COLON, TypeOf(0), ARROW, ResultType],
        F::GlobalStoreIndirect(_) => &[FirstOperands(2), Attributes, COLON, TypeOf(0), ARROW, TypeOf(1)],
        F::Constant(_) => &[ROW_RESULT, custom!(read_constant, write_constant, key::VALUE), Attributes],
        F::Zero(_) => &[Attributes, ROW_RESULT],
        F::NullRef => &[COLON, ResultType, Attributes],
        F::RodataRef => &[Symbol(key::RODATA), Attributes, COLON, ResultType],
        F::RodataInline => &[
            Maybe(Present::Attr(key::NAME), &[String(key::NAME)]), Properties(&[key::ALIGNMENT, key::MIME_TYPE]),
            Attributes, COLON, ResultType, Text(" = "), Attr(key::VALUE),
        ],
        F::RodataTable => &[
            TypeAttr(key::TABLE_TYPE),
            Properties(&[key::TABLE_NAME, key::DATA_NAME, key::ALIGNMENT, key::DATA_ALIGNMENT, key::MIME_TYPE]),
            Attributes, COLON, ResultTypes, Text(" = "), Attr(key::DATA_ARRAY),
        ],
        F::DiscardRefs => &[core::TYPED_OPERANDS, Attributes],
        F::AssignRef | F::RefCast | F::BufferClone | F::BufferLength | F::BufferHash => CONVERSION,
        F::RefEqual(_) | F::RefNonNull => &[OperandsFrom(0), Attributes, COLON, TypeOf(0), Gives(Type::I32)],
        F::BufferAlloc | F::Select(_) => &[OperandsFrom(0), Attributes, COLON, ResultType],
        F::BufferCopy => &[FirstOperands(5), Attributes, COLON, TypeOf(0), ARROW, TypeOf(2)],
        F::BufferCompare => &[FirstOperands(5), Attributes, COLON, TypeOf(0), COMMA, TypeOf(2), Gives(Type::I32)],
        F::BufferFill(_) => &[FirstOperands(4), Attributes, COLON, TypeOf(3), ARROW, TypeOf(0)],
        F::BufferLoad(_) => &[
            Operand(0), Text("["), Operand(1), Text("]"), Attributes, COLON, TypeOf(0), ARROW, ResultType,
        ],
        F::BufferStore(_) => &[
            Operand(2), COMMA, Operand(0), Text("["), Operand(1), Text("]"), Attributes, COLON, TypeOf(2),
            ARROW, TypeOf(0),
        ],
        F::ListAlloc | F::ListSize | F::ListGet(_) => &[OperandsFrom(0), Attributes, COLON, Signature(0)],
        F::ListReserve | F::ListResize | F::ListSet(_) => &[
            OperandsFrom(0), Attributes, Text(" : ("), TypesFrom(0), Text(")"),
        ],
        F::Switch(_) => &[
            Operand(0), Text("["), OperandsFrom(2), Text("] else "), Operand(1), Attributes, COLON, ResultType,
        ],
        F::Scalar(operation, ..) if is_conversion(operation) => CONVERSION,
        F::Scalar(..) => &[OperandsFrom(0), Attributes, COLON, TypeOf(0), ROW_RESULT],
        F::Barrier => &[Attributes, Text(" "), core::TYPED_OPERANDS, custom!(mirror_operands, |_, _| Some(()))],
        F::Branch | F::Yield | F::Break => core::BRANCH,
        F::CondBranch => core::COND_BRANCH,
        F::CondBreak => &[Operand(0), COMMA, Edge(0), Attributes],
        F::BranchTable => &[
            Operand(0), Text(" { default: "), Edge(0), custom!(read_table, write_table), Text(" }"), Attributes,
        ],
        F::Call => core::CALL,
        F::CallVariadic => &[
            Symbol(key::CALLEE), custom!(read_variadic, write_variadic, key::SEGMENT_SIZES, key::SEGMENT_TYPES),
        ],
        F::CallYieldable | F::CallVariadicYieldable => &[
            Symbol(key::CALLEE), Text("("), OperandsFrom(0), Text(")"),
            Properties(&[key::SEGMENT_SIZES, key::SEGMENT_TYPES]), Attributes, Text(" : ("), TypesFrom(0),
            Text(") -> "), custom!(read_resumption, write_resumption, key::RESULT_TYPES),
        ],
        F::Return => core::RETURN,
        F::Fail => &[Operand(0), MESSAGE, Attributes],
        F::CondFail => &[OperandsFrom(0), custom!(default_status, |_, _| Some(())), MESSAGE, Attributes],
        F::Check(CheckKind::NonZero) => &[Operand(0), MESSAGE, Attributes, COLON, TypeOf(0)],
        F::Check(_) => &[FirstOperands(2), MESSAGE, Attributes, COLON, TypeOf(0)],
        F::ImportResolved => &[Symbol(key::IMPORT), Attributes, COLON, ResultType],
        F::Trace => &[String(key::EVENT_NAME), Text("("), OperandsFrom(0), Text(")"), Attributes, COLON, TypesFrom(0)],
        F::Print => &[String(key::MESSAGE), Text("("), OperandsFrom(0), Text(")"), Attributes, COLON, TypesFrom(0)],
    }
}

const CONVERSION: Form = &[OperandsFrom(0), Attributes, COLON, TypeOf(0), ARROW, ResultType];

fn is_conversion(operation: Scalar) -> bool {
    use Scalar::*;
    matches!(operation, Extend(..) | FloatResize | IntToFloat(_) | VmFloatToInt(_) | Bitcast)
}

fn row_result(_: &Context, kind: OpKind, _: Type) -> Option<Type> {
    match kind.family() {
        Family::Vm(F::Constant(ty) | F::Zero(ty) | F::Scalar(_, _, ty)) => Some(ty),
        _ => None,
    }
}

fn read_export_name(parser: &mut Parser, op: &mut Draft) -> Parse {
    if parser.eat_word("as") {
        return parser.pieces(&[Text("("), String(key::EXPORT_NAME), Text(")")], op);
    }
    let ctx = parser.ctx;
    let function = op.attrs.get(key::FUNCTION_REF).and_then(|it| ctx.as_symbol(it));
    op.attrs.set(key::EXPORT_NAME, ctx.string_attr(function.map_or("", |it| ctx.text(it))));
    Ok(())
}

fn write_export_name(writer: &mut Writer, op: &OpView) -> Written {
    let ctx = writer.ctx;
    let function = ctx.text(ctx.as_symbol(op.attr(key::FUNCTION_REF)?)?);
    match ctx.as_bytes(op.attr(key::EXPORT_NAME)?)? == function.as_bytes() {
        true => Some(()),
        false => writer.pieces(&[Text(" as("), String(key::EXPORT_NAME), Text(")")], op),
    }
}

fn read_initializer(parser: &mut Parser, op: &mut Draft) -> Parse {
    op.attrs.set(key::FUNCTION_TYPE, parser.ctx.type_attr(parser.ctx.function([], [])));
    op.content = parser.function_body(op.kind, &[])?;
    Ok(())
}

fn write_initializer(writer: &mut Writer, op: &OpView) -> Written {
    op.item?.body().map(|_| writer.region(Body::ROOT, Entry::Implied, None))
}

/// `: type`, `= value : type`, or both.
fn read_type_or_value(parser: &mut Parser, op: &mut Draft) -> Parse {
    let ctx = parser.ctx;
    let stated = parser.eat(":").then(|| parser.ty()).transpose()?;
    let of_row = match op.kind.family() {
        Family::Vm(F::Global(Slot::Number(ty))) => ty,
        _ => Type::NONE,
    };
    let value =
        parser.eat("=").then(|| parser.attr_of_type(stated.unwrap_or(of_row))).transpose()?;
    let Some(ty) = stated.or_else(|| ctx.attr_type(value?)) else {
        return parser.expected("':' and a type, or '=' and a number");
    };
    op.attrs.set(key::TYPE, ctx.type_attr(ty));
    op.attrs.0.extend(value.map(|value| (key::INITIAL_VALUE, value)));
    Ok(())
}

fn write_type_or_value(writer: &mut Writer, op: &OpView) -> Written {
    match op.attr(key::INITIAL_VALUE) {
        Some(_) => writer.pieces(&[Text(" = "), Attr(key::INITIAL_VALUE)], op),
        None => writer.pieces(&[COLON, TypeAttr(key::TYPE)], op),
    }
}

fn read_constant(parser: &mut Parser, op: &mut Draft) -> Parse {
    let (ctx, ty) = (parser.ctx, op.results[0]);
    let value = parser.attr_of_type(ty)?;
    let is_truth = ctx.attr_type(value) == Some(Type::I1) && ctx.is_integer(ty);
    let widened = ctx.as_int(value).filter(|_| is_truth).map(|bit| ctx.int_attr(bit, ty));
    op.attrs.set(key::VALUE, widened.unwrap_or(value));
    Ok(())
}

fn write_constant(writer: &mut Writer, op: &OpView) -> Written {
    op.attr(key::VALUE).map(|value| writer.untyped_attr(value))
}

fn mirror_operands(parser: &mut Parser, op: &mut Draft) -> Parse {
    op.results = op.operands.iter().map(|&operand| parser.body().ty(operand)).collect();
    Ok(())
}

/// One operand is both the condition and the status.
fn default_status(_: &mut Parser, op: &mut Draft) -> Parse {
    if let [only] = op.operands[..] {
        op.operands.push(only);
    }
    Ok(())
}

fn read_table(parser: &mut Parser, op: &mut Draft) -> Parse {
    while parser.eat(",") && parser.peek() != b'}' {
        let (before, expected) = (**parser, op.edges.len() as i64 - 1);
        if parser.integer()? != expected {
            return before.expected(format_args!("case {expected}: a table's cases count from 0"));
        }
        parser.expect(":")?;
        op.edges.push(parser.edge()?);
    }
    Ok(())
}

fn write_table(writer: &mut Writer, op: &OpView) -> Written {
    // IREE wants the comma after the default even when no case follows.
    writer.text(",");
    for (index, edge) in op.edges.iter().skip(1).enumerate() {
        writer.display(format_args!("{} {index}: ", if index > 0 { "," } else { "" }));
        writer.edge(edge);
    }
    Some(())
}

/// `(%a, [%b, %c], [(%d, %e)]) : (i32, i64 ..., tuple<i32, i32> ...) -> results`.
fn read_variadic(parser: &mut Parser, op: &mut Draft) -> Parse {
    let ctx = parser.ctx;
    parser.expect("(")?;
    let sizes = parser.collect_until(")", |parser| {
        if !parser.eat("[") {
            return read_group(parser, op).map(|()| -1);
        }
        let count = parser.collect_until("]", |parser| read_group(parser, op))?.len();
        i16::try_from(count).or_else(|_| op.error("has too many variadic arguments"))
    })?;
    parser.pieces(&[Attributes, Text(": (")], op)?;
    let types = parser.collect_until(")", |parser| {
        let ty = parser.ty()?;
        parser.eat("...");
        Ok(ctx.type_attr(ty))
    })?;
    if parser.eat("->") {
        op.results.extend(parser.result_types()?);
    }
    let bytes: Vec<u8> = sizes.iter().flat_map(|size| size.to_le_bytes()).collect();
    op.attrs
        .set(key::SEGMENT_SIZES, ctx.dense_attr(ctx.vector(sizes.len() as i64, Type::I16), bytes));
    op.attrs.set(key::SEGMENT_TYPES, ctx.array_attr(types));
    Ok(())
}

/// One operand, or a tuple of them in parentheses.
fn read_group(parser: &mut Parser, op: &mut Draft) -> Parse {
    if parser.eat("(") {
        op.operands.extend(parser.values()?);
        parser.expect(")")
    } else {
        parser.value().map(|value| op.operands.push(value))
    }
}

fn write_variadic(writer: &mut Writer, op: &OpView) -> Written {
    let ctx = writer.ctx;
    let sizes = ctx.as_ints(op.attr(key::SEGMENT_SIZES)?)?;
    let types = ctx.as_array(op.attr(key::SEGMENT_TYPES)?)?.iter().map(|&it| ctx.as_type(it));
    let segments: Vec<(i64, Type)> =
        sizes.into_iter().zip(types.collect::<Option<Vec<_>>>()?).collect();
    let mut rest = op.operands;
    writer.text("(");
    for (index, &(size, ty)) in segments.iter().enumerate() {
        let tuple = ctx.get::<Tuple>(ty).map(|tuple| tuple.0.len());
        writer.text(if index > 0 { ", " } else { "" });
        writer.text(if size >= 0 { "[" } else { "" });
        for repeat in 0..if size < 0 { 1 } else { size } {
            writer.text(if repeat > 0 { ", " } else { "" });
            writer.text(if tuple.is_some() { "(" } else { "" });
            writer.values(rest.split_off(..tuple.unwrap_or(1))?);
            writer.text(if tuple.is_some() { ")" } else { "" });
        }
        writer.text(if size >= 0 { "]" } else { "" });
    }
    writer.pieces(&[Text(")"), Attributes, Text(" : (")], op)?;
    writer.list(segments, |printer, (size, ty)| {
        printer.ty(ty);
        printer.text(if size >= 0 { " ..." } else { "" });
    });
    writer.text(")");
    if !op.results.is_empty() {
        writer.text(" -> ");
        writer.result_types(&op.results);
    }
    Some(())
}

/// `^label(types)`: the block that takes a yieldable call's results.
fn read_resumption(parser: &mut Parser, op: &mut Draft) -> Parse {
    let ctx = parser.ctx;
    op.edges.push(plainc_ir::Edge { target: parser.successor()?, args: Default::default() });
    let types = if parser.eat("(") { parser.collect_until(")", Parser::ty)? } else { Vec::new() };
    op.attrs.set(key::RESULT_TYPES, ctx.array_attr(types.into_iter().map(|ty| ctx.type_attr(ty))));
    Ok(())
}

fn write_resumption(writer: &mut Writer, op: &OpView) -> Written {
    let types = writer.ctx.as_array(op.attr(key::RESULT_TYPES)?)?;
    writer.edge(op.edges.first()?);
    if !types.is_empty() {
        writer.text("(");
        writer.list(types.iter().copied(), |printer, ty| printer.attr(ty));
        writer.text(")");
    }
    Some(())
}
