//! Calls each function that has static shapes, through plainc and through MLIR's own lowering.
//!
//! Both are given the file with one more function, which makes the inputs, calls the others and
//! prints every result and every memref argument.

use std::collections::HashSet;
use std::fmt::Write;
use std::fs;
use std::path::Path;

use anyhow::Result;
use plainc::ir::ops::{Layout, func, vector};
use plainc::ir::types::builtin::{Integer, MemRef, Signedness, Tensor, Vector};
use plainc::ir::{Body, Item, Name, key};
use plainc::{Context, Source, Type};

use super::output::{HEADING, same_values};
use crate::conformance::upstream::mlir;
use crate::process::Run;
use crate::tools;

/// How many elements the arguments and results of one function may have, so that it is quick.
const MOST_ELEMENTS: u64 = 1 << 17;
/// Seeded inputs can make a loop endless.
const SECONDS: u32 = 5;

const PIPELINE: &str = "--pass-pipeline=builtin.module(test-transform-dialect-erase-schedule,\
    symbol-privatize{exclude=seeded},symbol-dce,\
    func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-scf,tosa-to-arith{include-apply-rescale},\
    tosa-to-tensor,lower-vector-mask,lower-affine,\
    test-linalg-transform-patterns{test-decompose-linalg-pack test-decompose-tensor-unpack}),\
    convert-elementwise-to-linalg,\
    one-shot-bufferize{bufferize-function-boundaries allow-return-allocs-from-loops \
    copy-before-write},convert-bufferization-to-memref,scf-forall-to-for,convert-linalg-to-loops,\
    func.func(lower-vector-multi-reduction,test-vector-scan-lowering),convert-vector-to-scf,\
    expand-realloc,memref-expand,expand-strided-metadata,lower-affine,convert-scf-to-cf,\
    convert-complex-to-standard,arith-expand,convert-vector-to-llvm,convert-math-to-llvm,\
    convert-math-to-libm,convert-to-llvm,reconcile-unrealized-casts)";

/// `None` if there is nothing to call, or if MLIR gives no one answer.
pub fn compare(file: &Path) -> Result<Option<()>> {
    let Some(program) = with_caller(&tools::read(file)?) else { return Ok(None) };
    let dir = tempfile::tempdir()?;
    let [input, lowered, c, executable] =
        ["in.mlir", "llvm.mlir", "out.c", "out"].map(|it| dir.path().join(it));
    fs::write(&input, program)?;
    let reference = |level: &str, litter: &str| {
        let mut runner = tools::peer("mlir-runner-22").ok()?;
        runner.arg(&lowered).args(["-e", "seeded", "--entry-point-result=void", level]);
        runner
            .arg("--shared-libs")
            .arg(mlir::runtime_library().ok()?)
            .env("MALLOC_PERTURB_", litter);
        // Blocks from glibc's thread cache would get no litter.
        runner.env("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0");
        runner.finish_within(SECONDS).ok().filter(|it| it.status.success()).map(|it| it.stdout)
    };
    let expected =
        mlir::opt(&input, &[PIPELINE], &lowered).ok().and_then(|()| reference("-O0", "65"));
    let Some(expected) = expected else { return Ok(None) };

    tools::plainc_on("emit", &input)?.arg("--prefix=file").arg("-o").arg(&c).succeed()?;
    fs::write(&c, tools::read(&c)? + "int main(void) { file_seeded(); return 0; }\n")?;
    let mut gcc = tools::peer("gcc")?;
    gcc.args(["-O1", "-ffunction-sections", "-Wl,--gc-sections", "-o"]).args([&executable, &c]);
    gcc.arg("-lm").succeed()?;
    let outcome = std::process::Command::new(&executable)
        .succeed()
        .and_then(|it| same_values(&it, &expected));
    // A program that reads what it never wrote, or is otherwise undefined, shows it under other options.
    let is_defined =
        || reference("-O2", "190").is_some_and(|again| same_values(&again, &expected).is_ok());
    if outcome.is_err() && !is_defined() { Ok(None) } else { outcome.map(Some) }
}

