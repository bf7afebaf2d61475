/* How the loops of a VM module find their memory. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Kernels count in 32 bits, and take on this many iterations or elements at most. */
#define PC_KERNEL_LIMIT (INT32_C(1) << 29)

static inline bool pc_within(int64_t value, int64_t least, int64_t most) {
  return value >= least && value <= most;
}

/* The `count` elements of `size` bytes from index `first`, or NULL unless they are all in `buffer`,
   are aligned, and are few enough for 32-bit indices. */
static inline void *pc_window(pc_ref buffer, int64_t first, int64_t count, size_t size) {
  uint8_t *data = pc_buffer_data(buffer);
  uint64_t available = pc_buffer_length(buffer) / size;
  if (!pc_within(count, 1, PC_KERNEL_LIMIT) || (uintptr_t)data % size != 0) return NULL;
  if ((uint64_t)first > available || (uint64_t)count > available - (uint64_t)first) return NULL;
  return data + (size_t)first * size;
}

static inline void *pc_writable_window(pc_ref buffer, int64_t first, int64_t count, size_t size) {
  return pc_buffer_writable(buffer) ? pc_window(buffer, first, count, size) : NULL;
}

/* How many elements of `size` bytes an access may reach. */
static inline uint64_t pc_readable_count(pc_ref buffer, size_t size) {
  return pc_buffer_length(buffer) / size;
}

static inline uint64_t pc_writable_count(pc_ref buffer, size_t size) {
  return pc_buffer_writable(buffer) ? pc_readable_count(buffer, size) : 0;
}
