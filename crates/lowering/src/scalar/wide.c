/* Integers of several words. Each operation is defined for all operands. A name ends in the view
   that it takes of them: signed or unsigned. */
#include <math.h>
#include <stdint.h>

/* An integer in two's complement, its lowest word first. */
#ifndef PC_TYPE_I128
#define PC_TYPE_I128
typedef struct pc_i128 {
  uint64_t words[2];
} pc_i128;
#endif

#define PC_WORDS_I128 ((int)(sizeof(pc_i128) / sizeof(uint64_t)))

/* Word `at`, which may be past either end. */
static inline int64_t pc_word_i128(pc_i128 a, int32_t at) {
  if (at >= PC_WORDS_I128) return (int64_t)a.words[PC_WORDS_I128 - 1] >> 63;
  return at < 0 ? 0 : (int64_t)a.words[at];
}

static inline uint64_t pc_word_u128(pc_i128 a, int32_t at) {
  return at >= 0 && at < PC_WORDS_I128 ? a.words[at] : 0;
}

/* The words below `top`, then `word`, then its sign. */
static inline pc_i128 pc_with_i128(pc_i128 a, int32_t top, int64_t word) {
  for (int32_t at = top; at < PC_WORDS_I128; at++) a.words[at] = (uint64_t)(at > top ? word >> 63 : word);
  return a;
}

/* The words below `top`, then `word`, then zeros. */
static inline pc_i128 pc_with_u128(pc_i128 a, int32_t top, int64_t word) {
  for (int32_t at = top; at < PC_WORDS_I128; at++) a.words[at] = at > top ? 0 : (uint64_t)word;
  return a;
}

static inline pc_i128 pc_from_u128(int64_t word) {
  pc_i128 a = {{0}};
  return pc_with_u128(a, 0, word);
}

static inline pc_i128 pc_from_i128(int64_t word) { return pc_with_i128(pc_from_u128(0), 0, word); }

/* The low bits of a, which end inside its last word, as a signed number. */
static inline pc_i128 pc_wrap_i128(pc_i128 a, int32_t bits) {
  return pc_with_i128(a, bits / 64, pc_wrap(pc_word_i128(a, bits / 64), bits % 64));
}

/* The same, as an unsigned number. */
static inline pc_i128 pc_wrap_u128(pc_i128 a, int32_t bits) {
  a.words[bits / 64] &= ((uint64_t)1 << bits % 64) - 1;
  return a;
}

static inline int32_t pc_is_negative_i128(pc_i128 a) { return pc_word_i128(a, PC_WORDS_I128) < 0; }

/* Less than, equal to or greater than 0, as a is to b. */
static inline int32_t pc_compare_u128(pc_i128 a, pc_i128 b) {
  for (int at = PC_WORDS_I128; at-- > 0;) {
    if (a.words[at] != b.words[at]) return a.words[at] < b.words[at] ? -1 : 1;
  }
  return 0;
}

static inline int32_t pc_compare_i128(pc_i128 a, pc_i128 b) {
  int32_t signs = pc_is_negative_i128(b) - pc_is_negative_i128(a);
  return signs != 0 ? signs : pc_compare_u128(a, b);
}

static inline pc_i128 pc_min_i128(pc_i128 a, pc_i128 b) {
  return pc_compare_i128(b, a) < 0 ? b : a;
}

static inline pc_i128 pc_min_u128(pc_i128 a, pc_i128 b) {
  return pc_compare_u128(b, a) < 0 ? b : a;
}

static inline pc_i128 pc_max_i128(pc_i128 a, pc_i128 b) {
  return pc_compare_i128(b, a) > 0 ? b : a;
}

static inline pc_i128 pc_max_u128(pc_i128 a, pc_i128 b) {
  return pc_compare_u128(b, a) > 0 ? b : a;
}

static inline pc_i128 pc_and_i128(pc_i128 a, pc_i128 b) {
  for (int at = 0; at < PC_WORDS_I128; at++) a.words[at] &= b.words[at];
  return a;
}

static inline pc_i128 pc_or_i128(pc_i128 a, pc_i128 b) {
  for (int at = 0; at < PC_WORDS_I128; at++) a.words[at] |= b.words[at];
  return a;
}

