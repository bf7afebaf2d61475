/* The allocator of a module that uses no heap.

   An arena holds its own record, the instance, the slots that the translator planned for the
   module's objects, and after those whatever the host allocates. The plan only says where to look
   first. What is really free is always read from the tree of gaps, so a host that keeps more than
   was planned for can run out of memory, but never gets the same bytes twice. */

/* Every size and offset in an arena is a multiple of this, so any gap has room for a pc_gap. */
#define PC_ARENA_GRAIN 32

/* The start of a run of free bytes. Gaps form a tree in the order of their addresses, in which
   none is larger than its parent. So one walk down finds the first that fits. */
typedef struct pc_gap {
  struct pc_gap *before, *after;
  size_t size;
} pc_gap;

/* Offsets count from the start of this record. */
typedef struct pc_arena {
  pc_gap *gaps;
  size_t peak;      /* the furthest that any block has reached */
  size_t slot;      /* where the module's next objects go */
  size_t unplanned; /* where the host's go */
  pc_allocator for_host;
  size_t (*collect)(pc_context *context); /* frees dead cycles of lists, or is null */
  pc_context *context;
} pc_arena;

PC_INLINE size_t pc_arena_round(size_t size) {
  return (size + PC_ARENA_GRAIN - 1) / PC_ARENA_GRAIN * PC_ARENA_GRAIN;
}

PC_INLINE size_t pc_gap_start(const pc_arena *arena, const pc_gap *gap) {
  return (size_t)((const char *)gap - (const char *)arena);
}

/* Whether `a` belongs above `b`. Equal gaps go by a hash, which keeps the tree shallow. */
PC_INLINE bool pc_gap_outranks(const pc_gap *a, const pc_gap *b) {
  const uint32_t golden = UINT32_C(2654435769);
  if (a->size != b->size) return a->size > b->size;
  return (uint32_t)((uintptr_t)a / PC_ARENA_GRAIN * golden) >
         (uint32_t)((uintptr_t)b / PC_ARENA_GRAIN * golden);
}

PC_INLINE void pc_gap_insert(pc_arena *arena, size_t start, size_t end) {
  if (start == end) return;
  pc_gap *gap = (pc_gap *)(void *)((char *)arena + start), **link = &arena->gaps;
  gap->size = end - start;
  while (*link && pc_gap_outranks(*link, gap)) {
    link = gap < *link ? &(*link)->before : &(*link)->after;
  }
  /* What hung there is split into the gaps before and after the new one. */
  pc_gap *rest = *link, **before = &gap->before, **after = &gap->after;
  *link = gap;
  while (rest) {
    if (rest < gap) {
      *before = rest;
      before = &rest->after;
      rest = *before;
    } else {
      *after = rest;
      after = &rest->before;
      rest = *after;
    }
  }
  *before = *after = NULL;
}

PC_INLINE void pc_gap_remove(pc_gap **link) {
  pc_gap *before = (*link)->before, *after = (*link)->after;
  while (before && after) {
    if (pc_gap_outranks(before, after)) {
      *link = before;
      link = &before->after;
      before = *link;
    } else {
      *link = after;
      link = &after->before;
      after = *link;
    }
  }
  *link = before ? before : after;
}

/* The link to the first gap that has `size` bytes at or after `offset`, or null. */
PC_INLINE pc_gap **pc_gap_find(pc_arena *arena, size_t offset, size_t size) {
  pc_gap **found = NULL, **link = &arena->gaps;
  while (*link && (*link)->size >= size) {
    bool fits = pc_gap_start(arena, *link) + (*link)->size - size >= offset;
    if (fits) found = link;
    link = fits ? &(*link)->before : &(*link)->after;
  }
  return found;
}

/* Allocates at or after `offset` if there is room, and otherwise anywhere. */
PC_INLINE void *pc_arena_take(pc_arena *arena, size_t offset, size_t size) {
  if (size > SIZE_MAX - PC_ARENA_GRAIN) return NULL;
  size = pc_arena_round(size + !size);
  if (arena->collect && !pc_gap_find(arena, 0, size)) arena->collect(arena->context);
  pc_gap **link = pc_gap_find(arena, offset, size);
  if (!link) link = pc_gap_find(arena, offset = 0, size);
  if (!link) return NULL;
  size_t start = pc_gap_start(arena, *link), end = start + (*link)->size;
  if (offset < start) offset = start;
  pc_gap_remove(link);
  pc_gap_insert(arena, start, offset);
  pc_gap_insert(arena, offset + size, end);
  if (arena->peak < offset + size) arena->peak = offset + size;
  return (char *)arena + offset;
}

