//! The builder, judged by running the C that it leads to.

mod c_library;
mod control;
mod data;
mod debugging;
mod language;
mod project;
mod split;

use plainc::build::{FunctionBuilder, Init, Linkage, ModuleBuilder, Value};
use plainc::ir::types::c::{AddressSpace, Qualifiers};
use plainc::{Context, Language, Options, Type};

/// Adds a `main` that runs `code`, and gives what the program prints.
fn run(module: ModuleBuilder, code: impl FnOnce(&mut FunctionBuilder)) -> String {
    plainc_testing::run(&source(module, &Options::default(), code))
}

/// Adds a `main` that runs `code`, and gives the C.
fn source(
    mut module: ModuleBuilder,
    options: &Options,
    code: impl FnOnce(&mut FunctionBuilder),
) -> String {
    let (ctx, main) =
        (module.context(), module.function("main", Linkage::Public, &[], &[Type::I32]));
    module.define(main, |f| {
        code(f);
        let zero = f.int(Type::I32, 0);
        f.ret(&[zero]);
    });
    plainc::translate_module(ctx, module.finish().unwrap(), options).unwrap().source()
}

fn print(f: &mut FunctionBuilder, value: Value) {
    let (format, value) = (f.string("%.12g "), f.convert(value, Type::F64));
    f.call_c("printf", &[format, value], Type::VOID);
}

/// The messages for a function `(i32) -> i32` with this code.
fn mistakes(code: impl FnOnce(&mut FunctionBuilder, Value)) -> Vec<String> {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let function = module.function("f", Linkage::Public, &[Type::I32], &[Type::I32]);
    module.define(function, |f| {
        let x = f.param(0, "x");
        code(f, x);
    });
    let translated =
        module.finish().and_then(|it| plainc::translate_module(&ctx, it, &Options::default()));
    translated.unwrap_err().iter().map(|error| error.message.clone()).collect()
}

#[test]
fn functions_that_are_built_at_once_see_the_module_and_their_own_declarations() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let shared = module.global("shared", Linkage::Private, Type::I32, Init::Ints(&[100]));
    let declare = |index| module.function(&format!("part{index}"), Linkage::Private, &[], &[]);
    let parts: Vec<_> = (0..8).map(declare).collect();
    module.define_each(&parts, |index, f| {
        let first = [index as i64];
        let own = format!("own{index}");
        let own = f.module().global(&own, Linkage::Private, Type::I32, Init::Ints(&first));
        let [shared, own] = [shared, own].map(|global| f.global(global));
        let (shared, own, text) = (f.load(shared), f.load(own), f.string("x".repeat(5000)));
        let length = f.call_c("strlen", &[text], Type::SIZE_T);
        let length = f.convert(length, Type::I32);
        let sum = f.add(shared, own);
        let sum = f.add(sum, length);
        print(f, sum);
        parts.get(index + 1).into_iter().for_each(|&next| _ = f.call(next, &[]));
    });
    let printed = run(module, |f| _ = f.call(parts[0], &[]));
    assert_eq!(printed, "5100 5101 5102 5103 5104 5105 5106 5107 ");
}

#[test]
fn mistakes_in_functions_that_are_built_at_once_come_in_order() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let [a, b] = ["a", "b"].map(|name| module.function(name, Linkage::Public, &[], &[]));
    module.define_each(&[a, b, a], |index, f| _ = f.param(index, "x"));
    let errors = module.finish().unwrap_err();
    let messages: Vec<&str> = errors.iter().map(|error| &*error.message).collect();
    let expected = [
        "function 'a' is already defined",
        "function 'a' has no parameter 0",
        "function 'b' has no parameter 1",
    ];
    assert_eq!(messages, expected);
}

