//! A language with closures, tagged unions, constants, tail calls, modules and a runtime.

mod back_end;
mod syntax;

use plainc::Options;

use crate::project::{self, Project};
use syntax::Definition::{self, Cycle, Function, Import, Main};
use syntax::Expr::{self, Allocations, Constant, Name, Nil, Number};

/// More calls than any stack has room for.
const DEEP: i64 = 500_001;

fn call<const N: usize>(name: &'static str, args: [Expr; N]) -> Expr {
    Expr::Call(name, args.into())
}

fn cons(head: Expr, tail: Expr) -> Expr {
    Expr::Cons([head, tail].into())
}

fn apply(closure: Expr, argument: Expr) -> Expr {
    Expr::Apply([closure, argument].into())
}

fn closure(name: &'static str, captured: Expr) -> Expr {
    Expr::Closure(name, captured.into())
}

fn if_n_is_zero(then: Expr, otherwise: Expr) -> Expr {
    Expr::IfZero([Name("n"), then, otherwise].into())
}

fn if_items_is_empty(then: Expr, otherwise: Expr) -> Expr {
    Expr::Match([Name("items"), then, otherwise].into())
}

fn less_one() -> Expr {
    Name("n") - Number(1)
}

fn lists() -> Vec<Definition> {
    let (head, tail) = (|| Name("head"), || Name("tail"));
    let mapped = cons(apply(Name("f"), head()), call("map", [Name("f"), tail()]));
    let taken = if_items_is_empty(Nil, cons(head(), call("take", [less_one(), tail()])));
    let summed = call("sum", [Name("total") + head(), tail()]);
    vec![
        Function("map", true, &["f", "items"], if_items_is_empty(Nil, mapped)),
        Function("take", true, &["n", "items"], if_n_is_zero(Nil, taken)),
        Function("sum", true, &["total", "items"], if_items_is_empty(Name("total"), summed)),
    ]
}

fn program() -> Vec<Definition> {
    let five = call("take", [Number(5), Constant("digits")]);
    let again = apply(closure("count", Name("total") + Number(2)), less_one());
    let bounce = if_n_is_zero(Name("total"), again);
    vec![
        Import("map", 2),
        Import("take", 2),
        Import("sum", 2),
        Cycle("digits", &[1, 2, 3]),
        Function("times", false, &["factor", "n"], Name("factor") * Name("n")),
        Function("count", false, &["total", "n"], bounce),
        Function("even", false, &["n"], if_n_is_zero(Number(1), call("odd", [less_one()]))),
        Function("odd", false, &["n"], if_n_is_zero(Number(0), call("even", [less_one()]))),
        Main(vec![
            call("sum", [Number(0), call("map", [closure("times", Number(-10)), five])]),
            Allocations,
            call("even", [Number(DEEP)]),
            call("odd", [Number(DEEP)]),
            call("count", [Number(0), Number(100)]),
            call("times", [Number(1 << 32), Number(1 << 31)]),
        ]),
    ]
}

fn project(options: &Options) -> Project {
    let [lists, program] = [lists(), program()].map(|it| back_end::compile(&it, options));
    let runtime =
        [("runtime.h", include_str!("runtime.h")), ("runtime.c", include_str!("runtime.c"))];
    Project::new(runtime.into_iter().chain([("lists.c", &*lists), ("program.c", &*program)]))
}

const PRINTED: &str = "-90 11 0 1 200 overflow\n";

#[test]
fn its_programs_run_with_every_compiler() {
    project(&Options::default()).prints_everywhere(PRINTED);
}

#[test]
fn its_programs_run_under_the_sanitizers() {
    for compiler in project::compilers().into_iter().filter(|it| project::has_sanitizers(it)) {
        assert_eq!(project(&Options::default()).run(compiler, &project::SANITIZERS), PRINTED);
    }
}

#[test]
fn its_programs_run_when_they_are_built_for_debugging() {
    let options = Options { optimise: false, line_directives: true, ..Options::default() };
    assert_eq!(project(&options).run("cc", &["-g"]), PRINTED);
}