PC_INLINE void *pc_arena_allocate(void *arena, size_t size) {
  return pc_arena_take((pc_arena *)arena, ((pc_arena *)arena)->slot, size);
}

PC_INLINE void *pc_arena_allocate_for_host(void *arena, size_t size) {
  return pc_arena_take((pc_arena *)arena, ((pc_arena *)arena)->unplanned, size);
}

/* The freed bytes join the gaps that they touch. */
PC_INLINE void pc_arena_release(void *user, void *memory, size_t size) {
  pc_arena *arena = (pc_arena *)user;
  size_t start = (size_t)((char *)memory - (char *)arena);
  size_t end = start + pc_arena_round(size + !size);
  pc_gap **link;
  while ((link = pc_gap_find(arena, start - 1, 1)) && pc_gap_start(arena, *link) <= end) {
    if (pc_gap_start(arena, *link) == end) {
      end += (*link)->size;
    } else {
      start -= (*link)->size;
    }
    pc_gap_remove(link);
  }
  pc_gap_insert(arena, start, end);
}

/* Makes `size` bytes of any alignment an empty arena, and the allocator of `host`. */
PC_INLINE pc_status pc_arena_open(void *memory, size_t size, size_t unplanned, pc_host *host) {
  size_t skipped = (0 - (uintptr_t)memory) % 8, record = pc_arena_round(sizeof(pc_arena));
  if (!memory || size < skipped + record) {
    return PC_ERROR(PC_RESOURCE_EXHAUSTED, "the arena is missing or too small");
  }
  pc_arena *arena = (pc_arena *)(void *)((char *)memory + skipped);
  arena->gaps = NULL;
  arena->peak = arena->slot = record;
  arena->unplanned = unplanned;
  arena->for_host.allocate = pc_arena_allocate_for_host;
  arena->for_host.release = pc_arena_release;
  arena->for_host.user = arena;
  arena->collect = NULL;
  pc_gap_insert(arena, record, (size - skipped) / PC_ARENA_GRAIN * PC_ARENA_GRAIN);
  host->allocator = arena->for_host;
  host->allocator.allocate = pc_arena_allocate;
  return PC_OK;
}

PC_INLINE pc_arena *pc_arena_of(pc_context *context) {
  return (pc_arena *)context->host.allocator.user;
}

/* From now on, dead cycles of lists are freed before an allocation fails. */
PC_INLINE void pc_arena_start_collecting(pc_context *context) {
  pc_arena_of(context)->collect = pc_collect_cycles;
  pc_arena_of(context)->context = context;
}

PC_INLINE void pc_arena_stop_collecting(pc_context *context) {
  pc_arena_of(context)->collect = NULL;
}

/* Sends the objects that the next op makes to the first empty one of `count` planned slots. */
PC_INLINE void pc_arena_place(pc_context *context, size_t offset, size_t size, size_t count) {
  pc_arena *arena = pc_arena_of(context);
  size_t end = offset + size * count;
  pc_gap **link;
  while (offset < end && (link = pc_gap_find(arena, offset, size))) {
    size_t start = pc_gap_start(arena, *link);
    if (start <= offset) {
      arena->slot = offset;
      return;
    }
    offset += (start - offset + size - 1) / size * size;
  }
  arena->slot = arena->unplanned;
}

PC_INLINE void pc_arena_place_for_host(pc_context *context) {
  pc_arena_of(context)->slot = pc_arena_of(context)->unplanned;
}

PC_INLINE const pc_allocator *pc_arena_allocator(pc_context *context) {
  return &pc_arena_of(context)->for_host;
}

/* This counts the most bytes that aligning an arena can skip. */
PC_INLINE size_t pc_arena_peak(pc_context *context) { return pc_arena_of(context)->peak + 7; }
