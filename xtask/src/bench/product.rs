//! One matrix product in three dialects, which one optimiser should bring to one speed.

use anyhow::{Result, ensure};

use super::{Goal, Scope, figures, quickest};
use crate::driver::Driver;
use crate::process::Run;
use crate::table::Table;
use crate::tools::{self, COMPILERS, STRICT};

/// The rows and the columns of each matrix in `product/*.mlir`.
const SIZE: usize = 64;

const MEMREF_CALL: &str = "#include \"ours.h\"\n\
    static int call(void **array) { product(array[0], array[1], array[2]); return 0; }";

/// Each dialect, with the C that calls its function.
const DIALECTS: [(&str, &str); 3] =
    [("vm", include_str!("product/vm_call.h")), ("scf", MEMREF_CALL), ("affine", MEMREF_CALL)];

pub fn run(_: &Scope) -> Result<Vec<Goal>> {
    let arrays = matrices();
    let mut drivers = Vec::new();
    for (dialect, call) in DIALECTS {
        let driver = Driver::new(call, &[&arrays[0], &arrays[1], &vec![0; arrays[2].len()]])?;
        let file = tools::root().join(format!("xtask/src/bench/product/{dialect}.mlir"));
        let mut emit = tools::plainc_on("emit", &file)?;
        emit.current_dir(driver.path("")).args(["-o", "ours.c", "--header", "ours.h"]).succeed()?;
        drivers.push(driver);
    }
    let mut table = Table::new(&["compiler", "vm, us", "scf, us", "affine, us"]);
    let mut goals = Vec::new();
    for compiler in COMPILERS {
        for driver in &drivers {
            driver.tool(compiler)?.args(STRICT).args(["-O2", "-c", "ours.c"]).succeed()?;
            driver.link("ours", &[])?;
        }
        let mut times = quickest([0, 1, 2], |index| {
            let called = drivers[index].time("ours")?;
            ensure!(called.arrays == arrays, "the {} product is wrong", DIALECTS[index].0);
            Ok(called.cost * 1e6)
        })?;
        table.row([compiler.to_owned()].into_iter().chain(figures(times)));
        times.sort_by(f64::total_cmp);
        let what = format!("slowest over quickest, {compiler}");
        goals.push(Goal::at_most(what, times[2] / times[0], 1.2));
    }
    println!("{table}");
    Ok(goals)
}

/// The bytes of two seeded matrices and of their product.
fn matrices() -> [Vec<u8>; 3] {
    let mut random = fastrand::Rng::with_seed(1);
    let [a, b] = [(); 2].map(|()| Vec::from_iter((0..SIZE * SIZE).map(|_| random.f32())));
    let dot = |i, j| (0..SIZE).fold(0.0, |sum, k| sum + a[i * SIZE + k] * b[k * SIZE + j]);
    let c = (0..SIZE * SIZE).map(|at| dot(at / SIZE, at % SIZE)).collect();
    [a, b, c].map(|matrix| matrix.into_iter().flat_map(f32::to_ne_bytes).collect())
}
