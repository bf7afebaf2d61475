/* What the programs of `generate/opaque.rs` use, and plainc cannot see into. */
#include <stddef.h>
#include <stdint.h>

int32_t record(uint64_t word);

struct device {
  int32_t latest[1];
  volatile uint32_t data;
  __extension__ uint64_t frame : 24;
};

extern struct device device_0;
#define HAS_DEVICE

static inline struct device *the_device(void) { return &device_0; }
static inline void set_data(uint32_t value) { device_0.data = value; }
static inline int32_t pc_record(uint32_t value) { return record(value); }

/* A stand-in for a register whose every read has an effect. */
static inline int tick(void) {
  device_0.latest[0] = record(0);
  return 0;
}
#define device_ticks latest[tick()]

/* These are right only if they are given a variable, and their result is put in one. */
#define square(x) (x * x)
#define times_three(x) x * 3u
#define low_byte(x) (x) & 255u
#define NEGATED(x) 0u - x
#define three_and_four 3u + 4u

#ifdef __cplusplus
struct Guard {
  volatile uint32_t value;
  explicit Guard(uint32_t first) : value(first) { record(first); }
  Guard(const Guard &) = delete;
  ~Guard() {
    record(~(uint64_t)value);
    value = 0xdead;
  }
};

struct View {
  const volatile uint32_t *target;
  View(const Guard &guard) : target(&guard.value) {}
  explicit View(const uint32_t *number) : target(number) {}
};

static inline Guard guard(uint32_t value) { return Guard(value); }
static inline View refer_to(const uint32_t &number) { return View(&number); }
static inline uint32_t peek(View view) { return *view.target; }
#endif
