/* What entry points over tensors and memory plans need. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PC_INVALID_ARGUMENT 3

#define PC_RESOURCE_EXHAUSTED 8

#define PC_FAILED_PRECONDITION 9

#define PC_OUT_OF_RANGE 11

/* Whether an array of so many elements can exist. */
static inline bool pc_fits(uint64_t count, size_t size) {
  return count <= (uint64_t)PTRDIFF_MAX / size;
}

/* The first address in the arena that is a multiple of `alignment`. */
static inline void *pc_aligned(void *arena, size_t alignment) {
  return (char *)arena + (0 - (uintptr_t)arena) % alignment;
}

static inline void *pc_place(void *scratch, size_t offset) { return (char *)scratch + offset; }

/* From here on some bytes hold another type, so no access may move across this. */
#ifdef __GNUC__
#define PC_REUSE() __asm__ volatile("" ::: "memory")
#else
#define PC_REUSE() ((void)0)
#endif

/* A bit for the one of the slots, each of `size` bytes, that `held` points into, if it does. */
static inline uint64_t pc_slot(const void *slots, size_t size, const void *held) {
  uintptr_t slot = ((uintptr_t)held - (uintptr_t)slots) / size;
  return slot < 64 ? (uint64_t)1 << slot : 0;
}

/* The first slot whose bit is not in `taken`. */
static inline void *pc_free_slot(void *slots, size_t size, uint64_t taken) {
  char *slot = (char *)slots;
  for (; taken & 1; taken >>= 1) slot += size;
  return slot;
}
