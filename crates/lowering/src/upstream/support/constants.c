/* Constants: where they lie, and short ways to write them. */
#include <stddef.h>

/* Define this as a section attribute to place the module's constants. */
#ifndef PC_RODATA_SECTION
#define PC_RODATA_SECTION
#endif

static inline const void *pc_weights(const void *weights, size_t offset) {
  return (const char *)weights + offset;
}

/* For passing a constant where the C type cannot say that it is only read. */
static inline void *pc_writable(const void *constant) {
  union {
    const void *from;
    void *to;
  } pointer;
  pointer.from = constant;
  return pointer.to;
}

#define PC_REPEAT_10(...) \
  __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, \
  __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__

#define PC_REPEAT_100(...) PC_REPEAT_10(PC_REPEAT_10(__VA_ARGS__))

#define PC_REPEAT_1000(...) PC_REPEAT_10(PC_REPEAT_100(__VA_ARGS__))

#define PC_REPEAT_10000(...) PC_REPEAT_10(PC_REPEAT_1000(__VA_ARGS__))

#define PC_REPEAT_100000(...) PC_REPEAT_10(PC_REPEAT_10000(__VA_ARGS__))

#define PC_REPEAT_1000000(...) PC_REPEAT_10(PC_REPEAT_100000(__VA_ARGS__))

#define PC_REPEAT_10000000(...) PC_REPEAT_10(PC_REPEAT_1000000(__VA_ARGS__))

#define PC_REPEAT_100000000(...) PC_REPEAT_10(PC_REPEAT_10000000(__VA_ARGS__))
