//! The ops outside functions.

use plainc_ir::ops::{emitc, vm};
use plainc_ir::{Content, Item, OpKind, Visibility, key};

use super::{Draft, Nesting, Parser};
use crate::scanner::{Parse, error_at};
use crate::{resources, upgrade};

impl Parser<'_> {
    pub(super) fn file(&mut self) -> Parse<Vec<Item>> {
        let mut items = Vec::new();
        while !self.is_at_end() {
            self.read_ahead(&mut items);
            if !self.alias_definition()? && !resources::section(self, &mut Vec::new())? {
                self.item(&mut items)?;
            }
        }
        Ok(items)
    }

    /// `{ items }`, as the content of an op of kind `scope`.
    pub(crate) fn scope(&mut self, scope: OpKind) -> Parse<Content> {
        self.expect("{")?;
        if self.name_after(b'^').is_some() {
            self.expect(":")?;
        }
        let outer = std::mem::replace(&mut self.parent, scope);
        let mut items = Vec::new();
        self.nested(Nesting::Region, |this| {
            while !this.eat("}") {
                this.read_ahead(&mut items);
                this.item(&mut items)?;
            }
            Ok(())
        })?;
        self.parent = outer;
        Ok(Content::Items(items))
    }

    pub(super) fn item(&mut self, items: &mut Vec<Item>) -> Parse {
        let has_results = !self.result_names()?.is_empty();
        if self.text()[self.offset()..].trim_start_matches('"').starts_with("transform.") {
            return self.skip_script();
        }
        let (mut draft, is_generic) = self.op_name()?;
        let (kind, loc) = (draft.kind, draft.loc);
        if kind == emitc::GET_FIELD {
            return error_at(
                loc,
                format!("'{kind}' op must be nested within an emitc.class operation"),
            );
        } else if !kind.is_item() {
            return error_at(loc, format!("'{kind}' op must be inside a function"));
        }
        self.rest_of_op(&mut draft, is_generic)?;
        if has_results || !(draft.results.is_empty() && draft.operands.is_empty()) {
            return error_at(loc, format!("'{kind}' op can have no operands or results here"));
        } else if kind != vm::MODULE_TERMINATOR {
            items.push(upgrade::converted_module(self.finish_item(draft)?));
        }
        Ok(())
    }

    /// Skips an op of the transform dialect, which says how to compile a program and is no part of
    /// it. Its form is unknown, so it ends where something else begins.
    fn skip_script(&mut self) -> Parse {
        self.script = self.script.or(Some(self.loc()));
        self.skip_token()?;
        loop {
            let mut ahead = self.scanner;
            let has_sigil = b"%#!@".iter().any(|&sigil| ahead.name_after(sigil).is_some());
            let is_over = match self.peek() {
                b'%' | b'#' | b'!' => ahead.peek() == b'=',
                b'"' => ahead.raw_string()?.contains('.') && ahead.peek() == b'(',
                b'{' => !self.is_at_brace(),
                b'}' => true,
                _ => self.peek_word().contains('.') || self.peek_word() == "module",
            };
            match self.peek() {
                _ if is_over || self.is_at_end() => return Ok(()),
                _ if has_sigil => self.scanner = ahead,
                b'<' | b'(' | b'[' | b'{' => self.skip_brackets()?,
                _ => self.skip_token()?,
            }
        }
    }

    /// Moves the symbol's name and visibility out of the attributes.
    fn finish_item(&self, draft: Draft) -> Parse<Item> {
        let Draft { spec, content, .. } = draft;
        let (ctx, mut item) = (self.ctx, Item::new(spec.kind, spec.loc).with(content));
        item.attrs = spec.attrs;
        if let Some(name) = item.attr(key::SYM_NAME).and_then(|name| ctx.as_str(name)) {
            item.name = Some(ctx.name(name));
            item.attrs.remove(key::SYM_NAME);
        }
        if let Some(word) = item.attrs.remove(key::SYM_VISIBILITY) {
            let all = [Visibility::Public, Visibility::Private, Visibility::Nested];
            match all.into_iter().find(|it| ctx.as_str(word) == Some(it.keyword())) {
                Some(visibility) => item.visibility = visibility,
                None => return error_at(item.loc, "expected public, private or nested visibility"),
            }
        }
        Ok(item)
    }
}
