//! Symbols whose names the C library, the text of the input or an overload has too.

use std::collections::BTreeSet;

use plainc_ir::{Diagnostic, Language, key};
use rustc_hash::FxHashMap;

use super::items::Unit;
use crate::names::library::{self, LibraryName, has_own_pointers};
use crate::names::symbols::{Linkage, Symbol, wanted_name};
use crate::names::{self, reserved};
use crate::needs::Mention;
use crate::piece::Piece;
use crate::types::Types;

/// How a module stands to the C library.
#[derive(Default)]
pub(super) struct Library {
    /// Every header that is included, by the input or for it.
    pub(super) included: BTreeSet<String>,
    /// The external names of the module that those headers must be kept from declaring.
    pub(super) hidden: BTreeSet<String>,
}

impl Library {
    /// Whether an included header declares `name`, in place of the module.
    pub(super) fn declares(&self, name: &str) -> bool {
        let known = library::find(name).filter(|it| it.is_standard);
        known.is_some_and(|it| self.included.contains(it.header)) && !self.hidden.contains(name)
    }

    /// Whether an included header may declare the name that is `known`.
    fn may_declare(&self, known: LibraryName) -> bool {
        let is_hosted = |path: &String| {
            library::header(path).is_some()
                && !matches!(&**path, "stdbool.h" | "stddef.h" | "stdint.h")
        };
        // The headers of some libraries include <stddef.h> themselves.
        let may_be_anywhere = !known.is_standard || known.header == "stddef.h";
        self.included.contains(known.header)
            || (may_be_anywhere && self.included.iter().any(is_hosted))
    }
}

impl Unit<'_> {
    /// The names that symbols were given but cannot have: they would be taken for the library's, or
    /// they were invented and some text means something else by them.
    pub(super) fn clashes(&self, included: &BTreeSet<String>) -> Vec<String> {
        let (ctx, symbols) = (self.shared.ctx, &self.shared.symbols);
        let named = self.pieces.iter().flat_map(|piece| &piece.named).map(|it| &symbols.list[it.0]);
        let invented = named
            .filter(|it| it.name != wanted_name(ctx, it.item) && it.linkage != Linkage::Imported);
        let language = self.shared.options.language;
        let mut types = Types::new(ctx, language);
        let mistaken = self.with_library_names(Linkage::Exported).filter(|(symbol, known)| {
            if language == Language::Cpp {
                return known.is_standard && included.contains(known.header);
            }
            // Compilers work out a call of what looks like the library's function by themselves.
            library::is_vital(&symbol.name)
                || known.prototype.is_some_and(|it| it.suits(ctx, &mut types, symbol.item))
                || self.needs_from_library(&symbol.name, included)
        });
        invented.chain(mistaken.map(|(symbol, _)| symbol)).map(|it| it.name.clone()).collect()
    }

    /// Whether the `included` headers must declare `name`: plainc's own code uses the library's, or
    /// it is `log`, which glibc does not let be hidden.
    fn needs_from_library(&self, name: &str, included: &BTreeSet<String>) -> bool {
        let is_meant = |piece: &Piece| piece.needs.words.get(name) == Some(&Mention::Library);
        (name == "log" && included.contains("math.h")) || self.pieces.iter().any(is_meant)
    }

    /// Decides which declaration of each external name counts, the module's or that of one of the
    /// `included` headers. It is an error if both are needed and they differ.
    pub(super) fn meet_library(
        &self,
        included: BTreeSet<String>,
    ) -> Result<Library, Vec<Diagnostic>> {
        let (ctx, language) = (self.shared.ctx, self.shared.options.language);
        let mut library = Library { included, ..Library::default() };
        if language != Language::C {
            return Ok(library);
        }
        let (mut types, mut errors) = (Types::new(ctx, language), Vec::new());
        let external = [Linkage::Exported, Linkage::Imported].into_iter();
        for (symbol, known) in external.flat_map(|linkage| self.with_library_names(linkage)) {
            let (name, item) = (&symbol.name, symbol.item);
            let suits = symbol.linkage == Linkage::Imported
                && known.is_standard
                && known.prototype.is_none_or(|it| it.suits(ctx, &mut types, item));
            if !library.may_declare(known) || (suits && !has_own_pointers(ctx, item)) {
                continue;
            } else if !self.needs_from_library(name, &library.included) {
                library.hidden.insert(name.clone());
            } else if !(suits && library::is_vital(name)) {
                // The vital functions take and give `void *`, which any pointer converts to.
                let message = format!("'{name}' has another type in C's <{}>", known.header);
                let advice = "give it the library's type, or another name";
                errors.push(Diagnostic::error(item.loc, message).note(advice));
            }
        }
        if errors.is_empty() { Ok(library) } else { Err(errors) }
    }

    /// Refuses overloads that a call could not tell apart.
    pub(super) fn check_overloads(&self) -> Result<(), Vec<Diagnostic>> {
        let ctx = self.shared.ctx;
        let mut types = Types::new(ctx, self.shared.options.language);
        let (mut seen, mut errors) = (FxHashMap::default(), Vec::new());
        let symbols = self.shared.symbols.list.values();
        for Symbol { item, name, .. } in symbols.filter(|it| it.item.has(key::PLAINC_OVERLOADABLE))
        {
            let Some(function) = item.signature(ctx) else { continue };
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

    /// Reports each external symbol that the linker will know by another name. It is an error if
    /// another file could not work that name out, or if the symbol must have its own.
    pub(super) fn lost_names(&self) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
        let (ctx, symbols) = (self.shared.ctx, &self.shared.symbols);
        let is_opencl = matches!(self.shared.options.language, Language::OpenCl(_));
        let (mut warnings, mut errors) = (Vec::new(), Vec::new());
        for symbol in symbols.list.values().filter(|symbol| symbol.is_external()) {
            let (wanted, given, loc) =
                (wanted_name(ctx, symbol.item), &symbol.name, symbol.item.loc);
            if wanted == given {
                continue;
            }
            let is_library = library::find(wanted).is_some()
                || (is_opencl && reserved::is_opencl_builtin(wanted));
            let (shown, usual) = (plainc_ir::printable(wanted), names::for_linker(wanted));
            let holder =
                |name: &str| symbols.named(name).map(|id| wanted_name(ctx, symbols.list[id].item));
            let is_repeated = [wanted, &usual]
                .into_iter()
                .any(|name| name != given && holder(name) == Some(wanted));
            let reason = match (is_repeated, is_library) {
                (true, _) => format!("another module has '{shown}'"),
                (_, true) => format!("the standard library has '{shown}'"),
                _ if wanted == "main" => "C fixes the type of 'main'".into(),
                _ => format!("C cannot have the name '{shown}'"),
            };
            if is_library && symbol.item.has(key::PLAINC_EXACT_NAME) {
                let error = Diagnostic::error(
                    loc,
                    format!("{reason}, which a call from another file would reach"),
                );
                errors.push(error.note("give it another name, or give the module a prefix"));
            } else if !is_repeated && holder(&usual) != Some(wanted) {
                let error = Diagnostic::error(loc, format!("{reason}, and '{usual}' is taken too"));
                errors.push(error.note("give it another name"));
            } else {
                warnings.push(Diagnostic::warning(loc, format!("{reason}, so this is '{given}'")));
            }
        }
        if errors.is_empty() { Ok(warnings) } else { Err(errors) }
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
