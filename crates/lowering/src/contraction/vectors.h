/* Vectors of eight numbers: AVX2 and FMA where the compiler has them, and plain C elsewhere. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#if defined(__AVX2__) && defined(__FMA__)
/* In C++, GCC 12 warns of its own header. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#define PC_AVX2 1
#else
#define PC_AVX2 0
#endif

/* An array of vectors is kept in registers only if the loops over it are written out. */
#if !PC_AVX2 || defined(__OPTIMIZE_SIZE__)
#define PC_UNROLLED
#elif defined(__clang__)
#define PC_UNROLLED _Pragma("unroll")
#elif defined(__GNUC__) && __GNUC__ >= 8
#define PC_UNROLLED _Pragma("GCC unroll 128")
#else
#define PC_UNROLLED
#endif

/* Makes GCC finish a step of a tile before the next. It would work out all the products before it
   adds one, or carry what overlapping windows load to later steps, and spill them. */
#if defined(__GNUC__) && !defined(__clang__)
#define PC_FINISH(operand) __asm__ volatile("" : operand)
#else
#define PC_FINISH(operand) (void)0
#endif

#if PC_AVX2
typedef __m256 pc_f32x8;
#else
typedef struct { float lane[8]; } pc_f32x8;
#endif

/* Where a comparison holds. */
typedef pc_f32x8 pc_i1x8;

#if PC_AVX2
typedef __m256i pc_i32x8;
#else
typedef struct { int32_t lane[8]; } pc_i32x8;
#endif

/* Returns a vector with `each` in its lane `i`. */
#define PC_EACH_LANE(vector, unused, each)                                                     \
  vector result;                                                                               \
  for (int i = 0; i < (int)(sizeof result / sizeof *result.lane); i++) result.lane[i] = (each); \
  return result

/* Returns the vector `whole`, or else one with `each` in its lane `i`. */
#if PC_AVX2
#define PC_X8(vector, whole, each) return whole
#else
#define PC_X8 PC_EACH_LANE
#endif

#define PC_CLAMPED(a, least, most) ((a) < (least) ? (least) : (a) > (most) ? (most) : (a))

/* A lane that counts for nothing may overflow. */
#define PC_UPPER_HALF(a, b, low, high) \
  (int32_t)(((uint64_t)((int64_t)(a) * (b)) + ((uint64_t)(high) << 32 | (uint32_t)(low))) >> 32)

static inline pc_f32x8 pc_add_f32x8(pc_f32x8 a, pc_f32x8 b) {
  PC_X8(pc_f32x8, _mm256_add_ps(a, b), a.lane[i] + b.lane[i]);
}

static inline pc_f32x8 pc_sub_f32x8(pc_f32x8 a, pc_f32x8 b) {
  PC_X8(pc_f32x8, _mm256_sub_ps(a, b), a.lane[i] - b.lane[i]);
}

/* The product is rounded, and never fused with a sum. */
static inline pc_f32x8 pc_mul_f32x8(pc_f32x8 a, pc_f32x8 b) {
#if PC_AVX2
  a = _mm256_mul_ps(a, b);
  PC_FINISH("+x"(a));
#else
  for (int i = 0; i < 8; i++) a.lane[i] *= b.lane[i];
  PC_FINISH("+m"(a));
#endif
  return a;
}

static inline pc_f32x8 pc_div_f32x8(pc_f32x8 a, pc_f32x8 b) {
  PC_X8(pc_f32x8, _mm256_div_ps(a, b), a.lane[i] / b.lane[i]);
}

static inline pc_f32x8 pc_max_f32x8(pc_f32x8 a, pc_f32x8 b) {
  PC_X8(pc_f32x8, _mm256_max_ps(a, b), a.lane[i] > b.lane[i] ? a.lane[i] : b.lane[i]);
}

static inline pc_f32x8 pc_min_f32x8(pc_f32x8 a, pc_f32x8 b) {
  PC_X8(pc_f32x8, _mm256_min_ps(a, b), a.lane[i] < b.lane[i] ? a.lane[i] : b.lane[i]);
}

static inline pc_f32x8 pc_fma_f32x8(pc_f32x8 a, pc_f32x8 b, pc_f32x8 c) {
  PC_FINISH();
  PC_X8(pc_f32x8, _mm256_fmadd_ps(a, b, c), a.lane[i] * b.lane[i] + c.lane[i]);
}

static inline pc_i1x8 pc_less_f32x8(pc_f32x8 a, pc_f32x8 b) {
  PC_X8(pc_f32x8, _mm256_cmp_ps(a, b, _CMP_LT_OQ), a.lane[i] < b.lane[i]);
}

static inline pc_i1x8 pc_at_most_f32x8(pc_f32x8 a, pc_f32x8 b) {
  PC_X8(pc_f32x8, _mm256_cmp_ps(a, b, _CMP_LE_OQ), a.lane[i] <= b.lane[i]);
}

