//! The forms of `tensor`. Several are those of `memref`.

use plainc_ir::ops::{MemoryFamily, TensorFamily as F, UpstreamFamily, tensor};
use plainc_ir::{Name, OpKind, Type, key};

use crate::forms::Piece::{self, *};
use crate::forms::upstream::{
    self, COLON, ROUND, SQUARE, read_indices, read_mixed, set_segments, write_indices, write_mixed,
};
use crate::forms::{Form, Present};
use crate::parser::{Draft, Parser};
use crate::printer::{Entry, OpView, Writer, Written};
use crate::scanner::Parse;

const INTO: Piece = Text(" into ");
const REGION: Piece = custom!(read_region, write_region);
const SLICE: &[(&str, Name)] =
    &[("", key::STATIC_OFFSETS), (" ", key::STATIC_SIZES), (" ", key::STATIC_STRIDES)];
const PADDING: &[(&str, Name)] = &[(" low", key::STATIC_LOW), (" high", key::STATIC_HIGH)];
const INSERTED_SLICE: Piece = custom!(
    |parser, op| read_lists(parser, op, SLICE),
    |writer, op| write_lists(writer, op, 2, SLICE),
    key::STATIC_OFFSETS,
    key::STATIC_SIZES,
    key::STATIC_STRIDES,
    key::OPERAND_SEGMENT_SIZES
);

/// The operands from this one on, of type `index`, between brackets.
macro_rules! indices {
    ($first:literal, $brackets:expr) => {
        custom!(|parser, op| read_indices(parser, op, $brackets).map(drop), |writer, op| {
            op.operands.get($first..).map(|values| write_indices(writer, values, $brackets))
        })
    };
}

#[rustfmt::skip]
pub(super) fn form(kind: OpKind, family: F) -> Form {
    let as_for_memrefs = |family| upstream::form(kind, UpstreamFamily::Memory(family));
    match family {
        F::Dim => as_for_memrefs(MemoryFamily::Dim),
        F::Rank => as_for_memrefs(MemoryFamily::Rank),
        F::Cast | F::Bitcast => as_for_memrefs(MemoryFamily::Cast),
        F::Extract => as_for_memrefs(MemoryFamily::Load),
        F::ExtractSlice => as_for_memrefs(MemoryFamily::Subview),
        F::Collapse => as_for_memrefs(MemoryFamily::Collapse),
        F::Expand => &[
            Operand(0), Text(" "), Attr(key::REASSOCIATION),
            Maybe(Present::Attr(key::STATIC_OUTPUT_SHAPE), &[
                Text(" output_shape "), list!(key::STATIC_OUTPUT_SHAPE),
            ]),
            Attributes, COLON, TypeOf(0), INTO, ResultType, custom!(imply_output_shape, |_, _| Some(())),
        ],
        F::Empty => &[indices!(0, ROUND), Attributes, COLON, ResultType],
        F::Splat => &[
            Operand(0), custom!(read_splat_sizes, write_splat_sizes), Attributes, COLON, ResultType,
        ],
        F::FromElements => &[OperandsFrom(0), Attributes, COLON, ResultType],
        F::Generate => &[OperandsFrom(0), REGION, Attributes, COLON, ResultType],
        F::Insert => &[
            Operand(0), INTO, Operand(1), indices!(2, SQUARE), Attributes, COLON, TypeOf(1),
            GivesTypeOf(1),
        ],
        F::InsertSlice if kind == tensor::PARALLEL_INSERT_SLICE => &[
            Operand(0), INTO, Operand(1), INSERTED_SLICE, Attributes, COLON, TypeOf(0), INTO, TypeOf(1),
        ],
        F::InsertSlice => &[
            Operand(0), INTO, Operand(1), INSERTED_SLICE, Attributes, COLON, TypeOf(0), INTO, TypeOf(1),
            GivesTypeOf(1),
        ],
        F::Reshape => &[Operand(0), Text("("), Operand(1), Text(")"), Attributes, COLON, Signature(0)],
        F::Concat => &[
            Text("dim("), integer!(key::DIM), Text(") "), OperandsFrom(0), Attributes, COLON,
            Signature(0),
        ],
        F::Pad => &[
            Operand(0), Flag("nofold", key::NOFOLD),
            custom!(
                |parser, op| read_lists(parser, op, PADDING),
                |writer, op| write_lists(writer, op, 1, PADDING),
                key::STATIC_LOW, key::STATIC_HIGH, key::OPERAND_SEGMENT_SIZES
            ),
            REGION, Attributes, COLON, TypeOf(0), Text(" to "), ResultType,
        ],
        F::Gather => &[
            Operand(0), Text("["), Operand(1), Text("] gather_dims("), list!(key::GATHER_DIMS),
            Text(")"), Flag("unique", key::UNIQUE), Attributes, COLON, Signature(0),
        ],
        F::Scatter => &[
            Operand(0), INTO, Operand(1), Text("["), Operand(2), Text("] scatter_dims("),
            list!(key::SCATTER_DIMS), Text(")"), Flag("unique", key::UNIQUE), Attributes, COLON,
            Signature(0),
        ],
    }
}

/// Reads lists of integers and operands, each after its label.
fn read_lists(parser: &mut Parser, op: &mut Draft, lists: &[(&str, Name)]) -> Parse {
    let mut segments = vec![1; op.operands.len()];
    for &(label, key) in lists {
        parser.literal(label)?;
        segments.push(read_mixed(parser, op, key, SQUARE)?);
    }
    set_segments(parser, op, &segments);
    Ok(())
}

fn write_lists(writer: &mut Writer, op: &OpView, first: usize, lists: &[(&str, Name)]) -> Written {
    let mut operands = op.operands.iter().skip(first).copied();
    lists.iter().try_for_each(|&(label, key)| {
        writer.spaced(label);
        write_mixed(writer, &writer.ctx.as_ints(op.attr(key)?)?, &mut operands, SQUARE)
    })
}

/// LLVM 18 and older have no `output_shape`.
fn imply_output_shape(parser: &mut Parser, op: &mut Draft) -> Parse {
    let ctx = parser.ctx;
    if let (None, Some((shape, _))) =
        (op.attrs.get(key::STATIC_OUTPUT_SHAPE), ctx.shape(op.results[0]))
    {
        op.attrs.set(key::STATIC_OUTPUT_SHAPE, ctx.dense_array_attr(Type::I64, shape.to_vec()));
    }
    Ok(())
}

fn read_splat_sizes(parser: &mut Parser, op: &mut Draft) -> Parse {
    if parser.peek() == b'[' { read_indices(parser, op, SQUARE).map(drop) } else { Ok(()) }
}

fn write_splat_sizes(writer: &mut Writer, op: &OpView) -> Written {
    if op.operands.len() > 1 {
        write_indices(writer, &op.operands[1..], SQUARE);
    }
    Some(())
}

fn read_region(parser: &mut Parser, op: &mut Draft) -> Parse {
    let region = parser.region(op.kind, &[])?;
    op.regions.push(region);
    Ok(())
}

fn write_region(writer: &mut Writer, op: &OpView) -> Written {
    writer.region(op.region(0)?, Entry::Labelled, None);
    Some(())
}
