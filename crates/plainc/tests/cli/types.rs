//! `plainc type`, `plainc mangle` and `plainc demangle`.

use pretty_assertions::assert_eq;

use crate::Sandbox;

const POINTER: &str = "{\"type\": {\"id\": \"16\", \"elemConst\": \"1\",\r\n\"elementType\": {\"type\": {\"id\": \"12\"}}}}";

#[test]
fn a_type_goes_through_every_form() {
    let sandbox = Sandbox::new();
    sandbox.write("in.json", POINTER);
    let script = "plainc type in.json --from pin-json --to spir | plainc type - --from spir --to mlir \
                  | plainc type - --from mlir --to pin-json | plainc type - --from pin-json --to c";
    assert_eq!(sandbox.succeeds(script), "const bool *x;\n");
}

#[test]
fn a_byte_order_mark_and_utf_16_make_no_difference() {
    let sandbox = Sandbox::new();
    let marked = format!("\u{feff}{POINTER}");
    sandbox.write("utf8.json", &marked);
    let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    sandbox.write("utf16.json", wide);
    for file in ["utf8.json", "utf16.json"] {
        let script = format!("plainc type {file} --from pin-json --to spir");
        assert_eq!(sandbox.succeeds(&script), "const __private bool *\n");
    }
}

#[test]
fn errors_show_where_they_are() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.json", POINTER.replace("12", "77"));
    let script = "plainc type bad.json --from pin-json --to c";
    let ran = sandbox.fails(script, 1, "at type.elementType.type.id: unknown id 77");
    assert!(ran.stderr.contains("bad.json:2:"), "{ran:?}");
    sandbox.fails("plainc mangle f int '__local int'", 1, "<parameter 2>:1:12");
    sandbox.fails("plainc demangle _Z1fiQ", 1, "<symbol>:1:6");
}

#[test]
fn what_cannot_be_written_is_refused() {
    let sandbox = Sandbox::new();
    let script = "echo 'volatile __private int *' | plainc type - --from spir --to pin-json";
    sandbox.fails(script, 1, "the 'volatile' on 'i32' would be lost");
    sandbox.fails("echo '!c.undefined' | plainc type - --from mlir --to c", 1, "only a pointer");
    sandbox.fails("plainc mangle --spir 1.2 f queue_t", 1, "queue_t is not supported in SPIR 1.2");
    sandbox.fails("plainc mangle --spir 3.0 f", 2, "1.2 and 2.0");
}

#[test]
fn the_types_of_fields_are_never_dropped() {
    let sandbox = Sandbox::new();
    let point = "!c.struct<\"point\", [x: !c.undefined, y: f32]>";
    for form in ["pin-json", "spir"] {
        let convert = |ty: &str| format!("echo '{ty}' | plainc type - --from mlir --to {form}");
        for ty in [point, &format!("!emitc.ptr<!c.qualified<{point}, const>>")] {
            let lost = "the type 'f32' of field 'y' of struct 'point' would be lost";
            sandbox.fails(&convert(ty), 1, lost);
        }
        sandbox.fails(&convert("!c.struct<\"none\", []>"), 1, "the empty body of struct 'none'");
        for ty in ["!c.struct<\"point\">", &point.replace("f32", "!c.undefined")] {
            assert!(sandbox.succeeds(&convert(ty)).contains("point"));
        }
    }
}
