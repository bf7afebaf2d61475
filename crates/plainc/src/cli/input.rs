//! Reads the module that the user names, however it was saved.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use plainc::ir::{Context, Diagnostic, Diagnostics, Loc, Source};

/// The text of the file at `path`, or of standard input for `-`. An empty one is an error, since
/// it nearly always means that the step before failed.
pub fn read(path: &Path) -> Result<Arc<Source>> {
    let source = read_even_if_empty(path)?;
    let (name, empty) = (source.name(), source.text().trim_start().is_empty());
    ensure!(!empty, "{name} is empty; check that the command that wrote it succeeded");
    Ok(source)
}

/// [`read`], for `mlir-translate`'s command line, which takes an empty file as an empty module.
pub fn read_even_if_empty(path: &Path) -> Result<Arc<Source>> {
    if path == Path::new("-") {
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        return decode("<stdin>", bytes);
    }
    decode(&path.to_string_lossy(), read_bytes(path)?)
}

/// The bytes of the file at `path`.
pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    read_at_most(path, u64::MAX)
}

/// The first `limit` bytes of the file at `path`.
pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>> {
    ensure!(!path.is_dir(), "{} is a directory; name a file in it", path.display());
    let read = || {
        let (file, mut bytes) = (File::open(path)?, Vec::new());
        bytes.try_reserve_exact(file.metadata()?.len().min(limit) as usize)?;
        file.take(limit).read_to_end(&mut bytes).map(|_| bytes)
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// The library takes bytecode and UTF-8. Some editors save UTF-16, with a byte-order mark.
fn decode(name: &str, mut bytes: Vec<u8>) -> Result<Arc<Source>> {
    match encoding_rs::Encoding::for_bom(&bytes) {
        Some((encoding, mark)) if encoding == encoding_rs::UTF_8 => drop(bytes.drain(..mark)),
        Some((encoding, _)) => {
            let (text, _, is_malformed) = encoding.decode(&bytes);
            let source = Source::new(name, text);
            ensure!(!is_malformed, malformed_text(&source, encoding.name()));
            return Ok(source);
        }
        None => {}
    }
    Ok(plainc::syntax::read(name, bytes)?)
}

fn malformed_text(source: &Arc<Source>, encoding: &str) -> Diagnostics {
    let start = source.text().find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
    let loc = Loc::span(start..start + char::REPLACEMENT_CHARACTER.len_utf8());
    let error = Diagnostic::error(loc, format!("invalid bytes: this is not {encoding} text"))
        .note("save the file as UTF-8, or convert it with `iconv -f ENCODING -t UTF-8`");
    Diagnostics::new(&Context::new(), Some(source), vec![error])
}
