/* Assertions, and the storage of memrefs. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static inline void pc_assert(bool holds, const char *message) {
  (void)message;
  if (!holds) {
    PC_ABORT(message);
  }
}

/* a * b, or UINT64_MAX if that is too large. */
static inline uint64_t pc_times(uint64_t a, uint64_t b) {
  return (a | b) >> 32 != 0 && b != 0 && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

/* C11's aligned_alloc, which C99's <stdlib.h> hides. Windows has none that free() accepts, and
   newlib's does not link. */
#if defined(_WIN32)
#define PC_ALIGNED_ALLOC(alignment, size) malloc(size)
#elif defined(__NEWLIB__)
#include <malloc.h>
#define PC_ALIGNED_ALLOC memalign
#else
#define PC_ALIGNED_ALLOC aligned_alloc
#if defined(__GNUC__) && !defined(__cplusplus)
void *aligned_alloc(size_t alignment, size_t size) __attribute__((__malloc__));
#elif !defined(__cplusplus)
void *aligned_alloc(size_t alignment, size_t size);
#endif
#endif

/* Never gives NULL. */
static inline void *pc_allocate(uint64_t count, size_t size, size_t alignment) {
  uint64_t bytes = pc_times(count, size);
  void *data = NULL;
  if (bytes <= (uint64_t)PTRDIFF_MAX - alignment) {
    data = PC_ALIGNED_ALLOC(alignment, ((size_t)bytes + !bytes + alignment - 1) & ~(alignment - 1));
  }
  pc_assert(data != NULL, "out of memory");
  return data;
}

/* Allocates a buffer that lasts until its list is released. Each starts with a link to the last. */
static inline void *pc_temporary(void **list, uint64_t count, size_t size, size_t alignment) {
  uint64_t bytes = pc_times(count, size);
  void **link = (void **)pc_allocate(bytes >> 63 ? bytes : bytes + alignment, 1, alignment);
  *link = *list;
  *list = link;
  return (char *)link + alignment;
}

static inline void pc_release_temporaries(void **list) {
  while (*list != NULL) {
    void *last = *list;
    *list = *(void **)last;
    free(last);
  }
}

/* The buffers may overlap, and may be NULL if they are empty. */
static inline void pc_copy(void *target, const void *source, size_t bytes) {
  if (bytes != 0) memmove(target, source, bytes);
}

static inline bool pc_peek_i1(const void *at) { return *(const unsigned char *)at & 1; }

static inline void pc_poke_i1(void *at, bool value) { memcpy(at, &value, sizeof value); }

static inline int16_t pc_peek_i16(const void *at) {
  int16_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

static inline void pc_poke_i16(void *at, int16_t value) { memcpy(at, &value, sizeof value); }

static inline int32_t pc_peek_i32(const void *at) {
  int32_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

static inline void pc_poke_i32(void *at, int32_t value) { memcpy(at, &value, sizeof value); }

static inline int64_t pc_peek_i64(const void *at) {
  int64_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

static inline void pc_poke_i64(void *at, int64_t value) { memcpy(at, &value, sizeof value); }

static inline size_t pc_peek_index(const void *at) {
  size_t value;
  memcpy(&value, at, sizeof value);
  return value;
}

static inline void pc_poke_index(void *at, size_t value) { memcpy(at, &value, sizeof value); }

static inline float pc_peek_f32(const void *at) {
  float value;
  memcpy(&value, at, sizeof value);
  return value;
}

static inline void pc_poke_f32(void *at, float value) { memcpy(at, &value, sizeof value); }

static inline double pc_peek_f64(const void *at) {
  double value;
  memcpy(&value, at, sizeof value);
  return value;
}

static inline void pc_poke_f64(void *at, double value) { memcpy(at, &value, sizeof value); }
