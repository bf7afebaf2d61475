//! Reads MLIR bytecode, by listing it as text in the generic form.
//!
//! So one parser assembles both, under the same rules and limits, and an error at any stage can
//! show the op that it is about. Large constants are not written out: `"0x@12:34"` stands for
//! those bytes of the file.

mod attrs;
mod bytes;
mod ops;
mod tables;
mod terms;
mod types;

use std::sync::Arc;

use plainc_ir::{Bytecode, Source};

use crate::resources::CONSTANTS;
use bytes::Decode;
use tables::{Resource, Tables};
use terms::Terms;

/// What every file of bytecode starts with.
pub(crate) const MAGIC: &[u8] = b"ML\xEFR";

/// The listing of `bytes`, or the rest of a sentence that starts with `name`.
pub(crate) fn list(name: &str, bytes: Vec<u8>) -> Decode<Arc<Source>> {
    let tables = Tables::read(&bytes)?;
    let mut terms = Terms::new(&tables, bytes.len());
    let ops::Listing { text: ops, mut starts, symbols } = ops::list(&tables, &mut terms)?;
    let of_tools = tables.tool_resources.iter().map(|it| ("external_resources", it));
    let of_dialects = tables.dialect_resources.iter().map(|it| (CONSTANTS[0], it));
    // A resource with no data is only declared.
    let resources = of_tools.chain(of_dialects).filter(|entry| !entry.1.data.is_empty());
    let resources = resources.map(|(section, it)| resource(&tables, &mut terms, section, it));
    let resources: String = resources.collect::<Decode<_>>()?;
    let aliases = terms.into_aliases();
    starts.iter_mut().for_each(|start| *start += aliases.len());
    let bytecode = Bytecode { bytes, op_starts: starts, symbols };
    Ok(Source::listing(name, aliases + &ops + &resources, bytecode))
}

fn resource(tables: &Tables, terms: &mut Terms, section: &str, it: &Resource) -> Decode<String> {
    let mut data = it.data;
    let value = match it.kind {
        0 => {
            let (alignment, length) = (data.number()?, data.number()?);
            data.align(alignment)?;
            let alignment = const_hex::encode((alignment as u32).to_le_bytes());
            format!("\"0x{alignment}{}\"", attrs::reference(data.take(length)?))
        }
        1 => (data.byte()? != 0).to_string(),
        2 => terms.quoted(data.entry(&tables.strings)?)?,
        _ => return data.damaged("a resource is of an unknown kind"),
    };
    let (owner, key) = (terms.key(it.owner)?, terms.key(it.key)?);
    Ok(format!("{{-# {section}: {{ {owner}: {{ {key}: {value} }} }} #-}}\n"))
}
