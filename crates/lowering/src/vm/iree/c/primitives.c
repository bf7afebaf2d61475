/* The primitives that function bodies call, over the objects of IREE's runtime. */

#ifdef __GNUC__
#define PC_INLINE static inline __attribute__((unused))
#else
#define PC_INLINE static inline
#endif

typedef iree_status_t pc_status;

#define PC_OK iree_ok_status()

#define PC_UNKNOWN IREE_STATUS_UNKNOWN
#define PC_INVALID_ARGUMENT IREE_STATUS_INVALID_ARGUMENT
#define PC_NOT_FOUND IREE_STATUS_NOT_FOUND
#define PC_PERMISSION_DENIED IREE_STATUS_PERMISSION_DENIED
#define PC_RESOURCE_EXHAUSTED IREE_STATUS_RESOURCE_EXHAUSTED
#define PC_FAILED_PRECONDITION IREE_STATUS_FAILED_PRECONDITION
#define PC_OUT_OF_RANGE IREE_STATUS_OUT_OF_RANGE

/* The runtime would take the code DEFERRED for a call that it is to resume. */
PC_INLINE pc_status pc_error(int32_t code, uint32_t line, const char *message) {
  (void)line;
  (void)message;
  if (code == 0) return PC_OK;
  if (code < 0 || code > IREE_STATUS_CODE_MASK || code == IREE_STATUS_DEFERRED) code = PC_UNKNOWN;
  return iree_make_status_with_location(__FILE__, line, (iree_status_code_t)code, message);
}

#define PC_ERROR(code, message) pc_error(code, __LINE__, message)

#define PC_ERROR_OF(code, message) PC_ERROR(code, message)

/* No one object may be larger than this. */
#ifndef PC_MAX_BYTES
#define PC_MAX_BYTES (SIZE_MAX / 2 < 0x7fff0000 ? SIZE_MAX / 2 : 0x7fff0000)
#endif

#define PC_NO_MEMORY PC_ERROR(PC_RESOURCE_EXHAUSTED, "out of memory")

typedef iree_vm_ref_t pc_ref;

#define PC_NULL iree_vm_ref_null()

/* What every state has. */
typedef struct pc_context {
  iree_allocator_t allocator;
  iree_vm_instance_t *instance;
  iree_vm_stack_t *stack; /* of the call in progress */
  size_t stack_used;
  struct plainc_nest *nests; /* the lists that were given lists, each retained, with repeats */
  size_t nest_count, nest_capacity;
  size_t until_search; /* for cycles among them, in calls */
} pc_context;

/* Makes a copy of another state's context a state's own. */
PC_INLINE void pc_fork_context(pc_context *context) {
  context->nests = NULL;
  context->stack_used = context->nest_count = context->nest_capacity = context->until_search = 0;
}

PC_INLINE pc_ref pc_retain(pc_ref ref) {
  iree_vm_ref_retain_inplace(&ref);
  return ref;
}

PC_INLINE void pc_release(pc_ref ref) {
  if (ref.ptr) iree_vm_ref_release(&ref);
}

PC_INLINE bool pc_same(pc_ref a, pc_ref b) { return a.ptr == b.ptr; }

PC_INLINE bool pc_is_set(pc_ref ref) { return ref.ptr != NULL; }

PC_INLINE bool pc_is(pc_ref ref, const char *type) {
  return ref.ptr &&
         iree_string_view_equal(iree_vm_ref_type_name(ref.type), iree_make_cstring_view(type));
}

PC_INLINE pc_status pc_check_type(pc_context *context, pc_ref ref, const char *type) {
  (void)context;
  if (!ref.ptr || pc_is(ref, type)) return PC_OK;
  return PC_ERROR(PC_INVALID_ARGUMENT, "the ref is of another type");
}

/* A call runs to its end on the caller's stack, and the runtime has no one to tell of a yield. */
PC_INLINE pc_status pc_yield(pc_context *context) {
  (void)context;
  return PC_OK;
}

PC_INLINE void pc_trace(pc_context *context, const char *text) {
  (void)context;
  (void)text;
}

PC_INLINE bool pc_is_buffer(pc_ref ref) { return iree_vm_buffer_deref(ref) != NULL; }

PC_INLINE uint8_t *pc_buffer_data(pc_ref ref) {
  iree_vm_buffer_t *buffer = iree_vm_buffer_deref(ref);
  return buffer ? buffer->data.data : NULL;
}

PC_INLINE size_t pc_buffer_length(pc_ref ref) {
  iree_vm_buffer_t *buffer = iree_vm_buffer_deref(ref);
  return buffer ? buffer->data.data_length : 0;
}

PC_INLINE bool pc_buffer_writable(pc_ref ref) {
  iree_vm_buffer_t *buffer = iree_vm_buffer_deref(ref);
  return buffer && (buffer->access & IREE_VM_BUFFER_ACCESS_MUTABLE);
}

PC_INLINE pc_status pc_buffer_reserve(pc_context *context, int64_t length, int32_t alignment,
                                      pc_ref *result) {
  if (alignment < 0 || (alignment & (alignment - 1))) {
    return PC_ERROR(PC_INVALID_ARGUMENT, "the alignment is not a power of two");
  }
  if ((uint64_t)length > PC_MAX_BYTES || (size_t)alignment > PC_MAX_BYTES / 2) return PC_NO_MEMORY;
  iree_vm_buffer_t *buffer = NULL;
  pc_status status = iree_vm_buffer_create(
      IREE_VM_BUFFER_ACCESS_MUTABLE | IREE_VM_BUFFER_ACCESS_ORIGIN_GUEST, (size_t)length,
      alignment < 16 ? 16 : (size_t)alignment, context->allocator, &buffer);
  if (!status) *result = iree_vm_buffer_move_ref(buffer);
  return status;
}

/* A read-only buffer over constant data. It is an object of its own, and not a part of the module,
   so that a host may keep it for longer than the module. */
PC_INLINE pc_status pc_wrap_constant(iree_allocator_t allocator, const void *data, size_t length,
                                     pc_ref *result) {
  iree_vm_buffer_t *buffer = NULL;
  pc_status status =
      iree_vm_buffer_create(IREE_VM_BUFFER_ACCESS_ORIGIN_MODULE, 0, 0, allocator, &buffer);
  if (status) return status;
  buffer->data = iree_make_byte_span((void *)(uintptr_t)data, length);
  *result = iree_vm_buffer_move_ref(buffer);
  return PC_OK;
}
