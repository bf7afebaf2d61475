//! Globals, which are members of an instance's state.

use plainc_ir::{Attr, Context, Cursor, Edge, Item, Type, Value, key};

use super::c::{Build, CTypes};
use super::frame::Frame;
use super::names::Names;
use super::pc;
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
    /// The members of the state that hold the globals.
    pub(super) fn global_members(&self) -> impl Iterator<Item = (Type, &str)> {
        self.globals.iter().map(|global| (global.c_type, &*global.member))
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
            at.run(pc::RELEASE, &[held]);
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
