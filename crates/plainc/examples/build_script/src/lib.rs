//! Calls a function that `build.rs` made from MLIR.

// SAFETY: in C this is `float dot4(float a[4], float b[4])`, which only reads its arrays.
unsafe extern "C" {
    /// The dot product of two vectors.
    pub safe fn dot4(a: &[f32; 4], b: &[f32; 4]) -> f32;
}

#[test]
fn the_generated_function_is_linked() {
    assert_eq!(dot4(&[1.0, 2.0, 3.0, 4.0], &[4.0, 3.0, 2.0, 1.0]), 20.0);
}
