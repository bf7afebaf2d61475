//! The initial values of globals. One with long runs of equal elements is written in short.

use plainc_ir::types::builtin::Float;
use plainc_ir::{Attr, AttrKind, Context, Dense, Item, Language, Name, Type, key};

use super::helpers::REPEAT;
use crate::scalar;

/// An initialiser of fewer elements than this is written in full.
const FEW_ELEMENTS: usize = 1 << 10;

/// So is one whose runs are shorter than this on average.
const SHORT_RUN: usize = 32;

/// The attribute that gives a global of the C type `ty` the initial `value`, if it has one.
pub(super) fn of(ctx: &Context, value: Attr, ty: Type, language: Language) -> Option<(Name, Attr)> {
    let AttrKind::Dense(dense) = ctx.attr_kind(value) else { return None };
    let (shape, element) = ctx.shape(ty).unwrap_or((&[], ty));
    let (given, first) = (ctx.shape(dense.ty)?.1, dense.element_bytes(ctx).next()?);
    let element = ctx.unqualified(element);
    let (text, pieces) = Default::default();
    let mut list = List { ctx, given, element, skips_zeros: language == Language::C, text, pieces };
    let is_wide = ctx.byte_size(given).is_none();
    if is_wide || is_repetitive(ctx, dense, first.len()) {
        list.elements(&dense.bytes, dense.splat, shape);
        list.flush();
        return Some((key::PLAINC_INITIALISER, ctx.array_attr(list.pieces)));
    }
    let value = match shape {
        [] => list.number(first),
        _ if ctx.shape(dense.ty) == Some((shape, element)) => value,
        _ => {
            let (size, count) = (ctx.byte_size(element)?, if dense.splat { 1 } else { usize::MAX });
            let widened = |bits: u64| ctx.wrap_int(bits as i64, given).to_le_bytes();
            let widened = dense.elements(ctx).take(count).map(widened);
            let bytes = match given == element {
                true => dense.bytes.clone(),
                false => widened.flat_map(|bytes| bytes.into_iter().take(size)).collect(),
            };
            let ty = ctx.tensor(shape, element);
            ctx.attr(AttrKind::Dense(Dense { ty, bytes, splat: dense.splat, resource: None }))
        }
    };
    Some((key::INITIAL_VALUE, value))
}

/// Whether `dense`, whose elements have `size` bytes, has long runs. The emitter sees to zeros.
fn is_repetitive(ctx: &Context, dense: &Dense, size: usize) -> bool {
    let count = ctx.element_count(dense.ty).unwrap_or(0) as usize;
    let neighbours = dense.bytes.chunks(size).zip(dense.bytes.chunks(size).skip(1));
    count >= FEW_ELEMENTS
        && dense.bytes.iter().any(|&byte| byte != 0)
        && neighbours.filter(|(a, b)| a != b).nth(count / SHORT_RUN).is_none()
}

/// The macros in the initialiser of `item`.
pub(super) fn macros_used<'c>(ctx: &'c Context, item: &Item) -> impl Iterator<Item = &'c str> {
    let pieces = item.attr(key::PLAINC_INITIALISER).and_then(|list| ctx.as_array(list));
    let text = |&piece: &Attr| match ctx.attr_kind(piece) {
        AttrKind::Opaque(text) => Some(&**text),
        _ => None,
    };
    let words =
        pieces.into_iter().flatten().filter_map(text).flat_map(|it| it.split([' ', '{', '(']));
    words.filter(|word| word.starts_with(REPEAT.name()))
}

/// An initialiser that is being written.
struct List<'c> {
    ctx: &'c Context,
    /// The type of an element in the input, and in C.
    given: Type,
    element: Type,
    /// Whether an element can be given its place, as in `[7] = 1`.
    skips_zeros: bool,
    /// What follows `pieces`.
    text: String,
    pieces: Vec<Attr>,
}

impl List<'_> {
    fn flush(&mut self) {
        self.pieces.push(self.ctx.opaque_attr(&std::mem::take(&mut self.text)));
    }

    fn number(&self, bytes: &[u8]) -> Attr {
        let bits = value_of(bytes) as u64;
        match self.ctx.is::<Float>(self.element) {
            true => self.ctx.attr(AttrKind::Float(bits, self.element)),
            false => self.ctx.int_attr(self.ctx.wrap_int(bits as i64, self.given), self.element),
        }
    }

    /// Writes an array of this `shape`. If it is a splat, `bytes` are those of one element.
    fn elements(&mut self, bytes: &[u8], is_splat: bool, shape: &[i64]) {
        let Some((&length, inner)) = shape.split_first() else { return self.single(bytes) };
        let size = if is_splat { bytes.len() } else { bytes.len() / length as usize };
        let (mut rows, mut runs) = (bytes.chunks(size).peekable(), Vec::new());
        while let Some(row) = rows.next() {
            let repeats = std::iter::from_fn(|| rows.next_if_eq(&row)).count();
            runs.push((row, if is_splat { length as usize } else { 1 + repeats }));
        }
        let (mut start, mut written, last) = (0, 0, runs.len() - 1);
        self.text.push('{');
        for (index, (row, count)) in runs.into_iter().enumerate() {
            let is_zero = row.iter().all(|&byte| byte == 0);
            let is_left_out = index == last || (self.skips_zeros && count > 1);
            if is_zero && last == 0 {
                self.elements(row, is_splat, inner);
            } else if !(is_zero && is_left_out) {
                self.text.push_str(if written > 0 { ",\n  " } else { "" });
                if written != start {
                    self.text += &format!("[{start}] = ");
                }
                self.repeat(count, &mut |list| list.elements(row, is_splat, inner));
                written = start + count;
            }
            start += count;
        }
        self.text.push('}');
    }

    /// Writes `count` copies of what `write` does, with a macro for each decimal digit.
    fn repeat(&mut self, count: usize, write: &mut dyn FnMut(&mut Self)) {
        let mut separator = "";
        for power in (0..=count.ilog10()).rev().map(|exponent| 10_usize.pow(exponent)) {
            let digit = count / power % 10;
            for copy in 0..digit {
                self.text.push_str(std::mem::replace(&mut separator, ", "));
                if copy == 0 && power > 1 {
                    self.text += &format!("{}{power}(", REPEAT.name());
                }
                write(self);
            }
            self.text.push_str(if digit > 0 && power > 1 { ")" } else { "" });
        }
    }

    fn single(&mut self, bytes: &[u8]) {
        if self.ctx.byte_size(self.given).is_some() {
            self.flush();
            let number = self.number(bytes);
            self.pieces.extend([self.ctx.type_attr(self.element), number]);
        } else {
            let bits = self.ctx.bit_width(self.given).unwrap_or(i128::BITS);
            let words = scalar::wide_words(value_of(bytes) as i128, bits);
            let words: Vec<String> = words.map(|word| format!("{word:#X}u")).collect();
            self.text += &format!("{{{{{}}}}}", words.join(", "));
        }
    }
}

fn value_of(little_endian: &[u8]) -> u128 {
    little_endian.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}
