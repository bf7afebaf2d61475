//! The sections of a file, as the tables that its ops refer to.

use std::borrow::Cow;

use plainc_ir::OpKind;
use plainc_ir::ops::properties::Layout;

use super::MAGIC;
use super::bytes::{Bytes, Decode};

/// The versions of the format that changed something.
pub(super) mod version {
    pub(super) const DIALECT_VERSIONS: u64 = 1;
    pub(in crate::bytecode) const NESTED_SECTIONS: u64 = 2;
    pub(in crate::bytecode) const USE_LISTS: u64 = 3;
    pub(in crate::bytecode) const OPTIONAL_LOCATIONS: u64 = 4;
    pub(super) const PROPERTIES: u64 = 5;
    pub(in crate::bytecode) const PLAIN_SEGMENT_SIZES: u64 = 6;
    pub(super) const NEWEST: u64 = 6;
}

/// The sections, by their ids.
#[derive(Clone, Copy)]
enum Section {
    Strings = 0,
    Dialects = 1,
    Terms = 2,
    TermSizes = 3,
    Ops = 4,
    Resources = 5,
    ResourceSizes = 6,
    Properties = 8,
}

/// A whole file, cut into its parts.
#[derive(Default)]
pub(super) struct Tables<'b> {
    pub(super) version: u64,
    /// What wrote the file, such as `MLIR22.1.8`.
    pub(super) producer: &'b str,
    pub(super) strings: Vec<&'b [u8]>,
    dialects: Vec<&'b [u8]>,
    pub(super) op_names: Vec<OpName<'b>>,
    pub(super) attrs: Vec<Term<'b>>,
    pub(super) types: Vec<Term<'b>>,
    pub(super) properties: Vec<Bytes<'b>>,
    /// The resources of tools, and those of dialects, which attributes refer to by their place.
    pub(super) tool_resources: Vec<Resource<'b>>,
    pub(super) dialect_resources: Vec<Resource<'b>>,
    pub(super) ops: Bytes<'b>,
}

pub(super) struct OpName<'b> {
    pub(super) dialect: &'b [u8],
    pub(super) name: &'b [u8],
    /// Whether the writer knew the op. If not, its properties are one dictionary.
    pub(super) is_registered: bool,
    /// Its properties, if plainc reads the op.
    pub(super) layout: Option<Layout>,
}

/// An attribute or a type.
pub(super) struct Term<'b> {
    pub(super) dialect: &'b [u8],
    /// Whether `data` is in its dialect's own encoding, and not MLIR text.
    pub(super) is_binary: bool,
    pub(super) data: Bytes<'b>,
}

pub(super) struct Resource<'b> {
    pub(super) owner: &'b [u8],
    pub(super) key: &'b [u8],
    /// 0 for data, 1 for a boolean and 2 for a string.
    pub(super) kind: u8,
    pub(super) data: Bytes<'b>,
}

impl<'b> Tables<'b> {
    pub(super) fn read(file: &'b [u8]) -> Decode<Self> {
        let mut file = Bytes::new(file);
        file.take(MAGIC.len() as u64)?;
        let (version, producer) = (file.number()?, file.text()?);
        let mut tables = Self { version, producer, ..Self::default() };
        if version > version::NEWEST {
            return Err(tables.too_new(&format!("it is version {version} of the format")));
        }
        let mut sections = [None; Section::Properties as usize + 1];
        while !file.is_empty() {
            let (id, content) = file.section()?;
            match sections.get_mut(usize::from(id)) {
                Some(slot @ None) => *slot = Some(content),
                _ => return content.damaged("a section is unknown or repeated"),
            }
        }
        let optional = |section: Section| sections[section as usize];
        let required =
            |section| optional(section).map_or_else(|| file.damaged("a section is missing"), Ok);
        tables.read_strings(required(Section::Strings)?)?;
        tables.read_dialects(required(Section::Dialects)?)?;
        tables.read_terms(required(Section::TermSizes)?, required(Section::Terms)?)?;
        if let Some(sizes) = optional(Section::ResourceSizes) {
            tables.read_resources(sizes, required(Section::Resources)?)?;
        }
        if let Some(mut properties) = optional(Section::Properties).filter(|it| !it.is_empty()) {
            tables.properties = properties.list(Bytes::blob)?;
        }
        tables.ops = required(Section::Ops)?;
        Ok(tables)
    }

