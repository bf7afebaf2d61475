//! Constant tensors become globals, one for each value in a module.

use plainc_ir::ops::memref;
use plainc_ir::{Attr, Body, Context, Item, Name, Value, Visibility, key};
use rustc_hash::{FxHashMap, FxHashSet};

/// The constants that one function reads.
#[derive(Default)]
pub(crate) struct Constants {
    /// Each with the result of a `memref.get_global` that has no name yet.
    reads: Vec<(Attr, Value)>,
    names: FxHashMap<Attr, String>,
}

impl Constants {
    /// `hint` is what the input calls it.
    pub(crate) fn add(&mut self, value: Attr, memref: Value, hint: Option<&str>) {
        self.reads.push((value, memref));
        let is_telling = |hint: &&str| {
            !["", "c", "cst"]
                .contains(&hint.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_'))
        };
        hint.filter(is_telling).into_iter().for_each(|hint| self.suggest(value, || hint.into()));
    }

    /// Names a constant, unless it has a name.
    pub(crate) fn suggest(&mut self, value: Attr, name: impl FnOnce() -> String) {
        self.names.entry(value).or_insert_with(name);
    }
}

/// The globals of one module.
pub(crate) struct Globals {
    taken: FxHashSet<Name>,
    names: FxHashMap<Attr, Name>,
    /// How many names have been tried for each stem.
    counts: FxHashMap<String, usize>,
    pub(crate) items: Vec<Item>,
}

impl Globals {
    /// `items` are those that the module has already.
    pub(crate) fn beside(items: &[Item]) -> Self {
        let (names, counts, new) = Default::default();
        Self {
            taken: items.iter().filter_map(|item| item.name).collect(),
            names,
            counts,
            items: new,
        }
    }

    /// Makes the globals that `body` reads, and refers it to them.
    pub(crate) fn define(&mut self, ctx: &Context, body: &mut Body, constants: &Constants) {
        let uses = body.use_counts();
        for &(value, memref) in constants.reads.iter().filter(|read| uses[read.1] > 0) {
            let Some(op) = body.defining_op(memref) else { continue };
            let name = self.names.get(&value).copied().unwrap_or_else(|| {
                let name =
                    self.unique(ctx, constants.names.get(&value).map_or("constant", |it| it));
                let global = Item::new(memref::GLOBAL, body.loc(op))
                    .named(name, Visibility::Private)
                    .with_attr(key::CONSTANT, ctx.unit_attr())
                    .with_attr(key::TYPE, ctx.type_attr(body.ty(memref)))
                    .with_attr(key::INITIAL_VALUE, value);
                self.items.push(global);
                *self.names.entry(value).or_insert(name)
            });
            body.set_attr(op, key::NAME, ctx.symbol_attr(name));
        }
    }

    fn unique(&mut self, ctx: &Context, stem: &str) -> Name {
        let count = self.counts.entry(stem.into()).or_default();
        loop {
            *count += 1;
            let name = ctx.name(&format!("{stem}_{count}"));
            if self.taken.insert(name) {
                return name;
            }
        }
    }
}