static inline pc_i128 pc_xor_i128(pc_i128 a, pc_i128 b) {
  for (int at = 0; at < PC_WORDS_I128; at++) a.words[at] ^= b.words[at];
  return a;
}

static inline pc_i128 pc_add_i128(pc_i128 a, pc_i128 b) {
  uint64_t carry = 0;
  for (int at = 0; at < PC_WORDS_I128; at++) {
    uint64_t term = b.words[at] + carry;
    a.words[at] += term;
    carry = term < carry || a.words[at] < term;
  }
  return a;
}

static inline pc_i128 pc_sub_i128(pc_i128 a, pc_i128 b) {
  uint64_t borrow = 0;
  for (int at = 0; at < PC_WORDS_I128; at++) {
    uint64_t term = b.words[at] + borrow;
    borrow = term < borrow || a.words[at] < term;
    a.words[at] -= term;
  }
  return a;
}

/* -a if the condition holds, and otherwise a. */
static inline pc_i128 pc_negate_i128(pc_i128 a, int32_t condition) {
  return condition ? pc_sub_i128(pc_from_i128(0), a) : a;
}

static inline pc_i128 pc_abs_i128(pc_i128 a) { return pc_negate_i128(a, pc_is_negative_i128(a)); }

static inline pc_i128 pc_mul_i128(pc_i128 a, pc_i128 b) {
  pc_i128 product = {{0}};
  for (int i = 0; i < PC_WORDS_I128; i++) {
    uint64_t carry = 0;
    for (int j = 0; i + j < PC_WORDS_I128; j++) {
      uint64_t low = a.words[i] * b.words[j] + carry;
      carry = (uint64_t)pc_mulhi_u64((int64_t)a.words[i], (int64_t)b.words[j]) + (low < carry);
      product.words[i + j] += low;
      carry += product.words[i + j] < low;
    }
  }
  return product;
}

static inline int32_t pc_count_i128(pc_i128 count) {
  return (int32_t)(count.words[0] % (8 * sizeof count));
}

static inline pc_i128 pc_shl_i128(pc_i128 a, pc_i128 count) {
  int32_t words = pc_count_i128(count) / 64, bits = pc_count_i128(count) % 64;
  for (int at = PC_WORDS_I128; at-- > 0;) {
    uint64_t below = pc_word_u128(a, at - words - 1);
    a.words[at] = pc_word_u128(a, at - words) << bits | below >> 1 >> (63 - bits);
  }
  return a;
}

static inline pc_i128 pc_shr_u128(pc_i128 a, pc_i128 count) {
  int32_t words = pc_count_i128(count) / 64, bits = pc_count_i128(count) % 64;
  for (int at = 0; at < PC_WORDS_I128; at++) {
    uint64_t above = pc_word_u128(a, at + words + 1);
    a.words[at] = pc_word_u128(a, at + words) >> bits | above << 1 << (63 - bits);
  }
  return a;
}

static inline pc_i128 pc_shr_i128(pc_i128 a, pc_i128 count) {
  pc_i128 sign = pc_from_i128(pc_word_i128(a, PC_WORDS_I128));
  return pc_xor_i128(pc_shr_u128(pc_xor_i128(a, sign), count), sign);
}

/* The leading zeros of a number of so many bits. */
static inline int64_t pc_ctlz_u128(pc_i128 a, int32_t bits) {
  for (int at = PC_WORDS_I128; at-- > 0;) {
    if (a.words[at] != 0) return bits - 64 * (at + 1) + pc_ctlz_u64((int64_t)a.words[at]);
  }
  return bits;
}

/* The trailing zeros of a number of so many bits. */
static inline int64_t pc_cttz_u128(pc_i128 a, int32_t bits) {
  for (int at = 0; at < PC_WORDS_I128; at++) {
    if (a.words[at] != 0) return 64 * at + pc_cttz_u64((int64_t)a.words[at]);
  }
  return bits;
}

static inline pc_i128 pc_ctpop_u128(pc_i128 a) {
  int64_t count = 0;
  for (int at = 0; at < PC_WORDS_I128; at++) count += pc_ctpop_u64((int64_t)a.words[at]);
  return pc_from_i128(count);
}

