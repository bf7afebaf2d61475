/* Calls of the host. */

/* The stack that one is charged, since it may lead back into the instance. */
#define PC_HOST_FRAME 1024

PC_INLINE pc_status pc_yield(pc_context *context) {
  if (!context->host.yield) return PC_OK;
  pc_status status = pc_enter(context, PC_HOST_FRAME);
  if (status) return status;
  status = context->host.yield(context->host.user);
  pc_leave(context, PC_HOST_FRAME);
  return status;
}

/* Whether to call an import again. One that deferred is, unless the yield hook objects. */
PC_INLINE bool pc_resume(pc_context *context, pc_status *status) {
  if (!*status || **status != PC_DEFER[0]) return false;
  *status = pc_yield(context);
  return !*status;
}

/* A trace cannot fail, so one for which the stack has no room is left out. */
PC_INLINE void pc_trace_views(pc_context *context, const char *text, size_t length,
                              const pc_ref *views, size_t count) {
  if (!context->host.trace || pc_enter(context, PC_HOST_FRAME)) return;
  context->host.trace(context->host.user, text, length, views, count);
  pc_leave(context, PC_HOST_FRAME);
}

PC_INLINE void pc_trace(pc_context *context, const char *text) {
  pc_trace_views(context, text, strlen(text), NULL, 0);
}
