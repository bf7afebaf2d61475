//! The numbers, lists and sections that bytecode is made of.

use std::ops::Range;

/// The result of decoding something. An error is the rest of a sentence that starts with the name
/// of the file.
pub(super) type Decode<T = ()> = Result<T, String>;

/// A part of the file that is yet to be read.
#[derive(Clone, Copy, Default)]
pub(super) struct Bytes<'b> {
    rest: &'b [u8],
    /// Where `rest` starts in the file.
    at: usize,
}

impl<'b> Bytes<'b> {
    pub(super) fn new(file: &'b [u8]) -> Self {
        Self { rest: file, at: 0 }
    }

    pub(super) fn rest(&self) -> &'b [u8] {
        self.rest
    }

    pub(super) fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    /// Where the rest is in the file.
    pub(super) fn range(&self) -> Range<usize> {
        self.at..self.at + self.rest.len()
    }

    #[cold]
    pub(super) fn damaged<T>(&self, what: &str) -> Decode<T> {
        Err(format!("is bytecode that is damaged or cut short: at byte {}, {what}", self.at))
    }

    /// Checks that all has been read.
    pub(super) fn finish(&self) -> Decode {
        if self.is_empty() { Ok(()) } else { self.damaged("bytes are left over") }
    }

    pub(super) fn take(&mut self, length: u64) -> Decode<Self> {
        let parts = usize::try_from(length).ok().and_then(|it| self.rest.split_at_checked(it));
        let Some((taken, rest)) = parts else { return self.damaged("the data ends too soon") };
        let taken = Self { rest: taken, at: self.at };
        *self = Self { rest, at: taken.range().end };
        Ok(taken)
    }

    pub(super) fn byte(&mut self) -> Decode<u8> {
        Ok(self.take(1)?.rest[0])
    }

    /// A number whose first byte has one low zero bit for each byte that follows.
    pub(super) fn number(&mut self) -> Decode<u64> {
        let first = self.byte()?;
        let more = first.trailing_zeros();
        let high = self.take(more.into())?.rest.iter().rev();
        let high = high.fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        Ok(if first == 0 { high } else { (high << 8 | u64::from(first)) >> (more + 1) })
    }

    /// A number whose lowest bit is a flag.
    pub(super) fn flagged(&mut self) -> Decode<(u64, bool)> {
        self.number().map(|bits| (bits >> 1, bits & 1 == 1))
    }

    pub(super) fn signed(&mut self) -> Decode<i64> {
        self.flagged().map(|(size, is_negative)| if is_negative { !size } else { size } as i64)
    }

    /// A length and that many bytes.
    pub(super) fn blob(&mut self) -> Decode<Self> {
        let length = self.number()?;
        self.take(length)
    }

    /// A count and that many items. Each must take a byte at least.
    pub(super) fn list<T>(
        &mut self,
        mut read: impl FnMut(&mut Self) -> Decode<T>,
    ) -> Decode<Vec<T>> {
        (0..self.number()?).map(|_| read(self)).collect()
    }

    /// Text that ends with a zero byte.
    pub(super) fn text(&mut self) -> Decode<&'b str> {
        let length = memchr::memchr(0, self.rest).unwrap_or(self.rest.len());
        let text = self.take(length as u64)?.rest;
        self.byte()?;
        std::str::from_utf8(text).or_else(|_| self.damaged("some text is not UTF-8"))
    }

    /// Skips the padding up to a multiple of `alignment`.
    pub(super) fn align(&mut self, alignment: u64) -> Decode {
        if !alignment.is_power_of_two() {
            return self.damaged("an alignment is not a power of two");
        }
        self.take((self.at as u64).wrapping_neg() % alignment).map(drop)
    }

    /// A section's id and its content.
    pub(super) fn section(&mut self) -> Decode<(u8, Self)> {
        const IS_ALIGNED: u8 = 0x80;
        let (id, length) = (self.byte()?, self.number()?);
        if id & IS_ALIGNED != 0 {
            let alignment = self.number()?;
            self.align(alignment)?;
        }
        Ok((id & !IS_ALIGNED, self.take(length)?))
    }

    /// The entry of `table` that `index` names.
    pub(super) fn pick<'t, T>(&self, table: &'t [T], index: u64) -> Decode<&'t T> {
        let entry = usize::try_from(index).ok().and_then(|index| table.get(index));
        entry.map_or_else(|| self.damaged("an index is out of range"), Ok)
    }

    /// Reads an index, and gives that entry of `table`.
    pub(super) fn entry<'t, T>(&mut self, table: &'t [T]) -> Decode<&'t T> {
        let index = self.number()?;
        self.pick(table, index)
    }
}
