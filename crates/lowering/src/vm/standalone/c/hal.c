/* The functions of `hal_inline`, and what the entry points over plain arrays need. A HAL buffer is
   a range of the bytes of a VM buffer. */

PC_INLINE pc_status pc_hal_buffer_wrap(pc_context *context, pc_ref source, int64_t offset,
                                       int64_t length, pc_ref *result) {
  return pc_share(&context->host.allocator, PC_HAL_BUFFER, source, offset, length, result);
}

PC_INLINE pc_status pc_hal_buffer_subspan(pc_context *context, pc_ref source, int64_t offset,
                                          int64_t length, pc_ref *result) {
  if (source && length == -1) length = (int64_t)(source->length - (uint64_t)offset);
  return pc_hal_buffer_wrap(context, source, offset, length, result);
}

PC_INLINE pc_status pc_hal_buffer_allocate(pc_context *context, int32_t alignment, int64_t length,
                                           pc_ref *buffer, pc_ref *storage) {
  pc_status status = pc_buffer_alloc(context, length, alignment, storage);
  return status ? status : pc_hal_buffer_wrap(context, *storage, 0, length, buffer);
}

PC_INLINE pc_status pc_hal_buffer_allocate_initialized(pc_context *context, int32_t alignment,
                                                       pc_ref source, int64_t offset,
                                                       int64_t length, pc_ref *buffer,
                                                       pc_ref *storage) {
  pc_status status = pc_buffer_clone(context, source, offset, length, alignment, storage);
  return status ? status : pc_hal_buffer_wrap(context, *storage, 0, length, buffer);
}

PC_INLINE pc_status pc_hal_buffer_length(pc_ref buffer, int64_t *length) {
  if (!buffer || buffer->kind != PC_HAL_BUFFER) {
    return PC_ERROR(PC_INVALID_ARGUMENT, "the buffer is null or of another type");
  }
  *length = (int64_t)buffer->length;
  return PC_OK;
}

PC_INLINE pc_status pc_hal_buffer_storage(pc_context *context, pc_ref buffer, pc_ref *storage) {
  size_t length = buffer ? buffer->length : 0;
  return pc_share(&context->host.allocator, PC_BUFFER, buffer, 0, length, storage);
}

PC_INLINE pc_status pc_hal_buffer_view_create(pc_context *context, pc_ref buffer, int64_t offset,
                                              int64_t length, int32_t element_type,
                                              int32_t encoding, const int64_t *shape, size_t rank,
                                              pc_ref *result) {
  if (buffer && length == -1) length = (int64_t)(buffer->length - (uint64_t)offset);
  pc_status status = pc_view_wrap(&context->host.allocator, buffer, offset, length, element_type,
                                  shape, rank, result);
  if (!status) ((pc_view *)(*result)->data)->encoding = encoding;
  return status;
}

#define PC_NOT_A_VIEW PC_ERROR(PC_INVALID_ARGUMENT, "the buffer view is null or of another type")

/* Opaque elements pass for any, and integers for others of their width. */
PC_INLINE bool pc_elements_match(int32_t actual, int32_t expected) {
  uint32_t a = (uint32_t)actual, b = (uint32_t)expected;
  return a == b || a >> 24 == 0 || ((a & b & 0x10000000) && (a & 0xff) == (b & 0xff));
}

/* Gives null or `mismatch`, an error that says what was expected. */
PC_INLINE pc_status pc_hal_buffer_view_assert(pc_ref ref, int32_t element_type, int32_t encoding,
                                              const int64_t *shape, size_t rank,
                                              pc_status mismatch) {
  const pc_view *view = pc_view_of(ref);
  if (!view) return PC_NOT_A_VIEW;
  if (view->encoding && view->encoding != encoding) return mismatch;
  if (view->rank != rank || !pc_elements_match(view->element_type, element_type)) return mismatch;
  for (size_t i = 0; i < rank; ++i) {
    if (view->shape[i] != shape[i]) return mismatch;
  }
  return PC_OK;
}

PC_INLINE pc_status pc_hal_buffer_view_buffer(pc_ref view, pc_ref *buffer) {
  if (!pc_view_of(view)) return PC_NOT_A_VIEW;
  *buffer = pc_retain(view->owner);
  return PC_OK;
}

PC_INLINE pc_status pc_hal_buffer_view_element_type(pc_ref view, int32_t *element_type) {
  if (!pc_view_of(view)) return PC_NOT_A_VIEW;
  *element_type = pc_view_of(view)->element_type;
  return PC_OK;
}

