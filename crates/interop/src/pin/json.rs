//! The part of JSON that pin uses, objects and strings, read so that every fault has a key path.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::{fmt, io};

use plainc_ir::limits;
use serde_core::de::{self, DeserializeSeed, MapAccess, Visitor};

use crate::{Error, excerpt, too_deep};

/// A parameter is three objects deeper than its function.
const OBJECT_DEPTH: usize = 3 * limits::NESTING;
/// How many keys are shown at each end of a long path.
const SHOWN_KEYS: usize = 8;

pub(super) struct Json {
    /// The byte at which the value starts, or for a string the last byte of it.
    pub offset: usize,
    pub value: Value,
}

pub(super) enum Value {
    Text(String),
    Object(BTreeMap<String, Json>),
}

pub(super) fn parse(text: &str) -> Result<Json, Error> {
    let (mut path, consumed) = (Vec::new(), Cell::new(0));
    let input = Counted { rest: text.as_bytes(), consumed: &consumed };
    let mut reader = serde_json::Deserializer::from_reader(input);
    // `Seed` keeps its own limit, which matches the one on types.
    reader.disable_recursion_limit();
    let seed = Seed { path: &mut path, consumed: &consumed };
    let json = seed.deserialize(&mut reader).and_then(|json| reader.end().map(|()| json));
    json.map_err(|error| {
        let offset = text.floor_char_boundary(consumed.get().saturating_sub(1));
        let cause = match error.is_data() {
            true => error.to_string(),
            false => format!("not valid JSON: {error}"),
        };
        fault(&path, offset, cause)
    })
}

/// The error for what is wrong at the end of `keys`.
pub(super) fn fault(keys: &[impl AsRef<str>], offset: usize, cause: String) -> Error {
    let show = |key: &str| match key.len() <= 40 && plainc_ir::types::c::is_identifier(key) {
        true => key.to_owned(),
        false => excerpt(key),
    };
    let mut keys: Vec<String> = keys.iter().map(|key| show(key.as_ref())).collect();
    if keys.len() > 3 * SHOWN_KEYS {
        let hidden = SHOWN_KEYS..keys.len() - SHOWN_KEYS;
        keys.splice(hidden.clone(), [format!("({} more keys)", hidden.len())]);
    }
    let path = if keys.is_empty() { "the top level".into() } else { keys.join(".") };
    Error::Message { path, offset, cause }
}

/// Input that tells how far it has been read, which `serde_json` does not while it is reading.
struct Counted<'a> {
    rest: &'a [u8],
    consumed: &'a Cell<usize>,
}

impl io::Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.rest.read(buffer).inspect(|count| self.consumed.set(self.consumed.get() + count))
    }
}

/// Reads one value. On an error, `path` is left as it was there.
struct Seed<'a> {
    path: &'a mut Vec<String>,
    consumed: &'a Cell<usize>,
}

impl<'de> DeserializeSeed<'de> for Seed<'_> {
    type Value = Json;

    fn deserialize<D: de::Deserializer<'de>>(self, reader: D) -> Result<Json, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seed<'_> {
    type Value = Json;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or a string (pin quotes its numbers, and has no arrays)")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Json, E> {
        Ok(Json { offset: self.consumed.get().saturating_sub(1), value: Value::Text(text.into()) })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Json, A::Error> {
        if self.path.len() > OBJECT_DEPTH {
            return Err(de::Error::custom(too_deep()));
        }
        let offset = self.consumed.get().saturating_sub(1);
        let mut entries = BTreeMap::new();
        while let Some(key) = map.next_key::<String>()? {
            self.path.push(key.clone());
            if entries.contains_key(&key) {
                return Err(de::Error::custom("the key occurs twice"));
            }
            let value = map.next_value_seed(Seed { path: self.path, consumed: self.consumed })?;
            entries.insert(key, value);
            self.path.pop();
        }
        Ok(Json { offset, value: Value::Object(entries) })
    }
}
