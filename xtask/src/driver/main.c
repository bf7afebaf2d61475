/* Reads the files 0.in, 1.in and so on, passes them to `call`, and writes what it leaves in them
   to 0.out, 1.out and so on. `call.h` defines `call`, and ARRAYS, their number. */
#define _POSIX_C_SOURCE 200112L
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "call.h"

static void *arrays[ARRAYS];
static size_t sizes[ARRAYS];

static void require(int holds, const char *what) {
  if (holds) return;
  fprintf(stderr, "%s failed\n", what);
  exit(1);
}

/* Each gives `allocate`, and `measure`, which makes the call and prints its cost. */
#ifdef __arm__
#include "cortex_m4.h"
#else
#include "host.h"
#endif

static FILE *open_array(int index, const char *extension, const char *mode) {
  char name[32];
  sprintf(name, "%d.%s", index, extension);
  FILE *file = fopen(name, mode);
  require(file != NULL, name);
  return file;
}

int main(int argc, char **argv) {
  for (int i = 0; i < ARRAYS; i++) {
    FILE *file = open_array(i, "in", "rb");
    fseek(file, 0, SEEK_END);
    sizes[i] = (size_t)ftell(file);
    rewind(file);
    arrays[i] = allocate(sizes[i]);
    require(arrays[i] && fread(arrays[i], 1, sizes[i], file) == sizes[i], "reading an array");
    fclose(file);
  }
  measure(argc > 1 && !strcmp(argv[1], "time"));
  for (int i = 0; i < ARRAYS; i++) {
    FILE *file = open_array(i, "out", "wb");
    require(fwrite(arrays[i], 1, sizes[i], file) == sizes[i] && !fclose(file), "writing an array");
  }
  return 0;
}
