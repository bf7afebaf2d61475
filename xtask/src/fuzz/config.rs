//! The ways in which a batch may be translated and built.

use std::process::Command;

use super::model::Dialect;
use crate::tools::{COMPILERS, SANITIZE, STRICT};

#[derive(Debug)]
pub struct Config {
    pub name: &'static str,
    /// How many batches it gets in each turn of the rotation. Slow compilers get fewer.
    pub share: usize,
    compiler: &'static str,
    flags: &'static [&'static str],
    adjust: fn(&mut plainc::Options),
}

const GCC: &str = COMPILERS[0];
const CLANG: &str = COMPILERS[1];

pub static CONFIGS: [Config; 11] = [
    TCC,
    Config::new("gcc-O0", 3, GCC, &["-O0"]),
    Config::new("clang-O0", 3, CLANG, &["-O0"]),
    Config::new("gcc-O2", 2, GCC, &["-O2"]),
    Config::new("clang-O2", 1, CLANG, &["-O2"]),
    Config::new("sanitizers", 1, GCC, &SANITIZE),
    // The x87's excess precision would change float results.
    Config::new("32-bit", 1, GCC, &["-m32", "-msse2", "-mfpmath=sse", "-Og"]),
    Config {
        adjust: |options| options.optimise = false,
        ..Config::new("unoptimised", 1, "tcc", &[])
    },
    Config {
        adjust: |options| options.declare_variables_at_top = true,
        ..Config::new("variables-at-top", 1, CLANG, &[])
    },
    Config {
        adjust: |options| options.language = plainc::Language::Cpp,
        ..Config::new("c++", 1, CLANG, &["-xc++", "-std=c++17", "-fno-exceptions"])
    },
    Config {
        adjust: |options| options.no_malloc = true,
        ..Config::new("no-malloc", 1, "tcc", &["-DARENA"])
    },
];

/// By far the quickest.
pub const TCC: Config = Config::new("tcc", 10, "tcc", &[]);

impl Config {
    pub const fn new(
        name: &'static str,
        share: usize,
        compiler: &'static str,
        flags: &'static [&'static str],
    ) -> Self {
        Self { name, share, compiler, flags, adjust: |_| {} }
    }

    pub fn options(&self, dialect: Dialect) -> plainc::Options {
        let mut options = plainc::Options::default();
        (self.adjust)(&mut options);
        // Only VM modules have an arena. Elsewhere the option refuses `memref.alloc`.
        options.no_malloc &= dialect == Dialect::Vm;
        options
    }

    /// The compiler under the strict flags. A warning is a failure, but the batch still runs.
    pub fn compiler(&self) -> Command {
        let mut command = Command::new(self.compiler);
        command.args(STRICT.iter().filter(|flag| **flag != "-Werror"));
        command.arg("-ffp-contract=off").args(self.flags);
        command
    }
}
