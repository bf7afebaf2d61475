//! The header of an array in a `.npy` file, which is a Python dictionary.

use anyhow::{Context, Result, bail, ensure};

const MAGIC: &[u8] = b"\x93NUMPY";
/// The data starts at a multiple of this.
const ALIGNMENT: usize = 64;

/// Other names that NumPy has for types.
#[rustfmt::skip]
const SYNONYMS: [(&str, &str, &str); 14] = [
    ("b1", "?", "bool"), ("i1", "b", "int8"), ("u1", "B", "uint8"), ("i2", "h", "int16"),
    ("u2", "H", "uint16"), ("i4", "i", "int32"), ("u4", "I", "uint32"), ("i8", "q", "int64"),
    ("u8", "Q", "uint64"), ("f2", "e", "float16"), ("f4", "f", "float32"), ("f8", "d", "float64"),
    ("c8", "F", "complex64"), ("c16", "D", "complex128"),
];

/// What a file says of the array that follows.
pub struct Header {
    /// NumPy's short name for the element type, without the byte order: `f4`, `i1`.
    pub element: String,
    pub is_big_endian: bool,
    pub is_column_major: bool,
    pub shape: Vec<u64>,
}

impl Header {
    /// Takes a header from the front of `bytes`.
    pub fn read(bytes: &mut &[u8]) -> Result<Self> {
        let (length, rest) = match bytes.strip_prefix(MAGIC) {
            Some([1, _, a, b, rest @ ..]) => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
            Some([2 | 3, _, a, b, c, d, rest @ ..]) => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
            _ => bail!("it does not start as one does"),
        };
        let (text, rest) = rest.split_at_checked(length as usize).context("it is cut short")?;
        *bytes = rest;
        let mut text = String::from_utf8_lossy(text).replace('"', "'");
        text.retain(|c| !c.is_whitespace());
        let value = |key: &str| {
            let found = text.split_once(&format!("'{key}':"));
            found.map(|(_, value)| value).with_context(|| format!("its header has no '{key}'"))
        };
        let descr = between(value("descr")?.trim_start_matches('u'), '\'', '\'');
        let descr = descr.context("its header describes a nested type")?;
        let element = descr.trim_start_matches(['<', '>', '=', '|']);
        let synonym = SYNONYMS.iter().find(|names| element == names.1 || element == names.2);
        let order = value("fortran_order")?;
        ensure!(order.starts_with("True") || order.starts_with("False"), "its order is malformed");
        // Python 2 wrote long integers as `3L`.
        let size = |size: &str| size.trim_end_matches('L').parse().ok();
        let sizes = between(value("shape")?, '(', ')');
        let shape = sizes.and_then(|sizes| sizes.split_terminator(',').map(size).collect());
        Ok(Self {
            element: synonym.map_or(element, |names| names.0).to_owned(),
            is_big_endian: descr.starts_with('>'),
            is_column_major: order.starts_with("True"),
            shape: shape.context("its shape is malformed")?,
        })
    }

    /// The header of a little-endian array in row-major order, spelled exactly as NumPy spells it,
    /// since other readers are strict.
    pub fn write(element: &str, shape: &[u64]) -> Vec<u8> {
        const VERSION: [u8; 2] = [1, 0];
        let order = if &element[1..] == "1" { '|' } else { '<' };
        let sizes = shape.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
        let comma = if shape.len() == 1 { "," } else { "" };
        let text = format!(
            "{{'descr': '{order}{element}', 'fortran_order': False, 'shape': ({sizes}{comma}), }}"
        );
        let before = MAGIC.len() + VERSION.len() + size_of::<u16>();
        let length = (before + text.len() + 1).next_multiple_of(ALIGNMENT) - before;
        let text = format!("{text:width$}\n", width = length - 1);
        [MAGIC, &VERSION, &(length as u16).to_le_bytes(), text.as_bytes()].concat()
    }
}

/// What is between `open`, which starts `text`, and the next `close`.
fn between(text: &str, open: char, close: char) -> Option<&str> {
    Some(text.strip_prefix(open)?.split_once(close)?.0)
}
