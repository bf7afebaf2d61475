/* Calls between modules. A calling convention such as "0rICiD_r" lists the arguments and then the
   results: i, I, f and F are numbers of 32 and 64 bits, r is a ref, v is nothing, and C...D is a
   count followed by that many items. Each value lies at the next offset that is aligned for it. */

#define PC_TEXT(literal) {literal, sizeof literal - 1}

/* Checks what the runtime gave an export's shim, and clears the results. */
PC_INLINE pc_status pc_begin_export(iree_vm_native_function_flags_t flags, iree_byte_span_t args,
                                    size_t args_size, iree_byte_span_t results,
                                    size_t results_size) {
  if (flags & IREE_VM_NATIVE_FUNCTION_CALL_RESUME) {
    return PC_ERROR(PC_FAILED_PRECONDITION, "there is no call to resume");
  }
  if (args.data_length < args_size || results.data_length < results_size) {
    return PC_ERROR(PC_INVALID_ARGUMENT, "argument/result signature mismatch");
  }
  if (results_size) memset(results.data, 0, results_size);
  return PC_OK;
}

/* Keeps `function` for an import, unless it has another convention than `expected`. */
PC_INLINE pc_status pc_resolve_import(iree_vm_function_t *import, const char *expected,
                                      const iree_vm_function_t *function,
                                      const iree_vm_function_signature_t *signature) {
  iree_vm_function_signature_t wanted = {iree_make_cstring_view(expected)};
  iree_string_view_t args[2], results[2];
  pc_status status = iree_vm_function_call_get_cconv_fragments(&wanted, &args[0], &results[0]);
  if (!status) status = iree_vm_function_call_get_cconv_fragments(signature, &args[1], &results[1]);
  if (status) return status;
  if (!iree_string_view_equal(args[0], args[1]) ||
      !iree_string_view_equal(results[0], results[1])) {
    return iree_make_status(PC_INVALID_ARGUMENT, "the import '%.*s' is declared as %s, but is %.*s",
                            (int)iree_vm_function_name(function).size,
                            iree_vm_function_name(function).data, expected,
                            (int)signature->calling_convention.size,
                            signature->calling_convention.data);
  }
  *import = *function;
  return PC_OK;
}

PC_INLINE bool pc_is_resolved(const iree_vm_function_t *import) { return import->module != NULL; }

PC_INLINE size_t pc_size_of(char type) {
  return type == 'r' ? sizeof(pc_ref) : type == 'I' || type == 'F' ? 8 : 4;
}

PC_INLINE size_t pc_alignment_of(char type) {
  return type == 'r' ? iree_alignof(pc_ref) : pc_size_of(type);
}

/* Values that lie one after another, as the members of a struct do. */
typedef struct pc_layout {
  size_t end, alignment;
} pc_layout;

/* Gives the offset of one more value. */
PC_INLINE size_t pc_lay_out(pc_layout *layout, char type) {
  size_t alignment = pc_alignment_of(type), offset = iree_host_align(layout->end, alignment);
  if (layout->alignment < alignment) layout->alignment = alignment;
  layout->end = offset + pc_size_of(type);
  return offset;
}

PC_INLINE size_t pc_padded_size(pc_layout layout) {
  return iree_host_align(layout.end, layout.alignment);
}

/* The arguments of an import. */
typedef struct pc_packet {
  uint8_t *data;
  pc_layout layout;
  pc_ref **refs; /* they are retained, since a callee may move them out of their places */
  size_t ref_count;
} pc_packet;

PC_INLINE void pc_pack_value(pc_packet *packet, char type, const void *value) {
  void *place = memcpy(packet->data + pc_lay_out(&packet->layout, type), value, pc_size_of(type));
  if (type == 'r') iree_vm_ref_retain_inplace(packet->refs[packet->ref_count++] = (pc_ref *)place);
}

/* Packs an array whose items are structs of the types up to the next D, and gives that D. */
PC_INLINE const char *pc_pack_items(pc_packet *packet, const char *types, const uint8_t *items,
                                    int32_t count) {
  pc_layout item = {0, 4}, source = {0, 4};
  const char *end = types;
  while (*end != 'D') pc_lay_out(&item, *end++);
  if (packet->layout.alignment < item.alignment) packet->layout.alignment = item.alignment;
  pc_pack_value(packet, 'i', &count);
  if (count) packet->layout.end = iree_host_align(packet->layout.end, item.alignment);
  for (; count; --count) {
    for (const char *type = types; type != end; ++type) {
      pc_pack_value(packet, *type, items + pc_lay_out(&source, *type));
    }
    source.end = pc_padded_size(source);
    packet->layout.end = iree_host_align(packet->layout.end, item.alignment);
  }
  return end;
}

