//! The types of the standard functions, as far as it takes to tell another function from them.

use plainc_ir::{Context, Item, Type};

use crate::names::library::Prototype;
use crate::types::{Class, Types};

impl Prototype {
    /// Whether a call of the library's function can stand for one of `item`, with no value lost.
    pub(crate) fn suits(self, ctx: &Context, types: &mut Types, item: &Item) -> bool {
        let (Some(function), Some((result, params))) =
            (item.signature(ctx), self.letters.trim_end_matches(')').split_once('('))
        else {
            return false;
        };
        let mut class = |ty: Type| {
            let ty = types.get(ty);
            types[ty].class
        };
        let fixed = params.trim_end_matches('.');
        let count = function.inputs.len();
        let gives = match function.results[..] {
            [] => true,
            [ty] => result.chars().all(|letter| self.is(letter, class(ty), true)),
            _ => false,
        };
        gives
            && (count == fixed.len() || (count > fixed.len() && fixed != params))
            && fixed.chars().zip(&function.inputs).all(|(it, &ty)| self.is(it, class(ty), false))
    }

    /// Whether `letter` stands for `class`. An argument may be a narrower integer, unlike a result.
    fn is(self, letter: char, class: Class, is_result: bool) -> bool {
        let widths = |least: u8, most: u8| {
            class
                .int()
                .is_some_and(|it| it.max_bits <= most && (!is_result || it.min_bits >= least))
        };
        match (if letter == 'r' { self.real } else { letter }, class) {
            ('v', _) => false,
            ('x', _) | (_, Class::Unknown) => true,
            ('i', _) => widths(32, 32),
            ('l', _) => widths(32, 64),
            ('q', _) => widths(64, 64),
            ('s', _) => class == Class::Record,
            ('f', _) => class == Class::Float(32),
            ('d', _) => class == Class::Float(64),
            _ => matches!(class, Class::Pointer | Class::Array),
        }
    }
}