#[test]
fn arithmetic_wraps_and_follows_the_sign_of_its_type() {
    type Operator = fn(&mut FunctionBuilder, Value, Value) -> Value;
    let cases: [(Type, Operator, i64, i64, &str); 12] = [
        (Type::I32, |f, a, b| f.add(a, b), i32::MAX.into(), 1, "-2147483648"),
        (Type::U16, |f, a, b| f.mul(a, b), 65535, 65535, "1"),
        (Type::SI8, |f, a, b| f.sub(a, b), -128, 1, "127"),
        (Type::I32, |f, a, b| f.div(a, b), -7, 2, "-3"),
        (Type::U32, |f, a, b| f.div(a, b), -7, 2, "2147483644"),
        (Type::PTRDIFF_T, |f, a, b| f.rem(a, b), -7, 4, "-3"),
        (Type::SIZE_T, |f, a, b| f.div(a, b), 9, 2, "4"),
        (Type::I8, |f, a, b| f.shr(a, b), -128, 7, "-1"),
        (Type::U8, |f, a, b| f.shr(a, b), 128, 7, "1"),
        (Type::I32, |f, a, b| f.shl(a, b), 3, 31, "-2147483648"),
        (Type::U32, |f, a, b| f.lt(a, b), -1, 1, "0"),
        (Type::I16, |f, a, _| f.neg(a), -32768, 0, "-32768"),
    ];
    let ctx = Context::new();
    let printed = run(ModuleBuilder::new(&ctx), |f| {
        for (ty, operator, left, right, _) in cases {
            let operands = [left, right].map(|it| f.int(ty, it));
            let [left, right] = operands.map(|it| f.variable("operand", it)).map(|it| f.load(it));
            let result = operator(f, left, right);
            print(f, result);
        }
        let x = f.float(Type::F64, 6.25);
        let root = f.math("sqrt", &[x]);
        let (rest, whole) = (f.rem(x, root), f.convert(root, Type::U8));
        print(f, rest);
        print(f, whole);
    });
    assert_eq!(printed, format!("{} 1.25 2 ", cases.map(|case| case.4).join(" ")));
}

#[test]
fn break_and_continue_pass_through_a_switch() {
    let ctx = Context::new();
    let printed = run(ModuleBuilder::new(&ctx), |f| {
        let (from, to) = (f.int(Type::I32, -1), f.int(Type::I32, 9));
        f.for_range(from, to, |f, i| {
            f.switch(i, &[-1, 1, 4], |f, case| match case {
                Some(-1) => print(f, to),
                Some(1) => f.continue_loop(),
                Some(_) => f.break_loop(),
                None => {}
            });
            print(f, i);
        });
    });
    assert_eq!(printed, "9 -1 0 2 3 ");
}

#[test]
fn blocks_take_their_arguments_all_at_once() {
    let ctx = Context::new();
    let printed = run(ModuleBuilder::new(&ctx), |f| {
        let (test, step, done) = (f.block(&[Type::I32; 2]), f.block(&[]), f.block(&[]));
        let start = [252, 105].map(|it| f.int(Type::I32, it));
        f.jump(test, &start);
        f.switch_to(test);
        let (a, b, zero) = (f.block_param(test, 0), f.block_param(test, 1), f.int(Type::I32, 0));
        let is_done = f.eq(b, zero);
        f.branch(is_done, (done, &[]), (step, &[]));
        f.switch_to(step);
        let rest = f.rem(a, b);
        f.jump(test, &[b, rest]);
        f.switch_to(done);
        print(f, a);
    });
    assert_eq!(printed, "21 ");
}

#[test]
fn globals_structs_function_pointers_and_several_results() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let grid = ctx.array([2, 2], ctx.const_of(Type::I32));
    let table = module.global("the table", Linkage::Private, grid, Init::Ints(&[1, 2, -30, 4]));
    let scale = module.global("scale", Linkage::Public, Type::F32, Init::Floats(&[0.5]));
    let abs = module.function("abs", Linkage::External, &[Type::I32], &[Type::I32]);
    let hooks = module.structure("hooks", &[("apply", ctx.function([Type::I32], [Type::I32]))]);
    let swap =
        module.function("swap", Linkage::Private, &[Type::I32, Type::F32], &[Type::F32, Type::I32]);
    module.define(swap, |f| {
        let (whole, part) = (f.param(0, "whole"), f.param(1, "part"));
        f.ret(&[part, whole]);
    });
    let printed = run(module, |f| {
        let (hooks, pointer) = (f.zeroed("hooks", hooks), f.function_pointer(abs));
        let apply = f.field(hooks, "apply");
        f.store(apply, pointer);
        let (table, indices) = (f.global(table), [1, 0].map(|it| f.int(Type::I32, it)));
        let (element, scale) = (f.element(table, &indices), f.global(scale));
        let [apply, element, scale] = [apply, element, scale].map(|it| f.load(it));
        let magnitude = f.call_indirect(apply, &[element]);
        for result in f.call_for::<2>(swap, &[magnitude, scale]) {
            print(f, result);
        }
    });
    assert_eq!(printed, "0.5 30 ");
}

