//! Uniqued, open types.
//!
//! A type is a Rust struct that implements [`TypeDef`], and its fields are its identity. A dialect
//! registers it as an [`AbstractType`] with the interfaces it supports: [`TextForm`] for MLIR text
//! and [`CSpelling`] for C. The dialects in this module use nothing that others cannot.

pub mod builtin;
pub mod c;
pub mod emitc;
mod interfaces;
pub mod opencl;
mod registry;
mod roles;
pub mod tosa;
pub mod vm;

pub use interfaces::{CForm, CSpelling, Param, TextForm};
pub use registry::{AbstractType, Mutable, Part, TypeDef, TypeError};
pub(crate) use registry::{Registry, TypeEntry};
pub use roles::Role;

use crate::Context;
use builtin::{Float, Integer, Signedness::*};

/// A size, stride or offset that is known only at run time: `?` in MLIR text.
pub const DYNAMIC: i64 = i64::MIN;

/// A handle to an interned type. The associated constants are valid in every context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Type {
    index: u32,
    /// The id of the owning context, or zero for the constants.
    context: u32,
}

macro_rules! common_types {
    ($($name:ident $text:literal = $storage:expr,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Common { $($name,)* Count }

        impl Type {
            $(
                #[doc = concat!("`", $text, "`.")]
                pub const $name: Self = Self { index: Common::$name as u32, context: 0 };
            )*
        }

        fn intern_common_types(ctx: &Context) {
            $(
                let ty = ctx.intern($storage);
                debug_assert_eq!(ty, Type::$name);
            )*
        }
    };
}

common_types! {
    I1 "i1" = Integer { width: 1, signedness: Signless },
    I8 "i8" = Integer { width: 8, signedness: Signless },
    I16 "i16" = Integer { width: 16, signedness: Signless },
    I32 "i32" = Integer { width: 32, signedness: Signless },
    I64 "i64" = Integer { width: 64, signedness: Signless },
    SI8 "si8" = Integer { width: 8, signedness: Signed },
    SI16 "si16" = Integer { width: 16, signedness: Signed },
    SI32 "si32" = Integer { width: 32, signedness: Signed },
    SI64 "si64" = Integer { width: 64, signedness: Signed },
    U8 "ui8" = Integer { width: 8, signedness: Unsigned },
    U16 "ui16" = Integer { width: 16, signedness: Unsigned },
    U32 "ui32" = Integer { width: 32, signedness: Unsigned },
    U64 "ui64" = Integer { width: 64, signedness: Unsigned },
    INDEX "index" = builtin::Index,
    F16 "f16" = Float { name: "f16", width: 16 },
    BF16 "bf16" = Float { name: "bf16", width: 16 },
    F32 "f32" = Float { name: "f32", width: 32 },
    F64 "f64" = Float { name: "f64", width: 64 },
    NONE "none" = builtin::NoneType,
    SIZE_T "!emitc.size_t" = emitc::SizeT,
    SSIZE_T "!emitc.ssize_t" = emitc::SignedSizeT,
    PTRDIFF_T "!emitc.ptrdiff_t" = emitc::PtrDiffT,
    VOID "!c.void" = c::Void,
    VM_BUFFER "!vm.buffer" = vm::Buffer,
    VM_ANY_REF "!vm.ref<?>" = vm::Ref(None),
}

impl Type {
    /// What a constructor gives for a type that is not registered. No context accepts it.
    const UNREGISTERED: Self = Self { index: u32::MAX, context: 0 };

    /// Whether this is one of the associated constants, which need no checking.
    #[inline]
    pub fn is_common(self) -> bool {
        self.index < Common::Count as u32
    }

    /// Whether this is one of the four float types that C can hold.
    pub fn is_common_float(self) -> bool {
        matches!(self, Self::F16 | Self::BF16 | Self::F32 | Self::F64)
    }

    /// What [`Context::bit_width`] gives for one of the associated constants.
    #[inline]
    pub fn common_width(self) -> Option<u32> {
        match self {
            Self::I1 => Some(1),
            Self::I8 | Self::SI8 | Self::U8 => Some(8),
            Self::I16 | Self::SI16 | Self::U16 | Self::F16 | Self::BF16 => Some(16),
            Self::I32 | Self::SI32 | Self::U32 | Self::F32 => Some(32),
            Self::I64 | Self::SI64 | Self::U64 | Self::F64 => Some(64),
            _ => None,
        }
    }
}

pub(crate) fn register_dialects(ctx: &mut Context) {
    builtin::register(ctx);
    emitc::register(ctx);
    c::register(ctx);
    vm::register(ctx);
    tosa::register(ctx);
    intern_common_types(ctx);
}
