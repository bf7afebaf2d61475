/* Calls each function in its optimised and its unoptimised form, on buffers that are aliased,
   overlapping, misaligned, read-only, null, empty, just long enough and just too short, and with
   counts and offsets that overflow. Results, errors and every byte of memory must agree. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fast.h"
#include "slow.h"

enum { BUFFERS = 3, ROOM = 1 << 15, TRIALS = 40 };

typedef pc_status fast_function(fast_state *, pc_ref, pc_ref, pc_ref, int64_t, int64_t, int64_t,
                                int64_t *);
typedef pc_status slow_function(slow_state *, pc_ref, pc_ref, pc_ref, int64_t, int64_t, int64_t,
                                int64_t *);

static const struct function {
  const char *name;
  fast_function *fast;
  slow_function *slow;
} functions[] = {
#define FUNCTION(name) {#name, fast_##name, slow_##name},
#include "functions.h"
};

struct call {
  struct { size_t start, length; bool is_null, is_read_only, is_first; } buffers[BUFFERS];
  int64_t n, m, k;
};

struct outcome {
  pc_status status;
  int64_t result;
  union { uint8_t bytes[BUFFERS * ROOM + 8]; double aligned; } memory;
};

static fast_state *fast;
static slow_state *slow;
static struct outcome initial, expected, actual;
static long successes, failures;

static uint32_t below(uint32_t bound) {
  static uint64_t state = 1;
  state = state * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(state >> 33) % bound;
}

#define ONE_OF(array) (array)[below(sizeof(array) / sizeof *(array))]

static void run(const struct function *function, const struct call *call, struct outcome *out) {
  pc_ref refs[BUFFERS] = {0};
  *out = initial;
  for (int i = 0; i < BUFFERS; ++i) {
    if (call->buffers[i].is_first) {
      refs[i] = pc_retain(refs[0]);
    } else if (!call->buffers[i].is_null &&
               pc_buffer_wrap(pc_heap(), out->memory.bytes + call->buffers[i].start,
                              call->buffers[i].length, !call->buffers[i].is_read_only, NULL,
                              &refs[i])) {
      abort();
    }
  }
  if (out == &actual) {
    out->status =
        function->fast(fast, refs[0], refs[1], refs[2], call->n, call->m, call->k, &out->result);
  } else {
    out->status =
        function->slow(slow, refs[0], refs[1], refs[2], call->n, call->m, call->k, &out->result);
  }
  for (int i = 0; i < BUFFERS; ++i) pc_release(refs[i]);
}

/* Exits unless both forms agree, and says whether they succeeded. */
static bool compare(const struct function *function, const struct call *call) {
  run(function, call, &expected);
  run(function, call, &actual);
  const char *wanted = expected.status ? expected.status : "ok";
  const char *got = actual.status ? actual.status : "ok";
  bool is_same_memory = !memcmp(expected.memory.bytes, actual.memory.bytes, BUFFERS * ROOM + 8);
  if (strcmp(wanted, got) || expected.result != actual.result || !is_same_memory) {
    printf("%s(n=%" PRId64 ", m=%" PRId64 ", k=%" PRId64 "): %s, %" PRId64 " became %s, %" PRId64
           "; the memory is %s\n",
           function->name, call->n, call->m, call->k, wanted, expected.result, got, actual.result,
           is_same_memory ? "the same" : "different");
    exit(1);
  }
  ++*(expected.status ? &failures : &successes);
  return !expected.status;
}

/* Shortens a buffer by bisection, which ends at the two lengths where a guard must change. */
static void shorten(const struct function *function, struct call call, int buffer) {
  size_t too_short = 0, enough = call.buffers[buffer].length;
  while (enough - too_short > 1) {
    size_t middle = call.buffers[buffer].length = (too_short + enough) / 2;
    *(compare(function, &call) ? &enough : &too_short) = middle;
  }
}

static struct call plain_call(void) {
  static const int64_t ns[] = {1, 2, 5, 16, 21, 37}, ms[] = {1, 3, 8, 19}, ks[] = {0, 1, 2, 7, 50};
  struct call call = {.n = ONE_OF(ns), .m = ONE_OF(ms), .k = ONE_OF(ks)};
  for (size_t i = 0; i < BUFFERS; ++i) {
    call.buffers[i].start = i * ROOM;
    call.buffers[i].length = ROOM;
  }
  return call;
}

static void spoil(struct call *call) {
  static const int64_t counts[] = {0, -1, -70};
  static const int64_t offsets[] = {
      -1, INT32_MAX - 2, INT32_MIN, (INT64_C(1) << 30) + 1, (INT64_C(1) << 32) + 1,
      (INT64_C(1) << 61) + 1, INT64_C(1) << 62, INT64_MAX - 2, INT64_MAX, INT64_MIN};
  int buffer = (int)below(BUFFERS);
  switch (below(9)) {
    case 0: call->buffers[1 + below(2)].is_first = true; break;
    case 1: call->buffers[buffer].start = below(BUFFERS) * ROOM; break;
    case 2: call->buffers[buffer].start = below(2) * ROOM + 8 * below(40); break;
    case 3: call->buffers[BUFFERS - 1].start = (BUFFERS - 1) * ROOM + 1; break;
    case 4: call->buffers[buffer].is_read_only = true; break;
    case 5: call->buffers[buffer].is_null = true; break;
    case 6: call->buffers[buffer].length = 0; break;
    case 7: *(below(2) ? &call->n : &call->m) = ONE_OF(counts); break;
    default: call->k = ONE_OF(offsets); break;
  }
}

int main(void) {
  if (fast_create(NULL, &fast) || slow_create(NULL, &slow)) abort();
  /* These bytes make modest floats wherever they start. C does not say which NaN a sum keeps. */
  for (size_t i = 0; i < sizeof initial.memory.bytes; ++i) {
    initial.memory.bytes[i] = (uint8_t)(0x3c + below(4) + 0x80 * below(2));
  }
  for (size_t i = 0; i < sizeof functions / sizeof *functions; ++i) {
    for (int trial = 0; trial < TRIALS; ++trial) {
      struct call call = plain_call();
      if (compare(&functions[i], &call) && trial < BUFFERS) shorten(&functions[i], call, trial);
      spoil(&call);
      compare(&functions[i], &call);
    }
  }
  fast_destroy(fast);
  slow_destroy(slow);
  printf("%ld %ld\n", successes, failures);
  return 0;
}
