/* What kernels and their guards need. */
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Inlined behind many error exits, a kernel would be compiled as if it seldom ran. GCC must not
   look into it either: 12.2 can mistake its own form of an address for null, and drop the call. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__)
#define PC_KERNEL __attribute__((__noipa__))
#elif defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__)
#define PC_KERNEL __attribute__((__noinline__))
#else
#define PC_KERNEL
#endif

/* GCC keeps a small array in registers only if the loops over it are unrolled. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__) && !defined(__OPTIMIZE_SIZE__)
#define PC_PRAGMA(text) _Pragma(#text)
#define PC_UNROLL(times) PC_PRAGMA(GCC unroll times)
#else
#define PC_UNROLL(times)
#endif

/* No turn of the next loop touches an element that another turn writes. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__) && !defined(__OPTIMIZE_SIZE__)
#define PC_INDEPENDENT _Pragma("GCC ivdep")
#else
#define PC_INDEPENDENT
#endif

/* Whether a few products of two numbers as large as `bound` fit in a ptrdiff_t. If GCC saw into
   it, it would warn that the loops for larger bounds overrun their arrays. */
static PC_KERNEL bool pc_is_small(size_t bound) {
  return bound <= (size_t)1 << (sizeof(size_t) * 4 - 3);
}

/* Whether two windows have no byte in common. */
static inline bool pc_disjoint(const void *a, int64_t a_count, size_t a_size, const void *b,
                               int64_t b_count, size_t b_size) {
  return (uintptr_t)a + (size_t)a_count * a_size <= (uintptr_t)b ||
         (uintptr_t)b + (size_t)b_count * b_size <= (uintptr_t)a;
}

/* `?:` with no branch, so that a loop with work in both operands can be vectorised. */
static inline int32_t pc_select_i32(bool condition, int32_t yes, int32_t no) {
  int32_t mask = -(int32_t)condition;
  return (yes & mask) | (no & ~mask);
}

/* `?:` with no branch, so that a loop with work in both operands can be vectorised. */
static inline int64_t pc_select_i64(bool condition, int64_t yes, int64_t no) {
  int64_t mask = -(int64_t)condition;
  return (yes & mask) | (no & ~mask);
}

static inline float pc_select_f32(bool condition, float yes, float no) {
  return pc_bitcast_i32_f32(
      pc_select_i32(condition, pc_bitcast_f32_i32(yes), pc_bitcast_f32_i32(no)));
}

static inline double pc_select_f64(bool condition, double yes, double no) {
  return pc_bitcast_i64_f64(
      pc_select_i64(condition, pc_bitcast_f64_i64(yes), pc_bitcast_f64_i64(no)));
}

/* The same as pc_maximum_f32, in a form that GCC vectorises. A chain of them is slow. */
static inline float pc_lane_maximum_f32(float a, float b) {
#ifdef __clang__
  (void)pc_bitcast_i32_f32(pc_bitcast_f32_i32(a)); /* Only the other branch calls them. */
  return pc_maximum_f32(a, b);
#else
  int32_t bits = pc_bitcast_f32_i32(a > b ? a : b) & pc_bitcast_f32_i32(b > a ? b : a);
  return pc_bitcast_i32_f32(bits | (-(int32_t)(isunordered(a, b) != 0) & 0x7FC00000));
#endif
}

/* The same as pc_minimum_f32, in a form that GCC vectorises. A chain of them is slow. */
static inline float pc_lane_minimum_f32(float a, float b) {
#ifdef __clang__
  (void)pc_bitcast_i32_f32(pc_bitcast_f32_i32(a)); /* Only the other branch calls them. */
  return pc_minimum_f32(a, b);
#else
  int32_t bits = pc_bitcast_f32_i32(a < b ? a : b) | pc_bitcast_f32_i32(b < a ? b : a);
  return pc_bitcast_i32_f32(bits | (-(int32_t)(isunordered(a, b) != 0) & 0x7FC00000));
#endif
}

/* The same as pc_trunc_f32_i32, in a form that GCC vectorises. */
static inline int32_t pc_lane_trunc_f32_i32(float a) {
  int32_t bits = pc_bitcast_f32_i32(a);
  int32_t fits = -(int32_t)((bits & 0x7FFFFFFF) < 0x4F000000);
  return (int32_t)pc_bitcast_i32_f32(bits & fits) | (INT32_MIN & ~fits);
}
