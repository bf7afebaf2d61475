//! The seam between the lowering of function bodies and an ABI.

use plainc_ir::{Context, Cursor, Item, Value};

use super::names::Names;
use super::plan::{Plan, Rodata};

/// The support files that every ABI prints after its own primitives.
pub(super) const SHARED_SUPPORT: [&str; 4] = [
    include_str!("c/target.c"),
    include_str!("c/buffers.c"),
    crate::scalar::SUPPORT,
    crate::optimise::SUPPORT,
];

/// The support name that stops the build on a big-endian target. Every module needs it.
pub(super) const BYTE_ORDER_CHECK: &str = "PC_LITTLE_ENDIAN";

/// How a module meets its host.
///
/// An ABI defines, for each module, the struct `PREFIX_state` with a member `pc_context context`
/// and [`Plan::global_members`], and the C functions of each [`Import`](super::plan::Import) that
/// is used. For each file it defines the primitives that bodies and [`SHARED_SUPPORT`] call:
/// those of `standalone/c/primitives.c` and `standalone/c/lists.c`, and the types under them.
pub(super) trait Boundary: Sync {
    /// A borrowed ref to `rodata`. There is a `state` unless the ABI is the standalone one.
    fn rodata_ref(
        &self,
        at: &mut Cursor,
        plan: &Plan,
        state: Option<Value>,
        rodata: &Rodata,
    ) -> Value;

    /// All the items of one module, in order. `functions` are its lowered functions.
    fn module(&self, plan: &Plan, names: &mut Names, functions: Vec<Item>) -> Vec<Item>;

    /// What goes at the top of a file of these `items`.
    fn support(&self, ctx: &Context, plans: &[Plan], items: &[Item]) -> Vec<Item>;
}
