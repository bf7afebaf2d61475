//! What the optimiser's page shows, and what the optimiser may trust. The random nests are in `xtask`.

use std::fs;
use std::path::Path;

use plainc::Options;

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
