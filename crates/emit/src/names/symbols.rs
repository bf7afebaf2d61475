//! The C names and linkage of a module's functions, globals and classes.

use std::borrow::Cow;

use cranelift_entity::{PrimaryMap, entity_impl};
use plainc_ir::ops::{builtin, emitc};
use plainc_ir::{Content, Context, Item, Language, Name, Type, Visibility, key};
use rustc_hash::{FxHashMap, FxHashSet};

use super::library::{self, Kind};
use super::locals::Forbidden;
use super::reserved;
use crate::text::{self, Line};
use crate::{Options, unit};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct SymbolId(u32);
entity_impl!(SymbolId, "symbol");

/// A module, file or class, in which symbols are looked up.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Scope(u32);
entity_impl!(Scope, "scope");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Linkage {
    /// Defined here for this file alone.
    Internal,
    /// Defined here for others to use.
    Exported,
    /// Defined elsewhere.
    Imported,
    /// A class, or a member of one.
    Class,
}

pub(crate) struct Symbol<'m> {
    pub(crate) item: &'m Item,
    pub(crate) name: String,
    pub(crate) linkage: Linkage,
}

/// An item to print.
pub(crate) struct Entry<'m> {
    pub(crate) item: &'m Item,
    pub(crate) scope: Scope,
    /// The symbol that it defines or declares.
    pub(crate) symbol: Option<SymbolId>,
    /// What is in it, if it is a class.
    pub(crate) members: Vec<Entry<'m>>,
}

/// The names that verbatim text at file scope has taken.
#[derive(Default)]
pub(crate) struct TextNames<'m> {
    /// The functions, types, variables and macros that any text declares.
    pub(crate) declared: FxHashSet<&'m str>,
    /// The macros of the input's own.
    pub(crate) macros: FxHashSet<&'m str>,
    /// What macros of the input's own mention, which is looked up where they are used.
    in_macros: FxHashSet<&'m str>,
    /// The names of support code, each with whether it is a function of fixed parameters.
    support: FxHashMap<&'m str, bool>,
    /// Every word of the input's own text.
    mentioned: FxHashSet<&'m str>,
}

/// Every symbol that is printed.
pub(crate) struct Symbols<'m> {
    pub(crate) list: PrimaryMap<SymbolId, Symbol<'m>>,
    pub(crate) text: TextNames<'m>,
    pub(crate) forbidden: Forbidden<'m>,
    parents: PrimaryMap<Scope, Option<Scope>>,
    by_name: FxHashMap<(Scope, Name), SymbolId>,
    by_c_name: FxHashMap<String, SymbolId>,
    /// Every name at file scope, of a symbol or in text, until all symbols are named.
    visible: FxHashSet<Cow<'m, str>>,
}

impl<'m> Symbols<'m> {
    /// Names the symbols under `root`, giving none a name in `avoided`, and lists the items to
    /// print in order.
    pub(crate) fn new(
        ctx: &'m Context,
        root: &'m Item,
        options: &Options,
        avoided: &FxHashSet<String>,
    ) -> (Self, Vec<Entry<'m>>) {
        let (list, text, forbidden, parents, by_name, by_c_name, visible) = Default::default();
        let mut symbols = Self { list, text, forbidden, parents, by_name, by_c_name, visible };
        let mut entries = Vec::new();
        symbols.gather(ctx, root, None, options, &mut entries);
        let TextNames { declared, in_macros, support, .. } = &symbols.text;
        symbols.visible.extend(
            declared.iter().chain(in_macros).chain(support.keys()).map(|&name| name.into()),
        );
        symbols.assign_names(ctx, options.language, avoided);
        symbols.forbidden = Forbidden::new(symbols.visible.drain(), options.language);
        (symbols, entries)
    }

    /// The symbol that `name` refers to in `scope`.
    pub(crate) fn lookup(&self, scope: Scope, name: Name) -> Option<SymbolId> {
        std::iter::successors(Some(scope), |&scope| self.parents[scope])
            .find_map(|scope| self.by_name.get(&(scope, name)).copied())
    }

    /// The symbol that C text means by `word`.
    pub(crate) fn named(&self, word: &str) -> Option<SymbolId> {
        self.by_c_name.get(word).copied()
    }

