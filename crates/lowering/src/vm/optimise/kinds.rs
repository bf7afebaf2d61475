//! Sorts what several threads come upon, in any order, into kinds of equal things.

use std::hash::{Hash, Hasher};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

/// The position of a function in its module, and of a nest in that function.
pub(super) type Position = (usize, usize);

/// Each kind so far, by its [`Transcript`], with its number and the first position that has it.
#[derive(Default)]
pub(super) struct Kinds(Mutex<FxHashMap<Box<[u8]>, (usize, Position)>>);

impl Kinds {
    /// The number of the kind of `thing`, and whether none is known to come before this `position`.
    /// The numbers depend on the order of the threads.
    pub(super) fn sort(&self, thing: impl Hash, position: Position) -> (usize, bool) {
        let mut transcript = Transcript(Vec::new());
        thing.hash(&mut transcript);
        let mut kinds = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let count = kinds.len();
        let (number, first) = kinds.entry(transcript.0.into()).or_insert((count, position));
        *first = position.min(*first);
        (*number, *first == position)
    }
}

/// All that a derived `Hash` tells of a value. It is equal only for equal values, and much smaller
/// than a tree of them.
struct Transcript(Vec<u8>);

impl Hasher for Transcript {
    fn finish(&self) -> u64 {
        0
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    fn write_u32(&mut self, number: u32) {
        self.write_u64(number.into());
    }

    /// Most numbers are small: a byte, which is the greatest only before all eight.
    #[inline]
    fn write_u64(&mut self, number: u64) {
        self.0.push(number.min(u8::MAX.into()) as u8);
        if number >= u8::MAX.into() {
            self.write(&number.to_le_bytes());
        }
    }

    #[inline]
    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }
}
