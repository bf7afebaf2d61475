//! The C that tiles are made of.

use plainc_ir::{Context, Cursor, Type, Value};

use crate::support::{Calls, Helper, helpers};

/// It comes after [`crate::kernel::SUPPORT`].
pub(crate) const SUPPORT: &str = concat!(
    include_str!("numbers.h"),
    "\n",
    include_str!("vectors.h"),
    "\n",
    include_str!("halves.h")
);

helpers! { in [SUPPORT]:
    FLOATS "pc_f32x8" Pure;
    INTEGERS "pc_i32x8" Pure;
    ADD "pc_add_" Pure;
    SUB "pc_sub_" Pure;
    MUL "pc_mul_" Pure;
    DIV "pc_div_" Pure;
    MAX "pc_max_" Pure;
    MIN "pc_min_" Pure;
    AND "pc_and_" Pure;
    SHR "pc_shr_" Pure;
    LESS "pc_less_" Pure;
    AT_MOST "pc_at_most_" Pure;
    EQUAL "pc_equal_" Pure;
    FMA "pc_fma_" Pure;
    CHOOSE "pc_choose_" Pure;
    UPPER_HALF "pc_upper_half_" Pure;
    CONVERT "pc_to_" Pure;
    SPLAT "pc_splat_" Pure;
    LOAD "pc_load_" Read;
    STORE "pc_store_" Write;
    PREFETCH "pc_fetch_ahead" Write;
    PAIRS "pc_pairs" Pure;
    LOAD_PAIRS "pc_load_pairs_" Read;
    STORE_PAIRS "pc_store_pairs" Write;
    SPLAT_PAIR "pc_splat_pair" Read;
    DOT_PAIRS "pc_dot_pairs" Pure;
    QUAD "pc_quad" Pure;
    LOAD_QUAD "pc_load_quad_" Read;
    WIDEN_QUAD "pc_widen_quad" Write;
    LOWER_BYTES "pc_lower_bytes" Pure;
    DOT_QUADS "pc_dot_quads" Pure;
    SATURATE "pc_saturate_i8" Pure;
}

/// The lanes of a vector.
pub(super) const LANES: i64 = 8;

/// The type of the vector that holds numbers of type `element`. Integers are widened to 32 bits.
pub(super) fn vector_of(ctx: &Context, element: Type) -> Type {
    if element == Type::F32 { FLOATS.ty(ctx) } else { INTEGERS.ty(ctx) }
}

/// A call of the member of `family` that works on vectors of `element`, and gives one.
pub(super) fn lanewise(at: &mut Cursor, family: &Helper, element: Type, args: &[Value]) -> Value {
    let ty = vector_of(at.ctx, element);
    at.helper(family.of(if element == Type::F32 { "f32x8" } else { "i32x8" }), args).value(ty)
}

/// The first `count` lanes from `pointer`, which points to an `element`.
pub(super) fn load(at: &mut Cursor, pointer: Value, element: Type, count: i64) -> Value {
    let (helper, ty) =
        (LOAD.of(&format!("{}x8", at.ctx.show(element))), vector_of(at.ctx, element));
    let count = at.int(count, Type::I32);
    at.helper(helper, &[pointer, count]).value(ty)
}

pub(super) fn store(at: &mut Cursor, pointer: Value, element: Type, vector: Value, count: i64) {
    let (helper, count) =
        (STORE.of(&format!("{}x8", at.ctx.show(element))), at.int(count, Type::I32));
    at.helper(helper, &[pointer, vector, count]).build();
}
