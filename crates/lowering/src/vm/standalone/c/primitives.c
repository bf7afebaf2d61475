/* The primitives that function bodies call, for a module with no runtime. */

/* What every instance has. */
typedef struct pc_context {
  pc_host host;
  size_t stack_used;
  struct plainc_list *nests; /* the lists that hold lists */
  size_t until_search;       /* for cycles among them */
} pc_context;

PC_INLINE void pc_default_to_heap(pc_host *host) {
  if (!host->allocator.allocate) host->allocator = *pc_heap();
}

/* Zeroed memory, or null. */
PC_INLINE void *pc_host_allocate(pc_host host, size_t size) {
  void *memory = host.allocator.allocate(host.allocator.user, size);
  return memory ? memset(memory, 0, size) : NULL;
}

PC_INLINE void pc_host_free(pc_host host, void *memory, size_t size) {
  host.allocator.release(host.allocator.user, memory, size);
}

PC_INLINE pc_status pc_nth_error(int32_t code, pc_status errors) {
  if (code < 0 || code > 31) code = PC_UNKNOWN;
  return code ? errors + (code < 10 ? 2 * (code - 1) : 3 * code - 12) : PC_OK;
}

/* An error whose code is known only at run time: it starts at that number in a row of them all. */
#define PC_ERROR_OF(code, message)                                                        \
  pc_nth_error(code, "1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 " \
                     "26 27 28 29 30 31:" message)

PC_INLINE bool pc_same(pc_ref a, pc_ref b) { return a == b; }

PC_INLINE bool pc_is_set(pc_ref ref) { return ref != NULL; }

PC_INLINE pc_status pc_check_type(pc_context *context, pc_ref ref, const char *type) {
  (void)context;
  if (!ref || pc_is(ref, type)) return PC_OK;
  return PC_ERROR(PC_INVALID_ARGUMENT, "the ref is of another type");
}

/* A read-only buffer over constant data. It is never counted, so it too can stay in flash. */
#define PC_RODATA(data, length) \
  {0, PC_BUFFER, false, "vm.buffer", (uint8_t *)data, length, NULL, NULL, {NULL, NULL, NULL}, 0}
#define PC_CONSTANT(object) ((pc_ref)&(object))
typedef struct pc_object pc_constant;

/* A buffer whose bytes are not set yet. */
PC_INLINE pc_status pc_buffer_reserve(pc_context *context, int64_t length, int32_t alignment,
                                      pc_ref *result) {
  if (alignment < 0 || (alignment & (alignment - 1))) {
    return PC_ERROR(PC_INVALID_ARGUMENT, "the alignment is not a power of two");
  }
  /* Each page brings the next search for cycles nearer, so that dead ones cannot hold many. */
  uint64_t pages = (uint64_t)length / 4096;
  context->until_search -= pages < context->until_search ? (size_t)pages : context->until_search;
  return pc_object_create(&context->host.allocator, PC_BUFFER, "vm.buffer", (uint64_t)length,
                          alignment < 16 ? 16 : (size_t)alignment, result);
}
