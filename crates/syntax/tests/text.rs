//! Reading and printing of types, attributes, locations and the spellings of other releases.

use plainc_ir::{Context, Source, key};
use plainc_syntax::{Form, parse, parse_type, print, print_type};
use pretty_assertions::assert_eq;

/// The custom form of `text`, which must be valid and must read back from both forms.
fn printed(text: &str) -> String {
    let read = |text: &str, form| {
        let ctx = Context::new();
        let module = parse(&ctx, &Source::new("test.mlir", text)).unwrap();
        print(&ctx, &plainc_ir::verify(&ctx, module).unwrap(), form)
    };
    for form in [Form::Custom, Form::Generic] {
        assert_eq!(read(&read(text, form), form), read(text, form));
    }
    read(text, Form::Custom)
}

fn attribute(text: &str) -> Result<String, String> {
    let ctx = Context::new();
    let source = Source::new("test.mlir", format!("module attributes {{value = {text}}} {{}}"));
    let module = parse(&ctx, &source).map_err(|errors| errors[0].message.clone())?;
    Ok(ctx.show_attr(module.root.attr(key::VALUE).unwrap()))
}

#[test]
fn types_print_as_they_are_written() {
    for text in [
        "si7",
        "f8E4M3FN",
        "(i32, () -> ()) -> ((f32) -> f32)",
        "tensor<0x?x4xcomplex<f32>>",
        "tensor<*xbf16>",
        "memref<4x?xf32, strided<[?, 1], offset: ?>, 3 : i64>",
        "memref<8xi8, affine_map<(d0)[s0] -> ((d0 + s0) floordiv 2 + d0 * -1)>>",
        "tuple<>",
        "!emitc.array<2x3x!emitc.ptr<!c.qualified<ui8, const, global>>>",
        "!emitc.opaque<\"std::map<char, \\22x\\22>\">",
        "!c.function<!c.void, [i32, ...]>",
        "!vm.list<!vm.ref<!hal.buffer_view>>",
        "!definition0 = !c.struct<\"node\", [next: !emitc.ptr<!c.struct<\"node\">>]>\n!c.struct<\"node\">",
    ] {
        let ctx = Context::new();
        assert_eq!(print_type(&ctx, parse_type(&ctx, &Source::new("type", text)).unwrap()), text);
    }
}

