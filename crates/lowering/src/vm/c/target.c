/* What generated VM code assumes of its target, and its limits. Both ABIs share this folder, which
   is written over the primitives that each of them defines. */

/* Buffers and constants hold little-endian data. */
#ifndef PC_LITTLE_ENDIAN
#if defined(__BYTE_ORDER__) && defined(__ORDER_LITTLE_ENDIAN__)
#define PC_LITTLE_ENDIAN (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
#elif defined(_WIN32) || (defined(__LITTLE_ENDIAN__) && __LITTLE_ENDIAN__)
#define PC_LITTLE_ENDIAN 1
#else
#define PC_LITTLE_ENDIAN 0
#endif
#endif
#if !PC_LITTLE_ENDIAN || (defined(__BIG_ENDIAN__) && __BIG_ENDIAN__)
#error "this module needs a little-endian target; if this is one, define PC_LITTLE_ENDIAN as 1"
#endif

#define PC_CAST(value, type) ((type)(value))

/* Define this as a section attribute to place the module's constants. */
#ifndef PC_RODATA_SECTION
#define PC_RODATA_SECTION
#endif

#define PC_DIVISION_BY_ZERO PC_ERROR(PC_INVALID_ARGUMENT, "division by zero")

#define PC_NO_SUCH_GLOBAL PC_ERROR(PC_OUT_OF_RANGE, "no global of this type has that address")

/* How many bytes of stack recursive calls may take, by an estimate of their frames. The default
   is half of the smallest stack that a thread usually has, which is musl's. */
#ifndef PC_STACK_LIMIT
#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define PC_STACK_LIMIT 8192
#else
#define PC_STACK_LIMIT 65536
#endif
#endif

PC_INLINE pc_status pc_enter(pc_context *context, size_t frame) {
  if (frame > PC_STACK_LIMIT - context->stack_used) {
    return PC_ERROR(PC_RESOURCE_EXHAUSTED, "stack overflow: recursion is too deep");
  }
  context->stack_used += frame;
  return PC_OK;
}

PC_INLINE void pc_leave(pc_context *context, size_t frame) { context->stack_used -= frame; }

/* Moves a ref out of a variable that owns it. */
PC_INLINE pc_ref pc_take(pc_ref *variable) {
  pc_ref ref = *variable;
  *variable = PC_NULL;
  return ref;
}

PC_INLINE void pc_clear(pc_ref *variable) { pc_release(pc_take(variable)); }

PC_INLINE void pc_null_all(pc_ref *variables, size_t count) {
  while (count) variables[--count] = PC_NULL;
}

PC_INLINE void pc_release_all(const pc_ref *variables, size_t count) {
  while (count) pc_release(variables[--count]);
}

PC_INLINE void pc_assign(pc_ref *variable, pc_ref ref) {
  pc_ref old = *variable;
  *variable = pc_retain(ref);
  pc_release(old);
}
