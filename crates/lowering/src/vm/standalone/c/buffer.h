/* `!vm.buffer`. */

#ifndef PLAINC_BUFFER_1
#define PLAINC_BUFFER_1

/* A buffer of `length` zero bytes. */
PC_INLINE pc_status pc_buffer_create(const pc_allocator *allocator, size_t length, pc_ref *result) {
  pc_status status = pc_object_create(allocator, PC_BUFFER, "vm.buffer", length, 16, result);
  if (!status) memset((*result)->data, 0, length);
  return status;
}

/* A buffer over the host's memory, which must stay valid until `destroy` is called. `destroy` may
   be null; it is not called if this fails. */
PC_INLINE pc_status pc_buffer_wrap(const pc_allocator *allocator, void *data, size_t length,
                                   bool writable, void (*destroy)(void *data), pc_ref *result) {
  if (!data) return PC_ERROR(PC_INVALID_ARGUMENT, "there is no memory to wrap");
  pc_status status = pc_foreign_create(allocator, "vm.buffer", data, destroy, result);
  if (status) return status;
  (*result)->kind = PC_BUFFER;
  (*result)->length = length;
  (*result)->writable = writable;
  return PC_OK;
}

PC_INLINE bool pc_is_buffer(pc_ref ref) { return ref && ref->kind == PC_BUFFER; }

/* These give null, 0 and false for a ref that is not a buffer. */
PC_INLINE uint8_t *pc_buffer_data(pc_ref ref) {
  return pc_is_buffer(ref) ? (uint8_t *)ref->data : NULL;
}
PC_INLINE size_t pc_buffer_length(pc_ref ref) { return pc_is_buffer(ref) ? ref->length : 0; }
PC_INLINE bool pc_buffer_writable(pc_ref ref) { return pc_is_buffer(ref) && ref->writable; }

#endif
