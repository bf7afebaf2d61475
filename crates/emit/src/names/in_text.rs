//! What the text at file scope shows of the names in it.

use plainc_ir::{Item, key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::library;
use crate::needs::Needs;
use crate::text::{self, Line};

/// The names that verbatim text at file scope has taken.
#[derive(Default)]
pub(crate) struct TextNames<'m> {
    /// The functions, types, variables and macros that any text declares.
    pub(crate) declared: FxHashSet<&'m str>,
    /// The macros of the input's own.
    pub(crate) macros: FxHashSet<&'m str>,
    /// Whether a header that is not the C library's is included, which may define any macro.
    pub(crate) has_unseen_header: bool,
    /// What macros of the input's own mention, which is looked up where they are used.
    in_macros: FxHashSet<&'m str>,
    /// What support code declares, each with whether it is a function of fixed parameters.
    pub(crate) support: FxHashMap<&'m str, bool>,
}

/// What the text of one item shows of that item.
#[derive(Default)]
pub(crate) struct Reading<'m> {
    pub(crate) needs: Needs,
    /// The names that it declares, if it is static support code.
    pub(crate) provided: Vec<&'m str>,
}

/// Whether the text of `item` is plainc's own.
pub(crate) fn is_support(item: &Item) -> bool {
    item.has(key::PLAINC_SUPPORT) || item.has(key::PLAINC_HEADER)
}

impl<'m> TextNames<'m> {
    /// Reads the `text` of the verbatim `item`.
    pub(super) fn read(&mut self, item: &Item, text: &'m str) -> Reading<'m> {
        let is_support = is_support(item);
        text::included(text).for_each(|path| self.include(item, path));
        // Braces of a linkage block hide no declaration.
        let outer = u32::from(text.contains("extern \"C\" {"));
        let (mut params, mut reading, mut is_static) = ("", Reading::default(), false);
        for mut word in text::words(text).filter(|word| !word.is_member) {
            reading.needs.note(&word);
            is_static |= word.depth == 0 && word.text == "static";
            word.depth = word.depth.saturating_sub(outer);
            let is_declared = word.is_declared();
            if is_declared {
                self.declared.insert(word.text);
            }
            if !is_support {
                self.macros.extend((word.line == Line::MacroName).then_some(word.text));
                params = if word.line == Line::Directive { params } else { word.params };
                let is_param = params.split(',').any(|param| param.trim() == word.text);
                self.in_macros
                    .extend((word.line == Line::Directive && !is_param).then_some(word.text));
            } else if is_declared {
                reading.provided.push(word.text);
                let is_function = word.line == Line::Code && word.is_called();
                let params = || word.rest.split(')').next().unwrap_or_default();
                *self.support.entry(word.text).or_default() |=
                    is_function && !params().ends_with("...");
            }
        }
        if !is_static || item.has(key::PLAINC_HEADER) {
            reading.provided.clear();
        }
        reading
    }

    /// Notes that `item` includes the header `path`.
    pub(super) fn include(&mut self, item: &Item, path: &str) {
        self.has_unseen_header |= !is_support(item) && library::header(path).is_none();
    }

    /// Every name that a new one must not hide.
    pub(super) fn visible(&self) -> impl Iterator<Item = &'m str> {
        self.declared.iter().chain(&self.in_macros).copied()
    }

    /// Whether `name` is one of those.
    pub(super) fn is_visible(&self, name: &str) -> bool {
        self.declared.contains(name) || self.in_macros.contains(name)
    }

    /// Whether support code declares `name`.
    pub(crate) fn is_support(&self, name: &str) -> bool {
        self.support.contains_key(name)
    }

    /// Whether support code gives `name` a prototype that converts every argument.
    pub(crate) fn has_prototype(&self, name: &str) -> bool {
        self.support.get(name) == Some(&true)
    }
}
