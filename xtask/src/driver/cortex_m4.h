/* The part of main.c for qemu's mps2-an386 under `-icount shift=0`. It prints the instructions
   that the call takes, and the bytes of stack. */

#include "startup.h"

#define TIMER ((volatile struct { uint32_t control, value, reload; } *)0x40000000)
#define UNUSED_STACK 0xC5C5C5C5u

enum { INSTRUCTIONS_IN_A_TICK = 40, STACK_WORDS = 1 << 16 };

#define allocate malloc

static void measure(int repeats) {
  volatile uint32_t *top;
  (void)repeats;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  volatile uint32_t *deepest = top - STACK_WORDS;
  for (volatile uint32_t *word = deepest; word < top; word++) *word = UNUSED_STACK;

  TIMER->reload = UINT32_MAX;
  TIMER->control = 1;
  uint32_t start = TIMER->value;
  int status = call(arrays);
  uint32_t ticks = start - TIMER->value;

  while (deepest < top && *deepest == UNUSED_STACK) deepest++;
  require(status == 0, "the call");
  printf("%.0f %d\n", (double)ticks * INSTRUCTIONS_IN_A_TICK, (int)(top - deepest) * 4);
}