/// `text` with the function `@seeded`, if that has anything to call.
fn with_caller(text: &str) -> Option<String> {
    let ctx = Context::new();
    let module = plainc::check(&ctx, &Source::new("input", text)).ok()?;
    let functions: Vec<&Item> =
        module.root.items().iter().filter(|it| it.kind == func::FUNC).collect();
    let (mut caller, excluded) =
        (Caller { ctx: &ctx, text: String::new(), count: 0 }, with_effects(&ctx, &functions));
    for function in
        functions.iter().filter(|it| it.name.is_some_and(|name| !excluded.contains(&name)))
    {
        caller.call(function);
    }
    let (before, after) = text.split_at(functions.first()?.loc.bytes()?.start);
    (caller.count > 0)
        .then(|| format!("{before}func.func @seeded() {{\n{}  return\n}}\n{after}", caller.text))
}

/// The functions that print, or that need code from outside the file.
fn with_effects(ctx: &Context, functions: &[&Item]) -> HashSet<Name> {
    let mut found = HashSet::new();
    loop {
        let has_effects = |body: &Body| {
            let mut has_effects = false;
            body.walk(Body::ROOT, &mut |op| {
                let callee = body.attr(op, key::CALLEE).and_then(|callee| ctx.as_symbol(callee));
                has_effects |=
                    body.kind(op) == vector::PRINT || callee.is_some_and(|it| found.contains(&it));
            });
            has_effects
        };
        let more: HashSet<Name> = functions
            .iter()
            .filter(|it| it.body().is_none_or(has_effects))
            .filter_map(|it| it.name)
            .collect();
        if more == found {
            return found;
        }
        found = more;
    }
}

/// Writes the body of `@seeded`.
struct Caller<'c> {
    ctx: &'c Context,
    text: String,
    /// How many values have been named.
    count: usize,
}

