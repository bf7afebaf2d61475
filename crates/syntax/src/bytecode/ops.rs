//! Lists ops, with their properties, regions and blocks.

use std::fmt::Write;
use std::ops::Range;
use std::rc::Rc;

use plainc_ir::limits;
use plainc_ir::ops::properties::{Layout, Property, Storage};

use super::attrs::{Entry, dictionary_text};
use super::bytes::{Bytes, Decode};
use super::tables::{OpName, Tables, version};
use super::terms::Terms;

/// The bits that say which parts an op has.
const ATTRIBUTES: u8 = 0x01;
const RESULTS: u8 = 0x02;
const OPERANDS: u8 = 0x04;
const SUCCESSORS: u8 = 0x08;
const REGIONS: u8 = 0x10;
const USE_LISTS: u8 = 0x20;
const PROPERTIES: u8 = 0x40;

const SEGMENT_SIZES: &str = "operandSegmentSizes";
/// Deeper regions are indented no further, so that the text stays linear in size.
const DEEPEST_INDENT: usize = 8;

#[derive(Default)]
pub(super) struct Listing {
    pub(super) text: String,
    /// Where each op starts in the text.
    pub(super) starts: Vec<usize>,
    /// Each op that defines a symbol, by its place in `starts`, and the symbol's name.
    pub(super) symbols: Vec<(usize, String)>,
}

pub(super) fn list<'t, 'b>(tables: &'t Tables<'b>, terms: &mut Terms<'t, 'b>) -> Decode<Listing> {
    let (listing, types, visible) = Default::default();
    let mut lister =
        Lister { tables, terms, listing, types, visible, values: 0, depth: 0, lacks_types: false };
    lister.file()?;
    // A use may come before its definition, and the generic form states its type there too.
    if lister.lacks_types {
        (lister.listing, lister.values) = Default::default();
        lister.file()?;
    }
    Ok(lister.listing)
}

struct Lister<'l, 't, 'b> {
    tables: &'t Tables<'b>,
    terms: &'l mut Terms<'t, 'b>,
    listing: Listing,
    /// The type of each value of the file, by the number that is its name.
    types: Vec<Option<Rc<str>>>,
    /// How many values the regions so far have.
    values: usize,
    /// The values that operands can refer to, by the index that does so.
    visible: Vec<usize>,
    depth: usize,
    lacks_types: bool,
}

impl<'b> Lister<'_, '_, 'b> {
    fn file(&mut self) -> Decode {
        let mut data = self.tables.ops;
        let (count, _) = data.flagged()?;
        (0..count).try_for_each(|_| self.op(&mut data, &mut (0..0)))?;
        data.finish()
    }

    fn write(&mut self, text: std::fmt::Arguments) {
        // Writing to a `String` cannot fail.
        let _ = self.listing.text.write_fmt(text);
    }

    fn indent(&mut self) {
        self.write(format_args!("{:1$}", "", 2 * self.depth.min(DEEPEST_INDENT)));
    }

    /// `fresh` has the values of the op's region that are yet to be defined.
    fn op(&mut self, data: &mut Bytes<'b>, fresh: &mut Range<usize>) -> Decode {
        let (parts, ending) = self.op_before_regions(data, fresh)?;
        if parts & REGIONS != 0 {
            self.regions(data)?;
        }
        self.listing.text.push_str(&ending);
        Ok(())
    }

