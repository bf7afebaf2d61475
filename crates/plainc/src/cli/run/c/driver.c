/* Usage: program ARGUMENTS WEIGHTS RESULTS REPEAT */

#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif

#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

/* What recursive calls of a VM module may take: a quarter of the stack, which is usually 8 MiB.
   Under AddressSanitizer a frame can be more than twice its estimate. */
unsigned long plainc_run_stack_limit = 2UL << 20;

static FILE *arguments, *results;
static uint64_t repeat, calls_left, started, elapsed;

/* Each block from plainc_run_memory starts with a pointer to the one before, so that a leak
   checker finds them all in use. */
static void *volatile blocks;

static void require(int holds, const char *what) {
  if (holds) return;
  perror(what);
  exit(EXIT_FAILURE);
}

void *plainc_run_memory(size_t size) {
  void *block = NULL;
  require(size < SIZE_MAX - 64 && posix_memalign(&block, 64, 64 + size) == 0, "allocating");
  memset(block, 0, 64 + size);
  *(void **)block = blocks;
  blocks = block;
  return (char *)block + 64;
}

void plainc_run_free(void *memory) { free(memory); }

static void *read_bytes(void *to, size_t length) {
  require(fread(to, 1, length, arguments) == length, "reading arguments");
  return to;
}

static void write_bytes(const void *from, size_t length) {
  require(length == 0 || fwrite(from, 1, length, results) == length, "writing results");
}

plainc_run_record plainc_run_take(void) {
  uint64_t head[4];
  read_bytes(head, sizeof head);
  plainc_run_record record = {head[0], head[1], (size_t)head[2], (size_t)head[3], NULL, NULL};
  record.shape = (int64_t *)read_bytes(plainc_run_memory(8 * record.rank), 8 * record.rank);
  record.data = read_bytes(plainc_run_memory(record.length), record.length);
  return record;
}

void plainc_run_put(int tag, uint64_t code, const int64_t *shape, size_t rank, const void *data,
                    size_t length) {
  uint64_t head[4] = {(uint64_t)tag, code, rank, length};
  write_bytes(head, sizeof head);
  write_bytes(shape, 8 * rank);
  write_bytes(data, length);
  /* A later crash must not lose the calls that have ended. */
  if (tag >= PLAINC_RUN_DONE) require(fflush(results) == 0, "writing results");
}

static uint64_t nanoseconds(void) {
  struct timespec now;
  require(clock_gettime(CLOCK_MONOTONIC, &now) == 0, "reading the clock");
  return (uint64_t)now.tv_sec * 1000000000u + (uint64_t)now.tv_nsec;
}

void plainc_run_start(void) {
  calls_left = repeat;
  started = nanoseconds();
}

int plainc_run_again(void) {
  if (calls_left-- > 0) return 1;
  elapsed = nanoseconds() - started;
  return 0;
}

void plainc_run_done(void) { plainc_run_put(PLAINC_RUN_DONE, elapsed, NULL, 0, NULL, 0); }

const void *plainc_run_weights;

static void read_weights(const char *path) {
  FILE *file = fopen(path, "rb");
  require(file && fseek(file, 0, SEEK_END) == 0, "opening the weights");
  size_t length = (size_t)ftell(file);
  void *weights = plainc_run_memory(length);
  rewind(file);
  require(fread(weights, 1, length, file) == length && fclose(file) == 0, "reading the weights");
  plainc_run_weights = weights;
}

int main(int argc, char **argv) {
  if (argc != 5) return 2;
  arguments = fopen(argv[1], "rb");
  results = fopen(argv[3], "wb");
  require(arguments && results, "opening files");
  repeat = strtoull(argv[4], NULL, 10);
  read_weights(argv[2]);

  struct rlimit stack;
  if (getrlimit(RLIMIT_STACK, &stack) == 0 && stack.rlim_cur != RLIM_INFINITY) {
    plainc_run_stack_limit = (unsigned long)(stack.rlim_cur / 4);
  }

  plainc_run_calls();

  require(fclose(arguments) == 0 && fclose(results) == 0, "closing files");
  return 0;
}
