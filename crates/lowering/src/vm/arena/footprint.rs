//! A report of the flash and RAM that a module needs.

use std::fmt;

use crate::vm::plan::Plan;

/// The memory that a module needs, beside its code and its stack. It prints as a short report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Footprint {
    /// The bytes of its weights and other constants, which can stay in flash.
    pub constant_bytes: u64,
    /// The most bytes that an instance takes, with its globals but without their objects.
    pub instance_bytes: u64,
    /// Under `no_malloc`, the bytes of arena that any sequence of calls can need, or why there is
    /// no bound.
    pub arena_bytes: Option<Result<u64, String>>,
    /// The header's macro for that bound, if there is one.
    pub arena_macro: Option<String>,
}

impl Footprint {
    pub(in crate::vm) fn of(plan: &Plan) -> Self {
        let constants = plan.rodata.iter().filter(|rodata| rodata.is_used);
        let arena = plan.arena.as_ref();
        Self {
            constant_bytes: constants.map(|rodata| rodata.length).sum(),
            instance_bytes: super::instance_bytes(plan),
            arena_bytes: arena.map(|arena| arena.bytes.map_err(|why| why.to_string())),
            arena_macro: arena.filter(|it| it.bytes.is_ok()).map(|it| it.size_name.clone()),
        }
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "flash: {} bytes of constants, and the code", self.constant_bytes)?;
        let instance = self.instance_bytes;
        match &self.arena_bytes {
            Some(Ok(bytes)) => write!(f, "RAM: {bytes} bytes of arena, and the stack"),
            Some(Err(why)) => write!(f, "RAM: the arena has no bound, since {why}"),
            None => write!(f, "RAM: {instance} bytes for an instance, and a heap for its objects"),
        }
    }
}
