/* MLIR's descriptor of any rank: two pointers, an offset, the sizes and the strides. */
#include <stddef.h>
#include <string.h>

static inline void *pc_descriptor_allocated(const void *descriptor) {
  void *pointer;
  memcpy(&pointer, descriptor, sizeof pointer);
  return pointer;
}

static inline void *pc_descriptor_aligned(const void *descriptor) {
  return pc_descriptor_allocated((const char *)descriptor + sizeof(void *));
}

static inline size_t pc_descriptor_number(const void *descriptor, size_t position) {
  size_t number;
  const char *numbers = (const char *)descriptor + 2 * sizeof(void *);
  memcpy(&number, numbers + position * sizeof number, sizeof number);
  return number;
}

static inline size_t pc_descriptor_offset(const void *descriptor) {
  return pc_descriptor_number(descriptor, 0);
}

static inline size_t pc_descriptor_size(const void *descriptor, size_t rank, size_t axis) {
  return axis < rank ? pc_descriptor_number(descriptor, 1 + axis) : 1;
}

static inline size_t pc_descriptor_stride(const void *descriptor, size_t rank, size_t axis) {
  return axis < rank ? pc_descriptor_number(descriptor, 1 + rank + axis) : 1;
}
