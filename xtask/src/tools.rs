//! Finds plainc, its peers and the checkout, and names the flags that generated C must pass.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};

/// The flags under which all generated C compiles.
pub const STRICT: [&str; 5] = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"];

/// ASan, with its leak check, and UBSan. The first report ends the program.
pub const SANITIZE: [&str; 2] =
    ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"];

/// The compilers that judge generated C.
pub const COMPILERS: [&str; 2] = ["gcc", "clang-22"];

/// The root of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the checkout")
}

/// Cargo's target folder, under which chores keep what is slow to build.
pub fn target_dir() -> Result<PathBuf> {
    let executable = env::current_exe()?;
    Ok(executable.ancestors().nth(2).context("xtask is not in a target folder")?.to_owned())
}

/// A folder that `make` fills the first time that it is asked for with this `key`.
pub fn cached(topic: &str, key: &str, make: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let mut hasher = DefaultHasher::new();
    key.hash(&mut hasher);
    let parent = target_dir()?.join(topic);
    let dir = parent.join(format!("{:016x}", hasher.finish()));
    if !dir.exists() {
        fs::create_dir_all(&parent)?;
        let unfinished = tempfile::tempdir_in(parent)?;
        make(unfinished.path())?;
        fs::rename(unfinished.keep(), &dir)?;
    }
    Ok(dir)
}

/// The cargo that started us, to be run in the checkout.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root());
    command
}

/// The plainc binary: the one that `PLAINC` names, or else a release build of the checkout.
pub fn plainc() -> Result<&'static Path> {
    static BINARY: OnceLock<Result<PathBuf>> = OnceLock::new();
    let find = || match env::var_os("PLAINC") {
        Some(path) => Path::new(&path).canonicalize().context("PLAINC does not name a file"),
        None => build_plainc(),
    };
    BINARY.get_or_init(find).as_deref().map_err(|error| anyhow!("{error:#}"))
}

/// A command that runs `plainc SUBCOMMAND FILE`.
pub fn plainc_on(subcommand: &str, file: &Path) -> Result<Command> {
    let mut command = Command::new(plainc()?);
    command.arg(subcommand).arg(file);
    Ok(command)
}

fn build_plainc() -> Result<PathBuf> {
    let output = cargo()
        .args(["build", "--quiet", "--release", "--package=plainc", "--bin=plainc"])
        .arg("--message-format=json-render-diagnostics")
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "plainc did not build");
    let messages = serde_json::Deserializer::from_slice(&output.stdout);
    let mut messages = messages.into_iter::<serde_json::Value>().flatten();
    let path = messages.find_map(|message| Some(message["executable"].as_str()?.into()));
    path.context("cargo named no binary")
}

/// A command that runs the tool called `name`. A tool that is not on `PATH` is an error.
pub fn peer(name: &str) -> Result<Command> {
    Ok(Command::new(locate(name)?))
}

/// The Python that has the converters and runtimes of models: the one beside the TOSA converter.
pub fn model_python() -> Result<Command> {
    Ok(Command::new(locate("tosa-converter-for-tflite")?.canonicalize()?.with_file_name("python")))
}

/// Where the tool called `name` is. For IREE's tools this is the real binary, not the Python
/// script that pip puts on `PATH`, which would add the interpreter's start to every timing.
pub fn locate(name: &str) -> Result<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&folders).map(|dir| dir.join(name)).find(|path| path.is_file());
    let found =
        found.with_context(|| format!("{name} is not on PATH; .ci/run shows how to install it"))?;
    Ok(name.starts_with("iree-").then(|| behind_script(&found, name)).flatten().unwrap_or(found))
}

fn behind_script(script: &Path, name: &str) -> Option<PathBuf> {
    let libraries = script.canonicalize().ok()?.parent()?.parent()?.join("lib");
    libraries.read_dir().ok()?.flatten().find_map(|python| {
        let package = python.path().join("site-packages/iree");
        let candidates = ["compiler/_mlir_libs", "_runtime_libs"].map(|dir| package.join(dir));
        candidates.into_iter().map(|dir| dir.join(name)).find(|path| path.is_file())
    })
}

/// The entries of `dir` whose names end in `suffix`, sorted. Finding none is an error, so that
/// a wrong path cannot pass for a clean run.
pub fn files(dir: &Path, suffix: &str) -> Result<Vec<PathBuf>> {
    let entries = dir.read_dir().with_context(|| format!("cannot list {}", dir.display()))?;
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.retain(|path| path.to_string_lossy().ends_with(suffix));
    paths.sort();
    ensure!(!paths.is_empty(), "{} has no *{suffix}", dir.display());
    Ok(paths)
}

/// The name of `path` without its folder and extension.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The text of the file at `path`.
pub fn read(path: &Path) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))
}
