//! What printing gives.

use std::io;

use plainc_ir::{Diagnostics, Name};
use rustc_hash::FxHashMap;

use crate::text::include_line;

/// One file of a printed module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// Its name, without a folder.
    pub name: String,
    /// What it holds.
    pub text: String,
}

/// A printed module.
#[derive(Debug)]
pub struct Output {
    /// The source file, or else the private header of the `parts`.
    pub(crate) chunks: Vec<String>,
    /// What each file of a split module has of its own.
    pub(crate) parts: Vec<Vec<String>>,
    pub(crate) header: String,
    pub(crate) names: FxHashMap<Name, String>,
    pub(crate) warnings: Diagnostics,
}

impl Output {
    /// Writes the source file, which is complete without the header.
    pub fn write_source(&self, out: &mut impl io::Write) -> io::Result<()> {
        self.all_chunks().try_for_each(|chunk| out.write_all(chunk.as_bytes()))
    }

    /// The source file, which is complete without the header.
    pub fn source(&self) -> String {
        self.all_chunks().map(String::as_str).collect()
    }

    fn all_chunks(&self) -> impl Iterator<Item = &String> {
        self.chunks.iter().chain(self.parts.iter().flatten())
    }

    /// The files that belong side by side, if the first is called `name`. For `a.c` they are `a.c`
    /// alone or, if the module is [split](crate::Options::split), `a.c`, `a_1.c` and so on, and last
    /// `a_private.h`. `name` has no folder, and nothing that an `#include` cannot have.
    pub fn files(&self, name: &str) -> Vec<File> {
        if self.parts.is_empty() {
            return vec![File { name: name.into(), text: self.source() }];
        }
        let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let header = File { name: format!("{stem}_private.h"), text: self.chunks.concat() };
        let file = |(index, part): (usize, &Vec<String>)| File {
            name: if index == 0 { name.into() } else { format!("{stem}_{index}{extension}") },
            text: format!("{}\n{}", include_line(&header.name, false), part.concat()),
        };
        let sources: Vec<File> = self.parts.iter().enumerate().map(file).collect();
        sources.into_iter().chain([header]).collect()
    }

    /// The public header. That of a C file can be included from C++ too.
    pub fn header(&self) -> String {
        self.header.clone()
    }

    /// What was printed but will probably surprise a caller.
    pub fn warnings(&self) -> &Diagnostics {
        &self.warnings
    }

    /// The identifier that the function or global `symbol` was given. Of several symbols that
    /// have this name in nested modules, it is that of the first.
    pub fn c_name(&self, symbol: Name) -> Option<&str> {
        self.names.get(&symbol).map(String::as_str)
    }
}
