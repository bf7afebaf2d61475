//! Globals, which are members of an instance's state.

use indexmap::IndexMap;
use plainc_ir::ops::vm;
use plainc_ir::{Attr, Body, Context, Cursor, Diagnostic, Edge, Item, Loc, Name, Type, Value, key};
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::c::{self, Build, CTypes};
use super::frame::Frame;
use super::names::Names;
use super::plan::Plan;

/// A `vm.global`.
pub(super) struct Global {
    /// Its member of the state.
    pub(super) member: String,
    /// Its VM type.
    pub(super) ty: Type,
    /// The C type of its member.
    pub(super) c_type: Type,
    pub(super) initial: Option<Attr>,
    /// What `vm.global.address` gives.
    pub(super) address: i32,
}

impl Global {
    /// The globals of a module, with the addresses that IREE would give them, because its later
    /// passes leave those in the code as numbers: refs are counted, and numbers packed by size.
    pub(super) fn all(ctx: &Context, types: CTypes, items: &[&Item]) -> Vec<Self> {
        let mut members = Names::default();
        let read = |item: &&Item| {
            let ty = item.ty(ctx).unwrap_or(Type::I32);
            let member = members.claim_member("global", item.symbol(ctx));
            let initial = item.attr(key::INITIAL_VALUE);
            Self { member, ty, c_type: types.of(ctx, ty), initial, address: 0 }
        };
        let mut globals: Vec<Self> = items.iter().map(read).collect();
        let refs = globals.iter_mut().filter(|global| global.c_type == types.reference);
        refs.zip(0..).for_each(|(global, address)| global.address = address);
        let mut next = 0_usize;
        for size in [4, 8] {
            for global in globals.iter_mut().filter(|it| ctx.byte_size(it.c_type) == Some(size)) {
                global.address = next.next_multiple_of(size) as i32;
                next = global.address as usize + size;
            }
        }
        globals
    }

    /// Its place in `state`.
    pub(super) fn place(&self, at: &mut Cursor, state: Value) -> Value {
        at.member(state, &self.member, self.c_type)
    }
}

impl Plan<'_> {
    /// The lines that declare the globals in the state struct.
    pub(super) fn global_members(&self) -> String {
        let line = |it: &Global| format!("  {} {};\n", c::spelling(self.ctx, it.ty), it.member);
        self.globals.iter().map(line).collect()
    }

    /// Stores the initial values in a `state` whose bytes are all zero.
    pub(super) fn set_globals(&self, at: &mut Cursor, state: Value) {
        for global in &self.globals {
            let Some(initial) = global.initial else { continue };
            let (place, value) = (global.place(at, state), at.constant(initial, global.c_type));
            at.assign(place, value);
        }
    }

    /// Releases the refs in the globals of `state`.
    pub(super) fn release_globals(&self, at: &mut Cursor, state: Value) {
        for global in self.globals.iter().rev().filter(|it| it.c_type == self.types.reference) {
            let place = global.place(at, state);
            let held = at.load(place);
            at.run("pc_release", &[held]);
        }
    }
}

/// For each type that is reached through addresses, a function from an address to a pointer to
/// the global of that type there, or to null.
pub(super) fn accessors(plan: &Plan) -> impl Iterator<Item = Item> {
    plan.accessors.iter().map(|(&ty, name)| {
        let pointer = plan.ctx.pointer(ty);
        Frame::define(plan.ctx, plan.types, name, Some(pointer), |frame| {
            let (state, address) =
                (frame.param("state", plan.types.state), frame.param("address", Type::I32));
            let globals: Vec<&Global> = plan.globals.iter().filter(|it| it.c_type == ty).collect();
            let (entry, mut edges) = (frame.at.block, Vec::new());
            for global in [None].into_iter().chain(globals.iter().map(Some)) {
                frame.at.block = frame.new_block();
                let at = &mut frame.at;
                edges.push(Edge { target: at.block, args: Default::default() });
                let found = global.map(|it| it.place(at, state)).map(|place| at.address_of(place));
                let result = found.unwrap_or_else(|| at.literal("NULL", pointer));
                at.leave(Some(result));
            }
            frame.at.block = entry;
            let cases: Vec<i32> = globals.iter().map(|global| global.address).collect();
            frame.at.switch(address, &cases, edges);
        })
    })
}

/// Warns of each ref global that is read but never set, which is how IREE loses weights.
pub(super) fn warn_of_unset_refs(ctx: &Context, module: &Item, found: &mut Vec<Diagnostic>) {
    let mut reads: IndexMap<Name, Loc, FxBuildHasher> = IndexMap::default();
    let mut set: FxHashSet<Name> = FxHashSet::default();
    let (mut addressed, mut stores_indirectly) = (Vec::new(), false);
    for body in module.items().iter().filter_map(Item::body) {
        body.walk(Body::ROOT, &mut |op| {
            let global = || ctx.as_symbol(body.attr(op, key::GLOBAL)?);
            match body.kind(op) {
                vm::GLOBAL_LOAD_REF => {
                    _ = global().map(|it| reads.entry(it).or_insert(body.loc(op)))
                }
                vm::GLOBAL_STORE_REF => set.extend(global()),
                vm::GLOBAL_ADDRESS => addressed.extend(global().map(|it| (it, body.loc(op)))),
                vm::GLOBAL_STORE_INDIRECT_REF => stores_indirectly = true,
                _ => {}
            }
        });
    }
    if stores_indirectly {
        return;
    }
    addressed.into_iter().for_each(|(name, loc)| _ = reads.entry(name).or_insert(loc));
    for global in module.items().iter().filter(|item| item.kind == vm::GLOBAL_REF) {
        let unset = global.name.filter(|name| !set.contains(name));
        let Some(&loc) = unset.and_then(|name| reads.get(&name)) else { continue };
        let name = global.symbol(ctx);
        let message = format!("global '@{name}' is read but never set, so it is always null");
        let cause = "if it should hold weights, iree-compile has dropped them: in IREE 3.14, \
                     'iree-util-fold-globals' removes the store of a '#util.composite' constant. \
                     Try '--iree-flow-inline-constants-max-byte-length=100000000'";
        found.push(
            Diagnostic::warning(loc, message).note_at(global.loc, "declared here").note(cause),
        );
    }
}
