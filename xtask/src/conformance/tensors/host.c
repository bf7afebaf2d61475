/* host CASE FILE...: calls a case of cases.h on the bytes of the files, and writes them back. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "%s failed\n", what);
  exit(1);
}

static int call(const char *wanted, void **arrays) {
#define CASE(name)                 \
  int name##_call(void **arrays); \
  if (!strcmp(wanted, #name)) return name##_call(arrays);
#include "cases.h"
  return -1;
}

int main(int argc, char **argv) {
  int count = argc - 2;
  void *arrays[count];
  size_t sizes[count];
  FILE *files[count];
  for (int i = 0; i < count; i++) {
    require((files[i] = fopen(argv[i + 2], "r+b")) != NULL, argv[i + 2]);
    fseek(files[i], 0, SEEK_END);
    sizes[i] = (size_t)ftell(files[i]);
    rewind(files[i]);
    arrays[i] = malloc(sizes[i]);
    require(arrays[i] && fread(arrays[i], 1, sizes[i], files[i]) == sizes[i], "reading an array");
  }
  require(call(argv[1], arrays) == 0, "the call");
  for (int i = 0; i < count; i++) {
    rewind(files[i]);
    require(fwrite(arrays[i], 1, sizes[i], files[i]) == sizes[i], "writing an array");
    fclose(files[i]);
    free(arrays[i]);
  }
  return 0;
}
