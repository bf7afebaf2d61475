//! Puts the items in order, each after the declarations and definitions that it needs.

use std::collections::BTreeSet;

use plainc_ir::ops::emitc;
use plainc_ir::{Diagnostic, Language, Loc, key};

use super::header::{Header, Part};
use super::usage::is_declared_by;
use super::{Unit, prelude};
use crate::lines::is_continued;
use crate::names::symbols::{Linkage, specifiers};
use crate::needs::{Feature, Needs};
use crate::text;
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

    fn is_continued(&self) -> bool {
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

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Unseen,
    Declared,
    Printed,
}

struct Arranger<'a, 'u> {
    unit: Unit<'u>,
    header: &'a Header<'u>,
    manner: Manner<'a>,
    page: Page,
    definitions: Definitions<'u>,
    progress: Vec<Progress>,
    is_used: Vec<bool>,
    headers: BTreeSet<&'static str>,
    features: BTreeSet<Feature>,
}

type Arranged = Result<(), Box<Diagnostic>>;

impl<'u> Unit<'u> {
    /// The source file, in chunks.
    pub(super) fn source(
        self,
        header: &Header<'u>,
        included: &BTreeSet<String>,
    ) -> Result<Vec<String>, Box<Diagnostic>> {
        let (ctx, language) = (self.shared.ctx, self.shared.options.language);
        let progress = |index| match header.parts[index] {
            Part::Whole if header.is_in_source => Progress::Printed,
            Part::Declaration if header.is_in_source => Progress::Declared,
            _ if self.is_from_library(index, included) => Progress::Printed,
            _ => Progress::Unseen,
        };
        let guards = |ty| header.definitions.is_defined(ty);
        let mut arranger = Arranger {
            header,
            manner: Manner { guards: &guards, trusts_text: self.has_text(), reveals: &|_, _| true },
            page: Page::default(),
            definitions: if header.is_in_source {
                header.definitions.clone()
            } else {
                Definitions::new(ctx, language)
            },
            progress: (0..self.entries.len()).map(progress).collect(),
            is_used: self.used(),
            headers: BTreeSet::new(),
            features: BTreeSet::new(),
            unit: self,
        };
        let is_strict = arranger.unit.needs_strict_headers(included);
        arranger.arrange(if is_strict { prelude::STRICT_HEADERS } else { "" })
    }

    /// Whether the entry at `index` only declares what an included header does.
    fn is_from_library(&self, index: usize, included: &BTreeSet<String>) -> bool {
        let symbol = self.entries[index].symbol.map(|id| &self.shared.symbols.list[id]);
        symbol
            .is_some_and(|it| it.linkage == Linkage::Imported && is_declared_by(included, &it.name))
    }

    pub(super) fn spacing(&self, index: usize) -> Spacing {
        let (item, piece) = (self.entries[index].item, &self.pieces[index]);
        let is_one_line = piece.text.len() <= 3
            && piece.text.iter().map(|it| it.matches('\n').take(2).count()).sum::<usize>() <= 1;
        let is_prefix = self.own_text(index).map(str::trim).is_some_and(|text| {
            let is_whole = text.ends_with([';', '{', '}', '/', ','])
                || text.starts_with('#')
                || text.contains("//");
            !is_whole && self.entries.get(index + 1).is_some_and(|next| next.symbol.is_some())
        });
        match item.kind {
            _ if is_prefix => Spacing::Prefix,
            emitc::VERBATIM | emitc::INCLUDE if is_one_line || self.own_text(index).is_some() => {
                Spacing::Line
            }
            _ if is_one_line => Spacing::Declaration,
            _ => Spacing::Paragraph,
        }
    }

    /// How many entries come before the standard includes: opening comments, and the macros up to
    /// the last that configures the library, such as `NDEBUG`.
    fn preamble(&self) -> usize {
        let is_comment = |text: &str| {
            let is_closed = text.starts_with("/*") && text.trim_end().ends_with("*/");
            (is_closed || text.starts_with("//")) && text::words(text).next().is_none()
        };
        let configures =
            |text: &&str| text.starts_with("#define _") || text.starts_with("#define NDEBUG");
        let texts = (0..self.entries.len()).map_while(|index| self.own_text(index));
        let leading: Vec<&str> =
            texts.take_while(|text| is_comment(text) || text.starts_with("#define ")).collect();
        let comments = leading.iter().take_while(|text| is_comment(text)).count();
        match leading.iter().rposition(configures).map_or(comments, |last| last + 1) {
            0 => 0,
            count => {
                let end = self.end_of_line(count - 1);
                // The includes cannot wait for an item that needs them.
                if self.own_text(end).is_some() { end + 1 } else { 0 }
            }
        }
    }

    /// The entry that ends the line which the entry at `index` is on.
    fn end_of_line(&self, index: usize) -> usize {
        let last = self.entries.len() - 1;
        (index..last).find(|&it| !self.own_text(it).is_some_and(is_continued)).unwrap_or(last)
    }
}

