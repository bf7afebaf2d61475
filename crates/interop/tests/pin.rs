//! Reading and writing pin's JSON.

use plainc_interop::pin;
use plainc_ir::types::c::{AddressSpace, Field, Qualifiers};
use plainc_ir::{Context, Type};
use pretty_assertions::assert_eq;
use serde_json::{Value, json};

fn wrap(node: Value) -> Value {
    json!({ "type": node })
}

fn short() -> Value {
    wrap(json!({"id": "9", "signed": "1", "width": "16"}))
}

fn void() -> Value {
    wrap(json!({"id": "1"}))
}

fn pointer(pointee: Value, is_const: &str) -> Value {
    wrap(json!({"id": "16", "elementType": pointee, "elemConst": is_const}))
}

fn array(size: &str, element: Value) -> Value {
    wrap(json!({"id": "18", "arraysize": size, "elementType": element}))
}

fn function(params: impl IntoIterator<Item = Value>) -> Value {
    let params = params.into_iter().enumerate().map(|(at, ty)| (format!("argType{at}"), ty));
    wrap(json!({"id": "15", "fnreturntype": void(), "fnargsType": Value::from_iter(params)}))
}

fn record(tag: &str, first: &str, second: &str) -> Value {
    let names = json!({"elemName0": first, "elemName1": second});
    wrap(json!({"id": "17", "structtype": tag, "structelemName": names}))
}

fn read(message: &impl ToString) -> Result<String, String> {
    let ctx = Context::new();
    pin::read(&ctx, &message.to_string()).map(|ty| ctx.show(ty)).map_err(|it| it.to_string())
}

#[test]
fn current_messages_are_read_and_written_back() {
    let mut twelve = vec![short(); 11];
    twelve.extend([wrap(json!({"id": "12"})), void()]);
    let lanes = wrap(json!({"id": "19", "vectorelemnum": "8", "elementType": short()}));
    for (message, expected) in [
        (wrap(json!({"id": "6", "signed": "0", "width": "64"})), "ui64"),
        (wrap(json!({"id": "7", "signed": "1", "width": "1"})), "si1"),
        (wrap(json!({"id": "0"})), "!c.undefined"),
        (wrap(json!({"id": "0", "width": "128", "signed": "0"})), "!c.undefined<128, unsigned>"),
        (pointer(pointer(short(), "1"), "0"), "!emitc.ptr<!emitc.ptr<!c.qualified<i16, const>>>"),
        (pointer(array("2", short()), "1"), "!emitc.ptr<!emitc.array<2x!c.qualified<i16, const>>>"),
        (array("0", array("5", array("7", short()))), "!c.unsized_array<!emitc.array<5x7xi16>>"),
        (lanes, "vector<8xi16>"),
        (function([void()]), "!c.function<!c.void, []>"),
        (function([short()]), "!c.function<!c.void, [i16, ...]>"),
        (function(twelve), &format!("!c.function<!c.void, [{}i1]>", "i16, ".repeat(11))),
        (wrap(json!({"id": "15", "fnreturntype": short()})), "!c.function<i16>"),
        (record("tree", "left", "a \"b\""), "!c.struct<\"tree\">"),
        (record("", "x", "y"), "!c.undefined<[\"x\", \"y\"]>"),
    ] {
        let ctx = Context::new();
        let ty = pin::read(&ctx, &message.to_string()).unwrap();
        assert_eq!(ctx.show(ty), expected);
        let written: Value = serde_json::from_str(&pin::write(&ctx, ty).unwrap()).unwrap();
        assert_eq!(written, message);
    }
}

#[test]
fn messages_are_laid_out_as_the_plugin_does_it() {
    let expected = "{\n\t\"type\" : \n\t{\n\t\t\"id\" : \"13\",\n\t\t\"width\" : \"32\"\n\t}\n}\n";
    assert_eq!(pin::write(&Context::new(), Type::F32).unwrap(), expected);
}

#[test]
fn the_early_form_keeps_const_at_every_depth() {
    let early = |outer: &str, inner: &str| {
        let pointee = wrap(json!({"id": "12", "readonly": inner}));
        read(&wrap(json!({"id": "16", "readonly": outer, "elementType": pointee})))
    };
    assert_eq!(early("1", "0").unwrap(), "!c.qualified<!emitc.ptr<i1>, const>");
    assert_eq!(early("0", "1").unwrap(), "!emitc.ptr<!c.qualified<i1, const>>");
    assert_eq!(early("0", "21845").unwrap(), "!emitc.ptr<i1>");
    assert_eq!(early("2", "0").unwrap_err(), "at type.readonly: expected '0' or '1', found '2'");
}

#[test]
fn a_message_can_name_a_struct_that_the_context_has() {
    let ctx = Context::new();
    let list = ctx.named_struct("list");
    let fields = [("head", Type::F64), ("tail", ctx.pointer(list))];
    let fields = fields.map(|(name, ty)| Field { name: name.into(), ty });
    ctx.define_struct(list, fields.into()).unwrap();
    assert_eq!(pin::read(&ctx, &pin::write_by_tag(&ctx, list).unwrap()), Ok(list));
    let error = pin::read(&ctx, &record("list", "head", "rest").to_string()).unwrap_err();
    assert_eq!(error.to_string(), "at type.structelemName: struct 'list' already has other fields");
}

