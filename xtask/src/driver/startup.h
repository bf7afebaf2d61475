/* Starts a program on qemu's mps2-an386, a Cortex-M4, with the C library's semihosting. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define END_OF_RAM 0x20400000
#define COPROCESSOR_ACCESS (*(volatile uint32_t *)0xE000ED88)
#define FULL_ACCESS_TO_FPU (0xFu << 20)

void _start(void);

static void on_reset(void) {
  COPROCESSOR_ACCESS |= FULL_ACCESS_TO_FPU;
  _start();
}

static void on_fault(void) {
  fputs("ERROR: a hard fault\n", stderr);
  exit(1);
}

/* The first stack pointer, then the handlers of a reset, an NMI and a hard fault. */
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))END_OF_RAM, on_reset, on_fault, on_fault};
