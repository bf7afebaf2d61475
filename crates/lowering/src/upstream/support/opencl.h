/* What plainc's helpers use of C's library, in OpenCL's terms. */
typedef short int16_t;
typedef int int32_t;
typedef uint uint32_t;
typedef long int64_t;
typedef ulong uint64_t;
#define INT32_MIN INT_MIN
#define INT64_MIN LONG_MIN
#define fabsf fabs
#define fmaxf fmax
#define fminf fmin
#define nextafterf nextafter
#define memcpy(to, from, size) \
  for (size_t at = 0; at < (size); at++) ((uchar *)(to))[at] = ((uchar *)(from))[at]
