//! Symbols whose names the C library, the text of the input or an overload has too.

use std::collections::BTreeSet;

use plainc_ir::{Diagnostic, Language, key};
use rustc_hash::FxHashMap;

use super::Unit;
use crate::names::library::{self, Kind, LibraryName};
use crate::names::reserved;
use crate::names::symbols::{Linkage, Symbol, wanted_name};
use crate::types::Types;

impl Unit<'_> {
    /// The names that symbols were given but cannot have: they would be taken for the library's, or
    /// they were invented and some text means something else by them.
    pub(super) fn clashes(&self, included: &BTreeSet<String>) -> Vec<String> {
        let (ctx, symbols) = (self.shared.ctx, &self.shared.symbols);
        let is_invented = |word: &&str| {
            let symbol = symbols.named(word).map(|id| &symbols.list[id]);
            symbol.is_some_and(|it| it.name != wanted_name(ctx, it.item))
        };
        let words = self.pieces.iter().flat_map(|piece| piece.needs.words.keys());
        let language = self.shared.options.language;
        let mut types = Types::new(ctx, language);
        let mistaken = self.with_library_names(Linkage::Exported).filter(|(symbol, known)| {
            // Compilers work out a call of what looks like the library's function by themselves.
            let looks_alike = library::is_vital(&symbol.name)
                || known.prototype.is_some_and(|it| it.suits(ctx, &mut types, symbol.item));
            let is_mistaken =
                symbol.item.body().is_none() || (looks_alike && language == Language::C);
            known.is_standard && (is_mistaken || included.contains(known.header))
        });
        let mistaken = mistaken.map(|(symbol, _)| &*symbol.name);
        words.map(|word| &**word).filter(is_invented).chain(mistaken).map(String::from).collect()
    }

    /// Refuses the external symbols that C would take for something else of the library's.
    pub(super) fn check_imports(&self, included: &BTreeSet<String>) -> Result<(), Vec<Diagnostic>> {
        let ctx = self.shared.ctx;
        let mut types = Types::new(ctx, self.shared.options.language);
        let mut errors = Vec::new();
        for (symbol, known) in self.with_library_names(Linkage::Imported) {
            let is_function = symbol.item.signature(ctx).is_some();
            let is_declared = included.contains(known.header);
            let is_same = match known.prototype {
                _ if !known.is_standard => true,
                Some(prototype) if is_function => {
                    let is_overload = self.shared.options.language == Language::Cpp;
                    !is_declared || is_overload || prototype.suits(ctx, &mut types, symbol.item)
                }
                Some(_) => false,
                None => !is_declared || (!is_function && known.kind == Kind::Macro),
            };
            if !is_same {
                let (name, header) = (&symbol.name, known.header);
                let message = format!("'{name}' has another type in C's <{header}>");
                let advice = "give it the library's type, or another name";
                errors.push(Diagnostic::error(symbol.item.loc, message).note(advice));
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// Refuses overloads that a call could not tell apart.
    pub(super) fn check_overloads(&self) -> Result<(), Vec<Diagnostic>> {
        let ctx = self.shared.ctx;
        let mut types = Types::new(ctx, self.shared.options.language);
        let (mut seen, mut errors) = (FxHashMap::default(), Vec::new());
        for Symbol { item, name, .. } in self.shared.symbols.list.values() {
            let Some(function) = item.signature(ctx) else { continue };
            if !item.has(key::PLAINC_OVERLOADABLE) {
                continue;
            }
            let params: Vec<_> = function.inputs.iter().map(|&ty| types.plain(ty)).collect();
            let Some(first) = seen.insert((name, params), item) else { continue };
            let is_repeat = first.body().and(item.body()).is_none()
                && first.signature(ctx).is_some_and(|it| it.results == function.results);
            if !is_repeat {
                let message = format!("another overload of '{name}' has the same parameters");
                errors.push(Diagnostic::error(item.loc, message).note_at(first.loc, "it is here"));
            }
        }
        if errors.is_empty() { Ok(()) } else { Err(errors) }
    }

    /// Warns of each exported symbol whose own name a caller would find in the library instead.
    pub(super) fn lost_names(&self) -> Vec<Diagnostic> {
        let is_opencl = matches!(self.shared.options.language, Language::OpenCl(_));
        let warning = |symbol: &Symbol| {
            let (wanted, given) = (wanted_name(self.shared.ctx, symbol.item), &symbol.name);
            let is_lost = symbol.linkage == Linkage::Exported
                && wanted != given
                && (library::find(wanted).is_some_and(|it| it.kind == Kind::Function)
                    || (is_opencl && reserved::is_opencl_builtin(wanted)));
            let message = || format!("the standard library has '{wanted}', so this is '{given}'");
            is_lost.then(|| Diagnostic::warning(symbol.item.loc, message()))
        };
        self.shared.symbols.list.values().filter_map(warning).collect()
    }

    /// Whether one of the `included` headers declares an external name of the module's, unless it
    /// is told to keep to standard C.
    pub(super) fn needs_strict_headers(&self, included: &BTreeSet<String>) -> bool {
        let external = [Linkage::Exported, Linkage::Imported].into_iter();
        self.shared.options.language == Language::C
            && (external.flat_map(|linkage| self.with_library_names(linkage)))
                .any(|(_, known)| !known.is_standard && included.contains(known.header))
    }

    /// The symbols of `linkage` whose names the library has too.
    fn with_library_names(
        &self,
        linkage: Linkage,
    ) -> impl Iterator<Item = (&Symbol<'_>, LibraryName)> {
        let has_library = !matches!(self.shared.options.language, Language::OpenCl(_));
        let symbols = self.shared.symbols.list.values();
        (symbols.filter(move |symbol| has_library && symbol.linkage == linkage))
            .filter_map(|symbol| Some((symbol, library::find(&symbol.name)?)))
    }
}
