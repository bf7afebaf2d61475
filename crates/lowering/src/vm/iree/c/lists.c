/* The ops on IREE's lists. */

#define PC_ITEM_ANY IREE_VM_VALUE_TYPE_NONE
#define PC_ITEM_I8 IREE_VM_VALUE_TYPE_I8
#define PC_ITEM_I16 IREE_VM_VALUE_TYPE_I16
#define PC_ITEM_I32 IREE_VM_VALUE_TYPE_I32
#define PC_ITEM_I64 IREE_VM_VALUE_TYPE_I64
#define PC_ITEM_F32 IREE_VM_VALUE_TYPE_F32
#define PC_ITEM_F64 IREE_VM_VALUE_TYPE_F64
#define PC_ITEM_REF IREE_VM_VALUE_TYPE_COUNT

#define PC_NOT_A_LIST PC_ERROR(PC_INVALID_ARGUMENT, "the list is null or of another type")

PC_INLINE pc_status pc_list_reserve(pc_ref ref, size_t capacity) {
  iree_vm_list_t *list = iree_vm_list_deref(ref);
  if (!list) return PC_NOT_A_LIST;
  return capacity > PC_MAX_BYTES / 16 ? PC_NO_MEMORY : iree_vm_list_reserve(list, capacity);
}

PC_INLINE pc_status pc_list_resize(pc_ref ref, size_t size) {
  pc_status status = pc_list_reserve(ref, size);
  return status ? status : iree_vm_list_resize(iree_vm_list_deref(ref), size);
}

PC_INLINE pc_status pc_list_alloc(pc_context *context, int kind, const char *type, int32_t capacity,
                                  pc_ref *result) {
  iree_vm_type_def_t element = iree_vm_make_ref_type_def(IREE_VM_REF_TYPE_ANY);
  if (kind != PC_ITEM_REF) {
    element = iree_vm_make_value_type_def((iree_vm_value_type_t)kind);
  } else if (type) {
    iree_vm_ref_type_t found =
        iree_vm_instance_lookup_type(context->instance, iree_make_cstring_view(type));
    if (!found) return iree_make_status(PC_NOT_FOUND, "the type '%s' is not registered", type);
    element = iree_vm_make_ref_type_def(found);
  }
  if ((uint32_t)capacity > PC_MAX_BYTES / 16) return PC_NO_MEMORY;
  iree_vm_list_t *list = NULL;
  pc_status status = iree_vm_list_create(element, (uint32_t)capacity, context->allocator, &list);
  if (!status) *result = iree_vm_list_move_ref(list);
  return status;
}

PC_INLINE pc_status pc_list_length(pc_ref ref, int32_t *size) {
  iree_vm_list_t *list = iree_vm_list_deref(ref);
  if (!list) return PC_NOT_A_LIST;
  *size = (int32_t)iree_vm_list_size(list);
  return PC_OK;
}

PC_INLINE pc_status pc_list_get_number(pc_ref ref, int32_t index, iree_vm_value_type_t kind,
                                       void *number, size_t size) {
  iree_vm_list_t *list = iree_vm_list_deref(ref);
  if (!list) return PC_NOT_A_LIST;
  iree_vm_value_t value;
  pc_status status = iree_vm_list_get_value_as(list, (uint32_t)index, kind, &value);
  if (!status) memcpy(number, value.value_storage, size);
  return status;
}

PC_INLINE pc_status pc_list_set_number(pc_ref ref, int32_t index, iree_vm_value_t value) {
  iree_vm_list_t *list = iree_vm_list_deref(ref);
  return list ? iree_vm_list_set_value(list, (uint32_t)index, &value) : PC_NOT_A_LIST;
}

PC_INLINE pc_status pc_list_get_i32(pc_ref list, int32_t index, int32_t *value) {
  return pc_list_get_number(list, index, PC_ITEM_I32, value, sizeof *value);
}

PC_INLINE pc_status pc_list_set_i32(pc_ref list, int32_t index, int32_t value) {
  return pc_list_set_number(list, index, iree_vm_value_make_i32(value));
}

PC_INLINE pc_status pc_list_get_i64(pc_ref list, int32_t index, int64_t *value) {
  return pc_list_get_number(list, index, PC_ITEM_I64, value, sizeof *value);
}

PC_INLINE pc_status pc_list_set_i64(pc_ref list, int32_t index, int64_t value) {
  return pc_list_set_number(list, index, iree_vm_value_make_i64(value));
}

PC_INLINE pc_status pc_list_get_f32(pc_ref list, int32_t index, float *value) {
  return pc_list_get_number(list, index, PC_ITEM_F32, value, sizeof *value);
}

PC_INLINE pc_status pc_list_set_f32(pc_ref list, int32_t index, float value) {
  return pc_list_set_number(list, index, iree_vm_value_make_f32(value));
}

PC_INLINE pc_status pc_list_get_f64(pc_ref list, int32_t index, double *value) {
  return pc_list_get_number(list, index, PC_ITEM_F64, value, sizeof *value);
}

PC_INLINE pc_status pc_list_set_f64(pc_ref list, int32_t index, double value) {
  return pc_list_set_number(list, index, iree_vm_value_make_f64(value));
}

/* A ref of another type than `type` reads as null. */
PC_INLINE pc_status pc_list_get_ref(pc_context *context, pc_ref ref, int32_t index,
                                    const char *type, pc_ref *result) {
  (void)context;
  iree_vm_list_t *list = iree_vm_list_deref(ref);
  if (!list) return PC_NOT_A_LIST;
  pc_ref item = PC_NULL;
  pc_status status = iree_vm_list_get_ref_assign(list, (uint32_t)index, &item);
  if (!status) *result = !type || pc_is(item, type) ? pc_retain(item) : PC_NULL;
  return status;
}

