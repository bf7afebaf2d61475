//! A C back end for compilers.
//!
//! plainc turns MLIR into C that compiles without a warning and needs no runtime. It reads TOSA,
//! `linalg`, the upstream dialects below them, EmitC and IREE's VM dialect, as text or bytecode.
//! The library prints nothing, touches no files and keeps no global state.
//!
//! From text, it is one call:
//!
//! ```
//! let mlir = "func.func @twice(%x: f32) -> f32 {
//!               %sum = emitc.add %x, %x : (f32, f32) -> f32
//!               return %sum : f32
//!             }";
//! let c = plainc::translate("twice.mlir", mlir, &plainc::Options::default())?;
//! assert!(c.source().contains("return x + x;"));
//! assert!(c.header().contains("float twice(float x);"));
//! # Ok::<(), plainc::Diagnostics>(())
//! ```
//!
//! To make a module from Rust instead, see [`build`] and [`translate_module`].
//!
//! The stages are [`syntax::parse`], [`ir::verify`], [`lowering::lower`] and [`emit::emit`], and can
//! be called one by one.

mod options;
mod report;
mod translation;

pub use plainc_emit as emit;
pub use plainc_interop as interop;
pub use plainc_ir as ir;
pub use plainc_lowering as lowering;
pub use plainc_syntax as syntax;

pub use ir::build;
pub use ir::{Context, Diagnostic, Diagnostics, Language, Module, OpenClVersion, Source, Type};
pub use lowering::{Abi, Target};
pub use options::Options;
pub use translation::{
    Translation, check, translate, translate_bytes, translate_module, translate_source,
};

/// Runs the code in the library guide as tests.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct LibraryGuide;
