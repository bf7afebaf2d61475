/* The part of main.c for qemu's mps2-an386 under `-icount shift=0`. It prints the instructions
   that the call takes, and the bytes of stack. */

#define END_OF_RAM 0x20400000
#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)
#define FULL_ACCESS_TO_FPU (0xFu << 20)
#define TIMER ((volatile struct { uint32_t control, value, reload; } *)0x40000000)
#define UNUSED_STACK 0xC5C5C5C5u

enum { INSTRUCTIONS_IN_A_TICK = 40, STACK_WORDS = 1 << 16 };

void _start(void);

static void reset(void) {
  COPROCESSOR_ACCESS |= FULL_ACCESS_TO_FPU;
  _start();
}

static void fault(void) { require(0, "an instruction"); }

/* The first stack pointer, then the handlers of a reset, an NMI and a hard fault. */
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))END_OF_RAM, reset, fault, fault};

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