impl Arranger<'_, '_> {
    /// The whole file, with `setting` before its first include.
    fn arrange(&mut self, setting: &str) -> Result<Vec<String>, Box<Diagnostic>> {
        let (preamble, count) = (self.unit.preamble(), self.unit.entries.len());
        (0..preamble).for_each(|index| self.print(index));
        let mut first = std::mem::take(&mut self.page);
        for index in preamble..count {
            if !self.page.is_continued() {
                let end = self.unit.end_of_line(index);
                self.prepare(end + usize::from(self.unit.spacing(end) == Spacing::Prefix))?;
            }
            self.print(index);
        }
        let top = setting.to_owned() + &self.top(preamble);
        let rest = std::mem::take(&mut self.page.chunks);
        if !top.is_empty() {
            first.add(Spacing::Paragraph, "", [format!("{}\n", top.trim_end())]);
        }
        if !rest.is_empty() {
            first.add(Spacing::Paragraph, "", rest);
        }
        Ok(first.chunks)
    }

    /// What comes between the `preamble` and the other entries.
    fn top(&mut self, preamble: usize) -> String {
        let (unit, language) = (&self.unit, self.unit.shared.options.language);
        self.headers.extend(unit.headers(&self.definitions.needs));
        self.features.extend(&self.definitions.needs.features);
        let mut top = String::new();
        if self.header.is_in_source {
            top.extend([&self.header.text, "\n"]);
            self.headers.retain(|header| !self.header.headers.contains(header));
            self.features.retain(|it| {
                !self.header.features.contains(it)
                    || matches!(it, Feature::FloatProduct | Feature::FloatSum)
            });
        }
        // C has no empty translation unit.
        if language == Language::C && unit.homes.is_empty() && self.headers.is_empty() {
            self.headers.insert("stddef.h");
        }
        for stated in (preamble..unit.entries.len()).map_while(|index| unit.include_at(index)) {
            self.headers.remove(stated);
        }
        prelude::includes(&mut top, self.headers.iter().copied());
        prelude::features(&mut top, &self.features, language);
        top
    }

    /// Prints what the entry at `index` needs before it: types, prototypes and later globals.
    fn prepare(&mut self, index: usize) -> Arranged {
        let entries = self.unit.entries;
        if self.progress[index] == Progress::Printed || entries[index].item.kind == emitc::VERBATIM
        {
            return Ok(());
        }
        self.define(index, true)?;
        let references: Vec<usize> = self.unit.references(&self.unit.pieces[index].needs).collect();
        for other in references {
            let is_hidden_global = entries[other].item.kind == emitc::GLOBAL
                && self.unit.linkage(other) == Some(Linkage::Internal);
            // Moving it up is neater than declaring it twice, which C++ does not even allow.
            let is_movable = is_hidden_global
                && self
                    .unit
                    .references(&self.unit.pieces[other].needs)
                    .all(|it| it == other || self.progress[it] != Progress::Unseen);
            if other == index || self.progress[other] != Progress::Unseen {
                continue;
            } else if is_movable {
                self.define(other, true)?;
                self.print(other);
            } else {
                self.declare(other)?;
            }
        }
        // In C it is a prototype without `inline` that makes an inline function external.
        let is_inline =
            specifiers(self.unit.shared.ctx, entries[index].item).any(|it| it == "inline");
        if is_inline
            && self.progress[index] == Progress::Unseen
            && self.unit.linkage(index) == Some(Linkage::Exported)
        {
            self.declare(index)?;
        }
        Ok(())
    }

    /// Prints the types that the entry at `index` needs, for the `whole` of it or to declare it.
    fn define(&mut self, index: usize, whole: bool) -> Arranged {
        let piece = &self.unit.pieces[index];
        let needs = if whole { &piece.needs } else { &piece.interface };
        self.page.define(
            &mut self.definitions,
            needs,
            self.manner,
            self.unit.entries[index].item.loc,
        )
    }

    fn declare(&mut self, index: usize) -> Arranged {
        self.define(index, false)?;
        self.progress[index] = Progress::Declared;
        let piece = &self.unit.pieces[index];
        let text = format!("{}{}", extension_mark(&piece.interface), piece.declaration);
        if !text.is_empty() {
            self.page.add(Spacing::Declaration, "", [text]);
        }
        Ok(())
    }

    fn print(&mut self, index: usize) {
        let spacing = self.unit.spacing(index);
        let progress = std::mem::replace(&mut self.progress[index], Progress::Printed);
        if progress == Progress::Printed {
            return;
        }
        let (item, mut piece) =
            (self.unit.entries[index].item, std::mem::take(&mut self.unit.pieces[index]));
        self.headers.extend(self.unit.headers(&piece.needs));
        self.features.extend(&piece.needs.features);
        self.features.extend(self.unit.has_library_name(index).then_some(Feature::LibraryName));
        if piece.text.is_empty() {
            if progress == Progress::Declared || piece.declaration.is_empty() {
                return;
            }
            piece.text.push(piece.declaration);
        }
        if self.page.is_continued() {
            piece.location.clear();
        }
        let mut marks = piece.location + extension_mark(&piece.needs);
        if self.unit.linkage(index) == Some(Linkage::Internal)
            && !self.is_used[index]
            && !item.has(key::PLAINC_HEADER)
        {
            self.features.insert(Feature::Unused);
            marks.push_str("PLAINC_UNUSED ");
        }
        let is_described = self.header.is_in_source && self.header.parts[index] != Part::Nothing;
        let comment = if is_described { "" } else { &piece.comment };
        self.page.add(spacing, comment, [marks].into_iter().chain(piece.text));
    }
}

/// What goes before a declaration that has these `needs`, so that `-pedantic` accepts it.
pub(super) fn extension_mark(needs: &Needs) -> &'static str {
    if needs.features.contains(&Feature::Extension) { "__extension__ " } else { "" }
}
