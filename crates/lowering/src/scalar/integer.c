/* Integer operations that are defined for all operands. A name ends in the view that it takes of
   its operands: i32, i64 and index are signed, and u32, u64 and size are unsigned. */
#include <stddef.h>
#include <stdint.h>

static inline int32_t pc_add_i32(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a + (uint32_t)b);
}

static inline int64_t pc_add_i64(int64_t a, int64_t b) {
  return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int32_t pc_sub_i32(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a - (uint32_t)b);
}

static inline int64_t pc_sub_i64(int64_t a, int64_t b) {
  return (int64_t)((uint64_t)a - (uint64_t)b);
}

static inline int32_t pc_mul_i32(int32_t a, int32_t b) {
  return (int32_t)((uint32_t)a * (uint32_t)b);
}

static inline int64_t pc_mul_i64(int64_t a, int64_t b) {
  return (int64_t)((uint64_t)a * (uint64_t)b);
}

/* A divisor of -1 wraps, and one of 0 gives 0. */
static inline int32_t pc_div_i32(int32_t a, int32_t b) {
  return b == 0 || b == -1 ? pc_mul_i32(a, b) : a / b;
}

/* A divisor of -1 wraps, and one of 0 gives 0. */
static inline int64_t pc_div_i64(int64_t a, int64_t b) {
  return b == 0 || b == -1 ? pc_mul_i64(a, b) : a / b;
}

/* A divisor of -1 wraps, and one of 0 gives 0. */
static inline size_t pc_div_index(size_t a, size_t b) {
  return b + 1 <= 1 ? a * b : (size_t)((ptrdiff_t)a / (ptrdiff_t)b);
}

static inline int32_t pc_div_u32(int32_t a, int32_t b) {
  return b == 0 ? 0 : (int32_t)((uint32_t)a / (uint32_t)b);
}

static inline int64_t pc_div_u64(int64_t a, int64_t b) {
  return b == 0 ? 0 : (int64_t)((uint64_t)a / (uint64_t)b);
}

static inline size_t pc_div_size(size_t a, size_t b) { return b == 0 ? 0 : a / b; }

static inline int32_t pc_rem_i32(int32_t a, int32_t b) { return b == 0 || b == -1 ? 0 : a % b; }

static inline int64_t pc_rem_i64(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : a % b; }

static inline size_t pc_rem_index(size_t a, size_t b) {
  return b + 1 <= 1 ? 0 : (size_t)((ptrdiff_t)a % (ptrdiff_t)b);
}

static inline int32_t pc_rem_u32(int32_t a, int32_t b) {
  return b == 0 ? 0 : (int32_t)((uint32_t)a % (uint32_t)b);
}

static inline int64_t pc_rem_u64(int64_t a, int64_t b) {
  return b == 0 ? 0 : (int64_t)((uint64_t)a % (uint64_t)b);
}

static inline size_t pc_rem_size(size_t a, size_t b) { return b == 0 ? 0 : a % b; }

static inline int32_t pc_floordiv_i32(int32_t a, int32_t b) {
  return pc_div_i32(a, b) - (pc_rem_i32(a, b) != 0 && (a ^ b) < 0);
}

static inline int64_t pc_floordiv_i64(int64_t a, int64_t b) {
  return pc_div_i64(a, b) - (pc_rem_i64(a, b) != 0 && (a ^ b) < 0);
}

static inline size_t pc_floordiv_index(size_t a, size_t b) {
  return pc_div_index(a, b) - (pc_rem_index(a, b) != 0 && (ptrdiff_t)(a ^ b) < 0);
}

static inline int32_t pc_ceildiv_i32(int32_t a, int32_t b) {
  return pc_div_i32(a, b) + (pc_rem_i32(a, b) != 0 && (a ^ b) >= 0);
}

static inline int64_t pc_ceildiv_i64(int64_t a, int64_t b) {
  return pc_div_i64(a, b) + (pc_rem_i64(a, b) != 0 && (a ^ b) >= 0);
}

static inline size_t pc_ceildiv_index(size_t a, size_t b) {
  return pc_div_index(a, b) + (pc_rem_index(a, b) != 0 && (ptrdiff_t)(a ^ b) >= 0);
}

