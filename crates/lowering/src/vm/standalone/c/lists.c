/* The ops on lists, and the collection of lists that hold each other. */

PC_INLINE pc_status pc_list_length(pc_ref list, int32_t *size) {
  if (!pc_list_of(list)) return PC_NOT_A_LIST;
  *size = (int32_t)pc_list_size(list);
  return PC_OK;
}

PC_INLINE pc_status pc_list_get_number(pc_ref list, int32_t index, pc_item_kind kind,
                                       pc_item *item) {
  pc_status status = pc_list_get(list, (uint32_t)index, item);
  if (status) return status;
  if (item->kind == PC_ITEM_ANY || item->kind == PC_ITEM_REF) {
    return PC_ERROR(PC_FAILED_PRECONDITION, "the list item is not a number");
  }
  *item = pc_item_as(*item, kind);
  return PC_OK;
}

PC_INLINE pc_status pc_list_get_i32(pc_ref list, int32_t index, int32_t *value) {
  pc_item item = {PC_ITEM_ANY, {0}};
  pc_status status = pc_list_get_number(list, index, PC_ITEM_I32, &item);
  if (!status) *value = (int32_t)item.as.i;
  return status;
}

PC_INLINE pc_status pc_list_set_i32(pc_ref list, int32_t index, int32_t value) {
  pc_item item = {PC_ITEM_I32, {0}};
  item.as.i = value;
  return pc_list_set(list, (uint32_t)index, item);
}

PC_INLINE pc_status pc_list_get_i64(pc_ref list, int32_t index, int64_t *value) {
  pc_item item = {PC_ITEM_ANY, {0}};
  pc_status status = pc_list_get_number(list, index, PC_ITEM_I64, &item);
  if (!status) *value = item.as.i;
  return status;
}

PC_INLINE pc_status pc_list_set_i64(pc_ref list, int32_t index, int64_t value) {
  pc_item item = {PC_ITEM_I64, {0}};
  item.as.i = value;
  return pc_list_set(list, (uint32_t)index, item);
}

PC_INLINE pc_status pc_list_get_f32(pc_ref list, int32_t index, float *value) {
  pc_item item = {PC_ITEM_ANY, {0}};
  pc_status status = pc_list_get_number(list, index, PC_ITEM_F32, &item);
  if (!status) *value = item.as.f32;
  return status;
}

PC_INLINE pc_status pc_list_set_f32(pc_ref list, int32_t index, float value) {
  pc_item item = {PC_ITEM_F32, {0}};
  item.as.f32 = value;
  return pc_list_set(list, (uint32_t)index, item);
}

PC_INLINE pc_status pc_list_get_f64(pc_ref list, int32_t index, double *value) {
  pc_item item = {PC_ITEM_ANY, {0}};
  pc_status status = pc_list_get_number(list, index, PC_ITEM_F64, &item);
  if (!status) *value = item.as.f64;
  return status;
}

PC_INLINE pc_status pc_list_set_f64(pc_ref list, int32_t index, double value) {
  pc_item item = {PC_ITEM_F64, {0}};
  item.as.f64 = value;
  return pc_list_set(list, (uint32_t)index, item);
}

PC_INLINE pc_status pc_list_alloc(pc_context *context, pc_item_kind kind, const char *type,
                                  int32_t capacity, pc_ref *result) {
  pc_ref list = NULL;
  pc_status status = pc_list_create(&context->host.allocator, kind, &list);
  if (!status) status = pc_list_reserve(list, (uint32_t)capacity);
  if (status) {
    pc_release(list);
    return status;
  }
  ((pc_list *)list->data)->type = type;
  *result = list;
  return PC_OK;
}

/* A ref of another type than `type` reads as null. */
PC_INLINE pc_status pc_list_get_ref(pc_context *context, pc_ref list, int32_t index,
                                    const char *type, pc_ref *result) {
  (void)context;
  pc_item item = {PC_ITEM_ANY, {0}};
  pc_status status = pc_list_get(list, (uint32_t)index, &item);
  if (status) return status;
  if (item.kind != PC_ITEM_ANY && item.kind != PC_ITEM_REF) {
    return PC_ERROR(PC_FAILED_PRECONDITION, "the list item is not a ref");
  }
  pc_ref ref = pc_item_ref(item);
  *result = !type || pc_is(ref, type) ? pc_retain(ref) : NULL;
  return PC_OK;
}

/* The list in an item, if it is among those that the search for cycles has yet to reach. */
PC_INLINE pc_list *pc_list_unreached(pc_item item, pc_list *mark) {
  pc_list *list = pc_list_of(pc_item_ref(item));
  return list && list->link && list->pending == mark ? list : NULL;
}

/* Frees the lists that are held only by each other. Gives the size of what it had to keep. */
PC_INLINE size_t pc_collect_cycles(pc_context *context) {
  pc_list mark, *reached = NULL, *garbage = NULL;
  size_t kept = 0;
  for (pc_list *list = context->nests; list; list = list->next) {
    list->outside = list->self->count;
    list->pending = &mark;
  }
  for (pc_list *list = context->nests; list; list = list->next) {
    for (size_t i = 0; i < list->size; ++i) {
      pc_list *inner = pc_list_unreached(list->items[i], &mark);
      if (inner) --inner->outside;
    }
  }
  for (pc_list *list = context->nests; list; list = list->next) {
    if (!list->outside) continue;
    list->pending = reached;
    reached = list;
  }
  while (reached) {
    pc_list *list = reached;
    reached = list->pending;
    kept += 1 + list->size;
    for (size_t i = 0; i < list->size; ++i) {
      pc_list *inner = pc_list_unreached(list->items[i], &mark);
      if (!inner) continue;
      inner->pending = reached;
      reached = inner;
    }
  }
  for (pc_list *list = context->nests; list; list = list->next) {
    if (list->pending != &mark) continue;
    pc_retain(list->self);
    list->pending = garbage;
    garbage = list;
  }
  /* A destructor may call the instance, whose next search must not meet these. */
  for (pc_list *list = garbage; list; list = list->pending) pc_list_unlink(list);
  for (pc_list *list = garbage; list; list = list->pending) pc_list_resize(list->self, 0);
  while (garbage) {
    pc_ref emptied = garbage->self;
    garbage = garbage->pending;
    pc_release(emptied);
  }
  return kept;
}

/* A list that is given a list may close a cycle, so the instance keeps track of it. Searches grow
   rarer as more lists survive them, which keeps their cost in proportion. */
PC_INLINE pc_status pc_list_set_ref(pc_context *context, pc_ref target, int32_t index, pc_ref ref) {
  pc_item item = {PC_ITEM_REF, {0}};
  item.as.ref = ref;
  pc_status status = pc_list_set(target, (uint32_t)index, item);
  if (status || !pc_list_of(ref)) return status;
  pc_list *list = (pc_list *)target->data;
  if (list->link) return PC_OK;
  list->next = context->nests;
  if (list->next) list->next->link = &list->next;
  list->link = &context->nests;
  context->nests = list;
  if (context->until_search-- == 0) context->until_search = 64 + pc_collect_cycles(context);
  return PC_OK;
}

/* Lists that outlive the instance are no longer tracked. */
PC_INLINE void pc_forget_lists(pc_context *context) {
  pc_collect_cycles(context);
  while (context->nests) pc_list_unlink(context->nests);
}
