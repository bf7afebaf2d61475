//! Writes outputs so that files are replaced whole, and together, or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use same_file::Handle;
use tempfile::NamedTempFile;

use super::signals::Deferred;

/// How many symbolic links may lead to a file, as in Linux.
const MAX_LINKS: usize = 40;

type Contents<'a> = Box<dyn FnOnce(&mut dyn Write) -> io::Result<()> + 'a>;

/// The outputs of one command. Nothing is written before [`Outputs::write`].
#[derive(Default)]
pub struct Outputs<'a>(Vec<(&'a Path, Contents<'a>)>);

/// What a path given for output turns out to be.
#[derive(PartialEq)]
enum Target {
    Stdout,
    /// A device, a pipe or an open descriptor, which is written in place.
    Stream,
    /// An ordinary file, existing or not, with every symbolic link resolved.
    File(PathBuf),
}

impl<'a> Outputs<'a> {
    /// Adds an output. The path `-` is standard output.
    pub fn add(
        &mut self,
        path: &'a Path,
        contents: impl FnOnce(&mut dyn Write) -> io::Result<()> + 'a,
    ) {
        self.0.push((path, Box::new(contents)));
    }

    /// Writes every output. Files are written under temporary names, and renamed only when all
    /// the outputs are complete.
    pub fn write(self) -> Result<()> {
        let mut files = Vec::new();
        let mut streams = Vec::new();
        for (path, contents) in self.0 {
            match Target::of(path).with_context(|| cannot_write(path))? {
                Target::File(target) => {
                    let repeated = files.iter().any(|(_, other, _)| *other == target);
                    ensure!(!repeated, "{} is named for two outputs", path.display());
                    files.push((path, target, contents));
                }
                target => streams.push((path, target, contents)),
            }
        }
        // A stream can block for ever, so it is written while signals still work.
        for (path, target, contents) in streams {
            write_stream(path, &target, contents).with_context(|| cannot_write(path))?;
        }
        let _signals = (!files.is_empty()).then(Deferred::begin).transpose()?;
        let mut staged = Vec::new();
        for (path, target, contents) in files {
            let file = stage(&target, contents).with_context(|| cannot_write(path))?;
            staged.push((path, target, file));
        }
        for (path, target, file) in staged {
            file.persist(target).map_err(io::Error::from).with_context(|| cannot_write(path))?;
        }
        Ok(())
    }
}

/// Writes `text` to standard output.
pub fn print(text: &str) -> Result<()> {
    let mut outputs = Outputs::default();
    outputs.add(Path::new("-"), |out| out.write_all(text.as_bytes()));
    outputs.write()
}

/// Refuses an output that would replace `input`, which is `-` for standard input.
pub fn check_spares(input: &Path, output: &Path) -> Result<()> {
    let identify = |path: &Path| match path.to_str() {
        Some("-") => Handle::stdin().ok(),
        // Opening a pipe could block.
        _ => path.is_file().then(|| Handle::from_path(path).ok())?,
    };
    let is_input = matches!(Target::of(output), Ok(Target::File(_)))
        && identify(output).is_some_and(|file| identify(input) == Some(file));
    ensure!(!is_input, "{} is the input; name another file for the output", output.display());
    Ok(())
}

fn cannot_write(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "cannot write to standard output".to_owned(),
        _ => format!("cannot write {}", path.display()),
    }
}

impl Target {
    fn of(path: &Path) -> io::Result<Self> {
        if path == Path::new("-") {
            return Ok(Self::Stdout);
        }
        if path.is_dir() || path.to_string_lossy().ends_with(std::path::is_separator) {
            return Err(ErrorKind::IsADirectory.into());
        }
        if path.exists() && !path.is_file() {
            return Ok(Self::Stream);
        }
        // `canonicalize` would not follow a link to a file that does not exist yet.
        let mut path = std::path::absolute(path)?;
        for _ in 0..MAX_LINKS {
            let (dir, name) = path.parent().zip(path.file_name()).ok_or(ErrorKind::NotFound)?;
            let dir = dir.canonicalize()?;
            if dir.starts_with("/proc") || dir.starts_with("/dev/fd") {
                return Ok(Self::Stream);
            }
            match fs::read_link(&path) {
                Ok(next) => path = dir.join(next),
                Err(_) => return Ok(Self::File(dir.join(name))),
            }
        }
        Err(io::Error::other("too many levels of symbolic links"))
    }
}

fn write_stream(path: &Path, target: &Target, contents: Contents) -> io::Result<()> {
    let written = match target {
        Target::Stdout => write_buffered(io::stdout().lock(), contents),
        _ => write_buffered(File::options().append(true).open(path)?, contents),
    };
    match written {
        // The reader has all that it wants.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

fn write_buffered(out: impl Write, contents: Contents) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    contents(&mut out)?;
    out.flush()
}

/// Writes `contents` to a new file beside `target`, with the owner and mode that `target` has.
fn stage(target: &Path, contents: Contents) -> io::Result<NamedTempFile> {
    // Renaming ignores the old file's permissions; opening it respects them.
    let old = match File::options().write(true).open(target) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        old => Some(old?.metadata()?),
    };
    let dir = target.parent().ok_or(ErrorKind::NotFound)?;
    let create = |path: &Path| File::create_new(path);
    let file = tempfile::Builder::new().prefix(".plainc-").make_in(dir, create)?;
    if let Some(old) = old {
        #[cfg(unix)]
        keep_owner(file.as_file(), &old);
        file.as_file().set_permissions(old.permissions())?;
    }
    write_buffered(file.as_file(), contents)?;
    Ok(file)
}

/// Only root may give a file away, and only a member may choose its group, so either may fail.
#[cfg(unix)]
fn keep_owner(file: &File, old: &fs::Metadata) {
    use std::os::unix::fs::{MetadataExt, fchown};
    let _ = fchown(file, None, Some(old.gid()));
    let _ = fchown(file, Some(old.uid()), None);
}
