/* How a program stops when it may use neither stdio nor abort. */

/* Define this to handle a failed assertion in another way. It must not return. */
#if !defined(PC_ABORT) && defined(__GNUC__)
#define PC_ABORT(message) __builtin_trap()
#elif !defined(PC_ABORT)
#define PC_ABORT(message) for (;;)
#endif
