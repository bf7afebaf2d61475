#include "ours.h"

static int call(void **array) {
  static matrix_state *state;
  static pc_ref buffers[3];
  if (!state && matrix_create(NULL, &state)) return 1;
  for (int i = 0; i < 3; i++) {
    if (!buffers[i] && pc_buffer_wrap(NULL, array[i], 64 * 64 * sizeof(float), 1, NULL, &buffers[i])) return 1;
  }
  return pc_status_code(matrix_product(state, buffers[0], buffers[1], buffers[2]));
}
