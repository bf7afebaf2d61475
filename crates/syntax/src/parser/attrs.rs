//! Attributes.

use plainc_ir::types::{DYNAMIC, Param};
use plainc_ir::{Attr, AttrKind, Attrs, Name, Type};
use rustc_hash::FxHashSet;

use super::number::NumberReader;
use super::{Nesting, Parser};
use crate::scanner::{Parse, error_at};

/// How much text the aliases inside one attribute of an unknown dialect may stand for.
const FOREIGN_ALIAS_BYTES: usize = 16 << 20;

impl Parser<'_> {
    pub(crate) fn attr(&mut self) -> Parse<Attr> {
        self.attr_or_typed(None)
    }

    /// An attribute whose `: type` may be left out, because the op has said that it is `ty`.
    pub(crate) fn attr_of_type(&mut self, ty: Type) -> Parse<Attr> {
        self.attr_or_typed(Some(ty))
    }

    fn attr_or_typed(&mut self, ty: Option<Type>) -> Parse<Attr> {
        let start = self.offset();
        let allowed = std::mem::replace(&mut self.may_be_foreign, true);
        let attr = self.nested(Nesting::Term, |this| this.unchecked_attr(ty))?;
        self.may_be_foreign = allowed;
        match self.ctx.check_attr(attr) {
            Ok(()) => Ok(attr),
            Err(fault) => error_at(self.loc_since(start), fault),
        }
    }

    fn unchecked_attr(&mut self, ty: Option<Type>) -> Parse<Attr> {
        let kind = match self.peek() {
            b'#' => return self.dialect_attr(),
            b'-' | b'0'..=b'9' => self.number_attr(ty)?,
            b'@' => self.symbol_attr()?,
            b'"' => {
                let bytes = self.string_bytes()?.into();
                self.optional_type()?;
                AttrKind::String(bytes)
            }
            _ if self.eat("[") => AttrKind::Array(self.collect_until("]", Self::attr)?.into()),
            _ if self.eat("{") => {
                let mut entries = Attrs::default();
                self.entries_until("}", &mut entries)?;
                AttrKind::Dict(entries)
            }
            _ if self.is_at_type() => match self.type_or_foreign()? {
                Param::Foreign(text) => AttrKind::Foreign(text.into()),
                other => AttrKind::Type(other.as_type().unwrap_or(Type::NONE)),
            },
            _ => return self.keyword_attr(ty),
        };
        Ok(self.ctx.attr(kind))
    }

    fn keyword_attr(&mut self, ty: Option<Type>) -> Parse<Attr> {
        let before = self.scanner;
        let kind = match self.word().unwrap_or_default() {
            "unit" => AttrKind::Unit,
            word @ ("true" | "false") => AttrKind::Int((word == "true").into(), Type::I1),
            "dense" => self.dense(before.offset(), ty)?,
            "sparse" => self.sparse(before.offset(), ty)?,
            "dense_resource" => return self.dense_resource(before.offset(), ty),
            "array" => self.dense_array()?,
            "affine_map" => {
                self.expect("<")?;
                let map = self.affine_map()?;
                self.expect(">")?;
                AttrKind::AffineMap(map)
            }
            "affine_set" => AttrKind::IntegerSet(self.integer_set()?),
            "strided" => self.strided()?,
            "loc" => {
                self.scanner = before;
                return self.location_attr();
            }
            "distinct" => {
                self.skip_brackets()?;
                self.foreign_attr(before.offset())?
            }
            _ => return before.expected("attribute value"),
        };
        Ok(self.ctx.attr(kind))
    }

    /// Reads `key = value, key` and then `close`, adding to `entries`.
    pub(crate) fn entries_until(&mut self, close: &str, entries: &mut Attrs) -> Parse {
        // A set is worth its allocation only for the rare long dictionary.
        const SEARCHED: usize = 16;
        let mut later_keys = FxHashSet::default();
        self.list_until(close, |this| {
            let loc = this.loc();
            let key = this.ctx.name(&this.key()?);
            let value = if this.eat("=") { this.value_of(key)? } else { this.ctx.unit_attr() };
            if entries.0.iter().take(SEARCHED).any(|entry| entry.0 == key)
                || (entries.0.len() >= SEARCHED && !later_keys.insert(key))
            {
                return error_at(loc, format!("duplicate attribute '{}'", this.ctx.text(key)));
            }
            entries.0.push((key, value));
            Ok(())
        })
    }

    fn value_of(&mut self, key: Name) -> Parse<Attr> {
        // As a property, IREE 3.14 writes this attribute without its name.
        if self.peek() == b'<' && self.ctx.text(key) == "ordinal_counts" {
            let start = self.offset();
            self.skip_brackets()?;
            let text = format!("#vm.ordinal_counts{}", self.text_since(start));
            return Ok(self.ctx.attr(AttrKind::Foreign(text.into())));
        }
        self.attr()
    }

    /// `@name` or `@"any text"`.
    pub(crate) fn symbol(&mut self) -> Parse<Name> {
        let ctx = self.ctx;
        match self.name_after(b'@') {
            Some(name) => Ok(ctx.name(name)),
            None if self.eat("@") => Ok(ctx.name(&self.string()?)),
            None => self.expected("a symbol name, such as '@name'"),
        }
    }

    fn symbol_attr(&mut self) -> Parse<AttrKind> {
        let start = self.offset();
        let mut kind = AttrKind::Symbol(self.symbol()?);
        while self.eat("::") {
            self.symbol()?;
            kind = AttrKind::Unit;
        }
        let is_nested = kind == AttrKind::Unit;
        Ok(if is_nested { AttrKind::Foreign(self.text_since(start).into()) } else { kind })
    }

    pub(super) fn optional_type(&mut self) -> Parse<Option<Type>> {
        self.eat(":").then(|| self.ty()).transpose()
    }

    fn number_attr(&mut self, implied: Option<Type>) -> Parse<AttrKind> {
        let number = self.number()?;
        let default = if number.is_float { Type::F64 } else { Type::I64 };
        let ty = match self.optional_type()?.or(implied).unwrap_or(default) {
            Type::SIZE_T | Type::SSIZE_T | Type::PTRDIFF_T => Type::INDEX,
            ty => self.ctx.unqualified(ty),
        };
        NumberReader::new(self.ctx, ty).attr(number)
    }

    fn dense_array(&mut self) -> Parse<AttrKind> {
        self.expect("<")?;
        let ty = self.ty()?;
        self.eat(":");
        let (ctx, reader) = (self.ctx, NumberReader::new(self.ctx, ty));
        let values =
            self.collect_until(">", |this| Ok(ctx.wrap_int(reader.read(this)? as i64, ty)))?;
        Ok(AttrKind::DenseArray(ty, values.into()))
    }

    fn strided(&mut self) -> Parse<AttrKind> {
        let size = |this: &mut Self| if this.eat("?") { Ok(DYNAMIC) } else { this.integer() };
        self.expect("<")?;
        self.expect("[")?;
        let strides = self.collect_until("]", size)?;
        let mut offset = 0;
        if self.eat(",") {
            self.expect_word("offset")?;
            self.expect(":")?;
            offset = size(self)?;
        }
        self.expect(">").map(|()| AttrKind::Strided(strides.into(), offset))
    }

    /// `#alias`, or an attribute of a dialect.
    fn dialect_attr(&mut self) -> Parse<Attr> {
        let start = self.offset();
        let Some(path) = self.name_after(b'#') else { return self.expected("attribute value") };
        let kind = match path {
            "emitc.opaque" => self.opaque_attr()?,
            "emitc" if self.eat("<") => {
                self.expect_word("opaque")?;
                let kind = self.opaque_attr()?;
                self.expect(">").map(|()| kind)?
            }
            // The custom form of an op spells these with spaces, and the attribute without.
            "arith.fastmath" | "arith.overflow" => {
                let text = self.foreign_text(start)?;
                AttrKind::Foreign(text.replace(' ', "").replace(',', ", ").into())
            }
            "util.composite" => self.composite()?,
            _ if path.contains('.') || self.touches(b'<') => self.foreign_attr(start)?,
            alias => {
                let undefined = || format!("undefined attribute alias '#{alias}'");
                let attr = self.attr_aliases.get(alias).copied();
                return attr.map_or_else(|| error_at(self.loc_since(start), undefined()), Ok);
            }
        };
        Ok(self.ctx.attr(kind))
    }

    fn opaque_attr(&mut self) -> Parse<AttrKind> {
        self.expect("<")?;
        let text = self.string()?;
        self.expect(">")?;
        self.optional_type()?;
        Ok(AttrKind::Opaque(text.into()))
    }

    /// `<1024xi8, [parts]>`, where the last part may have a comma after it.
    fn composite(&mut self) -> Parse<AttrKind> {
        self.expect("<")?;
        let loc = self.loc();
        let [length @ 0..=i64::MAX] = self.dimensions()?[..] else {
            return error_at(loc, "expected the length of the composite, as in '64xi8'");
        };
        self.expect_word("i8")?;
        self.expect(",")?;
        self.expect("[")?;
        let mut parts = Vec::new();
        while !self.eat("]") {
            parts.push(self.attr()?);
            if self.peek() != b']' {
                self.expect(",")?;
            }
        }
        self.expect(">").map(|()| AttrKind::Composite(length as u64, parts.into()))
    }

    /// The rest of an uninterpreted attribute that began at `start`, with its type if it has one.
    pub(super) fn foreign_attr(&mut self, start: usize) -> Parse<AttrKind> {
        let mut text = self.foreign_text(start)?;
        if self.eat(":") {
            text.push_str(" : ");
            match self.type_or_foreign()? {
                Param::Type(ty) => text.push_str(&self.ctx.show(ty)),
                Param::Foreign(ty) => text.push_str(&ty),
                _ => {}
            }
        }
        Ok(AttrKind::Foreign(text.into()))
    }

    /// Reads any `<...>`, and gives the text from `start` with the aliases in it written out,
    /// since their definitions are not kept.
    pub(super) fn foreign_text(&mut self, start: usize) -> Parse<String> {
        let mut inside = self.scanner;
        if self.touches(b'<') {
            self.skip_foreign_brackets()?;
        }
        let raw = self.text_since(start);
        let (mut text, mut copied) = (String::new(), 0);
        while inside.offset() < start + raw.len() {
            let (sigil, at) = (inside.peek(), inside.offset() - start);
            let Some(name) = inside.name_after(b'#').or_else(|| inside.name_after(b'!')) else {
                inside.skip_token()?;
                continue;
            };
            let meaning = match sigil {
                _ if inside.touches(b'<') => None,
                b'#' => self.attr_aliases.get(name).map(|&attr| self.ctx.show_attr(attr)),
                _ => self.type_aliases.get(name).map(|alias| self.ctx.show(alias.ty)),
            };
            if let Some(meaning) = meaning {
                text.extend([&raw[copied..at], &meaning]);
                copied = at + 1 + name.len();
            }
            if text.len() > raw.len() + FOREIGN_ALIAS_BYTES {
                let limit = FOREIGN_ALIAS_BYTES >> 20;
                let message =
                    format!("the aliases here, written out, pass the limit of {limit} MiB");
                return error_at(self.loc_since(start), message);
            }
        }
        text.push_str(&raw[copied..]);
        Ok(text.replace("\r\n", "\n"))
    }
}
