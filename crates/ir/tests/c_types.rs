//! The rules, text forms and languages of the `c` and `opencl` dialects.

use plainc_ir::OpenClVersion::{V1_2, V2_0};
use plainc_ir::types::c::{AddressSpace, Field, Qualifiers, Undefined};
use plainc_ir::types::opencl::{Access, Builtin, ImageShape};
use plainc_ir::types::{CForm, Role, TextForm};
use plainc_ir::{Context, Language, Type};

fn fields(fields: &[(&str, Type)]) -> Vec<Field> {
    fields.iter().map(|&(name, ty)| Field { name: name.into(), ty }).collect()
}

#[test]
fn each_type_is_read_back_from_its_parameters() {
    let ctx = Context::new();
    let wide = Undefined::Other { width: Some(128), signed: Some(true) };
    let callback = ctx.block_pointer(ctx.c_function(Type::VOID, [Type::I8], true));
    for (ty, text) in [
        (ctx.undefined(), "!c.undefined"),
        (ctx.intern(wide), "!c.undefined<128, signed>"),
        (ctx.intern(Undefined::Struct(vec!["a".into()])), "!c.undefined<[\"a\"]>"),
        (ctx.const_of(ctx.unsized_array(Type::I8)), "!c.unsized_array<!c.qualified<i8, const>>"),
        (callback, "!c.block<!c.function<!c.void, [i8, ...]>>"),
        (ctx.atomic(Type::F32), "!c.atomic<f32>"),
        (ctx.opencl_builtin(Builtin::Queue), "!opencl.builtin<queue_t>"),
        (ctx.opencl_pipe(Type::U8, Access::WriteOnly), "!opencl.pipe<ui8, write_only>"),
        (
            ctx.opencl_image(ImageShape::Volume, Access::ReadOnly),
            "!opencl.image<image3d, read_only>",
        ),
    ] {
        assert_eq!(ctx.show(ty), text);
        let (dialect, name) = ctx.type_name(ty).unwrap();
        let params = ctx.interface::<dyn TextForm>(ty).unwrap().params();
        assert_eq!(ctx.read_type(dialect, name, &params), Ok(ty));
    }
}