#[test]
fn pointers_to_c_functions_are_made_and_called() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let text = ctx.pointer(ctx.const_of(ctx.opaque("char")));
    let printf = module.variadic_function("printf", &[text], &[Type::I32]);
    let abs = module.function("abs", Linkage::External, &[Type::I32], &[Type::I32]);
    let printed = run(module, |f| {
        let (printf, abs) = (f.function_pointer(printf), f.function_pointer(abs));
        let abs = f.convert(abs, ctx.pointer(ctx.c_function(Type::I32, [Type::I32], false)));
        let [printf, abs] = [printf, abs].map(|it| f.variable("code", it)).map(|it| f.load(it));
        let (format, negative) = (f.string("%d"), f.int(Type::I32, -7));
        let magnitude = f.call_indirect(abs, &[negative]);
        f.call_indirect(printf, &[format, magnitude]);
    });
    assert_eq!(printed, "7");
}

#[test]
fn a_function_pointer_can_be_null() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let hook = ctx.function([Type::I32], []);
    let show = module.function("show", Linkage::Private, &[Type::I32], &[Type::VOID]);
    module.define(show, |f| {
        let x = f.param(0, "x");
        print(f, x);
    });
    let notify = module.function("notify", Linkage::Private, &[hook, Type::I32], &[]);
    module.define(notify, |f| {
        let (hook, x, null) = (f.param(0, "hook"), f.param(1, "x"), f.null(hook));
        let is_set = f.ne(hook, null);
        f.if_then(is_set, |f| _ = f.call_indirect(hook, &[x]));
    });
    let printed = run(module, |f| {
        for (pointer, x) in [(f.null(hook), 1), (f.function_pointer(show), 2)] {
            let x = f.int(Type::I32, x);
            f.call(notify, &[pointer, x]);
        }
    });
    assert_eq!(printed, "2 ");
}

#[test]
fn qualifiers_change_on_the_way_to_a_block() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let fixed = ctx.const_of(Type::I32);
    let count = module.function("count", Linkage::Private, &[fixed, fixed], &[]);
    module.define(count, |f| {
        let (from, to) = (f.param(0, "from"), f.param(1, "to"));
        f.for_range(from, to, print);
        let is_less = f.lt(from, to);
        let most = f.choose(is_less, |_| to, |_| from);
        print(f, most);
    });
    let printed = run(module, |f| {
        let (one, three) = (f.int(Type::I32, 1), f.int(Type::I32, 3));
        let places = [one, three].map(|it| f.variable("number", it));
        let ([first, second], is_less) = (places.map(|it| f.address_of(it)), f.lt(one, three));
        let join = f.block(&[ctx.pointer(fixed), fixed]);
        f.branch(is_less, (join, &[first, three]), (join, &[second, one]));
        f.switch_to(join);
        let (pointer, to) = (f.block_param(join, 0), f.block_param(join, 1));
        let place = f.deref(pointer);
        let from = f.load(place);
        f.call(count, &[from, to]);
    });
    assert_eq!(printed, "1 2 3 ");
}

#[test]
fn globals_start_as_structs_strings_and_pointers() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    // The C has other names for these two.
    let double = module.function("double", Linkage::Private, &[Type::I32], &[Type::I32]);
    let numbers = ctx.array([2], Type::I32);
    let steps = module.global("the steps", Linkage::Private, numbers, Init::Ints(&[5, 6]));
    let letter = ctx.opaque("char");
    let point = module.structure("point", &[("at", ctx.array([2, 2], Type::F32)), ("tag", letter)]);
    let fields = [
        ("name", ctx.pointer(ctx.const_of(letter))),
        ("short_name", ctx.array([4], letter)),
        ("code", ctx.function([Type::I32], [Type::I32])),
        ("steps", ctx.pointer(ctx.const_of(Type::I32))),
        ("offset", Type::PTRDIFF_T),
        ("point", point),
    ];
    let entry = module.structure("entry", &fields);
    let second = [
        Init::String(b"twice \"*/"),
        Init::String(b"x2"),
        Init::Function(double),
        Init::Address(steps),
        Init::Ints(&[-3]),
        Init::List(&[Init::Floats(&[0.5, 1.0, 2.0, f64::INFINITY]), Init::Zero]),
    ];
    let rows = [Init::Zero, Init::List(&second)];
    let table = ctx.array([2], ctx.const_of(entry));
    let table = module.global("table", Linkage::Public, table, Init::List(&rows));
    module.define(double, |f| {
        let x = f.param(0, "x");
        let sum = f.add(x, x);
        f.ret(&[sum]);
    });
    let printed = run(module, |f| {
        let (table, one) = (f.global(table), f.int(Type::I32, 1));
        let row = f.element(table, &[one]);
        let [name, short_name, code, steps, offset, point] = fields.map(|it| f.field(row, it.0));
        let args = [f.string("%s %s "), f.load(name), f.first_element(short_name)];
        f.call_c("printf", &args, Type::VOID);
        let (code, steps, at) = (f.load(code), f.load(steps), f.field(point, "at"));
        let places = [f.index(steps, one), offset, f.element(at, &[one, one])];
        let [step, offset, far] = places.map(|it| f.load(it));
        for value in [f.call_indirect(code, &[step]), offset, far] {
            print(f, value);
        }
    });
    assert_eq!(printed, "twice \"*/ x2 12 -3 inf ");
}

