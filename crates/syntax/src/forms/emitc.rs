//! The forms of EmitC.

use plainc_ir::ops::emitc::{self, EmitCFamily as F};
use plainc_ir::ops::{Dialect, scf};
use plainc_ir::{Name, OpKind, Type, key};

use super::Piece::{self, *};
use super::{Form, Present, core};
use crate::parser::{Argument, Draft, Parser};
use crate::printer::{Entry, OpView, Writer, Written};
use crate::scanner::Parse;

const COLON: Piece = Text(" : ");
const CLASS_TYPES: [&str; 3] = ["class", "struct", "union"];
const INITIAL_VALUE: Piece = custom!(read_initial_value, write_initial_value, key::INITIAL_VALUE);
/// LLVM 24 has the visibility of a global, class or field before its name. It is written back
/// among the attributes, where LLVM 22 has it.
const VISIBILITY: Piece = custom!(read_visibility, |_, _| Some(()));
const ATTRIBUTES: Piece =
    custom!(|parser, op| parser.pieces(&[Attributes], op), |writer, op| write_attributes(
        writer, op, " "
    ));
const CLASS_ATTRIBUTES: Piece =
    custom!(|parser, op| parser.pieces(&[AttributesAfterKeyword], op), |writer, op| {
        write_attributes(writer, op, " attributes ")
    });

#[rustfmt::skip]
pub(super) fn form(family: F) -> Form {
    match family {
        F::File => &[String(key::ID), AttributesAfterKeyword, Items],
        F::Class => &[
            VISIBILITY, custom!(read_class_type, write_class_type, key::CLASS_TYPE),
            Flag("final", key::FINAL_SPECIFIER), VISIBILITY, SymbolName, CLASS_ATTRIBUTES, Items,
        ],
        F::Field => &[VISIBILITY, SymbolName, COLON, TypeAttr(key::TYPE), INITIAL_VALUE, ATTRIBUTES],
        F::Global => &[
            VISIBILITY, Flag("extern", key::EXTERN_SPECIFIER), Flag("static", key::STATIC_SPECIFIER),
            Flag("const", key::CONST_SPECIFIER), VISIBILITY, SymbolName, COLON, TypeAttr(key::TYPE),
            INITIAL_VALUE, ATTRIBUTES,
        ],
        F::Func => super::function::FUNCTION,
        F::DeclareFunc => &[Symbol(key::SYM_NAME), Attributes],
        F::Include => &[
            custom!(read_include, write_include, key::INCLUDE, key::IS_STANDARD_INCLUDE), Attributes,
        ],
        F::Verbatim => &[
            String(key::VALUE),
            Maybe(Present::Operand(0), &[Text(" args "), OperandsFrom(0), COLON, TypesFrom(0)]),
            Attributes,
        ],
        F::Constant | F::Variable => &[GenericOnly(&[key::VALUE])],
        F::Member | F::MemberOfPointer => &[GenericOnly(&[key::MEMBER])],
        F::Literal => &[String(key::VALUE), Attributes, COLON, ResultType],
        F::GetGlobal => &[Symbol(key::NAME), COLON, ResultType, Attributes],
        F::GetField => &[Symbol(key::FIELD_NAME), COLON, ResultType, Attributes],
        F::Unary(_) | F::Binary(_) | F::CompoundLiteral => &[OperandsFrom(0), Attributes, COLON, Signature(0)],
        F::Logical(_) => &[OperandsFrom(0), Attributes, COLON, TypesFrom(0), Gives(Type::I1)],
        F::Compare => &[
            Choice(key::PREDICATE, &emitc::PREDICATES), Text(", "), OperandsFrom(0), Attributes,
            COLON, Signature(0),
        ],
        F::Conditional => &[FirstOperands(3), Attributes, COLON, TypeOf(1), GivesTypeOf(1)],
        F::Cast => &[
            Operand(0), custom!(read_pure, |_, _| Some(())), Attributes, COLON, TypeOf(0),
            Text(" to "), ResultType,
        ],
        F::Apply => &[
            String(key::APPLICABLE_OPERATOR), Text("("), Operand(0), Text(")"), Attributes, COLON,
            Signature(0),
        ],
        F::AddressOf => &[
            Operand(0), COLON, TypeOf(0), Attributes,
            Infers(|ctx, _, ty| Some(ctx.pointer(ctx.stored(ty).unwrap_or(ty)))),
        ],
        F::Dereference => &[
            Operand(0), COLON, TypeOf(0), Attributes,
            Infers(|ctx, _, ty| Some(ctx.place_of(ctx.pointee(ty)?))),
        ],
        F::Subscript => &[
            Operand(0), Text("["), OperandsFrom(1), Text("]"), Attributes, COLON, Signature(0),
        ],
        F::Load | F::PreStep(_) | F::PostStep(_) => &[
            Operand(0), Attributes, COLON, PLACE_TYPE,
            Infers(|ctx, _, ty| Some(ctx.unqualified(ctx.stored(ty)?))),
        ],
        F::Assign(_) => &[
            Operand(1), COLON, TypeOf(1), Text(" to "), Operand(0), COLON, PLACE_TYPE, Attributes,
        ],
        F::Call => core::CALL,
        F::CallOpaque => &[
            String(key::CALLEE), Text("("), OperandsFrom(0), Text(")"), Attributes, COLON, Signature(0),
        ],
        F::MemberCallOpaque => &[
            Operand(0), Text(" "), String(key::CALLEE), Text("("), OperandsFrom(1), Text(")"),
            Properties(&[key::ARGS, key::TEMPLATE_ARGS]), Attributes, COLON, TypeOf(0), Text(", "),
            Signature(1),
        ],
        F::Expression => &[custom!(read_expression, write_expression, key::DO_NOT_INLINE)],
        F::For => &[custom!(read_for, write_for), Attributes],
        F::If => &[Operand(0), custom!(read_if, write_if), Attributes],
        F::Switch => &[
            Operand(0), COLON, TypeOf(0), Attributes, custom!(read_cases, write_cases, key::CASES),
        ],
        F::Do => &[custom!(read_do, write_do), AttributesAfterKeyword],
        F::Yield | F::Return => core::RETURN,
    }
}