static inline pc_i1x8 pc_equal_f32x8(pc_f32x8 a, pc_f32x8 b) {
  PC_X8(pc_f32x8, _mm256_cmp_ps(a, b, _CMP_EQ_OQ), a.lane[i] == b.lane[i]);
}

static inline pc_f32x8 pc_choose_f32x8(pc_i1x8 holds, pc_f32x8 yes, pc_f32x8 no) {
  PC_X8(pc_f32x8, _mm256_blendv_ps(no, yes, holds), holds.lane[i] > 0.0f ? yes.lane[i] : no.lane[i]);
}

static inline pc_i32x8 pc_add_i32x8(pc_i32x8 a, pc_i32x8 b) {
  PC_X8(pc_i32x8, _mm256_add_epi32(a, b), (int32_t)((int64_t)a.lane[i] + b.lane[i]));
}

static inline pc_i32x8 pc_sub_i32x8(pc_i32x8 a, pc_i32x8 b) {
  PC_X8(pc_i32x8, _mm256_sub_epi32(a, b), (int32_t)((int64_t)a.lane[i] - b.lane[i]));
}

static inline pc_i32x8 pc_mul_i32x8(pc_i32x8 a, pc_i32x8 b) {
  PC_X8(pc_i32x8, _mm256_mullo_epi32(a, b), (int32_t)((int64_t)a.lane[i] * b.lane[i]));
}

static inline pc_i32x8 pc_max_i32x8(pc_i32x8 a, pc_i32x8 b) {
  PC_X8(pc_i32x8, _mm256_max_epi32(a, b), a.lane[i] > b.lane[i] ? a.lane[i] : b.lane[i]);
}

static inline pc_i32x8 pc_min_i32x8(pc_i32x8 a, pc_i32x8 b) {
  PC_X8(pc_i32x8, _mm256_min_epi32(a, b), a.lane[i] < b.lane[i] ? a.lane[i] : b.lane[i]);
}

static inline pc_i32x8 pc_and_i32x8(pc_i32x8 a, pc_i32x8 b) {
  PC_X8(pc_i32x8, _mm256_and_si256(a, b), a.lane[i] & b.lane[i]);
}

static inline pc_i32x8 pc_shr_i32x8(pc_i32x8 a, pc_i32x8 b) {
  PC_X8(pc_i32x8, _mm256_srav_epi32(a, b), a.lane[i] >> (b.lane[i] & 31));
}

/* The upper half of a * b + c, where c is given as its two halves. */
static inline pc_i32x8 pc_upper_half_i32x8(pc_i32x8 a, pc_i32x8 b, pc_i32x8 low, pc_i32x8 high) {
#if PC_AVX2
  __m256i even = _mm256_mul_epi32(a, b);
  __m256i odd = _mm256_mul_epi32(_mm256_shuffle_epi32(a, 0xb1), _mm256_srli_epi64(b, 32));
  even = _mm256_add_epi64(even, _mm256_blend_epi32(low, _mm256_slli_epi64(high, 32), 0xaa));
  odd = _mm256_add_epi64(odd, _mm256_blend_epi32(_mm256_srli_epi64(low, 32), high, 0xaa));
#endif
  PC_X8(pc_i32x8, _mm256_blend_epi32(_mm256_srli_epi64(even, 32), odd, 0xaa),
        PC_UPPER_HALF(a.lane[i], b.lane[i], low.lane[i], high.lane[i]));
}

static inline pc_f32x8 pc_to_f32x8(pc_i32x8 a) {
  PC_X8(pc_f32x8, _mm256_cvtepi32_ps(a), (float)a.lane[i]);
}

/* Each lane is a whole number that fits. */
static inline pc_i32x8 pc_to_i32x8(pc_f32x8 a) {
  PC_X8(pc_i32x8, _mm256_cvttps_epi32(a), (int32_t)a.lane[i]);
}

static inline pc_f32x8 pc_splat_f32x8(float a) {
  PC_X8(pc_f32x8, _mm256_set1_ps(a), a);
}

static inline pc_i32x8 pc_splat_i32x8(int32_t a) {
  PC_X8(pc_i32x8, _mm256_set1_epi32(a), a);
}

