//! pin's JSON: an error points into the text, and what can be written is read back as itself.
#![no_main]

use plainc::Context;
use plainc::interop::pin;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let ctx = &Context::new();
    match pin::read(ctx, text) {
        Err(error) => assert!(error.offset().is_some_and(|at| text.is_char_boundary(at))),
        Ok(ty) => match pin::write(ctx, ty) {
            // Only the early form can say what the current one cannot.
            Err(error) => assert!(text.contains("readonly") || text.contains('\\'), "{error}"),
            Ok(written) => {
                let fresh = &Context::new();
                let again = pin::read(fresh, &written).expect("our own message can be read");
                assert_eq!(pin::write(fresh, again), Ok(written));
            }
        },
    }
});