    /// Gives the parts that the op has, and the text that follows its regions.
    fn op_before_regions(
        &mut self,
        data: &mut Bytes<'b>,
        fresh: &mut Range<usize>,
    ) -> Decode<(u8, String)> {
        let (name, parts) = (data.entry(&self.tables.op_names)?, data.byte()?);
        let has = |part: u8| parts & part != 0;
        let location = self.terms.location(data)?;
        let mut entries = if has(ATTRIBUTES) { self.terms.dictionary(data)? } else { Vec::new() };
        if has(PROPERTIES) {
            let properties = *data.entry(&self.tables.properties)?;
            entries.extend(self.properties(name, properties)?);
        }
        let mut numbers = |part| if has(part) { data.list(Bytes::number) } else { Ok(Vec::new()) };
        let (results, operands, successors) =
            (numbers(RESULTS)?, numbers(OPERANDS)?, numbers(SUCCESSORS)?);
        if has(USE_LISTS) {
            skip_use_lists(data, results.len())?;
        }
        let results = results.into_iter().map(|ty| self.define(data, fresh, ty));
        let (results, result_types): (Vec<_>, Vec<_>) = results.collect::<Decode<_>>()?;
        let operands = operands.into_iter().map(|index| self.operand(data, index));
        let (operands, operand_types): (Vec<_>, Vec<_>) = operands.collect::<Decode<_>>()?;

        self.indent();
        if let Some((_, symbol)) = entries.iter().find(|entry| entry.0 == "sym_name") {
            self.listing.symbols.push((self.listing.starts.len(), symbol.trim_matches('"').into()));
        }
        self.listing.starts.push(self.listing.text.len());
        let name = self.terms.quoted(&[name.dialect, b".", name.name].concat())?;
        let equals = if results.is_empty() { "" } else { " = " };
        self.write(format_args!("{}{equals}{name}({})", results.join(", "), operands.join(", ")));
        if !successors.is_empty() {
            let labels: Vec<_> = successors.iter().map(|block| format!("^bb{block}")).collect();
            self.write(format_args!("[{}]", labels.join(", ")));
        }
        if !entries.is_empty() {
            self.write(format_args!(" <{}>", dictionary_text(&entries)));
        }
        let location =
            if &*location == "unknown" { String::new() } else { format!(" loc({location})") };
        Ok((
            parts,
            format!(
                " : ({}) -> ({}){location}\n",
                operand_types.join(", "),
                result_types.join(", ")
            ),
        ))
    }

    /// Gives the next of `fresh` the type `index`, and gives its name and the type's text.
    fn define(
        &mut self,
        data: &Bytes,
        fresh: &mut Range<usize>,
        index: u64,
    ) -> Decode<(String, Rc<str>)> {
        let Some(value) = fresh.next() else { return data.damaged("a region has too many values") };
        let ty = self.terms.type_at(data, index)?;
        self.types[value] = Some(ty.clone());
        Ok((format!("%{value}"), ty))
    }

    fn operand(&mut self, data: &Bytes, index: u64) -> Decode<(String, Rc<str>)> {
        let value = *data.pick(&self.visible, index)?;
        self.lacks_types |= self.types[value].is_none();
        Ok((format!("%{value}"), self.types[value].clone().unwrap_or_else(|| "none".into())))
    }

    fn regions(&mut self, data: &mut Bytes<'b>) -> Decode {
        if self.depth > limits::NESTING {
            return Err(format!(
                "is bytecode whose region nesting is past the limit of {}",
                limits::NESTING
            ));
        }
        let (count, is_isolated) = data.flagged()?;
        let outer = is_isolated.then(|| std::mem::take(&mut self.visible));
        let is_section = is_isolated && self.tables.version >= version::NESTED_SECTIONS;
        let mut section = is_section.then(|| data.section()).transpose()?.map(|section| section.1);
        for index in 0..count {
            self.listing.text.push_str(if index == 0 { " ({\n" } else { ", {\n" });
            self.region(section.as_mut().unwrap_or(data))?;
            self.indent();
            self.listing.text.push_str(if index + 1 == count { "})" } else { "}" });
        }
        if let Some(outer) = outer {
            self.visible = outer;
        }
        section.map_or(Ok(()), |section| section.finish())
    }

    fn region(&mut self, data: &mut Bytes<'b>) -> Decode {
        let blocks = data.number()?;
        let count = if blocks > 0 { data.number()? } else { 0 };
        // Each value takes a byte at least.
        if count > (self.tables.ops.rest().len() - self.values) as u64 {
            return data.damaged("a region has too many values");
        }
        let (mut fresh, visible) = (self.values..self.values + count as usize, self.visible.len());
        self.values = fresh.end;
        self.types.resize(self.types.len().max(self.values), None);
        self.visible.extend(fresh.clone());
        for block in 0..blocks {
            let ops = self.block_header(data, block, &mut fresh)?;
            self.depth += 1;
            (0..ops).try_for_each(|_| self.op(data, &mut fresh))?;
            self.depth -= 1;
        }
        self.visible.truncate(visible);
        Ok(())
    }

