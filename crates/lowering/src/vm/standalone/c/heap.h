/* The allocator of a module that may use the heap. */
#include <stdlib.h>

#ifndef PLAINC_HEAP_1
#define PLAINC_HEAP_1

PC_INLINE void *pc_heap_allocate(void *user, size_t size) {
  (void)user;
  return malloc(size);
}

PC_INLINE void pc_heap_release(void *user, void *memory, size_t size) {
  (void)user;
  (void)size;
  free(memory);
}

/* The allocator that is used when the host names none. */
PC_INLINE const pc_allocator *pc_heap(void) {
  static const pc_allocator heap = {pc_heap_allocate, pc_heap_release, NULL};
  return &heap;
}

#endif
