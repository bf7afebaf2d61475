//! Modules that declare what the C library declares too.

use plainc::build::{Init, Linkage, ModuleBuilder};
use plainc::{Context, Options, Type};

use crate::project::Project;
use crate::{mistakes, print, run, source};

#[test]
fn library_functions_can_be_declared_over_types_of_the_modules_own() {
    for asserts in [false, true] {
        let ctx = Context::new();
        let mut module = ModuleBuilder::new(&ctx);
        let (file, bytes) = (ctx.pointer(ctx.named_struct("File")), ctx.pointer(Type::U8));
        let open = module.function("tmpfile", Linkage::External, &[], &[file]);
        let close = module.function("fclose", Linkage::External, &[file], &[Type::I32]);
        let allocate = module.function("malloc", Linkage::External, &[Type::SIZE_T], &[bytes]);
        let free = module.function("free", Linkage::External, &[bytes], &[]);
        module.global("release", Linkage::Public, ctx.function([bytes], []), Init::Function(free));
        let c = source(module, &Options::default(), |f| {
            let (opened, size, release) =
                (f.call(open, &[]), f.int(Type::SIZE_T, 4), f.function_pointer(free));
            let (status, memory) = (f.call(close, &[opened]), f.call(allocate, &[size]));
            f.call_indirect(release, &[memory]);
            if asserts {
                let zero = f.int(Type::I32, 0);
                let is_closed = f.eq(status, zero);
                f.assert(is_closed, "not closed");
            }
        });
        Project::new([("a.c", &*c)]).prints_everywhere("");
    }
}

#[test]
fn atomic_functions_get_their_header() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let count = module.global("count", Linkage::Private, ctx.atomic(Type::I32), Init::Zero);
    let printed = run(module, |f| {
        let (place, two) = (f.global(count), f.int(Type::I32, 2));
        let address = f.address_of(place);
        for _ in 0..2 {
            let before = f.call_c("atomic_fetch_add", &[address, two], Type::I32);
            print(f, before);
        }
    });
    assert_eq!(printed, "0 2 ");
}

#[test]
fn a_public_function_that_the_library_would_stand_in_for_is_refused() {
    let found = mistakes(|f, x| {
        let log = f.module().function("log", Linkage::Public, &[Type::F64], &[Type::F64]);
        f.module().define(log, |f| {
            let x = f.param(0, "x");
            f.ret(&[x]);
        });
        f.ret(&[x]);
    });
    assert_eq!(
        found,
        ["the standard library has 'log', which a call from another file would reach"]
    );
}

#[test]
fn a_public_function_of_another_type_than_the_librarys_is_reached() {
    let ctx = Context::new();
    let [own, user] = [Linkage::Public, Linkage::External].map(|linkage| {
        let mut module = ModuleBuilder::new(&ctx);
        module.include_system("math.h");
        let exp = module.function("exp", linkage, &[Type::I32], &[Type::I32]);
        if linkage == Linkage::External {
            return source(module, &Options::default(), |f| {
                let one = f.int(Type::I32, 1);
                let result = f.call(exp, &[one]);
                print(f, result);
            });
        }
        module.define(exp, |f| {
            let x = f.param(0, "x");
            f.ret(&[x]);
        });
        plainc::translate_module(&ctx, module.finish().unwrap(), &Options::default())
            .unwrap()
            .source()
    });
    Project::new([("own.c", &*own), ("user.c", &*user)]).prints_everywhere("1 ");
}
