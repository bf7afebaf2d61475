//! Keys of `linalg`, `tensor` and `bufferization`.

keys! { from super::composite::END;
    /// On the outermost op of a layer's loops: what kind of layer it is, such as `conv2d`.
    PLAINC_LAYER = "plainc.layer",
    /// On a public function that was written over tensors: the function type that it had.
    PLAINC_TENSOR_TYPE = "plainc.tensor_type",
}