/// The type of operand 0, where `<i32>` is short for `!emitc.lvalue<i32>`.
const PLACE_TYPE: Piece = custom!(
    |parser, op| {
        if !parser.eat("<") {
            return parser.type_of(op.operands[0]).map(drop);
        }
        let (loc, held) = (parser.loc(), parser.ty()?);
        let ty = match parser.body().ty(op.operands[0]) {
            known if parser.ctx.stored(known) == Some(held) => known,
            _ => parser.ctx.lvalue(held),
        };
        parser.state_type(op.operands[0], ty, loc);
        parser.expect(">")
    },
    |writer, op| writer.pieces(&[TypeOf(0)], op)
);

fn read_flag(parser: &mut Parser, op: &mut Draft, word: &str, key: Name) {
    if parser.eat_word(word) {
        op.attrs.set(key, parser.ctx.unit_attr());
    }
}

/// LLVM 24's flag is written back among the attributes, where LLVM 22 lets it pass.
fn read_pure(parser: &mut Parser, op: &mut Draft) -> Parse {
    read_flag(parser, op, "pure", key::PURE);
    Ok(())
}

fn read_visibility(parser: &mut Parser, op: &mut Draft) -> Parse {
    match parser.peek() {
        b'"' => parser.pieces(&[String(key::SYM_VISIBILITY)], op),
        _ => parser.pieces(&[Visibility], op),
    }
}

/// Writes `lead` and then an item's other attributes, with its visibility.
fn write_attributes(writer: &mut Writer, op: &OpView, lead: &str) -> Written {
    let visibility = Some(op.item?.visibility).filter(|&it| it != plainc_ir::Visibility::Public);
    let stated = visibility.map(|it| (key::SYM_VISIBILITY, writer.ctx.string_attr(it.keyword())));
    let attrs: Vec<_> = op.attrs.iter().copied().chain(stated).collect();
    writer.other_attributes(&OpView { attrs: &attrs, results: op.results.clone(), ..*op }, lead);
    Some(())
}

