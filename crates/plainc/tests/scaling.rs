//! Shapes of input that invite quadratic time.

use std::time::{Duration, Instant};

use plainc::{Context, Source};

/// Checks that 16 times the input takes far less than 256 times as long.
fn assert_linear(size: usize, make: impl Fn(usize) -> String, stage: impl Fn(&str)) {
    let best = |text: &str, tries| {
        let time = |_| {
            let start = Instant::now();
            stage(text);
            start.elapsed()
        };
        (0..tries).map(time).min().unwrap_or(Duration::ZERO)
    };
    let (small, large) = (make(size), make(16 * size));
    // Other work on the machine can slow any one run.
    let is_linear = (0..3).any(|_| best(&large, 1) < 64 * best(&small, 3));
    assert!(is_linear);
}

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn check(text: &str) {
    plainc::check(&Context::new(), &Source::new("large.mlir", text)).unwrap();
}

#[test]
fn columns_on_one_long_line() {
    let line = |count| format!("\u{e9}\n{}", "a\u{e9}\u{20ac}\u{1f600}".repeat(count));
    assert_linear(2000, line, |text| {
        let source = Source::new("long.mlir", text);
        for (index, (offset, _)) in text.char_indices().skip(2).enumerate().step_by(3) {
            let position = source.position(offset);
            assert_eq!((position.line, position.column), (2, index as u32 + 1));
        }
    });
}

#[test]
fn the_fields_of_a_wide_struct() {
    let module = |count| {
        let fields = each(count, |n| format!("f{n}: i32, "));
        let members = each(count, |n| {
            format!(
                "%m{n} = \"emitc.member_of_ptr\"(%p) {{member = \"f{n}\"}} \
                 : (!p) -> !emitc.lvalue<i32>\n"
            )
        });
        format!(
            "!p = !emitc.ptr<!c.struct<\"wide\", [{fields} last: i8]>>
             func.func @f(%p: !p) {{ {members} return }}"
        )
    };
    assert_linear(1000, module, check);
}

#[test]
fn a_deep_nest_of_loops_after_a_cycle_with_two_entries() {
    let module = |depth: usize| {
        let heads = each(depth, |n| format!("^head{n}: cf.br ^head{}\n", n + 1));
        let latches =
            each(depth, |n| format!("^latch{}: cf.cond_br %c, ^head{n}, ^latch{n}\n", n + 1));
        format!(
            "func.func @f(%c: i1) {{ cf.cond_br %c, ^a, ^b
             ^a: cf.cond_br %c, ^b, ^head0 ^b: cf.br ^a {heads} ^head{depth}: cf.br ^latch{depth}
             {latches} ^latch0: return }}"
        )
    };
    assert_linear(500, module, check);
}

#[test]
fn a_ladder_of_labels_that_run_into_each_other() {
    let module = |rungs: usize| {
        let tests = each(rungs, |n| format!("^test{n}: cf.cond_br %c, ^rung{n}, ^test{}\n", n + 1));
        let labels = each(rungs, |n| format!("^rung{n}: cf.br ^rung{}\n", n + 1));
        format!(
            "func.func @f(%c: i1) {{ cf.br ^test0 {tests} ^test{rungs}: return
             {labels} ^rung{rungs}: return }}"
        )
    };
    assert_linear(500, module, check);
}
