/* The host functions that IREE's tests of yielding import. Each really yields. */

#include "out.h"

static pc_status after_yields(int32_t count, int32_t value, int32_t *result) {
  static int32_t yields;
  if (yields++ < count) return PC_DEFER;
  yields = 0;
  *result = value + count;
  return PC_OK;
}

static pc_status yield_n(void *user, int32_t value, int32_t count, int32_t *result) {
  (void)user;
  return after_yields(count, value, result);
}

static pc_status yield_variadic_sum(void *user, const int32_t *values, size_t length,
                                    int32_t count, int32_t *result) {
  int32_t sum = 0;
  (void)user;
  for (size_t i = 0; i < length; ++i) sum += values[i];
  return after_yields(count, sum, result);
}

void plainc_run_imports(tested_imports *imports) {
  imports->yieldable_test_yield_n.call = yield_n;
  imports->yieldable_test_yield_variadic_sum.call = yield_variadic_sum;
}
