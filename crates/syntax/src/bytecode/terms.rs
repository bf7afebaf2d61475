//! Gives the text of attributes and types. Each is decoded once, and a long one gets an alias.

use std::fmt::Write;
use std::rc::Rc;

use plainc_ir::{limits, write_key, write_string};

use super::bytes::{Bytes, Decode};
use super::tables::{Tables, Term};
use super::types::UNIFORM_QUANTISED;

/// The longest text that is repeated at each use.
const INLINE_BYTES: usize = 100;
/// How many bytes of text a byte of bytecode may stand for. It keeps time and memory linear.
const GROWTH: usize = 4 * INLINE_BYTES;

/// What a term is, and so which table it is in and how it is written.
#[derive(Clone, Copy)]
enum Sort {
    Attr,
    Type,
    /// An attribute that is a location, without the `loc(...)` around it.
    Location,
}

pub(super) struct Terms<'t, 'b> {
    pub(super) tables: &'t Tables<'b>,
    /// The text that stands for each term so far, by its [`Sort`].
    known: [Vec<Option<Rc<str>>>; 3],
    aliases: String,
    depth: usize,
    /// How many more bytes of text may be made.
    budget: usize,
}

impl<'t, 'b> Terms<'t, 'b> {
    pub(super) fn new(tables: &'t Tables<'b>, file_bytes: usize) -> Self {
        let known = [&tables.attrs, &tables.types, &tables.attrs].map(|it| vec![None; it.len()]);
        let budget = file_bytes.saturating_mul(GROWTH).min(limits::SOURCE_BYTES);
        Self { tables, known, aliases: String::new(), depth: 0, budget }
    }

    /// The definitions of the aliases that were given out.
    pub(super) fn into_aliases(self) -> String {
        self.aliases
    }

    /// Reads the index of an attribute, and gives its text.
    pub(super) fn attr(&mut self, bytes: &mut Bytes) -> Decode<Rc<str>> {
        let index = bytes.number()?;
        self.attr_at(bytes, index)
    }

    /// The text of the attribute `index`, which was read from `bytes`.
    pub(super) fn attr_at(&mut self, bytes: &Bytes, index: u64) -> Decode<Rc<str>> {
        self.term(Sort::Attr, bytes, index)
    }

    pub(super) fn ty(&mut self, bytes: &mut Bytes) -> Decode<Rc<str>> {
        let index = bytes.number()?;
        self.type_at(bytes, index)
    }

    pub(super) fn type_at(&mut self, bytes: &Bytes, index: u64) -> Decode<Rc<str>> {
        self.term(Sort::Type, bytes, index)
    }

    /// Reads the index of a location, and gives what goes inside `loc(...)`.
    pub(super) fn location(&mut self, bytes: &mut Bytes) -> Decode<Rc<str>> {
        let index = bytes.number()?;
        self.term(Sort::Location, bytes, index)
    }

    /// Reads a count and that many terms, and joins them with commas.
    pub(super) fn joined(
        &mut self,
        bytes: &mut Bytes,
        read: fn(&mut Self, &mut Bytes) -> Decode<Rc<str>>,
    ) -> Decode<String> {
        Ok(bytes.list(|bytes| read(self, bytes))?.join(", "))
    }

    pub(super) fn quoted(&mut self, string: &[u8]) -> Decode<String> {
        let mut text = String::new();
        write_string(&mut text, string);
        self.spend(text.len()).map(|()| text)
    }

    /// `string` as a bare word, if it is one.
    pub(super) fn key(&mut self, string: &[u8]) -> Decode<String> {
        let Ok(word) = std::str::from_utf8(string) else { return self.quoted(string) };
        let mut text = String::new();
        write_key(&mut text, word);
        self.spend(text.len()).map(|()| text)
    }

    /// Counts `bytes` of text against the limit.
    pub(super) fn spend(&mut self, bytes: usize) -> Decode {
        let past = || {
            format!("is bytecode that, written out, is past the limit of {GROWTH} times its size")
        };
        self.budget = self.budget.checked_sub(bytes).ok_or_else(past)?;
        Ok(())
    }

    /// Runs `read` one level deeper.
    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Decode<T>) -> Decode<T> {
        if self.depth >= limits::NESTING {
            let limit = limits::NESTING;
            return Err(format!(
                "is bytecode whose type or attribute nesting is past the limit of {limit}"
            ));
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn term(&mut self, sort: Sort, bytes: &Bytes, index: u64) -> Decode<Rc<str>> {
        let table =
            if matches!(sort, Sort::Type) { &self.tables.types } else { &self.tables.attrs };
        let (term, index) = (bytes.pick(table, index)?, index as usize);
        let text = match self.known[sort as usize][index].clone() {
            Some(text) => text,
            None => {
                let text = self.nested(|this| this.decode(sort, term))?;
                let text: Rc<str> = self.shortened(sort, index, text).into();
                self.known[sort as usize][index].insert(text).clone()
            }
        };
        self.spend(text.len()).map(|()| text)
    }

    fn decode(&mut self, sort: Sort, term: &Term<'b>) -> Decode<String> {
        let mut data = term.data;
        let text = match sort {
            // Another dialect's kind of location names no place that we can show.
            Sort::Location if !term.is_binary || term.dialect != b"builtin" => {
                return Ok("unknown".into());
            }
            _ if !term.is_binary => data.text()?.to_owned(),
            Sort::Type if term.dialect == b"quant" && data.number()? == UNIFORM_QUANTISED => {
                self.quantised_type(&mut data)?
            }
            _ if term.dialect != b"builtin" => return self.undecoded(sort, term),
            Sort::Attr => self.builtin_attr(&mut data)?,
            Sort::Type => self.builtin_type(&mut data)?,
            Sort::Location => self.builtin_location(&mut data)?,
        };
        data.finish().map(|()| text)
    }

    /// Only its own dialect can decode such a term, so it is carried along as its bytes.
    fn undecoded(&mut self, sort: Sort, term: &Term) -> Decode<String> {
        let sigil = if matches!(sort, Sort::Type) { '!' } else { '#' };
        let (dialect, data) = (self.key(term.dialect)?, const_hex::encode_upper(term.data.rest()));
        Ok(format!("{sigil}{dialect}.bytecode<\"0x{data}\">"))
    }

    fn shortened(&mut self, sort: Sort, index: usize, text: String) -> String {
        // The data of a constant is read where its text stands, so that must be in one place.
        if text.len() <= INLINE_BYTES && !text.contains("\"0x@") {
            return text;
        }
        let (alias, text) = match sort {
            Sort::Attr => (format!("#attr{index}"), text),
            Sort::Type => (format!("!type{index}"), text),
            Sort::Location => (format!("#loc{index}"), format!("loc({text})")),
        };
        // Writing to a `String` cannot fail.
        let _ = writeln!(self.aliases, "{alias} = {text}");
        alias
    }
}
