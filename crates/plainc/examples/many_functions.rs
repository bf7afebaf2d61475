//! Builds 500,000 ops through the builder and writes their C to the file given. This is the
//! program that `cargo xtask bench` times.

use std::error::Error;
use std::fs::File;
use std::io::{BufWriter, Write};

use plainc::build::{COperator, Func, FunctionBuilder, Linkage, ModuleBuilder};
use plainc::{Context, Type};

const FUNCTIONS: usize = 2500;
const STEPS: usize = 20;

fn kernel(f: &mut FunctionBuilder, mix: Func) {
    let (data, seed, mut state) = (f.param(0, "data"), f.param(1, "seed"), f.param(2, "state"));
    for _ in 0..STEPS {
        let sum = f.c_operator(COperator::Add, state, seed);
        let product = f.c_operator(COperator::Mul, sum, state);
        let gap = f.c_operator(COperator::Sub, product, seed);
        let less = f.lt(gap, sum);
        let pick = f.select(less, gap, product);
        let from = f.index(data, sum);
        let item = f.load(from);
        state = f.call(mix, &[item, pick]);
        let to = f.index(data, pick);
        f.store(to, state);
        for (value, name) in
            [(sum, "sum"), (product, "product"), (gap, "gap"), (pick, "pick"), (state, "state")]
        {
            f.name(value, name);
        }
    }
    f.ret(&[state]);
}

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: many_functions OUT.c")?;
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let mix = module.function("mix", Linkage::External, &[Type::I32; 2], &[Type::I32]);
    let params = [ctx.pointer(Type::I32), Type::I32, Type::I32];
    let declare =
        |index| module.function(&format!("kernel{index}"), Linkage::Public, &params, &[Type::I32]);
    let kernels: Vec<Func> = (0..FUNCTIONS).map(declare).collect();
    module.define_each(&kernels, |_, f| kernel(f, mix));
    let c = plainc::translate_module(&ctx, module.finish()?, &Default::default())?;
    let mut out = BufWriter::with_capacity(1 << 18, File::create(path)?);
    c.write_source(&mut out)?;
    // As in the command, the memory is left for the exit to free.
    std::mem::forget(c);
    Ok(out.flush()?)
}
