//! Long and deep functions and large data: they must fit an ordinary stack, and their C the limits
//! of compilers.

use std::fmt::Write;

use plainc_emit::{Options, emit};
use plainc_ir::{Context, Diagnostics, Source, verify};

const LENGTH: usize = 2000;
/// The levels of blocks, and of parentheses in an expression, that C99 promises.
const BLOCK_LIMIT: usize = 127;
const PARENTHESIS_LIMIT: usize = 63;

/// The C of `text`, made on the smallest stack that threads get by default.
fn translate(text: &str) -> Result<String, Diagnostics> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).stack_size(2 << 20).build().unwrap();
    pool.install(|| {
        let ctx = Context::new();
        let module = verify(&ctx, plainc_syntax::parse(&ctx, &Source::new("shape.mlir", text))?)?;
        Ok(emit(&ctx, &module, &Options::default())?.source())
    })
}

/// A function of `%x`, `%n` and `%go` that can call `@note`.
fn function(body: &str) -> String {
    format!(
        "func.func private @note(i32)
        func.func @f(%x: i32, %n: i32, %go: i1) -> i32 {{
          %one = emitc.literal \"1\" : i32
          {body}
        }}"
    )
}

/// `step` for each of `count` numbers, with `#` as the number and `$` as the next.
fn repeat(count: usize, step: &str) -> String {
    let numbered =
        |at: usize| step.replace('#', &at.to_string()).replace('$', &(at + 1).to_string());
    (0..count).map(numbered).collect()
}

fn depth(text: &str, open: char, close: char) -> usize {
    let depths = text.chars().scan(0, |depth, character| {
        *depth = *depth + usize::from(character == open) - usize::from(character == close);
        Some(*depth)
    });
    depths.max().unwrap()
}

#[test]
fn loops_in_a_row_are_flat() {
    let step = "^start#: cf.br ^test#(%x : i32)
        ^test#(%i#: i32): %more# = emitc.cmp lt, %i#, %n : (i32, i32) -> i1
          cf.cond_br %more#, ^body#, ^start$
        ^body#: func.call @note(%i#) : (i32) -> ()
          %next# = emitc.add %i#, %one : (i32, i32) -> i32
          cf.br ^test#(%next# : i32)\n";
    let body = format!("cf.br ^start0 {} ^start{LENGTH}: return %x : i32", repeat(LENGTH, step));
    let c = translate(&function(&body)).unwrap();
    assert_eq!((c.matches("  for (int32_t i").count(), depth(&c, '{', '}')), (LENGTH, 2));
    assert!(!c.contains("goto"));
}

#[test]
fn guards_are_flat_and_leave_their_loop_a_for() {
    let step = "^check#: func.call @note(%i) : (i32) -> ()
          %code# = emitc.literal \"#\" : i32
          cf.cond_br %go, ^check$, ^leave(%code# : i32)\n";
    let body = format!(
        "cf.br ^test(%x : i32)
        ^test(%i: i32): %more = emitc.cmp lt, %i, %n : (i32, i32) -> i1
          cf.cond_br %more, ^check0, ^leave(%one : i32)
        {}
        ^check{LENGTH}: %next = emitc.add %i, %one : (i32, i32) -> i32
          cf.br ^test(%next : i32)
        ^leave(%status: i32): func.call @note(%status) : (i32) -> ()
          return %status : i32",
        repeat(LENGTH, step)
    );
    let c = translate(&function(&body)).unwrap();
    assert!(c.contains("for (int32_t i = x; i < n; i++) {"));
    assert_eq!((c.matches("goto leave;").count(), depth(&c, '{', '}')), (LENGTH, 3));
}

#[test]
fn deep_graphs_stay_within_the_limit_on_blocks() {
    let loops = "^in#: func.call @note(%x) : (i32) -> ()
          cf.cond_br %go, ^in$, ^out#
        ^out$: func.call @note(%n) : (i32) -> ()
          cf.br ^in#\n";
    let ifs = "^in#: func.call @note(%x) : (i32) -> ()
          cf.cond_br %go, ^in$, ^out#
        ^out$: func.call @note(%n) : (i32) -> ()
          cf.br ^out#\n";
    let switches = "^in#: cf.switch %x : i32, [default: ^out#, #: ^in$]
        ^out$: func.call @note(%n) : (i32) -> ()
          cf.br ^out#\n";
    let chain = "^in#: cf.cond_br %go, ^out$, ^in$
        ^out$: %code# = emitc.literal \"#\" : i32
          func.call @note(%code#) : (i32) -> ()
          cf.br ^out0\n";
    for step in [loops, ifs, switches, chain] {
        let body = format!(
            "cf.br ^in0 {} ^in{LENGTH}: cf.br ^out{LENGTH}
            ^out0: func.call @note(%one) : (i32) -> ()
              return %x : i32",
            repeat(LENGTH, step)
        );
        let c = translate(&function(&body)).unwrap();
        // The body of a statement counts as a block of its own.
        assert!(2 * depth(&c, '{', '}') <= BLOCK_LIMIT, "{step}");
        assert!(c.matches("} else if").count() <= BLOCK_LIMIT, "{step}");
        assert!(c.matches("note(").count() > LENGTH, "{step}");
    }
}

#[test]
fn regions_can_nest_as_deep_as_the_ir_allows() {
    let depth_allowed = plainc_ir::limits::NESTING - 4;
    for opening in [
        "emitc.if %go {",
        "emitc.for %i# = %x to %n step %one : i32 {",
        "emitc.switch %x : i32 default {",
    ] {
        let (open, close) = (repeat(depth_allowed, opening), "}".repeat(depth_allowed));
        let body = format!("{open} func.call @note(%x) : (i32) -> () {close} return %x : i32");
        assert!(depth(&translate(&function(&body)).unwrap(), '{', '}') > depth_allowed);
    }
}

#[test]
fn long_chains_of_values_are_cut_into_statements() {
    let steps = repeat(LENGTH, "%v$ = emitc.sub %n, %v# : (i32, i32) -> i32\n");
    let first = "%v0 = emitc.mul %x, %x : (i32, i32) -> i32";
    let plain = format!("{first} {steps} return %v{LENGTH} : i32");
    let enclosed = format!(
        "%r = emitc.expression %x, %n : (i32, i32) -> i32 {{
          {first} {steps} emitc.yield %v{LENGTH} : i32
        }}
        return %r : i32"
    );
    for body in [plain, enclosed] {
        let c = translate(&function(&body)).unwrap();
        assert_eq!(c.matches('-').count(), LENGTH);
        assert!(
            depth(&c, '(', ')') <= PARENTHESIS_LIMIT && c.lines().all(|line| line.len() <= 100)
        );
    }
}

