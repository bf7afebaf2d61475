//! The optimised and the unoptimised lowering agree bit for bit, on results, on errors, and on the
//! stores made before an error. `CC` and `CFLAGS` choose another compiler or add the sanitizers.

mod program;
mod text;

use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use plainc::Options;

/// The functions in one C file.
const BATCH: u64 = 40;

#[test]
fn random_nests_behave_as_they_do_unoptimised() {
    // `OPTIMISER_BATCHES=100` searches for longer.
    let batches = env::var("OPTIMISER_BATCHES").map_or(2, |it| it.parse().expect("a number"));
    (0..batches).for_each(|batch| compare(batch * BATCH..(batch + 1) * BATCH));
}

#[test]
fn the_page_shows_what_its_examples_become() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let page = fs::read_to_string(docs.join("optimiser.md")).unwrap();
    let squeezed = |text: &str| String::from_iter(text.split_whitespace());
    let examples: Vec<&str> = page.split("](../").skip(1).collect();
    assert!(!examples.is_empty());
    for example in examples {
        let (link, rest) = example.split_once(')').unwrap();
        let shown = rest.split("```").nth(1).and_then(|it| it.strip_prefix('c')).unwrap();
        let module = fs::read_to_string(docs.join("..").join(link)).unwrap();
        let source = plainc::translate(link, &module, &Options::default()).unwrap().source();
        assert!(squeezed(&source).contains(&squeezed(shown)), "{link} now gives:\n{source}");
    }
}

#[test]
fn only_functions_that_run_after_start_up_trust_its_globals() {
    let is_checked = |export: &str| {
        let module = format!(
            r#"vm.module @m {{
  vm.rodata private @data dense<1> : tensor<8xi8>
  vm.global.ref private mutable @table : !vm.buffer
  vm.export @__init
  vm.func @__init() {{
    %data = vm.const.ref.rodata @data : !vm.buffer
    vm.global.store.ref %data, @table : !vm.buffer
    vm.return
  }}
  vm.export @read as("{export}")
  vm.func @read() {{
    %table = vm.global.load.ref @table : !vm.buffer
    %c7 = vm.const.i64 7
    %byte = vm.buffer.load.i8.u %table[%c7] : !vm.buffer -> i32
    vm.return
  }}
}}"#
        );
        plainc::translate("m", &module, &Options::default())
            .unwrap()
            .source()
            .contains("pc_check_read")
    };
    assert!(!is_checked("later"));
    assert!(is_checked("__deinit"));
}

fn compare(seeds: Range<u64>) {
    let mut folder = tempfile::tempdir().unwrap();
    // After a failure, the files are there to be read.
    folder.disable_cleanup(true);
    let path = |name: &str| folder.path().join(name);
    let module = program::module(seeds.clone());
    fs::write(path("module.mlir"), &module).unwrap();
    fs::write(path("host.c"), include_str!("host.c")).unwrap();
    fs::write(path("functions.h"), String::from_iter(seeds.map(|it| format!("FUNCTION(f{it})\n"))))
        .unwrap();
    for (name, optimise) in [("fast", true), ("slow", false)] {
        let options = Options { prefix: Some(name.into()), optimise, ..Options::default() };
        let translation = plainc::translate("module.mlir", &module, &options).unwrap();
        let source = translation.source();
        for sign in ["_reduce_", "_map_", "PC_UNROLL", "pc_window", "pc_disjoint"] {
            assert_eq!(source.contains(sign), optimise, "{sign} in {name}.c");
        }
        fs::write(path(&format!("{name}.c")), source).unwrap();
        fs::write(path(&format!("{name}.h")), translation.header()).unwrap();
    }
    let run = |command: &mut Command| succeed(command.current_dir(folder.path()));
    run(compiler().args(["-O2", "-c", "fast.c"]));
    run(compiler().args(["-O0", "fast.o", "slow.c", "host.c", "-lm", "-o", "host"]));
    let counts = run(&mut Command::new(path("host")));
    let counts: Vec<u64> = counts.split_whitespace().map(|it| it.parse().unwrap()).collect();
    assert!(counts[0] >= 1000 && counts[1] >= 200, "too few successes or failures: {counts:?}");
    folder.close().unwrap();
}

fn compiler() -> Command {
    let host = succeed(Command::new("rustc").arg("--print=host-tuple"));
    let mut build = cc::Build::new();
    build.host(host.trim()).target(host.trim()).opt_level(0).debug(false);
    build.cargo_metadata(false).no_default_flags(true);
    // Whether a product is fused with a sum must not depend on how the C is laid out.
    build.flags(["-std=c99", "-ffp-contract=off", "-Wall", "-Wextra", "-pedantic", "-Werror"]);
    build.get_compiler().to_command()
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout.into_owned()
}