#[test]
fn types_that_c_forbids_are_refused() {
    let ctx = Context::new();
    let function = ctx.c_function(Type::VOID, [], false);
    for (ty, cause) in [
        (ctx.atomic(ctx.const_of(Type::I32)), "cannot be atomic"),
        (ctx.atomic(ctx.array([2], Type::I32)), "cannot be atomic"),
        (ctx.unsized_array(Type::VOID), "invalid array element"),
        (ctx.array([2], function), "invalid array element"),
        (ctx.array([2], ctx.unsized_array(Type::I8)), "invalid array element"),
        (ctx.c_function(ctx.unsized_array(Type::I8), [], false), "cannot return an array"),
        (ctx.block_pointer(Type::I32), "wraps a !c.function"),
        (ctx.qualified(ctx.pointer(function), Qualifiers::RESTRICT), "cannot be 'restrict'"),
        (ctx.named_struct(""), "cannot be empty"),
        (ctx.opencl_pipe(Type::I32, Access::ReadWrite), "read_only or write_only"),
        (ctx.opencl_pipe(Type::I1, Access::ReadOnly), "numbers or vectors"),
    ] {
        let error = ctx.check_type(ty).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn fields_keep_the_rules_of_c() {
    let ctx = Context::new();
    let (packet, tail) = (ctx.named_struct("packet"), ctx.unsized_array(Type::U8));
    for (given, cause) in [
        (fields(&[("a", Type::I8), ("a", Type::I8)]), "is declared twice"),
        (fields(&[("a", Type::VOID)]), "cannot have type '!c.void'"),
        (fields(&[("a", ctx.array([2], ctx.const_of(packet)))]), "holds the struct itself"),
        (fields(&[("a", tail)]), "must be last and follow another field"),
        (fields(&[("b", Type::I8), ("a", tail), ("c", Type::I8)]), "must be last"),
    ] {
        let error = ctx.define_struct(packet, given).unwrap_err().to_string();
        assert!(error.starts_with("field 'a' of struct 'packet'") && error.contains(cause));
    }
    ctx.define_struct(packet, fields(&[("next", ctx.pointer(packet)), ("data", tail)])).unwrap();
}

#[test]
fn a_language_refuses_what_it_lacks() {
    let ctx = Context::new();
    let in_space = |space| ctx.qualified(Type::I32, Qualifiers::in_space(space));
    let languages = [Language::C, Language::OpenCl(V1_2), Language::OpenCl(V2_0)];
    for (ty, expected) in [
        (in_space(AddressSpace::Private), [true, true, true]),
        (in_space(AddressSpace::Local), [false, true, true]),
        (in_space(AddressSpace::Generic), [false, false, true]),
        (ctx.atomic(Type::U64), [true, false, true]),
        (ctx.atomic(Type::I8), [true, false, false]),
        (ctx.block_pointer(ctx.c_function(Type::VOID, [], false)), [true, false, true]),
        (ctx.opencl_builtin(Builtin::Sampler), [false, true, true]),
        (ctx.opencl_builtin(Builtin::MemoryOrder), [false, false, true]),
        (ctx.opencl_image(ImageShape::Plane, Access::ReadWrite), [false, false, true]),
        (ctx.opencl_pipe(Type::I32, Access::ReadOnly), [false, false, true]),
        (ctx.named_struct("s; int y"), [false, false, false]),
        (ctx.undefined(), [false, false, false]),
    ] {
        let found = languages.map(|language| ctx.c_form(ty, language).is_ok());
        assert_eq!(found, expected, "{}", ctx.show(ty));
    }
}

#[test]
fn what_has_no_layout_is_an_incomplete_struct() {
    let ctx = Context::new();
    let sent = ctx.named_struct("sent");
    ctx.define_struct(sent, fields(&[("a", ctx.undefined())])).unwrap();
    assert_eq!(ctx.c_form(sent, Language::C), Ok(CForm::Struct("sent".into(), None)));
    let pointer = ctx.pointer(ctx.const_of(ctx.undefined()));
    let pointee = ctx.const_of(ctx.named_struct("plainc_undefined"));
    assert_eq!(ctx.c_form(pointer, Language::C), Ok(CForm::Pointer(pointee)));
}

#[test]
fn a_type_has_only_the_roles_that_opencl_allows() {
    use Role::*;
    let ctx = Context::new();
    let in_space = |ty, space| ctx.qualified(ty, Qualifiers::in_space(space));
    let shared = |ty| ctx.pointer(in_space(ty, AddressSpace::Global));
    let flags = ctx.named_struct("flags");
    ctx.define_struct(flags, fields(&[("set", ctx.array([2], Type::I1))])).unwrap();
    let all = [Parameter, KernelParameter, Result, Local, Copied, Global, Field, Pointee];
    let image = ctx.opencl_image(ImageShape::Plane, Access::ReadOnly);
    for (ty, refused) in [
        (shared(flags), &[][..]),
        (flags, &[KernelParameter]),
        (ctx.pointer(Type::I8), &[KernelParameter]),
        (shared(shared(Type::I8)), &[KernelParameter]),
        (ctx.atomic(Type::I32), &[Copied]),
        (image, &[Result, Local, Copied, Global, Field, Pointee]),
        (ctx.opencl_builtin(Builtin::Event), &[KernelParameter, Global, Field]),
        (in_space(Type::I8, AddressSpace::Local), &[Parameter, KernelParameter, Global, Field]),
        (ctx.array([4], in_space(Type::I8, AddressSpace::Local)), &[Global, Field]),
        (Type::VOID, &[Parameter, KernelParameter, Local, Copied, Global, Field]),
    ] {
        let is_refused = |&role: &Role| ctx.check_role(ty, role, Language::OpenCl(V1_2)).is_err();
        assert_eq!(all.into_iter().filter(is_refused).collect::<Vec<_>>(), refused, "{ty:?}");
    }
}

#[test]
fn only_the_generic_address_space_overlaps_others() {
    use AddressSpace::*;
    let ctx = Context::new();
    let to = |space| ctx.pointer(ctx.qualified(Type::I8, Qualifiers::in_space(space)));
    for (old, new, expected) in [
        (Global, Global, [true, true]),
        (Global, Local, [false, false]),
        (Global, Unstated, [false, true]),
        (Constant, Unstated, [false, false]),
        (Unstated, Private, [true, true]),
    ] {
        let casts = |version| ctx.check_pointer_cast(to(old), to(new), Language::OpenCl(version));
        assert_eq!([V1_2, V2_0].map(|version| casts(version).is_ok()), expected);
    }
}
