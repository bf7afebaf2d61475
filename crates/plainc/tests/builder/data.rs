//! Unions, values of structs and arrays, and converted pointers.

use plainc::build::{Init, Linkage, ModuleBuilder};
use plainc::{Context, Language, Options, Type};

use crate::project::Project;
use crate::{mistakes, print, run, source};

#[test]
fn structs_and_arrays_are_values() {
    for language in [Language::C, Language::Cpp] {
        let ctx = Context::new();
        let mut module = ModuleBuilder::new(&ctx);
        let row = ctx.array([2], Type::I32);
        let bits =
            module.union("bits", &[("byte", Type::U8), ("real", Type::F32), ("word", Type::U32)]);
        let path = module.structure("path", &[("class", Type::I8), ("at", row), ("kind", bits)]);
        let c = source(module, &Options { language, ..Options::default() }, |f| {
            let [zero, one, two] = [0, 1, 2].map(|it| f.int(Type::I32, it));
            let (real, class) = (f.float(Type::F32, 2.0), f.int(Type::I8, 7));
            let (kind, at) =
                (f.struct_value(bits, &[("real", real)]), f.array_value(Type::I32, &[one, two]));
            let whole = f.struct_value(path, &[("kind", kind), ("at", at), ("class", class)]);
            let (kind, class) = (f.extract(whole, "kind"), f.extract(whole, "class"));
            let (word, held) = (f.extract(kind, "word"), f.variable("held", whole));
            let other = f.array_value(Type::I32, &[two, zero]);
            let rows = f.array_value(row, &[at, other]);
            let (grid, inner) = (f.variable("grid", rows), f.field(held, "at"));
            f.store(inner, other);
            let blank = f.zeroed("blank", bits);
            let places =
                [f.element(grid, &[one, zero]), f.element(inner, &[zero]), f.field(blank, "word")];
            let loaded = places.map(|place| f.load(place));
            [word, class].into_iter().chain(loaded).for_each(|value| print(f, value));
        });
        if language == Language::C {
            assert_eq!(plainc_testing::run(&c), "1073741824 7 2 2 0 ");
        } else if let Ok(toolchain) = plainc_testing::Toolchain::cpp() {
            let folder = tempfile::tempdir().unwrap();
            std::fs::write(folder.path().join("a.c"), &c).unwrap();
            plainc_testing::succeed(toolchain.compiler().current_dir(&folder).args(["-c", "a.c"]))
                .unwrap();
        }
    }
}

#[test]
fn a_global_points_to_itself_and_pointers_have_differences() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let link = ctx.pointer(ctx.named_struct("ring"));
    let ring = module.structure("ring", &[("next", link), ("number", Type::I32)]);
    let alone = module.global("alone", Linkage::Private, ring, Init::Zero);
    module.initialise(
        alone,
        Init::Fields(&[("number", Init::Ints(&[5])), ("next", Init::Address(alone))]),
    );
    let printed = run(module, |f| {
        let start = f.global(alone);
        let next = f.field(start, "next");
        let (next, three) = (f.load(next), f.int(Type::I32, 3));
        let (again, cells) = (f.deref(next), f.zeroed("cells", ctx.array([4], Type::F64)));
        let (number, first) = (f.field(again, "number"), f.first_element(cells));
        let (number, last) = (f.load(number), f.offset(first, three));
        let distance = f.pointer_difference(first, last);
        [number, distance].into_iter().for_each(|value| print(f, value));
    });
    assert_eq!(printed, "5 -3 ");
}

#[test]
fn memory_can_be_read_through_a_converted_pointer() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let (whole, real) = (ctx.pointer(Type::I32), ctx.pointer(Type::F32));
    let clobber = module.function("clobber", Linkage::Public, &[whole, real], &[Type::I32]);
    module.define(clobber, |f| {
        let [whole, real] = [f.param(0, "whole"), f.param(1, "real")].map(|it| f.deref(it));
        let (one, zero) = (f.int(Type::I32, 1), f.float(Type::F32, 0.0));
        f.store(whole, one);
        f.store(real, zero);
        let read = f.load(whole);
        f.ret(&[read]);
    });
    let c = source(module, &Options::default(), |f| {
        let (bytes, one) = (f.zeroed("bytes", ctx.array([8], Type::U8)), f.int(Type::I32, 1));
        let odd = f.element(bytes, &[one]);
        let odd = f.address_of(odd);
        let args = [whole, real].map(|ty| f.convert(odd, ty));
        let read = f.call(clobber, &args);
        print(f, read);
    });
    Project::new([("a.c", &*c)]).prints_everywhere("0 ");
}

#[test]
fn large_arrays_are_strings_that_keep_their_values() {
    const ROW: i64 = 1 << 13;
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let arrays = [
        (Linkage::Public, Type::I8, 2),
        (Linkage::Private, Type::I16, 2),
        (Linkage::Public, Type::I16, 32),
    ];
    let globals = arrays.map(|(linkage, element, rows)| {
        let numbers: Vec<i64> = (0..rows * ROW).map(|index| index % 7 - 6).collect();
        let ty = ctx.array([rows, ROW], ctx.const_of(element));
        module.global(&format!("{}_{rows}", ctx.show(element)), linkage, ty, Init::Ints(&numbers))
    });
    let c = source(module, &Options::default(), |f| {
        let indices = [1, ROW - 1].map(|it| f.int(Type::I32, it));
        for global in globals {
            let array = f.global(global);
            let element = f.element(array, &indices);
            let value = f.load(element);
            print(f, value);
        }
    });
    assert!(!c.contains("-6, -5"));
    Project::new([("a.c", &*c)]).prints_everywhere("-3 -3 -3 ");
}

#[test]
fn misuse_of_aggregates_is_reported() {
    let found = mistakes(|f, x| {
        let either = f.module().union("either", &[("a", Type::I32), ("b", Type::I32)]);
        f.struct_value(either, &[("a", x), ("b", x)]);
        f.struct_value(either, &[("c", x)]);
        f.array_value(Type::I32, &[]);
        let once = f.module().global("once", Linkage::Private, Type::I32, Init::Ints(&[1]));
        f.module().initialise(once, Init::Ints(&[2]));
        f.ret(&[x]);
    });
    let expected = [
        "a union is given one field",
        "union 'either' has no field 'c'",
        "an array needs at least one element",
        "global 'once' already has its value",
    ];
    assert_eq!(found, expected);
}
