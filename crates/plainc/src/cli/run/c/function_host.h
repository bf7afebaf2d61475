/* Turns records into the arguments of a plain function, and back. It follows the module's source. */

#define PLAINC_RUN_INLINE static inline __attribute__((unused))
#define PLAINC_RUN_MAX_RANK 64

/* A stride that a memref's type leaves open. */
#define PLAINC_RUN_DYNAMIC INT64_MIN

/* Converts to a pointer of any type. */
#ifdef __cplusplus
struct plainc_run_pointer {
  void *address;
  template <typename T> operator T *() const { return static_cast<T *>(address); }
};
#define PLAINC_RUN_POINTER(address) (plainc_run_pointer{address})
#else
#define PLAINC_RUN_POINTER(address) (address)
#endif

/* Copies the first `rank` sizes or strides. */
#define PLAINC_RUN_COPY(to, from, rank) \
  for (size_t plainc_axis = 0; plainc_axis < (size_t)(rank); ++plainc_axis) \
    (to)[plainc_axis] = (from)[plainc_axis]

typedef struct plainc_run_memref {
  uint64_t code;
  size_t element_size; /* in C, where `index` may be narrower than in a record */
  void *data;
  int64_t offset;
  size_t rank;
  int64_t sizes[PLAINC_RUN_MAX_RANK], strides[PLAINC_RUN_MAX_RANK];
} plainc_run_memref;

/* Chooses each stride that is dynamic, so that no elements overlap. With `wanted` null, all are,
   which gives the identity layout. */
PLAINC_RUN_INLINE void plainc_run_lay_out(plainc_run_memref *it, const int64_t *wanted) {
  int64_t span = 1;
  for (size_t axis = 0; wanted && axis < it->rank; ++axis) {
    if (wanted[axis] == PLAINC_RUN_DYNAMIC || it->sizes[axis] == 0) continue;
    span += (wanted[axis] < 0 ? -wanted[axis] : wanted[axis]) * (it->sizes[axis] - 1);
  }
  for (size_t axis = it->rank; axis-- > 0;) {
    int is_free = !wanted || wanted[axis] == PLAINC_RUN_DYNAMIC;
    it->strides[axis] = is_free ? span : wanted[axis];
    if (is_free && it->sizes[axis]) span *= it->sizes[axis];
  }
}

/* Copies every element to or from `packed`, which is in row-major order. */
PLAINC_RUN_INLINE void plainc_run_transfer(const plainc_run_memref *it, char *packed, size_t count,
                                           int to_packed) {
  for (size_t i = 0; i < count; ++i, packed += (it->code & 0xff) / 8) {
    int64_t rest = (int64_t)i, offset = it->offset;
    for (size_t axis = it->rank; axis-- > 0; rest /= it->sizes[axis]) {
      offset += rest % it->sizes[axis] * it->strides[axis];
    }
    char *element = (char *)it->data + offset * (int64_t)it->element_size;
    char *to = to_packed ? packed : element, *from = to_packed ? element : packed;
    for (size_t byte = 0; byte < it->element_size; ++byte) to[byte] = from[byte];
  }
}

PLAINC_RUN_INLINE size_t plainc_run_count(const plainc_run_memref *it) {
  size_t count = 1;
  for (size_t axis = 0; axis < it->rank; ++axis) count *= (size_t)it->sizes[axis];
  return count;
}

/* The next argument, in memory that is laid out as its type says. */
PLAINC_RUN_INLINE void plainc_run_take_memref(plainc_run_memref *it, size_t element_size,
                                              int64_t offset, const int64_t *strides) {
  plainc_run_record record = plainc_run_take();
  it->code = record.code;
  it->element_size = element_size;
  it->offset = offset;
  it->rank = record.rank;
  PLAINC_RUN_COPY(it->sizes, record.shape, it->rank);
  plainc_run_lay_out(it, strides);
  int64_t low = offset, high = offset;
  for (size_t axis = 0; axis < it->rank; ++axis) {
    int64_t reach = it->sizes[axis] ? it->strides[axis] * (it->sizes[axis] - 1) : 0;
    *(reach < 0 ? &low : &high) += reach;
  }
  size_t before = low < 0 ? (size_t)-low : 0, after = high < 0 ? 0 : (size_t)high + 1;
  it->data = (char *)plainc_run_memory((before + after) * element_size) + before * element_size;
  plainc_run_transfer(it, (char *)record.data, plainc_run_count(it), 0);
}

PLAINC_RUN_INLINE void plainc_run_put_memref(const plainc_run_memref *it) {
  size_t count = plainc_run_count(it), length = count * (size_t)((it->code & 0xff) / 8);
  char *packed = (char *)plainc_run_memory(length);
  plainc_run_transfer(it, packed, count, 1);
  plainc_run_put(PLAINC_RUN_MEMREF, it->code, it->sizes, it->rank, packed, length);
}

/* A result that the function may or may not have allocated is kept, so that it is not a leak. */
PLAINC_RUN_INLINE void plainc_run_keep(const void *data) {
  *(const void **)plainc_run_memory(sizeof data) = data;
}

/* Makes room for a result of the sizes that it has. Says whether it had too little before. */
PLAINC_RUN_INLINE int plainc_run_grow(plainc_run_memref *it, size_t *capacity) {
  size_t count = plainc_run_count(it);
  int was_short = count > *capacity;
  plainc_run_lay_out(it, NULL);
  if (was_short || !it->data) it->data = plainc_run_memory(count * it->element_size);
  if (was_short) *capacity = count;
  return was_short;
}

/* What a function over tensors returns when a result does not fit. */
#define PLAINC_RUN_NO_ROOM 11

#define PLAINC_RUN_FAIL(status, text) \
  plainc_run_put(PLAINC_RUN_FAILED, (uint64_t)(status), NULL, 0, text, sizeof text - 1)

/* Ends a call of a function over tensors that did not return 0. */
PLAINC_RUN_INLINE void plainc_run_failed(int status) {
  switch (status) {
    case 3: PLAINC_RUN_FAIL(status, "a size is wrong"); break;
    case 8: PLAINC_RUN_FAIL(status, "there is not enough memory"); break;
    case 9: PLAINC_RUN_FAIL(status, "an assertion does not hold"); break;
    default: PLAINC_RUN_FAIL(status, "it returned an error");
  }
}
