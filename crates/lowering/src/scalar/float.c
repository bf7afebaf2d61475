/* Operations on floats, and conversions that are defined for all operands. */
#include <math.h>
#include <string.h>

static inline int32_t pc_bitcast_f32_i32(float a) {
  int32_t bits;
  memcpy(&bits, &a, sizeof bits);
  return bits;
}

static inline int64_t pc_bitcast_f64_i64(double a) {
  int64_t bits;
  memcpy(&bits, &a, sizeof bits);
  return bits;
}

static inline float pc_bitcast_i32_f32(int32_t bits) {
  float a;
  memcpy(&a, &bits, sizeof a);
  return a;
}

static inline double pc_bitcast_i64_f64(int64_t bits) {
  double a;
  memcpy(&a, &bits, sizeof a);
  return a;
}

#ifdef __FLT16_MAX__
__extension__ static inline int16_t pc_bitcast_f16_i16(_Float16 a) {
  int16_t bits;
  memcpy(&bits, &a, sizeof bits);
  return bits;
}
#endif

#ifdef __FLT16_MAX__
__extension__ static inline _Float16 pc_bitcast_i16_f16(int16_t bits) {
  _Float16 a;
  memcpy(&a, &bits, sizeof a);
  return a;
}
#endif

#if defined(__BFLT16_MAX__) || defined(__clang__)
__extension__ static inline int16_t pc_bitcast_bf16_i16(__bf16 a) {
  int16_t bits;
  memcpy(&bits, &a, sizeof bits);
  return bits;
}
#endif

#if defined(__BFLT16_MAX__) || defined(__clang__)
__extension__ static inline __bf16 pc_bitcast_i16_bf16(int16_t bits) {
  __bf16 a;
  memcpy(&a, &bits, sizeof a);
  return a;
}
#endif

static inline float pc_min_f32(float a, float b) { return b < a ? b : a; }

static inline double pc_min_f64(double a, double b) { return b < a ? b : a; }

static inline float pc_max_f32(float a, float b) { return b > a ? b : a; }

static inline double pc_max_f64(double a, double b) { return b > a ? b : a; }

/* On other targets clang's builtins can need functions that the C library lacks. */
#if defined(__has_builtin) && (defined(__x86_64__) || defined(__aarch64__))
#define PC_HAS_BUILTIN(name) __has_builtin(name)
#else
#define PC_HAS_BUILTIN(name) 0
#endif

/* A number wins over NaN. Only clang computes fminf without a call. */
static inline float pc_minnum_f32(float a, float b) {
#ifdef __clang__
  return fminf(a, b);
#else
  return isnan(a) || b < a ? b : a;
#endif
}

/* A number wins over NaN. Only clang computes fmin without a call. */
static inline double pc_minnum_f64(double a, double b) {
#ifdef __clang__
  return fmin(a, b);
#else
  return isnan(a) || b < a ? b : a;
#endif
}

/* A number wins over NaN. Only clang computes fmaxf without a call. */
static inline float pc_maxnum_f32(float a, float b) {
#ifdef __clang__
  return fmaxf(a, b);
#else
  return isnan(a) || b > a ? b : a;
#endif
}

/* A number wins over NaN. Only clang computes fmax without a call. */
static inline double pc_maxnum_f64(double a, double b) {
#ifdef __clang__
  return fmax(a, b);
#else
  return isnan(a) || b > a ? b : a;
#endif
}

/* NaN wins over a number, and -0 over +0. It branches only on those rare operands. */
static inline float pc_minimum_f32(float a, float b) {
#if PC_HAS_BUILTIN(__builtin_elementwise_minimum)
  (void)pc_bitcast_f32_i32(b); /* Only the other branch calls it. */
  return __builtin_elementwise_minimum(a, b);
#else
  if (isunordered(a, b)) return a + b;
  if (pc_bitcast_f32_i32(b) == INT32_MIN) return a < 0 ? a : b;
  return b < a ? b : a;
#endif
}

/* NaN wins over a number, and -0 over +0. It branches only on those rare operands. */
static inline double pc_minimum_f64(double a, double b) {
#if PC_HAS_BUILTIN(__builtin_elementwise_minimum)
  (void)pc_bitcast_f64_i64(b); /* Only the other branch calls it. */
  return __builtin_elementwise_minimum(a, b);
#else
  if (isunordered(a, b)) return a + b;
  if (pc_bitcast_f64_i64(b) == INT64_MIN) return a < 0 ? a : b;
  return b < a ? b : a;
#endif
}

/* NaN wins over a number, and +0 over -0. It branches only on those rare operands. */
static inline float pc_maximum_f32(float a, float b) {
#if PC_HAS_BUILTIN(__builtin_elementwise_maximum)
  (void)pc_bitcast_f32_i32(b); /* Only the other branch calls it. */
  return __builtin_elementwise_maximum(a, b);
#else
  if (isunordered(a, b)) return a + b;
  if (pc_bitcast_f32_i32(b) == INT32_MIN) return a < 0 ? b : a;
  return a > b ? a : b;
#endif
}

