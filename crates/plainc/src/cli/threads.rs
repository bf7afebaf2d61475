//! Sets up the threads that translation runs on.

/// Starts the workers. The main thread is one of them, so that no stage has to wake another thread
/// and then wait to be woken.
pub fn start() {
    // Building the global pool would wait until every worker runs. If this fails, rayon does that.
    std::mem::forget(rayon::ThreadPoolBuilder::new().use_current_thread().build());
}
