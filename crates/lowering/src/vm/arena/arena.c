/* The allocator of a module that uses no heap.

   An arena holds its own record, the instance, the slots that the translator planned for the
   module's objects, and after those whatever the host allocates. The plan only says where to look
   first. What is really free is always read from the list of blocks, so a host that keeps more
   than was planned for can run out of memory, but never gets the same bytes twice. */

/* The head of an allocation. The gaps between blocks are the free memory. */
typedef struct pc_block {
  struct pc_block *next; /* by address */
  size_t size;           /* with this head */
} pc_block;

/* Offsets count from the start of this record. */
typedef struct pc_arena {
  pc_block head; /* covers the record itself */
  size_t size;
  size_t peak;      /* the furthest that any block has reached */
  size_t slot;      /* where the module's next objects go */
  size_t unplanned; /* where the host's go */
  pc_allocator for_host;
} pc_arena;

PC_INLINE size_t pc_arena_offset(const pc_arena *arena, const pc_block *block) {
  return block ? (size_t)((const char *)block - (const char *)arena) : arena->size;
}

/* Finds the first `size` free bytes at or after `*offset`. Gives the block before them, or null. */
PC_INLINE pc_block *pc_arena_find(pc_arena *arena, size_t *offset, size_t size) {
  for (pc_block *block = &arena->head; block; block = block->next) {
    size_t start = pc_arena_offset(arena, block) + block->size;
    size_t end = pc_arena_offset(arena, block->next);
    if (*offset < start) *offset = start;
    if (*offset <= end && size <= end - *offset) return block;
  }
  return NULL;
}

/* Allocates at or after `offset` if there is room, and otherwise anywhere. */
PC_INLINE void *pc_arena_take(pc_arena *arena, size_t offset, size_t size) {
  if (size > arena->size) return NULL;
  size = (sizeof(pc_block) + size + 7) / 8 * 8;
  pc_block *before = pc_arena_find(arena, &offset, size);
  if (!before) {
    offset = 0;
    before = pc_arena_find(arena, &offset, size);
  }
  if (!before) return NULL;
  pc_block *block = (pc_block *)(void *)((char *)arena + offset);
  block->next = before->next;
  block->size = size;
  before->next = block;
  if (arena->peak < offset + size) arena->peak = offset + size;
  return block + 1;
}

PC_INLINE void *pc_arena_allocate(void *arena, size_t size) {
  return pc_arena_take((pc_arena *)arena, ((pc_arena *)arena)->slot, size);
}

PC_INLINE void *pc_arena_allocate_for_host(void *arena, size_t size) {
  return pc_arena_take((pc_arena *)arena, ((pc_arena *)arena)->unplanned, size);
}

PC_INLINE void pc_arena_release(void *arena, void *memory, size_t size) {
  pc_block *block = (pc_block *)memory - 1, *before = &((pc_arena *)arena)->head;
  (void)size;
  while (before->next != block) before = before->next;
  before->next = block->next;
}

/* Makes `size` bytes of any alignment an empty arena, and the allocator of `host`. */
PC_INLINE pc_status pc_arena_open(void *memory, size_t size, size_t unplanned, pc_host *host) {
  size_t skipped = (0 - (uintptr_t)memory) % 8, record = (sizeof(pc_arena) + 7) / 8 * 8;
  if (!memory || size < skipped + record) {
    return PC_ERROR(PC_RESOURCE_EXHAUSTED, "the arena is missing or too small");
  }
  pc_arena *arena = (pc_arena *)(void *)((char *)memory + skipped);
  arena->head.next = NULL;
  arena->head.size = arena->peak = arena->slot = record;
  arena->size = size - skipped;
  arena->unplanned = unplanned;
  arena->for_host.allocate = pc_arena_allocate_for_host;
  arena->for_host.release = pc_arena_release;
  arena->for_host.user = arena;
  host->allocator = arena->for_host;
  host->allocator.allocate = pc_arena_allocate;
  return PC_OK;
}

PC_INLINE pc_arena *pc_arena_of(pc_context *context) {
  return (pc_arena *)context->host.allocator.user;
}

/* Sends the objects that the next op makes to the first empty one of `count` planned slots. */
PC_INLINE void pc_arena_place(pc_context *context, size_t offset, size_t size, size_t count) {
  pc_arena *arena = pc_arena_of(context);
  for (; count; --count, offset += size) {
    arena->slot = offset;
    if (pc_arena_find(arena, &arena->slot, size) && arena->slot == offset) return;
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
