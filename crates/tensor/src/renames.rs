//! Values that stand for others.

use plainc_ir::{Body, Value};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Renames(FxHashMap<Value, Value>);

impl Renames {
    pub(crate) fn insert(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self.0.insert(old, new);
        }
    }

    pub(crate) fn resolve(&self, mut value: Value) -> Value {
        while let Some(&next) = self.0.get(&value) {
            value = next;
        }
        value
    }

    /// Replaces every use in `body`.
    pub(crate) fn apply(&self, body: &mut Body) {
        if !self.0.is_empty() {
            body.replace_uses(|value| self.resolve(value));
        }
    }
}
