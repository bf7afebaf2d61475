/* Turns records into the values of a VM module, and back. It follows the module's header, which
   has the functions for a kind of ref only if the module's interface can carry one. */

#include <stdio.h>
#include <stdlib.h>

/* A list nested deeper than this, which it may be by holding itself, is only named. */
#define PLAINC_RUN_LIST_DEPTH 8

PC_INLINE void plainc_run_trace(void *user, const char *text, size_t length, const pc_ref *views,
                                size_t count) {
  (void)user;
  (void)views;
  (void)count;
  if (length) fwrite(text, 1, length, stderr);
  fputc('\n', stderr);
}

/* Ends a call, or an attempt to create an instance, with `tag` if it failed. */
PC_INLINE void plainc_run_fail(int tag, pc_status status) {
  const char *message = pc_status_message(status);
  plainc_run_put(tag, (uint32_t)pc_status_code(status), NULL, 0, message, strlen(message));
}

PC_INLINE void plainc_run_end(pc_status status) {
  if (status) {
    plainc_run_fail(PLAINC_RUN_FAILED, status);
  } else {
    plainc_run_done();
  }
}

#ifdef PLAINC_REF_1

/* Arguments are the host's, so they come from the heap even when the module has an arena. */
PC_INLINE void *plainc_run_allocate(void *user, size_t size) {
  (void)user;
  return malloc(size);
}

PC_INLINE void plainc_run_release(void *user, void *memory, size_t size) {
  (void)user;
  (void)size;
  free(memory);
}

/* The next argument. If it cannot be made, `status` says why. */
PC_INLINE pc_ref plainc_run_take_ref(pc_status *status) {
  pc_allocator heap = {plainc_run_allocate, plainc_run_release, NULL};
  plainc_run_record it = plainc_run_take();
  pc_ref ref = NULL;
#ifdef PLAINC_VIEW_1
  if (!*status && it.tag == PLAINC_RUN_VIEW) {
    *status = pc_view_create(&heap, it.data, (int32_t)it.code, it.shape, it.rank, &ref);
  }
#endif
#ifdef PLAINC_BUFFER_1
  if (!*status && it.tag == PLAINC_RUN_BUFFER) {
    *status = pc_buffer_create(&heap, it.length, &ref);
    if (!*status) memcpy(pc_buffer_data(ref), it.data, it.length);
  }
#endif
  (void)heap;
  (void)it;
  (void)status;
  return ref;
}

PC_INLINE void plainc_run_put_ref(pc_ref ref, int depth);

#ifdef PLAINC_LIST_1
PC_INLINE void plainc_run_put_item(pc_item item, int depth) {
  static const uint32_t codes[] = {0,          0x10000008, 0x10000010, 0x10000020,
                                   0x10000040, 0x21000020, 0x21000040};
  if (item.kind == PC_ITEM_ANY || item.kind == PC_ITEM_REF) {
    plainc_run_put_ref(pc_item_ref(item), depth);
  } else {
    uint32_t code = codes[item.kind];
    plainc_run_put(PLAINC_RUN_SCALAR, code, NULL, 0, &item.as, (code & 0xff) / 8);
  }
}
#endif

PC_INLINE void plainc_run_put_ref(pc_ref ref, int depth) {
  (void)depth;
  if (!ref) {
    plainc_run_put(PLAINC_RUN_NULL, 0, NULL, 0, NULL, 0);
#ifdef PLAINC_VIEW_1
  } else if (pc_view_of(ref)) {
    const pc_view *view = pc_view_of(ref);
    size_t length = pc_tensor_bytes(view->element_type, view->shape, view->rank);
    plainc_run_put(PLAINC_RUN_VIEW, (uint32_t)view->element_type, view->shape, view->rank,
                   view->data, length < view->length ? length : view->length);
#endif
#ifdef PLAINC_BUFFER_1
  } else if (pc_is_buffer(ref)) {
    plainc_run_put(PLAINC_RUN_BUFFER, 0, NULL, 0, pc_buffer_data(ref), pc_buffer_length(ref));
#endif
#ifdef PLAINC_LIST_1
  } else if (pc_list_of(ref) && depth < PLAINC_RUN_LIST_DEPTH) {
    pc_item item = {PC_ITEM_ANY, {0}};
    plainc_run_put(PLAINC_RUN_LIST, pc_list_size(ref), NULL, 0, NULL, 0);
    for (size_t i = 0; pc_list_get(ref, i, &item) == PC_OK; ++i) {
      plainc_run_put_item(item, depth + 1);
    }
#endif
  } else {
    plainc_run_put(PLAINC_RUN_OTHER, 0, NULL, 0, ref->type, strlen(ref->type));
  }
}

#endif
