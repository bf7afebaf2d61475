//! The forms of the tosa ops. They are written as LLVM 22 writes them, `{stride = array<i64: 1>}`,
//! and also read as LLVM 24 does, `stride([1])`.

use plainc_ir::ops::scf;
use plainc_ir::ops::tosa::{self, Property, PropertyKind, TosaFamily as F};
use plainc_ir::{Attr, Name, OpKind, Type};

use super::Piece::{self, *};
use super::{Form, core};
use crate::parser::{Draft, Parser};
use crate::printer::{Entry, OpView, Writer, Written};
use crate::scanner::Parse;

const PROPERTIES: Piece = custom!(read_properties, write_properties);

pub(super) fn form(_: OpKind, family: F) -> Form {
    match family {
        F::If => &[custom!(read_if, write_if), Attributes],
        F::While => super::of(scf::WHILE),
        F::Yield => core::RETURN,
        _ => &[OperandsFrom(0), PROPERTIES, Text(" : "), Signature(0)],
    }
}

fn property(parser: &Parser, kind: OpKind, name: &str) -> Option<Property> {
    tosa::properties(kind).iter().copied().find(|property| parser.ctx.text(property.key) == name)
}

fn read_properties(parser: &mut Parser, op: &mut Draft) -> Parse {
    while let Some(Property { key, kind, .. }) = property(parser, op.kind, parser.peek_word()) {
        parser.word();
        let [open, close] = if parser.peek() == b'<' { ["<", ">"] } else { ["(", ")"] };
        parser.expect(open)?;
        let value = read_value(parser, kind)?;
        set_once(parser, op, key, value)?;
        parser.expect(close)?;
    }
    parser.properties(&mut op.attrs)?;
    if !parser.eat("{") {
        return Ok(());
    }
    parser.list_until("}", |parser| {
        let name = parser.key()?;
        let value = match property(parser, op.kind, &name) {
            _ if !parser.eat("=") => parser.ctx.unit_attr(),
            Some(property) => read_value(parser, property.kind)?,
            None => parser.attr()?,
        };
        set_once(parser, op, parser.ctx.name(&name), value)
    })
}

fn set_once(parser: &Parser, op: &mut Draft, key: Name, value: Attr) -> Parse {
    if op.attrs.get(key).is_some() {
        return op.error(format_args!("has the attribute '{}' twice", parser.ctx.text(key)));
    }
    op.attrs.set(key, value);
    Ok(())
}

/// Reads an attribute, which may leave out what its kind implies.
fn read_value(parser: &mut Parser, kind: PropertyKind) -> Parse<Attr> {
    let ctx = parser.ctx;
    match kind {
        PropertyKind::Integer(ty) => parser.attr_of_type(ty),
        PropertyKind::Integers(ty) if parser.eat("[") => {
            Ok(ctx.dense_array_attr(ty, parser.collect_until("]", |parser| parser.integer())?))
        }
        PropertyKind::Word(words) => match parser.word() {
            Some(word) => Ok(words.attr(ctx, word)),
            None => parser.attr(),
        },
        _ => parser.attr(),
    }
}

fn write_properties(writer: &mut Writer, op: &OpView) -> Written {
    // LLVM 22 reads this op only in the generic form.
    (op.kind != tosa::CONST).then(|| writer.other_attributes(op, " "))
}

fn read_if(parser: &mut Parser, op: &mut Draft) -> Parse {
    op.operands.push(parser.value()?);
    if parser.eat("(") {
        // Each region names its arguments again.
        parser.list_until(")", |parser| {
            parser.argument(Type::NONE)?;
            parser.expect("=")?;
            parser.value().map(|input| op.operands.push(input))
        })?;
    }
    if parser.eat(":") {
        parser.type_of(op.operands[0])?;
    } else {
        parser.state_type(op.operands[0], parser.ctx.tensor([], Type::I1), op.loc);
    }
    if parser.peek() == b'(' {
        parser.signature(op, 1)?;
    } else if parser.eat("->") {
        op.results.extend(parser.result_types()?);
    }
    let then = parser.region(op.kind, &[])?;
    let otherwise = match parser.eat_word("else") {
        true => parser.region(op.kind, &[])?,
        false => parser.body().create_region(),
    };
    op.regions.extend([then, otherwise]);
    Ok(())
}

/// Regions that take arguments are left to the generic form.
fn write_if(writer: &mut Writer, op: &OpView) -> Written {
    let (&[then, otherwise], [_]) = (op.regions, op.operands) else { return None };
    writer.pieces(&[Operand(0), Text(" : "), TypeOf(0)], op)?;
    if !op.results.is_empty() {
        writer.pieces(&[Text(" -> ("), ResultTypes, Text(")")], op)?;
    }
    writer.region(then, Entry::Labelled, None);
    if writer.entry_args(otherwise).is_some() {
        writer.text(" else");
        writer.region(otherwise, Entry::Labelled, None);
    }
    Some(())
}