    fn gather(
        &mut self,
        ctx: &'m Context,
        owner: &'m Item,
        parent: Option<Scope>,
        options: &Options,
        entries: &mut Vec<Entry<'m>>,
    ) {
        let scope = self.parents.push(parent);
        for item in owner.items() {
            let mut entry = Entry { item, scope, symbol: None, members: Vec::new() };
            match item.kind {
                builtin::MODULE | emitc::FILE => {
                    let id = item.attr(key::ID).and_then(|id| ctx.as_str(id));
                    if item.kind != emitc::FILE || id == options.file_id.as_deref() {
                        self.gather(ctx, item, Some(scope), options, entries);
                    }
                    continue;
                }
                emitc::VERBATIM => {
                    self.text.read(item, unit::text_of(ctx, item, key::VALUE).unwrap_or(""))
                }
                emitc::INCLUDE | emitc::DECLARE_FUNC => {}
                _ => {
                    let linkage = linkage(ctx, item, owner, options.language);
                    let id = self.list.push(Symbol { item, name: String::new(), linkage });
                    self.by_name.extend(item.name.map(|name| ((scope, name), id)));
                    entry.symbol = Some(id);
                    if item.kind == emitc::CLASS {
                        self.gather(ctx, item, Some(scope), options, &mut entry.members);
                    }
                }
            }
            entries.push(entry);
        }
    }

    /// Names that can be kept are given out before any is invented, and external ones first.
    fn assign_names(&mut self, ctx: &Context, language: Language, avoided: &FxHashSet<String>) {
        use Linkage::{Class, Exported, Imported, Internal};
        for linkage in [Exported, Imported, Class, Internal] {
            for id in self.list.keys() {
                let symbol = &self.list[id];
                let name = wanted_name(ctx, symbol.item);
                if symbol.linkage == linkage
                    && !avoided.contains(name)
                    && self.can_keep(ctx, symbol, language)
                {
                    self.give(id, name.to_owned());
                }
            }
        }
        let mut suffixes: FxHashMap<String, u32> = FxHashMap::default();
        for id in self.list.keys() {
            if !self.list[id].name.is_empty() {
                continue;
            }
            let stem = super::clean(wanted_name(ctx, self.list[id].item));
            let stem = if stem.is_empty() { "symbol".to_owned() } else { stem };
            let suffix = suffixes.entry(stem.clone()).or_insert(1);
            let mut name = stem.clone();
            while name == "main"
                || is_reserved(&name, language)
                || self.visible.contains(&*name)
                || avoided.contains(&name)
            {
                *suffix += 1;
                name = format!("{stem}_{suffix}");
            }
            self.give(id, name);
        }
    }

    fn give(&mut self, id: SymbolId, name: String) {
        self.by_c_name.entry(name.clone()).or_insert(id);
        self.visible.insert(name.clone().into());
        self.list[id].name = name;
    }

    fn can_keep(&self, ctx: &Context, symbol: &Symbol, language: Language) -> bool {
        let name = wanted_name(ctx, symbol.item);
        if !text::is_identifier(name) || reserved::is_keyword(name, language) {
            return false;
        }
        let holder = self.named(name).map(|id| &self.list[id]);
        let library = library::find(name);
        let is_overload = symbol.item.has(key::PLAINC_OVERLOADABLE);
        match symbol.linkage {
            Linkage::Imported => true,
            Linkage::Class => library.is_none_or(|it| it.kind == Kind::Function),
            _ if self.text.support.contains_key(name) || (holder.is_some() && !is_overload) => {
                false
            }
            _ if name.starts_with("__builtin_") => false,
            Linkage::Internal => name != "main" && !is_reserved(name, language),
            Linkage::Exported if name == "main" => is_valid_main(ctx, symbol.item, language),
            Linkage::Exported if matches!(language, Language::OpenCl(_)) => {
                let is_math = library.is_some_and(|it| it.header == "math.h" || name == "abs");
                is_overload || !(is_math || reserved::is_opencl_builtin(name))
            }
            Linkage::Exported => {
                library.is_none_or(|it| it.kind == Kind::Function || !it.is_standard)
            }
        }
    }
}

