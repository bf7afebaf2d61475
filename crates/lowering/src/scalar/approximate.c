
/* exp, tanh and erf of a float, for ops that allow an approximation. They have no branch and no
   table, so that a loop over them can be vectorised, and they keep NaN and infinity. */

/* `x`, with its magnitude cut to `limit`. GCC would turn a comparison of floats into a branch. */
static inline float pc_limited(float x, float limit) {
  int32_t bits = pc_bitcast_f32_i32(x);
  int32_t excess = (bits & 0x7FFFFFFF) - pc_bitcast_f32_i32(limit);
  int32_t is_over = (excess > 0) & ((bits & 0x7FFFFFFF) <= 0x7F800000);
  return pc_bitcast_i32_f32(bits - (excess & -is_over));
}

/* The integer nearest to x / ln 2, which is left in the low bits of a sum near 1.5 * 2^23. */
static inline int32_t pc_doublings(float x) {
  return (pc_bitcast_f32_i32(x * 1.442695f + 12583168.0f) & 511) - 256;
}

/* exp(x) / 2^n - 1, where n is pc_doublings(x). The first part of ln 2 has an exact product. */
static inline float pc_exp_rest(float x, int32_t n) {
  float r = x - (float)n * 0.693359375f + (float)n * 2.1219444e-4f;
  float p = (0.001388253f * r + 0.008366543f) * r + 0.0416672f;
  return ((p * r + 0.16666543f) * r + 0.49999997f) * (r * r) + r;
}

/* 2^n, for n from -126 to 127. */
static inline float pc_two_to(int32_t n) {
  return pc_bitcast_i32_f32(((n + 127) & 255) << 23);
}

/* exp(x) - 1, for a magnitude under 87. */
static inline float pc_expm1_within(float x) {
  int32_t n = pc_doublings(x);
  return pc_two_to(n) * pc_exp_rest(x, n) + (pc_two_to(n) - 1.0f);
}

/* Within about 1 ulp. The scale comes in two halves, to reach infinity and the subnormal numbers. */
static inline float pc_expf(float x) {
  float limited = pc_limited(x, 104.0f);
  int32_t n = pc_doublings(limited), half = ((n + 256) >> 1) - 128;
  /* A product that is exactly zero is much quicker than one that underflows. */
  float scale = pc_bitcast_i32_f32(pc_bitcast_f32_i32(pc_two_to(half)) & -(int32_t)(n > -150));
  return (pc_exp_rest(limited, n) + 1.0f) * scale * pc_two_to(n - half);
}

/* Within 3 ulp. */
static inline float pc_tanhf(float x) {
  float grown = pc_expm1_within(2.0f * pc_limited(fabsf(x), 10.0f));
  return copysignf(grown / (grown + 2.0f), x);
}

/* Within 3 ulp. The polynomial is fitted to -ln(erfc(a)) / a - 1. */
static inline float pc_erff(float x) {
  float a = pc_limited(fabsf(x), 4.0f);
  float p = ((4.0703693e-5f * a - 3.8096882e-4f) * a + 1.2516541e-3f) * a + 2.0584819e-4f;
  p = (((p * a - 0.019321812f) * a + 0.10281444f) * a + 0.63661647f) * a + 0.12837921f;
  return copysignf(pc_expm1_within(-(p * a + a)), x);
}