#[test]
fn an_initialiser_follows_the_prefix() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let count = module.global("count", Linkage::Public, Type::I32, Init::Zero);
    module.global("any", Linkage::Public, ctx.pointer(Type::VOID), Init::Address(count));
    let c = source(module, &Options { prefix: Some("my".into()), ..Options::default() }, |_| {});
    assert!(c.contains("void *my_any = &my_count;"), "{c}");
}

#[test]
fn zeros_have_every_brace_and_field_that_compilers_ask_for() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let inner =
        module.structure("inner", &[("grid", ctx.array([2, 2], Type::I8)), ("n", Type::I8)]);
    let outer = module.structure("outer", &[("all", ctx.array([3], inner)), ("x", Type::F32)]);
    let c = source(module, &Options::default(), |f| {
        let code = ctx.function([], []);
        for (name, ty) in [("nest", outer), ("code", code), ("shared", ctx.atomic(Type::I32))] {
            let place = f.zeroed(name, ty);
            let address = f.address_of(place);
            f.call_c("keep", &[address], Type::VOID);
        }
    });
    for expected in ["nest = {{{{{0}}, 0}}, 0};", "(*code)(void) = 0;", "shared = 0;"] {
        assert!(c.contains(expected), "{c}");
    }
}

#[test]
fn bit_casts_system_headers_and_unreachable_code() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    module.include_system("ctype.h");
    let sign = module.function("sign", Linkage::Private, &[Type::F32], &[Type::U32]);
    module.define(sign, |f| {
        let x = f.param(0, "x");
        let (bits, zero, last) =
            (f.bit_cast(x, Type::U32), f.int(Type::U32, 0), f.int(Type::U32, 31));
        let (sign, is_set) = (f.shr(bits, last), f.ne(bits, zero));
        f.if_then(is_set, |f| f.ret(&[sign]));
        f.unreachable();
    });
    let c = source(module, &Options::default(), |f| {
        let (zero, bits) = (f.float(Type::F32, -0.0), f.int(Type::U64, 0x4004 << 48));
        let values = [f.call(sign, &[zero]), f.bit_cast(bits, Type::F64)];
        values.into_iter().for_each(|value| print(f, value));
    });
    assert!(c.contains("#include <ctype.h>"), "{c}");
    assert_eq!(plainc_testing::run(&c), "1 2.5 ");
}

#[test]
fn a_kernel_is_printed_as_one() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let floats = ctx.pointer(ctx.qualified(Type::F32, Qualifiers::in_space(AddressSpace::Global)));
    let clear = module.kernel("clear", &[floats]);
    module.define(clear, |f| {
        let (values, axis, zero) =
            (f.param(0, "values"), f.int(Type::U32, 0), f.float(Type::F32, 0.0));
        let index = f.call_c("get_global_id", &[axis], Type::SIZE_T);
        let place = f.index(values, index);
        f.store(place, zero);
    });
    let options = Options { language: Language::OpenCl(Default::default()), ..Options::default() };
    let c = plainc::translate_module(&ctx, module.finish().unwrap(), &options).unwrap().source();
    assert!(c.contains("__kernel void clear(__global float *values) {"), "{c}");
}

#[test]
fn a_string_stays_text_at_any_length() {
    let texts = ["\"*/ ???/ \\ %d caf\u{e9}\u{1}7\n".to_owned(), "long\u{e9}".repeat(2000)];
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let text_type = ctx.pointer(ctx.const_of(ctx.opaque("char")));
    let printf = module.variadic_function("printf", &[text_type], &[Type::I32]);
    let printed = run(module, |f| {
        let args = ["%s%s", &texts[0], &texts[1]].map(|text| f.string(text));
        f.call(printf, &args);
    });
    assert_eq!(printed, texts.concat());
}

