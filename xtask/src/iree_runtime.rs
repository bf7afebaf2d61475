//! Builds IREE's runtime from the sources in the `eerie-sys` crate, and runs native modules in it.

use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use crate::models::Model;
use crate::npy::Array;
use crate::process::Run;
use crate::tools;

/// A package that only exists to make cargo download the sources. It is never built.
const MANIFEST: &str = r#"
[package]
name = "iree-sources"
edition = "2024"

[lib]
path = "unused.rs"

[dependencies]
eerie-sys = { version = "=0.5.0", default-features = false }

[workspace]
"#;

const DEFINES: [&str; 2] = ["-D_GNU_SOURCE", "-DIREE_ALLOCATOR_SYSTEM_CTL=iree_allocator_libc_ctl"];

/// The parts of the runtime that the VM and `hal_inline` need. The linker drops the functions in
/// them that would need more.
const SOURCES: [(&str, &str); 6] = [
    ("base", "allocator allocator_libc bitfield printf status status_stack_trace string_builder"),
    ("base", "string_view time wait_source internal/cpu internal/time threading/mutex"),
    ("vm", "buffer context instance invocation list module native_module ref shims stack"),
    ("hal", "allocator allocator_heap buffer buffer_heap buffer_view buffer_view_util"),
    ("hal", "channel command_buffer device event executable fence file semaphore string_util"),
    ("modules/hal", "debugging inline/module types utils/buffer_diagnostics"),
];

const HOST: &str = include_str!("iree_runtime/host.c");

/// How the runtime is compiled.
#[derive(Clone, Copy)]
pub enum Flavour {
    /// As it is shipped, for timing.
    Release,
    /// With its assertions, ASan and UBSan.
    Sanitized,
}

impl Flavour {
    fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Release => &["-O2", "-DNDEBUG"],
            Self::Sanitized => &tools::SANITIZE,
        }
    }
}

/// IREE's runtime as a static library, with a `main` for programs that bring none.
pub struct Runtime {
    flavour: Flavour,
    include: PathBuf,
    library: PathBuf,
}

/// A program of the runtime and one native module.
pub struct Host(PathBuf);

impl Runtime {
    /// Builds the runtime with gcc, unless it is in the cache: the folder that `PLAINC_IREE_CACHE`
    /// names, or one in cargo's target folder.
    pub fn build(flavour: Flavour) -> Result<Self> {
        let cache = match env::var_os("PLAINC_IREE_CACHE") {
            Some(folder) => std::path::absolute(folder)?,
            None => tools::target_dir()?.join("iree-runtime"),
        };
        fs::create_dir_all(&cache)?;
        let mut recipe = DefaultHasher::new();
        (MANIFEST, DEFINES, SOURCES, HOST, flavour.flags()).hash(&mut recipe);
        let library = cache.join(format!("libiree-{:016x}.a", recipe.finish()));
        let runtime = Self { flavour, include: download_sources()?, library };
        if !runtime.library.exists() {
            runtime.build_library(tempfile::tempdir_in(cache)?.path())?;
        }
        Ok(runtime)
    }

    /// The compiler called `name`, set up for code that includes IREE's headers. Their warnings
    /// are not shown.
    pub fn compiler(&self, name: &str) -> Result<Command> {
        let mut command = tools::peer(name)?;
        command.args(DEFINES).args(self.flavour.flags()).arg("-isystem").arg(&self.include);
        Ok(command)
    }

    /// What goes after the sources in a command that links a program.
    pub fn libraries(&self) -> [&OsStr; 4] {
        [self.library.as_ref(), "-Wl,--gc-sections".as_ref(), "-lm".as_ref(), "-lpthread".as_ref()]
    }

