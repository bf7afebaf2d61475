//! The compilers that tests are built with. `CC`, `CFLAGS`, `CXX` and `CXXFLAGS` steer them.

use std::process::Command;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};

use crate::succeed;

/// A C or C++ compiler, with its flags.
pub struct Toolchain {
    tool: cc::Tool,
    is_cpp: bool,
}

impl Toolchain {
    /// The C compiler.
    pub fn c() -> Result<&'static Self> {
        static C: LazyLock<Result<Toolchain>> = LazyLock::new(|| Toolchain::find(false));
        C.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// The C++ compiler, which a machine need not have.
    pub fn cpp() -> Result<&'static Self> {
        static CPP: LazyLock<Result<Toolchain>> = LazyLock::new(|| {
            let toolchain = Toolchain::find(true)?;
            succeed(toolchain.compiler().arg("--version")).map(|_| toolchain)
        });
        CPP.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    fn find(is_cpp: bool) -> Result<Self> {
        let host = succeed(Command::new("rustc").arg("--print=host-tuple"))?;
        let mut build = cc::Build::new();
        build.host(host.trim()).target(host.trim()).opt_level(1).debug(false).cpp(is_cpp);
        build.cargo_metadata(false).cargo_warnings(false).no_default_flags(true);
        build.flag(if is_cpp { "-std=c++17" } else { "-std=c99" });
        build.flags(["-Wall", "-Wextra", "-pedantic", "-Werror", "-O1"]);
        Ok(Self { tool: build.try_get_compiler()?, is_cpp })
    }

    /// The compiler, with the strict flags, ready for files named `.c`.
    pub fn compiler(&self) -> Command {
        let mut command = self.tool.to_command();
        command.args(["-x", if self.is_cpp { "c++" } else { "c" }]);
        command
    }

    /// The variables that make `plainc run` build in the same way.
    pub fn environment(&self) -> Result<[(&str, String); 2]> {
        let (compiler, flags) = if self.is_cpp { ("CXX", "CXXFLAGS") } else { ("CC", "CFLAGS") };
        let path = shlex::try_quote(&self.tool.path().to_string_lossy())?.into_owned();
        let args = shlex::try_join(self.tool.args().iter().filter_map(|arg| arg.to_str()))?;
        Ok([(compiler, path), (flags, args)])
    }
}
