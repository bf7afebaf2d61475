//! The C that tiles are made of.

use plainc_ir::{Context, Cursor, Type, Value};

use crate::support::{Calls, Helper, helpers};

/// It comes after [`crate::kernel::SUPPORT`].
pub(crate) const SUPPORT: &str = concat!(
    include_str!("numbers.h"),
    "\n",
    include_str!("vectors.h"),
    "\n",
    include_str!("wide_vectors.h"),
    "\n",
    include_str!("halves.h")
);

helpers! { in [SUPPORT]:
    UNROLLED "PC_UNROLLED" Write;
    WIDE "PC_WIDE" Write;
    IS_WIDE "pc_is_wide" Read;
    VECTOR "pc_" Pure;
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
    BYTES "pc_bytes" Pure;
    COPY_UNSIGNED "pc_copy_unsigned" Write;
    LOAD_BYTES "pc_load_bytes" Read;
    LOAD_TAPS "pc_load_taps" Read;
    SPLAT_BYTES "pc_splat_bytes" Read;
    DOT_BYTES "pc_dot_bytes" Pure;
    QUAD "pc_quad" Pure;
    LOAD_QUAD "pc_load_quad_" Read;
    WIDEN_QUAD "pc_widen_quad" Write;
    LOWER_BYTES "pc_lower_bytes" Pure;
    DOT_QUADS "pc_dot_quads" Pure;
    SATURATE "pc_saturate_i8" Pure;
}

/// The primitives on vectors of this many lanes.
#[derive(Clone, Copy)]
pub(super) struct Vectors(pub(super) i64);

impl Vectors {
    /// The member of `family` for numbers of type `element`.
    fn member(self, ctx: &Context, family: &Helper, element: Type) -> Helper {
        family.of(&format!("{}x{}", ctx.show(element), self.0))
    }

    /// The type of the vector that holds numbers of type `element`. Integers are widened to 32 bits.
    pub(super) fn ty(self, ctx: &Context, element: Type) -> Type {
        self.member(ctx, &VECTOR, lane_of(element)).ty(ctx)
    }

    /// A call of the member of `family` that works on vectors of `element`, and gives one.
    pub(super) fn call(
        self,
        at: &mut Cursor,
        family: &Helper,
        element: Type,
        args: &[Value],
    ) -> Value {
        let (helper, ty) =
            (self.member(at.ctx, family, lane_of(element)), self.ty(at.ctx, element));
        at.helper(helper, args).value(ty)
    }

    /// `yes` where `comparison` holds of `a` and `b`, and elsewhere `no`.
    pub(super) fn choose(
        self,
        at: &mut Cursor,
        comparison: &Helper,
        [a, b, yes, no]: [Value; 4],
    ) -> Value {
        let helper = self.member(at.ctx, comparison, Type::F32);
        let ty = self.member(at.ctx, &VECTOR, Type::I1).ty(at.ctx);
        let holds = at.helper(helper, &[a, b]).value(ty);
        self.call(at, &CHOOSE, Type::F32, &[holds, yes, no])
    }

    /// The first `count` lanes from `pointer`, which points to an `element`.
    pub(super) fn load(self, at: &mut Cursor, pointer: Value, element: Type, count: i64) -> Value {
        let (helper, ty) = (self.member(at.ctx, &LOAD, element), self.ty(at.ctx, element));
        let count = at.int(count, Type::I32);
        at.helper(helper, &[pointer, count]).value(ty)
    }

    pub(super) fn store(
        self,
        at: &mut Cursor,
        pointer: Value,
        element: Type,
        vector: Value,
        count: i64,
    ) {
        let (helper, count) = (self.member(at.ctx, &STORE, element), at.int(count, Type::I32));
        at.helper(helper, &[pointer, vector, count]).build();
    }
}

fn lane_of(element: Type) -> Type {
    if element == Type::F32 { element } else { Type::I32 }
}
