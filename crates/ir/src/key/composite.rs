//! Keys of `affine`, `vector`, `index` and `complex`.

keys! { from super::upstream::END;
}
