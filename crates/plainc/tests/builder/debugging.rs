//! What gdb shows of a program. These tests do nothing on a machine without gdb.

use plainc::build::{Linkage, ModuleBuilder};
use plainc::{Context, Options, Type};

use crate::project::{Project, installed};
use crate::source;

/// The C of this program, whose lines are numbered from 1.
///
/// ```text
/// fn sum(acc, n) { for i in 0..n { acc = acc + i }
///   return acc }
/// fn twice(x) {
///   let x = x + x;
///   let unused = 7; let zero = x;
///   return x }
/// ```
fn program(options: &Options) -> String {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    module.at("a.toy", 1, 1);
    let sum = module.function("sum", Linkage::Public, &[Type::I32; 2], &[Type::I32]);
    module.define(sum, |f| {
        let (given, n, zero) = (f.param(0, "acc"), f.param(1, "n"), f.int(Type::I32, 0));
        let acc = f.variable("acc", given);
        f.for_range(zero, n, |f, i| {
            let before = f.load(acc);
            let after = f.add(before, i);
            f.store(acc, after);
        });
        f.at("a.toy", 2, 3);
        let result = f.load(acc);
        f.ret(&[result]);
    });
    module.at("a.toy", 3, 1);
    let twice = module.function("twice", Linkage::Public, &[Type::I32], &[Type::I32]);
    module.define(twice, |f| {
        let x = f.param(0, "x");
        f.at("a.toy", 4, 3);
        let doubled = f.add(x, x);
        let x = f.name(doubled, "x");
        f.at("a.toy", 5, 3);
        let seven = f.int(Type::I32, 7);
        f.name(seven, "unused");
        f.name(x, "zero");
        f.at("a.toy", 6, 3);
        f.ret(&[x]);
    });
    module.at("main.toy", 1, 1);
    source(module, options, |f| {
        let args = [100, 4].map(|it| f.int(Type::I32, it));
        let total = f.call(sum, &args);
        f.call(twice, &[total]);
    })
}

/// What gdb prints for `commands`, unless it cannot run programs here.
fn debug(options: &Options, commands: &[&str]) -> Option<String> {
    let project = Project::new([("a.c", &*program(options))]);
    project.build("cc", &["-g", "-O0"]).unwrap();
    let mut gdb = project.command(installed(&["gdb"])?);
    gdb.args(["-batch", "-nx", "program"]).args(commands.iter().flat_map(|it| ["-ex", it]));
    let output = gdb.output().unwrap();
    let is_forbidden = String::from_utf8_lossy(&output.stderr).contains("ptrace");
    (!is_forbidden).then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn a_breakpoint_on_a_first_line_stops_in_that_function() {
    let options = Options { line_directives: true, ..Options::default() };
    if let Some(shown) = debug(&options, &["break a.toy:3", "run"]) {
        assert!(shown.contains("Breakpoint 1, twice (x=106)"), "{shown}");
    }
}

#[test]
fn every_name_shows_its_present_value() {
    let options = Options { line_directives: true, optimise: false, ..Options::default() };
    let first = ["break a.toy:2", "break a.toy:6", "run", "print acc", "print n", "continue"];
    let commands = [&first[..], &["print x", "print unused", "print zero"]].concat();
    if let Some(shown) = debug(&options, &commands) {
        let printed: Vec<&str> = shown.lines().filter(|line| line.starts_with('$')).collect();
        assert_eq!(printed, ["$1 = 106", "$2 = 4", "$3 = 212", "$4 = 7", "$5 = 212"], "{shown}");
    }
}