/* Long division, a bit at a time unless the compiler has the type. A divisor of 0 gives 0. */
static inline pc_i128 pc_div_u128(pc_i128 a, pc_i128 b) {
  pc_i128 quotient = {{0}};
  if (pc_compare_u128(b, quotient) == 0) return quotient;
#ifdef __SIZEOF_INT128__
  if (PC_WORDS_I128 == 2) {
    __extension__ typedef unsigned __int128 native;
    native whole = ((native)a.words[1] << 64 | a.words[0]) / ((native)b.words[1] << 64 | b.words[0]);
    return pc_with_u128(pc_from_u128((int64_t)whole), 1, (int64_t)(whole >> 64));
  }
#endif
  for (int64_t bit = pc_ctlz_u128(b, 0) - pc_ctlz_u128(a, 0); bit >= 0; bit--) {
    pc_i128 multiple = pc_shl_i128(b, pc_from_i128(bit));
    if (pc_compare_u128(multiple, a) <= 0) {
      a = pc_sub_i128(a, multiple);
      quotient.words[bit / 64] |= (uint64_t)1 << bit % 64;
    }
  }
  return quotient;
}

static inline pc_i128 pc_div_i128(pc_i128 a, pc_i128 b) {
  pc_i128 magnitude = pc_div_u128(pc_abs_i128(a), pc_abs_i128(b));
  return pc_negate_i128(magnitude, pc_is_negative_i128(pc_xor_i128(a, b)));
}

static inline pc_i128 pc_rem_u128(pc_i128 a, pc_i128 b) {
  return pc_sub_i128(a, pc_mul_i128(pc_div_u128(a, b), b));
}

static inline pc_i128 pc_rem_i128(pc_i128 a, pc_i128 b) {
  return pc_sub_i128(a, pc_mul_i128(pc_div_i128(a, b), b));
}

/* The quotient of a and b, with `step` added if it is not exact. */
static inline pc_i128 pc_round_i128(pc_i128 quotient, pc_i128 a, pc_i128 b, int32_t step) {
  return pc_add_i128(quotient, pc_from_i128(pc_compare_u128(pc_mul_i128(quotient, b), a) ? step : 0));
}

static inline pc_i128 pc_floordiv_i128(pc_i128 a, pc_i128 b) {
  return pc_round_i128(pc_div_i128(a, b), a, b, -pc_is_negative_i128(pc_xor_i128(a, b)));
}

static inline pc_i128 pc_ceildiv_i128(pc_i128 a, pc_i128 b) {
  return pc_round_i128(pc_div_i128(a, b), a, b, !pc_is_negative_i128(pc_xor_i128(a, b)));
}

static inline pc_i128 pc_ceildiv_u128(pc_i128 a, pc_i128 b) {
  return pc_round_i128(pc_div_u128(a, b), a, b, 1);
}

/* Wraps. A negative power of anything but 1 and -1 is 0. */
static inline pc_i128 pc_pow_i128(pc_i128 base, pc_i128 power) {
  pc_i128 result = pc_from_i128(1);
  if (pc_is_negative_i128(power) && pc_compare_u128(pc_abs_i128(base), result)) return pc_from_i128(0);
  for (int32_t bit = 0; bit < -pc_ctlz_u128(power, 0); bit++) {
    if (power.words[bit / 64] >> bit % 64 & 1) result = pc_mul_i128(result, base);
    base = pc_mul_i128(base, base);
  }
  return result;
}

/* Converts the first `kept` bits, of which the last is set if any after it is. */
static inline double pc_real_u128(pc_i128 a, int32_t kept) {
  int64_t excess = pc_max_i64(-pc_ctlz_u128(a, 0) - kept, 0);
  uint64_t first = pc_shr_u128(a, pc_from_i128(excess)).words[0];
  return ldexp((double)(first | (pc_cttz_u128(a, INT32_MAX) < excess)), (int)excess);
}

static inline double pc_real_i128(pc_i128 a, int32_t kept) {
  return pc_real_u128(pc_abs_i128(a), kept) * (pc_is_negative_i128(a) ? -1 : 1);
}

/* Rounds towards zero, and wraps. Infinity and NaN give 0. */
static inline pc_i128 pc_trunc_i128(double a) {
  pc_i128 whole = {{0}};
  for (int at = 0; at < PC_WORDS_I128 && isfinite(a); at++) {
    whole.words[at] = (uint64_t)fmod(ldexp(fabs(a), -64 * at), 18446744073709551616.0);
  }
  return pc_negate_i128(whole, a < 0);
}
