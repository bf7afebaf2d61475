//! Builds a module from Rust, with no knowledge of MLIR.
//!
//! Declare functions and globals on a [`ModuleBuilder`], then give each function its code with
//! [`ModuleBuilder::define`]. Result types are inferred, and integer arithmetic wraps.
//!
//! No method panics or returns an error. A mistake, such as a wrong type or a value from another
//! function, is recorded with the place of the call, and [`ModuleBuilder::finish`] reports those.
//! What was built from a mistake causes no further errors. The rest of C's rules are checked when
//! the module is translated.
//!
//! ```
//! use plainc_ir::build::{Linkage, ModuleBuilder};
//! use plainc_ir::{Context, Type};
//!
//! let ctx = Context::new();
//! let mut module = ModuleBuilder::new(&ctx);
//! let floats = ctx.pointer(ctx.const_of(Type::F32));
//! let sum = module.function("sum", Linkage::Public, &[floats, Type::SIZE_T], &[Type::F32]);
//! module.define(sum, |f| {
//!     let (values, count) = (f.param(0, "values"), f.param(1, "count"));
//!     let zero = f.float(Type::F32, 0.0);
//!     let total = f.variable("total", zero);
//!     let first = f.int(Type::SIZE_T, 0);
//!     f.for_range(first, count, |f, i| {
//!         let element = f.index(values, i);
//!         let (so_far, next) = (f.load(total), f.load(element));
//!         let added = f.add(so_far, next);
//!         f.store(total, added);
//!     });
//!     let result = f.load(total);
//!     f.ret(&[result]);
//! });
//! plainc_ir::verify(&ctx, module.finish()?)?;
//! # Ok::<(), plainc_ir::Diagnostics>(())
//! ```

mod aggregates;
mod arithmetic;
mod attributes;
mod calls;
mod constants;
mod control;
mod function;
mod initialiser;
mod memory;
mod module;
mod overflow;
mod parallel;
mod tail_calls;

pub use arithmetic::COperator;
pub use attributes::Attribute;
pub use function::FunctionBuilder;
pub use initialiser::Init;
pub use module::{Linkage, ModuleBuilder};

/// A value in one function: a parameter, a constant, or the result of an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value(Handle<crate::Value>);

/// Somewhere that a value is stored: a variable, a global, an element or a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place(Handle<crate::Value>);

/// A basic block of one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(Handle<crate::Block>);

/// A function of one module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Func(Handle<usize>);

/// A global of one module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Global(Handle<usize>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Handle<Id> {
    /// An id, stamped with the builder that made it.
    Made(Id, Stamp),
    /// The result of a call that returns nothing.
    Nothing,
    /// The result of a mistake that is already recorded.
    Failed,
}

/// Random for each module, and then counted up for each of its functions.
type Stamp = u64;

/// Why a call of the builder did nothing.
enum Mistake {
    New(String),
    /// It follows from one that is already recorded.
    Earlier,
}

impl<Message: Into<String>> From<Message> for Mistake {
    fn from(message: Message) -> Self {
        Self::New(message.into())
    }
}

type Attempt<T = ()> = Result<T, Mistake>;

impl<Id> Handle<Id> {
    /// The id, if `stamp` made it. `what` says what is wrong with it otherwise.
    #[inline]
    fn open(self, stamp: Stamp, what: &str) -> Attempt<Id> {
        match self {
            Self::Made(id, maker) if maker == stamp => Ok(id),
            Self::Made(..) => Err(what.into()),
            Self::Nothing => Err("the result of a call that returns nothing is used".into()),
            Self::Failed => Err(Mistake::Earlier),
        }
    }

    #[inline]
    fn new(id: Option<Id>, stamp: Stamp) -> Self {
        id.map_or(Self::Failed, |id| Self::Made(id, stamp))
    }
}
