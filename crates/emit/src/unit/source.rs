//! Puts the items in order, each after the declarations and definitions that it needs.

use std::collections::BTreeSet;

use plainc_ir::ops::emitc;
use plainc_ir::{Diagnostic, Language, key};

use super::clashes::Library;
use super::header::{Header, Part};
use super::items::Unit;
use super::page::{Page, Spacing};
use super::prelude;
use super::split::Split;
use crate::lines::is_continued;
use crate::names::library;
use crate::names::symbols::{Linkage, specifiers};
use crate::needs::Feature;
use crate::text;
use crate::types::definitions::{Definitions, Manner};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Unseen,
    Declared,
    Printed,
}

struct Arranger<'a, 'u> {
    unit: Unit<'u>,
    header: &'a Header<'u>,
    library: &'a Library,
    manner: Manner<'a>,
    page: Page,
    definitions: Definitions<'u>,
    progress: Vec<Progress>,
    is_used: Vec<bool>,
    headers: BTreeSet<&'static str>,
    features: BTreeSet<Feature>,
    /// Whether a `#line` directive has been printed.
    has_lines: bool,
}

/// A source file or a private header, and the files that include that. Each is in chunks.
type Files = (Vec<String>, Vec<Vec<String>>);

type Arranged = Result<(), Box<Diagnostic>>;

impl<'u> Unit<'u> {
    pub(super) fn source(
        self,
        header: &Header<'u>,
        library: &Library,
        split: Option<&Split>,
    ) -> Result<Files, Box<Diagnostic>> {
        let (ctx, language) = (self.shared.ctx, self.shared.options.language);
        let progress = |index| match header.parts[index] {
            Part::Whole if header.is_in_source => Progress::Printed,
            Part::Declaration if header.is_in_source => Progress::Declared,
            _ if self.symbol(index).is_some_and(|it| {
                it.linkage == Linkage::Imported && library.declares(&it.name)
            }) =>
            {
                Progress::Printed
            }
            _ => Progress::Unseen,
        };
        let guards = |ty| header.definitions.is_defined(ty);
        let mut arranger = Arranger {
            header,
            library,
            has_lines: false,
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
        arranger.arrange(split)
    }

    pub(super) fn spacing(&self, index: usize) -> Spacing {
        let (item, piece) = (self.entries[index].item, &self.pieces[index]);
        let is_one_line = piece.text.len() <= 3
            && piece.text.iter().flat_map(|it| it.matches('\n')).nth(1).is_none();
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
    fn arrange(&mut self, split: Option<&Split>) -> Result<Files, Box<Diagnostic>> {
        let (preamble, count) = (self.unit.preamble(), self.unit.entries.len());
        (0..preamble).for_each(|index| self.print(index));
        let mut first = std::mem::take(&mut self.page);
        match split {
            Some(split) => self.fill_private_header(preamble, split)?,
            None => (preamble..count).try_for_each(|index| self.place(index))?,
        }
        let rest = std::mem::take(&mut self.page).chunks;
        let mut parts = Vec::new();
        for file in split.into_iter().flat_map(|split| &split.files) {
            self.page.add(Spacing::Paragraph, "", []);
            file.iter().try_for_each(|&index| self.place(index))?;
            parts.push(std::mem::take(&mut self.page).chunks);
        }
        let top = self.top(preamble);
        if !top.is_empty() {
            first.add(Spacing::Paragraph, "", [format!("{}\n", top.trim_end())]);
        }
        if !rest.is_empty() {
            first.add(Spacing::Paragraph, "", rest);
        }
        Ok((first.chunks, parts))
    }

    /// Prints the entry at `index`, after what it needs.
    fn place(&mut self, index: usize) -> Arranged {
        if !self.page.is_continued() {
            let end = self.unit.end_of_line(index);
            self.prepare(end + usize::from(self.unit.spacing(end) == Spacing::Prefix))?;
        }
        self.print(index);
        Ok(())
    }

    /// Prints all text and types from the entry `start` on, and declares what files share.
    fn fill_private_header(&mut self, start: usize, split: &Split) -> Arranged {
        self.features.insert(Feature::PrivateHeader);
        for (old, new) in self.unit.renamed_in_text() {
            self.page.add(Spacing::Line, "", [format!("#define {old} {new}\n")]);
        }
        for index in start..self.unit.entries.len() {
            if split.homes[index].is_none() {
                self.place(index)?;
                continue;
            }
            self.define(index, true)?;
            let is_shared = self.unit.symbol(index).is_some_and(|symbol| !symbol.is_static());
            if is_shared && self.progress[index] == Progress::Unseen {
                self.declare(index)?;
            }
        }
        Ok(())
    }

    /// What comes between the `preamble` and the other entries.
    fn top(&mut self, preamble: usize) -> String {
        let (unit, language) = (&self.unit, self.unit.shared.options.language);
        self.headers.extend(unit.shared.headers(&self.definitions.needs));
        self.features.extend(&self.definitions.needs.features);
        let mut top = String::new();
        let hidden: Vec<&str> = self.library.hidden.iter().map(String::as_str).collect();
        if !hidden.is_empty() {
            let headers = self.library.included.iter().filter_map(|path| library::header(path));
            let headers = headers.chain(std::mem::take(&mut self.headers)).collect();
            prelude::includes_hiding(&mut top, &headers, &hidden);
        }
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
        let references: Vec<usize> = self.unit.references(&self.unit.pieces[index]).collect();
        for other in references {
            let is_hidden_global = entries[other].item.kind == emitc::GLOBAL
                && self.unit.symbol(other).is_some_and(|symbol| symbol.is_static());
            // Moving it up is neater than declaring it twice, which C++ does not even allow.
            let is_movable = is_hidden_global
                && self
                    .unit
                    .references(&self.unit.pieces[other])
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
        let (item, language) = (self.unit.entries[index].item, self.unit.shared.options.language);
        let is_static = self.unit.symbol(index).is_some_and(|symbol| symbol.is_static());
        if item.kind == emitc::GLOBAL && is_static && language == Language::Cpp {
            let message =
                "C++ cannot declare a static global before defining it, as this one needs";
            return Err(Box::new(Diagnostic::error(item.loc, message)));
        }
        self.define(index, false)?;
        self.progress[index] = Progress::Declared;
        let piece = &self.unit.pieces[index];
        let text = format!("{}{}", piece.interface.extension_mark(), piece.declaration);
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
        self.headers.extend(piece.headers.iter().filter(|header| !piece.included.contains(header)));
        self.features.extend(&piece.needs.features);
        self.features.extend(self.unit.has_library_name(index).then_some(Feature::LibraryName));
        if piece.text.is_empty() {
            if progress == Progress::Declared || piece.declaration.is_empty() {
                return;
            }
            piece.text.push(piece.declaration);
        }
        // Code from nowhere must not seem to be on the lines that follow the last directive.
        let has_code = item.body().is_some() || item.has(key::PLAINC_SUPPORT);
        if piece.location.is_empty() && self.has_lines && has_code {
            piece.location = "#line 1 \"<plainc>\"\n".into();
        }
        if self.page.is_continued() {
            piece.location.clear();
        }
        self.has_lines |= !piece.location.is_empty();
        let mut marks = piece.location + piece.needs.extension_mark();
        if self.unit.symbol(index).is_some_and(|symbol| symbol.is_static())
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
