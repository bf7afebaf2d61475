//! The implicit conversions that the IR allows.

use crate::types::emitc::Array;
use crate::{Context, Type};

impl Context {
    /// Whether C takes a `from` where it wants a `to`, with no cast and no change of value: the
    /// types differ at most in their own qualifiers, or in that `to` points to a more qualified
    /// type. Calls, returns and assignments allow this much.
    pub fn converts(&self, from: Type, to: Type) -> bool {
        let adds_qualifiers = |from, to| {
            let (had, has) = (self.qualifiers(from), self.qualifiers(to));
            self.unqualified(from) == self.unqualified(to)
                && had | has == has
                && had.space == has.space
        };
        let pointees = || self.pointee(from).zip(self.pointee(to));
        let arrays = || self.get::<Array>(from).zip(self.get::<Array>(to));
        from == to
            || self.unqualified(from) == self.unqualified(to)
            || pointees().is_some_and(|(from, to)| adds_qualifiers(from, to))
            || arrays().is_some_and(|(from, to)| {
                from.shape.len() == 1
                    && from.shape == to.shape
                    && adds_qualifiers(from.element, to.element)
            })
    }

    /// The pointer that an array of type `ty` becomes as a value: to its first element or row.
    pub fn decayed(&self, ty: Type) -> Option<Type> {
        let Array { shape, element } = self.get(ty)?;
        let row = shape.get(1..).filter(|row| !row.is_empty());
        Some(self.pointer(row.map_or(*element, |row| self.array(row, *element))))
    }
}
