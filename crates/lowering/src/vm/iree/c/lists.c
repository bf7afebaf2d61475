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

PC_INLINE pc_status pc_list_set_ref(pc_context *context, pc_ref ref, int32_t index, pc_ref item) {
  (void)context;
  iree_vm_list_t *list = iree_vm_list_deref(ref);
  return list ? iree_vm_list_set_ref_retain(list, (uint32_t)index, &item) : PC_NOT_A_LIST;
}