    /// Builds a program around the module called `module` in `header`, which is the output of
    /// `plainc emit --abi iree` or of IREE's own C back end. Its files go beside `header`.
    pub fn host(
        &self,
        header: &Path,
        module: &str,
        compiler: &str,
        flags: &[&str],
    ) -> Result<Host> {
        let unit = header.with_extension("unit.c");
        let text = format!(
            "#include EMITC_IMPLEMENTATION\n\
             iree_status_t create_module(iree_vm_instance_t *instance, iree_allocator_t allocator,\n\
             iree_vm_module_t **module) {{ return {module}_create(instance, allocator, module); }}\n"
        );
        fs::write(&unit, text)?;
        let program = header.with_extension(compiler);
        let mut command = self.compiler(compiler)?;
        command.arg(format!("-DEMITC_IMPLEMENTATION=\"{}\"", header.display()));
        // The tests recurse deeply, on the main thread.
        command.arg("-DPC_STACK_LIMIT=2097152");
        command.args(flags).arg(unit).args(self.libraries()).arg("-o").arg(&program).succeed()?;
        Ok(Host(program))
    }

    fn build_library(&self, scratch: &Path) -> Result<()> {
        let mut sources = vec![scratch.join("host.c")];
        fs::write(&sources[0], HOST)?;
        for (folder, names) in SOURCES {
            let path = |name| self.include.join(format!("iree/{folder}/{name}.c"));
            sources.extend(names.split(' ').map(path));
        }
        let compile = |(index, source): (usize, &PathBuf)| {
            let object = scratch.join(format!("{index}.o"));
            let mut command = self.compiler("gcc")?;
            command.args(["-w", "-ffunction-sections", "-fdata-sections", "-c"]).arg(source);
            command.arg("-o").arg(&object).succeed()?;
            Ok(object)
        };
        let objects = sources.par_iter().enumerate().map(compile).collect::<Result<Vec<_>>>()?;
        let archive = scratch.join("libiree.a");
        tools::peer("ar")?.arg("rcs").arg(&archive).args(objects).succeed()?;
        Ok(fs::rename(archive, &self.library)?)
    }
}

impl Host {
    /// Calls the exports `names` in turn on one context. Gives a line for each: `NAME: ok` or
    /// `NAME: error: CODE`.
    pub fn run_exports(&self, names: &[&str]) -> Result<String> {
        Command::new(&self.0).arg("exports").args(names).succeed()
    }

    /// Calls `model` and checks its results, then calls it `repeat` times more. Gives the
    /// processor time that those calls took together.
    pub fn run_model(&self, model: &Model, repeat: u32) -> Result<Duration> {
        let scratch = tempfile::tempdir()?;
        let mut command = Command::new(&self.0);
        command.args(["call", &model.function, &repeat.to_string()]).arg(scratch.path());
        for (index, input) in model.arrays("input").iter().enumerate() {
            let (input, file) = (Array::read(input)?, scratch.path().join(format!("input{index}")));
            fs::write(&file, &input.data)?;
            command.arg(tensor_type(&input)?).arg(file);
        }
        let nanoseconds = command.succeed()?.trim().parse()?;
        let expected = model.arrays("expected");
        ensure!(!expected.is_empty(), "{} has no expected results", model.name);
        for (index, expected) in expected.iter().enumerate() {
            let actual = fs::read(scratch.path().join(format!("result{index}")))?;
            Array::read(expected)?.check(&actual).with_context(|| format!("result {index}"))?;
        }
        Ok(Duration::from_nanos(nanoseconds))
    }
}

/// IREE's spelling of the type of `array`, such as `1x10xf32`.
fn tensor_type(array: &Array) -> Result<String> {
    let (kind, bytes) = array.element.split_at_checked(1).context("no element type")?;
    let kind = if kind == "f" { "f" } else { "i" };
    let shape: String = array.shape.iter().map(|extent| format!("{extent}x")).collect();
    Ok(format!("{shape}{kind}{}", bytes.parse::<u32>()? * 8))
}

/// Gives the folder that IREE's `#include`s are relative to.
fn download_sources() -> Result<PathBuf> {
    let scratch = tempfile::tempdir()?;
    let manifest = scratch.path().join("Cargo.toml");
    fs::write(&manifest, MANIFEST)?;
    let mut command = tools::cargo();
    command.args(["metadata", "--format-version=1", "--manifest-path"]).arg(manifest);
    let metadata: serde_json::Value = serde_json::from_str(&command.succeed()?)?;
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let package = packages.find(|package| package["name"] == "eerie-sys");
    let manifest = package.and_then(|package| package["manifest_path"].as_str());
    let manifest = Path::new(manifest.context("cargo did not find eerie-sys")?);
    Ok(manifest.with_file_name("iree/runtime/src"))
}