fn read_class_type(parser: &mut Parser, op: &mut Draft) -> Parse {
    if let Some(number @ 1..) = CLASS_TYPES.iter().position(|word| parser.eat_word(word)) {
        op.attrs.set(key::CLASS_TYPE, parser.ctx.int_attr(number as i64, Type::I32));
    }
    Ok(())
}

fn write_class_type(writer: &mut Writer, op: &OpView) -> Written {
    match op.attr(key::CLASS_TYPE).map_or(Some(0), |it| writer.ctx.as_int(it))? {
        0 => {}
        number => writer.word(CLASS_TYPES.get(number as usize)?),
    }
    Some(())
}

fn read_initial_value(parser: &mut Parser, op: &mut Draft) -> Parse {
    let ty = op.attrs.get(key::TYPE).and_then(|ty| parser.ctx.as_type(ty));
    if let Some(ty) = ty.filter(|_| parser.eat("=")) {
        op.attrs.set(key::INITIAL_VALUE, parser.attr_of_type(ty)?);
    }
    Ok(())
}

fn write_initial_value(writer: &mut Writer, op: &OpView) -> Written {
    if let Some(value) = op.attr(key::INITIAL_VALUE) {
        writer.text(" = ");
        writer.untyped_attr(value);
    }
    Some(())
}

fn read_include(parser: &mut Parser, op: &mut Draft) -> Parse {
    let is_standard = parser.eat("<");
    if parser.peek() != b'"' {
        return op.error("expected string attribute");
    }
    parser.pieces(&[String(key::INCLUDE)], op)?;
    if is_standard {
        op.attrs.set(key::IS_STANDARD_INCLUDE, parser.ctx.unit_attr());
        if !parser.eat(">") {
            return op.error("expected trailing '>' for standard include");
        }
    }
    Ok(())
}

fn write_include(writer: &mut Writer, op: &OpView) -> Written {
    match op.attr(key::IS_STANDARD_INCLUDE) {
        Some(_) => writer.pieces(&[Text("<"), String(key::INCLUDE), Text(">")], op),
        None => writer.pieces(&[String(key::INCLUDE)], op),
    }
}

/// `%a, %b noinline : (types) -> type { ... }`, where the region knows its arguments by the names
/// of the operands, unless it labels its block. Before LLVM 22 there were no operands, and the type was the result's.
fn read_expression<'s>(parser: &mut Parser<'s>, op: &mut Draft) -> Parse {
    let mut arguments: Vec<Argument<'s>> = Vec::new();
    while parser.peek() == b'%' {
        let start = parser.offset();
        op.operands.push(parser.value()?);
        let (name, loc) = (&parser.text_since(start)[1..], parser.loc_since(start));
        arguments.push(Argument { name, loc, ty: Type::NONE });
        parser.eat(",");
    }
    parser.attributes(&mut op.attrs)?;
    read_flag(parser, op, "noinline", key::DO_NOT_INLINE);
    parser.expect(":")?;
    let region = if parser.peek() == b'(' || !arguments.is_empty() {
        parser.signature(op, 0)?;
        let start = parser.offset();
        let is_labelled = parser.eat("{") && parser.peek() == b'^';
        parser.seek(start);
        if is_labelled {
            let region = parser.isolated_region(op.kind, &[])?;
            op.regions.push(region);
            return Ok(());
        }
        let mut seen = rustc_hash::FxHashSet::default();
        for (argument, &operand) in arguments.iter_mut().zip(&op.operands) {
            argument.ty = parser.body().ty(operand);
        }
        let mut operands = std::mem::take(&mut op.operands).into_iter();
        arguments.retain(|argument| {
            let is_new = seen.insert(argument.name);
            op.operands.extend(operands.next().filter(|_| is_new));
            is_new
        });
        parser.isolated_region(op.kind, &arguments)?
    } else {
        op.results.push(parser.ty()?);
        parser.region(op.kind, &[])?
    };
    op.regions.push(region);
    Ok(())
}

fn write_expression(writer: &mut Writer, op: &OpView) -> Written {
    let only_inlining = op.attrs.iter().all(|entry| entry.0 == key::DO_NOT_INLINE);
    let region = op.region(0).filter(|_| only_inlining)?;
    writer.name_arguments_after(region, op.operands)?;
    writer.values(op.operands);
    writer.pieces(&[Flag("noinline", key::DO_NOT_INLINE), COLON, Signature(0)], op)?;
    writer.region(region, Entry::Implied, None);
    Some(())
}

