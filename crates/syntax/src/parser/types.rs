//! Types.

use plainc_ir::types::builtin::{
    Complex, Float, Foreign, MemRef, Signedness, Tensor, Tuple, Vector,
};
use plainc_ir::types::{DYNAMIC, Param};
use plainc_ir::{Attr, AttrKind, Type, TypeError};

use super::{Nesting, Parser};
use crate::scanner::{Parse, error_at};

/// MLIR's own limit.
const WIDEST_INTEGER: u32 = (1 << 24) - 1;

/// What `!name` stands for.
#[derive(Clone, Copy)]
pub(super) struct TypeAlias {
    pub(super) ty: Type,
    /// A [`Foreign`] type that is part of it.
    foreign: Option<Type>,
}

impl Parser<'_> {
    /// The type after `!name =`. As long as nothing uses it, it may be of any dialect.
    pub(super) fn aliased_type(&mut self) -> Parse<TypeAlias> {
        (self.may_be_foreign, self.last_foreign) = (true, None);
        let ty = self.ty()?;
        self.may_be_foreign = false;
        Ok(TypeAlias { ty, foreign: self.last_foreign })
    }

    /// Admits `ty`, which began at `start`, unless it is a [`Foreign`] type where a value has it.
    fn admit_foreign(&mut self, start: usize, ty: Type) -> Parse<Type> {
        self.last_foreign = Some(ty);
        match self.ctx.get(ty) {
            Some(Foreign(text)) if !self.may_be_foreign => {
                error_at(self.loc_since(start), crate::unsupported::type_message(text))
            }
            _ => Ok(ty),
        }
    }

    pub(crate) fn ty(&mut self) -> Parse<Type> {
        let start = self.offset();
        if let Some(ty) = self.common_type() {
            return Ok(ty);
        }
        let is_outermost = self.depths[Nesting::Term as usize] == 0;
        if is_outermost && let Some(ty) = self.known_type() {
            return Ok(ty);
        }
        let ty = match self.nested(Nesting::Term, Self::type_or_foreign)? {
            Param::Foreign(text) => self.admit_foreign(start, self.ctx.intern(Foreign(text)))?,
            param => self.checked_type(start, param.as_type())?,
        };
        if is_outermost && !self.may_be_foreign {
            self.known_types.insert(self.text_since(start), ty);
        }
        Ok(ty)
    }

    /// One or more types, with commas between.
    pub(crate) fn types(&mut self) -> Parse<Vec<Type>> {
        let mut types = vec![self.ty()?];
        while self.eat(",") {
            types.push(self.ty()?);
        }
        Ok(types)
    }

    /// What follows an arrow: one type, or a list in parentheses.
    pub(crate) fn result_types(&mut self) -> Parse<Vec<Type>> {
        if self.eat("(") { self.collect_until(")", Self::ty) } else { Ok(vec![self.ty()?]) }
    }

    fn common_type(&mut self) -> Option<Type> {
        let mut ahead = self.scanner;
        let ty = match ahead.word()? {
            "i1" => Type::I1,
            "i8" => Type::I8,
            "i16" => Type::I16,
            "i32" => Type::I32,
            "i64" => Type::I64,
            "ui8" => Type::U8,
            "ui16" => Type::U16,
            "ui32" => Type::U32,
            "ui64" => Type::U64,
            "f32" => Type::F32,
            "f64" => Type::F64,
            "index" => Type::INDEX,
            "none" => Type::NONE,
            _ => return None,
        };
        self.scanner = ahead;
        Some(ty)
    }

    fn known_type(&mut self) -> Option<Type> {
        let mut ahead = self.scanner;
        ahead.name_after(b'!').or_else(|| ahead.word())?;
        if ahead.touches(b'<') {
            ahead.skip_brackets().ok()?;
        }
        let ty = *self.known_types.get(ahead.text_since(self.offset()))?;
        self.scanner = ahead;
        Some(ty)
    }

    fn checked_type(&self, start: usize, made: Result<Type, TypeError>) -> Parse<Type> {
        let checked = made.and_then(|ty| self.ctx.check_type(ty).map(|()| ty));
        checked.or_else(|error| error_at(self.loc_since(start), error.to_string()))
    }

    /// A type, which is [`Param::Foreign`] if its dialect is not registered or it is sparse.
    pub(super) fn type_or_foreign(&mut self) -> Parse<Param> {
        let start = self.offset();
        let ty = if self.peek() == b'!' {
            return self.dialect_type();
        } else if self.eat("(") {
            let inputs = self.collect_until(")", Self::ty)?;
            self.expect("->")?;
            self.ctx.function(inputs, self.result_types()?)
        } else {
            self.builtin_type()?
        };
        let ty = self.checked_type(start, Ok(ty))?;
        let encoding = self.ctx.get::<Tensor>(ty).and_then(|tensor| tensor.encoding);
        Ok(match encoding.map(|encoding| self.ctx.attr_kind(encoding)) {
            Some(AttrKind::Foreign(text)) if text.starts_with("#sparse_tensor") => {
                Param::Foreign(self.ctx.show(ty))
            }
            _ => Param::Type(ty),
        })
    }

    pub(super) fn is_at_type(&self) -> bool {
        let word = self.peek_word();
        matches!(self.peek(), b'!' | b'(')
            || matches!(
                word,
                "index" | "none" | "tensor" | "memref" | "vector" | "tuple" | "complex"
            )
            || integer_type(word).is_some()
            || Float::named(word).is_some()
    }

    fn builtin_type(&mut self) -> Parse<Type> {
        let ctx = self.ctx;
        if let Some(ty) = self.common_type() {
            return Ok(ty);
        } else if !self.is_at_type() {
            return self.expected("non-function type");
        }
        let word = self.word().unwrap_or_default();
        if let Some((width, signedness)) = integer_type(word) {
            return Ok(ctx.integer(width, signedness));
        } else if let Some(float) = Float::named(word) {
            return Ok(ctx.intern(float));
        }
        self.expect("<")?;
        if word == "tuple" {
            return Ok(ctx.intern(Tuple(self.collect_until(">", Self::ty)?)));
        }
        let ty = match word {
            "complex" => ctx.intern(Complex(self.ty()?)),
            "vector" => ctx.intern(Vector { shape: self.dimensions()?, element: self.ty()? }),
            _ => self.tensor_or_memref(word == "tensor")?,
        };
        self.expect(">").map(|()| ty)
    }

    fn tensor_or_memref(&mut self, is_tensor: bool) -> Parse<Type> {
        let ctx = self.ctx;
        let shape = match self.eat("*") {
            true => self.expect("x").map(|()| None)?,
            false => Some(self.dimensions()?),
        };
        let element = self.ty()?;
        let mut next_attr = || self.eat(",").then(|| self.attr()).transpose();
        let first = next_attr()?;
        if is_tensor {
            return Ok(ctx.intern(Tensor { shape, element, encoding: first }));
        }
        let (layout, space) = match first.map(|attr| ctx.attr_kind(attr)) {
            Some(AttrKind::AffineMap(map)) if is_identity(map) => (None, next_attr()?),
            Some(AttrKind::AffineMap(_) | AttrKind::Strided(..)) => (first, next_attr()?),
            _ => (None, first),
        };
        let space = space.filter(|&space: &Attr| ctx.as_int(space) != Some(0));
        Ok(ctx.intern(MemRef { shape, element, layout, space }))
    }

    /// `2x?x`, up to the element type.
    pub(super) fn dimensions(&mut self) -> Parse<Vec<i64>> {
        let mut shape = Vec::new();
        loop {
            let loc = self.loc();
            shape.push(match self.digits().map(str::parse) {
                Some(Ok(size)) => size,
                Some(Err(_)) => return error_at(loc, "this dimension does not fit in 63 bits"),
                None if self.eat("?") => DYNAMIC,
                None if self.peek() == b'[' => return error_at(loc, "C has no scalable vectors"),
                None => return Ok(shape),
            });
            if !self.eat("x") {
                return self.expected("'x' in dimension list");
            } else if shape.len() > plainc_ir::limits::NESTING {
                return super::too_deep(loc, Nesting::Term);
            }
        }
    }

    /// `!alias`, `!dialect.name<...>` or `!dialect<name<...>>`.
    fn dialect_type(&mut self) -> Parse<Param> {
        let start = self.offset();
        let Some(path) = self.name_after(b'!') else { return self.expected("a type") };
        let (dialect, name) = path.split_once('.').unwrap_or((path, ""));
        if name.is_empty() && !self.touches(b'<') {
            return match self.type_aliases.get(path).copied() {
                Some(TypeAlias { ty, foreign: None }) => Ok(Param::Type(ty)),
                Some(TypeAlias { ty, foreign: Some(part) }) => match self.ctx.get(ty) {
                    Some(Foreign(text)) => Ok(Param::Foreign(text.clone())),
                    None => self.admit_foreign(start, part).map(|_| Param::Type(ty)),
                },
                None => error_at(self.loc_since(start), format!("undefined type alias '!{path}'")),
            };
        } else if !self.ctx.has_dialect(dialect) || (dialect == "util" && name != "ptr") {
            return self.foreign_text(start).map(Param::Foreign);
        }
        let is_wrapped = name.is_empty() && self.eat("<");
        let name = if is_wrapped { self.word().unwrap_or_default() } else { name };
        let has_params = self.touches(b'<') && self.eat("<");
        let params = if has_params { self.collect_until(">", Self::param)? } else { Vec::new() };
        if is_wrapped {
            self.expect(">")?;
        }
        if self.is_guessing && params.iter().any(|param| matches!(param, Param::List(_))) {
            // It may define a named type, which can be done once and so must be done in order.
            return self.expected("a type that changes nothing");
        }
        self.checked_type(start, self.ctx.read_type(dialect, name, &params)).map(Param::Type)
    }

    fn param(&mut self) -> Parse<Param> {
        self.nested(Nesting::Term, |this| {
            let mut ahead = this.scanner;
            if let Some(name) = ahead.key().ok().filter(|_| ahead.eat(":")) {
                this.scanner = ahead;
                return Ok(Param::Named(name.into(), Box::new(this.param()?)));
            }
            let mut ahead = this.scanner;
            if (ahead.digits().is_some() || ahead.eat("?")) && ahead.peek() == b'x' {
                return Ok(Param::Shaped(this.dimensions()?, this.ty()?));
            }
            match this.peek() {
                b'"' => this.string().map(Param::String),
                b'-' | b'0'..=b'9' => this.integer().map(Param::Int),
                _ if this.eat("[") => this.collect_until("]", Self::param).map(Param::List),
                _ if this.is_at_type() => this.type_or_foreign(),
                _ => match ["?", "..."].into_iter().find(|it| this.eat(it)).or_else(|| this.word())
                {
                    Some(word) => Ok(Param::Word(word.into())),
                    None => this.expected("non-function type, or another parameter"),
                },
            }
        })
    }
}

fn is_identity(map: &plainc_ir::AffineMap) -> bool {
    let dims = (0..map.dims).map(plainc_ir::AffineExpr::Dim);
    map.symbols == 0 && dims.eq(map.results.iter().cloned())
}

fn integer_type(word: &str) -> Option<(u32, Signedness)> {
    let (signedness, width) = match word.split_once('i')? {
        ("", width) => (Signedness::Signless, width),
        ("s", width) => (Signedness::Signed, width),
        ("u", width) => (Signedness::Unsigned, width),
        _ => return None,
    };
    Some((width.parse().ok().filter(|&width| width <= WIDEST_INTEGER)?, signedness))
}
