//! The forms of `memref`.

use plainc_ir::ops::{MemoryFamily as F, PARALLEL_REDUCTIONS};
use plainc_ir::types::DYNAMIC;
use plainc_ir::{AffineMap, AttrKind, Name, Type, Visibility, key};

use super::control::LABELLED_REGIONS;
use super::{
    COLON, SQUARE, read_indices, read_inputs, read_mixed, set_segments, write_indices,
    write_inputs, write_mixed,
};
use crate::forms::Piece::{self, *};
use crate::forms::{Form, Present};
use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

const TO: Piece = Text(" to ");
const INTO: Piece = Text(" into ");
/// `alignment = 64`, as later releases have it. It is written back among the attributes.
const LATER_ALIGNMENT: Piece = custom!(
    |parser, op| {
        if parser.eat_word("alignment") {
            parser.expect("=")?;
            op.attrs.set(key::ALIGNMENT, parser.ctx.int_attr(parser.integer()?, Type::I64));
        }
        Ok(())
    },
    |_, _| Some(())
);
const ELEMENT: Piece = Infers(|ctx, _, ty| Some(ctx.shape(ty)?.1));
/// The kinds of `memref.atomic_rmw`.
const UPDATES: [&str; PARALLEL_REDUCTIONS.len()] = {
    let (mut names, mut index) = ([""; PARALLEL_REDUCTIONS.len()], 0);
    while index < names.len() {
        names[index] = PARALLEL_REDUCTIONS[index].0;
        index += 1;
    }
    names
};
pub(in crate::forms) const PREFETCH_HINTS: Piece =
    custom!(read_hints, write_hints, key::IS_WRITE, key::LOCALITY_HINT, key::IS_DATA_CACHE);
const SLICE_KEYS: [Name; 3] = [key::STATIC_OFFSETS, key::STATIC_SIZES, key::STATIC_STRIDES];

/// `[indices]`, for the operands from this one on.
macro_rules! indices_from {
    ($first:literal) => {
        custom!(|parser, op| read_indices(parser, op, SQUARE).map(drop), |writer, op| {
            write_indices(writer, op.operands.get($first..)?, SQUARE);
            Some(())
        })
    };
}

/// Offsets, sizes and strides, each after its label.
macro_rules! slice {
    ($labels:expr) => {
        custom!(
            |parser, op| read_slice(parser, op, $labels),
            |writer, op| write_slice(writer, op, $labels),
            key::STATIC_OFFSETS,
            key::STATIC_SIZES,
            key::STATIC_STRIDES,
            key::OPERAND_SEGMENT_SIZES
        )
    };
}

