/* What the programs of the test language need of their host. */
#include <stddef.h>
#include <stdint.h>

typedef struct {
  size_t bytes;
  size_t objects;
} rt_usage;

extern rt_usage rt_heap;

void *rt_allocate(size_t size);
void rt_print(int64_t number);
void rt_fail(const char *message);
