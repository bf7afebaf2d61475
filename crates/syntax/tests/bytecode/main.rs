//! Bytecode gives the module that text does, and damage gives an error.

use plainc_ir::{Context, Diagnostics};
use plainc_syntax::{Form, parse, print, read};
use pretty_assertions::assert_eq;

const SAMPLES: [&[u8]; 2] = [include_bytes!("llvm22.mlirbc"), include_bytes!("llvm24.mlirbc")];

fn printed(bytes: &[u8]) -> Result<String, Diagnostics> {
    let ctx = Context::new();
    let module = parse(&ctx, &read("sample", bytes.to_vec())?)?;
    Ok(print(&ctx, &*plainc_ir::verify(&ctx, module)?, Form::Custom))
}

/// The first sample, with `new` in place of the first `old`.
fn edited(old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = SAMPLES[0].to_vec();
    let at = memchr::memmem::find(&bytes, old).unwrap();
    bytes[at..at + new.len()].copy_from_slice(new);
    bytes
}

#[test]
fn each_release_gives_the_module_that_its_text_does() {
    let expected = printed(include_bytes!("sample.mlir")).unwrap();
    for sample in SAMPLES {
        assert_eq!(printed(sample).unwrap(), expected);
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for length in 4..SAMPLES[0].len() {
        let error = printed(&SAMPLES[0][..length]).unwrap_err().to_string();
        assert!(error.contains("damaged"), "{length}: {error}");
    }
}

#[test]
fn most_damage_is_noticed_and_none_panics() {
    let (mut random, trials) = (fastrand::Rng::with_seed(1), 500);
    let is_refused = |&trial: &usize| {
        let mut bytes = SAMPLES[trial % 2].to_vec();
        let at = random.usize(..bytes.len());
        bytes[at] ^= random.u8(1..);
        printed(&bytes).is_err_and(|errors| !errors.to_string().is_empty())
    };
    assert!((0..trials).filter(is_refused).count() > trials / 2);
}

#[test]
fn an_error_names_the_function_and_shows_the_op() {
    let error = printed(&edited(b"mulf", b"nulf")).unwrap_err().to_string();
    assert!(error.contains("= \"arith.nulf\"(") && error.contains("op 7 of @pick"), "{error}");
}

#[test]
fn what_a_later_release_writes_is_not_guessed_at() {
    for bytes in [edited(b"ML\xEFR\x0D", b"ML\xEFR\x0F"), edited(b"mulf", b"cmpf")] {
        let error = printed(&bytes).unwrap_err().to_string();
        assert!(error.contains("MLIR22") && error.contains("write text instead"), "{error}");
    }
}