#[test]
fn attributes_keep_their_value() {
    for (written, shown) in [
        ("0xFF : i8", "-1 : i8"),
        ("18446744073709551615 : ui64", "18446744073709551615 : ui64"),
        ("-9223372036854775808", "-9223372036854775808 : i64"),
        ("1.0e-45 : f32", "1.0e-45 : f32"),
        ("-0.0 : f16", "-0.0 : f16"),
        ("0x7FC00001 : f32", "0x7FC00001 : f32"),
        (r#""a\n\22\FF\\""#, r#""a\0A\22\FF\\""#),
        ("{b, \"a c\" = [unit, @\"x y\"]}", "{b, \"a c\" = [unit, @\"x y\"]}"),
        (
            "dense<[[1, 2], [3, -4]]> : tensor<2x2xi16>",
            "dense<[[1, 2], [3, -4]]> : tensor<2x2xi16>",
        ),
        ("dense<\"0x0100FFFF\"> : vector<2xi16>", "dense<[1, -1]> : vector<2xi16>"),
        ("dense<\"0x0000803F\"> : tensor<9xf32>", "dense<1.0> : tensor<9xf32>"),
        ("dense<\"0x05\"> : tensor<3xi1>", "dense<[true, false, true]> : tensor<3xi1>"),
        ("dense<> : tensor<0xf32>", "dense<> : tensor<0xf32>"),
        ("array<i32>", "array<i32>"),
        ("#util.composite<2xi8, [\"a\", \"b\",]>", "#util.composite<2xi8, [\"a\", \"b\"]>"),
        ("#hal.target<\"a>b\", {f = (i32) -> i32}>", "#hal.target<\"a>b\", {f = (i32) -> i32}>"),
        ("dense<(1.0, 2.0)> : tensor<complex<f32>>", "dense<(1.0, 2.0)> : tensor<complex<f32>>"),
        ("dense<vector<2xi8> : [1 : i8, -2 : i8]>", "dense<[1, -2]> : vector<2xi8>"),
        ("dense<\"0xFF\"> : tensor<3xi1>", "dense<true> : tensor<3xi1>"),
        ("dense<[0.3, -500.0]> : tensor<2xf8E5M2>", "dense<[0.3125, -512.0]> : tensor<2xf8E5M2>"),
        (
            "dense<[-1, 0x10000000000000000]> : tensor<2xi65>",
            "dense<[-1, -18446744073709551616]> : tensor<2xi65>",
        ),
        ("-0x10000000000000001 : i128", "-18446744073709551617 : i128"),
        ("1.00048828125001 : f16", "1.0009766 : f16"),
        ("sparse<[[1, 0]], 7> : tensor<2x2xi8>", "dense<[[0, 0], [7, 0]]> : tensor<2x2xi8>"),
        ("#my.set<(d0 <= 4, d0 >= 1), a//b>", "#my.set<(d0 <= 4, d0 >= 1), a//b>"),
        ("[(tuple<!my.t<1>>) -> !my.u]", "[(tuple<!my.t<1>>) -> !my.u]"),
    ] {
        assert_eq!(attribute(written).as_deref(), Ok(shown));
        assert_eq!(attribute(shown).as_deref(), Ok(shown));
    }
}

#[test]
fn bad_attributes_are_refused() {
    for (written, cause) in [
        ("256 : i8", "out of range"),
        ("-1 : ui8", "out of range"),
        ("1.5 : i32", "floating point value not valid"),
        ("dense<[1, 2, 3]> : tensor<2xi32>", "shape"),
        ("dense<[[1], 2]> : tensor<2x1xi32>", "shape"),
        ("dense<\"0x010203\"> : tensor<2xi16>", "takes 4 bytes"),
        ("dense<1> : tensor<?xi32>", "static shape"),
        ("dense_resource<gone> : tensor<2xi32>", "no data for resource 'gone'"),
        ("sparse<[[2]], [1]> : tensor<2xi32>", "within the shape"),
        ("sparse<> : tensor<99999999999xi32>", "past the limit"),
        ("#missing", "undefined attribute alias"),
        ("{a, a}", "duplicate attribute"),
        (r#""\q""#, "unknown escape"),
    ] {
        let error = attribute(written).unwrap_err();
        assert!(error.contains(cause), "{written}: {error}");
    }
}

#[test]
fn random_floats_keep_their_bits() {
    let (ctx, mut random) = (Context::new(), fastrand::Rng::with_seed(3));
    let types = [("f16", 48), ("bf16", 48), ("f32", 32), ("f64", 0)];
    for (name, unused) in types.into_iter().cycle().take(2000) {
        let read = |text: &str| {
            let source =
                Source::new("test.mlir", format!("module attributes {{value = {text}}} {{}}"));
            parse(&ctx, &source).unwrap().root.attr(key::VALUE).unwrap()
        };
        let attr = read(&format!("0x{:X} : {name}", random.u64(..) >> unused));
        assert_eq!(read(&ctx.show_attr(attr)), attr, "{}", ctx.show_attr(attr));
    }
}

#[test]
fn aliases_are_written_out_even_inside_unknown_attributes() {
    let text = "!t = i16\n#n = 3 : !t\nmodule attributes {a.b = #my.thing<#n, !t, #my.n>} {}";
    assert!(printed(text).contains("#my.thing<3 : i16, i16, #my.n>"));
}

#[test]
fn resources_travel_in_the_trailer() {
    let text = "emitc.global @g : !emitc.array<2xi16> = dense_resource<pair>
        {-# external_resources: { tool: { flag: true } },
            dialect_resources: { builtin: { pair: \"0x020000000100FEFF\" } } #-}";
    assert!(printed(text).contains("pair: \"0x020000000100FEFF\""));
}

#[test]
fn resources_that_only_text_names_are_kept() {
    let text = r#"module attributes {a.b = #a.c<dense_resource<used> : tensor<1xi8>>, a.d = "{-#"} {}
        {-# dialect_resources: { builtin: { used: "0x0100000007", unused: "0x0100000008" } } #-}
        {-# external_resources: { tool: { flag: true } } #-} // {-#"#;
    let text = printed(text);
    assert!(text.contains("used: \"0x0100000007\"") && text.contains("flag: true"), "{text}");
    assert!(!text.contains("unused"));
}

#[test]
fn no_value_has_a_type_of_an_unknown_dialect() {
    let aliases = "!q = !quant.uniform<i8:f32, 0.5>\n!t = tensor<2x!q>\n";
    assert!(printed(&format!("{aliases}module attributes {{a.b = !t}} {{}}")).contains("2x!quant"));
    for ty in ["!q", "!t"] {
        let source = Source::new("test.mlir", format!("{aliases}func.func private @f({ty})"));
        let errors = parse(&Context::new(), &source).unwrap_err();
        assert!(errors[0].message.contains("needs the dialect 'quant'"));
    }
}

#[test]
fn transform_scripts_are_skipped() {
    let text = r#"transform.sequence failures(propagate) { ^bb0(%a: !transform.any_op): }
        func.func private @f()
        "transform.named_sequence"() <{sym_name = "s"}> ({}) : () -> ()
        transform.named_sequence @t() -> !transform.any_op attributes {a.b} { my.op }
        func.func private @g()"#;
    assert_eq!(printed(text), printed("func.func private @f() func.func private @g()"));
}

#[test]
fn branch_weights_are_kept() {
    let text = "func.func @f(%c: i1) { cf.cond_br %c weights([9, 1]), ^a, ^a ^a: return }";
    assert!(printed(text).contains("cf.cond_br %c weights([9, 1]), ^a, ^a"));
}

#[test]
fn a_location_is_its_first_file_position() {
    let text = r#"#early = loc("a.py":1:2)
        func.func @f(%x: i32 loc("arg":9:9)) {
          emitc.verbatim "a" loc(#late)
          emitc.verbatim "b" loc(fused<"why">[unknown, "name"(#early), "c.py":5:6 to :9])
          return loc(callsite("b.py":7:8 at #early))
        } loc(unknown)
        #late = loc("z.py":3:4)"#;
    let expected = r#"module {
  func.func @f(%x: i32) {
    emitc.verbatim "a" loc("z.py":3:4)
    emitc.verbatim "b" loc("a.py":1:2)
    func.return loc("b.py":7:8)
  }
}
"#;
    assert_eq!(printed(text), expected);
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let text = "// caf\u{e9}\nfunc.func @f() {\n\treturn // done\n}\n// no last newline";
    assert_eq!(printed(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), printed(text));
}

#[test]
fn all_unsupported_ops_are_listed_once_each() {
    let text = r#"func.func @f(%t: tensor<4xf32>) attributes {my.flag, my.key = 1} {
          // async.comment
          %0:2 = async.execute {doc = "my.text"} ins(%t : tensor<4xf32>) {
            %1 = shape.shape_of() : tensor<4xf32>
            "gpu.barrier"() : () -> ()
            %2 = shape.shape_of() : tensor<4xf32>
            async.yield %1 : f32
          }
        }"#;
    let errors = parse(&Context::new(), &Source::new("test.mlir", text)).unwrap_err();
    let found: Vec<_> =
        errors.iter().map(|it| (it.position.as_ref().unwrap().line, &it.message[15..])).collect();
    let names = ["'async.execute'", "'shape.shape_of'", "'gpu.barrier'", "'async.yield'"];
    assert_eq!(found, [3, 4, 5, 7].into_iter().zip(names).collect::<Vec<_>>());
    assert!(errors[0].notes[0].message.contains("one thread"));
}

#[test]
fn an_excerpt_of_a_long_line_is_short_and_keeps_its_column() {
    let text = format!("module attributes {{a = \"{}\", b = ?}} {{}}", "\u{e9}".repeat(100_000));
    let shown = parse(&Context::new(), &Source::new("test.mlir", text)).unwrap_err().to_string();
    assert!(shown.contains("test.mlir:1:100032") && shown.len() < 500, "{shown}");
}

#[test]
fn reading_on_several_threads_changes_nothing() {
    let function = |n: usize| {
        let padding = "x".repeat(1000);
        format!(
            "func.func @f{n}(%a: !t) {{\n  emitc.verbatim \"{padding}\" loc(#l{})\n  return\n}}\n",
            n % 2
        )
    };
    let run = |range: std::ops::Range<usize>| range.map(function).collect::<String>();
    let (start, end) = ("!t = i8\n", "#l0 = loc(\"a\":1:1)\n#l1 = loc(\"b\":2:2)\n");
    for middle in ["", "!u = i16\n", "module {\n", "func.func @bad() { x }\n"] {
        let close = if middle.starts_with("module") { "}\n" } else { "" };
        let text =
            [start, &run(0..200), middle, &run(200..400), close, &run(400..500), end].concat();
        let read = |threads| {
            let (ctx, source) = (Context::new(), Source::new("test.mlir", text.as_str()));
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            let module = pool.install(|| parse(&ctx, &source)).map_err(|errors| errors.to_string());
            module.map(|module| print(&ctx, &module, Form::Custom))
        };
        assert!(read(4) == read(1), "{middle}");
        assert_eq!(read(4).is_err(), middle.contains("bad"));
    }
}
