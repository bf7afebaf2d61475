//! Gives the values and blocks of a function distinct names, keeping their hints where it can.

use cranelift_entity::SecondaryMap;
use plainc_ir::{Block, Body, Value};
use rustc_hash::FxHashMap;

/// Names are given on first mention, so they do not depend on how the arenas are numbered.
#[derive(Default)]
pub(super) struct Names {
    values: SecondaryMap<Value, Option<Box<str>>>,
    blocks: SecondaryMap<Block, Option<Box<str>>>,
    value_names: Namespace,
    block_names: Namespace,
}

impl Names {
    pub(super) fn value(&mut self, body: &Body, value: Value) -> &str {
        self.values[value].get_or_insert_with(|| self.value_names.fresh(body.hint(value), ""))
    }

    pub(super) fn block(&mut self, body: &Body, block: Block) -> &str {
        self.blocks[block]
            .get_or_insert_with(|| self.block_names.fresh(body.block_hint(block), "bb"))
    }

    /// Makes `value` go by a number, whatever its hint.
    pub(super) fn number(&mut self, value: Value) {
        self.values[value].get_or_insert_with(|| self.value_names.fresh(None, ""));
    }

    /// Makes `value` go by the name of `original`.
    pub(super) fn alias(&mut self, body: &Body, value: Value, original: Value) {
        self.values[value] = Some(self.value(body, original).into());
    }
}

#[derive(Default)]
struct Namespace {
    /// Each hinted name in use, and the last suffix tried for it.
    taken: FxHashMap<Box<str>, u32>,
    unnamed: u32,
}

impl Namespace {
    fn fresh(&mut self, hint: Option<&str>, number_prefix: &str) -> Box<str> {
        let Some(hint) = hint else {
            self.unnamed += 1;
            return format!("{number_prefix}{}", self.unnamed - 1).into();
        };
        let mut base = hint.replace(|c: char| !is_name_character(c), "_");
        if base.strip_prefix(number_prefix).is_some_and(starts_with_digit)
            || starts_with_digit(&base)
        {
            base.insert(0, '_');
        }
        let mut name = base.clone();
        while self.taken.contains_key(&*name) {
            let suffix = self.taken.entry(base.as_str().into()).or_default();
            *suffix += 1;
            name = format!("{base}_{suffix}");
        }
        self.taken.insert(name.as_str().into(), 0);
        name.into()
    }
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '$' | '.' | '-')
}

/// Whether `%name` reads back as `name`.
pub(crate) fn is_value_name(name: &str) -> bool {
    let fits =
        if starts_with_digit(name) { |c: char| c.is_ascii_digit() } else { is_name_character };
    !name.is_empty() && name.chars().all(fits)
}
