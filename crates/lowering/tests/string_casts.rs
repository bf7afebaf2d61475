//! Pointer types that are spelled as strings become type attributes, and nothing else does.

use plainc_ir::{Context, Source};
use plainc_lowering::string_casts;
use plainc_syntax::{Form, parse, print};
use pretty_assertions::assert_eq;

fn typed(text: &str) -> Option<String> {
    let ctx = Context::new();
    let ty = string_casts::pointer_type(&ctx, text)?;
    Some(ctx.show(ty).replace("!emitc.", "").replace("!c.", ""))
}

#[test]
fn pointer_spellings_become_nested_pointers() {
    for (text, expected) in [
        ("void*", r#"ptr<opaque<"void">>"#),
        ("net_state_t**", r#"ptr<ptr<opaque<"net_state_t">>>"#),
        (" unsigned\tlong  long * ", r#"ptr<opaque<"unsigned long long">>"#),
        ("struct node *", r#"ptr<opaque<"struct node">>"#),
        ("const Item*", r#"ptr<qualified<opaque<"Item">, const>>"#),
        ("char const volatile*", r#"ptr<qualified<opaque<"char">, const, volatile>>"#),
        ("int *const*", r#"ptr<qualified<ptr<opaque<"int">>, const>>"#),
        ("float *__restrict", r#"qualified<ptr<opaque<"float">>, restrict>"#),
        ("const __global int *", r#"ptr<qualified<opaque<"__global int">, const>>"#),
        ("std::pair<int *, a::B>*", r#"ptr<opaque<"std::pair<int *, a::B>">>"#),
    ] {
        assert_eq!(typed(text).as_deref(), Some(expected), "{text}");
    }
}

#[test]
fn a_qualifier_does_not_move_across_what_may_be_a_macro() {
    assert_eq!(typed("HANDLE const *").unwrap(), r#"ptr<opaque<"HANDLE const">>"#);
}

#[test]
fn other_text_is_left_alone() {
    #[rustfmt::skip]
    let texts = [
        "", "*", "int", "*p", "a * b", "a ** b", "a * 2", "2 *", "a + b *", "a b *", "p->q *",
        "const *", "struct *", "sizeof *", "operator*", "restrict int *", "(int *)p", "\"s *\"",
        "int *&", "int *[2]", "f(*)(x)", "a > b *", "a < b *", "list<int *>", "// int *", "T::*",
    ];
    for text in texts {
        assert_eq!(typed(text), None, "{text}");
    }
    assert_eq!(typed(&format!("int{}", "*".repeat(200_000))), None);
}

#[test]
fn the_pass_reaches_every_call_and_only_its_arguments() {
    let module = |argument: &str| {
        format!(
            r#"module @outer {{ module @inner {{
                 func.func @f(%c: i1, %p: !emitc.ptr<i8>) {{
                   emitc.if %c {{
                     emitc.call_opaque "CAST"(%p) {{
                       args = [0 : index, {argument}, #emitc.opaque<"a * b">],
                       template_args = [{argument}],
                       note = [#emitc.opaque<"void*">]
                     }} : (!emitc.ptr<i8>) -> ()
                   }}
                   return
                 }}
               }} }}"#
        )
    };
    let ctx = Context::new();
    let read = |argument| parse(&ctx, &Source::new("test.mlir", module(argument))).unwrap();
    let mut found = read(r#"#emitc.opaque<"void*">"#);
    string_casts::run(&ctx, &mut found);
    let expected = read(r#"!emitc.ptr<!emitc.opaque<"void">>"#);
    assert_eq!(print(&ctx, &found, Form::Custom), print(&ctx, &expected, Form::Custom));
}
