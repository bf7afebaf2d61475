//! The ops outside functions.

use plainc_ir::ops::{emitc, vm};
use plainc_ir::{Content, Item, OpKind, Visibility, key};

use super::{Draft, Nesting, Parser};
use crate::scanner::{Parse, error_at};
use crate::upgrade;

impl Parser<'_> {
    pub(super) fn file(&mut self) -> Parse<Vec<Item>> {
        let mut items = Vec::new();
        while !self.is_at_end() {
            self.read_ahead(&mut items);
            if !self.alias_definition()? && !self.trailer()? {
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
