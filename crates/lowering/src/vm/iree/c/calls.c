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
  if (!iree_string_view_equal(args[0], args[1]) || !iree_string_view_equal(results[0], results[1])) {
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
  return type == 'r' ? sizeof(pc_ref) : type == 'I' || type == 'F' ? 8 : type == 'v' ? 0 : 4;
}

/* The strictest alignment among `count` types. */
PC_INLINE size_t pc_alignment_of(const char *types, size_t count) {
  size_t strictest = 4;
  for (size_t i = 0; i < count; ++i) {
    size_t alignment = types[i] == 'r' ? iree_alignof(pc_ref) : pc_size_of(types[i]);
    if (strictest < alignment) strictest = alignment;
  }
  return strictest;
}

/* Gives the offset of the next value, and moves `end` past it. */
PC_INLINE size_t pc_next_value(size_t *end, char type) {
  size_t offset = iree_host_align(*end, pc_alignment_of(&type, 1));
  *end = offset + pc_size_of(type);
  return offset;
}

/* One pass over the arguments of an import. With no `data` it only measures them. */
typedef struct pc_packing {
  uint8_t *data;
  size_t end;
  bool releases;
} pc_packing;

/* Each ref is retained, since a callee may move it out of its place, and released afterwards. */
PC_INLINE void pc_pack_value(pc_packing *packing, char type, const void *value) {
  size_t offset = pc_next_value(&packing->end, type);
  if (!packing->data) return;
  void *place = packing->data + offset;
  if (!packing->releases) memcpy(place, value, pc_size_of(type));
  if (type != 'r') return;
  if (packing->releases) {
    iree_vm_ref_release((pc_ref *)place);
  } else {
    iree_vm_ref_retain_inplace((pc_ref *)place);
  }
}

/* Packs an array whose items are structs of these types. */
PC_INLINE void pc_pack_items(pc_packing *packing, const char *types, size_t type_count,
                             const uint8_t *items, int32_t count) {
  size_t alignment = pc_alignment_of(types, type_count), from = 0;
  pc_pack_value(packing, 'i', &count);
  if (count) packing->end = iree_host_align(packing->end, alignment);
  for (; count; --count) {
    for (size_t i = 0; i < type_count; ++i) {
      pc_pack_value(packing, types[i], items + pc_next_value(&from, types[i]));
    }
    from = iree_host_align(from, alignment);
    packing->end = iree_host_align(packing->end, alignment);
  }
}

/* Packs the arguments in `values`, and gives their size. */
PC_INLINE size_t pc_pack(const char *types, va_list *values, uint8_t *data, bool releases) {
  pc_packing packing = {data, 0, releases};
  size_t alignment = pc_alignment_of(types, strcspn(types, "_"));
  for (; *types != '_'; ++types) {
    if (*types == 'C') {
      size_t type_count = strcspn(++types, "D");
      const uint8_t *items = (const uint8_t *)va_arg(*values, void *);
      pc_pack_items(&packing, types, type_count, items, (int32_t)va_arg(*values, size_t));
      types += type_count;
    } else if (*types == 'r') {
      pc_ref value = va_arg(*values, pc_ref);
      pc_pack_value(&packing, *types, &value);
    } else if (*types == 'I' || *types == 'F') {
      int64_t value = va_arg(*values, int64_t);
      pc_pack_value(&packing, *types, &value);
    } else if (*types != 'v') {
      int32_t value = va_arg(*values, int32_t);
      pc_pack_value(&packing, *types, &value);
    }
  }
  return iree_host_align(packing.end, alignment);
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

/* Calls an import. After `convention` come its arguments, with floats as their bits and each
   C...D as a `void *` and a `size_t`, and then a `void *` to the place of each result. */
PC_INLINE pc_status pc_call_import(pc_context *context, const iree_vm_function_t *import,
                                   const char *name, const char *convention, ...) {
  (void)name;
  if (!import->module) {
    return iree_make_status(PC_NOT_FOUND, "the optional import '%s' is missing", name);
  }
  const char *args = convention + 1, *results = strchr(convention, '_') + 1;
  va_list values;
  va_start(values, convention);
  size_t args_size = pc_pack(args, &values, NULL, false), results_size = 0;
  va_end(values);
  for (const char *type = results; *type; ++type) pc_next_value(&results_size, *type);
  results_size = iree_host_align(results_size, pc_alignment_of(results, strlen(results)));

  size_t results_offset = iree_host_align(args_size, 16), size = results_offset + results_size + 1;
  uint8_t *data = (uint8_t *)iree_alloca(size);
  memset(data, 0, size);
  va_start(values, convention);
  pc_pack(args, &values, data, false);
  va_end(values);
  iree_vm_function_call_t call = {*import, {data, args_size}, {data + results_offset, results_size}};
  pc_status status = pc_run_call(context->stack, call);

  va_start(values, convention);
  pc_pack(args, &values, data, true);
  for (size_t end = 0; *results && *results != 'v'; ++results) {
    void *result = call.results.data + pc_next_value(&end, *results);
    if (!status) memcpy(va_arg(values, void *), result, pc_size_of(*results));
    if (status && *results == 'r') iree_vm_ref_release((pc_ref *)result);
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
