//! Mangled names: what is read is printed, and is the same after mangling it again.
#![no_main]

use plainc::Context;
use plainc::interop::spir::{self, Version};

libfuzzer_sys::fuzz_target!(|symbol: &str| {
    let ctx = &Context::new();
    let Ok(signature) = spir::demangle(ctx, symbol) else { return };
    signature.print(ctx).expect("what was read can be printed");
    let again = spir::mangle(ctx, &signature, Version::V2_0).expect("2.0 has every type");
    assert_eq!(spir::demangle(ctx, &again), Ok(signature), "{again}");
});