pub(super) const BOUNDS: Form =
    &[Text(" = "), Operand(0), Text(" to "), Operand(1), Text(" step "), Operand(2)];

fn read_for(parser: &mut Parser, op: &mut Draft) -> Parse {
    let mut counter = parser.argument(Type::INDEX)?;
    parser.pieces(BOUNDS, op)?;
    if parser.eat(":") {
        counter.ty = parser.ty()?;
    }
    op.operands.iter().for_each(|&bound| parser.state_type(bound, counter.ty, op.loc));
    let region = parser.region_ending_in(emitc::YIELD, op, &[counter])?;
    op.regions.push(region);
    Ok(())
}

fn write_for(writer: &mut Writer, op: &OpView) -> Written {
    let region = op.region(0)?;
    let [counter] = *writer.entry_args(region)? else { return None };
    writer.value(counter);
    writer.pieces(BOUNDS, op)?;
    if writer.type_of(counter) != Type::INDEX {
        writer.text(" : ");
        writer.types_of(&[counter]);
    }
    writer.region(region, Entry::Implied, Some(emitc::YIELD));
    Some(())
}

/// The terminator of `kind`'s regions. `scf` shares the forms of `if` and `switch`.
fn yield_of(kind: OpKind) -> OpKind {
    if kind.dialect() == Dialect::Scf { scf::YIELD } else { emitc::YIELD }
}

pub(super) fn read_if(parser: &mut Parser, op: &mut Draft) -> Parse {
    let then = parser.region_ending_in(yield_of(op.kind), op, &[])?;
    let otherwise = match parser.eat_word("else") {
        true => parser.region_ending_in(yield_of(op.kind), op, &[])?,
        false => parser.body().create_region(),
    };
    op.regions.extend([then, otherwise]);
    Ok(())
}

pub(super) fn write_if(writer: &mut Writer, op: &OpView) -> Written {
    let [then, otherwise] = *op.regions else { return None };
    writer.region(then, Entry::Implied, Some(yield_of(op.kind)));
    if writer.entry_args(otherwise).is_some() {
        writer.text(" else");
        writer.region(otherwise, Entry::Implied, Some(yield_of(op.kind)));
    }
    Some(())
}

/// Only the default region may leave out its `emitc.yield`.
pub(super) fn read_cases(parser: &mut Parser, op: &mut Draft) -> Parse {
    let mut values = Vec::new();
    while parser.eat_word("case") {
        values.push(parser.integer()?);
        let region = parser.region(op.kind, &[])?;
        op.regions.push(region);
    }
    parser.expect_word("default")?;
    let default = parser.region_ending_in(yield_of(op.kind), op, &[])?;
    op.regions.insert(0, default);
    op.attrs.set(key::CASES, parser.ctx.dense_array_attr(Type::I64, values));
    Ok(())
}

pub(super) fn write_cases(writer: &mut Writer, op: &OpView) -> Written {
    let values = writer.ctx.as_ints(op.attr(key::CASES)?)?;
    let (&default, cases) = op.regions.split_first()?;
    for (value, &region) in values.iter().zip(cases) {
        writer.new_line();
        writer.display(format_args!("case {value}"));
        writer.region(region, Entry::Implied, None);
    }
    writer.new_line();
    writer.text("default");
    writer.region(default, Entry::Implied, Some(yield_of(op.kind)));
    Some(())
}

fn read_do(parser: &mut Parser, op: &mut Draft) -> Parse {
    let body = parser.region(op.kind, &[])?;
    parser.last_block(body);
    parser.expect_word("while")?;
    let condition = parser.region(op.kind, &[])?;
    op.regions.extend([body, condition]);
    Ok(())
}

fn write_do(writer: &mut Writer, op: &OpView) -> Written {
    let [body, condition] = *op.regions else { return None };
    writer.region(body, Entry::Implied, None);
    writer.text(" while");
    writer.region(condition, Entry::Implied, None);
    Some(())
}
