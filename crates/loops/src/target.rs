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
    /// How it works out contractions.
    pub tiles: Tiles,
    /// How it does so on those of its processors that have longer vectors. The C has both kernels.
    pub wide_tiles: Option<Tiles>,
}

/// What a target's tiles for contractions are made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiles {
    /// The operations that it has besides those of C.
    pub primitives: Primitives,
    /// For sums of floats.
    pub floats: Registers,
    /// For sums of integers, each of which serves several channels.
    pub integers: Registers,
    /// For other sums of integers, in plain C.
    pub plain_integers: Registers,
    /// The most registers of sums in a tile whose rows and lanes each read their own image.
    pub depthwise_sums: i64,
    /// Whether to copy an image again for each tile, where a whole copy would be quicker.
    pub saves_memory: bool,
}

/// A set of operations, which one support file defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Primitives {
    /// None.
    Plain,
    /// Vectors of eight 32-bit numbers.
    Vectors,
    /// Vectors of sixteen, with products of bytes.
    WideVectors,
    /// Words that hold two 16-bit numbers.
    Halves,
}

/// The registers that hold a tile's sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registers {
    /// How many sums are in one.
    pub lanes: i64,
    /// How many there are, besides those for the factors.
    pub sums: i64,
    /// How many must be added to in turn, to hide the latency of an addition.
    pub in_flight: i64,
}

impl Target {
    /// Portable C99, tuned for SSE2 and NEON.
    pub const GENERIC: Self = Self {
        name: "generic",
        vector_bytes: 16,
        accumulators: 8,
        tile_rows: 2,
        cache_bytes: Some(256 << 10),
        tiles: Tiles {
            primitives: Primitives::Plain,
            floats: Registers { lanes: 4, sums: 12, in_flight: 8 },
            integers: Registers { lanes: 1, sums: 6, in_flight: 1 },
            plain_integers: Registers { lanes: 8, sums: 4, in_flight: 1 },
            depthwise_sums: 4,
            saves_memory: true,
        },
        wide_tiles: None,
    };
    /// x86-64 with AVX2 and FMA, and perhaps AVX-512.
    pub const X86_64_V3: Self = Self {
        name: "x86-64-v3",
        vector_bytes: 32,
        accumulators: 8,
        tile_rows: 4,
        cache_bytes: Some(256 << 10),
        tiles: Tiles {
            primitives: Primitives::Vectors,
            floats: Registers { lanes: 8, sums: 12, in_flight: 8 },
            integers: Registers { lanes: 8, sums: 10, in_flight: 4 },
            plain_integers: Registers { lanes: 8, sums: 4, in_flight: 1 },
            depthwise_sums: 4,
            saves_memory: false,
        },
        wide_tiles: Some(Tiles {
            primitives: Primitives::WideVectors,
            floats: Registers { lanes: 16, sums: 24, in_flight: 8 },
            integers: Registers { lanes: 16, sums: 24, in_flight: 8 },
            plain_integers: Registers { lanes: 8, sums: 4, in_flight: 1 },
            depthwise_sums: 8,
            saves_memory: false,
        }),
    };
    /// A Cortex-M4, whose only vectors are pairs of 16-bit integers.
    pub const CORTEX_M4: Self = Self {
        name: "cortex-m4",
        vector_bytes: 4,
        accumulators: 6,
        tile_rows: 2,
        cache_bytes: None,
        tiles: Tiles {
            primitives: Primitives::Halves,
            floats: Registers { lanes: 1, sums: 16, in_flight: 2 },
            integers: Registers { lanes: 1, sums: 6, in_flight: 1 },
            plain_integers: Registers { lanes: 1, sums: 6, in_flight: 1 },
            depthwise_sums: 4,
            saves_memory: true,
        },
        wide_tiles: None,
    };

    /// Every target.
    pub const ALL: [Self; 3] = [Self::GENERIC, Self::X86_64_V3, Self::CORTEX_M4];

    /// Its processors that have longer vectors.
    pub fn wider(&self) -> Option<Self> {
        let tiles = self.wide_tiles?;
        let vector_bytes = tiles.floats.lanes * size_of::<f32>() as i64;
        Some(Self { vector_bytes, tiles, wide_tiles: None, ..*self })
    }

    /// What arrays should be aligned to: the longest vector of any of its processors.
    pub fn alignment(&self) -> i64 {
        self.wider().unwrap_or(*self).vector_bytes
    }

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
