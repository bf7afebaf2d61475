//! `cargo xtask package-check`: installs plainc as its users do, and tries it away from the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::process::Run;
use crate::tools;

const MODEL: &str = r"
vm.module @scale {
  vm.export @triple
  vm.func @triple(%x: i32) -> i32 {
    %three = vm.const.i32 3
    %y = vm.mul.i32 %x, %three : i32
    vm.return %y : i32
  }
}";

const USER: &str = r#"
fn main() -> Result<(), Box<dyn std::error::Error>> {
    let text = include_str!("../../model.mlir");
    print!("{}", plainc::translate("model.mlir", text, &plainc::Options::default())?.source());
    Ok(())
}"#;

/// A folder outside the checkout, and the checkout's target folder, where the dependencies
/// are built already.
struct Outside {
    dir: tempfile::TempDir,
    target: PathBuf,
}

pub fn run() -> Result<()> {
    let outside = Outside { dir: tempfile::tempdir()?, target: tools::target_dir()? };
    fs::write(outside.path("model.mlir"), MODEL)?;

    let patches = outside.unpack_packages()?;
    let version = env!("CARGO_PKG_VERSION");
    let package = outside.path(&format!("packages/plainc-{version}"));
    outside.install(&["--path", &package.to_string_lossy(), "--config", &patches])?;
    outside.depend(&format!("version = {version:?}"), &["--config", &patches])?;
    println!("from the packages: the binary installs and runs, and a crate can depend on it");

    // This is the last commit, without any change made since.
    let url = format!("file://{}", tools::root().display());
    outside.install(&["--locked", "--git", &url, "plainc"])?;
    outside.depend(&format!("git = {url:?}"), &[])?;
    println!("from git: the binary installs and runs, and a crate can depend on it");
    Ok(())
}

impl Outside {
    fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    fn cargo(&self, subcommand: &str) -> Command {
        let mut command = tools::cargo();
        command.current_dir(&self.dir).env("CARGO_TARGET_DIR", &self.target);
        command.env("CARGO_PROFILE_DEV_DEBUG", "false").env("CARGO_INCREMENTAL", "0");
        command.args([subcommand, "--quiet"]);
        command
    }

    /// Gives the path of a Cargo configuration under which the packages stand in for published ones.
    fn unpack_packages(&self) -> Result<String> {
        let (built, unpacked) = (self.path("built"), self.path("packages"));
        let mut package = tools::cargo();
        // Installing from the packages builds each of them, which is all that verifying does.
        package.args(["package", "--workspace", "--no-verify", "--allow-dirty"]);
        package.arg("--target-dir").arg(&built).succeed()?;
        fs::create_dir(&unpacked)?;
        for archive in tools::files(&built.join("package"), ".crate")? {
            tools::peer("tar")?.arg("-xf").arg(archive).arg("-C").arg(&unpacked).succeed()?;
        }
        let mut patches = String::from("[patch.crates-io]\n");
        for dir in tools::files(&unpacked, "")? {
            let folder = dir.file_name().unwrap_or_default().to_string_lossy();
            let name = folder.trim_end_matches(concat!("-", env!("CARGO_PKG_VERSION")));
            patches += &format!("{name} = {{ path = {dir:?} }}\n");
        }
        let config = self.path("patches.toml");
        fs::write(&config, patches)?;
        Ok(config.to_string_lossy().into_owned())
    }

    fn install(&self, source: &[&str]) -> Result<()> {
        let mut install = self.cargo("install");
        // A cross-compiler in CC must not break the build.
        install.env("CC", "false");
        finish_build(install.args(["--debug", "--force", "--root=installed"]).args(source))?;
        let mut run = Command::new(self.path("installed/bin/plainc"));
        run.current_dir(&self.dir).args(["run", "model.mlir", "--function=triple", "--input=14"]);
        let output = run.succeed()?;
        ensure!(output == "result[0]: i32=42\n", "the installed binary printed {output:?}");
        Ok(())
    }

    fn depend(&self, source: &str, options: &[&str]) -> Result<()> {
        let user = tempfile::tempdir_in(&self.dir)?;
        write_crate(user.path(), source)?;
        let output = finish_build(self.cargo("run").current_dir(&user).args(options))?;
        ensure!(output.contains("scale_triple("), "the crate printed {output:?}");
        Ok(())
    }
}

/// Standard output. A build gets no time limit, and shows its errors as they come.
fn finish_build(cargo: &mut Command) -> Result<String> {
    let output = cargo.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "{cargo:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

fn write_crate(dir: &Path, source: &str) -> Result<()> {
    let manifest = format!(
        "[package]\nname = \"user\"\nedition = \"2024\"\n\n\
         [dependencies]\nplainc = {{ {source}, default-features = false }}\n"
    );
    fs::write(dir.join("Cargo.toml"), manifest)?;
    fs::create_dir(dir.join("src"))?;
    Ok(fs::write(dir.join("src/main.rs"), USER)?)
}
