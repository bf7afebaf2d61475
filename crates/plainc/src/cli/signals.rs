//! Holds back the signals that ask a process to stop, while it has temporary files to remove.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use signal_hook::{flag, low_level};

/// Whether signals take effect at once.
static IMMEDIATE: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);
/// The signal that was held back, or 0.
static PENDING: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// While this lives, a signal is only noted. It takes effect when this is dropped, so declare it
/// before the files that it protects.
pub struct Deferred(());

impl Deferred {
    pub fn begin() -> io::Result<Self> {
        IMMEDIATE.store(false, Ordering::SeqCst);
        for &signal in signal_hook::consts::TERM_SIGNALS {
            flag::register_usize(signal, Arc::clone(&PENDING), signal as usize)?;
            flag::register_conditional_default(signal, Arc::clone(&IMMEDIATE))?;
        }
        // With a handler, passing `ulimit -f` is an error from `write`, as a full disk is.
        #[cfg(unix)]
        flag::register(signal_hook::consts::SIGXFSZ, Arc::default())?;
        Ok(Self(()))
    }
}

impl Drop for Deferred {
    fn drop(&mut self) {
        IMMEDIATE.store(true, Ordering::SeqCst);
        if let Some(signal) = pending() {
            let _ = low_level::emulate_default_handler(signal);
        }
    }
}

/// The signal that is being held back, if any.
pub fn pending() -> Option<i32> {
    Some(PENDING.load(Ordering::SeqCst) as i32).filter(|&signal| signal != 0)
}