#[test]
fn each_mistake_gives_one_diagnostic() {
    type Code = fn(&mut FunctionBuilder, Value);
    let cases: [(Code, &str); 19] = [
        (|_, _| {}, "can reach its end without returning a value"),
        (|f, x| f.ret(&[x, x]), "expected 1 returned values, but got 2"),
        (
            |f, x| {
                f.switch(x, &[1 << 32], |_, _| {});
                f.ret(&[x]);
            },
            "case 4294967296 is no value of 'i32'",
        ),
        (|f, x| f.switch(x, &[3, 3], |_, _| {}), "case 3 is given twice"),
        (
            |f, x| {
                let other = f.module().function("g", Linkage::Private, &[], &[]);
                f.module().define(other, |g| g.module().define(other, |_| {}));
                f.ret(&[x]);
            },
            "function 'g' is already defined",
        ),
        (
            |f, x| {
                let wide = f.bit_cast(x, Type::F64);
                f.ret(&[wide]);
            },
            "not numbers of one fixed width",
        ),
        (
            |f, x| {
                let name = f.context().array([2], Type::U8);
                f.module().global("g", Linkage::Public, name, Init::String(b"ab"));
                f.ret(&[x]);
            },
            "2 bytes and a zero cannot initialise",
        ),
        (
            |f, x| {
                let pair = f.module().structure("pair", &[("a", Type::I8), ("b", Type::I8)]);
                f.module().global("g", Linkage::Public, pair, Init::List(&[Init::Zero]));
                f.ret(&[x]);
            },
            "takes 2 values, not 1",
        ),
        (
            |f, x| {
                let (ctx, module) = (f.context(), f.module());
                let fixed = module.global("g", Linkage::Public, ctx.const_of(Type::I8), Init::Zero);
                module.global("p", Linkage::Public, ctx.pointer(Type::I8), Init::Address(fixed));
                f.ret(&[x]);
            },
            "the address of a '!c.qualified<i8, const>' cannot initialise",
        ),
        (
            |f, x| {
                let result = f.call_c("while", &[x], Type::I32);
                f.ret(&[result]);
            },
            "'while' is a keyword of C",
        ),
        (|f, _| f.break_loop(), "outside any loop"),
        (|f, x| f.while_loop(|_| x, |_| {}), "a condition must be 'i1', but is 'i32'"),
        (
            |f, x| {
                let half = f.float(Type::F32, 0.5);
                let sum = f.add(x, half);
                let twice = f.add(sum, sum);
                f.ret(&[twice]);
            },
            "they are 'i32' and 'f32'",
        ),
        (
            |f, _| {
                let null = f.null(Context::new().pointer(Type::I32));
                f.ret(&[null]);
            },
            "the type belongs to another context",
        ),
        (
            |f, x| {
                let other = f.module().function("g", Linkage::Private, &[], &[Type::I32]);
                f.module().define(other, |g| g.ret(&[x]));
                f.ret(&[x]);
            },
            "the value belongs to another function",
        ),
        (
            |f, _| {
                let other =
                    ModuleBuilder::new(f.context()).function("f", Linkage::External, &[], &[]);
                let result = f.call(other, &[]);
                f.ret(&[result]);
            },
            "the function belongs to another module",
        ),
        (
            |f, _| {
                let empty = f.block(&[]);
                f.jump(empty, &[]);
            },
            "has a block that does not end",
        ),
        (
            |f, _| {
                let nothing = f.call_c("exit(0); f", &[], Type::VOID);
                f.ret(&[nothing]);
            },
            "is not a C identifier",
        ),
        (
            |f, x| {
                let (mut inner, always) = (x, f.eq(x, x));
                f.if_then(always, |f| inner = f.add(x, x));
                f.ret(&[inner]);
            },
            "does not dominate this use",
        ),
    ];
    for (code, cause) in cases {
        let found = mistakes(code);
        assert!(found.len() == 1 && found[0].contains(cause), "{cause}: {found:?}");
    }
}

#[test]
fn a_mistake_names_the_users_source_and_the_call() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    module.at("main.toy", 3, 9);
    module.global("g", Linkage::Public, Type::F32, Init::Ints(&[1]));
    let line = line!() - 1;
    let shown = module.finish().unwrap_err().to_string();
    assert!(
        shown.contains("main.toy:3:9") && shown.contains(&format!("main.rs:{line}")),
        "{shown}"
    );
}
