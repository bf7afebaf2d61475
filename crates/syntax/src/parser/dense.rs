//! Constants with a shape: `dense`, `sparse` and `dense_resource`.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use plainc_ir::types::builtin::{Complex, Vector};
use plainc_ir::types::emitc::Array;
use plainc_ir::{Attr, AttrKind, Dense, Diagnostic, Loc, Name, Type, limits};
use rustc_hash::FxHashMap;

use super::Parser;
use super::number::NumberReader;
use crate::resources;
use crate::scanner::{Parse, Scanner, error_at};

type Values<'s> = FxHashMap<Cow<'s, str>, Scanner<'s>>;

/// The constants in a file's `{-# ... #-}` sections.
#[derive(Clone, Default)]
pub(super) struct Resources<'s> {
    /// Where each one's data is. It is found once, for all the threads that read the file.
    values: Arc<OnceLock<Parse<Values<'s>>>>,
    decoded: FxHashMap<(Name, Type), Attr>,
}

impl<'s> Parser<'s> {
    /// What follows the word `dense`, which began at `start`.
    pub(super) fn dense(&mut self, start: usize, implied: Option<Type>) -> Parse<AttrKind> {
        let (ctx, after_word) = (self.ctx, self.scanner);
        self.expect("<")?;
        let is_type_first = self.peek() != b'(' && self.is_at_type();
        let stated = is_type_first.then(|| self.ty().and_then(|ty| self.expect(":").map(|()| ty)));
        let (stated, mut text) = (stated.transpose()?, self.scanner);
        // Otherwise the type comes after the elements, and is needed to read them.
        self.scanner = after_word;
        self.skip_brackets()?;
        let ty = stated.map_or_else(|| self.dense_type(implied), Ok)?;
        let Some((shape, element)) = ctx.shape(ty) else {
            return error_at(self.loc_since(start), "dense elements need a type with a shape");
        };
        let Some(mut elements) = Elements::new(self, element) else {
            self.scanner = after_word;
            return self.foreign_attr(start);
        };
        let count = ctx.element_count(ty).unwrap_or(0);
        let is_list = text.peek() == b'[';
        match text.peek() {
            b'[' if is_type_first && elements.is_complex => {
                nested_list(&mut text, &[shape, &[2]].concat(), |text| elements.read_part(text))?;
            }
            b'[' => nested_list(&mut text, shape, |text| elements.read(text))?,
            _ => elements.read_unlisted(&mut text, count)?,
        }
        text.expect(">")?;
        self.count_copy(&elements.bytes, start)?;
        let is_single = elements.bytes.len() == elements.size && (!is_list || count == 1);
        let bytes = if is_single && count == 0 { Box::default() } else { elements.bytes.into() };
        Ok(AttrKind::Dense(Dense { ty, bytes, splat: is_single && count > 0, resource: None }))
    }

    /// What follows the word `sparse`: `<[indices], [values]>`. The other elements are zeros.
    pub(super) fn sparse(&mut self, start: usize, implied: Option<Type>) -> Parse<AttrKind> {
        let (ctx, mut text) = (self.ctx, self.scanner);
        text.expect("<")?;
        self.skip_brackets()?;
        let ty = self.dense_type(implied)?;
        let loc = self.loc_since(start);
        let shaped = ctx.shape(ty).zip(ctx.element_count(ty));
        let readers = shaped.and_then(|((_, element), _)| {
            Elements::new(self, Type::I64).zip(Elements::new(self, element))
        });
        let Some((((shape, _), count), (mut indices, mut values))) = shaped.zip(readers) else {
            return error_at(loc, "sparse elements need a static shape of numbers");
        };
        let length = count.saturating_mul(values.size as u64);
        self.count_unspelled(length, start)?;
        if text.peek() != b'>' {
            indices.read_flat(&mut text, 0)?;
            text.expect(",")?;
            values.read_flat(&mut text, (indices.len() / shape.len().max(1)) as u64)?;
        }
        text.expect(">")?;
        [&indices, &values].into_iter().try_for_each(|it| self.count_copy(&it.bytes, start))?;
        let mut bytes = vec![0; length as usize];
        match scatter(shape, &indices, &values, &mut bytes) {
            Some(()) => {
                Ok(AttrKind::Dense(Dense { ty, bytes: bytes.into(), splat: false, resource: None }))
            }
            None => {
                error_at(loc, "each sparse value needs one index, within the shape of the type")
            }
        }
    }

