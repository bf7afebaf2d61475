//! The C helpers that VM lowering uses, and the files that define them.

use crate::support::helpers;

/// The files that both ABIs print after their own primitives.
const SHARED: &str = concat!(include_str!("c/target.c"), "\n", include_str!("c/buffers.c"));

/// The standalone ABI's files. The headers come first, and each of them is printed whole.
pub(super) const STANDALONE: [&str; 16] = [
    include_str!("standalone/c/handles.h"),
    include_str!("standalone/c/core.h"),
    include_str!("standalone/c/heap.h"),
    include_str!("standalone/c/ref.h"),
    include_str!("standalone/c/buffer.h"),
    include_str!("standalone/c/view.h"),
    include_str!("standalone/c/list.h"),
    include_str!("standalone/c/primitives.c"),
    SHARED,
    crate::scalar::SUPPORT,
    crate::kernel::SUPPORT,
    include_str!("c/windows.c"),
    include_str!("standalone/c/hooks.c"),
    include_str!("standalone/c/lists.c"),
    include_str!("standalone/c/hal.c"),
    include_str!("arena/arena.c"),
];

/// The files of IREE's ABI.
pub(super) const IREE: [&str; 7] = [
    include_str!("iree/c/primitives.c"),
    SHARED,
    crate::scalar::SUPPORT,
    crate::kernel::SUPPORT,
    include_str!("c/windows.c"),
    include_str!("iree/c/lists.c"),
    include_str!("iree/c/calls.c"),
];

// What both ABIs have.
helpers! { in STANDALONE:
    // Types.
    STATUS "pc_status" Pure;
    REF "pc_ref" Pure;
    CONTEXT "pc_context" Pure;

    // Values.
    OK "PC_OK" Pure;
    NULL "PC_NULL" Pure;
    ERROR "PC_ERROR" Pure;
    NO_MEMORY "PC_NO_MEMORY" Pure;
    DIVISION_BY_ZERO "PC_DIVISION_BY_ZERO" Pure;
    NO_SUCH_GLOBAL "PC_NO_SUCH_GLOBAL" Pure;
    ITEM "PC_ITEM_" Pure;
    RODATA_SECTION "PC_RODATA_SECTION" Pure;
    LITTLE_ENDIAN "PC_LITTLE_ENDIAN" Pure;
    CAST "PC_CAST" Pure;

    // Control.
    ERROR_OF "PC_ERROR_OF" Write;
    ENTER "pc_enter" Write;
    LEAVE "pc_leave" Write;
    YIELD "pc_yield" Write;
    TRACE "pc_trace" Write;

    // Refs.
    RETAIN "pc_retain" Write;
    RELEASE "pc_release" Write;
    TAKE "pc_take" Write;
    CLEAR "pc_clear" Write;
    ASSIGN "pc_assign" Write;
    NULL_ALL "pc_null_all" Write;
    RELEASE_ALL "pc_release_all" Write;
    IS_SET "pc_is_set" Pure;
    SAME "pc_same" Pure;
    CHECK_TYPE "pc_check_type" Write;

    // Buffers. A buffer's place, length and rights never change, but it may be freed.
    BUFFER_DATA "pc_buffer_data" Read;
    BUFFER_LENGTH "pc_buffer_length" Read;
    READABLE_COUNT "pc_readable_count" Read;
    WRITABLE_COUNT "pc_writable_count" Read;
    CHECK_BUFFER "pc_check_buffer" Write;
    CHECK_READ "pc_check_read" Write;
    CHECK_WRITE "pc_check_write" Write;
    LOAD "pc_load_" Read;
    STORE "pc_store_" Write;
    FILL "pc_fill_" Write;
    BUFFER_ALLOC "pc_buffer_alloc" Write;
    BUFFER_CLONE "pc_buffer_clone" Write;
    BUFFER_COPY "pc_buffer_copy" Write;
    BUFFER_COMPARE "pc_buffer_compare" Write;
    BUFFER_HASH "pc_buffer_hash" Write;

    // The guards of kernels, and their element types.
    KERNEL_LIMIT "PC_KERNEL_LIMIT" Pure;
    WITHIN "pc_within" Pure;
    WINDOW "pc_window" Read;
    WRITABLE_WINDOW "pc_writable_window" Read;
    I16 "pc_i16" Pure;
    I32 "pc_i32" Pure;
    I64 "pc_i64" Pure;
    F32 "pc_f32" Pure;
    F64 "pc_f64" Pure;

    // Lists.
    LIST_ALLOC "pc_list_alloc" Write;
    LIST_RESERVE "pc_list_reserve" Write;
    LIST_RESIZE "pc_list_resize" Write;
    LIST_LENGTH "pc_list_length" Write;
    LIST_GET "pc_list_get_" Write;
    LIST_SET "pc_list_set_" Write;
    FORGET_LISTS "pc_forget_lists" Write;
}

pub(super) use iree::*;
pub(super) use standalone::*;

mod standalone {
    super::helpers! { in (super::STANDALONE):
        HOST "pc_host" Pure;
        ALLOCATOR "pc_allocator" Pure;
        CONSTANT_TYPE "pc_constant" Pure;
        RODATA "PC_RODATA" Pure;
        CONSTANT "PC_CONSTANT" Pure;
        HEAP "pc_heap" Pure;
        DEFAULT_TO_HEAP "pc_default_to_heap" Write;
        HOST_ALLOCATE "pc_host_allocate" Write;
        HOST_FREE "pc_host_free" Write;
        HOST_FRAME "PC_HOST_FRAME" Pure;
        RESUME "pc_resume" Write;
        BUFFER_CREATE "pc_buffer_create" Write;
        LIST "pc_list" Pure;

        // Tensors.
        HAL "pc_hal_" Write;
        ELEMENT "PC_ELEMENT_" Pure;
        ROW_MAJOR "PC_ROW_MAJOR" Pure;
        VIEW "pc_view" Pure;
        VIEW_LEND "pc_view_lend" Write;
        VIEW_COPY "pc_view_copy" Write;
        VIEW_CHECK "pc_view_check" Write;
        VIEW_DIM "pc_view_dim" Read;
        VIEW_READ "pc_view_read" Write;

        // The arena.
        ARENA_OPEN "pc_arena_open" Write;
        ARENA_PLACE "pc_arena_place" Write;
        ARENA_PLACE_FOR_HOST "pc_arena_place_for_host" Write;
        ARENA_ALLOCATOR "pc_arena_allocator" Write;
        ARENA_PEAK "pc_arena_peak" Write;
        ARENA_START_COLLECTING "pc_arena_start_collecting" Write;
        ARENA_STOP_COLLECTING "pc_arena_stop_collecting" Write;
    }
}

mod iree {
    super::helpers! { in (super::IREE):
        TEXT "PC_TEXT" Pure;
        WRAP_CONSTANT "pc_wrap_constant" Write;
        RESOLVE_IMPORT "pc_resolve_import" Write;
        IS_RESOLVED "pc_is_resolved" Write;
        CALL_IMPORT "pc_call_import" Write;
        ARGUMENT "pc_argument_" Pure;
        BEGIN_EXPORT "pc_begin_export" Write;
        END_EXPORT "pc_end_export" Write;
        FORK_CONTEXT "pc_fork_context" Write;
    }
}