impl<'m> TextNames<'m> {
    fn read(&mut self, item: &Item, text: &'m str) {
        let is_support = item.has(key::PLAINC_SUPPORT) || item.has(key::PLAINC_HEADER);
        // Braces of a linkage block hide no declaration.
        let outer = u32::from(text.contains("extern \"C\" {"));
        let mut params = "";
        for mut word in text::words(text).filter(|word| !word.is_member) {
            word.depth = word.depth.saturating_sub(outer);
            let is_declared = word.is_declared();
            if is_declared {
                self.declared.insert(word.text);
            }
            if !is_support {
                self.mentioned.insert(word.text);
                self.macros.extend((word.line == Line::MacroName).then_some(word.text));
                params = if word.line == Line::Directive { params } else { word.params };
                let is_param = params.split(',').any(|param| param.trim() == word.text);
                self.in_macros
                    .extend((word.line == Line::Directive && !is_param).then_some(word.text));
            } else if is_declared || word.text.starts_with("PC_") || word.text.starts_with("pc_") {
                let is_function = is_declared && word.line == Line::Code && word.is_called();
                let params = || word.rest.split(')').next().unwrap_or_default();
                let is_fixed = is_function && !params().ends_with("...");
                *self.support.entry(word.text).or_default() |= is_fixed;
            }
        }
    }

    /// Whether support code declares `name`.
    pub(crate) fn is_support(&self, name: &str) -> bool {
        self.support.contains_key(name)
    }

    /// Whether support code gives `name` a prototype that converts every argument.
    pub(crate) fn has_prototype(&self, name: &str) -> bool {
        self.support.get(name) == Some(&true)
    }

    /// Whether the input's own text at file scope has the word `name`.
    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.mentioned.contains(name)
    }
}

/// The symbol of `item`, or the name that it shares with its overloads.
pub(crate) fn wanted_name<'c>(ctx: &'c Context, item: &Item) -> &'c str {
    let shared = item.attr(key::PLAINC_OVERLOADABLE).and_then(|name| ctx.as_str(name));
    shared.unwrap_or_else(|| item.symbol(ctx))
}

/// The `specifiers` of a function.
pub(crate) fn specifiers<'c>(ctx: &'c Context, item: &Item) -> impl Iterator<Item = &'c str> {
    let list = item.attr(key::SPECIFIERS).and_then(|list| ctx.as_array(list));
    list.into_iter().flatten().filter_map(|&specifier| ctx.as_str(specifier))
}

fn linkage(ctx: &Context, item: &Item, owner: &Item, language: Language) -> Linkage {
    let says = |word| specifiers(ctx, item).any(|specifier| specifier == word);
    let is_extern = says("extern") || item.has(key::EXTERN_SPECIFIER);
    let is_global = item.kind == emitc::GLOBAL;
    let is_defined = match is_global {
        true => !is_extern || item.has(key::INITIAL_VALUE),
        false => matches!(item.content, Content::Body(_)),
    };
    // In C++ everything links as it does in the output of `mlir-translate`.
    let is_hidden = match language {
        Language::Cpp => item.has(key::CONST_SPECIFIER),
        _ => item.visibility != Visibility::Public && !item.has(key::PLAINC_KERNEL),
    };
    if item.kind == emitc::CLASS || owner.kind == emitc::CLASS {
        Linkage::Class
    } else if says("static") || item.has(key::STATIC_SPECIFIER) {
        Linkage::Internal
    } else if !is_defined {
        Linkage::Imported
    } else if is_hidden && !is_extern {
        Linkage::Internal
    } else {
        Linkage::Exported
    }
}

/// Whether a name that the emitter is free to choose must be another.
fn is_reserved(name: &str, language: Language) -> bool {
    reserved::is_keyword(name, language)
        || reserved::is_keyword(name, Language::Cpp)
        || library::find(name).is_some()
        || name.starts_with("__")
        || (matches!(language, Language::OpenCl(_)) && reserved::is_opencl_builtin(name))
}

fn is_valid_main(ctx: &Context, item: &Item, language: Language) -> bool {
    let int = ctx.opaque("int");
    let is_int = |ty: Type| matches!(ty, Type::I32 | Type::SI32) || ty == int;
    let Some(signature) = item.signature(ctx) else { return false };
    let takes_arguments = match signature.inputs[..] {
        [] => true,
        [count, list] => is_int(count) && list == ctx.pointer(ctx.pointer(ctx.opaque("char"))),
        _ => false,
    };
    let returns_int = matches!(signature.results[..], [result] if is_int(result));
    takes_arguments && returns_int && !matches!(language, Language::OpenCl(_))
}
