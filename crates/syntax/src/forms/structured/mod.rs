//! The forms of `linalg`, `tensor` and `bufferization`.

/// The list of integers `key`, as `[1, %a]`.
macro_rules! list {
    ($key:expr) => {
        custom!(
            |parser, op| read_mixed(parser, op, $key, SQUARE).map(drop),
            |writer, op| super::write_list(writer, op, $key),
            $key
        )
    };
}

/// The integer `key`, without its type.
macro_rules! integer {
    ($key:expr) => {
        custom!(
            |parser, op| {
                op.attrs.set($key, parser.ctx.int_attr(parser.integer()?, Type::I64));
                Ok(())
            },
            |writer, op| op.attr($key).map(|value| writer.untyped_attr(value)),
            $key
        )
    };
}

mod bufferization;
mod linalg;
mod tensor;

use plainc_ir::ops::StructuredFamily;
use plainc_ir::types::DYNAMIC;
use plainc_ir::{Name, OpKind};

use super::Form;
use super::upstream::{SQUARE, write_mixed};
use crate::printer::{OpView, Writer, Written};

pub(super) fn form(kind: OpKind, family: StructuredFamily) -> Form {
    match family {
        StructuredFamily::Loops(family) => linalg::loops(family),
        StructuredFamily::Linalg(family) => linalg::form(kind, family),
        StructuredFamily::Tensor(family) => tensor::form(kind, family),
        StructuredFamily::Buffer(family) => bufferization::form(family),
    }
}

/// Writes a list whose dynamic entries, if it has any, are the op's last operands.
fn write_list(writer: &mut Writer, op: &OpView, key: Name) -> Written {
    let entries = writer.ctx.as_ints(op.attr(key)?)?;
    let dynamic = entries.iter().filter(|&&entry| entry == DYNAMIC).count();
    let operands = op.operands.get(op.operands.len().checked_sub(dynamic)?..)?;
    write_mixed(writer, &entries, &mut operands.iter().copied(), SQUARE)
}
