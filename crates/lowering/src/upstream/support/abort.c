/* How a program stops when it has a C library. */

/* Define this to handle a failed assertion or allocation in another way. It must not return. */
#ifndef PC_ABORT
#include <stdio.h>
#include <stdlib.h>
#define PC_ABORT(message) (fprintf(stderr, "%s\n", message), abort())
#endif
