/* Vectors of sixteen numbers: AVX-512 where the compiler can be asked for it, and plain C elsewhere. */
#include <stdint.h>
#include <string.h>

/* Whether to build kernels for AVX-512 too, which run where the processor has it. */
#ifndef PC_AVX512
#if PC_AVX2 && __STDC_HOSTED__ && defined(__x86_64__) && !defined(_WIN32) && \
    ((defined(__GNUC__) && __GNUC__ >= 10) || (defined(__clang__) && __clang_major__ >= 10))
#define PC_AVX512 1
#else
#define PC_AVX512 0
#endif
#endif

#if PC_AVX512
#define PC_WIDE __attribute__((__target__("avx512bw,avx512vl,avx512vbmi,avx512vnni")))
#else
#define PC_WIDE
#endif

/* Whether the PC_WIDE kernels are the ones to run. */
static inline int pc_is_wide(void) {
#if defined(PC_IS_WIDE)
  return PC_IS_WIDE;
#elif PC_AVX512
  return __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
         __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vnni");
#else
  return 0;
#endif
}

/* Returns the vector `whole`, or else one with `each` in its lane `i`. */
#if PC_AVX512
#define PC_X16(vector, whole, each) return whole
#else
#define PC_X16 PC_EACH_LANE
#endif

#if PC_AVX512
typedef __m512 pc_f32x16;
#else
typedef struct { float lane[16]; } pc_f32x16;
#endif

#if PC_AVX512
typedef __m512i pc_i32x16;
#else
typedef struct { int32_t lane[16]; } pc_i32x16;
#endif

/* Sixteen groups of four bytes. */
#if PC_AVX512
typedef __m512i pc_bytes;
#else
typedef struct { uint8_t lane[64]; } pc_bytes;
#endif

/* Where a comparison holds. */
#if PC_AVX512
typedef __mmask16 pc_i1x16;
#else
typedef struct { int lane[16]; } pc_i1x16;
#endif

static inline PC_WIDE pc_f32x16 pc_add_f32x16(pc_f32x16 a, pc_f32x16 b) {
  PC_X16(pc_f32x16, _mm512_add_ps(a, b), a.lane[i] + b.lane[i]);
}

static inline PC_WIDE pc_f32x16 pc_sub_f32x16(pc_f32x16 a, pc_f32x16 b) {
  PC_X16(pc_f32x16, _mm512_sub_ps(a, b), a.lane[i] - b.lane[i]);
}

/* The product is rounded, and never fused with a sum. */
static inline PC_WIDE pc_f32x16 pc_mul_f32x16(pc_f32x16 a, pc_f32x16 b) {
#if PC_AVX512
  a = _mm512_mul_ps(a, b);
  PC_FINISH("+v"(a));
#else
  for (int i = 0; i < 16; i++) a.lane[i] *= b.lane[i];
  PC_FINISH("+m"(a));
#endif
  return a;
}

static inline PC_WIDE pc_f32x16 pc_div_f32x16(pc_f32x16 a, pc_f32x16 b) {
  PC_X16(pc_f32x16, _mm512_div_ps(a, b), a.lane[i] / b.lane[i]);
}

static inline PC_WIDE pc_f32x16 pc_max_f32x16(pc_f32x16 a, pc_f32x16 b) {
  PC_X16(pc_f32x16, _mm512_max_ps(a, b), a.lane[i] > b.lane[i] ? a.lane[i] : b.lane[i]);
}

static inline PC_WIDE pc_f32x16 pc_min_f32x16(pc_f32x16 a, pc_f32x16 b) {
  PC_X16(pc_f32x16, _mm512_min_ps(a, b), a.lane[i] < b.lane[i] ? a.lane[i] : b.lane[i]);
}

static inline PC_WIDE pc_f32x16 pc_fma_f32x16(pc_f32x16 a, pc_f32x16 b, pc_f32x16 c) {
  PC_FINISH();
  PC_X16(pc_f32x16, _mm512_fmadd_ps(a, b, c), a.lane[i] * b.lane[i] + c.lane[i]);
}

static inline PC_WIDE pc_i1x16 pc_less_f32x16(pc_f32x16 a, pc_f32x16 b) {
  PC_X16(pc_i1x16, _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), a.lane[i] < b.lane[i]);
}

static inline PC_WIDE pc_i1x16 pc_at_most_f32x16(pc_f32x16 a, pc_f32x16 b) {
  PC_X16(pc_i1x16, _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ), a.lane[i] <= b.lane[i]);
}

static inline PC_WIDE pc_i1x16 pc_equal_f32x16(pc_f32x16 a, pc_f32x16 b) {
  PC_X16(pc_i1x16, _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ), a.lane[i] == b.lane[i]);
}

static inline PC_WIDE pc_f32x16 pc_choose_f32x16(pc_i1x16 holds, pc_f32x16 yes, pc_f32x16 no) {
  PC_X16(pc_f32x16, _mm512_mask_blend_ps(holds, no, yes), holds.lane[i] ? yes.lane[i] : no.lane[i]);
}

