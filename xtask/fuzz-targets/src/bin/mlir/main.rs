//! MLIR text through every stage: what verifies is printed and read back, lowered and emitted.
#![no_main]

mod mutate;

use plainc::ir::{self, Verified, ops};
use plainc::syntax::{self, Form};
use plainc::{Abi, Context, Diagnostics, Language, OpenClVersion, Options, Source};
use plainc::{emit, lowering};

libfuzzer_sys::fuzz_target!(
    // On one thread, an input always takes the same path.
    init: rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap(),
    |text: &str| check(text)
);

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let text = std::str::from_utf8(&data[..size]).ok();
    match text.and_then(|text| mutate::mutate(text, seed)).filter(|text| text.len() <= max_size) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
});

fn check(text: &str) {
    let ctx = &Context::new();
    let Some(module) = rendered(plainc::check(ctx, &Source::new("input", text))) else { return };
    for form in [Form::Custom, Form::Generic] {
        reads_back(ctx, &module, form);
    }
    for options in choices(&module) {
        let lowered = lowering::lower(ctx, module.clone(), &options.lowering());
        if let Some(lowered) = rendered(lowered) {
            reads_back(ctx, &lowered.module, Form::Custom);
            let output = rendered(emit::emit(ctx, &lowered.module, &options.emit()));
            std::hint::black_box(output.map(|output| (output.source(), output.header())));
        }
    }
}

/// Showing an error must not fail either.
fn rendered<T>(result: Result<T, Diagnostics>) -> Option<T> {
    result.map_err(|errors| assert!(!errors.to_string().is_empty())).ok()
}

fn reads_back(ctx: &Context, module: &Verified, form: Form) {
    let text = syntax::print(ctx, module, form);
    let fresh = &Context::new();
    let again = plainc::check(fresh, &Source::new("printed", &text));
    let again = again.unwrap_or_else(|errors| panic!("what was printed is refused:\n{errors}"));
    let again = syntax::print(fresh, &again, form);
    let change = text.lines().zip(again.lines()).find(|(first, second)| first != second);
    assert!(again == text, "what was printed changes when it is read back: {change:#?}");
}

/// The options that take different paths for `module`.
fn choices(module: &ir::Module) -> [Options; 3] {
    let mut has_vm_module = false;
    module.root.walk(&mut |item| has_vm_module |= item.kind == ops::vm::MODULE);
    let [plain, mut second, mut third] = <[Options; 3]>::default();
    if has_vm_module {
        second.abi = Abi::Iree;
        third.no_malloc = true;
    } else {
        second.language = Language::Cpp;
        third.language = Language::OpenCl(OpenClVersion::V2_0);
    }
    second.declare_variables_at_top = true;
    third.line_directives = true;
    [plain, second, third]
}
