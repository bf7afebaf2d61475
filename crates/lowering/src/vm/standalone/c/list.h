/* `!vm.list`. */

#ifndef PLAINC_LIST_1
#define PLAINC_LIST_1

/* What an item holds. A list of PC_ITEM_ANY takes every kind, and its new items are of that one. */
typedef enum pc_item_kind {
  PC_ITEM_ANY,
  PC_ITEM_I8,
  PC_ITEM_I16,
  PC_ITEM_I32,
  PC_ITEM_I64,
  PC_ITEM_F32,
  PC_ITEM_F64,
  PC_ITEM_REF
} pc_item_kind;

typedef struct pc_item {
  pc_item_kind kind;
  union {
    int64_t i; /* an integer of any width */
    float f32;
    double f64;
    pc_ref ref;
  } as;
} pc_item;

/* The members are private. */
typedef struct plainc_list {
  pc_ref self;
  pc_item_kind kind;
  const char *type; /* of the refs that it takes, or null for any */
  pc_ref storage;
  pc_item *items;
  size_t size, capacity;
  struct plainc_list *next, **link; /* among an instance's lists that may be on a cycle */
  struct plainc_list *pending;      /* in a walk that must not recurse */
  size_t outside;               /* in the search for cycles: how many others hold it */
} pc_list;

#define PC_NOT_A_LIST PC_ERROR(PC_INVALID_ARGUMENT, "the list is null or of another type")

PC_INLINE pc_list *pc_list_of(pc_ref ref) {
  return ref && ref->kind == PC_LIST ? (pc_list *)ref->data : NULL;
}

PC_INLINE pc_ref pc_item_ref(pc_item item) { return item.kind == PC_ITEM_REF ? item.as.ref : NULL; }

PC_INLINE void pc_list_unlink(pc_list *list) {
  if (!list->link) return;
  if (list->next) list->next->link = list->link;
  *list->link = list->next;
  list->link = NULL;
}

/* Empties a dying list. Lists that die with it are emptied first, so that nesting uses no stack. */
PC_INLINE void pc_list_finish(void *data) {
  pc_list *list = (pc_list *)data;
  pc_list_unlink(list);
  list->pending = NULL;
  while (list->size || list->pending) {
    if (!list->size) {
      pc_ref emptied = list->self;
      list = list->pending;
      pc_release(emptied);
      continue;
    }
    pc_ref ref = pc_item_ref(list->items[--list->size]);
    pc_list *inner = pc_list_of(ref);
    if (inner && ref->count == 1) {
      pc_list_unlink(inner);
      inner->pending = list;
      list = inner;
    } else {
      pc_release(ref);
    }
  }
  pc_release(list->storage);
}

/* An empty list for items of this kind. */
PC_INLINE pc_status pc_list_create(const pc_allocator *allocator, pc_item_kind kind,
                                   pc_ref *result) {
  pc_status status = pc_object_create(allocator, PC_LIST, "vm.list", sizeof(pc_list), 8, result);
  if (status) return status;
  pc_list empty = {*result, kind, NULL, NULL, NULL, 0, 0, NULL, NULL, NULL, 0};
  *(pc_list *)(*result)->data = empty;
  (*result)->finish = pc_list_finish;
  return PC_OK;
}

/* It is 0 for a ref that is not a list. */
PC_INLINE size_t pc_list_size(pc_ref ref) { return pc_list_of(ref) ? pc_list_of(ref)->size : 0; }

PC_INLINE pc_status pc_list_reserve(pc_ref ref, size_t capacity) {
  pc_list *list = pc_list_of(ref);
  if (!list) return PC_NOT_A_LIST;
  if (capacity <= list->capacity) return PC_OK;
  if (capacity > PC_MAX_BYTES / sizeof(pc_item)) return PC_NO_MEMORY;
  if (capacity < list->capacity + list->capacity / 2) capacity = list->capacity + list->capacity / 2;
  pc_ref storage = NULL;
  pc_status status =
      pc_object_create(&ref->allocator, PC_FOREIGN, "", capacity * sizeof(pc_item), 8, &storage);
  if (status) return status;
  if (list->size) memcpy(storage->data, list->items, list->size * sizeof(pc_item));
  pc_release(list->storage);
  list->storage = storage;
  list->items = (pc_item *)storage->data;
  list->capacity = capacity;
  return PC_OK;
}

/* New items are zero or null. */
PC_INLINE pc_status pc_list_resize(pc_ref ref, size_t size) {
  pc_status status = pc_list_reserve(ref, size);
  if (status) return status;
  pc_list *list = (pc_list *)ref->data;
  while (list->size > size) pc_release(pc_item_ref(list->items[--list->size]));
  for (; list->size < size; ++list->size) {
    memset(&list->items[list->size], 0, sizeof(pc_item));
    list->items[list->size].kind = list->kind;
  }
  return PC_OK;
}

/* Reads an item. A ref in it is lent by the list. */
PC_INLINE pc_status pc_list_get(pc_ref ref, size_t index, pc_item *item) {
  pc_list *list = pc_list_of(ref);
  if (!list) return PC_NOT_A_LIST;
  if (index >= list->size) return PC_ERROR(PC_OUT_OF_RANGE, "list index is out of range");
  *item = list->items[index];
  return PC_OK;
}

/* A number as another kind. As in IREE, an integer read as a float, or the reverse, is zero. */
PC_INLINE pc_item pc_item_as(pc_item item, pc_item_kind kind) {
  pc_item result = {kind, {0}};
  if (kind == item.kind && kind >= PC_ITEM_I64) return item;
  if (kind == PC_ITEM_F32 && item.kind == PC_ITEM_F64) result.as.f32 = (float)item.as.f64;
  if (kind == PC_ITEM_F64 && item.kind == PC_ITEM_F32) result.as.f64 = item.as.f32;
  if (kind <= PC_ITEM_I64 && item.kind <= PC_ITEM_I64) {
    int64_t i = item.as.i;
    if (kind == PC_ITEM_I8) i = (int8_t)i;
    if (kind == PC_ITEM_I16) i = (int16_t)i;
    result.as.i = kind == PC_ITEM_I32 ? (int32_t)i : i;
  }
  return result;
}

/* Writes an item. The list retains a ref in it. */
PC_INLINE pc_status pc_list_set(pc_ref ref, size_t index, pc_item item) {
  pc_item old = {PC_ITEM_ANY, {0}};
  pc_status status = pc_list_get(ref, index, &old);
  if (status) return status;
  pc_list *list = (pc_list *)ref->data;
  if (list->kind != PC_ITEM_ANY) {
    if ((list->kind == PC_ITEM_REF) != (item.kind == PC_ITEM_REF)) {
      return PC_ERROR(PC_FAILED_PRECONDITION, "the list cannot hold this kind of item");
    }
    if (list->type && pc_item_ref(item) && !pc_is(pc_item_ref(item), list->type)) {
      return PC_ERROR(PC_INVALID_ARGUMENT, "the ref is of another type");
    }
    item = pc_item_as(item, list->kind);
  }
  pc_retain(pc_item_ref(item));
  list->items[index] = item;
  pc_release(pc_item_ref(old));
  return PC_OK;
}

#endif
