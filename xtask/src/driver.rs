//! Calls generated C on arrays, on this machine or on an emulated Cortex-M4, and measures the call.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use tempfile::TempDir;

use crate::process::Run;
use crate::tools;

/// The cross-compiler for [`CORTEX_M4`].
pub const ARM_GCC: &str = "arm-none-eabi-gcc";

/// The flags that choose a Cortex-M4 with its floating-point unit.
pub const CORTEX_M4: [&str; 4] =
    ["-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"];

/// The flags that link a program for [`qemu`]. One of its files must include [`STARTUP`].
pub const IMAGE: [&str; 2] = ["--specs=rdimon.specs", "-Wl,--section-start=.vectors=0"];

pub const STARTUP: &str = include_str!("driver/startup.h");

/// The command that runs `image` on a Cortex-M4 whose clock counts instructions.
pub fn qemu(image: &Path) -> Result<Command> {
    let mut qemu = tools::peer("qemu-system-arm")?;
    qemu.args(["-M", "mps2-an386", "-icount", "shift=0", "-nographic", "-semihosting"]);
    qemu.arg("-kernel").arg(image);
    Ok(qemu)
}

/// A folder that holds a `main.c`, and the arrays that it reads.
pub struct Driver {
    dir: TempDir,
    arrays: usize,
}

/// What one call left in the arrays, and what it cost.
pub struct Called<Cost> {
    pub arrays: Vec<Vec<u8>>,
    pub cost: Cost,
}

/// The cost of a call on the Cortex-M4.
pub struct Emulated {
    pub instructions: u64,
    pub stack_bytes: u64,
}

impl Driver {
    /// `call` is C that defines `static int call(void **array)`, which returns 0 on success.
    pub fn new(call: &str, arrays: &[impl AsRef<[u8]>]) -> Result<Self> {
        let driver = Self { dir: tempfile::tempdir()?, arrays: arrays.len() };
        fs::write(driver.path("main.c"), include_str!("driver/main.c"))?;
        fs::write(driver.path("host.h"), include_str!("driver/host.h"))?;
        fs::write(driver.path("cortex_m4.h"), include_str!("driver/cortex_m4.h"))?;
        fs::write(driver.path("startup.h"), STARTUP)?;
        fs::write(driver.path("call.h"), format!("{call}\n#define ARRAYS {}\n", arrays.len()))?;
        for (index, array) in arrays.iter().enumerate() {
            fs::write(driver.path(&format!("{index}.in")), array)?;
        }
        Ok(driver)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The tool called `name`, to be run in the folder.
    pub fn tool(&self, name: &str) -> Result<Command> {
        let mut command = tools::peer(name)?;
        command.current_dir(&self.dir);
        Ok(command)
    }

    /// Links `NAME.o` with the driver, as the program `NAME`.
    pub fn link(&self, name: &str, flags: &[&str]) -> Result<()> {
        let mut gcc = self.tool("gcc")?;
        gcc.args(flags).args(["main.c", &format!("{name}.o"), "-lm", "-o", name]);
        gcc.succeed().map(drop)
    }

    /// The arrays after one call by the program `name`.
    pub fn call(&self, name: &str) -> Result<Vec<Vec<u8>>> {
        Command::new(self.path(name)).current_dir(&self.dir).succeed()?;
        self.results()
    }

    /// The seconds of the quickest of many calls by the program `name`.
    pub fn time(&self, name: &str) -> Result<Called<f64>> {
        let printed = Command::new(self.path(name)).arg("time").current_dir(&self.dir).succeed()?;
        Ok(Called { cost: printed.trim().parse()?, arrays: self.results()? })
    }

    /// Links `NAME.o`, which is for the Cortex-M4, with the driver, and makes one call under qemu.
    pub fn emulate(&self, name: &str) -> Result<Called<Emulated>> {
        let mut gcc = self.tool(ARM_GCC)?;
        gcc.args(CORTEX_M4).args(IMAGE);
        gcc.args(["-O1", "main.c", &format!("{name}.o"), "-lm", "-o", name]).succeed()?;
        let printed = qemu(name.as_ref())?.current_dir(&self.dir).succeed()?;
        let (instructions, stack) =
            printed.trim().split_once(' ').context("no cost was printed")?;
        let cost = Emulated { instructions: instructions.parse()?, stack_bytes: stack.parse()? };
        Ok(Called { cost, arrays: self.results()? })
    }

    fn results(&self) -> Result<Vec<Vec<u8>>> {
        (0..self.arrays).map(|index| Ok(fs::read(self.path(&format!("{index}.out")))?)).collect()
    }
}
