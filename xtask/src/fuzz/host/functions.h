/* The part of main.c that calls plain functions. `programs.h` defines DIGEST, the type of their
   result, and TENSORS if they take and return tensors. */

/* The entry points differ only in what their pointers point to. */
#define ENTRY(entry, hook) (void (*)(void))entry,
static void (*const programs[])(void) = {PROGRAMS(ENTRY)};

int32_t note(DIGEST word) { return record((uint64_t)word); }
DIGEST bits(double value) { return (DIGEST)bits_of(value); }

#ifdef HAS_DEVICE
struct device device_0;
#endif

static void begin(size_t program) {
  (void)program;
#ifdef HAS_DEVICE
  device_0.data = 0;
  device_0.frame = 0;
#endif
}

static void end(void) {}

#define INPUTS(it) PASS(it->numbers), memory + it->windows[0].start, memory + it->windows[1].start, \
                   memory + it->windows[2].start

#ifdef TENSORS
/* Outputs start dirty, and are no larger than they must be. */
static uint8_t *output(uint64_t size) {
  uint8_t *bytes = (uint8_t *)malloc((size_t)size);
  if (!bytes) abort();
  return (uint8_t *)memset(bytes, 0xa5, (size_t)size);
}

static outcome enter(void (*entry)(void), const call *it, uint8_t *memory) {
  uint8_t *outputs[2] = {output(it->outputs[0]), output(it->outputs[1])};
  DIGEST digest = 0;
  outcome out = {0, 0, 0};
#ifdef ARENA
  /* At the end of its array, so that it is often badly aligned. */
  void *scratch = memset((char *)arena + sizeof arena - ARENA_BYTES, 0xa5, ARENA_BYTES);
  out.status = ((int (*)(NUMBERS, void *, void *, void *, DIGEST *, void *, void *, void *))entry)(
      INPUTS(it), &digest, outputs[0], outputs[1], scratch);
#else
  out.status = ((int (*)(NUMBERS, void *, void *, void *, DIGEST *, void *, void *))entry)(
      INPUTS(it), &digest, outputs[0], outputs[1]);
#endif
  out.result = (uint64_t)digest;
  for (int i = 0; i < 2; ++i) {
    out.buffer = stir(out.buffer, hash_bytes(outputs[i], (size_t)it->outputs[i]));
    free(outputs[i]);
  }
  return out;
}
#else
static outcome enter(void (*entry)(void), const call *it, uint8_t *memory) {
  outcome out = {0, 0, 0};
  out.result = (uint64_t)((DIGEST (*)(NUMBERS, void *, void *, void *))entry)(INPUTS(it));
  return out;
}
#endif

static outcome make(size_t program, const call *it, uint8_t *memory) {
  long before = HEAP_IN_USE();
  outcome out = enter(programs[program], it, memory);
  live_allocations += HEAP_IN_USE() - before;
  return out;
}
