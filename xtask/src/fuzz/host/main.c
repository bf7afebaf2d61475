/* Makes the calls that the file `calls` lists, and prints a line for each. `programs.h` defines
   PROGRAMS, which applies a macro to each entry point and its hook. */
#include "out.c"
#include "programs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __arm__
#include "startup.h"
#define limit_time()
#else
#include <sys/time.h>

/* Ends the process if one program takes half a second of processor time. */
static void limit_time(void) {
  const struct itimerval limit = {{0, 0}, {0, 500000}};
  if (setitimer(ITIMER_VIRTUAL, &limit, NULL)) abort();
}
#endif

#define NUMBERS int32_t, int32_t, int64_t, int64_t, float, float, double, double
#define PASS(n) (int32_t)n[0], (int32_t)n[1], (int64_t)n[2], (int64_t)n[3], \
                as_float(n[4]), as_float(n[5]), as_double(n[6]), as_double(n[7])

enum { NO_BUFFER, SAME_BUFFER, READ_ONLY, WRITABLE };
typedef struct { uint64_t kind, start, length; } window;
typedef struct { uint64_t numbers[8]; window windows[3]; uint64_t outputs[2]; } call;
typedef struct { int status; uint64_t result, buffer; } outcome;

static uint64_t trace;
static long live_allocations;

static uint64_t stir(uint64_t hash, uint64_t word) {
  return ((hash << 5 | hash >> 59) ^ word) * UINT64_C(0x100000001b3) + 1;
}

static uint64_t hash_bytes(const uint8_t *bytes, size_t length) {
  uint64_t hash = 1;
  for (size_t i = 0; i < length; ++i) hash = stir(hash, bytes[i]);
  return hash;
}

static float as_float(uint64_t word) {
  uint32_t low = (uint32_t)word;
  float value;
  memcpy(&value, &low, sizeof value);
  return value;
}

static double as_double(uint64_t word) {
  double value;
  memcpy(&value, &word, sizeof value);
  return value;
}

static inline uint64_t bits_of(double value) {
  uint64_t word = 1;
  if (value == value) memcpy(&word, &value, sizeof word);
  return word;
}

int32_t record(uint64_t word) {
  trace = stir(trace, word);
  return (int32_t)(trace % 1000);
}

/* The bytes that the C library has given out, where that can be known exactly. */
#ifdef __SANITIZE_ADDRESS__
#ifdef __cplusplus
extern "C"
#endif
size_t __sanitizer_get_current_allocated_bytes(void);
#define HEAP_IN_USE() ((long)__sanitizer_get_current_allocated_bytes())
#else
#define HEAP_IN_USE() 0L
#endif

/* A module that states how large an arena it needs gets no more. */
#ifdef ARENA
static uint64_t arena[1 << 17];
#ifdef FUZZ_ARENA_SIZE
#define ARENA_BYTES FUZZ_ARENA_SIZE
#else
#define ARENA_BYTES sizeof arena
#endif
#endif

/* This gives `begin` and `end`, for each program, and `make`, for each call. */
#include "calls.h"

/* Each program has its place in PROGRAMS, the size of its memory and the number of its calls; then
   the memory, and the calls. */
int main(void) {
  FILE *calls = fopen("calls", "rb");
  uint64_t head[3];
  if (!calls) abort();
  while (fread(head, sizeof head, 1, calls)) {
    size_t size = (size_t)head[1];
    uint8_t *memory = (uint8_t *)malloc(size);
    if (!memory || !fread(memory, size, 1, calls)) abort();
    limit_time();
    begin((size_t)head[0]);
    for (uint64_t i = 0; i < head[2]; ++i) {
      call it;
      if (!fread(&it, sizeof it, 1, calls)) abort();
      trace = 0;
      outcome out = make((size_t)head[0], &it, memory);
      printf("status=%d result=%llx trace=%llx memory=%llx buffer=%llx\n", out.status,
             (unsigned long long)out.result, (unsigned long long)trace,
             (unsigned long long)hash_bytes(memory, size), (unsigned long long)out.buffer);
    }
    end();
    free(memory);
    printf("leaked=%ld\n", live_allocations);
    live_allocations = 0;
    fflush(stdout);
  }
  return fclose(calls);
}