#[test]
fn a_long_chain_of_choices_is_cut_too() {
    let step = "%is# = emitc.cmp lt, %x, %v# : (i32, i32) -> i1
        %v$ = emitc.conditional %is#, %n, %v# : i32\n";
    let body = format!(
        "%r = emitc.expression %x, %n, %go : (i32, i32, i1) -> i32 {{
          %v0 = emitc.bitwise_xor %x, %n : (i32, i32) -> i32 {}
          %pick = emitc.conditional %go, %x, %v{LENGTH} : i32
          emitc.yield %pick : i32
        }}
        return %r : i32",
        repeat(LENGTH, step)
    );
    assert_eq!(translate(&function(&body)).unwrap().matches('?').count(), LENGTH + 1);
}

#[test]
fn what_cannot_be_cut_has_a_limit() {
    let steps = repeat(40, "%v$ = emitc.mul %v#, %v# : (i32, i32) -> i32\n");
    let body = format!(
        "%r = emitc.expression %x, %n, %go : (i32, i32, i1) -> i32 {{
          %v0 = emitc.div %x, %n : (i32, i32) -> i32 {steps}
          %pick = emitc.conditional %go, %v40, %x : i32
          emitc.yield %pick : i32
        }}
        return %r : i32"
    );
    assert!(translate(&function(&body)).unwrap_err()[0].message.contains("past the limit"));
}

#[test]
fn a_long_chain_of_structs_is_defined_from_the_inside() {
    let aliases = repeat(LENGTH, "!s$ = !c.struct<\"s$\", [inner: !s#]>\n");
    let text = format!("!s0 = !c.struct<\"s0\", [x: i8]>\n{aliases} emitc.global @g : !s{LENGTH}");
    let c = translate(&text).unwrap();
    let tags: Vec<&str> =
        c.lines().filter_map(|line| line.strip_prefix("struct s")?.strip_suffix(" {")).collect();
    assert_eq!(tags, (0..=LENGTH).map(|at| at.to_string()).collect::<Vec<_>>());
}

#[test]
fn data_is_whole_across_the_chunks_that_threads_print() {
    let values: Vec<u8> = (0..70_000u32).map(|at| (at.wrapping_mul(at) >> 3) as u8).collect();
    let hex = values.iter().fold(String::new(), |mut hex, byte| {
        write!(hex, "{byte:02X}").unwrap();
        hex
    });
    let c = translate(&format!("emitc.global @g : !emitc.array<7000x10xui8> = dense<\"0x{hex}\">"))
        .unwrap();
    let list = c.split_once('=').unwrap().1;
    let numbers = list.split(|it: char| !it.is_ascii_digit()).filter_map(|it| it.parse().ok());
    assert_eq!(numbers.collect::<Vec<u8>>(), values);
    assert_eq!([list.matches('{').count(), list.matches('}').count()], [7001, 7001]);
}

#[test]
fn locals_are_numbered_past_the_globals_of_their_name() {
    let globals = repeat(LENGTH, "emitc.global @sum_$ : i32\nemitc.global @v$ : i32\n");
    let body = "%sum = emitc.add %x, %n : (i32, i32) -> i32
        %0 = emitc.mul %sum, %sum : (i32, i32) -> i32
        %1 = emitc.sub %0, %0 : (i32, i32) -> i32
        return %1 : i32";
    let c = translate(&format!("emitc.global @sum : i32 {globals} {}", function(body))).unwrap();
    let next = LENGTH + 1;
    assert!(c.contains(&format!("  int32_t v{next} = sum_{next} * sum_{next};")), "{c}");
}
