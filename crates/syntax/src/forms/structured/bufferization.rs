//! The forms of `bufferization`.

use plainc_ir::ops::BufferFamily as F;
use plainc_ir::types::builtin::{MemRef, Tensor};
use plainc_ir::{Type, key};

use super::linalg::{read_group, write_group};
use crate::forms::Form;
use crate::forms::Piece::{self, *};
use crate::forms::upstream::{
    COLON, ROUND, read_indices, read_operand, set_segments, write_indices,
};
use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

const RESTRICT: Piece = Flag("restrict", key::RESTRICT);
const WRITABLE: Piece = Flag("writable", key::WRITABLE);
const BOTH_TYPES: Form = &[TypeOf(0), Text(" to "), ResultType];
const TYPES: Piece = custom!(read_types, |writer, op| writer.pieces(BOTH_TYPES, op));

#[rustfmt::skip]
pub(super) fn form(family: F) -> Form {
    match family {
        F::AllocTensor => &[
            custom!(read_allocation, write_allocation, key::OPERAND_SEGMENT_SIZES), Attributes, COLON,
            ResultType,
        ],
        F::DeallocTensor => &[Operand(0), Attributes, COLON, TypeOf(0)],
        F::ToTensor => &[Operand(0), RESTRICT, WRITABLE, Attributes, COLON, TYPES],
        F::ToBuffer => &[Operand(0), Flag("read_only", key::READ_ONLY), Attributes, COLON, TYPES],
        F::Clone => &[Operand(0), Attributes, COLON, TypeOf(0), Text(" to "), ResultType],
        F::Materialize => &[
            Operand(0), Text(" in "), RESTRICT, WRITABLE, Operand(1), Attributes, COLON, Signature(0),
        ],
        F::Dealloc => &[custom!(read_dealloc, write_dealloc, key::OPERAND_SEGMENT_SIZES), Attributes],
    }
}

/// `source to result`. LLVM 19 and older give only the memref's type.
fn read_types(parser: &mut Parser, op: &mut Draft) -> Parse {
    let (ctx, first) = (parser.ctx, parser.ty()?);
    let (source, result) = match ctx.get::<MemRef>(first) {
        _ if parser.eat_word("to") => (first, parser.ty()?),
        Some(MemRef { shape, element, .. }) => {
            let tensor =
                ctx.intern(Tensor { shape: shape.clone(), element: *element, encoding: None });
            let gives_tensor = op.kind == plainc_ir::ops::bufferization::TO_TENSOR;
            if gives_tensor { (first, tensor) } else { (tensor, first) }
        }
        None => return parser.expected("'to'"),
    };
    parser.state_type(op.operands[0], source, op.loc);
    op.results.push(result);
    Ok(())
}

fn read_allocation(parser: &mut Parser, op: &mut Draft) -> Parse {
    let sizes = read_indices(parser, op, ROUND)?;
    let copies = parser.eat_word("copy");
    if copies {
        parser.pieces(&[Text("("), Operand(0), Text(")")], op)?;
    }
    let has_hint = parser.eat_word("size_hint");
    if has_hint {
        parser.expect("=")?;
        read_operand(parser, op, Type::INDEX)?;
    }
    set_segments(parser, op, &[sizes, copies.into(), has_hint.into()]);
    Ok(())
}

fn write_allocation(writer: &mut Writer, op: &OpView) -> Written {
    match writer.ctx.as_ints(op.attr(key::OPERAND_SEGMENT_SIZES)?)?[..] {
        [_, 0, 0] => write_indices(writer, op.operands, ROUND),
        [0, 1, 0] => write_indices(writer, op.operands, ["() copy(", ")"]),
        _ => return None,
    }
    Some(())
}

fn read_dealloc(parser: &mut Parser, op: &mut Draft) -> Parse {
    let (mut freed, mut conditions) = (0, 0);
    if parser.eat("(") {
        op.operands = parser.values()?;
        freed = op.operands.len();
        parser.pieces(&[COLON, TypesFrom(0), Text(") if (")], op)?;
        conditions = parser.collect_until(")", |parser| read_operand(parser, op, Type::I1))?.len();
    }
    let retained = read_group(parser, op, "retain")?;
    op.results.extend(vec![Type::I1; retained]);
    set_segments(parser, op, &[freed, conditions, retained]);
    Ok(())
}

fn write_dealloc(writer: &mut Writer, op: &OpView) -> Written {
    let (pairs, retained) = op.operands.split_at(op.operands.len().checked_sub(op.results.len())?);
    let (freed, conditions) = pairs.split_at(pairs.len() / 2);
    if !freed.is_empty() {
        write_group(writer, "", freed);
        write_indices(writer, conditions, [" if (", ")"]);
    }
    write_group(writer, " retain ", retained);
    Some(())
}
