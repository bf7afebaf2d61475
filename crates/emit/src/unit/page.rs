//! Text with blank lines where they belong.

use plainc_ir::{Diagnostic, Loc};

use crate::lines::is_continued;
use crate::needs::Needs;
use crate::types::definitions::{Definitions, Manner};

/// The shortest text that is kept as a chunk of its own instead of being copied.
const CHUNK: usize = 1024;

/// Which neighbours something needs no blank line beside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spacing {
    /// None.
    Paragraph,
    /// Other prototypes and one-line globals.
    Declaration,
    /// Other includes and single lines of verbatim text.
    Line,
    /// Whatever follows, of which it is part.
    Prefix,
}

/// Text in chunks, with blank lines where they belong.
#[derive(Default)]
pub(super) struct Page {
    pub(super) chunks: Vec<String>,
    last: Option<Spacing>,
}

impl Page {
    pub(super) fn add(
        &mut self,
        spacing: Spacing,
        comment: &str,
        chunks: impl IntoIterator<Item = String>,
    ) {
        let spacing = if comment.is_empty() { spacing } else { Spacing::Paragraph };
        let is_continued = self.is_continued();
        let is_apart =
            |last| last != Spacing::Prefix && (last != spacing || last == Spacing::Paragraph);
        if self.last.replace(spacing).is_some_and(is_apart) && !is_continued {
            self.push("\n".into());
        }
        if !is_continued {
            self.push(comment.into());
        }
        chunks.into_iter().for_each(|chunk| self.push(chunk));
    }

    pub(super) fn is_continued(&self) -> bool {
        self.chunks.last().is_some_and(|last| is_continued(last))
    }

    fn push(&mut self, text: String) {
        match self.chunks.last_mut() {
            Some(last) if last.len() < CHUNK && text.len() < CHUNK => last.push_str(&text),
            _ if text.is_empty() => {}
            _ => self.chunks.push(text),
        }
    }

    /// Adds the definitions that the item at `loc` `needs`.
    pub(super) fn define(
        &mut self,
        definitions: &mut Definitions,
        needs: &Needs,
        manner: Manner,
        loc: Loc,
    ) -> Result<(), Box<Diagnostic>> {
        let mut text = String::new();
        definitions
            .write(&mut text, needs, manner)
            .map_err(|reason| Diagnostic::error(loc, reason))?;
        if !text.is_empty() {
            self.add(Spacing::Paragraph, "", [format!("{}\n", text.trim_end())]);
        }
        Ok(())
    }
}
