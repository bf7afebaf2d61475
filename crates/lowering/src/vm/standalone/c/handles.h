/* The types that a module's functions are declared with. The rest of the header follows those. */

#ifndef PLAINC_CORE_1
/* Null, or an error: a string constant of the form "CODE:message", which stays valid for ever. */
typedef const char *pc_status;
/* A counted reference to a buffer, a list, a buffer view or an object of the host's; or null. */
typedef struct pc_object *pc_ref;
typedef struct pc_allocator pc_allocator;
#endif
