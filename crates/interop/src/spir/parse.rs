//! Reads the readable form.

use plainc_ir::types::c::{AddressSpace, Qualifiers};
use plainc_ir::types::opencl::{Access, Builtin, VECTOR_LANES};
use plainc_ir::{Context, Type};

use super::scanner::{Scanner, fault};
use super::view::{self, SCALARS};
use crate::Error;

const ATOMIC: &str = "atomic_";
/// Words of C that someone may take for types, and that no struct can be called.
const NOT_NAMES: [&str; 7] = ["signed", "unsigned", "union", "enum", "global", "local", "constant"];

/// The type that `text` gives in readable form, such as `const __global float4 *`.
pub fn parse(ctx: &Context, text: &str) -> Result<Type, Error> {
    parameter(ctx, text)?.ok_or_else(|| fault(0, "'...' is no type: it can only end a signature"))
}

/// A type, or `None` for `...`.
pub(super) fn parameter(ctx: &Context, text: &str) -> Result<Option<Type>, Error> {
    let mut parser = Parser(Scanner::new(ctx, text));
    let parameter = parser.parameter()?;
    parser.skip_space();
    if parser.0.rest.starts_with('*') {
        let advice = "each star needs an address space before the type, as in '__private int *'";
        return Err(fault(parser.0.offset(), advice));
    }
    if parser.0.rest.is_empty() { Ok(parameter) } else { Err(parser.0.expected("the end")) }
}

struct Parser<'a>(Scanner<'a>);

impl<'a> Parser<'a> {
    fn skip_space(&mut self) {
        self.0.take_while(char::is_whitespace);
    }

    fn eat(&mut self, punctuation: &str) -> bool {
        self.skip_space();
        self.0.eat(punctuation)
    }

    fn expect(&mut self, punctuation: &str) -> Result<(), Error> {
        let found = self.eat(punctuation);
        found.then_some(()).ok_or_else(|| self.0.expected(&format!("'{punctuation}'")))
    }

    /// The word that comes next, which is not consumed.
    fn peek(&mut self) -> &'a str {
        self.skip_space();
        let is_apart = |next: char| !next.is_ascii_alphanumeric() && next != '_';
        self.0.rest.split(is_apart).next().unwrap_or_default()
    }

    fn keyword(&mut self, word: &str) -> bool {
        self.peek() == word && self.0.eat(word)
    }

    fn parameter(&mut self) -> Result<Option<Type>, Error> {
        if self.eat("...") { Ok(None) } else { self.ty().map(Some) }
    }

    fn ty(&mut self) -> Result<Type, Error> {
        let (ctx, word) = (self.0.ctx, self.peek());
        let start = self.0.open()?;
        let ty = if starts_pointer(word) {
            self.pointer()?
        } else if let Some(ty) = primitive(ctx, word) {
            self.0.eat(word);
            if ty == Type::VOID && self.eat("(") { self.block(start)? } else { ty }
        } else if starts_atomic(word) {
            self.0.eat(ATOMIC);
            ctx.atomic(self.ty()?)
        } else {
            self.user()?
        };
        self.0.close(start, ty)
    }

    fn pointer(&mut self) -> Result<Type, Error> {
        let ctx = self.0.ctx;
        let own = Qualifiers { is_restrict: self.keyword("restrict"), ..Qualifiers::NONE };
        let (is_volatile, is_const) = (self.keyword("volatile"), self.keyword("const"));
        let word = self.peek();
        let space = address_space(word).ok_or_else(|| {
            self.0.expected("an address space (the order is restrict, volatile, const, __global)")
        })?;
        self.0.eat(word);
        let qualifiers = Qualifiers { is_const, is_volatile, is_restrict: false, space };
        let pointee = ctx.qualified(self.ty()?, qualifiers);
        self.expect("*")?;
        Ok(ctx.qualified(ctx.pointer(pointee), own))
    }

    /// What follows `void (`.
    fn block(&mut self, start: usize) -> Result<Type, Error> {
        let mut list = Vec::new();
        while !self.eat(")") {
            if !list.is_empty() && !self.eat(",") {
                return Err(self.0.expected("',' or ')'"));
            }
            list.push(self.parameter()?);
        }
        self.expect("*")?;
        self.0.block(start, list)
    }

    fn user(&mut self) -> Result<Type, Error> {
        let is_marked = self.keyword("struct");
        let name = self.peek();
        if name.is_empty() || !is_marked && NOT_NAMES.contains(&name) {
            return Err(self.0.expected("a type, such as 'uint' or '__global float4 *'"));
        }
        view::check_name(name).map_err(|why| fault(self.0.offset(), why))?;
        self.0.eat(name);
        Ok(self.0.ctx.named_struct(name))
    }
}

/// Whether the word `name` is read as a struct without `struct` before it.
pub(super) fn is_free_name(ctx: &Context, name: &str) -> bool {
    !(starts_pointer(name) || starts_atomic(name) || name == "struct" || NOT_NAMES.contains(&name))
        && primitive(ctx, name).is_none()
}

fn address_space(word: &str) -> Option<AddressSpace> {
    AddressSpace::named(word.strip_prefix("__")?)
}

fn starts_pointer(word: &str) -> bool {
    matches!(word, "restrict" | "volatile" | "const") || address_space(word).is_some()
}

fn starts_atomic(word: &str) -> bool {
    word.strip_prefix(ATOMIC).is_some_and(|rest| rest.starts_with(|c: char| !c.is_ascii_digit()))
}

/// The primitive or vector that is called `word`.
fn primitive(ctx: &Context, word: &str) -> Option<Type> {
    let scalar = SCALARS.iter().find(|scalar| scalar.readable == word).map(|scalar| scalar.ty);
    let vector = || {
        view::numbers().find_map(|number| {
            let digits = word.strip_prefix(number.readable)?;
            let lanes = VECTOR_LANES.into_iter().find(|lanes| lanes.to_string() == digits)?;
            Some(ctx.vector(lanes, number.ty))
        })
    };
    let with_access = || {
        let stem = word.strip_suffix("_t")?;
        match view::split_access(stem)? {
            ("pipe", access) if access != Access::ReadWrite => {
                Some(ctx.opencl_pipe(Type::I32, access))
            }
            _ => view::image_with_stem(ctx, stem),
        }
    };
    let builtin = || Builtin::named(word).map(|builtin| ctx.opencl_builtin(builtin));
    scalar.or_else(vector).or_else(builtin).or_else(with_access)
}
