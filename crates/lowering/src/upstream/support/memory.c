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

#if defined(__GNUC__) || defined(__TINYC__)
__attribute((__noreturn__))
#endif
static inline void pc_unreachable(void) {
  for (;;) PC_ABORT("reached ub.unreachable");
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

/* Gives NULL if it fails. */
static inline void *pc_try_allocate(uint64_t bytes, size_t alignment) {
  if (bytes > (uint64_t)PTRDIFF_MAX - alignment) return NULL;
  return PC_ALIGNED_ALLOC(alignment, ((size_t)bytes + !bytes + alignment - 1) & ~(alignment - 1));
}

/* Never gives NULL. */
static inline void *pc_allocate(uint64_t count, size_t size, size_t alignment) {
  void *data = pc_try_allocate(pc_times(count, size), alignment);
  pc_assert(data != NULL, "out of memory");
  return data;
}

/* What follows each buffer of a list. */
typedef struct pc_link {
  void *data, *next;
} pc_link;

/* Allocates a buffer that lasts until its list is released. Gives NULL if it fails. */
static inline void *pc_try_temporary(void **list, uint64_t count, size_t size, size_t alignment) {
  uint64_t bytes = pc_times(count, size);
  uint64_t end = bytes >> 63 ? (uint64_t)1 << 63 : (bytes / sizeof(pc_link) + 1) * sizeof(pc_link);
  void *data = pc_try_allocate(end + sizeof(pc_link), alignment);
  if (data != NULL) {
    pc_link *link = (pc_link *)data + end / sizeof(pc_link);
    link->data = data;
    link->next = *list;
    *list = link;
  }
  return data;
}

/* Never gives NULL. */
static inline void *pc_temporary(void **list, uint64_t count, size_t size, size_t alignment) {
  void *data = pc_try_temporary(list, count, size, alignment);
  pc_assert(data != NULL, "out of memory");
  return data;
}

/* Frees a buffer, which need not be in the list. */
static inline void pc_release_temporary(void **list, void *data) {
  while (*list != NULL && ((pc_link *)*list)->data != data) list = &((pc_link *)*list)->next;
  if (*list != NULL) *list = ((pc_link *)*list)->next;
  free(data);
}

static inline void pc_release_temporaries(void **list) {
  while (*list != NULL) pc_release_temporary(list, ((pc_link *)*list)->data);
}

/* The buffers may overlap, and may be NULL if they are empty. */
static inline void pc_copy(void *target, const void *source, size_t bytes) {
  if (bytes != 0) memmove(target, source, bytes);
}

static inline bool pc_peek_i1(const void *data, size_t index) {
  return ((const unsigned char *)data)[index] & 1;
}

static inline void pc_poke_i1(void *data, size_t index, bool value) {
  ((unsigned char *)data)[index] = value;
}

static inline int16_t pc_peek_i16(const void *data, size_t index) {
  int16_t value;
  memcpy(&value, (const char *)data + index * sizeof value, sizeof value);
  return value;
}

static inline void pc_poke_i16(void *data, size_t index, int16_t value) {
  memcpy((char *)data + index * sizeof value, &value, sizeof value);
}

static inline int32_t pc_peek_i32(const void *data, size_t index) {
  int32_t value;
  memcpy(&value, (const char *)data + index * sizeof value, sizeof value);
  return value;
}

static inline void pc_poke_i32(void *data, size_t index, int32_t value) {
  memcpy((char *)data + index * sizeof value, &value, sizeof value);
}

static inline int64_t pc_peek_i64(const void *data, size_t index) {
  int64_t value;
  memcpy(&value, (const char *)data + index * sizeof value, sizeof value);
  return value;
}

static inline void pc_poke_i64(void *data, size_t index, int64_t value) {
  memcpy((char *)data + index * sizeof value, &value, sizeof value);
}

static inline size_t pc_peek_index(const void *data, size_t index) {
  size_t value;
  memcpy(&value, (const char *)data + index * sizeof value, sizeof value);
  return value;
}

static inline void pc_poke_index(void *data, size_t index, size_t value) {
  memcpy((char *)data + index * sizeof value, &value, sizeof value);
}

static inline float pc_peek_f32(const void *data, size_t index) {
  float value;
  memcpy(&value, (const char *)data + index * sizeof value, sizeof value);
  return value;
}

static inline void pc_poke_f32(void *data, size_t index, float value) {
  memcpy((char *)data + index * sizeof value, &value, sizeof value);
}

static inline double pc_peek_f64(const void *data, size_t index) {
  double value;
  memcpy(&value, (const char *)data + index * sizeof value, sizeof value);
  return value;
}

static inline void pc_poke_f64(void *data, size_t index, double value) {
  memcpy((char *)data + index * sizeof value, &value, sizeof value);
}