#[test]
fn errors_name_the_key_path_and_the_cause() {
    let inner = |node| pointer(wrap(node), "0").to_string();
    let gap = json!({"id": "15", "fnreturntype": void(), "fnargsType": {"argType1": void()}});
    for (text, path, cause) in [
        ("[]".into(), "the top level", "expected an object or a string"),
        ("{}".into(), "the top level", "the key 'type' is missing"),
        (format!("{} x", void()), "the top level", "not valid JSON: trailing characters"),
        (r#"{"type": {"id": "1"#.into(), "type.id", "not valid JSON: EOF"),
        (r#"{"type": {"id": "1", "id": "1"}}"#.into(), "type.id", "occurs twice"),
        (inner(json!({"id": 1})), "type.elementType.type.id", "pin quotes its numbers"),
        (inner(json!({"id": "10x"})), "type.elementType.type.id", "found '10x'"),
        (inner(json!({"id": "20"})), "type.elementType.type.id", "unknown id 20"),
        (inner(json!({"id": "14"})), "type.elementType.type", "the key 'width' is missing"),
        (wrap(json!({"id": "14", "width": "32"})).to_string(), "type.width", "width 64, not 32"),
        (short().to_string().replace("\"1\"", "\"0\""), "type.signed", "id 9 is signed"),
        (wrap(json!({"id": "1", "const": "1"})).to_string(), "type.const", "no such key"),
        (wrap(gap).to_string(), "type.fnargsType", "the key 'argType0' is missing"),
        (function([void(), void()]).to_string(), "type", "cannot be void"),
        (array("4294967296", short()).to_string(), "type.arraysize", "from 0 to 4294967295"),
        (array("3", void()).to_string(), "type.elementType", "cannot hold '!c.void'"),
        (record("s", "a", "a").to_string(), "type.structelemName", "declared twice"),
    ] {
        let error = read(&text).unwrap_err();
        assert!(error.starts_with(&format!("at {path}: ")) && error.contains(cause), "{error}");
    }
}

#[test]
fn what_pin_cannot_express_is_named() {
    let ctx = Context::new();
    let to = |qualifiers| ctx.pointer(ctx.qualified(Type::U8, qualifiers));
    for (ty, lost) in [
        (ctx.const_of(Type::I32), "the 'const' on 'i32'"),
        (ctx.array([2], ctx.const_of(Type::I32)), "the 'const' on 'i32'"),
        (to(Qualifiers::VOLATILE), "the 'volatile' on 'ui8'"),
        (to(Qualifiers::in_space(AddressSpace::Global)), "the address space '__global' of 'ui8'"),
        (ctx.atomic(Type::I32), "the type '!c.atomic<i32>'"),
        (ctx.array([0], Type::I8), "the size of '!emitc.array<0xi8>'"),
        (ctx.array([1 << 32], Type::I8), "the size of '!emitc.array<4294967296xi8>'"),
        (ctx.vector(3, Type::F32), "the vector 'vector<3xf32>'"),
        (ctx.c_function(Type::VOID, [], true), "a '...' that follows no parameter"),
        (Type::INDEX, "the target-dependent width of '!emitc.size_t'"),
    ] {
        let error = pin::write(&ctx, ty).unwrap_err().to_string();
        assert!(error.ends_with(&format!("as pin JSON: {lost} would be lost")), "{error}");
    }
}

/// Functions that each take the next, which is the deepest that JSON gets for a type's depth.
fn nested_functions(count: usize) -> String {
    let open = r#"{"type":{"id":"15","fnreturntype":{"type":{"id":"1"}},"fnargsType":{"argType0":"#;
    format!("{}{}{}", open.repeat(count), short(), "}}}".repeat(count))
}

#[test]
fn nesting_works_up_to_the_limit_and_is_refused_past_it() {
    let ctx = Context::new();
    let deepest = pin::read(&ctx, &nested_functions(255)).unwrap();
    assert_eq!(pin::read(&ctx, &pin::write(&ctx, deepest).unwrap()), Ok(deepest));
    for count in [256, 200_000] {
        let error = read(&nested_functions(count)).unwrap_err();
        assert!(error.starts_with("at type.fnargsType.argType0.type."), "{error}");
        assert!(error.contains("nesting is past the limit of 256") && error.len() < 400, "{error}");
    }
    let error = pin::write(&ctx, ctx.array(vec![1; 1000], Type::I8)).unwrap_err();
    assert_eq!(error.to_string(), "type nesting is past the limit of 256");
}

#[test]
fn a_small_type_cannot_make_a_huge_message() {
    let ctx = Context::new();
    let long = ctx.named_struct(&"s".repeat(1 << 20));
    let error = pin::write(&ctx, ctx.c_function(Type::VOID, vec![long; 10_000], false));
    assert_eq!(error.unwrap_err().to_string(), "the message is past the limit of 64 MiB");
}
