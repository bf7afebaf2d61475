/* Numbers that may lie in a buffer of any type. */
#include <stdint.h>

/* One buffer may hold numbers of several types, so kernels use types that may alias. */
#ifdef __GNUC__
#define PC_MAY_ALIAS __attribute__((__may_alias__))
#else
#define PC_MAY_ALIAS
#endif

typedef int16_t PC_MAY_ALIAS pc_i16;

typedef int32_t PC_MAY_ALIAS pc_i32;

typedef int64_t PC_MAY_ALIAS pc_i64;

typedef float PC_MAY_ALIAS pc_f32;

typedef double PC_MAY_ALIAS pc_f64;
