//! What one fixture cannot show of VM modules.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use plainc::ir::ops::{Dialect, vm};
use plainc::ir::{Body, Cursor, Item, key};
use plainc::{Context, Options, Source};

use crate::Sandbox;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").join(name)
}

/// A sandbox with a copy of the README's model.
fn with_digits() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::copy(fixture("models/digits.mlir"), sandbox.path("digits.mlir")).unwrap();
    sandbox
}

#[test]
fn every_row_of_the_table_is_executed_by_a_fixture() {
    let mut missing: BTreeSet<&str> = Dialect::Vm.ops().map(|kind| kind.name()).collect();
    for entry in fixture("vm").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let text = fs::read_to_string(&path).unwrap();
        if text.contains("\n// run-all\n") {
            executed_ops(&text).lines().for_each(|name| _ = missing.remove(name));
            // This one is dropped on reading.
            missing.retain(|&name| name != "vm.module_terminator" || !text.contains(name));
        }
    }
    assert!(missing.is_empty(), "{missing:?}");
}

/// Runs the tests of a fixture with a trace before each op. Gives a line for each op that was
/// reached, and for each item of its module.
fn executed_ops(text: &str) -> String {
    let ctx = Context::new();
    let mut module = plainc::check(&ctx, &Source::new("fixture", text)).unwrap().into_module();
    let mut items = String::new();
    module.root.walk(&mut |item| writeln!(items, "{}", item.kind).unwrap());
    let scopes = module.root.items_mut().unwrap().iter_mut();
    let functions = scopes.flat_map(|scope| scope.items_mut().unwrap());
    functions.filter_map(Item::body_mut).for_each(|body| trace_each_op(&ctx, body));

    let sandbox = Sandbox::new();
    let options = Options::default();
    let translation = plainc::translate_module(&ctx, module, &options).unwrap();
    let interface = &translation.lowered().vm_modules[0];
    let prefix = &interface.prefix;
    let link: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("// link:")).collect();
    let mut host = format!(
        "{}\n#include \"out.c\"\n#include <stdio.h>\n\
         static void trace(void *u, const char *text, size_t n, const pc_ref *v, size_t c) {{\n\
           if (n > 3 && !memcmp(text, \"vm.\", 3)) puts(text);\n}}\n\
         int main(void) {{\n{prefix}_options options = {{0}};\n{prefix}_state *state;\n\
         options.host.trace = trace;\n",
        link.join("\n")
    );
    if !link.is_empty() {
        host += "plainc_run_imports(&options.imports);\n";
    }
    writeln!(host, "if ({prefix}_create(&options, &state)) return 1;").unwrap();
    for export in interface.exports.iter().filter(|it| it.params.len() + it.results.len() == 0) {
        let not = if export.name.starts_with("fail_") { "!" } else { "" };
        writeln!(host, "if ({not}{}(state)) return 1;", export.function).unwrap();
    }
    sandbox.write("out.c", translation.source());
    sandbox.write("out.h", translation.header());
    sandbox.write("host.c", host + "}\n");
    items + &sandbox.succeeds("${CC:-cc} -w -DPC_STACK_LIMIT=4000000 host.c -lm -o host && ./host")
}

fn trace_each_op(ctx: &Context, body: &mut Body) {
    for block in body.blocks(Body::ROOT).to_vec() {
        let ops = std::mem::take(body.ops_mut(block));
        let mut at = Cursor::new(ctx, body, block);
        for op in ops {
            let name = ctx.string_attr(at.body.kind(op).name());
            at.op(vm::TRACE).attr(key::EVENT_NAME, name).build();
            at.keep(op);
        }
    }
}

