//! The limits on input. They are what lets later stages recurse over types, attributes and
//! regions on an ordinary thread stack.

/// How deep regions, types and attributes may each nest.
pub const NESTING: usize = 256;

/// How many parts a type may have once every alias in it is written out.
pub const TYPE_PARTS: u64 = 1 << 16;

/// How many bytes a constant may fill once every splat and alias in it is written out.
pub const CONSTANT_BYTES: u64 = 512 << 20;

/// The same for one splat. Only a function over tensors can use more than [`EXPANSION_BYTES`] of
/// it, since there a splat becomes a loop and is never written out.
pub const SPLAT_BYTES: u64 = 2 << 30;

/// How many bytes splats, aliases and padding may add to all the constants of one module. Each
/// becomes several bytes of C, though the input does not grow with it.
pub const EXPANSION_BYTES: u64 = 256 << 20;

/// How many bytes of text one module may be read from.
pub const SOURCE_BYTES: usize = u32::MAX as usize - 1;
