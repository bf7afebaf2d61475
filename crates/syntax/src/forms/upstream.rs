//! The forms of `arith`, `math`, `scf`, `memref`, `affine` and `ub`.

use plainc_ir::ops::UpstreamFamily;
use plainc_ir::{OpKind, key};

use super::Form;
use super::Piece::*;
use crate::parser::{Draft, Parser};
use crate::scanner::Parse;

#[rustfmt::skip]
pub(super) fn form(_kind: OpKind, family: UpstreamFamily) -> Form {
    #[allow(unreachable_patterns)]
    match family {
        UpstreamFamily::Constant => &[
            Attributes, Text(" "), Attr(key::VALUE),
            custom!(result_of_value, |_, _| Some(())),
        ],
        _ => &[GenericOnly(&[])],
    }
}

fn result_of_value(parser: &mut Parser, op: &mut Draft) -> Parse {
    match op.attrs.get(key::VALUE).and_then(|value| parser.ctx.attr_type(value)) {
        Some(ty) => op.results.push(ty),
        None => return op.error("needs a number or dense elements"),
    }
    Ok(())
}
