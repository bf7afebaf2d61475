#include "runtime.h"

#include <stdio.h>
#include <stdlib.h>

rt_usage rt_heap;

void *rt_allocate(size_t size) {
  static int64_t words[4096];
  void *object = &words[rt_heap.bytes / sizeof *words];
  rt_heap.bytes += (size + sizeof *words - 1) / sizeof *words * sizeof *words;
  rt_heap.objects++;
  if (rt_heap.bytes > sizeof words) rt_fail("out of memory");
  return object;
}

void rt_print(int64_t number) { printf("%lld ", (long long)number); }

void rt_fail(const char *message) {
  printf("%s\n", message);
  exit(0);
}
