//! Keys of `linalg`, `tensor` and `bufferization`.

keys! { from super::composite::END;
    CAST = "cast",
    DIM = "dim",
    DIMENSION = "dimension",
    FUN = "fun",
    GATHER_DIMS = "gather_dims",
    INNER_DIMS_POS = "inner_dims_pos",
    MEMOIZED_INDEXING_MAPS = "linalg.memoized_indexing_maps",
    NOFOLD = "nofold",
    OUTER_DIMS_PERM = "outer_dims_perm",
    READ_ONLY = "read_only",
    RESTRICT = "restrict",
    SCATTER_DIMS = "scatter_dims",
    STATIC_HIGH = "static_high",
    STATIC_INNER_TILES = "static_inner_tiles",
    STATIC_LOW = "static_low",
    UNIQUE = "unique",
    WRITABLE = "writable",
    /// On the outermost op of a layer's loops: what kind of layer it is, such as `conv2d`.
    PLAINC_LAYER = "plainc.layer",
    /// On an op over tensors that was made from another: the name of that op, for errors.
    PLAINC_STATED_OP = "plainc.stated_op",
    /// On a `tensor.empty`: every element is replaced before any is read.
    PLAINC_OVERWRITTEN = "plainc.overwritten",
    /// On a public function that was written over tensors: the function type that it had.
    PLAINC_TENSOR_TYPE = "plainc.tensor_type",
}
