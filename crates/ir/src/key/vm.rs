//! Keys of IREE's VM.

keys! { from super::emitc::END;
    /// On a VM op: it is proved to need no check, and no wrapping or masking.
    PLAINC_PROVED = "plainc.proved",
    /// On a VM op that allocates: the offset, the size and the count of its slots in the arena.
    PLAINC_SLOTS = "plainc.slots",
    /// On a `vm.export`: the positions of the parameters that are only read.
    PLAINC_ONLY_READ = "plainc.only_read",
    /// On a `vm.func`: the bytes of stack that its own values are taken to need.
    PLAINC_FRAME = "plainc.frame",
}
