//! An append-only set that hands out indices. Reading an entry takes no lock.

use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{PoisonError, RwLock};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

pub(crate) fn hash_of(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

const RECENT: usize = 1024;

pub(crate) struct Interner<T> {
    entries: boxcar::Vec<T>,
    /// For each hash, a guess at its entry. Even a read lock is a write that all cores fight over.
    recent: Box<[AtomicU32; RECENT]>,
    table: RwLock<HashTable<(u64, u32)>>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        let recent = Box::new([const { AtomicU32::new(0) }; RECENT]);
        Self { entries: boxcar::Vec::new(), recent, table: RwLock::default() }
    }
}

impl<T> Interner<T> {
    #[inline]
    pub(crate) fn get(&self, index: u32) -> Option<&T> {
        self.entries.get(index as usize)
    }

    pub(crate) fn find(&self, hash: u64, matches: impl Fn(&T) -> bool) -> Option<u32> {
        let recent = &self.recent[hash as usize % RECENT];
        let guess = recent.load(Ordering::Relaxed);
        if self.get(guess).is_some_and(&matches) {
            return Some(guess);
        }
        let table = self.table.read().unwrap_or_else(PoisonError::into_inner);
        self.find_in(&table, hash, matches).inspect(|&index| recent.store(index, Ordering::Relaxed))
    }

    /// Adds `entry`, unless another thread has added its equal in the meantime.
    pub(crate) fn insert(&self, hash: u64, entry: T, equal: impl Fn(&T, &T) -> bool) -> u32 {
        let mut table = self.table.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = self.find_in(&table, hash, |known| equal(known, &entry)) {
            return index;
        }
        let index = self.entries.push(entry) as u32;
        table.insert_unique(hash, (hash, index), |&(hash, _)| hash);
        index
    }

    fn find_in(
        &self,
        table: &HashTable<(u64, u32)>,
        hash: u64,
        matches: impl Fn(&T) -> bool,
    ) -> Option<u32> {
        let found = table.find(hash, |&(h, i)| h == hash && self.get(i).is_some_and(&matches));
        found.map(|&(_, index)| index)
    }
}

/// How deep and how large a type or attribute is once its shared parts are written out.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub(crate) depth: usize,
    pub(crate) size: u64,
}

impl Extent {
    pub(crate) fn leaf(size: u64) -> Self {
        Self { depth: 1, size }
    }

    pub(crate) fn include(&mut self, part: Self) {
        self.depth = self.depth.max(part.depth + 1);
        self.size = self.size.saturating_add(part.size);
    }
}
