//! Turns literals into the bits of numbers.

use plainc_ir::types::builtin::{Float, Integer, Signedness};
use plainc_ir::{AttrKind, Context, Type};

use crate::scanner::{Number, Parse, Scanner, error_at};

/// Reads numbers of one type.
pub(super) struct NumberReader<'c> {
    ctx: &'c Context,
    ty: Type,
    float: Option<&'c Float>,
    /// The bits that the type has, of the 128 that are kept.
    mask: u128,
    /// The largest magnitudes of a negative and of a positive integer, if the type takes integers.
    /// Those that a float takes are its bits.
    largest: Option<(u128, u128)>,
}

impl<'c> NumberReader<'c> {
    pub(super) fn new(ctx: &'c Context, ty: Type) -> Self {
        let (float, width) = (ctx.get::<Float>(ty), ctx.bit_width(ty).unwrap_or(64));
        let mask = u128::MAX.unbounded_shr(u128::BITS.saturating_sub(width));
        let (least, most_signed) = (mask / 2 + 1, mask / 2);
        let largest = match ctx.get::<Integer>(ty).map(|integer| integer.signedness) {
            _ if float.is_some() => Some((0, mask.min(u64::MAX.into()))),
            _ if !ctx.is_integer(ty) => None,
            Some(Signedness::Unsigned) if width > u128::BITS => Some((0, most_signed)),
            Some(Signedness::Unsigned) => Some((0, mask)),
            Some(Signedness::Signed) => Some((least, most_signed)),
            _ if width > u128::BITS => Some((least, most_signed)),
            _ => Some((least, mask)),
        };
        Self { ctx, ty, float, mask, largest }
    }

    /// Reads a number, or `true` or `false`.
    pub(super) fn read(&self, scanner: &mut Scanner) -> Parse<u128> {
        match scanner.peek() {
            b't' if self.mask == 1 && scanner.eat_word("true") => Ok(1),
            b'f' if self.mask == 1 && scanner.eat_word("false") => Ok(0),
            _ => self.bits(scanner.number()?),
        }
    }

    /// `number` as an attribute.
    pub(super) fn attr(&self, number: Number) -> Parse<AttrKind> {
        let bits = self.bits(number)?;
        Ok(match self.float {
            Some(_) => AttrKind::Float(bits as u64, self.ty),
            None => self.ctx.integer_kind(bits as i128, self.ty),
        })
    }

    fn bits(&self, number: Number) -> Parse<u128> {
        let refuse =
            |why: &str| error_at(number.loc, format!("{why} '{}'", self.ctx.show(self.ty)));
        if let Some(float) = self.float.filter(|_| !number.is_hex()) {
            let value = number.digits.parse().map(|it: f64| if number.negative { -it } else { it });
            return match value.ok().and_then(|value| float.encode(value)) {
                Some(bits) => Ok(bits.into()),
                None => refuse("only hexadecimal bits can give a constant of type"),
            };
        }
        let Some((negative, positive)) = self.largest else {
            return refuse("a number cannot have the type");
        };
        match number.magnitude() {
            Some(size) if number.negative && size <= negative => {
                Ok(size.wrapping_neg() & self.mask)
            }
            Some(size) if !number.negative && size <= positive => Ok(size),
            _ if number.is_float => refuse("floating point value not valid for type"),
            _ => refuse("integer constant out of range for type"),
        }
    }
}
