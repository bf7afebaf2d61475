/* Counted objects. */
#include <stdbool.h>

#ifndef PLAINC_REF_1
#define PLAINC_REF_1

/* Who owns a ref:
   - An argument is lent for the call, to an export and to an import alike. To keep it, retain it.
   - A result belongs to the caller, who must release it. A call that fails writes no results.
   - An object may outlive the instance that made it, but not the memory of its allocator.
   - Counts are not atomic: an instance and the objects it can reach belong to one thread at a
     time. Separate instances share nothing that changes. */

/* No one object may be larger than this. */
#ifndef PC_MAX_BYTES
#define PC_MAX_BYTES (SIZE_MAX / 2 < 0x7fff0000 ? SIZE_MAX / 2 : 0x7fff0000)
#endif

#define PC_NULL ((pc_ref)0)

typedef enum pc_kind { PC_BUFFER, PC_HAL_BUFFER, PC_VIEW, PC_LIST, PC_FOREIGN } pc_kind;

/* The members are private. */
struct pc_object {
  size_t count; /* 0 for a constant, which is never counted */
  pc_kind kind;
  bool writable;
  const char *type;
  void *data;
  size_t length;
  pc_ref owner;               /* is kept alive by this object */
  void (*finish)(void *data); /* runs when the count reaches 0 */
  pc_allocator allocator;
  size_t size;
};

PC_INLINE pc_ref pc_retain(pc_ref ref) {
  if (ref && ref->count) ++ref->count;
  return ref;
}

PC_INLINE void pc_release(pc_ref ref) {
  while (ref && ref->count && --ref->count == 0) {
    pc_ref owner = ref->owner;
    if (ref->finish) ref->finish(ref->data);
    ref->allocator.release(ref->allocator.user, ref, ref->size);
    ref = owner;
  }
}

/* Whether `ref` is an object of the named type, such as "vm.buffer" or "hal.buffer_view". */
PC_INLINE bool pc_is(pc_ref ref, const char *type) { return ref && !strcmp(ref->type, type); }

/* An object and `length` unset bytes of data, in one allocation. `alignment` is a power of two. */
PC_INLINE pc_status pc_object_create(const pc_allocator *allocator, pc_kind kind, const char *type,
                                     uint64_t length, size_t alignment, pc_ref *result) {
  if (length > PC_MAX_BYTES || alignment > PC_MAX_BYTES / 2) return PC_NO_MEMORY;
  size_t size = sizeof(struct pc_object) + (alignment - 1) + (size_t)length;
  pc_ref ref = (pc_ref)allocator->allocate(allocator->user, size);
  if (!ref) return PC_NO_MEMORY;
  ref->count = 1;
  ref->kind = kind;
  ref->writable = true;
  ref->type = type;
  ref->data = (uint8_t *)(ref + 1) + ((0 - (uintptr_t)(ref + 1)) & (alignment - 1));
  ref->length = (size_t)length;
  ref->owner = NULL;
  ref->finish = NULL;
  ref->allocator = *allocator;
  ref->size = size;
  *result = ref;
  return PC_OK;
}

/* Wraps `data` as an object of a type of the host's own: "app.file" for `!vm.ref<!app.file>`.
   `type` must outlive it. `destroy` may be null; it is not called if this fails. */
PC_INLINE pc_status pc_foreign_create(const pc_allocator *allocator, const char *type, void *data,
                                      void (*destroy)(void *data), pc_ref *result) {
  pc_status status = pc_object_create(allocator, PC_FOREIGN, type, 0, 1, result);
  if (status) return status;
  (*result)->data = data;
  (*result)->finish = destroy;
  return PC_OK;
}

/* The `data` of such an object, or null if `ref` is not of that type. */
PC_INLINE void *pc_foreign_data(pc_ref ref, const char *type) {
  return pc_is(ref, type) && ref->kind == PC_FOREIGN ? ref->data : NULL;
}

#endif
