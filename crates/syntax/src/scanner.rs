//! Reads tokens on demand. The parser always knows what it expects, so there is no token stream,
//! and shapes such as `4x8xf32` need no second look.

use std::borrow::Cow;

use plainc_ir::{Diagnostic, Loc};
use smallvec::SmallVec;

/// The result of reading something. Reading stops at the first error.
pub(crate) type Parse<T = ()> = Result<T, Box<Diagnostic>>;

pub(crate) fn error_at<T>(loc: Loc, message: impl Into<String>) -> Parse<T> {
    Err(Box::new(Diagnostic::error(loc, message)))
}

/// A number as written, before its type is known.
#[derive(Clone, Copy)]
pub(crate) struct Number<'s> {
    pub(crate) negative: bool,
    /// The text after the sign.
    pub(crate) digits: &'s str,
    pub(crate) is_float: bool,
    pub(crate) loc: Loc,
}

impl Number<'_> {
    pub(crate) fn is_hex(&self) -> bool {
        self.digits.starts_with("0x")
    }

    /// The value of an integer without its sign, if it fits in 128 bits.
    pub(crate) fn magnitude(&self) -> Option<u128> {
        match self.digits.strip_prefix("0x") {
            Some(hex) => u128::from_str_radix(hex, 16).ok(),
            None => self.digits.parse().ok(),
        }
    }

    /// The value of an integer whose magnitude fits in 64 bits.
    pub(crate) fn integer(&self) -> Option<i128> {
        let magnitude = i128::from(u64::try_from(self.magnitude()?).ok()?);
        Some(if self.negative { -magnitude } else { magnitude })
    }
}

/// A position in the text, which is always at the start of a token or at the end.
#[derive(Clone, Copy)]
pub(crate) struct Scanner<'s> {
    text: &'s str,
    at: usize,
    /// Where the last token read ends.
    last_end: usize,
}

const WORD: u8 = 1;
const SUFFIX: u8 = 2;

/// For each byte, whether it continues a bare word, and whether it continues a name after a sigil.
static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0u8;
    while byte < 128 {
        if byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.') {
            classes[byte as usize] = WORD | SUFFIX;
        }
        byte += 1;
    }
    classes[b'-' as usize] = SUFFIX;
    classes
};

impl<'s> Scanner<'s> {
    pub(crate) fn new(text: &'s str) -> Self {
        let mut scanner = Self { text, at: 0, last_end: 0 };
        scanner.seek(if text.starts_with('\u{feff}') { 3 } else { 0 });
        scanner
    }

