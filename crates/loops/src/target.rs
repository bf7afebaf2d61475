//! What is known of the machine that the C is tuned for.

/// A machine to tune for. Tuned C is right on any other machine too, only slower.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Target {
    /// Its name on the command line.
    pub name: &'static str,
    /// The bytes in a vector.
    pub vector_bytes: i64,
    /// The vectors that accumulators may fill, which leaves registers for their operands.
    pub accumulators: i64,
    /// The rows that share each loaded vector in a tile. Each row costs a broadcast.
    pub tile_rows: i64,
    /// The bytes that a block of tiles should keep using, or `None` if there is no cache.
    pub cache_bytes: Option<i64>,
}

impl Target {
    /// Portable C99, tuned for SSE2 and NEON.
    pub const GENERIC: Self = Self {
        name: "generic",
        vector_bytes: 16,
        accumulators: 8,
        tile_rows: 2,
        cache_bytes: Some(256 << 10),
    };
    /// x86-64 with AVX2 and FMA.
    pub const X86_64_V3: Self = Self {
        name: "x86-64-v3",
        vector_bytes: 32,
        accumulators: 8,
        tile_rows: 4,
        cache_bytes: Some(256 << 10),
    };
    /// A Cortex-M4, whose only vectors are pairs of 16-bit integers.
    pub const CORTEX_M4: Self = Self {
        name: "cortex-m4",
        vector_bytes: 4,
        accumulators: 6,
        tile_rows: 2,
        cache_bytes: None,
    };

    /// Every target.
    pub const ALL: [Self; 3] = [Self::GENERIC, Self::X86_64_V3, Self::CORTEX_M4];

    /// Whether C compilers turn its loops into vector instructions.
    pub fn is_vectorised(&self) -> bool {
        self.vector_bytes >= Self::GENERIC.vector_bytes
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::GENERIC
    }
}