static inline PC_WIDE pc_i32x16 pc_add_i32x16(pc_i32x16 a, pc_i32x16 b) {
  PC_X16(pc_i32x16, _mm512_add_epi32(a, b), (int32_t)((int64_t)a.lane[i] + b.lane[i]));
}

static inline PC_WIDE pc_i32x16 pc_sub_i32x16(pc_i32x16 a, pc_i32x16 b) {
  PC_X16(pc_i32x16, _mm512_sub_epi32(a, b), (int32_t)((int64_t)a.lane[i] - b.lane[i]));
}

static inline PC_WIDE pc_i32x16 pc_mul_i32x16(pc_i32x16 a, pc_i32x16 b) {
  PC_X16(pc_i32x16, _mm512_mullo_epi32(a, b), (int32_t)((int64_t)a.lane[i] * b.lane[i]));
}

static inline PC_WIDE pc_i32x16 pc_max_i32x16(pc_i32x16 a, pc_i32x16 b) {
  PC_X16(pc_i32x16, _mm512_max_epi32(a, b), a.lane[i] > b.lane[i] ? a.lane[i] : b.lane[i]);
}

static inline PC_WIDE pc_i32x16 pc_min_i32x16(pc_i32x16 a, pc_i32x16 b) {
  PC_X16(pc_i32x16, _mm512_min_epi32(a, b), a.lane[i] < b.lane[i] ? a.lane[i] : b.lane[i]);
}

static inline PC_WIDE pc_i32x16 pc_and_i32x16(pc_i32x16 a, pc_i32x16 b) {
  PC_X16(pc_i32x16, _mm512_and_si512(a, b), a.lane[i] & b.lane[i]);
}

static inline PC_WIDE pc_i32x16 pc_shr_i32x16(pc_i32x16 a, pc_i32x16 b) {
  PC_X16(pc_i32x16, _mm512_srav_epi32(a, b), a.lane[i] >> (b.lane[i] & 31));
}

/* The upper half of a * b + c, where c is given as its two halves. */
static inline PC_WIDE pc_i32x16 pc_upper_half_i32x16(pc_i32x16 a, pc_i32x16 b, pc_i32x16 low,
                                                     pc_i32x16 high) {
#if PC_AVX512
  __m512i even = _mm512_mul_epi32(a, b);
  __m512i odd = _mm512_mul_epi32(_mm512_shuffle_epi32(a, _MM_PERM_CDAB), _mm512_srli_epi64(b, 32));
  even = _mm512_add_epi64(even, _mm512_mask_shuffle_epi32(low, 0xaaaa, high, _MM_PERM_CDAB));
  odd = _mm512_add_epi64(odd, _mm512_mask_shuffle_epi32(high, 0x5555, low, _MM_PERM_CDAB));
#endif
  PC_X16(pc_i32x16, _mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_CDAB),
         PC_UPPER_HALF(a.lane[i], b.lane[i], low.lane[i], high.lane[i]));
}

static inline PC_WIDE pc_f32x16 pc_to_f32x16(pc_i32x16 a) {
  PC_X16(pc_f32x16, _mm512_cvtepi32_ps(a), (float)a.lane[i]);
}

/* Each lane is a whole number that fits. */
static inline PC_WIDE pc_i32x16 pc_to_i32x16(pc_f32x16 a) {
  PC_X16(pc_i32x16, _mm512_cvttps_epi32(a), (int32_t)a.lane[i]);
}

static inline PC_WIDE pc_f32x16 pc_splat_f32x16(float a) {
  PC_X16(pc_f32x16, _mm512_set1_ps(a), a);
}

static inline PC_WIDE pc_i32x16 pc_splat_i32x16(int32_t a) {
  PC_X16(pc_i32x16, _mm512_set1_epi32(a), a);
}

/* Reads `size` bytes, and makes the others 0. GCC treats a masked access as a call, so the usual
   sizes have none. */
#if PC_AVX512
static inline PC_WIDE __m512i pc_read_part(const void *from, int size) {
  return size == 64   ? _mm512_loadu_si512(from)
         : size == 32 ? _mm512_zextsi256_si512(_mm256_loadu_si256((const __m256i *)from))
         : size == 16 ? _mm512_zextsi128_si512(_mm_loadu_si128((const __m128i *)from))
                      : _mm512_maskz_loadu_epi8(UINT64_MAX >> (64 - size), from);
}
#endif

#if PC_AVX512
static inline PC_WIDE void pc_write_part(void *to, __m512i a, int size) {
  if (size == 64) _mm512_storeu_si512(to, a);
  else if (size == 32) _mm256_storeu_si256((__m256i *)to, _mm512_castsi512_si256(a));
  else if (size == 16) _mm_storeu_si128((__m128i *)to, _mm512_castsi512_si128(a));
  else if (size == 8) _mm_storel_epi64((__m128i *)to, _mm512_castsi512_si128(a));
  else if (size < 16) _mm_mask_storeu_epi8(to, (__mmask16)((1 << size) - 1), _mm512_castsi512_si128(a));
  else _mm512_mask_storeu_epi8(to, UINT64_MAX >> (64 - size), a);
}
#endif

