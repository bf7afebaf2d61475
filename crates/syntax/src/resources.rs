//! The `{-# ... #-}` sections of a file, which hold large constants and the settings of tools.

use std::borrow::Cow;

use plainc_ir::Source;

use crate::scanner::{Parse, Scanner, error_at};

const OPENING: &str = "{-#";
/// The section and the owner of the entries that `dense_resource` names.
pub(crate) const CONSTANTS: [&str; 2] = ["dialect_resources", "builtin"];

/// One `section: { owner: { key: value } }`.
pub(crate) struct Entry<'s> {
    /// The section and the owner.
    pub(crate) group: [Cow<'s, str>; 2],
    pub(crate) key: Cow<'s, str>,
    /// Stands at the value.
    pub(crate) value: Scanner<'s>,
}

/// Every entry in `source`.
pub(crate) fn entries(source: &Source) -> Parse<Vec<Entry<'_>>> {
    let (mut scanner, mut entries) = (Scanner::new(source.text()), Vec::new());
    for at in memchr::memmem::find_iter(scanner.text().as_bytes(), OPENING) {
        if scanner.advance_to(at) {
            section(&mut scanner, &mut entries)?;
        }
    }
    Ok(entries)
}

/// Reads `{-# ... #-}`, if it is next.
pub(crate) fn section<'s>(scanner: &mut Scanner<'s>, entries: &mut Vec<Entry<'s>>) -> Parse<bool> {
    if !scanner.eat(OPENING) {
        return Ok(false);
    }
    keyed_list(scanner, "#-}", |scanner, section| {
        scanner.expect("{")?;
        keyed_list(scanner, "}", |scanner, owner| {
            scanner.expect("{")?;
            keyed_list(scanner, "}", |scanner, key| {
                entries.push(Entry {
                    group: [section.clone(), owner.clone()],
                    key,
                    value: *scanner,
                });
                scanner.skip_token()
            })
        })
    })?;
    Ok(true)
}

/// Reads `key: value, key: value` and then `close`.
fn keyed_list<'s>(
    scanner: &mut Scanner<'s>,
    close: &str,
    mut read_value: impl FnMut(&mut Scanner<'s>, Cow<'s, str>) -> Parse,
) -> Parse {
    let mut is_first = true;
    while !scanner.eat(close) {
        if !std::mem::take(&mut is_first) && !scanner.eat(",") {
            return scanner.expected(format_args!("',' or '{close}'"));
        }
        let key = scanner.key()?;
        scanner.expect(":")?;
        read_value(scanner, key)?;
    }
    Ok(())
}

/// Reads the value of an entry that holds data, and gives its alignment and its bytes.
pub(crate) fn blob(source: &Source, mut value: Scanner) -> Parse<(u32, Vec<u8>)> {
    let loc = value.loc();
    let mut alignment = [0; 4];
    let bytes = value.bytes_after(&mut alignment, &source.bytecode().bytes)?;
    match bytes {
        Some(bytes) => Ok((u32::from_le_bytes(alignment), bytes)),
        None => error_at(loc, "a resource must start with four bytes that give its alignment"),
    }
}