/* NaN wins over a number, and +0 over -0. It branches only on those rare operands. */
static inline double pc_maximum_f64(double a, double b) {
#if PC_HAS_BUILTIN(__builtin_elementwise_maximum)
  (void)pc_bitcast_f64_i64(b); /* Only the other branch calls it. */
  return __builtin_elementwise_maximum(a, b);
#else
  if (isunordered(a, b)) return a + b;
  if (pc_bitcast_f64_i64(b) == INT64_MIN) return a < 0 ? b : a;
  return a > b ? a : b;
#endif
}

/* Unlike sqrtf, the builtin does not set errno, so a loop of it can be vectorised. */
static inline float pc_sqrt_f32(float a) {
#if PC_HAS_BUILTIN(__builtin_elementwise_sqrt)
  return __builtin_elementwise_sqrt(a);
#else
  return sqrtf(a);
#endif
}

/* Unlike sqrt, the builtin does not set errno, so a loop of it can be vectorised. */
static inline double pc_sqrt_f64(double a) {
#if PC_HAS_BUILTIN(__builtin_elementwise_sqrt)
  return __builtin_elementwise_sqrt(a);
#else
  return sqrt(a);
#endif
}

/* The nearest whole number, with ties to even, whatever the rounding mode. */
static inline float pc_roundeven_f32(float a) {
#if (defined(__SSE4_1__) || defined(__aarch64__)) && PC_HAS_BUILTIN(__builtin_elementwise_roundeven)
  (void)pc_bitcast_i32_f32(pc_bitcast_f32_i32(a)); /* Only the other branch calls them. */
  return __builtin_elementwise_roundeven(a);
#else
  /* Masks take the place of branches, so that GCC can vectorise it. From 2^23 on, all are whole. */
  int32_t bits = pc_bitcast_f32_i32(a);
  int32_t rounded = -(int32_t)((bits & 0x7FFFFFFF) < 0x4B000000) & 0x7FFFFFFF;
  float size = pc_bitcast_i32_f32(bits & rounded);
  int32_t whole = (int32_t)size;
  whole += pc_bitcast_f32_i32(size - (float)whole) + (whole & 1) > pc_bitcast_f32_i32(0.5f);
  return pc_bitcast_i32_f32(pc_bitcast_f32_i32((float)whole) | (bits & ~rounded));
#endif
}

/* The nearest whole number, with ties to even, whatever the rounding mode. */
static inline double pc_roundeven_f64(double a) {
#if (defined(__SSE4_1__) || defined(__aarch64__)) && PC_HAS_BUILTIN(__builtin_elementwise_roundeven)
  return __builtin_elementwise_roundeven(a);
#else
  if (!(fabs(a) < 4503599627370496.0)) return a;
  int64_t whole = (int64_t)fabs(a);
  double rest = fabs(a) - (double)whole;
  return copysign((double)(whole + (rest > 0.5 || (rest == 0.5 && whole % 2))), a);
#endif
}

/* a * b + c, rounded once where that is quick. */
static inline float pc_fused_f32(float a, float b, float c) {
#if defined(FP_FAST_FMAF) || defined(__FMA__) || defined(__ARM_FEATURE_FMA)
  return fmaf(a, b, c);
#else
  return a * b + c;
#endif
}

/* a * b + c, rounded once where that is quick. */
static inline double pc_fused_f64(double a, double b, double c) {
#if defined(FP_FAST_FMA) || defined(__FMA__) || defined(__aarch64__)
  return fma(a, b, c);
#else
  return a * b + c;
#endif
}

static inline float pc_widen_bf16(uint16_t bits) {
  return pc_bitcast_i32_f32((int32_t)((uint32_t)bits << 16));
}