PC_INLINE pc_status pc_hal_buffer_view_encoding_type(pc_ref view, int32_t *encoding) {
  if (!pc_view_of(view)) return PC_NOT_A_VIEW;
  *encoding = pc_view_of(view)->encoding;
  return PC_OK;
}

PC_INLINE pc_status pc_hal_buffer_view_rank(pc_ref view, int32_t *rank) {
  if (!pc_view_of(view)) return PC_NOT_A_VIEW;
  *rank = (int32_t)pc_view_of(view)->rank;
  return PC_OK;
}

/* A dimension past the rank is 0, as in IREE, which leaves the error to the assertion after it. */
PC_INLINE pc_status pc_hal_buffer_view_dim(pc_ref ref, int32_t index, int64_t *dim) {
  const pc_view *view = pc_view_of(ref);
  if (!view) return PC_NOT_A_VIEW;
  *dim = (uint32_t)index < view->rank ? view->shape[index] : 0;
  return PC_OK;
}

PC_INLINE pc_status pc_hal_buffer_view_trace(pc_context *context, pc_ref key, const pc_ref *views,
                                             size_t count) {
  if (!context->host.trace) return PC_OK;
  pc_status status = pc_check_buffer(key);
  for (size_t i = 0; i < count && !status; ++i) {
    if (!pc_view_of(views[i])) status = PC_NOT_A_VIEW;
  }
  if (!status) pc_trace_views(context, (const char *)key->data, key->length, views, count);
  return status;
}

/* Nothing is known of the device, so the module takes its defaults. */
PC_INLINE pc_status pc_hal_device_query_i64(pc_ref category, pc_ref key, int32_t *found,
                                            int64_t *value) {
  pc_status status = pc_check_buffer(category);
  *found = 0;
  *value = 0;
  return status ? status : pc_check_buffer(key);
}

PC_INLINE pc_status pc_view_copy(pc_context *context, const void *data, int32_t element_type,
                                 const int64_t *shape, size_t rank, pc_ref *result) {
  return pc_view_create(&context->host.allocator, data, element_type, shape, rank, result);
}

/* A buffer view over the caller's own array, for a module that only reads it during the call. */
PC_INLINE pc_status pc_view_lend(pc_context *context, const void *data, int32_t element_type,
                                 const int64_t *shape, size_t rank, pc_ref *result) {
  const pc_allocator *allocator = &context->host.allocator;
  size_t length = pc_tensor_bytes(element_type, shape, rank);
  pc_ref buffer = NULL;
  if (length > PC_MAX_BYTES) return PC_NO_MEMORY;
  pc_status status = pc_object_create(allocator, PC_BUFFER, "vm.buffer", 0, 1, &buffer);
  if (status) return status;
  if (length) buffer->data = (uint8_t *)data;
  buffer->length = length;
  buffer->writable = false;
  status = pc_view_wrap(allocator, buffer, 0, length, element_type, shape, rank, result);
  pc_release(buffer);
  return status;
}

/* Checks a result against its declaration, and fills in the dimensions that are given as -1. */
PC_INLINE pc_status pc_view_check(pc_ref ref, int32_t element_type, int64_t *shape, size_t rank) {
  const pc_view *view = pc_view_of(ref);
  for (size_t i = 0; view && i < rank && i < view->rank; ++i) {
    if (shape[i] < 0) shape[i] = view->shape[i];
  }
  pc_status mismatch = PC_ERROR(PC_FAILED_PRECONDITION, "a result is not the declared tensor");
  pc_status status =
      pc_hal_buffer_view_assert(ref, element_type, PC_ROW_MAJOR, shape, rank, mismatch);
  if (status) return status;
  size_t length = pc_tensor_bytes(element_type, shape, rank);
  return view->element_type >> 24 && length <= view->length ? PC_OK : mismatch;
}

PC_INLINE size_t pc_view_dim(pc_ref checked, size_t axis) {
  return (size_t)((const pc_view *)checked->data)->shape[axis];
}

/* Copies a checked result to an array with room for `capacity` elements. */
PC_INLINE pc_status pc_view_read(pc_ref ref, void *data, size_t capacity) {
  const pc_view *view = (const pc_view *)ref->data;
  size_t length = pc_tensor_bytes(view->element_type, view->shape, view->rank);
  if (length / pc_tensor_bytes(view->element_type, NULL, 0) > capacity) {
    return PC_ERROR(PC_OUT_OF_RANGE, "an output array is too small");
  }
  if (length) memcpy(data, view->data, length);
  return PC_OK;
}
