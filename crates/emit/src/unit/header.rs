//! The public header: marked items, the declarations of what is exported, and what those need.

use std::collections::BTreeSet;

use plainc_ir::ops::emitc;
use plainc_ir::{Diagnostic, Language, key};
use rustc_hash::FxHashSet;

use super::items::Unit;
use super::page::{Page, Spacing};
use super::prelude;
use crate::names::symbols::{Linkage, Symbol};
use crate::names::{library, reserved};
use crate::needs::{Feature, Needs};
use crate::text;
use crate::types::definitions::{Definitions, Manner};

const OPEN_LINKAGE: &str = "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n";
const CLOSE_LINKAGE: &str = "#ifdef __cplusplus\n}\n#endif\n\n";

pub(super) struct Header<'u> {
    pub(super) text: String,
    /// Whether the source starts with it, as it does if any item is marked for it.
    pub(super) is_in_source: bool,
    /// What it has of each entry.
    pub(super) parts: Vec<Part>,
    pub(super) definitions: Definitions<'u>,
    /// The standard headers that it includes.
    pub(super) headers: BTreeSet<&'static str>,
    pub(super) features: BTreeSet<Feature>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Part {
    Nothing,
    Declaration,
    Whole,
}

impl<'u> Unit<'u> {
    pub(super) fn header(&self) -> Result<Header<'u>, Box<Diagnostic>> {
        let (ctx, language) = (self.shared.ctx, self.shared.options.language);
        let mut parts: Vec<Part> = (0..self.entries.len()).map(|index| self.part(index)).collect();
        let is_in_source = self.entries.iter().any(|entry| entry.item.has(key::PLAINC_HEADER));
        self.add_what_declares_types(&mut parts);
        let stated = self.words_of(&parts, false);
        let is_available = |word: &str| is_builtin(word) || stated.contains(word);
        // A tag that the header's own text mentions is that of a handle, whose fields are private.
        let reveals = |tag: &str, needs: &Needs| {
            !stated.contains(tag) && needs.words.keys().all(|it| is_available(it))
        };
        let manner = Manner { guards: &|_| true, trusts_text: self.has_text(), reveals: &reveals };
        let mut definitions = Definitions::new(ctx, language);
        let (mut page, mut includes, mut needs) =
            (Page::default(), String::new(), Needs::default());
        for (index, &part) in parts.iter().enumerate().filter(|it| *it.1 != Part::Nothing) {
            let (item, piece) = (self.entries[index].item, &self.pieces[index]);
            if item.kind == emitc::INCLUDE {
                includes.extend(piece.text.iter().map(String::as_str));
                continue;
            }
            let wanted = self.needs_of(index, part);
            page.define(&mut definitions, wanted, manner, item.loc)?;
            needs.extend(wanted);
            needs.features.extend(self.has_library_name(index).then_some(Feature::LibraryName));
            match part {
                Part::Whole => {
                    page.add(self.spacing(index), &piece.comment, piece.text.iter().cloned())
                }
                _ => {
                    page.add(Spacing::Declaration, &piece.comment, [self.public_declaration(index)])
                }
            }
        }
        needs.extend(&definitions.needs);
        let headers = self.shared.headers(&needs);
        let mut top = String::new();
        prelude::includes(&mut top, headers.iter().copied());
        top.extend([includes.as_str(), if includes.is_empty() { "" } else { "\n" }]);
        prelude::features(&mut top, &needs.features, language);
        let text = self.enclose(&top, &page.chunks.concat());
        Ok(Header { text, is_in_source, parts, definitions, headers, features: needs.features })
    }

    fn part(&self, index: usize) -> Part {
        let item = self.entries[index].item;
        match self.linkage(index) {
            Some(Linkage::Exported) if !self.symbol(index).is_some_and(Symbol::is_main) => {
                Part::Declaration
            }
            Some(Linkage::Class) => Part::Whole,
            _ if !item.has(key::PLAINC_HEADER) => Part::Nothing,
            Some(Linkage::Imported | Linkage::Exported) => Part::Declaration,
            _ => Part::Whole,
        }
    }

    /// The words that the header has in its text items, or else in its symbols.
    fn words_of(&self, parts: &[Part], of_symbols: bool) -> FxHashSet<&str> {
        let is_chosen = |&index: &usize| {
            parts[index] != Part::Nothing && self.entries[index].symbol.is_some() == of_symbols
        };
        let needs =
            (0..parts.len()).filter(is_chosen).map(|index| self.needs_of(index, parts[index]));
        needs.flat_map(|needs| needs.words.keys().map(|word| &**word)).collect()
    }

    /// What this `part` of the entry at `index` needs.
    fn needs_of(&self, index: usize, part: Part) -> &Needs {
        if part == Part::Whole { &self.pieces[index].needs } else { &self.pieces[index].interface }
    }

    /// Adds the input's own text that defines opaque types in the declarations, and its includes
    /// if that is not enough.
    fn add_what_declares_types(&self, parts: &mut [Part]) {
        let is_marked_include =
            |index: usize| parts[index] == Part::Whole && self.include_at(index).is_some();
        let stated = self.words_of(parts, false);
        let mut missing = self.words_of(parts, true);
        missing.retain(|word| !is_builtin(word) && !stated.contains(word));
        if missing.is_empty() || (0..parts.len()).any(is_marked_include) {
            return;
        }
        for group in self.type_definitions().into_iter().rev() {
            let texts: Vec<&str> = group.clone().filter_map(|index| self.own_text(index)).collect();
            let (whole, mut is_wanted) = (texts.join("\n"), false);
            for word in text::words(&whole).filter(|word| word.depth == 0 || whole.contains("(*")) {
                is_wanted |= missing.contains(word.text);
            }
            if is_wanted {
                let words = texts.iter().flat_map(|text| text::words(text)).map(|word| word.text);
                missing.extend(words.filter(|word| !is_builtin(word)));
                parts[group].fill(Part::Whole);
            }
        }
        for index in (0..parts.len()).filter(|&index| self.include_at(index).is_some()) {
            parts[index] = Part::Whole;
        }
    }

    /// The runs of the input's own verbatim items that each define a type or a macro.
    fn type_definitions(&self) -> Vec<std::ops::Range<usize>> {
        const OPENERS: [&str; 6] = ["typedef ", "struct ", "union ", "enum ", "using ", "#define "];
        let (mut groups, mut open) = (Vec::new(), None);
        for index in 0..self.entries.len() {
            let text = self.own_text(index).map(str::trim_start);
            let opens =
                text.is_some_and(|text| OPENERS.iter().any(|opener| text.starts_with(opener)));
            let Some(((start, depth), text)) =
                open.take().or(opens.then_some((index, 0))).zip(text)
            else {
                continue;
            };
            match depth + text::open_brackets(text) {
                0 => groups.push(start..index + 1),
                depth => open = Some((start, depth)),
            }
        }
        groups
    }

    /// Whether the entry at `index` has the name of a library function, and is not that of C++.
    pub(super) fn has_library_name(&self, index: usize) -> bool {
        self.symbol(index).is_some_and(|it| it.is_external() && library::find(&it.name).is_some())
    }

    fn public_declaration(&self, index: usize) -> String {
        let piece = &self.pieces[index];
        let declaration = format!("{}{}", piece.interface.extension_mark(), piece.declaration);
        let name = self.entries[index].symbol.map_or("", |id| &self.shared.symbols.list[id].name);
        match reserved::is_keyword(name, Language::Cpp) {
            true => format!("#ifndef __cplusplus\n{declaration}#endif\n"),
            false => declaration,
        }
    }

    /// The whole header, of which `top` is the part that no linkage applies to.
    fn enclose(&self, top: &str, declarations: &str) -> String {
        let guard = self.guard();
        let mut text = format!("#ifndef {guard}\n#define {guard}\n\n{top}");
        // C++ has no `restrict`, but every compiler of either language has this.
        let declarations = declarations.trim_matches('\n').replace("*restrict ", "*__restrict ");
        let is_c = self.shared.options.language == Language::C;
        let (open, close) = if is_c { (OPEN_LINKAGE, CLOSE_LINKAGE) } else { ("", "") };
        if !declarations.is_empty() {
            text.extend([open, &declarations, "\n\n", close]);
        }
        text + "#endif /* " + &guard + " */\n"
    }

    /// A macro that differs between modules that can be linked together.
    fn guard(&self) -> String {
        let exported = self
            .shared
            .symbols
            .list
            .values()
            .filter(|it| matches!(it.linkage, Linkage::Exported | Linkage::Class));
        let names: Vec<&str> = exported.map(|symbol| &*symbol.name).collect();
        let marked =
            self.entries.iter().zip(&self.pieces).filter(|it| it.0.item.has(key::PLAINC_HEADER));
        let first_text =
            marked.filter_map(|it| it.1.text.first()).next().filter(|_| names.is_empty());
        let stem = names
            .first()
            .and_then(|name| name.split('_').find(|part| part.starts_with(char::is_alphabetic)));
        let digest = text::digest(first_text.unwrap_or(&names.join(" ")));
        format!("{}_H_{digest:08X}", stem.unwrap_or("plainc").to_ascii_uppercase())
    }
}

fn is_builtin(word: &str) -> bool {
    reserved::is_keyword(word, Language::Cpp)
        || library::find(word).is_some_and(|it| it.is_standard)
}
