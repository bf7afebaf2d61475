//! SPIR's readable form: what is read is printed, read back and mangled.
#![no_main]

use plainc::Context;
use plainc::interop::spir::{self, Signature, Version};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let ctx = &Context::new();
    let Ok(signature) = Signature::parse(ctx, "f", text.split(';')) else { return };
    for &ty in &signature.params {
        let printed = spir::print(ctx, ty).expect("what was read can be printed");
        assert_eq!(spir::parse(ctx, &printed), Ok(ty), "{printed}");
    }
    let symbol = spir::mangle(ctx, &signature, Version::V2_0).expect("2.0 has every type");
    spir::demangle(ctx, &symbol).expect("our own symbol can be read");
    if let Ok(old) = spir::mangle(ctx, &signature, Version::V1_2) {
        assert_eq!(old, symbol);
    }
});
