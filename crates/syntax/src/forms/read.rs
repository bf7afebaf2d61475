//! Reads an op by following the pieces of its form.

use plainc_ir::{Attr, Type, Value, key};

use super::{Form, Piece};
use crate::parser::{Draft, Parser};
use crate::scanner::Parse;

impl Parser<'_> {
    pub(crate) fn pieces(&mut self, form: Form, op: &mut Draft) -> Parse {
        for &piece in form {
            // Only these three recurse, so they stay out of the large frame of `leaf`.
            match piece {
                Piece::Custom(custom) => (custom.read)(self, op)?,
                Piece::Items => op.content = self.scope(op.kind)?,
                Piece::Maybe(_, inner) if self.is_at_piece(inner[0]) => self.pieces(inner, op)?,
                _ => self.leaf(piece, op)?,
            }
        }
        Ok(())
    }

    fn is_at_piece(&mut self, piece: Piece) -> bool {
        match piece {
            Piece::Text(text) => {
                let here = **self;
                let found = self.literal(text).is_ok();
                **self = here;
                found
            }
            Piece::String(_) => self.peek() == b'"',
            Piece::Symbol(_) | Piece::SymbolName => self.peek() == b'@',
            _ => self.is_at_operand(),
        }
    }

    /// Reads the words and punctuation of `text`.
    pub(crate) fn literal(&mut self, text: &str) -> Parse {
        let mut rest = text.trim_ascii_start();
        while !rest.is_empty() {
            let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
            let word = rest.bytes().take_while(is_word).count();
            let length = if rest.starts_with("->") { 2 } else { word.max(1) };
            if word > 0 {
                self.expect_word(&rest[..length])
            } else {
                self.expect(&rest[..length])
            }?;
            rest = rest[length..].trim_ascii_start();
        }
        Ok(())
    }

    fn leaf(&mut self, piece: Piece, op: &mut Draft) -> Parse {
        match piece {
            Piece::Text(text) => self.literal(text)?,
            Piece::Operand(index) => place(op, index, self.value()?),
            Piece::FirstOperands(count) => {
                for index in 0..count {
                    self.literal(if index > 0 { "," } else { "" })?;
                    place(op, index, self.value()?);
                }
            }
            Piece::OperandsFrom(first) => {
                let values = self.values()?;
                values.into_iter().enumerate().for_each(|(at, it)| place(op, first + at, it));
            }
            Piece::TypeOf(index) => drop(self.type_of(operand(op, index)?)?),
            Piece::TypesFrom(first) => {
                self.types_of(op.operands.get(first..).unwrap_or_default())?
            }
            Piece::ResultType => op.results.push(self.ty()?),
            Piece::ResultTypes => op.results.extend(self.types()?),
            Piece::Signature(first) => self.signature(op, first)?,
            Piece::Gives(ty) => op.results.push(ty),
            Piece::GivesTypeOf(index) => {
                let ty = self.body().ty(operand(op, index)?);
                op.results.push(ty);
            }
            Piece::Infers(infer) => {
                let given = op.operands.first().map_or(Type::NONE, |&it| self.body().ty(it));
                match infer(self.ctx, op.kind, given) {
                    Some(ty) => op.results.push(ty),
                    None => return op.error(format!("cannot take '{}'", self.ctx.show(given))),
                }
            }
            Piece::Edge(_) => op.edges.push(self.edge()?),
            Piece::Properties(_) => self.properties(&mut op.attrs)?,
            Piece::Attributes => {
                self.properties(&mut op.attrs)?;
                self.attributes(&mut op.attrs)?;
            }
            Piece::AttributesAfterKeyword if self.eat_word("attributes") => {
                self.expect("{")?;
                self.entries_until("}", &mut op.attrs)?;
            }
            _ => {
                if let Some((key, value)) = self.attribute_piece(piece)? {
                    op.attrs.set(key, value);
                }
            }
        }
        Ok(())
    }

    fn attribute_piece(&mut self, piece: Piece) -> Parse<Option<(plainc_ir::Name, Attr)>> {
        let ctx = self.ctx;
        Ok(match piece {
            Piece::String(key) => Some((key, ctx.string_attr(self.string_bytes()?))),
            Piece::Symbol(key) => Some((key, ctx.symbol_attr(self.symbol()?))),
            Piece::Attr(key) => Some((key, self.attr()?)),
            Piece::TypeAttr(key) => Some((key, ctx.type_attr(self.ty()?))),
            Piece::Flag(word, key) => self.eat_word(word).then(|| (key, ctx.unit_attr())),
            Piece::Choice(key, words) => {
                let here = **self;
                let given = self.key().unwrap_or_default();
                match words.iter().position(|word| *word == given) {
                    Some(number) => Some((key, ctx.int_attr(number as i64, Type::I64))),
                    None => return here.expected(format_args!("one of {}", words.join(", "))),
                }
            }
            Piece::Visibility => {
                let word = ["public", "private", "nested"].into_iter().find(|it| self.eat_word(it));
                word.map(|word| (key::SYM_VISIBILITY, ctx.string_attr(word)))
            }
            Piece::SymbolName => Some((key::SYM_NAME, ctx.string_attr(ctx.text(self.symbol()?)))),
            _ => None,
        })
    }
}

/// Sets operand `index`. Earlier ones that the text has yet to give hold `value` until it does.
fn place(op: &mut Draft, index: usize, value: Value) {
    while op.operands.len() <= index {
        op.operands.push(value);
    }
    op.operands[index] = value;
}

fn operand(op: &Draft, index: usize) -> Parse<Value> {
    op.operands.get(index).map_or_else(|| op.error("has too few operands"), |&value| Ok(value))
}
