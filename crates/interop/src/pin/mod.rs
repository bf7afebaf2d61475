//! The JSON in which openEuler's GCC plugin describes C types to pin-server.
//!
//! [`read`] takes the early form, which has `readonly` on every node, and the current one, which
//! has `elemConst` on pointers. [`write()`] gives the current form, laid out as the plugin does it.
//!
//! ```
//! use plainc_interop::pin;
//! use plainc_ir::{Context, Type};
//!
//! let ctx = Context::new();
//! let ty = ctx.pointer(ctx.const_of(Type::F32));
//! let message = pin::write(&ctx, ty)?;
//! assert!(message.contains(r#""elemConst" : "1""#));
//! assert_eq!(pin::read(&ctx, &message)?, ty);
//! # Ok::<(), plainc_interop::Error>(())
//! ```

mod json;
mod read;
mod write;

use plainc_ir::types::builtin::Signedness::{Signed, Signless, Unsigned};
use plainc_ir::types::c::Undefined;
use plainc_ir::{Context, Type};
pub use read::read;
pub use write::{write, write_by_tag};

/// How many bytes a message that is written may have.
pub const MESSAGE_BYTES: usize = 64 << 20;

/// The values of `id` that are not rows of [`NUMBERS`].
mod id {
    pub const UNDEFINED: u32 = 0;
    pub const VOID: u32 = 1;
    pub const BOOL: u32 = 12;
    pub const FUNCTION: u32 = 15;
    pub const POINTER: u32 = 16;
    pub const STRUCT: u32 = 17;
    pub const ARRAY: u32 = 18;
    pub const VECTOR: u32 = 19;
}

/// An integer or float type: its `id`, its `width`, and for an integer whether it is `signed`.
#[derive(Clone, Copy)]
struct Number {
    id: u32,
    width: u32,
    signed: Option<bool>,
}

const fn number(id: u32, width: u32, signed: Option<bool>) -> Number {
    Number { id, width, signed }
}

const NUMBERS: [Number; 12] = [
    number(2, 1, Some(false)),
    number(3, 8, Some(false)),
    number(4, 16, Some(false)),
    number(5, 32, Some(false)),
    number(6, 64, Some(false)),
    number(7, 1, Some(true)),
    number(8, 8, Some(true)),
    number(9, 16, Some(true)),
    number(10, 32, Some(true)),
    number(11, 64, Some(true)),
    number(13, 32, None),
    number(14, 64, None),
];

impl Number {
    /// Signed integers are signless, as they are in modules, except that `i1` is `bool`.
    fn ty(self, ctx: &Context) -> Type {
        match (self.signed, self.width) {
            (None, 32) => Type::F32,
            (None, _) => Type::F64,
            (Some(false), width) => ctx.integer(width, Unsigned),
            (Some(true), 1) => ctx.integer(1, Signed),
            (Some(true), width) => ctx.integer(width, Signless),
        }
    }
}

/// Whether a GCC vector can hold `element`. Enums and `__int128` arrive as undefined types.
fn is_lane(ctx: &Context, element: Type) -> bool {
    ctx.bit_width(element).is_some() || matches!(ctx.get(element), Some(Undefined::Other { .. }))
}
