#include <stdio.h>

#include "clamp_all.h"

int main(void) {
  int32_t values[5] = {-7, 0, 3, 9, 40};
  clamp_all(values, 0, 9);
  for (int i = 0; i < 5; i++) printf("%d\n", (int)values[i]);
  return 0;
}