    /// Counts `length` bytes of a constant that the text does not spell out, against the limit on
    /// splats. Bytecode may have its own size besides.
    fn count_unspelled(&mut self, length: u64, start: usize) -> Parse {
        self.unspelled_bytes = self.unspelled_bytes.saturating_add(length);
        let allowed = limits::EXPANSION_BYTES + self.source.bytecode().bytes.len() as u64;
        // The count must go in the order of the file, so a thread that reads ahead gives up.
        if self.is_guessing || self.unspelled_bytes > allowed {
            let limit = limits::EXPANSION_BYTES >> 20;
            let message =
                format!("sparse and repeated constants are past the limit of {limit} MiB");
            return error_at(self.loc_since(start), message);
        }
        Ok(())
    }

    /// Counts `bytes`, if they were copied from bytecode.
    fn count_copy(&mut self, bytes: &[u8], start: usize) -> Parse {
        let is_listing = !self.source.bytecode().bytes.is_empty();
        if is_listing { self.count_unspelled(bytes.len() as u64, start) } else { Ok(()) }
    }

    /// The `: type` after dense elements. Those of a global array or memref make a tensor.
    fn dense_type(&mut self, implied: Option<Type>) -> Parse<Type> {
        let ctx = self.ctx;
        let as_tensor = |ty| {
            let (shape, element) = ctx.shape(ty)?;
            let element = match ctx.unqualified(element) {
                Type::SIZE_T | Type::SSIZE_T | Type::PTRDIFF_T if ctx.is::<Array>(ty) => {
                    Type::INDEX
                }
                element => element,
            };
            (!ctx.is::<Vector>(ty)).then(|| ctx.tensor(shape, element))
        };
        match self.optional_type()?.or(implied.map(|ty| as_tensor(ty).unwrap_or(ty))) {
            Some(ty) => Ok(ty),
            None => self.expected("':' and the type of the elements"),
        }
    }

    /// What follows the word `dense_resource`, which began at `start`.
    pub(super) fn dense_resource(&mut self, start: usize, implied: Option<Type>) -> Parse<Attr> {
        self.expect("<")?;
        let (loc, key) = (self.loc(), self.key()?);
        self.expect(">")?;
        let (name, ty) = (self.ctx.name(&key), self.dense_type(implied)?);
        if let Some(&attr) = self.resources.decoded.get(&(name, ty)) {
            return Ok(attr);
        }
        let (alignment, bytes) = resources::blob(self.source, self.resource(&key, loc)?)?;
        self.count_copy(&bytes, start)?;
        let resource = Some((name, alignment));
        let dense = Dense { ty, bytes: bytes.into(), splat: false, resource };
        let attr = self.ctx.attr(AttrKind::Dense(dense));
        self.resources.decoded.insert((name, ty), attr);
        Ok(attr)
    }

    fn resource(&self, key: &str, loc: Loc) -> Parse<Scanner<'s>> {
        let values = self.resources.values.get_or_init(|| {
            let entries = resources::entries(self.source)?.into_iter();
            let constants = entries.filter(|entry| entry.group == resources::CONSTANTS);
            Ok(constants.map(|entry| (entry.key, entry.value)).collect())
        });
        values.as_ref().map_err(Clone::clone)?.get(key).copied().ok_or_else(|| {
            let message = format!("the file has no data for resource '{key}'");
            let advice = "print the module again without '--mlir-elide-elementsattrs-if-larger' \
                          and '--mlir-elide-resource-strings-if-larger'";
            Box::new(Diagnostic::error(loc, message).note(advice))
        })
    }
}

/// Collects elements of one type, as [`Dense`] holds them.
struct Elements<'c> {
    numbers: NumberReader<'c>,
    bytecode: &'c [u8],
    is_bool: bool,
    is_complex: bool,
    /// The bytes of one element.
    size: usize,
    bytes: Vec<u8>,
}

impl<'c> Elements<'c> {
    fn new(parser: &Parser<'c>, element: Type) -> Option<Self> {
        let ctx = parser.ctx;
        let part = ctx.get::<Complex>(element).map(|complex| complex.0);
        Some(Self {
            numbers: NumberReader::new(ctx, part.unwrap_or(element)),
            bytecode: &parser.source.bytecode().bytes,
            is_bool: ctx.bit_width(element) == Some(1),
            is_complex: part.is_some(),
            size: ctx.element_size(element)?,
            bytes: Vec::new(),
        })
    }

    fn len(&self) -> usize {
        self.bytes.len() / self.size
    }

