//! MLIR bytecode: it is read, verified and printed, or refused with an error that can be shown.
#![no_main]

use plainc::syntax::{self, Form};
use plainc::{Context, ir};

libfuzzer_sys::fuzz_target!(
    // On one thread, an input always takes the same path.
    init: rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap(),
    |bytes: &[u8]| check(bytes)
);

fn check(bytes: &[u8]) {
    let ctx = &Context::new();
    let source = syntax::read("input", bytes.to_vec());
    let text = match source.and_then(|source| ir::verify(ctx, syntax::parse(ctx, &source)?)) {
        Ok(module) => syntax::print(ctx, &module, Form::Custom),
        Err(errors) => errors.to_string(),
    };
    assert!(!text.is_empty());
}
