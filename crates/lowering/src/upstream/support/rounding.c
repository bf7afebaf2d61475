/* Conversions of floats that round otherwise than C does. */
#include <math.h>

/* The greatest power of two in a float's magnitude, as f8E8M0FNU holds it. */
static inline float pc_scale(float a) {
  int32_t exponent = pc_bitcast_f32_i32(a) & 0x7F800000;
  return exponent == 0x7F800000 ? NAN : pc_bitcast_i32_f32(exponent);
}

static inline float pc_narrow_downward(double a) {
  float nearest = (float)a;
  return nearest > a ? nextafterf(nearest, -INFINITY) : nearest;
}

static inline float pc_narrow_upward(double a) { return -pc_narrow_downward(-a); }

static inline float pc_narrow_toward_zero(double a) {
  return a < 0 ? pc_narrow_upward(a) : pc_narrow_downward(a);
}

static inline float pc_narrow_to_nearest_away(double a) {
  float below = pc_narrow_downward(a), above = pc_narrow_upward(a);
  return a - below != above - a ? (float)a : a < 0 ? below : above;
}
