//! MLIR text to IR, by recursive descent.

mod affine;
mod attrs;
mod dense;
mod function;
mod items;
mod location;
mod number;
mod op;
mod parallel;
mod types;

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use plainc_ir::{
    Attr, Content, Context, Diagnostic, Diagnostics, Loc, Module, OpKind, Source, Type, limits, ops,
};
use rustc_hash::FxHashMap;

pub(crate) use function::Argument;
pub(crate) use op::Draft;

use crate::scanner::{Parse, Scanner, error_at};

/// Reads a module. It still has to be verified.
///
/// A file that holds one `module { ... }` is that module; any other is a module of its items.
pub fn parse(ctx: &Context, source: &Arc<Source>) -> Result<Module, Diagnostics> {
    let (mut items, script) = run(ctx, source, |parser| Ok((parser.file()?, parser.script)))?;
    let is_wrapped = matches!(&items[..], [only] if only.kind == ops::builtin::MODULE);
    let mut module = Module::new(ctx, Vec::new());
    match items.pop_if(|_| is_wrapped) {
        Some(root) => module.root = root,
        None => module.root.content = Content::Items(items),
    }
    (module.source, module.skipped_script) = (Some(source.clone()), script);
    Ok(module)
}

/// Reads one type, after any aliases.
pub fn parse_type(ctx: &Context, source: &Arc<Source>) -> Result<Type, Diagnostics> {
    run(ctx, source, |parser| {
        while parser.alias_definition()? {}
        let ty = parser.ty()?;
        if parser.is_at_end() { Ok(ty) } else { parser.expected("nothing after the type") }
    })
}

fn run<'s, T>(
    ctx: &'s Context,
    source: &'s Arc<Source>,
    read: impl FnOnce(&mut Parser<'s>) -> Parse<T>,
) -> Result<T, Diagnostics> {
    let mut parser = Parser::new(ctx, source);
    let result = match source.text().len() > limits::SOURCE_BYTES {
        true => error_at(Loc::UNKNOWN, "the input is past the size limit of 4 GiB"),
        false => read(&mut parser),
    };
    let mut errors = parser.errors;
    match result {
        Ok(value) if errors.is_empty() => return Ok(value),
        Ok(_) => {}
        Err(error) => {
            errors.push(*error);
            // Whatever stopped the parser, such as a type of theirs, these have to go too.
            errors.extend(crate::unsupported::others(source.text(), parser.unsupported_op));
        }
    }
    Err(Diagnostics::new(ctx, Some(source), errors))
}

/// The state of reading one text. It dereferences to its [`Scanner`].
pub(crate) struct Parser<'s> {
    pub(crate) ctx: &'s Context,
    source: &'s Source,
    scanner: Scanner<'s>,
    /// The errors after which reading could go on.
    errors: Vec<Diagnostic>,
    /// The unknown op that stopped the parser.
    unsupported_op: Option<&'s str>,
    type_aliases: Arc<FxHashMap<&'s str, types::TypeAlias>>,
    attr_aliases: Arc<FxHashMap<&'s str, Attr>>,
    /// Types with parameters, by their text: a module spells the same few over and over.
    known_types: FxHashMap<&'s str, Type>,
    layouts: FxHashMap<OpKind, ops::properties::Layout>,
    locations: location::Locations<'s>,
    /// Whether a type of an unregistered dialect may be here, since no value has it.
    may_be_foreign: bool,
    last_foreign: Option<Type>,
    resources: dense::Resources<'s>,
    /// How many bytes sparse constants and copies from bytecode fill so far.
    unspelled_bytes: u64,
    /// The first transform script that was skipped.
    script: Option<Loc>,
    /// The op whose region is being read, which decides the dialect of an unprefixed name.
    parent: OpKind,
    function: function::Function<'s>,
    /// How many regions are open, and how many types, attributes and locations.
    depths: [usize; 2],
    may_read_ahead: bool,
    /// Whether this parser is reading ahead, so that its work may be thrown away.
    is_guessing: bool,
}

/// What can nest. Each has its own count, so that a type is as valid in one place as in another.
#[derive(Clone, Copy)]
enum Nesting {
    Region,
    Term,
}

impl<'s> Deref for Parser<'s> {
    type Target = Scanner<'s>;

    fn deref(&self) -> &Scanner<'s> {
        &self.scanner
    }
}

impl DerefMut for Parser<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.scanner
    }
}

impl<'s> Parser<'s> {
    fn new(ctx: &'s Context, source: &'s Source) -> Self {
        Self {
            ctx,
            source,
            scanner: Scanner::new(source.text()),
            errors: Vec::new(),
            unsupported_op: None,
            type_aliases: Arc::default(),
            attr_aliases: Arc::default(),
            known_types: FxHashMap::default(),
            layouts: FxHashMap::default(),
            locations: location::Locations::default(),
            may_be_foreign: false,
            last_foreign: None,
            resources: dense::Resources::default(),
            unspelled_bytes: 0,
            script: None,
            parent: ops::builtin::MODULE,
            function: function::Function::default(),
            depths: [0; 2],
            may_read_ahead: true,
            is_guessing: false,
        }
    }

    /// Runs `read` one level deeper.
    fn nested<T>(&mut self, what: Nesting, read: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        if self.depths[what as usize] >= limits::NESTING {
            return too_deep(self.loc(), what);
        }
        self.depths[what as usize] += 1;
        let result = read(self);
        self.depths[what as usize] -= 1;
        result
    }

    /// Reads `a, b, c` and then `close`. The list may be empty.
    pub(crate) fn list_until(
        &mut self,
        close: &str,
        mut read: impl FnMut(&mut Self) -> Parse,
    ) -> Parse {
        if self.eat(close) {
            return Ok(());
        }
        loop {
            read(self)?;
            if self.eat(close) {
                return Ok(());
            } else if !self.eat(",") {
                return self.expected(format_args!("',' or '{close}'"));
            }
        }
    }

    /// As [`Parser::list_until`], collecting what `read` gives.
    pub(crate) fn collect_until<T>(
        &mut self,
        close: &str,
        mut read: impl FnMut(&mut Self) -> Parse<T>,
    ) -> Parse<Vec<T>> {
        let mut items = Vec::new();
        self.list_until(close, |this| read(this).map(|item| items.push(item)))?;
        Ok(items)
    }

    /// Reads `#name = attribute` or `!name = type`, if one is next.
    fn alias_definition(&mut self) -> Parse<bool> {
        let (sigil, loc) = (self.peek(), self.loc());
        let mut ahead = self.scanner;
        let name = ahead.name_after(b'#').or_else(|| ahead.name_after(b'!'));
        let Some(name) = name.filter(|_| ahead.eat("=")) else { return Ok(false) };
        self.scanner = ahead;
        let is_new = if sigil == b'!' {
            let alias = self.aliased_type()?;
            Arc::make_mut(&mut self.type_aliases).insert(name, alias).is_none()
        } else {
            let attr = match self.peek_word() {
                "loc" => self.location_alias(name)?,
                _ => self.attr()?,
            };
            Arc::make_mut(&mut self.attr_aliases).insert(name, attr).is_none()
        };
        if is_new { Ok(true) } else { error_at(loc, format!("redefinition of alias '{name}'")) }
    }
}

#[cold]
fn too_deep<T>(loc: Loc, what: Nesting) -> Parse<T> {
    let what = match what {
        Nesting::Region => "region",
        Nesting::Term => "type or attribute",
    };
    error_at(loc, format!("{what} nesting is past the limit of {}", limits::NESTING))
}