static inline int32_t pc_ceildiv_u32(int32_t a, int32_t b) {
  return pc_add_i32(pc_div_u32(a, b), pc_rem_u32(a, b) != 0);
}

static inline int64_t pc_ceildiv_u64(int64_t a, int64_t b) {
  return pc_add_i64(pc_div_u64(a, b), pc_rem_u64(a, b) != 0);
}

static inline size_t pc_ceildiv_size(size_t a, size_t b) {
  return pc_div_size(a, b) + (pc_rem_size(a, b) != 0);
}

static inline int32_t pc_abs_i32(int32_t a) { return a < 0 ? pc_sub_i32(0, a) : a; }

static inline int64_t pc_abs_i64(int64_t a) { return a < 0 ? pc_sub_i64(0, a) : a; }

static inline size_t pc_abs_index(size_t a) { return (ptrdiff_t)a < 0 ? 0 - a : a; }

static inline int32_t pc_min_i32(int32_t a, int32_t b) { return b < a ? b : a; }

static inline int64_t pc_min_i64(int64_t a, int64_t b) { return b < a ? b : a; }

static inline size_t pc_min_index(size_t a, size_t b) { return (ptrdiff_t)b < (ptrdiff_t)a ? b : a; }

static inline int32_t pc_min_u32(int32_t a, int32_t b) { return (uint32_t)b < (uint32_t)a ? b : a; }

static inline int64_t pc_min_u64(int64_t a, int64_t b) { return (uint64_t)b < (uint64_t)a ? b : a; }

static inline size_t pc_min_size(size_t a, size_t b) { return b < a ? b : a; }

static inline int32_t pc_max_i32(int32_t a, int32_t b) { return b > a ? b : a; }

static inline int64_t pc_max_i64(int64_t a, int64_t b) { return b > a ? b : a; }

static inline size_t pc_max_index(size_t a, size_t b) { return (ptrdiff_t)b > (ptrdiff_t)a ? b : a; }

static inline int32_t pc_max_u32(int32_t a, int32_t b) { return (uint32_t)b > (uint32_t)a ? b : a; }

static inline int64_t pc_max_u64(int64_t a, int64_t b) { return (uint64_t)b > (uint64_t)a ? b : a; }

static inline size_t pc_max_size(size_t a, size_t b) { return b > a ? b : a; }

#define PC_INDEX_BITS (8 * sizeof(size_t))

static inline int32_t pc_shl_i32(int32_t a, int32_t n) { return (int32_t)((uint32_t)a << (n & 31)); }

static inline int64_t pc_shl_i64(int64_t a, int64_t n) { return (int64_t)((uint64_t)a << (n & 63)); }

static inline size_t pc_shl_index(size_t a, size_t n) { return a << n % PC_INDEX_BITS; }

static inline int32_t pc_shr_i32(int32_t a, int32_t n) { return a >> (n & 31); }

static inline int64_t pc_shr_i64(int64_t a, int64_t n) { return a >> (n & 63); }

static inline size_t pc_shr_index(size_t a, size_t n) {
  return (size_t)((ptrdiff_t)a >> n % PC_INDEX_BITS);
}

static inline int32_t pc_shr_u32(int32_t a, int32_t n) { return (int32_t)((uint32_t)a >> (n & 31)); }

static inline int64_t pc_shr_u64(int64_t a, int64_t n) { return (int64_t)((uint64_t)a >> (n & 63)); }

static inline size_t pc_shr_size(size_t a, size_t n) { return a >> n % PC_INDEX_BITS; }

/* The low bits of a, as a signed number. */
static inline int64_t pc_wrap(int64_t a, int32_t bits) {
  return pc_shl_i64(a, 64 - bits) >> (64 - bits);
}

/* Sums the bits in pairs, then in fours, then in bytes. */
static inline int32_t pc_ctpop_u32(int32_t a) {
  uint32_t n = (uint32_t)a;
  n -= (n >> 1) & 0x55555555u;
  n = (n & 0x33333333u) + ((n >> 2) & 0x33333333u);
  return (int32_t)((((n + (n >> 4)) & 0x0F0F0F0Fu) * 0x01010101u) >> 24);
}

