/* The matrix product of the corpus, written by hand in both usual loop orders. Prints the
   processor time of one product in the quicker order, in seconds. */
#include <stdio.h>
#include <time.h>

enum { N = 128, CALLS = 100, ROUNDS = 3 };

typedef void product(float *restrict c, const float *restrict a, const float *restrict b);

static void by_dots(float *restrict c, const float *restrict a, const float *restrict b) {
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j < N; ++j) {
      float sum = 0;
      for (int k = 0; k < N; ++k) sum += a[i * N + k] * b[k * N + j];
      c[i * N + j] = sum;
    }
  }
}

static void by_rows(float *restrict c, const float *restrict a, const float *restrict b) {
  for (int i = 0; i < N; ++i) {
    for (int j = 0; j < N; ++j) c[i * N + j] = 0;
    for (int k = 0; k < N; ++k) {
      for (int j = 0; j < N; ++j) c[i * N + j] += a[i * N + k] * b[k * N + j];
    }
  }
}

int main(void) {
  static float a[N * N], b[N * N], c[N * N];
  /* Volatile, so that no call can be merged with another or dropped. */
  product *volatile orders[] = {by_dots, by_rows};
  double best = 1e9;
  for (int i = 0; i < N * N; ++i) {
    a[i] = (float)(i % 17 - 8) / 8;
    b[i] = (float)(i % 13 - 6) / 4;
  }
  for (int round = 0; round < 2 * ROUNDS; ++round) {
    clock_t start = clock();
    for (int call = 0; call < CALLS; ++call) orders[round % 2](c, a, b);
    double each = (double)(clock() - start) / CLOCKS_PER_SEC / CALLS;
    if (each < best) best = each;
  }
  printf("%.9f\n", best);
  return 0;
}
