//! Reads the text that the user names, however it was saved.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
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

fn decode(name: &str, bytes: Vec<u8>) -> Result<Arc<Source>> {
    if let Some(cause) = binary_format(&bytes) {
        bail!("{name} is {cause}");
    }
    let (text, encoding, malformed) = encoding_rs::UTF_8.decode(&bytes);
    if malformed {
        return Err(malformed_text(&Source::new(name, text), encoding.name()).into());
    }
    let text = match text {
        // The bytes are the text already, so their buffer is kept and nothing is copied.
        Cow::Borrowed(text) if text.len() == bytes.len() => String::from_utf8(bytes)?,
        text => text.into_owned(),
    };
    Ok(Source::new(name, text))
}

/// Names the files that people pass by mistake for text, and says how to get the text.
fn binary_format(bytes: &[u8]) -> Option<&'static str> {
    const VMFB: &str = "a compiled IREE module (.vmfb) or a ZIP archive, not text; \
                        for MLIR text, run iree-compile with `--compile-to=vm`";
    Some(match bytes {
        [b'M', b'L', 0xEF, b'R', ..] => {
            "MLIR bytecode, not text; convert it with `mlir-opt FILE -o FILE.mlir`, or iree-opt"
        }
        [b'P', b'K', 3, 4, ..] | [_, _, _, _, _, _, 0, 0, b'I', b'R', b'E', b'E', ..] => VMFB,
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => {
            "a NumPy array, not text; pass it to `plainc run` as `--input=@FILE`"
        }
        [0, ..] | [_, 0, ..] => {
            "binary data, or UTF-16 with no byte-order mark; save the text as UTF-8"
        }
        _ => return None,
    })
}

fn malformed_text(source: &Arc<Source>, encoding: &str) -> Diagnostics {
    let start = source.text().find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
    let loc = Loc::span(start..start + char::REPLACEMENT_CHARACTER.len_utf8());
    let error = Diagnostic::error(loc, format!("invalid bytes: this is not {encoding} text"))
        .note("save the file as UTF-8, or convert it with `iconv -f ENCODING -t UTF-8`");
    Diagnostics::new(&Context::new(), Some(source), vec![error])
}
