/* The part of main.c for this machine. It prints the seconds of the quickest call. */
#include <time.h>

enum { CACHE_LINE = 64, LEAST_CALLS = 3 };

/* Calls are made until they have had this many seconds of processor time. */
#define SPAN 0.1

static void *allocate(size_t size) {
  void *memory;
  return posix_memalign(&memory, CACHE_LINE, size) ? NULL : memory;
}

static double now(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double least(double a, double b) { return a < b ? a : b; }

/* By the wall clock, which never gives too little. A virtual machine's processor clock can. */
static double time_call(void) {
  double start = now(CLOCK_MONOTONIC);
  require(call(arrays) == 0, "the call");
  return now(CLOCK_MONOTONIC) - start;
}

static void measure(int repeats) {
  static void *originals[ARRAYS];
  for (int i = 0; repeats && i < ARRAYS; i++) {
    require((originals[i] = allocate(sizes[i])) != NULL, "an allocation");
    memcpy(originals[i], arrays[i], sizes[i]);
  }
  double end = now(CLOCK_THREAD_CPUTIME_ID) + SPAN, best = time_call();
  for (int calls = 1; repeats && (calls < LEAST_CALLS || now(CLOCK_THREAD_CPUTIME_ID) < end); calls++) {
    /* An array that was only read is left alone, and so is the cache. */
    for (int i = 0; i < ARRAYS; i++) {
      if (originals[i] && memcmp(arrays[i], originals[i], sizes[i])) {
        memcpy(arrays[i], originals[i], sizes[i]);
      } else {
        free(originals[i]);
        originals[i] = NULL;
      }
    }
    best = least(best, time_call());
  }
  printf("%.9f\n", best);
}
