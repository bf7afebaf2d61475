//! The binary encoding of builtin attributes and locations.

use std::rc::Rc;

use plainc_ir::types::builtin::Float;
use plainc_ir::{AffineExpr, AffineMap, AffineOp, IntegerSet, limits};

use super::bytes::{Bytes, Decode};
use super::terms::Terms;
use super::types::size_text;

const ARRAY: u64 = 0;
const DICTIONARY: u64 = 1;
const STRING: u64 = 2;
const TYPED_STRING: u64 = 3;
const SYMBOL: u64 = 4;
const NESTED_SYMBOL: u64 = 5;
const TYPE: u64 = 6;
const UNIT: u64 = 7;
const INTEGER: u64 = 8;
const FLOAT: u64 = 9;
const CALL_SITE: u64 = 10;
const POSITION: u64 = 11;
const FUSED: u64 = 12;
const FUSED_WITH_METADATA: u64 = 13;
const NAMED_LOCATION: u64 = 14;
const UNKNOWN_LOCATION: u64 = 15;
const DENSE_RESOURCE: u64 = 16;
const DENSE_ARRAY: u64 = 17;
const DENSE: u64 = 18;
const DENSE_STRINGS: u64 = 19;
const SPARSE: u64 = 20;
const DISTINCT: u64 = 21;
const RANGE: u64 = 22;
const AFFINE_MAP: u64 = 23;
const INTEGER_SET: u64 = 24;
const STRIDED: u64 = 25;

/// An attribute's key and the text of its value.
pub(super) type Entry = (String, Rc<str>);

/// What stands for the hex digits of `data` in a listing.
pub(super) fn reference(data: Bytes) -> String {
    format!("@{}:{}", data.range().start, data.range().end)
}

/// `{key = value, ...}`.
pub(super) fn dictionary_text(entries: &[Entry]) -> String {
    let entries: Vec<_> = entries.iter().map(|(key, value)| format!("{key} = {value}")).collect();
    format!("{{{}}}", entries.join(", "))
}

