//! What is known of buffers: how long they are, and which cannot share memory.

use plainc_ir::{Attr, Body, Context, Value};
use rustc_hash::FxHashMap;

use plainc_ir::range::Range;

/// Facts about one ref.
#[derive(Clone, Copy, Default)]
pub(super) struct Buffer {
    /// It has at least this many bytes. If it has any, it is not null and is aligned for any type.
    pub(super) length: i64,
    pub(super) is_writable: bool,
    /// It is a buffer, and not null, even if it may be empty.
    exists: bool,
    /// Its bytes, if it is read-only data.
    pub(super) rodata: Option<Attr>,
    /// This function allocated it, at the time `born`.
    is_fresh: bool,
    /// Its memory existed by this time, which orders any two refs that one op can use.
    born: u32,
}

impl Buffer {
    pub(super) fn rodata(length: i64, bytes: Attr) -> Self {
        Self { length, rodata: Some(bytes), ..Self::default() }
    }

    /// Some other ref to part of the same memory.
    pub(super) fn alias(self) -> Self {
        Self { born: self.born, ..Self::default() }
    }

    /// A buffer over the same memory.
    pub(super) fn storage(self) -> Self {
        Self { exists: true, ..self.alias() }
    }

    /// Whether a read of it can fail only by being out of range.
    pub(super) fn exists(self) -> bool {
        self.exists || self.is_fresh || self.length > 0
    }

    /// Whether it surely has the elements of `size` bytes at `indices`, for reading or writing.
    pub(super) fn holds(self, indices: Range, size: i64, is_written: bool) -> bool {
        indices.low >= 0 && indices.high < self.length / size && (self.is_writable || !is_written)
    }

    /// Whether writing to one of the two cannot change the other.
    pub(super) fn is_apart_from(self, other: Self) -> bool {
        let apart = |a: Self, b: Self| a.rodata.is_some() || a.is_fresh && b.born < a.born;
        apart(self, other) || apart(other, self)
    }
}

/// The refs of one function. They are recorded in an order in which each follows its dominators.
#[derive(Default)]
pub(super) struct Buffers {
    known: FxHashMap<Value, Buffer>,
    clock: u32,
}

impl Buffers {
    pub(super) fn get(&self, value: Value) -> Buffer {
        self.known.get(&value).copied().unwrap_or(Buffer { born: u32::MAX, ..Buffer::default() })
    }

    pub(super) fn set(&mut self, value: Value, buffer: Buffer) {
        self.known.insert(value, buffer);
    }

    /// A ref to any memory that exists by now.
    pub(super) fn any(&self) -> Buffer {
        Buffer { born: self.clock, ..Buffer::default() }
    }

    /// A ref to a buffer that another function made.
    pub(super) fn found(&self, buffer: Buffer) -> Buffer {
        Buffer { is_fresh: false, born: self.clock, ..buffer }
    }

    /// New memory, of a length in this range.
    pub(super) fn allocate(&mut self, length: Range) -> Buffer {
        self.clock += 1;
        // IREE's HAL cuts a length to 32 bits on small targets.
        let length = if length.is_within(Range::new(0, i32::MAX.into())) { length.low } else { 0 };
        Buffer { length, is_writable: true, is_fresh: true, ..self.any() }
    }
}

/// Whether only a lack of memory can fail an allocation of this length and alignment.
pub(super) fn is_modest(ctx: &Context, body: &Body, length: Value, alignment: Value) -> bool {
    const MODEST: i64 = 1 << 26;
    body.fold_int(ctx, length).is_some_and(|it| (0..=MODEST).contains(&it))
        && body
            .fold_int(ctx, alignment)
            .is_some_and(|it| (0..=4096).contains(&it) && it.count_ones() <= 1)
}