/* Packs the arguments of `convention` from `values`, and gives the types of its results. */
PC_INLINE const char *pc_pack(pc_packet *packet, const char *convention, va_list *values) {
  const char *type = convention + 1;
  for (; *type != '_'; ++type) {
    if (*type == 'C') {
      const uint8_t *items = (const uint8_t *)va_arg(*values, void *);
      type = pc_pack_items(packet, type + 1, items, (int32_t)va_arg(*values, size_t));
    } else if (*type == 'r') {
      pc_ref value = va_arg(*values, pc_ref);
      pc_pack_value(packet, 'r', &value);
    } else if (*type == 'I' || *type == 'F') {
      int64_t value = va_arg(*values, int64_t);
      pc_pack_value(packet, 'I', &value);
    } else if (*type != 'v') {
      int32_t value = va_arg(*values, int32_t);
      pc_pack_value(packet, 'i', &value);
    }
  }
  return type[1] == 'v' ? "" : type + 1;
}

/* Blocks until the wait that an import has asked for is over. */
PC_INLINE pc_status pc_wait(const iree_vm_wait_frame_t *wait) {
  iree_timeout_t timeout = iree_make_deadline(wait->deadline_ns);
  pc_status status = PC_OK;
  if (wait->wait_type == IREE_VM_WAIT_UNTIL) {
    return iree_wait_until(wait->deadline_ns) ? PC_OK : iree_status_from_code(IREE_STATUS_ABORTED);
  }
  if (wait->wait_type == IREE_VM_WAIT_ALL || wait->count < 2) {
    for (size_t i = 0; i < wait->count && !status; ++i) {
      status = iree_wait_source_wait_one(wait->wait_sources[i], timeout);
    }
    return status;
  }
  /* The runtime has no call that waits for any of several, so they take turns. */
  for (size_t i = 0;; i = (i + 1) % wait->count) {
    status = iree_wait_source_wait_one(wait->wait_sources[i], iree_make_timeout_ms(1));
    if (!iree_status_is_deadline_exceeded(status)) return status;
    if (i + 1 == wait->count && iree_time_now() >= wait->deadline_ns) return status;
    iree_status_ignore(status);
  }
}

/* Makes a call, and resumes the frames that it leaves on the stack until none is left. */
PC_INLINE pc_status pc_run_call(iree_vm_stack_t *stack, iree_vm_function_call_t call) {
  int32_t depth = iree_vm_stack_current_frame(stack)->depth;
  iree_vm_module_t *module = call.function.module;
  pc_status status = module->begin_call(module->self, stack, call);
  while (!status || iree_status_is_deferred(status)) {
    iree_vm_stack_frame_t *frame = iree_vm_stack_current_frame(stack);
    if (!status && frame->depth == depth) break;
    iree_status_ignore(status);
    if (frame->type == IREE_VM_STACK_FRAME_WAIT) {
      iree_vm_wait_frame_t *wait = (iree_vm_wait_frame_t *)iree_vm_stack_frame_storage(frame);
      wait->wait_status = pc_wait(wait);
    }
    module = iree_vm_stack_top(stack)->function.module;
    status = module->resume_call(module->self, stack, call.results);
  }
  return status;
}

/* Calls an import that takes and gives `count` values in all. Then come its arguments, with floats
   as their bits and each C...D as a `void *` and a `size_t`, and a `void *` for each result. */
PC_INLINE pc_status pc_call_import(pc_context *context, const iree_vm_function_t *import,
                                   const char *name, const char *convention, size_t count, ...) {
  (void)name;
  if (!import->module) {
    return iree_make_status(PC_NOT_FOUND, "the optional import '%s' is missing", name);
  }
  /* With its padding, a value takes at most twice the largest size. */
  uint8_t *data = (uint8_t *)iree_alloca((count + 1) * 2 * sizeof(pc_ref));
  pc_ref **refs = (pc_ref **)iree_alloca((count + 1) * sizeof(pc_ref *));
  pc_packet args = {data, {0, 4}, refs, 0};
  va_list values;
  va_start(values, count);
  const char *types = pc_pack(&args, convention, &values);
  pc_layout results = {0, 4}, taken = {0, 4};
  for (const char *type = types; *type; ++type) pc_lay_out(&results, *type);

  iree_vm_function_call_t call;
  call.function = *import;
  call.arguments = iree_make_byte_span(data, pc_padded_size(args.layout));
  data += iree_host_align(args.layout.end, 8);
  call.results = iree_make_byte_span(data, pc_padded_size(results));
  memset(data, 0, call.results.data_length);
  pc_status status = pc_run_call(context->stack, call);

  while (args.ref_count) iree_vm_ref_release(refs[--args.ref_count]);
  for (; *types; ++types) {
    void *result = data + pc_lay_out(&taken, *types);
    if (!status) memcpy(va_arg(values, void *), result, pc_size_of(*types));
    if (status && *types == 'r') iree_vm_ref_release((pc_ref *)result);
  }
  va_end(values);
  return status;
}

PC_INLINE int32_t pc_argument_f32(float value) {
  int32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

PC_INLINE int64_t pc_argument_f64(double value) {
  int64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}
