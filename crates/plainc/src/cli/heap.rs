//! The command's allocator. Translation makes millions of small, short-lived vectors, and with the
//! system's allocator a third of its time goes to them and to page faults.
//!
//! Each thread keeps a list of free blocks for each size, and takes no lock to use it. Blocks are
//! cut from large regions that are never given back. Larger ones are the system's.
//!
//! The invariant: a block in the list of a class is aligned to [`ALIGN`], has that class's size, is
//! in no other list and in nobody's use, and starts with a pointer to the next block or with null.
//! A [`Span`] is aligned too, and nothing else refers to its bytes.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::{self, null_mut};
use std::sync::{Mutex, PoisonError};

/// The alignment of every block, and the step between the smallest classes.
const ALIGN: usize = 16;
/// Each doubling of the size has this many classes, so a block is at most a quarter too large.
const STEPS: usize = 4;
const LARGEST: usize = 1 << 20;
const CLASSES: usize = class_of(LARGEST).0 + 1;
/// What a thread takes from the region at a time, for blocks of up to a quarter of that.
const SLAB: usize = 32 << 10;
const REGION: usize = 16 << 20;
const HUGE_PAGE: usize = 2 << 20;

pub struct Heap;

/// Memory that has not been handed out yet.
#[derive(Clone, Copy)]
struct Span {
    start: *mut u8,
    length: usize,
}

// SAFETY: a span is the only way to its bytes.
unsafe impl Send for Span {}

static SHARED: Mutex<Span> = Mutex::new(Span::EMPTY);

// These have no destructors, so they can be reached at any time and never allocate.
thread_local! {
    static FREE: [Cell<*mut u8>; CLASSES] = const { [const { Cell::new(null_mut()) }; CLASSES] };
    static OWN: Cell<Span> = const { Cell::new(Span::EMPTY) };
}

// SAFETY: by the invariant a block has one user at a time. A layout always has the same class, so a
// block goes back to a list of its own size, or to the system that it came from.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on.
        let Some((class, size)) = class_for(layout) else { return unsafe { System.alloc(layout) } };
        let block = FREE.with(|free| free[class].get());
        if block.is_null() {
            return new_block(size);
        }
        // SAFETY: a free block starts with a pointer.
        FREE.with(|free| free[class].set(unsafe { block.cast::<*mut u8>().read() }));
        block
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block is the system's, or else has room for a pointer and is no longer used.
        unsafe {
            let Some((class, _)) = class_for(layout) else { return System.dealloc(block, layout) };
            block.cast::<*mut u8>().write(FREE.with(|free| free[class].replace(block)));
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is passed on, and a new block has the layout's size.
        unsafe {
            if class_for(layout).is_none() {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that the new layout is valid and that `block` has the old.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            match (class_for(old), class_for(new)) {
                (None, None) => return System.realloc(block, old, size),
                (before, after) if before == after => return block,
                _ => {}
            }
            let moved = self.alloc(new);
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, old.size().min(size));
                self.dealloc(block, old);
            }
            moved
        }
    }
}

/// The class of `layout` and the size of its blocks, unless it is for the system.
#[inline]
fn class_for(layout: Layout) -> Option<(usize, usize)> {
    (layout.size().wrapping_sub(1) < LARGEST && layout.align() <= ALIGN)
        .then(|| class_of(layout.size()))
}

/// The sizes go 16, 32, .., 128, then 160, 192, 224, 256, then 320 and so on.
#[inline]
const fn class_of(size: usize) -> (usize, usize) {
    let shift = ((size - 1) | (ALIGN * STEPS)).ilog2() - STEPS.ilog2();
    let steps = (size - 1) >> shift;
    ((shift - ALIGN.ilog2()) as usize * STEPS + steps, (steps + 1) << shift)
}

/// A block that has never been used, or null if there is no memory.
#[inline(never)]
fn new_block(size: usize) -> *mut u8 {
    let shared =
        |size| SHARED.lock().unwrap_or_else(PoisonError::into_inner).cut(size, REGION, new_region);
    if size > SLAB / 4 {
        return shared(size);
    }
    let mut own = OWN.get();
    let block = own.cut(size, SLAB, shared);
    OWN.set(own);
    block
}

fn new_region(size: usize) -> *mut u8 {
    let Ok(layout) = Layout::from_size_align(size, HUGE_PAGE) else { return null_mut() };
    // SAFETY: the size is not zero.
    let region = unsafe { System.alloc(layout) };
    #[cfg(target_os = "linux")]
    if !region.is_null() {
        // One fault in the place of 512. SAFETY: the advice changes no byte, and may be refused.
        unsafe { libc::madvise(region.cast(), size, libc::MADV_HUGEPAGE) };
    }
    region
}

impl Span {
    const EMPTY: Self = Self { start: null_mut(), length: 0 };

    /// Takes `size` bytes, after replacing itself with `length` from `source` if it is too short.
    fn cut(&mut self, size: usize, length: usize, source: impl Fn(usize) -> *mut u8) -> *mut u8 {
        if self.length < size {
            let start = source(length);
            if start.is_null() {
                return start;
            }
            *self = Self { start, length };
        }
        let block = self.start;
        *self = Self { start: block.wrapping_add(size), length: self.length - size };
        block
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_class_has_one_size_that_fits() {
        let mut last = class_of(1);
        for size in 1..=LARGEST {
            let (class, room) = class_of(size);
            assert!(room >= size && room <= size + (size / STEPS).max(ALIGN) && room % ALIGN == 0);
            assert!((class, room) == last || (class == last.0 + 1 && size == last.1 + 1));
            last = (class, room);
        }
    }

    /// The tests of the command run on this allocator too.
    #[test]
    fn blocks_keep_their_bytes_as_they_change_size_and_thread() {
        let mut vectors = vec![Vec::<u8>::new(); 64];
        for round in 0..16 {
            let change = |vectors: &mut [Vec<u8>]| {
                let mut random = fastrand::Rng::with_seed(round);
                for (mark, vector) in (1..).zip(vectors) {
                    assert!(vector.iter().all(|&byte| byte == mark));
                    let most = 1 << random.u32(..=LARGEST.ilog2() + 1);
                    assert!(vec![0_u8; most].iter().all(|&byte| byte == 0));
                    vector.resize(random.usize(..most), mark);
                    vector.shrink_to_fit();
                }
            };
            std::thread::scope(|scope| {
                vectors.chunks_mut(32).for_each(|half| _ = scope.spawn(move || change(half)));
            });
        }
    }
}
