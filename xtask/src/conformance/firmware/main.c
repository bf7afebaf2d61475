/* Calls a model's entry point CALLS times in an arena of just the stated size, and prints the
   results of the first call in hexadecimal, one to a line. `call.h` supplies the tensors. */

#include <stdio.h>

#include "model.h"

#include "call.h"

#ifdef __arm__
/* A Cortex-M starts from the stack pointer and the address at the start of its memory. */
void _start(void);
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))0x20400000, _start};
#endif

/* The arena is the last part of this, so it is badly aligned and an overrun is seen. */
static uint64_t memory[MODEL_ARENA_SIZE / 8 + 2];

int main(void) {
  model_options options = {0};
  options.arena = (char *)memory + sizeof memory - MODEL_ARENA_SIZE;
  options.arena_size = MODEL_ARENA_SIZE;
  model_state *state;
  pc_status status = model_create(&options, &state);
  if (!status) status = call(state);
  for (size_t i = 0; i < sizeof outputs / sizeof *outputs; ++i) {
    for (size_t j = 0; j < outputs[i].size; ++j) printf("%02x", outputs[i].bytes[j]);
    printf("\n");
  }
  for (long i = 1; i < CALLS && !status; ++i) status = call(state);
  model_destroy(state);
  if (status) fprintf(stderr, "%s\n", status);
  return status != PC_OK;
}