/* Loads and stores touch the first `count` lanes. A load makes the others 0. */
static inline pc_f32x8 pc_load_f32x8(const pc_f32 *from, int count) {
#if PC_AVX2
  __m256i first = _mm256_cmpgt_epi32(_mm256_set1_epi32(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
#endif
  PC_X8(pc_f32x8, count == 8 ? _mm256_loadu_ps(from) : _mm256_maskload_ps(from, first),
        i < count ? from[i] : 0);
}

static inline void pc_store_f32x8(pc_f32 *to, pc_f32x8 a, int count) {
#if PC_AVX2
  if (count == 8) {
    _mm256_storeu_ps(to, a);
    return;
  }
#endif
  memcpy(to, &a, sizeof *to * (size_t)count);
}

static inline pc_i32x8 pc_load_i32x8(const pc_i32 *from, int count) {
  pc_i32x8 result;
#if PC_AVX2
  if (count == 8) return _mm256_loadu_si256((const __m256i *)(const void *)from);
#endif
  memset(&result, 0, sizeof result);
  memcpy(&result, from, sizeof *from * (size_t)count);
  return result;
}

static inline void pc_store_i32x8(pc_i32 *to, pc_i32x8 a, int count) {
#if PC_AVX2
  if (count == 8) {
    _mm256_storeu_si256((__m256i *)(void *)to, a);
    return;
  }
#endif
  memcpy(to, &a, sizeof *to * (size_t)count);
}

static inline pc_i32x8 pc_load_i16x8(const pc_i16 *from, int count) {
#if PC_AVX2
  __m128i halves = _mm_setzero_si128();
  memcpy(&halves, from, sizeof *from * (size_t)count);
#endif
  PC_X8(pc_i32x8, _mm256_cvtepi16_epi32(halves), i < count ? from[i] : 0);
}

/* It saturates. */
static inline void pc_store_i16x8(pc_i16 *to, pc_i32x8 a, int count) {
#if PC_AVX2
  __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1));
  memcpy(to, &halves, sizeof *to * (size_t)count);
#else
  for (int i = 0; i < count; i++) to[i] = (int16_t)PC_CLAMPED(a.lane[i], INT16_MIN, INT16_MAX);
#endif
}

static inline pc_i32x8 pc_load_i8x8(const int8_t *from, int count) {
#if PC_AVX2
  long long bytes = 0;
  memcpy(&bytes, from, (size_t)count);
  __m128i loaded = count == 8 ? _mm_loadl_epi64((const __m128i *)(const void *)from)
                              : _mm_set_epi64x(0, bytes);
#endif
  PC_X8(pc_i32x8, _mm256_cvtepi8_epi32(loaded), i < count ? from[i] : 0);
}

/* It saturates. */
static inline void pc_store_i8x8(int8_t *to, pc_i32x8 a, int count) {
#if PC_AVX2
  __m128i halves = _mm_packs_epi32(_mm256_castsi256_si128(a), _mm256_extracti128_si256(a, 1));
  __m128i bytes = _mm_packs_epi16(halves, halves);
  if (count == 8) _mm_storel_epi64((__m128i *)(void *)to, bytes);
  else memcpy(to, &bytes, (size_t)count);
#else
  for (int i = 0; i < count; i++) to[i] = (int8_t)PC_CLAMPED(a.lane[i], INT8_MIN, INT8_MAX);
#endif
}

/* A hint that the byte at this offset will soon be read. It may lie outside the array. */
static inline void pc_fetch_ahead(const void *array, ptrdiff_t offset) {
#if PC_AVX2
  _mm_prefetch((const char *)((uintptr_t)array + (uintptr_t)offset), _MM_HINT_T1);
#else
  (void)array;
  (void)offset;
#endif
}

/* Eight pairs of 16-bit integers. */
#if PC_AVX2
typedef __m256i pc_pairs;
#else
typedef struct { int16_t lane[16]; } pc_pairs;
#endif

static inline pc_pairs pc_load_pairs_i16(const pc_i16 *from) {
  PC_X8(pc_pairs, _mm256_loadu_si256((const __m256i *)(const void *)from), from[i]);
}

static inline pc_pairs pc_load_pairs_i8(const int8_t *from) {
  PC_X8(pc_pairs, _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)(const void *)from)), from[i]);
}

static inline void pc_store_pairs(int16_t *to, pc_pairs a) {
#if PC_AVX2
  _mm256_storeu_si256((__m256i *)(void *)to, a);
#else
  memcpy(to, &a, sizeof a);
#endif
}

/* One pair, eight times. */
static inline pc_pairs pc_splat_pair(const int16_t *from) {
#if PC_AVX2
  int32_t pair;
  memcpy(&pair, from, sizeof pair);
#endif
  PC_X8(pc_pairs, _mm256_set1_epi32(pair), from[i % 2]);
}

/* Adds both products of each pair to its lane of `sums`. */
static inline pc_i32x8 pc_dot_pairs(pc_pairs a, pc_pairs b, pc_i32x8 sums) {
#if PC_AVX2
  sums = _mm256_add_epi32(sums, _mm256_madd_epi16(a, b));
  PC_FINISH("+x"(sums));
#else
  for (int i = 0; i < 16; i++)
    sums.lane[i / 2] = (int32_t)((uint32_t)sums.lane[i / 2] + (uint32_t)((int32_t)a.lane[i] * b.lane[i]));
#endif
  return sums;
}
