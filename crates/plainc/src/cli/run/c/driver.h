/* The fixed part of the program that `plainc run` builds. Arguments arrive in one file and results
   leave in another, as records that wire.rs describes. This header includes little, so that it can
   share a file with a module that has its own idea of libc's names. */

#include <stddef.h>
#include <stdint.h>

enum plainc_run_tag {
  PLAINC_RUN_NULL,
  PLAINC_RUN_SCALAR,
  PLAINC_RUN_MEMREF,
  PLAINC_RUN_VIEW,
  PLAINC_RUN_BUFFER,
  PLAINC_RUN_LIST,   /* its items follow; `code` says how many */
  PLAINC_RUN_OTHER,  /* `data` is the name of its type */
  PLAINC_RUN_DONE,   /* ends a call; `code` is the time that it took, in nanoseconds */
  PLAINC_RUN_FAILED, /* ends a call; `code` is its status and `data` the message */
  PLAINC_RUN_REFUSED /* the same, when no instance could be created */
};

typedef struct plainc_run_record {
  uint64_t tag;
  uint64_t code; /* of numbers: their type, as IREE encodes it */
  size_t rank;
  size_t length; /* of `data`, in bytes */
  int64_t *shape;
  void *data;
} plainc_run_record;

/* Makes the calls. It is generated for each module. */
void plainc_run_calls(void);

/* The constants that are not in the C. */
extern const void *plainc_run_weights;

/* The next argument. Its memory is writable, and lasts as long as the program. */
plainc_run_record plainc_run_take(void);

void plainc_run_put(int tag, uint64_t code, const int64_t *shape, size_t rank, const void *data,
                    size_t length);

#define PLAINC_RUN_PUT_SCALAR(code, variable) \
  plainc_run_put(PLAINC_RUN_SCALAR, code, NULL, 0, &(variable), sizeof(variable))

/* `plainc_run_start(); while (plainc_run_again()) ...` repeats a call as often as the user asked,
   and times it. */
void plainc_run_start(void);
int plainc_run_again(void);

/* Ends the results of a call that succeeded. */
void plainc_run_done(void);

/* Zeroed memory that lasts as long as the program, aligned to 64 bytes. */
void *plainc_run_memory(size_t size);

/* `free`, for a file that does not include <stdlib.h>. */
void plainc_run_free(void *memory);
