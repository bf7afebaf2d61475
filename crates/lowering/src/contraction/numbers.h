/* What tiles need on every target. */
#include <stdint.h>

/* The upper half of a * b + c, where c is given as its two halves. The sum does not overflow. */
static inline int32_t pc_upper_half_i32(int32_t a, int32_t b, int32_t low, int32_t high) {
  int64_t added = (int64_t)((uint64_t)(uint32_t)high << 32 | (uint32_t)low);
  return (int32_t)(((int64_t)a * b + added) >> 32);
}
