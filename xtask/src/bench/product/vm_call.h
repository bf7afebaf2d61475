#include "ours.h"

static void *take(void *user, size_t size) { return malloc(size); }
static void give_back(void *user, void *memory, size_t size) { free(memory); }
static const pc_allocator heap = {take, give_back, NULL};

static int call(void **array) {
  static matrix_state *state;
  static pc_ref buffers[3];
  if (!state && matrix_create(NULL, &state)) return 1;
  for (int i = 0; i < 3; i++) {
    if (!buffers[i] && pc_buffer_wrap(&heap, array[i], 64 * 64 * sizeof(float), 1, NULL, &buffers[i])) return 1;
  }
  return pc_status_code(matrix_product(state, buffers[0], buffers[1], buffers[2]));
}
