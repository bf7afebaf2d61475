//! Tail calls, overflow, attributes, and the plainness of plain code.

use plainc::build::{Attribute, Init, Linkage, ModuleBuilder};
use plainc::{Context, Options, Type};

use crate::project::Project;
use crate::{mistakes, print, run, source};

#[test]
fn tail_calls_between_unlike_functions_take_no_stack() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let down = module.function("down", Linkage::Public, &[Type::I32], &[Type::F64]);
    let across = module.function("across", Linkage::Private, &[Type::F64, Type::I32], &[Type::F64]);
    module.define(down, |f| {
        let (n, half) = (f.param(0, "n"), f.float(Type::F64, 0.5));
        f.tail_call(across, &[half, n]);
    });
    module.define(across, |f| {
        let (x, n, one) = (f.param(0, "x"), f.param(1, "n"), f.int(Type::I32, 1));
        let is_last = f.eq(n, one);
        f.if_then(is_last, |f| f.ret(&[x]));
        let (next, pointer) = (f.sub(n, one), f.function_pointer(down));
        f.tail_call_indirect(pointer, &[down], &[next]);
    });
    let c = source(module, &Options::default(), |f| {
        let deep = f.int(Type::I32, 2_000_000);
        let result = f.call(down, &[deep]);
        print(f, result);
    });
    Project::new([("a.c", &*c)]).prints_everywhere("0.5 ");
}

#[test]
fn a_tail_call_that_cannot_be_promised_is_refused() {
    let found = mistakes(|f, x| {
        let other = f.module().function("other", Linkage::External, &[Type::I32], &[Type::I32]);
        f.tail_call(other, &[x]);
    });
    assert_eq!(
        found,
        ["'other' may be defined in another file, so C cannot promise a tail call of it"]
    );
}

#[test]
fn overflow_is_reported_at_the_edges_of_each_type() {
    let types = [
        (Type::I8, 8, true),
        (Type::U8, 8, false),
        (Type::I32, 32, true),
        (Type::I64, 64, true),
        (Type::U64, 64, false),
    ];
    let ctx = Context::new();
    let (mut module, mut calls, mut expected) =
        (ModuleBuilder::new(&ctx), Vec::new(), String::new());
    for (ty, bits, is_signed) in types {
        let function = module.function(&ctx.show(ty), Linkage::Private, &[ty, ty], &[]);
        module.define(function, |f| {
            let (a, b) = (f.param(0, "a"), f.param(1, "b"));
            let outcomes = [f.add_overflow(a, b), f.sub_overflow(a, b), f.mul_overflow(a, b)];
            outcomes.into_iter().for_each(|(_, overflows)| print(f, overflows));
        });
        let least: i128 = if is_signed { -(1 << (bits - 1)) } else { 0 };
        let range = least..least + (1 << bits);
        let edges = [
            least,
            least + 1,
            least / 2,
            -i128::from(is_signed),
            0,
            2,
            range.end / 2,
            range.end - 1,
        ];
        for (a, b) in edges.iter().flat_map(|&a| edges.map(|b| (a, b))) {
            for exact in [Some(a + b), Some(a - b), a.checked_mul(b)] {
                expected += if exact.is_some_and(|it| range.contains(&it)) { "0 " } else { "1 " };
            }
            calls.push((function, ty, [a as i64, b as i64]));
        }
    }
    let printed = run(module, |f| {
        for (function, ty, args) in calls {
            let args = args.map(|it| f.int(ty, it));
            f.call(function, &args);
        }
    });
    assert_eq!(printed, expected);
}

#[test]
#[cfg(target_os = "linux")]
fn attributes_reach_the_linker() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let hook = module.function("hook", Linkage::Public, &[], &[Type::I32]);
    module.define(hook, |f| {
        let one = f.int(Type::I32, 1);
        f.ret(&[one]);
    });
    for attribute in [Attribute::Weak, Attribute::Cold, Attribute::Align(64)] {
        module.function_attribute(hook, attribute);
    }
    let stop = module.function("stop", Linkage::Private, &[], &[]);
    module.define(stop, |_| {});
    [Attribute::NoReturn, Attribute::Inline]
        .into_iter()
        .for_each(|it| module.function_attribute(stop, it));
    let [listed, own] =
        ["listed", "own"].map(|it| module.global(it, Linkage::Public, Type::I32, Init::Ints(&[3])));
    module.global_attribute(listed, Attribute::Section("entries"));
    module.global_attribute(own, Attribute::ThreadLocal);
    let first = module.global("__start_entries", Linkage::External, Type::I32, Init::Zero);
    let c = source(module, &Options::default(), |f| {
        let places = [first, own].map(|it| f.global(it));
        let values = [f.call(hook, &[]), f.load(places[0]), f.load(places[1])];
        values.into_iter().for_each(|value| print(f, value));
    });
    assert!(c.contains("__thread int32_t own"), "{c}");
    let project = Project::new([("a.c", &*c), ("b.c", "int hook(void) { return 2; }\n")]);
    assert_eq!(project.run("cc", &["-O2"]), "2 3 3 ");
}

#[test]
fn plain_code_is_plain_c() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let ints = ctx.pointer(Type::U32);
    let fill = module.function("fill", Linkage::External, &[ints], &[]);
    let function = module.function("f", Linkage::Public, &[Type::U32, Type::U32], &[Type::U32]);
    module.define(function, |f| {
        let (a, b) = (f.param(0, "a"), f.param(1, "b"));
        let [zero, three] = [0, 3].map(|it| f.int(Type::U32, it));
        let same = f.eq(a, b);
        let wide = f.convert(same, Type::U32);
        let is_set = f.ne(wide, zero);
        f.if_then(is_set, |f| f.ret(&[zero]));
        let is_less = f.lt(a, b);
        f.if_then(is_less, |f| {
            let cells = f.zeroed("cells", ctx.array([9], Type::U32));
            let first = f.first_element(cells);
            f.call(fill, &[first]);
        });
        let (shifted, third) = (f.shr(a, three), f.div(b, three));
        let sum = f.add(shifted, third);
        f.ret(&[sum]);
    });
    let c = plainc::translate_module(&ctx, module.finish().unwrap(), &Options::default()).unwrap();
    let expected = "{
  if (a == b) return 0;
  if (a < b) {
    uint32_t cells[9] = {0};
    fill(cells);
  }
  return (a >> 3) + b / 3;
}
";
    assert!(c.source().ends_with(expected), "{}", c.source());
}
