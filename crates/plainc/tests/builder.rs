//! The builder, judged by running the C that it leads to.

#[path = "support/c_program.rs"]
mod c_program;

use plainc::build::{FunctionBuilder, Init, Linkage, ModuleBuilder, Value};
use plainc::{Context, Options, Type};

/// Adds a `main` that runs `code`, and gives what the program prints.
fn run(mut module: ModuleBuilder, code: impl FnOnce(&mut FunctionBuilder)) -> String {
    let (ctx, main) =
        (module.context(), module.function("main", Linkage::Public, &[], &[Type::I32]));
    module.define(main, |f| {
        code(f);
        let zero = f.int(Type::I32, 0);
        f.ret(&[zero]);
    });
    let c = plainc::translate_module(ctx, module.finish().unwrap(), &Options::default()).unwrap();
    c_program::run(&c.source())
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
    let cases: [(Code, &str); 11] = [
        (|_, _| {}, "can reach its end without returning a value"),
        (|f, x| f.ret(&[x, x]), "expected 1 returned values, but got 2"),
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
        shown.contains("main.toy:3:9") && shown.contains(&format!("builder.rs:{line}")),
        "{shown}"
    );
}