    pub(crate) fn text(&self) -> &'s str {
        self.text
    }

    pub(crate) fn offset(&self) -> usize {
        self.at
    }

    /// Goes on at the first token from `offset`.
    #[inline]
    pub(crate) fn seek(&mut self, offset: usize) {
        let bytes = self.text.as_bytes();
        let mut at = offset;
        loop {
            match bytes.get(at) {
                Some(b' ' | b'\n' | b'\t' | b'\r') => at += 1,
                Some(b'/') if bytes.get(at + 1) == Some(&b'/') => at = self.end_of_line(at),
                _ => break,
            }
        }
        (self.last_end, self.at) = (offset, at);
    }

    /// Moves on to `offset`, or past it if it is in a string or a comment, and says whether a token
    /// starts there. Only its own line is read, since neither goes on to the next.
    pub(crate) fn advance_to(&mut self, offset: usize) -> bool {
        let between = self.text.as_bytes().get(self.at..offset).unwrap_or_default();
        if let Some(line_feed) = memchr::memrchr(b'\n', between) {
            self.seek(self.at + line_feed);
        }
        while self.at < offset {
            if self.skip_token().is_err() {
                self.seek(self.end_of_line(self.at));
            }
        }
        self.at == offset
    }

    fn end_of_line(&self, from: usize) -> usize {
        let rest = &self.text.as_bytes()[from..];
        from + memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())
    }

    fn take(&mut self, end: usize) -> &'s str {
        let token = &self.text[self.at..end];
        self.seek(end);
        token
    }

    #[inline]
    fn byte(&self, offset: usize) -> u8 {
        self.text.as_bytes().get(offset).copied().unwrap_or(0)
    }

    #[inline]
    fn end_of_run(&self, from: usize, continues: impl Fn(u8) -> bool) -> usize {
        let rest = &self.text.as_bytes()[from..];
        from + rest.iter().position(|&byte| !continues(byte)).unwrap_or(rest.len())
    }

    /// The first byte of the next token, or 0 at the end.
    #[inline]
    pub(crate) fn peek(&self) -> u8 {
        self.byte(self.at)
    }

    /// Whether `{` is next, and does not open the trailer.
    pub(crate) fn is_at_brace(&self) -> bool {
        self.peek() == b'{' && self.byte(self.at + 1) != b'-'
    }

    pub(crate) fn is_at_end(&self) -> bool {
        self.at == self.text.len()
    }

    /// Whether the next token starts with `byte` and touches the last one.
    pub(crate) fn touches(&self, byte: u8) -> bool {
        self.at == self.last_end && self.peek() == byte
    }

    /// Whether the next token is the first on its line.
    pub(crate) fn starts_line(&self) -> bool {
        self.last_end == 0 || self.text.as_bytes()[self.last_end..self.at].contains(&b'\n')
    }

    /// The next token's place.
    pub(crate) fn loc(&self) -> Loc {
        self.loc_at(self.at)
    }

    fn loc_at(&self, start: usize) -> Loc {
        Loc::span(start..self.end_of_run((start + 1).min(self.text.len()), is_word_byte))
    }

    /// The place of all that was read since `start`.
    pub(crate) fn loc_since(&self, start: usize) -> Loc {
        Loc::span(start..self.last_end)
    }

    pub(crate) fn text_since(&self, start: usize) -> &'s str {
        &self.text[start..self.last_end.max(start)]
    }

    #[cold]
    pub(crate) fn expected<T>(&self, what: impl std::fmt::Display) -> Parse<T> {
        match self.text[self.at..].chars().next() {
            None => {
                let loc = Loc::span(self.last_end.saturating_sub(1)..self.last_end);
                error_at(loc, format!("expected {what}, but the input ends here"))
            }
            Some(found) if !found.is_ascii_graphic() => {
                let code = u32::from(found);
                error_at(
                    self.loc(),
                    format!("expected {what}, but found the character U+{code:04X}"),
                )
            }
            Some(_) => error_at(self.loc(), format!("expected {what}")),
        }
    }

    /// Reads `punctuation`, if it is next.
    #[inline]
    pub(crate) fn eat(&mut self, punctuation: &str) -> bool {
        let found = (self.at..).zip(punctuation.bytes()).all(|(at, byte)| self.byte(at) == byte);
        if found {
            self.seek(self.at + punctuation.len());
        }
        found
    }

    #[inline]
    pub(crate) fn expect(&mut self, punctuation: &str) -> Parse {
        if self.eat(punctuation) { Ok(()) } else { self.expected(format_args!("'{punctuation}'")) }
    }

    /// The bare word that is next, or nothing.
    #[inline]
    pub(crate) fn peek_word(&self) -> &'s str {
        match self.peek() {
            b'a'..=b'z' | b'A'..=b'Z' | b'_' => {
                &self.text[self.at..self.end_of_run(self.at, is_word_byte)]
            }
            _ => "",
        }
    }

    #[inline]
    pub(crate) fn word(&mut self) -> Option<&'s str> {
        let word = self.peek_word();
        (!word.is_empty()).then(|| {
            self.seek(self.at + word.len());
            word
        })
    }

    #[inline]
    pub(crate) fn eat_word(&mut self, word: &str) -> bool {
        !is_word_byte(self.byte(self.at + word.len())) && self.eat(word)
    }

    pub(crate) fn expect_word(&mut self, word: &str) -> Parse {
        if self.eat_word(word) { Ok(()) } else { self.expected(format_args!("'{word}'")) }
    }

    /// The name after `sigil`, if that is next: `x` of `%x`.
    #[inline]
    pub(crate) fn name_after(&mut self, sigil: u8) -> Option<&'s str> {
        if self.peek() != sigil {
            return None;
        }
        let start = self.at + 1;
        let end = match self.byte(start) {
            b'0'..=b'9' => self.end_of_run(start, |byte| byte.is_ascii_digit()),
            _ => self.end_of_run(start, |byte| CLASSES[byte as usize] & SUFFIX != 0),
        };
        (end > start).then(|| {
            self.seek(end);
            &self.text[start..end]
        })
    }

    /// A run of decimal digits, as in a shape, where `0x4` is not a number.
    pub(crate) fn digits(&mut self) -> Option<&'s str> {
        let end = self.end_of_run(self.at, |byte| byte.is_ascii_digit());
        (end > self.at).then(|| self.take(end))
    }

    pub(crate) fn number(&mut self) -> Parse<Number<'s>> {
        let start = self.at;
        let negative = self.eat("-");
        let digits_from = |from| self.end_of_run(from, |byte| byte.is_ascii_digit());
        let mut end = digits_from(self.at);
        if end == self.at {
            return self.expected("a number");
        }
        let is_float = self.byte(end) == b'.';
        if is_float {
            end = digits_from(end + 1);
            let exponent = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
            if matches!(self.byte(end), b'e' | b'E') && self.byte(exponent).is_ascii_digit() {
                end = digits_from(exponent);
            }
        } else if self.text[self.at..].starts_with("0x") && self.byte(end + 1).is_ascii_hexdigit() {
            end = self.end_of_run(end + 1, |byte| byte.is_ascii_hexdigit());
        }
        Ok(Number { negative, digits: self.take(end), is_float, loc: Loc::span(start..end) })
    }

    /// An integer that fits in 64 bits, with or without a sign.
    pub(crate) fn integer(&mut self) -> Parse<i64> {
        if !matches!(self.peek(), b'-' | b'0'..=b'9') {
            return self.expected("integer value");
        }
        let number = self.number()?;
        match number.integer().filter(|&value| value >= i64::MIN.into()) {
            Some(value) => Ok(value as i64),
            None => error_at(number.loc, "expected an integer that fits in 64 bits"),
        }
    }

    /// The text between the quotes of a string, with its escapes still in.
    pub(crate) fn raw_string(&mut self) -> Parse<&'s str> {
        if self.peek() != b'"' {
            return self.expected("string");
        }
        let mut end = self.at + 1;
        loop {
            let rest = self.text.as_bytes().get(end..).unwrap_or_default();
            end += memchr::memchr3(b'"', b'\\', b'\n', rest).unwrap_or(rest.len());
            match self.byte(end) {
                b'"' => break,
                b'\\' => end += 2,
                _ => return error_at(self.loc(), "this string is not closed on its line"),
            }
        }
        let quoted = self.take(end + 1);
        Ok(&quoted[1..quoted.len() - 1])
    }

    pub(crate) fn string_bytes(&mut self) -> Parse<Cow<'s, [u8]>> {
        let start = self.at;
        let raw = self.raw_string()?.as_bytes();
        if !raw.contains(&b'\\') {
            return Ok(raw.into());
        }
        let (mut bytes, mut rest) = (Vec::with_capacity(raw.len()), raw);
        while !rest.is_empty() {
            let (byte, length) = match *rest {
                [b'\\', escaped @ (b'"' | b'\\'), ..] => (escaped, 2),
                [b'\\', b'n', ..] => (b'\n', 2),
                [b'\\', b't', ..] => (b'\t', 2),
                [b'\\', ..] => match rest.get(1..3).map(const_hex::decode_to_array::<_, 1>) {
                    Some(Ok([byte])) => (byte, 3),
                    _ => {
                        let at = start + 1 + raw.len() - rest.len();
                        return error_at(Loc::span(at..at + 2), "unknown escape in string literal");
                    }
                },
                _ => (rest[0], 1),
            };
            bytes.push(byte);
            rest = &rest[length..];
        }
        Ok(bytes.into())
    }

    /// Reads `"0x..."`. Its first bytes fill `head`, and the rest are given if there were enough.
    /// In the listing of `bytecode`, the rest may be `@start:end`, which is a part of that.
    pub(crate) fn bytes_after(
        &mut self,
        head: &mut [u8],
        bytecode: &[u8],
    ) -> Parse<Option<Vec<u8>>> {
        let (start, text) = (self.at, self.raw_string()?);
        let not_hex = || error_at(self.loc_at(start), "expected pairs of hex digits after \"0x\"");
        let Some(digits) = text.strip_prefix("0x") else { return not_hex() };
        let Some((first, rest)) = digits.split_at_checked(2 * head.len()) else { return Ok(None) };
        let bytes = match rest.strip_prefix('@').and_then(|range| range.split_once(':')) {
            Some((start, end)) => (start.parse().ok().zip(end.parse().ok()))
                .and_then(|(start, end): (usize, usize)| Some(bytecode.get(start..end)?.to_vec())),
            None => const_hex::decode(rest).ok(),
        };
        let bytes = bytes.filter(|_| const_hex::decode_to_slice(first, head).is_ok());
        bytes.map_or_else(not_hex, |bytes| Ok(Some(bytes)))
    }

    /// A string that must be UTF-8, because it is a name or C text.
    pub(crate) fn string(&mut self) -> Parse<String> {
        let start = self.at;
        String::from_utf8(self.string_bytes()?.into_owned())
            .or_else(|_| error_at(self.loc_since(start), "this string must be valid UTF-8"))
    }

    /// A bare word or a string.
    pub(crate) fn key(&mut self) -> Parse<Cow<'s, str>> {
        match self.word() {
            Some(word) => Ok(word.into()),
            None if self.peek() == b'"' => self.string().map(Cow::from),
            None => self.expected("a name"),
        }
    }

    /// Reads one token of any kind.
    pub(crate) fn skip_token(&mut self) -> Parse {
        match self.peek() {
            b'"' => drop(self.raw_string()?),
            b'-' | b'>' if self.eat("->") || self.eat(">=") => {}
            byte if is_word_byte(byte) => self.seek(self.end_of_run(self.at, is_word_byte)),
            _ => self.seek(self.text.ceil_char_boundary(self.at + 1)),
        }
        Ok(())
    }

    /// Reads an opening bracket and all up to its partner.
    pub(crate) fn skip_brackets(&mut self) -> Parse {
        self.skip_group(true)
    }

    /// As [`Scanner::skip_brackets`], for the body of another dialect's attribute or type. There
    /// `//` starts no comment.
    pub(crate) fn skip_foreign_brackets(&mut self) -> Parse {
        self.skip_group(false)
    }

    fn skip_group(&mut self, has_comments: bool) -> Parse {
        let (start, mut at) = (*self, self.at);
        let mut open = SmallVec::<[u8; 16]>::new();
        loop {
            match (self.byte(at), self.byte(at + 1)) {
                (b'"', _) => {
                    self.at = at;
                    at += self.raw_string()?.len() + 1;
                }
                (b'/', b'/') if has_comments => at = self.end_of_line(at),
                (b'-', b'>') | (b'<', b'=') => at += 1,
                (b'>', b'=') if open.last() != Some(&b'<') => {}
                (bracket @ (b'<' | b'(' | b'[' | b'{'), _) => open.push(bracket),
                (b'>' | b')' | b']' | b'}', _) => drop(open.pop()),
                _ if at >= self.text.len() => {
                    return error_at(start.loc(), "this bracket is never closed");
                }
                _ => {}
            }
            at += 1;
            if open.is_empty() {
                self.seek(self.text.ceil_char_boundary(at));
                return Ok(());
            }
        }
    }
}

#[inline]
fn is_word_byte(byte: u8) -> bool {
    CLASSES[byte as usize] & WORD != 0
}