impl<'b> Terms<'_, 'b> {
    pub(super) fn builtin_attr(&mut self, data: &mut Bytes<'b>) -> Decode<String> {
        let whole = *data;
        Ok(match data.number()? {
            ARRAY => format!("[{}]", self.joined(data, Self::attr)?),
            DICTIONARY => dictionary_text(&self.entries(data)?),
            STRING => self.string(data)?,
            TYPED_STRING => format!("{} : {}", self.string(data)?, self.ty(data)?),
            SYMBOL => format!("@{}", self.name(data)?),
            NESTED_SYMBOL => {
                let root = self.name(data)?;
                let leaves = data.list(|data| self.name(&mut self.part(data, SYMBOL)?))?;
                format!("@{root}::@{}", leaves.join("::@"))
            }
            TYPE => self.ty(data)?.to_string(),
            UNIT => "unit".into(),
            INTEGER | FLOAT => self.number(data)?,
            CALL_SITE..=UNKNOWN_LOCATION | RANGE => {
                *data = whole;
                format!("loc({})", self.builtin_location(data)?)
            }
            // The parser would find nothing to tell two of them apart by.
            DISTINCT => format!("distinct[{}]<{}>", whole.range().start, self.attr(data)?),
            AFFINE_MAP => format!("affine_map<{}>", self.affine_map(data)?),
            INTEGER_SET => format!("affine_set<{}>", self.integer_set(data)?),
            STRIDED => {
                let (offset, strides) =
                    (data.signed()?, data.list(|it| it.signed().map(size_text))?);
                format!("strided<[{}], offset: {}>", strides.join(", "), size_text(offset))
            }
            code => self.elements(code, data)?,
        })
    }

    /// Reads the index of a dictionary, and gives its entries.
    pub(super) fn dictionary(&mut self, bytes: &mut Bytes) -> Decode<Vec<Entry>> {
        self.entries(&mut self.part(bytes, DICTIONARY)?)
    }

    fn entries(&mut self, data: &mut Bytes) -> Decode<Vec<Entry>> {
        data.list(|data| Ok((self.name(data)?, self.attr(data)?)))
    }

    /// Reads the index of an attribute that must have `code`, and gives what follows the code.
    fn part(&self, bytes: &mut Bytes, code: u64) -> Decode<Bytes<'b>> {
        let term = bytes.entry(&self.tables.attrs)?;
        let mut data = term.data;
        match term.is_binary && term.dialect == b"builtin" && data.number()? == code {
            true => Ok(data),
            false => bytes.damaged("an attribute is of the wrong kind"),
        }
    }

    fn string(&mut self, data: &mut Bytes) -> Decode<String> {
        self.quoted(data.entry(&self.tables.strings)?)
    }

    /// Reads the index of a string attribute that is a key or a symbol's name.
    fn name(&mut self, bytes: &mut Bytes) -> Decode<String> {
        self.key(self.part(bytes, STRING)?.entry(&self.tables.strings)?)
    }

    fn number(&mut self, data: &mut Bytes) -> Decode<String> {
        let ty = self.ty(data)?;
        let width = width(&ty, data)?;
        let words = match width {
            0..=8 => vec![data.byte()?.into()],
            9..=64 => vec![data.signed()?],
            _ => data.list(Bytes::signed)?,
        };
        let (low, high) = words.split_at(words.len().min(2));
        let bits = low.iter().rev().fold(0, |bits, &word| bits << 64 | u128::from(word as u64));
        // Only 128 bits are kept, so the others must repeat the sign.
        let ones: u32 = high.iter().map(|word| word.count_ones()).sum();
        if ones != if (bits as i128) < 0 { width.saturating_sub(u128::BITS) } else { 0 } {
            return Err(format!("has a constant of type '{ty}' that does not fit in 128 bits"));
        }
        let value = number_text(bits, &ty, width);
        Ok(if &*ty == "i1" { value } else { format!("{value} : {ty}") })
    }

    /// The attributes that hold many numbers or strings.
    fn elements(&mut self, code: u64, data: &mut Bytes) -> Decode<String> {
        if !(DENSE_RESOURCE..=SPARSE).contains(&code) {
            return Err(self.tables.too_new(&format!("it has a builtin attribute of code {code}")));
        }
        let ty = self.ty(data)?;
        let head = match code {
            DENSE_ARRAY => return dense_array(&ty, data),
            DENSE_RESOURCE => {
                format!(
                    "dense_resource<{}>",
                    self.key(data.entry(&self.tables.dialect_resources)?.key)?
                )
            }
            // Elements of another dialect's type stay text, which cannot refer to the file.
            DENSE if ty.contains('!') && !ty.starts_with('!') => {
                format!("dense<\"0x{}\">", const_hex::encode_upper(data.blob()?.rest()))
            }
            DENSE => format!("dense<\"0x{}\">", reference(data.blob()?)),
            DENSE_STRINGS => {
                let (is_splat, mut strings) = (data.number()? != 0, Vec::new());
                while !data.is_empty() {
                    strings.push(self.string(data)?);
                }
                let (open, close) = if is_splat { ("", "") } else { ("[", "]") };
                format!("dense<{open}{}{close}>", strings.join(", "))
            }
            _ => {
                let mut bytes_of = || {
                    let mut dense = self.part(data, DENSE)?;
                    dense.number().and_then(|_type| dense.blob()).map(reference)
                };
                format!("sparse<\"0x{}\", \"0x{}\">", bytes_of()?, bytes_of()?)
            }
        };
        Ok(format!("{head} : {ty}"))
    }

    pub(super) fn builtin_location(&mut self, data: &mut Bytes) -> Decode<String> {
        let code = data.number()?;
        let mut string = |data: &mut Bytes| self.string(&mut self.part(data, STRING)?);
        Ok(match code {
            POSITION => format!("{}:{}:{}", string(data)?, data.number()?, data.number()?),
            RANGE => {
                let (file, numbers) = (string(data)?, data.list(Bytes::number)?);
                let [line, column] = [0, 1].map(|at| numbers.get(at).copied().unwrap_or(0));
                format!("{file}:{line}:{column}")
            }
            NAMED_LOCATION => format!("{}({})", string(data)?, self.location(data)?),
            CALL_SITE => format!("callsite({} at {})", self.location(data)?, self.location(data)?),
            FUSED | FUSED_WITH_METADATA => {
                let parts = self.joined(data, Self::location)?;
                let _metadata = (code == FUSED_WITH_METADATA).then(|| data.number()).transpose()?;
                format!("fused[{parts}]")
            }
            UNKNOWN_LOCATION => "unknown".into(),
            _ => return data.damaged("an attribute is not a location"),
        })
    }

    fn affine_map(&mut self, data: &mut Bytes) -> Decode<AffineMap> {
        let header = data.number()?;
        let (dims, mut symbols) = (self.input_count(header >> 2)?, 0);
        let dimension = |data: &mut Bytes| Ok(AffineExpr::Dim(data.number()? as u32));
        // The identity, a permutation, a part of one, or any other map.
        let results = match header & 3 {
            0 => (0..dims).map(AffineExpr::Dim).collect(),
            1 => (0..dims).map(|_| dimension(data)).collect::<Decode<_>>()?,
            2 => data.list(dimension)?,
            _ => {
                symbols = self.input_count(data.number()?)?;
                data.list(|data| self.affine_expr(data))?
            }
        };
        Ok(AffineMap { dims, symbols, results })
    }

    fn integer_set(&mut self, data: &mut Bytes) -> Decode<IntegerSet> {
        let (dims, symbols) =
            (self.input_count(data.number()?)?, self.input_count(data.number()?)?);
        let results = data.list(|data| self.affine_expr(data))?;
        let flags = data.take(results.len() as u64)?.rest();
        let equalities = flags.iter().map(|&flag| flag != 0).collect();
        Ok(IntegerSet { map: AffineMap { dims, symbols, results }, equalities })
    }

    /// Each input of a map is written out, though the bytecode only counts them.
    fn input_count(&mut self, count: u64) -> Decode<u32> {
        let count = count.min(limits::SOURCE_BYTES as u64) as u32;
        self.spend((count as usize).saturating_mul("d1, d1, ".len())).map(|()| count)
    }

    fn affine_expr(&mut self, data: &mut Bytes) -> Decode<AffineExpr> {
        use AffineOp::*;
        Ok(match data.number()? {
            0 => AffineExpr::Dim(data.number()? as u32),
            1 => AffineExpr::Symbol(data.number()? as u32),
            2 => AffineExpr::Constant(data.signed()?),
            code => {
                let op = *data.pick(&[Add, Mul, Mod, FloorDiv, CeilDiv], code - 3)?;
                let sides =
                    self.nested(|this| Ok([this.affine_expr(data)?, this.affine_expr(data)?]))?;
                AffineExpr::Binary(op, Box::new(sides))
            }
        })
    }
}