/* Stores `count` lanes: the start of the vector `whole`, or else `each` for the lane `i`. */
#if PC_AVX512
#define PC_STORE(to, count, whole, each) pc_write_part(to, whole, (int)sizeof *(to) * (count))
#else
#define PC_STORE(to, count, whole, each) for (int i = 0; i < (count); i++) (to)[i] = (each)
#endif

/* Loads and stores touch the first `count` lanes. A load makes the others 0. */
static inline PC_WIDE pc_f32x16 pc_load_f32x16(const pc_f32 *from, int count) {
  PC_X16(pc_f32x16, count == 16 ? _mm512_loadu_ps(from) : _mm512_castsi512_ps(pc_read_part(from, 4 * count)),
         i < count ? from[i] : 0);
}

static inline PC_WIDE pc_i32x16 pc_load_i32x16(const pc_i32 *from, int count) {
  PC_X16(pc_i32x16, pc_read_part(from, 4 * count), i < count ? from[i] : 0);
}

static inline PC_WIDE pc_i32x16 pc_load_i16x16(const pc_i16 *from, int count) {
  PC_X16(pc_i32x16, _mm512_cvtepi16_epi32(_mm512_castsi512_si256(pc_read_part(from, 2 * count))),
         i < count ? from[i] : 0);
}

static inline PC_WIDE pc_i32x16 pc_load_i8x16(const int8_t *from, int count) {
  PC_X16(pc_i32x16, _mm512_cvtepi8_epi32(_mm512_castsi512_si128(pc_read_part(from, count))),
         i < count ? from[i] : 0);
}

static inline PC_WIDE void pc_store_f32x16(pc_f32 *to, pc_f32x16 a, int count) {
#if PC_AVX512
  if (count == 16) {
    _mm512_storeu_ps(to, a);
    return;
  }
#endif
  PC_STORE(to, count, _mm512_castps_si512(a), a.lane[i]);
}

static inline PC_WIDE void pc_store_i32x16(pc_i32 *to, pc_i32x16 a, int count) {
  PC_STORE(to, count, a, a.lane[i]);
}

/* It saturates. */
static inline PC_WIDE void pc_store_i16x16(pc_i16 *to, pc_i32x16 a, int count) {
  PC_STORE(to, count, _mm512_castsi256_si512(_mm512_cvtsepi32_epi16(a)),
           (int16_t)PC_CLAMPED(a.lane[i], INT16_MIN, INT16_MAX));
}

/* It saturates. */
static inline PC_WIDE void pc_store_i8x16(int8_t *to, pc_i32x16 a, int count) {
  PC_STORE(to, count, _mm512_castsi128_si512(_mm512_cvtsepi32_epi8(a)),
           (int8_t)PC_CLAMPED(a.lane[i], INT8_MIN, INT8_MAX));
}

/* Copies at most 64 bytes, and adds 128 to each. */
static inline PC_WIDE void pc_copy_unsigned(uint8_t *to, const int8_t *from, int count) {
  PC_STORE(to, count, _mm512_xor_si512(pc_read_part(from, count), _mm512_set1_epi8(-128)),
           (uint8_t)(from[i] + 128));
}

static inline PC_WIDE pc_bytes pc_load_bytes(const int8_t *from) {
  PC_X16(pc_bytes, _mm512_loadu_si512(from), (uint8_t)from[i]);
}

/* Four bytes, sixteen times. */
static inline PC_WIDE pc_bytes pc_splat_bytes(const uint8_t *from) {
#if PC_AVX512
  int32_t four;
  memcpy(&four, from, sizeof four);
#endif
  PC_X16(pc_bytes, _mm512_set1_epi32(four), from[i % 4]);
}

/* For each of the first sixteen bytes, itself and the next three that are so far `apart`. */
static inline PC_WIDE pc_bytes pc_load_taps(const uint8_t *from, int apart) {
#if PC_AVX512
  __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
  __m512i order = _mm512_add_epi8(_mm512_mullo_epi32(lanes, _mm512_set1_epi32(0x01010101)),
                                  _mm512_set1_epi32(0x03020100 * apart));
#endif
  PC_X16(pc_bytes, _mm512_permutexvar_epi8(order, _mm512_loadu_si512(from)), from[i % 4 * apart + i / 4]);
}

/* Adds to each lane of `sums` four products of an unsigned byte of `a` and a signed one of `b`. */
static inline PC_WIDE pc_i32x16 pc_dot_bytes(pc_bytes a, pc_bytes b, pc_i32x16 sums) {
#if PC_AVX512 && defined(__clang__)
  sums = _mm512_dpbusd_epi32(sums, a, b);
#elif PC_AVX512
  /* GCC's intrinsic keeps each sum in two registers. */
  __asm__ volatile("vpdpbusd {%2, %1, %0|%0, %1, %2}" : "+v"(sums) : "v"(a), "v"(b));
#else
  for (int i = 0; i < 64; i++)
    sums.lane[i / 4] = (int32_t)((int64_t)sums.lane[i / 4] + a.lane[i] * (int8_t)b.lane[i]);
#endif
  return sums;
}
