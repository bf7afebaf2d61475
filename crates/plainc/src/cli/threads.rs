//! Sets up the threads that translation runs on.

use std::hint::black_box;

/// What each thread's heap is grown by at the start. The memory is not touched.
const HEAP_BYTES: usize = 8 << 20;

/// Starts the workers. The main thread is one of them, so that no stage has to wake another thread
/// and then wait to be woken.
pub fn start() {
    // glibc grows the heap of a thread a page at a time, and each step stalls the other threads. A
    // block that is taken and given back leaves it grown, once a larger one has been mapped and
    // given back.
    let borrow = |bytes| drop(black_box(Vec::<u8>::with_capacity(bytes)));
    borrow(HEAP_BYTES + (1 << 20));
    let pool = rayon::ThreadPoolBuilder::new().start_handler(move |_| borrow(HEAP_BYTES));
    // Building the global pool would wait until every worker runs. If this fails, rayon does that.
    std::mem::forget(pool.use_current_thread().build());
}
