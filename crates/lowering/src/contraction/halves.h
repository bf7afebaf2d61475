/* Words that hold two 16-bit integers: the DSP instructions of Thumb-2 where the compiler has
   them, and plain C elsewhere. */
#include <stdint.h>
#include <string.h>

/* A tile fills the registers, so its instructions are volatile: that keeps them in the order in
   which they are written, where GCC would load so early that the sums are spilled. */
#if defined(__ARM_FEATURE_SIMD32) && defined(__thumb2__) && !defined(__ARM_BIG_ENDIAN) && \
    defined(__GNUC__)
#define PC_DSP 1
#else
#define PC_DSP 0
#endif

/* Four 16-bit integers. */
#if PC_DSP
typedef struct { int32_t word[2]; } pc_quad;
#else
typedef struct { int16_t half[4]; } pc_quad;
#endif

/* Two words, which one instruction loads or stores. */
#if PC_DSP
typedef volatile uint64_t __attribute__((__may_alias__)) pc_two_words;
#endif

static inline pc_quad pc_load_quad_unaligned(const int16_t *from) {
#if PC_DSP
  typedef struct __attribute__((__packed__, __may_alias__)) { int32_t first, second; } words;
  const words *both = (const words *)(const void *)from;
  pc_quad result = {{both->first, both->second}};
#else
  pc_quad result = {{from[0], from[1], from[2], from[3]}};
#endif
  return result;
}

/* `from` is aligned to eight bytes. */
static inline pc_quad pc_load_quad_i16(const int16_t *from) {
#if PC_DSP
  uint64_t both = *(const pc_two_words *)(const void *)from;
  pc_quad result = {{(int32_t)both, (int32_t)(both >> 32)}};
#else
  pc_quad result = {{from[0], from[1], from[2], from[3]}};
#endif
  return result;
}

/* The first integer is in the lowest bits. */
static inline pc_quad pc_load_quad_i64(const pc_i64 *from) {
#if PC_DSP
  uint64_t both = *(const pc_two_words *)from;
  pc_quad result = {{(int32_t)both, (int32_t)(both >> 32)}};
#else
  pc_quad result;
  for (int i = 0; i < 4; i++) result.half[i] = (int16_t)((uint64_t)*from >> i * 16);
#endif
  return result;
}

/* Widens four bytes, in the order 0, 2, 1, 3. `to` is aligned to eight bytes. */
static inline void pc_widen_quad(int16_t *to, const int8_t *from) {
#if PC_DSP
  uint32_t bytes, even, odd;
  memcpy(&bytes, from, sizeof bytes);
  __asm__ volatile("sxtb16 %0, %2\n\tsxtb16 %1, %2, ror #8" : "=&r"(even), "=r"(odd) : "r"(bytes));
  *(pc_two_words *)(void *)to = (uint64_t)odd << 32 | even;
#else
  for (int i = 0; i < 4; i++) to[i] = from[i / 2 + i % 2 * 2];
#endif
}

/* The lower byte of each integer, with its sign. */
static inline pc_quad pc_lower_bytes(pc_quad a) {
#if PC_DSP
  __asm__ volatile("sxtb16 %0, %1" : "=r"(a.word[0]) : "r"(a.word[0]));
  __asm__ volatile("sxtb16 %0, %1" : "=r"(a.word[1]) : "r"(a.word[1]));
#else
  for (int i = 0; i < 4; i++) a.half[i] = (int8_t)a.half[i];
#endif
  return a;
}

/* Adds four products to `sum`. */
static inline int32_t pc_dot_quads(pc_quad a, pc_quad b, int32_t sum) {
#if PC_DSP
  if (__builtin_constant_p(sum) && sum == 0)
    __asm__ volatile("smuad %0, %1, %2" : "=r"(sum) : "r"(a.word[0]), "r"(b.word[0]));
  else
    __asm__ volatile("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(a.word[0]), "r"(b.word[0]));
  __asm__ volatile("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(a.word[1]), "r"(b.word[1]));
#else
  for (int i = 0; i < 4; i++)
    sum = (int32_t)((uint32_t)sum + (uint32_t)((int32_t)a.half[i] * b.half[i]));
#endif
  return sum;
}

static inline int8_t pc_saturate_i8(int32_t a) {
#if PC_DSP
  __asm__("ssat %0, #8, %1" : "=r"(a) : "r"(a) : "cc");
  return (int8_t)a;
#else
  return (int8_t)(a < INT8_MIN ? INT8_MIN : a > INT8_MAX ? INT8_MAX : a);
#endif
}