/* Rounds to nearest, with ties to even. A NaN becomes a quiet one. */
static inline uint16_t pc_narrow_bf16(float a) {
  uint32_t bits = (uint32_t)pc_bitcast_f32_i32(a);
  return (uint16_t)(isnan(a) ? bits >> 16 | 0x40 : (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

/* The float that a + rest is, or else its neighbour whose last bit is set. From there, rounding to
   a narrower float gives what rounding the sum itself does. */
static inline float pc_sum_to_odd(double a, double rest) {
  float nearest = (float)a;
  double error = (a - (double)nearest) + rest;
  int32_t bits = pc_bitcast_f32_i32(nearest);
  if (!isfinite(nearest) || error == 0 || bits % 2 != 0) return nearest;
  return pc_bitcast_i32_f32((error < 0) == (bits < 0) ? bits + 1 : bits - 1);
}

static inline float pc_to_odd(double a) { return pc_sum_to_odd(a, 0); }

/* a * b + c, to be rounded again. The product is exact, and so is what the sum loses. */
static inline float pc_fma_to_odd(float a, float b, float c) {
  double product = (double)a * (double)b, sum = product + (double)c, added = sum - product;
  return pc_sum_to_odd(sum, (product - (sum - added)) + ((double)c - added));
}

static inline float pc_powi_f32(float base, int64_t power) {
  float result = 1;
  for (uint64_t rest = (uint64_t)pc_abs_i64(power); rest != 0; rest >>= 1) {
    if (rest & 1) result *= base;
    base *= base;
  }
  return power < 0 ? 1 / result : result;
}

static inline double pc_powi_f64(double base, int64_t power) {
  double result = 1;
  for (uint64_t rest = (uint64_t)pc_abs_i64(power); rest != 0; rest >>= 1) {
    if (rest & 1) result *= base;
    base *= base;
  }
  return power < 0 ? 1 / result : result;
}

/* Equal, or of one sign and less than 100 units in the last place apart. */
static inline int pc_near_f32(float a, float b) {
  int32_t apart = pc_abs_i32(pc_sub_i32(pc_bitcast_f32_i32(a), pc_bitcast_f32_i32(b)));
  return (a >= 0) == (b >= 0) ? apart < 100 : a == b;
}

/* Equal, or of one sign and less than 5e10 units in the last place apart. */
static inline int pc_near_f64(double a, double b) {
  int64_t apart = pc_abs_i64(pc_sub_i64(pc_bitcast_f64_i64(a), pc_bitcast_f64_i64(b)));
  return (a >= 0) == (b >= 0) ? apart < 50000000000 : a == b;
}

static inline int32_t pc_trunc_f32_i32(float a) {
  return fabsf(a) < 2147483648.0f ? (int32_t)a : INT32_MIN;
}

static inline int32_t pc_trunc_f64_i32(double a) {
  return fabs(a) < 2147483648.0 ? (int32_t)a : INT32_MIN;
}

static inline int64_t pc_trunc_f32_i64(float a) {
  return fabsf(a) < 9223372036854775808.0f ? (int64_t)a : INT64_MIN;
}

static inline int64_t pc_trunc_f64_i64(double a) {
  return fabs(a) < 9223372036854775808.0 ? (int64_t)a : INT64_MIN;
}

static inline int32_t pc_trunc_f32_u32(float a) {
  return a > -1 && a < 4294967296.0f ? (int32_t)(uint32_t)a : 0;
}

static inline int32_t pc_trunc_f64_u32(double a) {
  return a > -1 && a < 4294967296.0 ? (int32_t)(uint32_t)a : 0;
}

static inline int64_t pc_trunc_f32_u64(float a) {
  return a > -1 && a < 18446744073709551616.0f ? (int64_t)(uint64_t)a : 0;
}

static inline int64_t pc_trunc_f64_u64(double a) {
  return a > -1 && a < 18446744073709551616.0 ? (int64_t)(uint64_t)a : 0;
}

/* Rounds halves away from zero, saturates, and takes NaN to 0. */
static inline int32_t pc_round_f32_i32(float a) {
  if (!(fabsf(a) < 2147483648.0f)) return a > 0 ? INT32_MAX : a < 0 ? INT32_MIN : 0;
  int32_t whole = (int32_t)a;
  return whole + (int32_t)(2 * (a - (float)whole));
}

/* Rounds halves away from zero, saturates, and takes NaN to 0. */
static inline int64_t pc_round_f64_i64(double a) {
  if (!(fabs(a) < 9223372036854775808.0)) return a > 0 ? INT64_MAX : a < 0 ? INT64_MIN : 0;
  int64_t whole = (int64_t)a;
  return whole + (int64_t)(2 * (a - (double)whole));
}

static inline int64_t pc_round_f32_i64(float a) { return pc_round_f64_i64(a); }

/* Rounds halves up, saturates, and takes NaN to 0. */
static inline int32_t pc_round_f32_u32(float a) {
  return a >= 4294967296.0f ? -1 : pc_trunc_f32_u32(roundf(a));
}

/* Rounds halves up, saturates, and takes NaN to 0. */
static inline int64_t pc_round_f64_u64(double a) {
  return a >= 18446744073709551616.0 ? -1 : pc_trunc_f64_u64(round(a));
}

static inline int64_t pc_round_f32_u64(float a) { return pc_round_f64_u64(a); }

/* Where clang can tell that fmodf sets no errno, it wrongly assumes that it is given no NaN. */
static inline float pc_fmod_f32(float a, float b) {
  return isnan(a) || isnan(b) ? a + b : fmodf(a, b);
}

/* Where clang can tell that fmod sets no errno, it wrongly assumes that it is given no NaN. */
static inline double pc_fmod_f64(double a, double b) {
  return isnan(a) || isnan(b) ? a + b : fmod(a, b);
}