/* The runtime only counts refs, so a state keeps track of the lists that may be on a cycle. */
typedef struct plainc_nest {
  iree_vm_list_t *list;
  int32_t outside;             /* how many hold it, besides the state and its other nests */
  struct plainc_nest *pending; /* in a walk that must not recurse */
} pc_nest;

PC_INLINE int pc_nest_order(const void *a, const void *b) {
  uintptr_t left = (uintptr_t)((const pc_nest *)a)->list;
  uintptr_t right = (uintptr_t)((const pc_nest *)b)->list;
  return (left > right) - (left < right);
}

/* The nest that is item `index` of `outer`, or null. The nests must be sorted. */
PC_INLINE pc_nest *pc_nest_in(pc_context *context, const pc_nest *outer, size_t index) {
  iree_vm_variant_t item = iree_vm_variant_empty();
  iree_status_ignore(iree_vm_list_get_variant_assign(outer->list, index, &item));
  pc_nest key = {iree_vm_variant_is_ref(item) ? iree_vm_list_deref(item.ref) : NULL, 0, NULL};
  return (pc_nest *)bsearch(&key, context->nests, context->nest_count, sizeof key, pc_nest_order);
}

/* Sorts the nests, and drops the repeats. */
PC_INLINE void pc_sort_nests(pc_context *context) {
  pc_nest *nests = context->nests;
  size_t count = 0;
  qsort(nests, context->nest_count, sizeof *nests, pc_nest_order);
  for (size_t i = 0; i < context->nest_count; ++i) {
    if (count && nests[count - 1].list == nests[i].list) {
      iree_vm_list_release(nests[i].list);
    } else {
      nests[count++] = nests[i];
    }
  }
  context->nest_count = count;
}

/* Frees the lists that only the state and each other hold. Gives the size of what it had to keep. */
PC_INLINE size_t pc_collect_cycles(pc_context *context) {
  if (!context->nest_count) return 0;
  pc_sort_nests(context);
  pc_nest *nests = context->nests, *end = nests + context->nest_count, *reached = NULL;
  size_t kept = 0;
  for (pc_nest *nest = nests; nest != end; ++nest) {
    nest->outside = iree_atomic_ref_count_load(&((iree_vm_ref_object_t *)nest->list)->counter) - 1;
  }
  for (pc_nest *nest = nests; nest != end; ++nest) {
    for (size_t i = 0; i < iree_vm_list_size(nest->list); ++i) {
      pc_nest *inner = pc_nest_in(context, nest, i);
      if (inner) --inner->outside;
    }
  }
  for (pc_nest *nest = nests; nest != end; ++nest) {
    if (!nest->outside) continue;
    nest->pending = reached;
    reached = nest;
  }
  while (reached) {
    pc_nest *nest = reached;
    reached = nest->pending;
    kept += 1 + iree_vm_list_size(nest->list);
    for (size_t i = 0; i < iree_vm_list_size(nest->list); ++i) {
      pc_nest *inner = pc_nest_in(context, nest, i);
      if (!inner || inner->outside) continue;
      inner->outside = 1;
      inner->pending = reached;
      reached = inner;
    }
  }
  /* All are emptied before any is freed, since the runtime would recurse through them. */
  for (pc_nest *nest = nests; nest != end; ++nest) {
    if (!nest->outside) iree_vm_list_clear(nest->list);
  }
  context->nest_count = 0;
  for (pc_nest *nest = nests; nest != end; ++nest) {
    if (nest->outside) {
      nests[context->nest_count++] = *nest;
    } else {
      iree_vm_list_release(nest->list);
    }
  }
  return kept;
}

/* Makes room for one more nest. Searches grow rarer as more survives them. */
PC_INLINE pc_status pc_reserve_nest(pc_context *context) {
  if (context->nest_count < context->nest_capacity) return PC_OK;
  size_t capacity = 64 + 2 * pc_collect_cycles(context);
  if (capacity <= context->nest_capacity) return PC_OK;
  void *memory = context->nests;
  pc_status status = iree_allocator_realloc(context->allocator, capacity * sizeof(pc_nest), &memory);
  if (status) return status;
  context->nests = (pc_nest *)memory;
  context->nest_capacity = capacity;
  return PC_OK;
}

PC_INLINE pc_status pc_list_set_ref(pc_context *context, pc_ref ref, int32_t index, pc_ref item) {
  iree_vm_list_t *list = iree_vm_list_deref(ref);
  if (!list) return PC_NOT_A_LIST;
  bool nests = iree_vm_list_deref(item) != NULL;
  pc_status status = nests ? pc_reserve_nest(context) : PC_OK;
  if (status) return status;
  if (nests) iree_vm_list_retain(context->nests[context->nest_count++].list = list);
  return iree_vm_list_set_ref_retain(list, (uint32_t)index, &item);
}

/* Dead lists are freed at the end of each call, or of every few if many are alive. */
PC_INLINE void pc_end_export(pc_context *context) {
  if (context->until_search-- == 0) context->until_search = pc_collect_cycles(context) / 64;
}

/* Lists that outlive the state are no longer tracked. */
PC_INLINE void pc_forget_lists(pc_context *context) {
  pc_collect_cycles(context);
  while (context->nest_count) iree_vm_list_release(context->nests[--context->nest_count].list);
  iree_allocator_free(context->allocator, context->nests);
}