#[rustfmt::skip]
pub(super) fn form(family: F) -> Form {
    match family {
        F::Allocate => &[
            custom!(read_sizes, write_sizes, key::OPERAND_SEGMENT_SIZES), LATER_ALIGNMENT, Attributes,
            COLON, ResultType,
        ],
        F::Dealloc => &[Operand(0), Attributes, COLON, TypeOf(0)],
        F::Reallocate => &[
            Operand(0), Maybe(Present::Operand(1), &[Text("("), typed_operand!(1, Type::INDEX), Text(")")]),
            LATER_ALIGNMENT, Attributes, COLON, TypeOf(0), TO, ResultType,
        ],
        F::Load => &[Operand(0), indices_from!(1), Attributes, COLON, TypeOf(0), ELEMENT],
        F::Update => &[
            Choice(key::KIND, &UPDATES), Text(" "), FirstOperands(2), indices_from!(2), Attributes,
            Text(" : ("), TypeOf(0), Text(", "), TypeOf(1), Text(") -> "), ResultType,
        ],
        F::UpdateBy => &[
            Operand(0), indices_from!(1), COLON, TypeOf(0), ELEMENT, LABELLED_REGIONS, Attributes,
        ],
        F::Prefetch => &[Operand(0), indices_from!(1), PREFETCH_HINTS, Attributes, COLON, TypeOf(0)],
        F::Reshape => &[Operand(0), Text("("), Operand(1), Text(")"), Attributes, COLON, Signature(0)],
        F::Store => &[
            FirstOperands(2), indices_from!(2), Attributes, COLON,
            custom!(read_store_type, |writer, op| writer.pieces(&[TypeOf(1)], op)),
        ],
        F::Copy => &[FirstOperands(2), Attributes, COLON, TypeOf(0), TO, TypeOf(1)],
        F::Global => &[
            custom!(read_visibility, write_visibility), Flag("constant", key::CONSTANT), SymbolName,
            COLON, TypeAttr(key::TYPE),
            custom!(read_initial_value, write_initial_value, key::INITIAL_VALUE), LATER_ALIGNMENT,
            Attributes,
        ],
        F::GetGlobal => &[Symbol(key::NAME), COLON, ResultType, Attributes],
        F::Dim => &[
            Attributes, Text(" "), Operand(0), Text(", "),
            typed_operand!(1, Type::INDEX),
            COLON, TypeOf(0), Gives(Type::INDEX),
        ],
        F::Rank => &[Operand(0), Attributes, COLON, TypeOf(0), Gives(Type::INDEX)],
        F::Cast => &[Operand(0), Attributes, COLON, TypeOf(0), TO, ResultType],
        F::AssumeAlignment => &[
            Operand(0), Text(", "), custom!(read_alignment, write_alignment, key::ALIGNMENT),
            Attributes, COLON, TypeOf(0), GivesTypeOf(0),
        ],
        F::Distinct => &[
            OperandsFrom(0), Attributes, COLON, TypesFrom(0),
            custom!(results_like_operands, |_, _| Some(())),
        ],
        F::Subview => &[
            Operand(0), slice!(["", " ", " "]), Attributes, COLON, TypeOf(0), TO, ResultType,
        ],
        F::Reinterpret => &[
            Operand(0), slice!([" to offset: ", ", sizes: ", ", strides: "]), Attributes, COLON,
            TypeOf(0), TO, ResultType,
        ],
        F::View => &[
            Operand(0), Text("["), typed_operand!(1, Type::INDEX),
            Text("]"), indices_from!(2), Attributes, COLON, TypeOf(0), TO, ResultType,
        ],
        F::Collapse => &[
            Operand(0), Text(" "), Attr(key::REASSOCIATION), Attributes, COLON, TypeOf(0), INTO,
            ResultType,
        ],
        F::Expand => &[
            Operand(0), Text(" "), Attr(key::REASSOCIATION), Text(" output_shape "),
            custom!(read_output_shape, write_output_shape, key::STATIC_OUTPUT_SHAPE), Attributes,
            COLON, TypeOf(0), INTO, ResultType,
        ],
        F::Transpose => &[
            Operand(0), custom!(read_permutation, write_permutation, key::PERMUTATION), Attributes,
            COLON, TypeOf(0), TO, ResultType,
        ],
        F::Metadata | F::Address => &[
            Operand(0), COLON, TypeOf(0), Text(" -> "), ResultTypes, Attributes,
        ],
    }
}

fn read_sizes(parser: &mut Parser, op: &mut Draft) -> Parse {
    let counts = read_inputs(parser, op)?;
    set_segments(parser, op, &counts);
    Ok(())
}

fn write_sizes(writer: &mut Writer, op: &OpView) -> Written {
    let (shape, _) = writer.ctx.shape(*op.results.first()?)?;
    write_inputs(writer, op, shape.iter().filter(|&&size| size == DYNAMIC).count())
}

fn results_like_operands(parser: &mut Parser, op: &mut Draft) -> Parse {
    let types: Vec<Type> = op.operands.iter().map(|&operand| parser.body().ty(operand)).collect();
    op.results.extend(types);
    Ok(())
}

fn read_store_type(parser: &mut Parser, op: &mut Draft) -> Parse {
    let ty = parser.type_of(op.operands[1])?;
    match parser.ctx.shape(ty) {
        Some((_, element)) => parser.state_type(op.operands[0], element, op.loc),
        None => return op.error(format!("cannot take '{}'", parser.ctx.show(ty))),
    }
    Ok(())
}

/// A global's visibility is a string in LLVM 22, unlike a function's.
fn read_visibility(parser: &mut Parser, op: &mut Draft) -> Parse {
    match parser.peek() {
        b'"' => parser.pieces(&[String(key::SYM_VISIBILITY)], op),
        _ => parser.pieces(&[Piece::Visibility], op),
    }
}

fn write_visibility(writer: &mut Writer, op: &OpView) -> Written {
    match op.item?.visibility {
        Visibility::Public => {}
        other => writer.word(&format!("\"{}\"", other.keyword())),
    }
    Some(())
}

fn read_initial_value(parser: &mut Parser, op: &mut Draft) -> Parse {
    let ctx = parser.ctx;
    if !parser.eat("=") {
        return Ok(());
    }
    let value = match op.attrs.get(key::TYPE).and_then(|ty| ctx.shape(ctx.as_type(ty)?)) {
        _ if parser.eat_word("uninitialized") => ctx.unit_attr(),
        Some((shape, element)) => parser.attr_of_type(ctx.tensor(shape, element))?,
        None => return op.error("type should be static shaped memref"),
    };
    op.attrs.set(key::INITIAL_VALUE, value);
    Ok(())
}