    /// Gives the number of ops in the block.
    fn block_header(
        &mut self,
        data: &mut Bytes<'b>,
        block: u64,
        fresh: &mut Range<usize>,
    ) -> Decode<u64> {
        let ((ops, has_arguments), version) = (data.flagged()?, self.tables.version);
        let mut arguments = Vec::new();
        if has_arguments {
            arguments = data.list(|data| {
                let (ty, has_location) = match version >= version::OPTIONAL_LOCATIONS {
                    true => data.flagged()?,
                    false => (data.number()?, true),
                };
                has_location.then(|| data.number()).transpose()?;
                self.define(data, fresh, ty).map(|(name, ty)| format!("{name}: {ty}"))
            })?;
            if version >= version::USE_LISTS && data.byte()? != 0 {
                skip_use_lists(data, arguments.len())?;
            }
        }
        self.indent();
        self.write(format_args!("^bb{block}"));
        if has_arguments {
            self.write(format_args!("({})", arguments.join(", ")));
        }
        self.listing.text.push_str(":\n");
        Ok(ops)
    }

    /// Releases differ in an op's properties, and only the layout that fits them exactly is taken.
    fn properties(&mut self, op: &OpName, mut data: Bytes) -> Decode<Vec<Entry>> {
        // The parser refuses the op, or skips it.
        let Some(layout) = &op.layout else { return Ok(Vec::new()) };
        if !op.is_registered {
            return self.terms.dictionary(&mut data);
        }
        let is_old = self.tables.producer.starts_with("MLIR22");
        let fitting = [!is_old, is_old]
            .into_iter()
            .find_map(|is_recent| slots(layout, is_recent, self.tables.version, data).ok());
        let slots = fitting.ok_or_else(|| {
            let name = [op.dialect, b".", op.name].concat().escape_ascii().to_string();
            self.tables.too_new(&format!("'{name}' has other properties than in LLVM 22 to 24"))
        })?;
        let entry = |(key, slot): (&str, Slot)| {
            let value = match slot {
                Slot::Attr(index) => self.terms.attr_at(&data, index)?,
                Slot::Text(text) => text.into(),
            };
            Ok((key.to_owned(), value))
        };
        slots.into_iter().map(entry).collect()
    }
}

/// The value of a property.
enum Slot {
    Attr(u64),
    Text(String),
}

/// The properties in `data`, if it has `layout` as recent releases do, or else as LLVM 22 does.
fn slots(
    layout: &Layout,
    is_recent: bool,
    version: u64,
    mut data: Bytes,
) -> Decode<Vec<(&'static str, Slot)>> {
    let mut properties = layout.properties.clone();
    properties.retain(|property| is_recent || !property.is_recent);
    let has_plain_sizes = version >= version::PLAIN_SEGMENT_SIZES;
    if layout.segments > 0 && !has_plain_sizes {
        let place = properties.iter().take_while(|it| it.name < SEGMENT_SIZES).count();
        properties
            .insert(place, Property { name: SEGMENT_SIZES, storage: Storage::Required, is_recent });
    }
    let mut slots = Vec::new();
    for Property { name, storage, .. } in properties {
        slots.push((
            name,
            match storage {
                Storage::Required => Slot::Attr(data.number()?),
                Storage::Boolean => Slot::Text((data.byte()? != 0).to_string()),
                Storage::Optional => match data.flagged()? {
                    (index, true) => Slot::Attr(index),
                    (0, false) => continue,
                    _ => return data.damaged("a property is neither there nor absent"),
                },
            },
        ));
    }
    if layout.segments > 0 && has_plain_sizes {
        let sizes = segment_sizes(&mut data, layout.segments)?;
        slots.push((SEGMENT_SIZES, Slot::Text(format!("array<i32: {}>", sizes.join(", ")))));
    }
    data.finish().map(|()| slots)
}

/// The first few sizes in order, or those that are not zero with their places in their low bits.
fn segment_sizes(data: &mut Bytes, length: usize) -> Decode<Vec<String>> {
    const MOST_PLACE_BITS: u64 = 8;
    let mut sizes = vec![0; length];
    let (count, is_sparse) = data.flagged()?;
    let place_bits = if is_sparse && count > 0 { data.number()?.min(MOST_PLACE_BITS) } else { 0 };
    for index in 0..count {
        let bits = data.number()?;
        let place = if is_sparse { bits % (1 << place_bits) } else { index };
        data.pick(&sizes, place)?;
        sizes[place as usize] = bits >> place_bits;
    }
    Ok(sizes.iter().map(u64::to_string).collect())
}

/// The order of the uses of `values` values, which means nothing here.
fn skip_use_lists(data: &mut Bytes, values: usize) -> Decode {
    for _ in 0..if values > 1 { data.number()? } else { 1 } {
        let _value = (values > 1).then(|| data.number()).transpose()?;
        (0..data.flagged()?.0).try_for_each(|_| data.number().map(drop))?;
    }
    Ok(())
}
