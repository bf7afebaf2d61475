//! PolyBench's kernels in the affine dialect, beside MLIR's own route through LLVM at `-O3`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{Goal, Scope, figures, geometric_mean, quickest};
use crate::conformance::upstream::mlir;
use crate::driver::Driver;
use crate::process::Run;
use crate::table::Table;
use crate::tools::{self, COMPILERS, STRICT};

const PEER: &str = "peer";

const PEER_PASSES: [&str; 5] = [
    "--lower-affine",
    "--convert-scf-to-cf",
    "--convert-func-to-llvm=use-bare-ptr-memref-call-conv",
    "--convert-to-llvm",
    "--reconcile-unrealized-casts",
];

pub fn run(scope: &Scope) -> Result<Vec<Goal>> {
    let headings = ["kernel", "LLVM route, ms", "gcc, ms", "clang, ms", "gcc gain", "clang gain"];
    let mut table = Table::new(&headings);
    let (mut gcc_gains, mut clang_gains) = (Vec::new(), Vec::new());
    for file in scope.files("polybench", ".mlir")? {
        let [peer, gcc, clang] = times(&file).with_context(|| tools::stem(&file))?;
        let cells = figures([peer * 1e3, gcc * 1e3, clang * 1e3, peer / gcc, peer / clang]);
        table.row([tools::stem(&file)].into_iter().chain(cells));
        gcc_gains.push(peer / gcc);
        clang_gains.push(peer / clang);
    }
    println!("{table}\nGeometric mean with clang: {:.2}.\n", geometric_mean(&clang_gains));
    let least = gcc_gains.iter().copied().fold(f64::INFINITY, f64::min);
    Ok(vec![
        Goal::at_least("mean gain over MLIR's LLVM route", geometric_mean(&gcc_gains), 2.0),
        Goal::at_least("least gain", least, 0.8),
    ])
}

/// Seconds for one call: of the peer's code, and of our C under each compiler. All must leave the
/// same bits in every array.
fn times(file: &Path) -> Result<[f64; 3]> {
    let text = tools::read(file)?;
    let driver = driver(&text)?;
    let peer = tools::cached("polybench", &text, |dir| build_peer(file, dir))?;
    fs::copy(peer.join("peer.o"), driver.path("peer.o"))?;
    driver.link(PEER, &[])?;
    tools::plainc_on("emit", file)?.arg("-o").arg(driver.path("ours.c")).succeed()?;
    for compiler in COMPILERS {
        let mut build = driver.tool(compiler)?;
        build
            .args(STRICT)
            .args(["-O2", "-c", "ours.c", "-o", &format!("{compiler}.o")])
            .succeed()?;
        driver.link(compiler, &[])?;
    }
    let expected = driver.call(PEER)?;
    quickest([PEER, COMPILERS[0], COMPILERS[1]], |program| {
        let called = driver.time(program)?;
        ensure!(called.arrays == expected, "the results of {program} are not the peer's");
        Ok(called.cost)
    })
}

fn build_peer(file: &Path, dir: &Path) -> Result<()> {
    mlir::opt(file, &PEER_PASSES, &dir.join("llvm.mlir"))?;
    let mut translate = tools::peer("mlir-translate-22")?;
    translate
        .current_dir(dir)
        .args(["--mlir-to-llvmir", "llvm.mlir", "-o", "peer.ll"])
        .succeed()?;
    tools::peer("clang-22")?.current_dir(dir).args(["-O3", "-c", "peer.ll"]).succeed().map(drop)
}

/// Calls the kernel in `text` with the numbers on its first line, and with seeded arrays.
fn driver(text: &str) -> Result<Driver> {
    let after = |start: &str| text.split_once(start).with_context(|| format!("no `{start}`"));
    let mut numbers = after("// numbers:")?.1.lines().take(1).flat_map(|line| line.split(','));
    let signature = after("@kernel(")?.1.split(')').next().unwrap_or_default();
    let mut random = fastrand::Rng::with_seed(1);
    let (mut parameters, mut arguments, mut arrays) = (Vec::new(), Vec::new(), Vec::new());
    for (_, ty) in signature.split(',').filter_map(|parameter| parameter.split_once(": ")) {
        if let Some(memref) = ty.strip_prefix("memref<") {
            parameters.push("void *");
            arguments.push(format!("array[{}]", arrays.len()));
            arrays.push(array(memref.trim_end_matches('>'), &mut random)?);
        } else {
            parameters.push(match ty {
                "i32" => "int32_t",
                "f32" => "float",
                "f64" => "double",
                _ => bail!("an argument is of type {ty}"),
            });
            arguments.push(numbers.next().context("too few numbers")?.to_owned());
        }
    }
    let (parameters, arguments) = (parameters.join(", "), arguments.join(", "));
    let call = format!(
        "void kernel({parameters});\n\
         static int call(void **array) {{ kernel({arguments}); return 0; }}"
    );
    Driver::new(&call, &arrays)
}

/// The bytes of an array such as `4x4xf64`. Vectors are small and square matrices have a heavy
/// diagonal, so that results stay finite.
fn array(ty: &str, random: &mut fastrand::Rng) -> Result<Vec<u8>> {
    let (shape, element) = ty.rsplit_once('x').context("a memref has no shape")?;
    let shape = shape.split('x').map(str::parse).collect::<Result<Vec<usize>, _>>()?;
    let mut bytes = Vec::new();
    for index in 0..shape.iter().product() {
        let float = match shape[..] {
            [length] => random.f64() / length as f64,
            [n, columns] if n == columns && index % (n + 1) == 0 => random.f64() + n as f64,
            _ => random.f64(),
        };
        match element {
            "f64" => bytes.extend(float.to_ne_bytes()),
            "f32" => bytes.extend((float as f32).to_ne_bytes()),
            "i32" => bytes.extend(random.i32(0..=3).to_ne_bytes()),
            "i8" => bytes.push(random.u8(0..=3)),
            _ => bail!("an array holds {element}"),
        }
    }
    Ok(bytes)
}
