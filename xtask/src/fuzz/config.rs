//! The ways in which a batch may be translated and built.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use super::generate::Kind;
use super::model::Dialect;
use crate::driver::{self, ARM_GCC};
use crate::process::{Finished, Run};
use crate::tools::{self, COMPILERS, SANITIZE};

#[derive(Clone, Copy)]
pub struct Config {
    pub name: &'static str,
    /// How many batches it gets in each turn of the rotation. Slow compilers get fewer.
    pub share: usize,
    compiler: &'static str,
    flags: &'static str,
    /// For plainc.
    options: &'static str,
    is_sanitized: bool,
    pub translator: Translator,
    /// The kinds that it is for, if it is not for all that its compiler can build.
    kinds: &'static [Kind],
}

/// Turns `in.mlir` into `out.c`, in a folder and with some options.
pub type Translator = fn(&Path, &[&str]) -> Result<Finished>;

/// The share of a configuration that gets every batch that it suits, besides the one whose turn it is.
pub const EVERY_BATCH: usize = 0;

const GCC: &str = COMPILERS[0];
const CLANG: &str = COMPILERS[1];

const LOOPS: &[Kind] = &[Kind::Nest, Kind::Affine, Kind::Tensor, Kind::Tosa, Kind::Network];
const LAYERS: &[Kind] = &[Kind::Tosa, Kind::Network];

/// Few name a standard or keep products from being fused, since few users do.
pub static CONFIGS: [Config; 26] = [
    TCC,
    Config::new("gcc-O0", 4, GCC, "-std=c99"),
    Config::new("clang-O0", 7, CLANG, ""),
    Config::new("gcc-O2", 1, GCC, "-O2"),
    Config::new("gcc-Os", 1, GCC, "-Os"),
    Config::new("gcc-O3-native", 1, GCC, "-O3 -march=native"),
    Config::new("clang-O2", 1, CLANG, "-O2 -std=c23"),
    Config::new("clang-O3-native", 1, CLANG, "-O3 -march=native"),
    Config::new("sanitizers", 1, GCC, "").sanitized(),
    // The x87's excess precision would change float results.
    Config::new("32-bit", 1, GCC, "-m32 -msse2 -mfpmath=sse"),
    Config::new("unoptimised", 2, CLANG, "-std=c99").with("--no-optimise"),
    Config::new("variables-at-top", 1, CLANG, "").with("--declare-variables-at-top"),
    Config::new("no-malloc", 2, CLANG, "-DARENA").with("--no-malloc").only(&[
        Kind::Vm,
        Kind::Nest,
        Kind::Range,
        Kind::Tosa,
    ]),
    Config::new("c++", 1, CLANG, "-xc++ -std=c++17 -fno-exceptions").with("--lang=c++"),
    Config::new("c++-O2", 1, GCC, "-xc++ -fno-exceptions -O2")
        .with("--lang=c++")
        .only(&[Kind::Objects]),
    Config::new("c++-sanitizers", 1, GCC, "-xc++ -fno-exceptions")
        .with("--lang=c++")
        .sanitized()
        .only(&[Kind::Objects]),
    Config::new("x86-64-v3-clang", 1, CLANG, "-O1 -march=x86-64-v3")
        .with("--target=x86-64-v3")
        .only(LOOPS),
    Config::new("x86-64-v3-elsewhere", 1, CLANG, "").with("--target=x86-64-v3").only(LOOPS),
    Config::new("x86-64-v3-wide-elsewhere", 1, CLANG, "-DPC_IS_WIDE=1")
        .with("--target=x86-64-v3")
        .only(LOOPS),
    Config::new("cortex-m4-elsewhere", 1, CLANG, "").with("--target=cortex-m4").only(LOOPS),
    Config::new("x86-64-v3-sanitizers", 1, GCC, "-march=x86-64-v3")
        .with("--target=x86-64-v3")
        .sanitized()
        .only(LAYERS),
    Config::new("layers-unoptimised", EVERY_BATCH, "tcc", "").with("--no-optimise").only(LAYERS),
    Config::new("x86-64-v3", EVERY_BATCH, GCC, "-O2 -march=x86-64-v3")
        .with("--target=x86-64-v3")
        .only(LAYERS),
    Config::new("x86-64-v3-narrow", EVERY_BATCH, GCC, "-O1 -march=x86-64-v3 -DPC_AVX512=0")
        .with("--target=x86-64-v3")
        .only(LAYERS),
    Config::new("cortex-m4", EVERY_BATCH, ARM_GCC, "-O2 -DARENA")
        .with("--target=cortex-m4 --no-malloc")
        .only(LAYERS),
    // This checks the evaluator, and so holds plainc to what the peer's output does.
    Config::new("mlir-translate", EVERY_BATCH, CLANG, "-xc++ -std=c++17 -fno-exceptions -w")
        .with("--lang=c++")
        .only(&[Kind::Opaque, Kind::Objects])
        .translated_by(mlir_translate),
];

/// By far the quickest.
pub const TCC: Config = Config::new("tcc", 4, "tcc", "");

impl Config {
    pub const fn new(
        name: &'static str,
        share: usize,
        compiler: &'static str,
        flags: &'static str,
    ) -> Self {
        Self {
            name,
            share,
            compiler,
            flags,
            options: "",
            is_sanitized: false,
            translator: plainc,
            kinds: &[],
        }
    }

    const fn with(self, options: &'static str) -> Self {
        Self { options, ..self }
    }

    pub const fn translated_by(self, translator: Translator) -> Self {
        Self { translator, ..self }
    }

    const fn sanitized(self) -> Self {
        Self { is_sanitized: true, ..self }
    }

    const fn only(self, kinds: &'static [Kind]) -> Self {
        Self { kinds, ..self }
    }

    pub fn suits(&self, kind: Kind) -> bool {
        let can_build = match kind {
            Kind::Objects => self.options.contains("c++"),
            Kind::Half => self.compiler != "tcc",
            _ => true,
        };
        can_build && (self.kinds.is_empty() || self.kinds.contains(&kind))
    }

    pub fn options(&self, dialect: Dialect) -> Vec<&'static str> {
        let own = if dialect == Dialect::Tensor { "--prefix=fuzz --header=out.h" } else { "" };
        self.options.split_whitespace().chain(own.split_whitespace()).collect()
    }

    /// The compiler. A warning is a failure, but the batch still runs.
    pub fn compiler(&self) -> Command {
        let mut command = Command::new(self.compiler);
        command.args(["-Wall", "-Wextra", "-pedantic"]).args(self.flags.split_whitespace());
        if self.is_sanitized {
            command.args(SANITIZE);
        }
        if self.compiler == ARM_GCC {
            command.args(driver::CORTEX_M4).args(driver::IMAGE);
        }
        command
    }

    /// The command that runs what the compiler built.
    pub fn runner(&self, program: &Path) -> Result<Command> {
        if self.compiler == ARM_GCC { driver::qemu(program) } else { Ok(Command::new(program)) }
    }
}

fn plainc(folder: &Path, options: &[&str]) -> Result<Finished> {
    let mut emit = tools::plainc_on("emit", "in.mlir".as_ref())?;
    emit.args(options)
        .args(["-o", "out.c"])
        .current_dir(folder)
        .env("RAYON_NUM_THREADS", "1")
        .finish()
}

fn mlir_translate(folder: &Path, _: &[&str]) -> Result<Finished> {
    let mut translate = tools::peer("mlir-translate-22")?;
    translate.args(["--mlir-to-cpp", "in.mlir", "-o", "out.c"]).current_dir(folder).finish()
}
