/* The printing, checking and clock functions of MLIR's runner libraries, so that a program written
   for mlir-runner runs as it is. Each is weak: the module or a linked file may have its own. */

#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#ifdef __cplusplus
#define EXPORT extern "C" __attribute__((weak))
#else
#define EXPORT __attribute__((weak))
#endif

/* The start of MLIR's descriptor of a ranked memref. The sizes and then the strides follow. */
typedef struct descriptor {
  void *allocated, *aligned;
  intptr_t offset;
} descriptor;

typedef struct unranked {
  int64_t rank;
  void *ranked;
} unranked;

typedef enum kind { I8, I16, I32, I64, Ind, F16, BF16, F32, F64, C32, C64 } kind;

static const size_t element_sizes[] = {1, 2, 4, 8, sizeof(size_t), 2, 2, 4, 8, 8, 16};

typedef struct memref {
  kind element;
  int64_t rank;
  const char *data;
  intptr_t offset;
  const intptr_t *sizes, *strides;
} memref;

static memref view(kind element, int64_t rank, const void *ranked) {
  const descriptor *start = (const descriptor *)ranked;
  const intptr_t *sizes = (const intptr_t *)(start + 1);
  memref it = {element, rank, (const char *)start->aligned, start->offset, sizes, sizes + rank};
  return it;
}

static const void *element_at(const memref *it, intptr_t offset) {
  return it->data + offset * (intptr_t)element_sizes[it->element];
}

static double from_half(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size = exponent == 31  ? (fraction ? (double)NAN : HUGE_VAL)
                : exponent == 0 ? ldexp(fraction, -24)
                                : ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 ? -size : size;
}

static double from_brain(uint16_t bits) {
  uint32_t wide = (uint32_t)bits << 16;
  float value;
  memcpy(&value, &wide, sizeof value);
  return (double)value;
}

/* A float, or part 0 or 1 of a complex number. */
static double float_at(kind element, const void *at, int part) {
  if (element == F16) return from_half(*(const uint16_t *)at);
  if (element == BF16) return from_brain(*(const uint16_t *)at);
  if (element == F32 || element == C32) return (double)((const float *)at)[part];
  return ((const double *)at)[part];
}

static void print_element(FILE *out, kind element, const void *at) {
  switch (element) {
    case I8: fputc(*(const unsigned char *)at, out); break; /* as C++ prints it */
    case I16: fprintf(out, "%" PRId16, *(const int16_t *)at); break;
    case I32: fprintf(out, "%" PRId32, *(const int32_t *)at); break;
    case I64: fprintf(out, "%" PRId64, *(const int64_t *)at); break;
    case Ind: fprintf(out, "%zu", *(const size_t *)at); break;
    case C32:
    case C64: fprintf(out, "(%g,%g)", float_at(element, at, 0), float_at(element, at, 1)); break;
    default: fprintf(out, "%g", float_at(element, at, 0));
  }
}

static void print_list(FILE *out, const char *name, const intptr_t *numbers, int64_t count) {
  fprintf(out, " %s = [", name);
  for (int64_t i = 0; i < count; ++i) fprintf(out, "%s%" PRIdPTR, i ? ", " : "", numbers[i]);
  fputc(']', out);
}

static void print_shape(FILE *out, const char *title, memref it) {
  fprintf(out, "%sbase@ = %#" PRIxPTR " rank = %" PRId64 " offset = %" PRIdPTR, title,
          (uintptr_t)it.data, it.rank, it.offset);
  print_list(out, "sizes", it.sizes, it.rank);
  print_list(out, "strides", it.strides, it.rank);
}

static void print_rows(const memref *it, int axis, intptr_t offset) {
  if (axis == it->rank) {
    print_element(stdout, it->element, element_at(it, offset));
    return;
  }
  putchar('[');
  for (intptr_t i = 0; i < it->sizes[axis]; ++i) {
    if (i > 0) printf(", %s%*s", axis + 1 < it->rank ? "\n" : "", axis + 1, "");
    print_rows(it, axis + 1, offset + i * it->strides[axis]);
  }
  putchar(']');
}

static void print_memref(const char *title, memref it) {
  print_shape(stdout, title, it);
  fputs(it.rank ? " data = \n" : " data = \n[", stdout);
  print_rows(&it, 0, it.offset);
  puts(it.rank ? "" : "]");
  fflush(stdout);
}

static int is_close(kind element, const void *actual, const void *expected) {
  if (element < F16) return memcmp(actual, expected, element_sizes[element]) == 0;
  double left = float_at(element, actual, 0), right = float_at(element, expected, 0);
  if (element == F32 || element == F64) {
    double tolerance = element == F32 ? 1e-6 : 1e-12;
    return isfinite(left) && isfinite(right) && fabs(left - right) <= tolerance * fabs(right);
  }
  return left == right &&
         (element < C32 || float_at(element, actual, 1) == float_at(element, expected, 1));
}

