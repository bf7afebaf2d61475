//! Reads the readable form, and OpenCL C's own spellings where they cannot mean anything else.

use plainc_ir::types::c::Qualifiers;
use plainc_ir::types::opencl::{Access, ImageShape};
use plainc_ir::{Context, Type};

use super::scanner::{Scanner, fault};
use super::{view, words};
use crate::Error;

/// The type that `text` gives in readable form, such as `const __global float4 *`.
pub fn parse(ctx: &Context, text: &str) -> Result<Type, Error> {
    whole(ctx, text, |parser| match parser.eat("...") {
        true => Err(fault(0, "'...' is no type: it can only end a signature")),
        false => parser.ty(),
    })
}

/// A type, or `None` for `...`.
pub(super) fn parameter(ctx: &Context, text: &str) -> Result<Option<Type>, Error> {
    whole(ctx, text, |parser| parser.parameter())
}

/// What `read` makes of `text`, all of which it must take.
fn whole<T>(
    ctx: &Context,
    text: &str,
    read: fn(&mut Parser) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut parser = Parser(Scanner::new(ctx, text));
    let result = read(&mut parser)?;
    parser.skip_space();
    if parser.0.rest.starts_with('*') {
        let advice = "each star needs an address space before the type, as in '__private int *'";
        return Err(fault(parser.0.offset(), advice));
    }
    if parser.0.rest.is_empty() { Ok(result) } else { Err(parser.0.expected("the end")) }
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
        if self.eat("...") {
            return Ok(None);
        }
        // A parameter's own qualifiers, as in `const sampler_t`, are no part of a signature.
        self.qualifiers_of_no_pointer();
        self.ty().map(Some)
    }

    fn ty(&mut self) -> Result<Type, Error> {
        let (ctx, word) = (self.0.ctx, self.peek());
        let start = self.0.open()?;
        let ty = if words::starts_pointer(word) {
            self.pointer()?
        } else if words::starts_integer(word) {
            self.integer(start)?
        } else if words::starts_with_access(word) {
            self.image_or_pipe()?
        } else if let Some(ty) = words::primitive(ctx, word) {
            self.0.eat(word);
            if ty == Type::VOID && self.eat("(") { self.block(start)? } else { ty }
        } else if words::starts_atomic(word) {
            self.0.eat(words::ATOMIC);
            ctx.atomic(self.ty()?)
        } else {
            self.user()?
        };
        self.0.close(start, ty)
    }

    /// An integer type in C's words, which come in any order: `unsigned long int`.
    fn integer(&mut self, start: usize) -> Result<Type, Error> {
        let mut list = Vec::new();
        while let word = self.peek()
            && words::starts_integer(word)
        {
            self.0.eat(word);
            list.push(word);
        }
        words::integer(list).map_err(|why| fault(start, why))
    }

    /// `write_only image2d_t` or `pipe float`. Without an access qualifier, it is read-only.
    fn image_or_pipe(&mut self) -> Result<Type, Error> {
        let (ctx, word) = (self.0.ctx, self.peek());
        let access = words::access(word).inspect(|_| _ = self.0.eat(word));
        let access = access.unwrap_or(Access::ReadOnly);
        if self.keyword("pipe") {
            return Ok(ctx.opencl_pipe(self.ty()?, access));
        }
        let word = self.peek();
        let shape = word.strip_suffix("_t").and_then(ImageShape::named);
        let shape =
            shape.ok_or_else(|| self.0.expected("'pipe', or an image such as 'image2d_t'"))?;
        self.0.eat(word);
        Ok(ctx.opencl_image(shape, access))
    }

    fn pointer(&mut self) -> Result<Type, Error> {
        let ctx = self.0.ctx;
        let is_restrict = self.keyword("restrict");
        let before = self.const_and_volatile();
        let word = self.peek();
        let space = words::address_space(word).ok_or_else(|| {
            self.0.expected("an address space (the order is restrict, volatile, const, __global)")
        })?;
        self.0.eat(word);
        let after = self.qualifiers_of_no_pointer();
        let pointee = self.ty()?;
        let qualifiers = before | after | self.const_and_volatile() | Qualifiers::in_space(space);
        self.expect("*")?;
        let is_restrict = self.keyword("restrict") || is_restrict;
        let own = Qualifiers { is_restrict, ..Qualifiers::NONE };
        Ok(ctx.qualified(ctx.pointer(ctx.qualified(pointee, qualifiers)), own))
    }

    /// The `const` and `volatile` that come next, unless they start a pointer.
    fn qualifiers_of_no_pointer(&mut self) -> Qualifiers {
        let (rest, qualifiers) = (self.0.rest, self.const_and_volatile());
        if words::starts_pointer(self.peek()) {
            self.0.rest = rest;
            return Qualifiers::NONE;
        }
        qualifiers
    }

    fn const_and_volatile(&mut self) -> Qualifiers {
        let (is_const, is_volatile) = (self.keyword("const"), self.keyword("volatile"));
        Qualifiers { is_const: is_const || self.keyword("const"), is_volatile, ..Qualifiers::NONE }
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
        if name.is_empty() {
            return Err(self.0.expected("a type, such as 'uint' or '__global float4 *'"));
        }
        view::check_name(name).map_err(|why| fault(self.0.offset(), why))?;
        if let Some(why) = words::mistake(name).filter(|_| !is_marked) {
            let cause = format!("'{name}' is no type: {why}; for a struct, write 'struct {name}'");
            return Err(fault(self.0.offset(), cause));
        }
        self.0.eat(name);
        Ok(self.0.ctx.named_struct(name))
    }
}
