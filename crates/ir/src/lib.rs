//! The IR of plainc: uniqued types and attributes, ops, builders, the verifier, graph analyses
//! and diagnostics.
//!
//! A [`Context`] interns [`Type`]s, [`Attr`]s and [`Name`]s. A [`Module`] is a tree of [`Item`]s,
//! and each function item owns a [`Body`]. [`verify`] turns a module into a [`Verified`] one,
//! which is all that later stages accept.

mod affine;
mod attr;
mod body;
pub mod build;
mod context;
mod conversion;
mod cursor;
mod diagnostic;
mod float;
pub mod graph;
mod intern;
pub mod key;
pub mod limits;
mod location;
mod module;
mod name;
pub mod ops;
pub mod range;
mod render;
mod scalar;
mod show;
pub mod types;
mod verify;

pub use affine::{AffineExpr, AffineMap, AffineOp, IntegerSet};
pub use attr::{Attr, AttrKind, Attrs, Dense};
pub use body::{Block, Body, Def, Edge, Op, OpSpec, Region, Value, Values};
pub use context::Context;
pub use cursor::{Cursor, NewOp};
pub use diagnostic::{Diagnostic, Diagnostics, Note, Severity};
pub use location::{Bytecode, Loc, Origin, Position, Source};
pub use module::{Content, Item, Module, SymbolTable, Visibility};
pub use name::Name;
pub use ops::{Effect, Family, OpKind};
pub use render::printable;
pub use scalar::{FloatPredicate, MathFn, Relation, Scalar, Sign};
pub use show::{Printer, write_key, write_string, write_symbol};
pub use types::{Type, TypeError};
pub use verify::{Verified, verify};

/// The languages that plainc prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Language {
    /// C99.
    #[default]
    C,
    /// C++, with the signatures that `mlir-translate` prints.
    Cpp,
    /// OpenCL C.
    OpenCl(OpenClVersion),
}

/// A version of OpenCL C.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum OpenClVersion {
    /// OpenCL C 1.2.
    #[default]
    V1_2,
    /// OpenCL C 2.0.
    V2_0,
    /// OpenCL C 3.0.
    V3_0,
}
