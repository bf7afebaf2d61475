//! Input past a limit is refused by name, and input at a limit fits an ordinary thread's stack.

use plainc::ir::limits::NESTING;
use plainc::{Context, Options, Source, syntax};

/// Takes `text` through every stage, and through printing, on a 2 MB stack.
fn translate(text: String) -> Result<String, String> {
    let job = move || {
        let (ctx, source) = (Context::new(), Source::new("deep.mlir", text));
        let module = plainc::check(&ctx, &source)?;
        for form in [syntax::Form::Custom, syntax::Form::Generic] {
            syntax::parse(&ctx, &Source::new("printed.mlir", syntax::print(&ctx, &module, form)))?;
        }
        plainc::translate_source(&ctx, &source, &Options::default()).map(|c| c.source())
    };
    let thread = std::thread::Builder::new().stack_size(2 << 20).spawn(job).unwrap();
    thread.join().unwrap().map_err(|errors| errors[0].message.clone())
}

fn nest(open: &str, core: &str, close: &str, depth: usize) -> String {
    [open.repeat(depth), core.into(), close.repeat(depth)].concat()
}

/// Modules that nest one kind of thing `depth` deep.
fn nested(depth: usize) -> Vec<String> {
    let function =
        |body: String| format!("func.func @f(%c: i1, %n: index) {{ {body} func.return }}");
    let call = "emitc.call_opaque \"g\"() : () -> ()\n";
    vec![
        format!("func.func private @f({})", nest("!emitc.ptr<", "i32", ">", depth)),
        format!("module attributes {{a = {}}} {{}}", nest("tuple<", "i32", ">", depth)),
        format!("module attributes {{a = {}}} {{}}", nest("[", "1", "]", depth)),
        format!("module attributes {{a = {}}} {{}}", nest("{a = ", "1", "}", depth)),
        format!(
            "module attributes {{a = affine_map<(d) -> ({})>}} {{}}",
            nest("(d + ", "d", ")", depth)
        ),
        format!("module {{}} loc({})", nest("\"a\"(", "unknown", ")", depth)),
        nest("module {", "", "}", depth),
        function(nest("emitc.if %c {", call, "}", depth)),
        function(nest("scf.if %c {", call, "}", depth)),
        function(
            (0..depth).map(|i| format!("scf.for %i{i} = %n to %n step %n {{")).collect::<String>()
                + call
                + &"}".repeat(depth),
        ),
        function(nest("\"emitc.if\"(%c) ({", call, " emitc.yield }, {}) : (i1) -> ()", depth)),
    ]
}

#[test]
fn nesting_just_within_the_limit_is_translated() {
    for text in nested(NESTING - 4) {
        let start = text[..80].to_owned();
        assert_eq!(translate(text).err(), None, "{start}");
    }
}

#[test]
fn deep_nesting_is_refused() {
    for text in nested(200_000) {
        let error = translate(text).unwrap_err();
        assert!(error.contains("nesting is past the limit of 256"), "{error}");
    }
}

#[test]
fn aliases_cannot_get_round_the_limits() {
    let chain = |first: &str, step: fn(usize, usize) -> String| {
        (1..300).fold(format!("{first}\n"), |text, n| text + &step(n, n - 1) + "\n")
    };
    for (text, limit) in [
        (
            chain("!t0 = i32", |n, m| format!("!t{n} = !emitc.ptr<!t{m}>")),
            "nesting is past the limit",
        ),
        (chain("!t0 = i32", |n, m| format!("!t{n} = tuple<!t{m}, !t{m}>")), "limit of 65536 parts"),
        (chain("#a0 = 1", |n, m| format!("#a{n} = [#a{m}]")), "nesting is past the limit"),
        (chain("#a0 = 1", |n, m| format!("#a{n} = [#a{m}, #a{m}]")), "limit of 512 MiB"),
        (
            chain(&format!("#a0 = \"{}\"", "x".repeat(1 << 20)), |n, m| {
                format!("#a{n} = #x.y<#a{m}, #a{m}>")
            }),
            "limit of 16 MiB",
        ),
    ] {
        let error = translate(text).unwrap_err();
        assert!(error.contains(limit), "{error}");
    }
}

#[test]
fn a_huge_splat_is_refused() {
    for shape in ["1000000000000", "4294967296x4294967296x4294967296"] {
        let text = format!("emitc.global @g : !emitc.array<{shape}xi8> = dense<1>");
        assert!(translate(text).unwrap_err().contains("size limit of 512 MiB"));
    }
}

#[test]
fn constants_are_limited_together() {
    let five = |line: &str| (0..5).map(|n| line.replace('N', &n.to_string())).collect::<String>();
    let vm = |items: String| format!("vm.module @m {{ {items} }}");
    let in_vm_function = |ops: String| vm(format!("vm.func @f() {{ {ops} vm.return }}"));
    let text = format!("#text = \"{}\"\n", "x".repeat(1 << 20));
    for text in [
        five("emitc.global @gN : !emitc.array<100000000xi8> = dense<1>\n"),
        five("memref.global @gN : memref<25000000xf32> = dense<N.5>\n"),
        five("func.func @fN() { %0 = arith.constant dense<0> : tensor<100000000xi8> return }\n"),
        format!("emitc.global @g : !emitc.array<9000000x{}i8> = dense<1>", "1x".repeat(100)),
        vm(five("vm.rodata @rN dense<N> : tensor<100000000xi8>\n")),
        vm(five("vm.rodata @rN #util.byte_pattern<N> : tensor<100000000xi8>\n")),
        in_vm_function(five(
            "%tN, %dN = vm.rodata.table.inline i32 {data_alignment = 67108864 : i64} \
             : !vm.buffer, !vm.buffer = [\"a\", \"N\"]\n",
        )),
        text + &"module attributes {a = #text} {}\n".repeat(300),
    ] {
        let error = translate(text).unwrap_err();
        assert!(error.contains("constants is past the limit of 256 MiB"), "{error}");
    }
    let zeros = five("memref.global @gN : memref<100000000xf32> = dense<0.0>\n");
    assert_eq!(translate(zeros).unwrap().matches("[100000000] = {0};").count(), 5);
}
