
/* exp, tanh and erf of a float, for ops that allow an approximation. They have no branch and no
   table, so that a loop over them can be vectorised, and they keep NaN and infinity. */

/* The magnitude of `x`, cut to `limit`. GCC would turn a comparison of floats into a branch, so
   their bits are compared, in an order that starts with the NaNs. */
static inline float pc_magnitude_within(float x, float limit) {
  const uint32_t first_nan = 0x7F800001;
  uint32_t rank = (uint32_t)(pc_bitcast_f32_i32(x) & 0x7FFFFFFF) - first_nan;
  uint32_t most = (uint32_t)pc_bitcast_f32_i32(limit) - first_nan;
  return pc_bitcast_i32_f32((int32_t)((rank < most ? rank : most) + first_nan));
}

/* a + b * x + c * x^2 + d * x^3 + e * x^4, in chains that do not wait for each other. */
static inline float pc_quartic(float x, float a, float b, float c, float d, float e) {
  float upper = pc_fused_f32(e, x * x, pc_fused_f32(d, x, c));
  return pc_fused_f32(upper, x * x, pc_fused_f32(b, x, a));
}

/* The integer nearest to x / ln 2, which is left in the low bits of a sum near 1.5 * 2^23. */
static inline int32_t pc_doublings(float x) {
  return (pc_bitcast_f32_i32(pc_fused_f32(x, 1.442695f, 12583168.0f)) & 511) - 256;
}

/* exp(x) / 2^n - 1, where n is pc_doublings(x). The first part of ln 2 has an exact product. */
static inline float pc_exp_rest(float x, int32_t n) {
  float r = pc_fused_f32((float)n, 2.1219444e-4f, pc_fused_f32((float)n, -0.693359375f, x));
  float p = pc_quartic(r, 0.49999997f, 0.16666543f, 0.0416672f, 0.008366543f, 0.001388253f);
  return pc_fused_f32(p, r * r, r);
}

/* 2^n, for n from -126 to 127. */
static inline float pc_two_to(int32_t n) {
  return pc_bitcast_i32_f32(((n + 127) & 255) << 23);
}

/* Within about 1 ulp. The scale comes in two halves, to reach infinity and the subnormal numbers. */
static inline float pc_expf(float x) {
  float limited = copysignf(pc_magnitude_within(x, 104.0f), x);
  int32_t n = pc_doublings(limited), half = ((n + 256) >> 1) - 128;
  /* A product that is exactly zero is much quicker than one that underflows. */
  float scale = pc_bitcast_i32_f32(pc_bitcast_f32_i32(pc_two_to(half)) & -(int32_t)(n > -150));
  return pc_fused_f32(pc_exp_rest(limited, n), scale, scale) * pc_two_to(n - half);
}

/* exp(x) - 1, for a magnitude under 87. */
static inline float pc_expm1_within(float x) {
  int32_t n = pc_doublings(x);
  return pc_fused_f32(pc_two_to(n), pc_exp_rest(x, n), pc_two_to(n) - 1.0f);
}

/* Within 3 ulp. */
static inline float pc_tanhf(float x) {
  float grown = pc_expm1_within(2.0f * pc_magnitude_within(x, 10.0f));
  return copysignf(grown / (grown + 2.0f), x);
}

/* Within 3 ulp. The polynomial is fitted to -ln(erfc(a)) / a - 1. */
static inline float pc_erff(float x) {
  float a = pc_magnitude_within(x, 4.0f);
  float upper =
      pc_quartic(a, -0.019321812f, 2.0584819e-4f, 1.2516541e-3f, -3.8096882e-4f, 4.0703693e-5f);
  float lower = pc_fused_f32(pc_fused_f32(0.10281444f, a, 0.63661647f), a, 0.12837921f);
  float p = pc_fused_f32(upper, a * a * a, lower);
  return copysignf(pc_expm1_within(-pc_fused_f32(p, a, a)), x);
}
