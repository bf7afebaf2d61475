//! How C code calls the functions of a module.

use plainc_ir::{Name, Type};

/// How to call a public function from C.
#[derive(Clone, Debug)]
pub struct FunctionInterface {
    /// Its name in the input.
    pub name: String,
    /// Its symbol in the lowered module, from which the emitter makes its C name.
    pub symbol: Name,
    /// Its parameters. Each is one parameter in C.
    pub params: Vec<Slot>,
    /// Its results. Several return together, as those of any function do.
    pub results: Vec<Slot>,
}

/// A parameter or result.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    /// Its type in the input.
    pub source: Type,
    /// Its type in the lowered module.
    pub lowered: Type,
    /// How it is passed.
    pub passing: Passing,
    /// Whether it is a result that is known to be a new buffer, which the caller must `free`.
    pub is_owned: bool,
}

/// How a value crosses a function's boundary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// As itself: it is not a memref.
    Value,
    /// A memref with a static shape and the identity layout, as an array parameter or a pointer to
    /// its first element.
    Elements,
    /// A memref with a dynamic shape and the identity layout, as a struct of `data` and `sizes`.
    Sized,
    /// A memref with another layout, as a struct of `data`, `offset`, `sizes` and `strides`. At
    /// rank 0 it has only the first two.
    Strided,
    /// An unranked memref, as a strided struct that also has a `rank`.
    Unranked,
}
