//! Sorts what several threads come upon, in any order, into kinds of equal things.

use std::hash::Hash;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use crate::kernel::transcript;

/// The position of a function in its module, and of a nest in that function.
pub(super) type Position = (usize, usize);

/// The number of a kind, and the first position that has it.
type Kind = (usize, Position);

/// Each kind so far, by its [`transcript()`].
#[derive(Default)]
pub(super) struct Kinds(Mutex<FxHashMap<Box<[u8]>, Kind>>);

impl Kinds {
    /// The number of the kind of `thing`, and whether none is known to come before this `position`.
    /// The numbers depend on the order of the threads.
    pub(super) fn sort(&self, thing: impl Hash, position: Position) -> (usize, bool) {
        let key = transcript(thing);
        let mut kinds = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let count = kinds.len();
        let (number, first) = kinds.entry(key).or_insert((count, position));
        *first = position.min(*first);
        (*number, *first == position)
    }
}
