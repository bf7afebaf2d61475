//! A quick seeded slice of the fuzzer, which needs only the system's C compiler.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::ExitStatus;

use clap::ValueEnum;
use plainc::syntax::{self, Form};
use plainc::{Context, Source};

use super::config::Config;
use super::generate::{Kind, generate};
use super::harness::{Case, WRONG_RESULT, check, text};
use super::model::Action;
use super::{edit, rules};
use crate::process::Finished;

const UNOPTIMISED: Config = Config::new("cc -O0", 1, "cc", "-O0").translated_by(library);
const OPTIMISED: Config = Config::new("cc -O2", 1, "cc", "-O2").translated_by(library);

/// Translates in this process, so that no command has to be built.
fn library(folder: &Path, options: &[&str]) -> anyhow::Result<Finished> {
    let prefix = options.iter().find_map(|option| option.strip_prefix("--prefix=")).map(Into::into);
    let options = plainc::Options { prefix, ..Default::default() };
    let text = fs::read_to_string(folder.join("in.mlir"))?;
    let translation = plainc::translate("in.mlir", &text, &options)
        .map_err(|error| anyhow::anyhow!("{error}"))?;
    fs::write(folder.join("out.c"), translation.source())?;
    Ok(Finished { status: ExitStatus::default(), stdout: String::new(), stderr: String::new() })
}

fn cases(kind: Kind, seeds: std::ops::Range<u64>) -> Vec<Case> {
    seeds.map(|seed| generate(kind, seed)).collect()
}

/// Builds most programs without optimisation, which is much quicker.
fn agrees_with_the_evaluator(kind: Kind) {
    let count = kind.batch() / 4 + 2;
    for (config, seeds) in [(&UNOPTIMISED, 0..count), (&OPTIMISED, count..count + count / 5 + 1)] {
        let (advice, cases) =
            (format!("cargo xtask fuzz --kind {kind} --count {}", seeds.end), cases(kind, seeds));
        let failures = check(&cases, config).unwrap();
        assert!(failures.is_empty(), "`{advice}` shrinks {failures:#?}");
    }
}

/// The other kinds need a C++ compiler, or one that has `_Float16`.
macro_rules! agreement_tests {
    ($($name:ident: $kind:ident,)*) => {
        $(#[test]
        fn $name() {
            agrees_with_the_evaluator(Kind::$kind);
        })*
    };
}

agreement_tests! {
    vm_programs_agree_with_the_evaluator: Vm,
    vm_nests_agree_with_the_evaluator: Nest,
    integer_ranges_agree_with_the_evaluator: Range,
    emitc_programs_agree_with_the_evaluator: Emitc,
    opaque_programs_agree_with_the_evaluator: Opaque,
    upstream_programs_agree_with_the_evaluator: Upstream,
    memref_nests_agree_with_the_evaluator: Affine,
    tensor_programs_agree_with_the_evaluator: Tensor,
    tosa_layers_agree_with_the_evaluator: Tosa,
    networks_agree_with_the_evaluator: Network,
}

/// Otherwise the batches would test less than single programs do.
#[test]
fn a_batch_gets_as_many_kernels_as_its_parts() {
    for kind in [Kind::Nest, Kind::Affine] {
        let cases = cases(kind, 0..kind.batch());
        let kernels = |cases: &[Case]| c_of(&text(cases)).matches("restrict").count();
        let (whole, apart) = (kernels(&cases), cases.chunks(10).map(kernels).sum::<usize>());
        // Equal kernels are shared.
        assert!(whole > 0 && whole * 10 >= apart * 9, "{kind}: {whole} together, {apart} apart");
    }
}

fn reprint(text: &str, form: Form) -> String {
    let ctx = Context::new();
    let module = plainc::check(&ctx, &Source::new("in.mlir", text))
        .unwrap_or_else(|error| panic!("{error}"));
    syntax::print(&ctx, &module.into_module(), form)
}

fn c_of(text: &str) -> String {
    plainc::translate("in.mlir", text, &plainc::Options::default()).unwrap().source()
}

#[test]
fn printing_and_parsing_round_trip_in_both_forms() {
    for &kind in Kind::value_variants() {
        let original = text(&cases(kind, 100..110));
        let (custom, generic) =
            (reprint(&original, Form::Custom), reprint(&original, Form::Generic));
        for printed in [&custom, &generic] {
            assert!(reprint(printed, Form::Custom) == custom, "{kind}: the custom form changed");
            assert!(reprint(printed, Form::Generic) == generic, "{kind}: the generic form changed");
        }
        assert!(c_of(&custom) == c_of(&original), "{kind}: printing changed the C");
    }
}

#[test]
fn lowered_programs_read_back_and_translate() {
    for &kind in Kind::value_variants() {
        let (ctx, source) = (Context::new(), Source::new("in.mlir", text(&cases(kind, 130..140))));
        let translation =
            plainc::translate_source(&ctx, &source, &plainc::Options::default()).unwrap();
        let lowered = syntax::print(&ctx, &translation.lowered().module, Form::Custom);
        assert!(reprint(&lowered, Form::Custom) == lowered, "{kind}: the text changed");
        assert!(c_of(&lowered).contains("p139("), "{kind}");
    }
}

#[test]
fn the_c_is_the_same_on_any_number_of_threads() {
    for &kind in Kind::value_variants() {
        let text = text(&cases(kind, 145..155));
        let on = |threads| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| c_of(&text))
        };
        assert!(on(1) == on(5), "{kind}");
    }
}

#[test]
fn the_evaluator_knows_every_scalar_op_of_the_vm() {
    use plainc::ir::ops::{Family, vm::VmFamily};
    let known: BTreeSet<&str> = rules::vm::TABLE.rules.iter().map(|rule| rule.name()).collect();
    let scalar = plainc::ir::OpKind::all()
        .filter(|op| matches!(op.family(), Family::Vm(VmFamily::Scalar(..))));
    assert_eq!(known, scalar.map(|op| op.name()).collect());
}

#[test]
fn a_wrong_result_is_laid_to_its_program() {
    let mut cases = cases(Kind::Emitc, 0..3);
    cases[1].1.lines[0].push('0');
    let failures = check(&cases, &UNOPTIMISED).unwrap();
    let found: Vec<_> = failures.iter().map(|failure| (failure.case, &*failure.symptom)).collect();
    assert_eq!(found, [(Some(1), WRONG_RESULT)]);
}

#[test]
fn shrinking_keeps_the_failure_and_little_else() {
    let notes = |case: &Case| {
        case.0.ops().iter().any(|op| matches!(op.action, Action::Note))
            && case.1.lines.iter().any(|line| !line.contains("trace=0 "))
    };
    for kind in [Kind::Vm, Kind::Emitc, Kind::Upstream] {
        let large = (0..)
            .map(|seed| generate(kind, seed))
            .find(|case| notes(case) && case.0.ops().len() > 80);
        let small = [edit::shrink(large.unwrap(), 1000, notes)];
        let text = text(&small);
        assert!(notes(&small[0]) && text.lines().count() < 25, "{text}");
        reprint(&text, Form::Custom);
    }
}