fn write_initial_value(writer: &mut Writer, op: &OpView) -> Written {
    match op.attr(key::INITIAL_VALUE) {
        Some(value) if value == writer.ctx.unit_attr() => writer.text(" = uninitialized"),
        Some(value) => {
            writer.text(" = ");
            writer.untyped_attr(value);
        }
        None => {}
    }
    Some(())
}

fn read_alignment(parser: &mut Parser, op: &mut Draft) -> Parse {
    op.attrs.set(key::ALIGNMENT, parser.ctx.int_attr(parser.integer()?, Type::I32));
    Ok(())
}

fn write_alignment(writer: &mut Writer, op: &OpView) -> Written {
    writer.untyped_attr(op.attr(key::ALIGNMENT)?);
    Some(())
}

fn read_slice(parser: &mut Parser, op: &mut Draft, labels: [&str; 3]) -> Parse {
    let mut segments = vec![1];
    for (label, key) in labels.into_iter().zip(SLICE_KEYS) {
        parser.literal(label)?;
        segments.push(read_mixed(parser, op, key, SQUARE)?);
    }
    set_segments(parser, op, &segments);
    Ok(())
}

fn write_slice(writer: &mut Writer, op: &OpView, labels: [&str; 3]) -> Written {
    let mut operands = op.operands.iter().skip(1).copied();
    labels.into_iter().zip(SLICE_KEYS).try_for_each(|(label, key)| {
        writer.text(label);
        write_mixed(writer, &writer.ctx.as_ints(op.attr(key)?)?, &mut operands, SQUARE)
    })
}

fn read_output_shape(parser: &mut Parser, op: &mut Draft) -> Parse {
    read_mixed(parser, op, key::STATIC_OUTPUT_SHAPE, SQUARE).map(drop)
}

fn write_output_shape(writer: &mut Writer, op: &OpView) -> Written {
    let shape = writer.ctx.as_ints(op.attr(key::STATIC_OUTPUT_SHAPE)?)?;
    write_mixed(writer, &shape, &mut op.operands.iter().skip(1).copied(), SQUARE)
}

/// `(i, j) -> (j, i)`: an affine map without its keyword.
fn read_permutation(parser: &mut Parser, op: &mut Draft) -> Parse {
    parser.expect("(")?;
    let names = parser.collect_until(")", |parser| parser.key())?;
    parser.literal("-> (")?;
    let results = parser.collect_until(")", |parser| {
        let (here, name) = (**parser, parser.key()?);
        match names.iter().position(|known| *known == name) {
            Some(number) => Ok(plainc_ir::AffineExpr::Dim(number as u32)),
            None => here.expected("a dimension"),
        }
    })?;
    let map = AffineMap { dims: names.len() as u32, symbols: 0, results };
    op.attrs.set(key::PERMUTATION, parser.ctx.attr(AttrKind::AffineMap(map)));
    Ok(())
}

fn write_permutation(writer: &mut Writer, op: &OpView) -> Written {
    let map = writer.ctx.attr_kind(op.attr(key::PERMUTATION)?);
    let AttrKind::AffineMap(map) = map else { return None };
    writer.display(format_args!(" {map}"));
    Some(())
}

/// The words for false and true in the two flags of a prefetch.
const INTENT: [&str; 2] = ["read", "write"];
const CACHE: [&str; 2] = ["instr", "data"];

fn read_hints(parser: &mut Parser, op: &mut Draft) -> Parse {
    let flag = |parser: &mut Parser, words: [&str; 2]| {
        parser.expect(",")?;
        match words.iter().position(|word| parser.eat_word(word)) {
            Some(value) => Ok(parser.ctx.int_attr(value as i64, Type::I1)),
            None => parser.expected(format_args!("'{}' or '{}'", words[0], words[1])),
        }
    };
    op.attrs.set(key::IS_WRITE, flag(parser, INTENT)?);
    parser.literal(", locality <")?;
    op.attrs.set(key::LOCALITY_HINT, parser.attr_of_type(Type::I32)?);
    parser.expect(">")?;
    op.attrs.set(key::IS_DATA_CACHE, flag(parser, CACHE)?);
    Ok(())
}

fn write_hints(writer: &mut Writer, op: &OpView) -> Written {
    let int = |key| writer.ctx.as_int(op.attr(key)?);
    let intent = INTENT.get(int(key::IS_WRITE)? as usize)?;
    let (locality, cache) =
        (int(key::LOCALITY_HINT)?, CACHE.get(int(key::IS_DATA_CACHE)? as usize)?);
    writer.display(format_args!(", {intent}, locality<{locality}>, {cache}"));
    Some(())
}
