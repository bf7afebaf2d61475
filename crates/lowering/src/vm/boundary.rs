//! The seam between the lowering of function bodies and an ABI.

use plainc_ir::{Context, Cursor, Item, Value};

use super::names::Names;
use super::plan::{Plan, Rodata};
use crate::support::Library;

/// How a module meets its host.
///
/// An ABI defines, for each module, the struct `PREFIX_state` with a member `pc_context context`
/// and [`Plan::global_members`], and the C functions of each [`Import`](super::plan::Import) that
/// is used. For each file it defines the helpers that [`pc`](super::pc) lists for both ABIs.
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

    /// All of its support code.
    fn support_files(&self) -> &'static [&'static str];

    /// Adds the parts of `library` that the modules under `root` use, once they are all lowered.
    fn add_support(&self, ctx: &Context, library: &Library, plans: &[Plan], root: &mut Item);
}