    /// Reads a number, or `(real, imaginary)`.
    fn read(&mut self, text: &mut Scanner) -> Parse {
        if !self.is_complex {
            return self.read_part(text);
        }
        for punctuation in ["(", ","] {
            text.expect(punctuation)?;
            self.read_part(text)?;
        }
        text.expect(")")
    }

    fn read_part(&mut self, text: &mut Scanner) -> Parse {
        let size = if self.is_complex { self.size / 2 } else { self.size };
        self.bytes.extend_from_slice(&self.numbers.read(text)?.to_le_bytes()[..size]);
        // When the type of them all comes first, each number repeats its own.
        if text.eat(":") && text.word().or_else(|| text.name_after(b'!')).is_none() {
            return text.expected("a type");
        }
        Ok(())
    }

    /// Reads nothing, one element, or the bytes of one or of `count` elements.
    fn read_unlisted(&mut self, text: &mut Scanner, count: u64) -> Parse {
        if text.peek() == b'"' {
            let bytes = text.bytes_after(&mut [], self.bytecode)?.unwrap_or_default();
            self.bytes = if self.is_bool { unpack_bits(bytes, count) } else { bytes };
        } else if text.peek() != b'>' {
            self.read(text)?;
        }
        Ok(())
    }

    /// As [`Elements::read_unlisted`], or a list of any shape.
    fn read_flat(&mut self, text: &mut Scanner, count: u64) -> Parse {
        if text.peek() != b'[' {
            return self.read_unlisted(text, count);
        }
        let mut end = *text;
        end.skip_brackets()?;
        while text.offset() < end.offset() {
            if !["[", "]", ","].into_iter().any(|punctuation| text.eat(punctuation)) {
                self.read(text)?;
            }
        }
        Ok(())
    }
}

/// Puts each of `values` at its index in `bytes`. One number stands for a list of its like.
fn scatter(shape: &[i64], indices: &Elements, values: &Elements, bytes: &mut [u8]) -> Option<()> {
    let (rank, size) = (shape.len(), values.size);
    let numbers = indices.bytes.as_chunks().0;
    let count = match (numbers.len(), rank) {
        (1, _) | (_, 0) => values.len(),
        (length, _) => length.is_multiple_of(rank).then_some(length / rank)?,
    };
    if values.len() != count && values.len() != 1 {
        return None;
    }
    // Of two values for one place, the first counts.
    for entry in (0..count).rev() {
        let place = shape.iter().enumerate().try_fold(0usize, |place, (axis, &extent)| {
            let index =
                i64::from_le_bytes(*numbers.get((entry * rank + axis) % numbers.len().max(1))?);
            let index = (0..extent).contains(&index).then_some(index as usize)?;
            place.checked_mul(extent as usize)?.checked_add(index)
        })?;
        let value = &values.bytes[entry % values.len() * size..][..size];
        bytes.chunks_exact_mut(size).nth(place)?.copy_from_slice(value);
    }
    Some(())
}

/// Reads `[[a, b], [c, d]]`, which must have `shape`.
fn nested_list(
    scanner: &mut Scanner,
    shape: &[i64],
    mut read_element: impl FnMut(&mut Scanner) -> Parse,
) -> Parse {
    let mismatch = |scanner: &Scanner| {
        error_at(scanner.loc(), "the elements do not have the shape of their type")
    };
    // How many entries each open list has so far.
    let mut open: Vec<i64> = Vec::new();
    loop {
        while open.len() < shape.len() && scanner.eat("[") {
            open.push(0);
        }
        if scanner.peek() != b']' {
            if open.len() != shape.len() || scanner.peek() == b'[' {
                return mismatch(scanner);
            }
            read_element(scanner)?;
            open.last_mut().into_iter().for_each(|count| *count += 1);
        }
        while scanner.peek() == b']' {
            if open.pop() != shape.get(open.len()).copied() {
                return mismatch(scanner);
            }
            scanner.expect("]")?;
            let Some(count) = open.last_mut() else { return Ok(()) };
            *count += 1;
        }
        scanner.expect(",")?;
    }
}

/// Gives each `i1` a byte. Bytecode packs eight to a byte, as hex strings do up to LLVM 22.
fn unpack_bits(bytes: Vec<u8>, count: u64) -> Vec<u8> {
    let is_splat = matches!(bytes[..], [0 | u8::MAX]);
    if !is_splat && bytes.len() as u64 == count.div_ceil(8) {
        (0..count as usize).map(|index| bytes[index / 8] >> (index % 8) & 1).collect()
    } else {
        bytes.into_iter().map(|byte| u8::from(byte != 0)).collect()
    }
}
