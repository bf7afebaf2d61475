/* The part of main.c that calls the exports of a VM module. */

#define ENTRY(entry, hook) entry,
#define HOOK(entry, hook) hook,
static pc_status (*const programs[])(fuzz_state *, NUMBERS, pc_ref, pc_ref, pc_ref, int64_t *,
                                     pc_ref *) = {PROGRAMS(ENTRY)};
static pc_status (*const hooks[])(fuzz_state *) = {PROGRAMS(HOOK)};
static pc_status (*hook)(fuzz_state *);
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

static pc_status reenter(void *user) {
  (void)user;
  return hook(instance);
}

static void on_trace(void *user, const char *text, size_t length, const pc_ref *views, size_t count) {
  (void)text, (void)length, (void)views, (void)count;
  if (reenter(user)) abort();
}

static void begin(size_t program) {
  static fuzz_options options;
#ifdef ARENA
  options.arena = memset(arena, 0xa5, ARENA_BYTES);
  options.arena_size = ARENA_BYTES;
#else
  options.host.allocator = counted;
#endif
  options.imports.host_note.call = note;
  options.imports.host_bits.call = bits;
  options.imports.host_reenter.call = reenter;
  options.host.trace = on_trace;
  hook = hooks[program];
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
