/* Prints a kernel's checksum, and the microseconds of CPU time for a call in its quickest batch. */
#include <stdint.h>
#include <stdio.h>
#include <time.h>

int64_t checksum(void);

static double batch(long calls) {
  clock_t start = clock();
  for (long call = 0; call < calls; call++) checksum();
  return (double)(clock() - start) * 1e6 / CLOCKS_PER_SEC;
}

int main(void) {
  long long first = checksum();
  long calls = 1;
  while (batch(calls) < 5000) calls *= 2;
  double best = batch(calls);
  for (int round = 0; round < 9; round++) {
    double time = batch(calls);
    if (time < best) best = time;
  }
  printf("%lld %f\n", first, best / (double)calls);
  return 0;
}
