/* `!hal.buffer` and `!hal.buffer_view`. */

#ifndef PLAINC_VIEW_1
#define PLAINC_VIEW_1

/* Element types, as IREE numbers them: a class in the top byte, and the bits in the bottom one. */
#define PC_ELEMENT_INT(bits) (0x10000000 | (bits))
#define PC_ELEMENT_SINT(bits) (0x11000000 | (bits))
#define PC_ELEMENT_UINT(bits) (0x12000000 | (bits))
#define PC_ELEMENT_BOOL 0x13000008
#define PC_ELEMENT_FLOAT(bits) (0x21000000 | (bits))
#define PC_ELEMENT_BF16 0x22000010
#define PC_ELEMENT_COMPLEX(bits) (0x23000000 | (bits))
#define PC_ROW_MAJOR 1

/* A tensor. A module may make one whose `length` is too short for its shape. */
typedef struct pc_view {
  int32_t element_type;
  int32_t encoding;
  size_t rank;
  const int64_t *shape;
  void *data;
  size_t length; /* in bytes */
} pc_view;

/* What a buffer view holds, for as long as the ref lives; or null if it is not a buffer view. */
PC_INLINE const pc_view *pc_view_of(pc_ref ref) {
  return ref && ref->kind == PC_VIEW ? (const pc_view *)ref->data : NULL;
}

/* A buffer (PC_BUFFER or PC_HAL_BUFFER) that shares a part of another's bytes. */
PC_INLINE pc_status pc_share(const pc_allocator *allocator, pc_kind kind, pc_ref source,
                             uint64_t offset, uint64_t length, pc_ref *result) {
  if (!source || source->kind > PC_HAL_BUFFER) {
    return PC_ERROR(PC_INVALID_ARGUMENT, "the buffer is null or of another type");
  }
  if (offset > source->length || length > source->length - offset) {
    return PC_ERROR(PC_OUT_OF_RANGE, "buffer access is out of range");
  }
  pc_ref whole = source->owner ? source->owner : source;
  pc_ref same = source->kind == kind ? source : whole;
  if (same->kind == kind && same->length == length) {
    *result = pc_retain(same);
    return PC_OK;
  }
  const char *type = kind == PC_BUFFER ? "vm.buffer" : "hal.buffer";
  pc_status status = pc_object_create(allocator, kind, type, 0, 1, result);
  if (status) return status;
  (*result)->writable = source->writable;
  (*result)->data = (uint8_t *)source->data + offset;
  (*result)->length = (size_t)length;
  (*result)->owner = pc_retain(whole);
  return PC_OK;
}

/* A buffer view over `length` bytes of a buffer, which it retains. */
PC_INLINE pc_status pc_view_wrap(const pc_allocator *allocator, pc_ref buffer, uint64_t offset,
                                 uint64_t length, int32_t element_type, const int64_t *shape,
                                 size_t rank, pc_ref *result) {
  size_t head = (sizeof(pc_view) + 7) / 8 * 8;
  pc_ref bytes = NULL;
  pc_status status = pc_share(allocator, PC_HAL_BUFFER, buffer, offset, length, &bytes);
  if (status) return status;
  status = pc_object_create(allocator, PC_VIEW, "hal.buffer_view", head + 8 * rank, 8, result);
  if (status) {
    pc_release(bytes);
    return status;
  }
  pc_view *view = (pc_view *)(*result)->data;
  int64_t *dims = (int64_t *)(*result)->data + head / 8;
  for (size_t i = 0; i < rank; ++i) dims[i] = shape[i];
  view->element_type = element_type;
  view->encoding = PC_ROW_MAJOR;
  view->rank = rank;
  view->shape = dims;
  view->data = bytes->data;
  view->length = bytes->length;
  (*result)->owner = bytes;
  return PC_OK;
}

/* How many bytes a dense tensor fills, or more than PC_MAX_BYTES if no object could hold it. */
PC_INLINE size_t pc_tensor_bytes(int32_t element_type, const int64_t *shape, size_t rank) {
  size_t bytes = (size_t)((element_type & 0xff) + 7) / 8;
  for (size_t i = 0; i < rank; ++i) {
    if (shape[i] == 0) return 0;
    bool fits = (uint64_t)shape[i] <= PC_MAX_BYTES && bytes <= PC_MAX_BYTES / (size_t)shape[i];
    bytes = fits ? bytes * (size_t)shape[i] : SIZE_MAX;
  }
  return bytes;
}

/* A buffer view over a copy of `data`, or over zeros if `data` is null. */
PC_INLINE pc_status pc_view_create(const pc_allocator *allocator, const void *data,
                                   int32_t element_type, const int64_t *shape, size_t rank,
                                   pc_ref *result) {
  size_t length = pc_tensor_bytes(element_type, shape, rank);
  pc_ref buffer = NULL;
  pc_status status = pc_object_create(allocator, PC_BUFFER, "vm.buffer", length, 16, &buffer);
  if (status) return status;
  if (data) {
    memcpy(buffer->data, data, length);
  } else {
    memset(buffer->data, 0, length);
  }
  status = pc_view_wrap(allocator, buffer, 0, length, element_type, shape, rank, result);
  pc_release(buffer);
  return status;
}

#endif
