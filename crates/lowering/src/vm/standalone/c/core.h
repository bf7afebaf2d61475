/* Statuses, allocators and hooks. Each header here is printed whole, under a guard that all
   generated modules share, so that their headers can meet in one file. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef PLAINC_CORE_1
#define PLAINC_CORE_1

#ifdef __GNUC__
#define PC_INLINE static inline __attribute__((unused))
#else
#define PC_INLINE static inline
#endif

/* Success, and the codes of errors. */
#define PC_OK ((pc_status)0)
#define PC_CANCELLED 1
#define PC_UNKNOWN 2
#define PC_INVALID_ARGUMENT 3
#define PC_NOT_FOUND 5
#define PC_PERMISSION_DENIED 7
#define PC_RESOURCE_EXHAUSTED 8
#define PC_FAILED_PRECONDITION 9
#define PC_OUT_OF_RANGE 11

/* An error, from a decimal number or one of the names above, and a string literal. */
#define PC_ERROR(code, message) (PC_QUOTE(code) ":" message)
#define PC_QUOTE(code) #code
#define PC_NO_MEMORY PC_ERROR(PC_RESOURCE_EXHAUSTED, "out of memory")

/* What an import returns to be called again, with the same arguments, after the yield hook. */
#define PC_DEFER "+17:deferred"

/* The code of a status, as IREE numbers them. It is 0 for PC_OK. */
PC_INLINE int32_t pc_status_code(pc_status status) {
  uint32_t code = 0;
  if (!status) return 0;
  for (pc_status at = status + (*status < '0'); *at >= '0' && *at <= '9'; ++at) {
    code = code * 10 + (uint32_t)(*at - '0');
  }
  return (int32_t)(*status == '-' ? 0 - code : code);
}

PC_INLINE const char *pc_status_message(pc_status status) {
  const char *colon = status ? strchr(status, ':') : NULL;
  return colon ? colon + 1 : status ? status : "ok";
}

/* Where memory comes from. `allocate` gives null or memory that is aligned to 8 bytes, and
   `release` is told the size that was asked for. */
struct pc_allocator {
  void *(*allocate)(void *user, size_t size);
  void (*release)(void *user, void *memory, size_t size);
  void *user;
};

/* What the host offers an instance. Any member may be left zero. The two hooks may call the
   instance again, but not destroy it. */
typedef struct pc_host {
  pc_allocator allocator;
  /* Called at each yield. An error from it ends the call that yielded. */
  pc_status (*yield)(void *user);
  /* Called by the debugging ops. `text` need not end in a zero byte. */
  void (*trace)(void *user, const char *text, size_t length, const pc_ref *views, size_t count);
  void *user;
} pc_host;

#endif
