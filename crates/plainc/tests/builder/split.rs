//! Modules that are split into several files.

use plainc::build::{Init, Linkage, ModuleBuilder};
use plainc::emit::{self, File};
use plainc::{Context, Options, Type, ir, lowering};

use crate::print;
use crate::project::Project;

const FUNCTIONS: usize = 200;

/// The files of a module whose `entry` passes a number down a chain of private functions, each of
/// which adds a private global to it.
fn chain(entry: &str, step: i64) -> Vec<File> {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let step = module.global("step", Linkage::Private, Type::I32, Init::Ints(&[step]));
    let declare = |index| {
        let (name, linkage) = match index {
            0 => (entry.to_owned(), Linkage::Public),
            _ => (format!("link{index}"), Linkage::Private),
        };
        module.function(&name, linkage, &[Type::I32], &[Type::I32])
    };
    let links: Vec<_> = (0..FUNCTIONS).map(declare).collect();
    module.define_each(&links, |index, f| {
        let (x, step) = (f.param(0, "x"), f.global(step));
        let step = f.load(step);
        let sum = f.add(x, step);
        let result = links.get(index + 1).map_or(sum, |&next| f.call(next, &[sum]));
        f.ret(&[result]);
    });
    let options = Options::default();
    let verified = ir::verify(&ctx, module.finish().unwrap()).unwrap();
    let lowered = lowering::lower(&ctx, verified, &options.lowering()).unwrap();
    let output = emit::emit(&ctx, &lowered.module, &emit::Options { split: 4, ..options.emit() });
    output.unwrap().files(&format!("{entry}.c"))
}

#[test]
fn files_are_of_about_one_size() {
    let files = chain("a", 1);
    let names: Vec<&str> = files.iter().map(|file| &*file.name).collect();
    assert_eq!(names, ["a.c", "a_1.c", "a_2.c", "a_3.c", "a_private.h"]);
    let total: usize = files.iter().map(|file| file.text.len()).sum();
    assert!(files.iter().all(|file| 100 * file.text.len() <= 30 * total));
}

#[test]
fn private_symbols_of_two_modules_stay_apart() {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let entries =
        ["a", "b"].map(|it| module.function(it, Linkage::External, &[Type::I32], &[Type::I32]));
    let main = crate::source(module, &Options::default(), |f| {
        for entry in entries {
            let zero = f.int(Type::I32, 0);
            let result = f.call(entry, &[zero]);
            print(f, result);
        }
    });
    let files = [chain("a", 1), chain("b", 3)].concat();
    let files = files.iter().map(|file| (&*file.name, &*file.text));
    assert_eq!(Project::new(files.chain([("main.c", &*main)])).run("cc", &[]), "200 600 ");
}
