//! Keys of IREE's VM.

keys! { from super::emitc::END;
}