#[test]
fn two_copies_of_a_model_link_into_one_program() {
    let sandbox = with_digits();
    sandbox.write(
        "main.c",
        r#"#include "left.h"
           #include "right.h"
           int main(void) {
             const int64_t shape[] = {1, RIGHT_CLASSIFY_INPUT0_DIM1};
             float blank[LEFT_CLASSIFY_INPUT0_COUNT] = {0}, scores[LEFT_CLASSIFY_OUTPUT0_COUNT];
             left_state *left;
             right_state *right;
             pc_ref in, out;
             if (left_create(NULL, &left) || right_create(NULL, &right)) return 1;
             if (pc_view_create(pc_heap(), blank, PC_ELEMENT_FLOAT(32), shape, 2, &in)) return 2;
             if (left_classify(left, blank, scores) || right_classify_views(right, in, &out)) return 3;
             return scores[1] != 7 || memcmp(scores, pc_view_of(out)->data, sizeof scores);
           }
        "#,
    );
    sandbox.succeeds(
        "for side in left right; do
           plainc emit digits.mlir --prefix $side -o $side.c --header $side.h || exit
         done
         ${CC:-cc} $CFLAGS main.c left.c right.c -o both && ./both",
    );
    sandbox.fails("plainc emit digits.mlir --prefix pc", 1, "cannot be the prefix");
}

#[test]
fn a_big_endian_build_stops() {
    let build = "plainc emit digits.mlir -o digits.c &&
                 ${CC:-cc} -w -U__BYTE_ORDER__ -D__BYTE_ORDER__=__ORDER_BIG_ENDIAN__ -c digits.c";
    with_digits().fails(build, 1, "needs a little-endian target");
}

#[test]
fn casts_carry_pointer_types() {
    let lowered = with_digits().succeeds("plainc print --lowered digits.mlir");
    let opaque = |name| format!("!emitc.opaque<\"{name}\">");
    for pointee in [opaque("digits_module"), opaque("digits_state"), "!c.void".into()] {
        assert!(lowered.contains(&format!("[0 : index, !emitc.ptr<{pointee}>]")), "{pointee}");
    }
    let opaque_texts =
        lowered.split("emitc.opaque<\"").skip(1).filter_map(|it| it.split('"').next());
    assert_eq!(opaque_texts.filter(|text| text.contains('*')).collect::<Vec<_>>(), [""; 0]);
}

/// So many refs live across so many blocks that some are given up on, and held to the end.
#[test]
fn refs_with_long_lives_are_released_too() {
    const REFS: usize = 150;
    const BLOCKS: usize = 400;
    let mut text = String::from(
        "vm.module @long {\nvm.export @sum\nvm.func @sum(%turns: i32) -> i64 {\n\
         %one = vm.const.i32 1\n%size = vm.const.i64 1\nvm.br ^turn(%turns : i32)\n\
         ^turn(%left: i32):\n%sum0 = vm.const.i64 0\n",
    );
    for i in 0..REFS {
        writeln!(text, "%ref{i} = vm.buffer.alloc %size, %one : !vm.buffer").unwrap();
    }
    (0..BLOCKS).for_each(|i| writeln!(text, "vm.br ^step{i}\n^step{i}:").unwrap());
    for i in 0..REFS {
        writeln!(text, "%length{i} = vm.buffer.length %ref{i} : !vm.buffer -> i64").unwrap();
        writeln!(text, "%sum{} = vm.add.i64 %sum{i}, %length{i} : i64", i + 1).unwrap();
    }
    text +=
        "%fewer = vm.sub.i32 %left, %one : i32\nvm.cond_br %fewer, ^turn(%fewer : i32), ^done\n";
    writeln!(text, "^done:\nvm.return %sum{REFS} : i64\n}}\n}}").unwrap();

    let sandbox = Sandbox::new();
    sandbox.write("long.mlir", text);
    sandbox.write(
        "main.c",
        r#"#include "long.c"
           #include <stdio.h>
           static void *take(void *live, size_t size) { return ++*(int *)live, malloc(size); }
           static void give(void *live, void *memory, size_t size) { --*(int *)live, free(memory); }
           int main(void) {
             int live = 0;
             long_options options = {{{take, give, &live}}};
             long_state *state;
             int64_t sum;
             if (long_create(&options, &state) || long_sum(state, 3, &sum)) return 1;
             printf("%d %d", (int)sum, live);
           }
        "#,
    );
    let run = "plainc emit long.mlir -o long.c && ${CC:-cc} -w main.c -o main && ./main";
    assert_eq!(sandbox.succeeds(run), format!("{REFS} 1"));
}