/// The bits of a number of type `ty`, which was read from `data`.
fn width(ty: &str, data: &Bytes) -> Decode<u32> {
    let width = match ty {
        "index" => Some(64),
        _ => Float::named(ty).map(|float| float.width),
    };
    let width = width.or_else(|| ty.trim_start_matches(['s', 'u']).strip_prefix('i')?.parse().ok());
    width.map_or_else(|| data.damaged("a number has a type that is not a number's"), Ok)
}

fn number_text(bits: u128, ty: &str, width: u32) -> String {
    let unused = u128::BITS.saturating_sub(width.max(1));
    match ty {
        "i1" => (bits & 1 == 1).to_string(),
        _ if ty.starts_with(['i', 's']) => ((bits as i128) << unused >> unused).to_string(),
        _ if ty.starts_with('u') => (bits << unused >> unused).to_string(),
        _ => format!("0x{:X}", bits << unused >> unused),
    }
}

fn dense_array(ty: &str, data: &mut Bytes) -> Decode<String> {
    let (width, _count) = (width(ty, data)?, data.number()?);
    let number = |bytes: &[u8]| {
        number_text(
            bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
            ty,
            width,
        )
    };
    let size = width.div_ceil(8).max(1) as usize;
    let values: Vec<_> = data.blob()?.rest().chunks(size).map(number).collect();
    Ok(format!("array<{ty}{}{}>", if values.is_empty() { "" } else { ": " }, values.join(", ")))
}
