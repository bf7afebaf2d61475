//! Keys of TOSA.

keys! { from super::structured::END;
}
