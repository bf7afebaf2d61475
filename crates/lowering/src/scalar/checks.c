/* Follows the helpers in a test program, and exits 0 if they are right at their edges. */
#include <stdio.h>

static int failures;
#define CHECK(condition) ((condition) ? (void)0 : (void)(failures++, puts(#condition)))

int main(void) {
  CHECK(pc_add_i32(INT32_MAX, 1) == INT32_MIN && pc_sub_i64(INT64_MIN, 1) == INT64_MAX);
  CHECK(pc_div_i32(INT32_MIN, -1) == INT32_MIN && pc_rem_i64(INT64_MIN, -1) == 0);
  CHECK(pc_div_i64(7, 0) == 0 && pc_div_u32(-1, 2) == INT32_MAX);
  CHECK(pc_div_index((size_t)-7, 2) == (size_t)-3 && pc_floordiv_index((size_t)-7, 2) == (size_t)-4);
  CHECK(pc_ceildiv_i32(7, 2) == 4 && pc_ceildiv_i32(-7, 2) == -3 && pc_ceildiv_u32(-1, 2) == INT32_MIN);
  CHECK(pc_abs_i32(INT32_MIN) == INT32_MIN && pc_min_index((size_t)-1, 1) == (size_t)-1);
  CHECK(pc_shl_i32(-1, 33) == -2 && pc_shr_u64(-1, -1) == 1 && pc_shr_i32(-8, 2) == -2);
  CHECK(pc_wrap(0x1F, 5) == -1 && pc_wrap(0x2F, 5) == 15);
  CHECK(pc_ctlz_u32(0) == 32 && pc_ctlz_u64(1) == 63 && pc_ctlz_size(0) == PC_INDEX_BITS);
  CHECK(pc_cttz_u64(0) == 64 && pc_cttz_u32(8) == 3 && pc_ctpop_u64(-2) == 63);
  CHECK(pc_mulhi_u64(-1, -1) == -2 && pc_mulhi_i64(-1, -1) == 0 && pc_mulhi_i64(INT64_MIN, 2) == -1);
  CHECK(pc_mulhi_size(SIZE_MAX, 2) == 1 && pc_mulhi_index(SIZE_MAX, 2) == SIZE_MAX);
  CHECK(pc_pow_i32(3, 4) == 81 && pc_pow_i64(-1, -3) == -1 && pc_pow_i64(2, -1) == 0);
  CHECK(signbit(pc_minimum_f32(0.0f, -0.0f)) && !signbit(pc_maximum_f64(-0.0, 0.0)));
  CHECK(isnan(pc_maximum_f32(1, NAN)) && isnan(pc_minimum_f64(NAN, 1)) && pc_maximum_f32(1, 2) == 2);
  CHECK(pc_maxnum_f32(NAN, 1) == 1 && pc_minnum_f64(1, NAN) == 1);
  CHECK(pc_sqrt_f32(9) == 3 && isnan(pc_sqrt_f64(-1)));
  CHECK(pc_powi_f32(2, -2) == 0.25f && pc_powi_f64(-1, INT64_MIN) == 1);
  CHECK(pc_near_f32(1, 1.000001f) && !pc_near_f32(1, 1.001f) && pc_near_f64(0.0, -0.0));
  CHECK(pc_trunc_f64_i32(-2147483648.5) == INT32_MIN && pc_trunc_f32_u32(3e9f) == -1294967296);
  CHECK(pc_round_f32_i32(2.5f) == 3 && pc_round_f32_i32(-2.5f) == -3 && pc_round_f32_i32(0.49999997f) == 0);
  CHECK(pc_round_f32_i32(NAN) == 0 && pc_round_f32_i32(3e9f) == INT32_MAX);
  CHECK(pc_round_f64_i64(-1e19) == INT64_MIN && pc_round_f32_u32(-1) == 0 && pc_round_f32_u64(1e20f) == -1);
  CHECK(pc_roundeven_f32(2.5f) == 2 && pc_roundeven_f64(-3.5) == -4 && signbit(pc_roundeven_f32(-0.5f)));
  CHECK(pc_roundeven_f32(8388607.5f) == 8388608 && pc_roundeven_f32(-1e30f) == -1e30f && isnan(pc_roundeven_f32(NAN)));
  CHECK(!signbit(pc_maximum_f32(0.0f, -0.0f)) && signbit(pc_maximum_f64(-1, -0.0)) && !signbit(pc_maximum_f64(-0.0, 0.0)));
  CHECK(signbit(pc_minimum_f32(-0.0f, 0.0f)) && signbit(pc_minimum_f64(0.0, -0.0)) && pc_minimum_f32(-1, -0.0f) == -1);
  CHECK(pc_narrow_bf16(1.00390625f) == 0x3F80 && pc_narrow_bf16(pc_to_odd(1.00390625 + 1e-12)) == 0x3F81);
  CHECK(pc_narrow_bf16(pc_fma_to_odd(1.0625f, 1.0625f, 1e-30f)) == 0x3F91);
  pc_i128 big = pc_shl_i128(pc_from_i128(-3), pc_from_i128(100));
  CHECK(pc_real_i128(big, 64) == ldexp(-3, 100) && pc_compare_i128(pc_trunc_i128(ldexp(-3, 100)), big) == 0);
  CHECK(pc_word_i128(pc_floordiv_i128(pc_from_i128(7), big), 1) == -1 && pc_cttz_u128(big, 128) == 100);
  return failures;
}
