//! The custom form of each family of ops, as a list of pieces that both reads and writes it.

/// A [`Piece::Custom`] from its reader, its writer and the keys of the attributes that it writes.
macro_rules! custom {
    ($read:expr, $write:expr $(, $key:expr)*) => {
        $crate::forms::Piece::Custom(&$crate::forms::Custom {
            read: $read,
            write: $write,
            keys: &[$($key),*],
        })
    };
}

mod composite;
mod core;
mod emitc;
mod function;
mod read;
mod structured;
mod tosa;
mod upstream;
mod vm;
mod write;

use plainc_ir::{Context, Family, Name, OpKind, Type};

use crate::parser::{Draft, Parser};
use crate::printer::{OpView, Writer, Written};
use crate::scanner::Parse;

pub(crate) type Form = &'static [Piece];

/// One part of a custom form. Operands are named by their position in the IR, so the text may
/// have them in another order.
#[derive(Clone, Copy)]
pub(crate) enum Piece {
    /// Punctuation and keywords, with the spaces to print around them.
    Text(&'static str),
    /// One operand.
    Operand(usize),
    /// This many operands from the first, with commas between.
    FirstOperands(usize),
    /// The operands from this one on, if there are any.
    OperandsFrom(usize),
    /// The type of one operand.
    TypeOf(usize),
    /// The types of the operands from this one on.
    TypesFrom(usize),
    /// The type of the next result.
    ResultType,
    /// The types of all the results.
    ResultTypes,
    /// `(types) -> results`, for the operands from this one on.
    Signature(usize),
    /// No text: there is a result of this type.
    Gives(Type),
    /// No text: there is a result with the type of this operand, which the text has stated.
    GivesTypeOf(usize),
    /// No text: there is a result, whose type follows from the op and its first operand's type.
    Infers(fn(&Context, OpKind, Type) -> Option<Type>),
    /// The edge with this number: a label, with its arguments and their types.
    Edge(usize),
    /// A string attribute.
    String(Name),
    /// A symbol reference.
    Symbol(Name),
    /// Any attribute.
    Attr(Name),
    /// A type attribute.
    TypeAttr(Name),
    /// A word whose presence is a unit attribute.
    Flag(&'static str, Name),
    /// One of these words, whose position is an `i64` attribute.
    Choice(Name, &'static [&'static str]),
    /// An item's visibility, if it is stated.
    Visibility,
    /// An item's own name.
    SymbolName,
    /// The attributes listed here, as `<key = value>`. Any may be read in that form.
    Properties(&'static [Name]),
    /// All attributes that no other piece writes, as `{key = value}`. It reads properties too.
    Attributes,
    /// The same after the word `attributes`, for where a region may follow.
    AttributesAfterKeyword,
    /// The items of a scope.
    Items,
    /// Pieces that are read if the first of them is next, and written if the op has the part named.
    Maybe(Present, Form),
    /// Text that the pieces above cannot describe.
    Custom(&'static Custom),
    /// The whole form of an op that has only the generic one, with the keys of its properties.
    GenericOnly(&'static [Name]),
}

/// The part of an op that makes an optional group appear.
#[derive(Clone, Copy)]
pub(crate) enum Present {
    Operand(usize),
    Attr(Name),
}

/// A piece with its own reader and writer.
pub(crate) struct Custom {
    pub(crate) read: for<'s> fn(&mut Parser<'s>, &mut Draft) -> Parse,
    /// Gives `None` if the form cannot express the op, which is then written in the generic form.
    pub(crate) write: fn(&mut Writer, &OpView) -> Written,
    /// The attributes that it writes.
    pub(crate) keys: &'static [Name],
}

pub(crate) fn of(kind: OpKind) -> Form {
    match kind.family() {
        Family::Core(family) => core::form(family),
        Family::EmitC(family) => emitc::form(family),
        Family::Vm(family) => vm::form(family),
        Family::Composite(family) => composite::form(kind, family),
        Family::Structured(family) => structured::form(kind, family),
        Family::Tosa(family) => tosa::form(kind, family),
        Family::Upstream(family) => upstream::form(kind, family),
    }
}

/// Whether some piece of `form` other than its attribute dictionary writes the attribute `key`.
pub(crate) fn writes(form: Form, key: Name) -> bool {
    use Piece::*;
    form.iter().any(|piece| match *piece {
        String(own) | Symbol(own) | Attr(own) | TypeAttr(own) | Flag(_, own) | Choice(own, _) => {
            own == key
        }
        Properties(keys) | GenericOnly(keys) | Custom(&self::Custom { keys, .. }) => {
            keys.contains(&key)
        }
        Maybe(_, inner) => writes(inner, key),
        _ => false,
    })
}