    /// The error for something that a later release than any we know may have written.
    pub(super) fn too_new(&self, what: &str) -> String {
        let producer: Cow<str> = match self.producer {
            "" => "an unknown tool".into(),
            name => format!("{:?}", &name[..name.floor_char_boundary(64)]).into(),
        };
        format!(
            "is bytecode from {producer} that is damaged or too new: {what}; \
             have that tool write text instead"
        )
    }

    /// The lengths come last first, and count a zero byte at the end of each string.
    fn read_strings(&mut self, mut section: Bytes<'b>) -> Decode {
        for length in section.list(Bytes::number)?.into_iter().rev() {
            let string = section.take(length)?.rest();
            self.strings.push(string.split_last().map_or(string, |parts| parts.1));
        }
        section.finish()
    }

    fn read_dialects(&mut self, mut section: Bytes<'b>) -> Decode {
        let (version, strings) = (self.version, &self.strings);
        let flagged_string = |bytes: &mut Bytes, since: u64| {
            let (index, flag) =
                if version >= since { bytes.flagged()? } else { (bytes.number()?, false) };
            Ok::<_, String>((*bytes.pick(strings, index)?, flag))
        };
        self.dialects = section.list(|bytes| {
            let (name, has_version) = flagged_string(bytes, version::DIALECT_VERSIONS)?;
            has_version.then(|| bytes.section()).transpose().map(|_| name)
        })?;
        if version >= version::OPTIONAL_LOCATIONS {
            let _total = section.number()?;
        }
        while !section.is_empty() {
            let dialect = *section.entry(&self.dialects)?;
            self.op_names.extend(section.list(|bytes| {
                let (name, is_registered) = flagged_string(bytes, version::PROPERTIES)?;
                Ok(OpName { dialect, name, is_registered, layout: layout(dialect, name) })
            })?);
        }
        Ok(())
    }

    fn read_terms(&mut self, mut sizes: Bytes<'b>, mut data: Bytes<'b>) -> Decode {
        let (attrs, types) = (sizes.number()?, sizes.number()?);
        while !sizes.is_empty() {
            let dialect = *sizes.entry(&self.dialects)?;
            self.attrs.extend(sizes.list(|bytes| {
                let (size, is_binary) = bytes.flagged()?;
                Ok(Term { dialect, is_binary, data: data.take(size)? })
            })?);
        }
        if attrs.checked_add(types) != Some(self.attrs.len() as u64) {
            return sizes.damaged("the count of attributes and types is wrong");
        }
        self.types = self.attrs.split_off(attrs as usize);
        Ok(())
    }

    fn read_resources(&mut self, mut sizes: Bytes<'b>, mut data: Bytes<'b>) -> Decode {
        let mut group = |sizes: &mut Bytes<'b>, owners: &[&'b [u8]]| {
            let owner = *sizes.entry(owners)?;
            sizes.list(|bytes| {
                let (key, size) = (*bytes.entry(&self.strings)?, bytes.number()?);
                Ok(Resource { owner, key, kind: bytes.byte()?, data: data.take(size)? })
            })
        };
        let of_tools = sizes.list(|sizes| group(sizes, &self.strings))?;
        self.tool_resources = of_tools.into_iter().flatten().collect();
        while !sizes.is_empty() {
            self.dialect_resources.extend(group(&mut sizes, &self.dialects)?);
        }
        Ok(())
    }
}

fn layout(dialect: &[u8], name: &[u8]) -> Option<Layout> {
    /// More than any op's name takes. One long string could otherwise be copied many times.
    const LONGEST: usize = 128;
    let full = (dialect.len() + name.len() < LONGEST).then(|| [dialect, b".", name].concat())?;
    Some(OpKind::named(std::str::from_utf8(&full).ok()?)?.layout())
}