/* Adds to `count` the elements that differ, and shows the first few. */
static void compare(const memref *actual, const memref *expected, int axis, intptr_t offset,
                    int64_t *count) {
  enum { SHOWN = 10 };
  if (axis < actual->rank) {
    for (intptr_t i = 0; i < actual->sizes[axis]; ++i) {
      compare(actual, expected, axis + 1, offset + i * actual->strides[axis], count);
    }
    return;
  }
  const void *left = element_at(actual, offset), *right = element_at(expected, offset);
  if (is_close(actual->element, left, right) || ++*count > SHOWN) return;
  print_element(stderr, actual->element, left);
  fputs(" != ", stderr);
  print_element(stderr, actual->element, right);
  fprintf(stderr, " offset = %" PRIdPTR "\n", offset);
}

/* How many elements differ, or -1 if the layouts do. */
static int64_t verify(memref actual, memref expected) {
  int64_t count = 0;
  if (actual.rank != expected.rank || actual.offset != expected.offset ||
      memcmp(actual.sizes, expected.sizes, 2 * (size_t)actual.rank * sizeof(intptr_t)) != 0) {
    print_shape(stderr, "", actual);
    print_shape(stderr, "", expected);
    return -1;
  }
  compare(&actual, &expected, 0, actual.offset, &count);
  return count;
}

/* A declaration with llvm.emit_c_interface calls the name that starts with _mlir_ciface_. */
#define UNRANKED(T)                                                                         \
  EXPORT void printMemref##T(int64_t rank, void *it) {                                      \
    print_memref("Unranked Memref ", view(T, rank, it));                                    \
  }                                                                                         \
  EXPORT void _mlir_ciface_printMemref##T(unranked *it) {                                   \
    print_memref("Unranked Memref ", view(T, it->rank, it->ranked));                        \
  }                                                                                         \
  EXPORT void _mlir_ciface_printMemrefShape##T(unranked *it) {                              \
    print_shape(stdout, "Unranked Memref ", view(T, it->rank, it->ranked));                 \
    putchar('\n');                                                                          \
  }                                                                                         \
  EXPORT int64_t verifyMemRef##T(int64_t rank, void *actual, void *expected) {              \
    return verify(view(T, rank, actual), view(T, rank, expected));                          \
  }                                                                                         \
  EXPORT int64_t _mlir_ciface_verifyMemRef##T(unranked *actual, unranked *expected) {       \
    return verify(view(T, actual->rank, actual->ranked),                                    \
                  view(T, expected->rank, expected->ranked));                               \
  }

#define RANKED(RANK, T)                                       \
  EXPORT void _mlir_ciface_printMemref##RANK##d##T(void *it) { \
    print_memref("Memref ", view(T, RANK, it));               \
  }

UNRANKED(I8) UNRANKED(I16) UNRANKED(I32) UNRANKED(I64) UNRANKED(Ind) UNRANKED(F16) UNRANKED(BF16)
UNRANKED(F32) UNRANKED(F64) UNRANKED(C32) UNRANKED(C64)

RANKED(0, F32) RANKED(1, F32) RANKED(2, F32) RANKED(3, F32) RANKED(4, F32) RANKED(1, I8)
RANKED(1, I32) RANKED(1, I64) RANKED(1, Ind) RANKED(1, F64) RANKED(1, C32) RANKED(1, C64)

EXPORT void printI64(int64_t value) { printf("%" PRId64, value); }
EXPORT void printU64(uint64_t value) { printf("%" PRIu64, value); }
EXPORT void printF16(uint16_t bits) { printf("%g", from_half(bits)); }
EXPORT void printBF16(uint16_t bits) { printf("%g", from_brain(bits)); }
EXPORT void printF32(float value) { printf("%g", (double)value); }
EXPORT void printF64(double value) { printf("%g", value); }
EXPORT void printString(const char *text) { fputs(text, stdout); }
EXPORT void printOpen(void) { fputs("( ", stdout); }
EXPORT void printClose(void) { fputs(" )", stdout); }
EXPORT void printComma(void) { fputs(", ", stdout); }
EXPORT void printNewline(void) { putchar('\n'); }
EXPORT void printFlops(double flops) { fprintf(stderr, "%f GFLOPS\n", flops / 1e9); }

static int64_t nanoseconds(void) {
  struct timespec now = {0, 0};
  clock_gettime(CLOCK_REALTIME, &now);
  return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

EXPORT int64_t _mlir_ciface_nanoTime(void) { return nanoseconds(); }
EXPORT double rtclock(void) { return (double)nanoseconds() / 1e9; }