/* Sums the bits in pairs, then in fours, then in bytes. */
static inline int64_t pc_ctpop_u64(int64_t a) {
  uint64_t n = (uint64_t)a;
  n -= (n >> 1) & 0x5555555555555555u;
  n = (n & 0x3333333333333333u) + ((n >> 2) & 0x3333333333333333u);
  return (int64_t)((((n + (n >> 4)) & 0x0F0F0F0F0F0F0F0Fu) * 0x0101010101010101u) >> 56);
}

static inline size_t pc_ctpop_size(size_t a) { return (size_t)pc_ctpop_u64((int64_t)a); }

static inline int32_t pc_cttz_u32(int32_t a) { return pc_ctpop_u32(~a & pc_sub_i32(a, 1)); }

static inline int64_t pc_cttz_u64(int64_t a) { return pc_ctpop_u64(~a & pc_sub_i64(a, 1)); }

static inline size_t pc_cttz_size(size_t a) { return pc_ctpop_size(~a & (a - 1)); }

static inline int32_t pc_ctlz_u32(int32_t a) {
#if defined(__GNUC__) && __SIZEOF_INT__ == 4
  return a == 0 ? 32 : __builtin_clz((uint32_t)a);
#else
  int32_t zeros = 32;
  for (uint32_t rest = (uint32_t)a; rest != 0; rest >>= 1) zeros--;
  return zeros;
#endif
}

static inline int64_t pc_ctlz_u64(int64_t a) {
  int32_t high = (int32_t)(a >> 32);
  return high != 0 ? pc_ctlz_u32(high) : 32 + pc_ctlz_u32((int32_t)a);
}

static inline size_t pc_ctlz_size(size_t a) {
  return (size_t)pc_ctlz_u64((int64_t)a) - (64 - PC_INDEX_BITS);
}

static inline int32_t pc_mulhi_i32(int32_t a, int32_t b) { return (int32_t)((int64_t)a * b >> 32); }

static inline int32_t pc_mulhi_u32(int32_t a, int32_t b) {
  return (int32_t)((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
}

static inline int64_t pc_mulhi_u64(int64_t a, int64_t b) {
  uint64_t a_low = (uint32_t)a, a_high = (uint64_t)a >> 32;
  uint64_t b_low = (uint32_t)b, b_high = (uint64_t)b >> 32;
  uint64_t first = a_high * b_low + (a_low * b_low >> 32);
  uint64_t second = a_low * b_high + (uint32_t)first;
  return (int64_t)(a_high * b_high + (first >> 32) + (second >> 32));
}

static inline int64_t pc_mulhi_i64(int64_t a, int64_t b) {
  return pc_sub_i64(pc_mulhi_u64(a, b), pc_add_i64(a < 0 ? b : 0, b < 0 ? a : 0));
}

static inline size_t pc_mulhi_size(size_t a, size_t b) {
  return (size_t)pc_mulhi_u64(pc_shl_i64((int64_t)a, 64 - PC_INDEX_BITS), (int64_t)b);
}

static inline size_t pc_mulhi_index(size_t a, size_t b) {
  return (size_t)pc_mulhi_i64(pc_shl_i64((int64_t)a, 64 - PC_INDEX_BITS), (ptrdiff_t)b);
}

/* Wraps. A negative power of anything but 1 and -1 is 0. */
static inline int64_t pc_pow_i64(int64_t base, int64_t power) {
  int64_t result = 1;
  if (power < 0 && base != 1 && base != -1) return 0;
  for (uint64_t rest = (uint64_t)power; rest != 0; rest >>= 1) {
    if (rest & 1) result = pc_mul_i64(result, base);
    base = pc_mul_i64(base, base);
  }
  return result;
}

static inline int32_t pc_pow_i32(int32_t base, int32_t power) {
  return (int32_t)pc_pow_i64(base, power);
}

static inline size_t pc_pow_index(size_t base, size_t power) {
  return (size_t)pc_pow_i64((ptrdiff_t)base, (ptrdiff_t)power);
}

