//! C types as other tools exchange them: [`spir`]'s readable form and mangled names, and the JSON
//! of openEuler's GCC plugin, [`pin`].
//!
//! Both are views of the uniqued types of [`plainc_ir`], so a type that is read from one form is
//! equal to the same type read from another, and can be used in a module.
//!
//! ```
//! use plainc_interop::{pin, spir};
//! use plainc_ir::{Context, Type};
//!
//! let ctx = Context::new();
//! let ty = pin::read(&ctx, r#"{"type": {"id": "5", "signed": "0", "width": "32"}}"#)?;
//! assert_eq!(ty, Type::U32);
//! assert_eq!(spir::print(&ctx, ty)?, "uint");
//! # Ok::<(), plainc_interop::Error>(())
//! ```

pub mod pin;
pub mod spir;

use plainc_ir::types::builtin::{Integer, Signedness};
use plainc_ir::types::c::Struct;
use plainc_ir::{Context, Printer, Type, TypeError, limits};

/// Why a type could not be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A readable type, a name or a symbol is malformed, or past a limit.
    #[error("{cause}")]
    Syntax {
        /// The byte of the text at which the fault was found.
        offset: usize,
        /// What is wrong.
        cause: String,
    },
    /// One parameter of a signature is malformed, or past a limit.
    #[error("parameter {}: {cause}", index + 1)]
    Parameter {
        /// Which one, counting from zero.
        index: usize,
        /// The byte of its text at which the fault was found.
        offset: usize,
        /// What is wrong.
        cause: String,
    },
    /// A pin message is malformed, or past a limit.
    #[error("at {path}: {cause}")]
    Message {
        /// The keys that lead to the fault, joined by dots.
        path: String,
        /// A byte of the value with that path, or the one at which the text stops being JSON.
        offset: usize,
        /// What is wrong.
        cause: String,
    },
    /// The target form cannot express the type.
    #[error("'{ty}' cannot be written as {form}: {lost} would be lost")]
    Inexpressible {
        /// The type, as MLIR text.
        ty: String,
        /// The target form.
        form: &'static str,
        /// The part of the type that the form has no place for.
        lost: String,
    },
    /// The type came after the chosen version of SPIR.
    #[error("Type {ty} is not supported in SPIR {version}")]
    Version {
        /// The whole parameter, in readable form.
        ty: String,
        /// The version that lacks it.
        version: spir::Version,
    },
    /// The type breaks one of its own rules, or a limit.
    #[error(transparent)]
    Type(#[from] TypeError),
}

impl Error {
    /// The byte of the input at which the fault was found, if it is a fault of the text.
    pub fn offset(&self) -> Option<usize> {
        match self {
            Self::Syntax { offset, .. }
            | Self::Parameter { offset, .. }
            | Self::Message { offset, .. } => Some(*offset),
            _ => None,
        }
    }

    fn inexpressible(ctx: &Context, ty: Type, form: &'static str, lost: String) -> Self {
        Self::Inexpressible { ty: ctx.show(ty), form, lost }
    }
}

/// Refuses a type that mentions a struct whose layout is known, since `form` cannot give it.
fn check_no_layout(ctx: &Context, ty: Type, form: &'static str) -> Result<(), Error> {
    let mut printer = Printer::new(ctx);
    printer.ty(ty);
    let layout = |it: &Struct| {
        let typed = it.fields()?.iter().find(|field| field.ty != ctx.undefined());
        let what = match typed {
            Some(field) => format!("the type '{}' of field '{}'", ctx.show(field.ty), field.name),
            None if it.fields()?.is_empty() => "the empty body".into(),
            None => return None,
        };
        Some(format!("{what} of struct '{}'", it.name))
    };
    let lost = printer.defined_types.iter().find_map(|&part| layout(ctx.get(part)?));
    lost.map_or(Ok(()), |lost| Err(Error::inexpressible(ctx, ty, form, lost)))
}

/// One spelling for the integer types that are the same in C.
fn plain_integer(ctx: &Context, ty: Type) -> Type {
    match (ty, ctx.get(ty)) {
        (Type::INDEX, _) => Type::SIZE_T,
        (Type::SSIZE_T, _) => Type::PTRDIFF_T,
        (_, Some(&Integer { width: width @ 2.., signedness: Signedness::Signed })) => {
            ctx.integer(width, Signedness::Signless)
        }
        _ => ty,
    }
}

fn too_deep() -> String {
    format!("type nesting is past the limit of {}", limits::NESTING)
}

/// The start of `text`, quoted, for an error message.
fn excerpt(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("'{}...'", text[..end].escape_debug()),
        None => format!("'{}'", text.escape_debug()),
    }
}
