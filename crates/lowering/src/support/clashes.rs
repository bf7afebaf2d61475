//! Keeps helpers out of the way of the input's own C text, which may have a `pc_times` too.

use plainc_ir::ops::emitc;
use plainc_ir::types::c::is_word_byte;
use plainc_ir::{Attr, Body, Context, Item, key};
use rustc_hash::FxHashSet;

use super::{Library, is_marked, text_key};

/// The words in the input's own C text that look like names of helpers.
pub(crate) struct Clashes<'c>(FxHashSet<&'c str>);

impl<'c> Clashes<'c> {
    /// Reads the input. One that was lowered before has its helpers already, and means those.
    pub(crate) fn of_input(ctx: &'c Context, root: &Item) -> Self {
        let (mut names, mut is_lowered) = (FxHashSet::default(), false);
        root.walk(&mut |item| {
            is_lowered |= item.has(key::PLAINC_SUPPORT);
            let attrs =
                item.attrs.0.iter().chain(item.body().into_iter().flat_map(Body::all_attrs));
            let attrs = attrs.filter(|attr| matches!(attr.0, key::CALLEE | key::VALUE));
            let texts = attrs.filter_map(|attr| ctx.as_str(attr.1));
            names.extend(texts.flat_map(pieces).filter(|word| word.starts_with("pc_")));
        });
        Self(if is_lowered { FxHashSet::default() } else { names })
    }

    /// Renames the helpers in `root` that have such a name. Those of a header are the host's to use.
    pub(crate) fn resolve(mut self, ctx: &Context, root: &mut Item) {
        if self.0.is_empty() {
            return;
        }
        let text_of = |item: &Item| ctx.as_str(item.attr(key::VALUE)?);
        let support = root.items().iter().filter(|item| item.has(key::PLAINC_SUPPORT));
        let (public, private): (Vec<_>, Vec<_>) =
            support.partition(|it| it.has(key::PLAINC_HEADER));
        let [public, private] = [public, private]
            .map(|items| Library::new(&Vec::from_iter(items.into_iter().filter_map(text_of))));
        self.0.retain(|&name| private.has(name) && !public.has(name));
        self.rename_in(ctx, root);
    }

    fn rename_in(&self, ctx: &Context, item: &mut Item) {
        let is_own = item.has(key::PLAINC_SUPPORT);
        if let Some(text) = item.attr(key::VALUE).filter(|_| is_own && item.kind == emitc::VERBATIM)
        {
            item.attrs.set(key::VALUE, self.renamed(ctx, text));
        }
        if let Some(body) = item.body_mut() {
            let mut ops = Vec::new();
            body.walk(Body::ROOT, &mut |op| {
                ops.extend((is_own || is_marked(body, op)).then_some(op))
            });
            for op in ops {
                let Some(key) = text_key(body.kind(op)) else { continue };
                let Some(text) = body.attr(op, key) else { continue };
                body.set_attr(op, key, self.renamed(ctx, text));
            }
        }
        item.items_mut().into_iter().flatten().for_each(|item| self.rename_in(ctx, item));
    }

    fn renamed(&self, ctx: &Context, text: Attr) -> Attr {
        let Some(text) = ctx.as_str(text) else { return text };
        let rename = |piece| [piece, if self.0.contains(piece) { "_own" } else { "" }];
        ctx.string_attr(pieces(text).flat_map(rename).collect::<String>())
    }
}

/// The words of `text`, and what is between them.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.as_bytes().chunk_by(|&a, &b| is_word_byte(a) == is_word_byte(b));
    runs.filter_map(|run| std::str::from_utf8(run).ok())
}
