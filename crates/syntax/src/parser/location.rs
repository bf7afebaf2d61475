//! `loc(...)`. Of a compound location, the first file position in it is kept.

use std::sync::{Arc, Mutex, PoisonError};

use plainc_ir::{Attr, AttrKind, Loc, Origin, Position};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Nesting, Parser};
use crate::scanner::Parse;

#[derive(Clone, Default)]
pub(super) struct Locations<'s> {
    /// Location aliases are mostly defined after their uses, at the end of the file. All the
    /// threads that read a file share them.
    aliases: Arc<Mutex<FxHashMap<&'s str, Origin>>>,
    files: FxHashSet<Arc<str>>,
}

impl<'s> Parser<'s> {
    /// Reads `loc(...)`, if it is next.
    pub(crate) fn trailing_location(&mut self) -> Parse<Option<Origin>> {
        if !self.eat_word("loc") {
            return Ok(None);
        }
        self.expect("(")?;
        let origin = self.location()?;
        self.expect(")").map(|()| origin)
    }

    /// Reads the `loc(...)` that the alias `name` stands for.
    pub(super) fn location_alias(&mut self, name: &'s str) -> Parse<Attr> {
        let origin = self.trailing_location()?;
        if let Some(position) = origin.and_then(|it| self.ctx.position(it.into())) {
            self.ctx.define_origin(self.alias_origin(name), position.clone());
        }
        Ok(self.origin_attr(origin))
    }

    /// A location that is the value of an attribute.
    pub(super) fn location_attr(&mut self) -> Parse<Attr> {
        self.trailing_location().map(|origin| self.origin_attr(origin))
    }

    fn origin_attr(&self, origin: Option<Origin>) -> Attr {
        let mut text = String::new();
        let position = self.ctx.position(origin.map_or(Loc::UNKNOWN, Loc::from));
        crate::printer::write_location(&mut text, position);
        self.ctx.attr(AttrKind::Foreign(text.into()))
    }

    fn alias_origin(&self, name: &'s str) -> Origin {
        let mut aliases = self.locations.aliases.lock().unwrap_or_else(PoisonError::into_inner);
        *aliases.entry(name).or_insert_with(|| self.ctx.reserve_origin())
    }

    fn location(&mut self) -> Parse<Option<Origin>> {
        self.nested(Nesting::Term, |this| {
            if let Some(alias) = this.name_after(b'#') {
                Ok(Some(this.alias_origin(alias)))
            } else if this.eat_word("unknown") {
                Ok(None)
            } else if this.eat_word("callsite") {
                this.expect("(")?;
                let callee = this.location()?;
                this.expect_word("at")?;
                let caller = this.location()?;
                this.expect(")").map(|()| this.first_known(&[callee, caller]))
            } else if this.eat_word("fused") {
                if this.peek() == b'<' {
                    this.skip_brackets()?;
                }
                this.expect("[")?;
                this.collect_until("]", Self::location).map(|parts| this.first_known(&parts))
            } else {
                this.file_or_name_location()
            }
        })
    }

    fn first_known(&self, parts: &[Option<Origin>]) -> Option<Origin> {
        let mut origins = parts.iter().flatten().copied();
        let known = origins.clone().find(|&origin| self.ctx.position(origin.into()).is_some());
        known.or_else(|| origins.next())
    }

    /// `"file":line:column`, perhaps with the end of a range, or `"name"(location)`.
    fn file_or_name_location(&mut self) -> Parse<Option<Origin>> {
        let name = self.string_bytes()?;
        if self.eat("(") {
            let inner = self.location()?;
            return self.expect(")").map(|()| inner);
        } else if !self.eat(":") {
            return Ok(None);
        }
        let line = self.integer()? as u32;
        let column = if self.eat(":") { self.integer()? as u32 } else { 0 };
        if self.eat_word("to") {
            self.digits();
            self.expect(":")?;
            self.integer()?;
        }
        let name = String::from_utf8_lossy(&name);
        let file = self.locations.files.get(&*name).cloned().unwrap_or_else(|| name.into());
        self.locations.files.insert(file.clone());
        Ok(Some(self.ctx.origin(Position { file, line, column })))
    }
}
