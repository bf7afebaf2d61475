/* Makes the calls that the file `calls` lists, and prints a line for each. `programs.h` defines
   PROGRAMS, the list of entry points; and VM, or else DIGEST, the type that they return. */
#include "out.c"
#include "programs.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define NUMBERS int32_t, int32_t, int64_t, int64_t, float, float, double, double
#define PASS(n) (int32_t)n[0], (int32_t)n[1], (int64_t)n[2], (int64_t)n[3], \
                as_float(n[4]), as_float(n[5]), as_double(n[6]), as_double(n[7])

enum { NO_BUFFER, SAME_BUFFER, READ_ONLY, WRITABLE };
typedef struct { uint64_t kind, start, length; } window;
typedef struct { uint64_t numbers[8]; window windows[3]; } call;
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

static uint64_t bits_of(double value) {
  uint64_t word = 1;
  if (value == value) memcpy(&word, &value, sizeof word);
  return word;
}

static int32_t record(uint64_t word) {
  trace = stir(trace, word);
  return (int32_t)(trace % 1000);
}

#ifdef VM
static pc_status (*const programs[])(fuzz_state *, NUMBERS, pc_ref, pc_ref, pc_ref, int64_t *,
                                     pc_ref *) = {PROGRAMS};
static fuzz_state *instance;

/* Memory starts dirty, so that a buffer that should have been zeroed shows. */
static void *take(void *user, size_t size) {
  void *memory = malloc(size);
  (void)user;
  ++live_allocations;
  return memory ? memset(memory, 0xa5, size) : NULL;
}

static void give_back(void *user, void *memory, size_t size) {
  (void)user;
  --live_allocations;
  free(memset(memory, 0x5a, size));
}

static const pc_allocator counted = {take, give_back, NULL};

static pc_status note(void *user, int64_t word, int32_t *result) {
  (void)user;
  *result = record((uint64_t)word);
  return trace % 61 == 7 ? "10:refused" : PC_OK;
}

static pc_status bits(void *user, double value, int64_t *result) {
  (void)user;
  *result = (int64_t)bits_of(value);
  return PC_OK;
}

/* A module that states how large an arena it needs gets no more. */
#ifdef FUZZ_ARENA_SIZE
#define ARENA_BYTES FUZZ_ARENA_SIZE
#else
#define ARENA_BYTES sizeof arena
#endif

static void begin(void) {
  static fuzz_options options;
  #ifdef ARENA
  static uint64_t arena[1 << 17];
  options.arena = memset(arena, 0xa5, ARENA_BYTES);
  options.arena_size = ARENA_BYTES;
#else
  options.host.allocator = counted;
#endif
  options.imports.host_note.call = note;
  options.imports.host_bits.call = bits;
  if (fuzz_create(&options, &instance)) abort();
}

static void end(void) { fuzz_destroy(instance); }

static outcome make(size_t program, const call *it, uint8_t *memory) {
  pc_ref buffers[3] = {NULL, NULL, NULL}, returned = NULL;
  int64_t result = 0;
  outcome out;
  for (int i = 0; i < 3; ++i) {
    window w = it->windows[i];
    if (w.kind == SAME_BUFFER) buffers[i] = pc_retain(buffers[w.start]);
    if (w.kind >= READ_ONLY && pc_buffer_wrap(&counted, memory + w.start, (size_t)w.length,
                                              w.kind == WRITABLE, NULL, &buffers[i])) abort();
  }
  out.status = pc_status_code(programs[program](instance, PASS(it->numbers), buffers[0], buffers[1],
                                                buffers[2], &result, &returned));
  out.result = (uint64_t)result;
  out.buffer = returned ? hash_bytes(pc_buffer_data(returned), pc_buffer_length(returned)) : 0;
  pc_release(returned);
  for (int i = 0; i < 3; ++i) pc_release(buffers[i]);
  return out;
}
#else
static DIGEST (*const programs[])(NUMBERS, int32_t *, int32_t *, float *) = {PROGRAMS};

int32_t note(DIGEST word) { return record((uint64_t)word); }
DIGEST bits(double value) { return (DIGEST)bits_of(value); }
static void begin(void) {}
static void end(void) {}

static outcome make(size_t program, const call *it, uint8_t *memory) {
  outcome out = {0, 0, 0};
  out.result = (uint64_t)programs[program](PASS(it->numbers),
                                           (int32_t *)(memory + it->windows[0].start),
                                           (int32_t *)(memory + it->windows[1].start),
                                           (float *)(memory + it->windows[2].start));
  return out;
}
#endif

/* Each program has its place in PROGRAMS, the size of its memory and the number of its calls; then
   the memory, and the calls. */
int main(void) {
  const struct rlimit seconds = {2, 3};
  FILE *calls = fopen("calls", "rb");
  uint64_t head[3];
  if (!calls || setrlimit(RLIMIT_CPU, &seconds)) abort();
  while (fread(head, sizeof head, 1, calls)) {
    size_t size = (size_t)head[1];
    uint8_t *memory = (uint8_t *)malloc(size);
    if (!memory || !fread(memory, size, 1, calls)) abort();
    begin();
    for (uint64_t i = 0; i < head[2]; ++i) {
      call it;
      if (!fread(&it, sizeof it, 1, calls)) abort();
      trace = 0;
      outcome out = make((size_t)head[0], &it, memory);
      printf("status=%d result=%" PRIx64 " trace=%" PRIx64 " memory=%" PRIx64 " buffer=%" PRIx64 "\n",
             out.status, out.result, trace, hash_bytes(memory, size), out.buffer);
    }
    end();
    free(memory);
    printf("leaked=%ld\n", live_allocations);
    live_allocations = 0;
    fflush(stdout);
  }
  return fclose(calls);
}