impl Caller<'_> {
    /// How many numbers a value of type `ty` has, if one can be made and printed.
    fn size(&self, ty: Type) -> Option<u64> {
        let ctx = self.ctx;
        let element = ctx.shape(ty).map_or(ty, |(_, element)| element);
        let is_signless = |it: &Integer| it.signedness == Signedness::Signless && it.width <= 64;
        let is_number = element == Type::INDEX
            || element.float_value(0).is_some()
            || ctx.get(element).is_some_and(is_signless);
        let is_plain = ctx.get::<MemRef>(ty).is_none_or(|it| {
            it.space.is_none() && Layout::of(ctx, ty).is_some_and(|it| it.is_identity)
        }) && ctx.get::<Tensor>(ty).is_none_or(|it| it.encoding.is_none());
        (is_number && is_plain)
            .then(|| if element == ty { Some(1) } else { ctx.element_count(ty) })?
    }

    fn line(&mut self, line: std::fmt::Arguments) {
        _ = writeln!(self.text, "  {line}");
    }

    /// Writes an op with one result, and gives its name.
    fn value(&mut self, op: std::fmt::Arguments) -> String {
        self.count += 1;
        let name = format!("%v{}", self.count);
        self.line(format_args!("{name} = {op}"));
        name
    }

    fn index(&mut self, value: impl std::fmt::Display) -> String {
        self.value(format_args!("arith.constant {value} : index"))
    }

    fn call(&mut self, function: &Item) -> Option<()> {
        let (ctx, signature) = (self.ctx, function.signature(self.ctx)?);
        let mut types = signature.inputs.iter().chain(&signature.results);
        types
            .try_fold(0u64, |sum, &ty| sum.checked_add(self.size(ty)?))
            .filter(|&sum| sum <= MOST_ELEMENTS)?;
        let buffers = signature.inputs.iter().filter(|&&ty| ctx.is::<MemRef>(ty)).count();
        (buffers + signature.results.len() > 0).then_some(())?;

        let arguments: Vec<String> = signature.inputs.iter().map(|&ty| self.input(ty)).collect();
        self.count += 1;
        let results: Vec<String> =
            (0..signature.results.len()).map(|it| format!("%r{}_{it}", self.count)).collect();
        let (name, ty) = (function.symbol(ctx), ctx.show(ctx.intern(signature.clone())));
        let equals = if results.is_empty() { "" } else { " = " };
        self.line(format_args!(
            "{}{equals}func.call @\"{name}\"({}) : {ty}",
            results.join(", "),
            arguments.join(", ")
        ));
        let written = arguments.iter().zip(&signature.inputs).filter(|it| ctx.is::<MemRef>(*it.1));
        for (number, (value, &ty)) in
            results.iter().zip(&signature.results).chain(written).enumerate()
        {
            self.print(&format!("@{name} output {number}"), value, ty);
        }
        Some(())
    }

    /// Opens a loop for each dimension of `shape`, and gives their counters.
    fn open_loops(&mut self, shape: &[i64]) -> Vec<String> {
        let open = |size: &i64| {
            let [zero, size, one] = [0, *size, 1].map(|it| self.index(it));
            let counter = format!("%i{}", self.count);
            self.line(format_args!("scf.for {counter} = {zero} to {size} step {one} {{"));
            counter
        };
        shape.iter().map(open).collect()
    }

    /// A number of type `ty` for the element at `position`. Integers are small and positive, so that
    /// they can be divisors, counts and indices.
    fn number(&mut self, ty: Type, position: &[String]) -> String {
        const SCRAMBLER: u32 = 40_503;
        const PRIME: u32 = 65_521;
        let [scrambler, prime] = [SCRAMBLER, PRIME].map(|it| self.index(it));
        let mut state = self.index(self.count);
        for term in position.iter().chain([&scrambler]) {
            for (op, operand) in [("addi", term), ("muli", &scrambler), ("remui", &prime)] {
                state = self.value(format_args!("arith.{op} {state}, {operand} : index"));
            }
        }
        let (name, is_integer) = (self.ctx.show(ty), self.ctx.is_integer(ty));
        let choices = self.index(if ty == Type::INDEX {
            2
        } else if is_integer {
            7
        } else {
            24
        });
        let (choice, one) =
            (self.value(format_args!("arith.remui {state}, {choices} : index")), self.index(1));
        let positive = self.value(format_args!("arith.addi {choice}, {one} : index"));
        if is_integer {
            return if ty == Type::INDEX {
                positive
            } else {
                self.value(format_args!("arith.index_cast {positive} : index to {name}"))
            };
        }
        let integer = self.value(format_args!("arith.index_cast {positive} : index to i32"));
        let mut float = self.value(format_args!("arith.sitofp {integer} : i32 to {name}"));
        for (op, operand) in [("subf", "8.5"), ("divf", "16.0")] {
            let operand = self.value(format_args!("arith.constant {operand} : {name}"));
            float = self.value(format_args!("arith.{op} {float}, {operand} : {name}"));
        }
        float
    }

    fn input(&mut self, ty: Type) -> String {
        let ctx = self.ctx;
        let Some((shape, element)) = ctx.shape(ty) else { return self.number(ty, &[]) };
        let (name, memref) = (ctx.show(ty), self.buffer_type(ty));
        let buffer = self.value(format_args!("memref.alloc() : {memref}"));
        let position = self.open_loops(shape);
        let number = self.number(element, &position);
        self.line(format_args!(
            "memref.store {number}, {buffer}[{}] : {memref}{}",
            position.join(", "),
            " }".repeat(shape.len())
        ));
        if ctx.is::<Tensor>(ty) {
            self.value(format_args!(
                "bufferization.to_tensor {buffer} restrict : {memref} to {name}"
            ))
        } else if ctx.is::<Vector>(ty) {
            let origin = vec![self.index(0); shape.len()].join(", ");
            let padding = self.number(element, &[]);
            self.value(format_args!(
                "vector.transfer_read {buffer}[{origin}], {padding} : {memref}, {name}"
            ))
        } else {
            buffer
        }
    }

    fn buffer_type(&self, ty: Type) -> String {
        let name = self.ctx.show(ty);
        format!("memref{}", name.trim_start_matches(char::is_alphabetic))
    }

    fn print(&mut self, title: &str, value: &str, ty: Type) {
        let ctx = self.ctx;
        let (shape, element) = ctx.shape(ty).unwrap_or((&[], ty));
        let (mut value, mut name, element_name) =
            (value.to_owned(), ctx.show(ty), ctx.show(element));
        self.line(format_args!("vector.print str \"{HEADING}{title} {element_name}\\n\""));
        if ctx.is::<Vector>(ty) {
            let (memref, origin) =
                (self.buffer_type(ty), vec![self.index(0); shape.len()].join(", "));
            let buffer = self.value(format_args!("memref.alloc() : {memref}"));
            self.line(format_args!(
                "vector.transfer_write {value}, {buffer}[{origin}] : {name}, {memref}"
            ));
            (value, name) = (buffer, memref);
        }
        let position = self.open_loops(shape).join(", ");
        if element != ty {
            let load = if ctx.is::<Tensor>(ty) { "tensor.extract" } else { "memref.load" };
            value = self.value(format_args!("{load} {value}[{position}] : {name}"));
        }
        self.line(format_args!(
            "vector.print {value} : {element_name}{}",
            " }".repeat(shape.len())
        ));
    }
}
