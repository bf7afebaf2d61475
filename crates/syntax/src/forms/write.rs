//! Writes an op by following the pieces of its form.

use plainc_ir::{Attr, Name, Visibility, write_string, write_symbol};

use super::{Form, Piece, Present};
use crate::printer::{OpView, Writer, Written};

impl Writer<'_> {
    pub(crate) fn pieces(&mut self, form: Form, op: &OpView) -> Written {
        for &piece in form {
            match piece {
                Piece::Custom(custom) => (custom.write)(self, op)?,
                Piece::Items => self.scope(),
                Piece::Maybe(part, inner) if has(op, part) => self.pieces(inner, op)?,
                _ => self.leaf(piece, op)?,
            }
        }
        Some(())
    }

    fn leaf(&mut self, piece: Piece, op: &OpView) -> Written {
        let ctx = self.ctx;
        let from = |first: usize| op.operands.get(first..).unwrap_or_default();
        match piece {
            Piece::Text(text) => self.spaced(text),
            Piece::Operand(index) => self.value(op.operand(index)?),
            Piece::FirstOperands(count) => self.values(op.operands.get(..count)?),
            Piece::OperandsFrom(first) => self.values(from(first)),
            Piece::TypeOf(index) => self.types_of(&[op.operand(index)?]),
            Piece::TypesFrom(first) => self.types_of(from(first)),
            Piece::ResultType => self.ty(*op.results.first()?),
            Piece::ResultTypes => self.list(op.results.iter().copied(), |it, ty| it.ty(ty)),
            Piece::Signature(first) => self.op_signature(from(first), &op.results),
            Piece::Edge(index) => self.edge(op.edges.get(index)?),
            Piece::String(key) => write_string(&mut self.out, ctx.as_bytes(op.attr(key)?)?),
            Piece::Symbol(key) => {
                write_symbol(&mut self.out, ctx.text(ctx.as_symbol(op.attr(key)?)?))
            }
            Piece::Attr(key) => self.attr(op.attr(key)?),
            Piece::TypeAttr(key) => self.ty(ctx.as_type(op.attr(key)?)?),
            Piece::Flag(word, key) if op.attr(key).is_some() => self.word(word),
            Piece::Choice(key, words) => self.text(words.get(ctx.as_int(op.attr(key)?)? as usize)?),
            Piece::Visibility if op.item?.visibility != Visibility::Public => {
                self.word(op.item?.visibility.keyword());
            }
            Piece::SymbolName => write_symbol(&mut self.out, ctx.text(op.item?.name?)),
            Piece::Properties(keys) => self.properties(op, keys),
            Piece::Attributes => self.other_attributes(op, " "),
            Piece::AttributesAfterKeyword => self.other_attributes(op, " attributes "),
            Piece::GenericOnly(_) => return None,
            _ => {}
        }
        Some(())
    }

    /// Integers go without their type, which the op implies.
    fn properties(&mut self, op: &OpView, keys: &[Name]) {
        let present: Vec<_> = keys.iter().filter_map(|&key| Some((key, op.attr(key)?))).collect();
        if !present.is_empty() {
            self.spaced(" <");
            self.list(present, |printer, (key, value)| match printer.ctx.as_int(value) {
                Some(number) => {
                    printer.display(format_args!("{} = {number}", printer.ctx.text(key)))
                }
                None => printer.named_attr((key, value)),
            });
            self.text(">");
        }
    }

    /// Writes `lead` and then the attributes that no piece of the op's form writes, if there are any.
    pub(crate) fn other_attributes(&mut self, op: &OpView, lead: &str) {
        let form = super::of(op.kind);
        let others = op.attrs.iter().copied().filter(|&(key, _)| !super::writes(form, key));
        let mut others: Vec<(Name, Attr)> = others.collect();
        others.sort_by_key(|entry| self.ctx.text(entry.0));
        if !others.is_empty() {
            self.spaced(lead);
            self.dictionary(&others);
        }
    }
}

fn has(op: &OpView, part: Present) -> bool {
    match part {
        Present::Operand(index) => index < op.operands.len(),
        Present::Attr(plainc_ir::key::SYM_NAME) => op.item.is_some_and(|item| item.name.is_some()),
        Present::Attr(key) => op.attr(key).is_some(),
    }
}
