//! SPIR's parameter types: their readable form, the version gate, and mangled names.
//!
//! Names are mangled as clang mangles an `overloadable` function for `spir64`.
//!
//! ```
//! use plainc_interop::spir::{self, Signature, Version};
//! use plainc_ir::Context;
//!
//! let ctx = Context::new();
//! let signature = Signature::parse(&ctx, "scale", ["__global float4 *", "float4"])?;
//! let symbol = spir::mangle(&ctx, &signature, Version::V1_2)?;
//! assert_eq!(symbol, "_Z5scalePU3AS1Dv4_fS_");
//! assert_eq!(spir::demangle(&ctx, &symbol)?, signature);
//! assert_eq!(signature.print(&ctx)?, "scale(__global float4 *, float4)");
//! # Ok::<(), plainc_interop::Error>(())
//! ```

mod demangle;
mod mangle;
mod parse;
mod print;
mod scanner;
mod view;
mod words;

use std::fmt;

pub use demangle::demangle;
pub use mangle::mangle;
pub use parse::parse;
use plainc_ir::{Context, Type};
pub use print::{print, print_by_tag};

use crate::Error;
use view::View;

const FORM: &str = "SPIR";

/// How many bytes the name of a function or of a struct may have.
pub const NAME_BYTES: usize = 1024;

/// A version of SPIR.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Version {
    /// SPIR 1.2, for OpenCL C 1.2.
    V1_2,
    /// SPIR 2.0, for OpenCL C 2.0.
    #[default]
    V2_0,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::V1_2 { "1.2" } else { "2.0" })
    }
}

impl std::str::FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "1.2" => Ok(Self::V1_2),
            "2.0" => Ok(Self::V2_0),
            _ => Err("the versions of SPIR are 1.2 and 2.0"),
        }
    }
}

/// All that a mangled name tells of a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The function's name in the source.
    pub name: String,
    /// The types of its parameters.
    pub params: Vec<Type>,
    /// Whether `...` follows them.
    pub variadic: bool,
}

impl Signature {
    /// The signature with these parameters in readable form. The last may be `...`.
    pub fn parse(
        ctx: &Context,
        name: &str,
        params: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, Error> {
        let params = params.into_iter().enumerate().map(|(index, text)| {
            parse::parameter(ctx, text.as_ref()).map_err(|error| {
                let offset = error.offset().unwrap_or(0);
                Error::Parameter { index, offset, cause: error.to_string() }
            })
        });
        let list = params.collect::<Result<Vec<_>, _>>()?;
        let (params, variadic) = scanner::parameter_list(ctx, list)?;
        Ok(Self { name: name.into(), params, variadic })
    }

    /// `name(TYPE, TYPE)`, with the types in readable form.
    pub fn print(&self, ctx: &Context) -> Result<String, Error> {
        self.check(ctx)?;
        let params = self.params.iter().map(|&ty| print_by_tag(ctx, ty));
        let params = params.chain(self.variadic.then(|| Ok("...".into())));
        Ok(format!("{}({})", self.name, params.collect::<Result<Vec<_>, _>>()?.join(", ")))
    }

    /// Holds the parameters together to the rules and limits of one function type.
    fn check(&self, ctx: &Context) -> Result<(), Error> {
        Ok(ctx.check_type(ctx.c_function(Type::VOID, self.params.clone(), self.variadic))?)
    }
}

/// Refuses a type that SPIR cannot express, or that `version` lacks.
///
/// SPIR 1.2 lacks atomics, blocks, pipes and the types of device-side enqueueing.
pub fn check(ctx: &Context, ty: Type, version: Version) -> Result<(), Error> {
    ctx.check_type(ty)?;
    if first_version(ctx, ty).map_err(|lost| inexpressible(ctx, ty, lost))? <= version {
        return Ok(());
    }
    Err(Error::Version { ty: print_by_tag(ctx, ty).unwrap_or_else(|_| ctx.show(ty)), version })
}

fn first_version(ctx: &Context, ty: Type) -> Result<Version, String> {
    let new_with = |parts: &[Type]| {
        parts.iter().try_for_each(|&part| first_version(ctx, part).map(drop))?;
        Ok(Version::V2_0)
    };
    match View::of(ctx, ty)? {
        View::Builtin(builtin) => Ok(view::builtin_version(builtin)),
        View::Pointer(pointee) => first_version(ctx, pointee),
        View::Atomic(value) => new_with(&[value]),
        View::Block(params, _) => new_with(params),
        View::Pipe(_) => Ok(Version::V2_0),
        View::Scalar(_) | View::Vector(..) | View::Image(_) | View::Struct(_) => Ok(Version::V1_2),
    }
}

fn inexpressible(ctx: &Context, ty: Type, lost: String) -> Error {
    Error::inexpressible(ctx, ty, FORM, lost)
}
