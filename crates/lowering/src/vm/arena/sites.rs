//! The ops that allocate, and the most bytes of arena that each can take.

use plainc_ir::ops::vm::{Gives, VmFamily};
use plainc_ir::range::Range;
use plainc_ir::types::vm::List;
use plainc_ir::{Body, Context, Family, Loc, Op, Type};

use super::Unbounded;
use super::outline::Outline;
use super::ranges::Ranges;
use crate::vm::c;
use crate::vm::hal::Builtin;

/// The size of each C type that lives in an arena, on a 64-bit target, where it is largest. The
/// generated C checks them.
pub(super) const ARENA: u64 = 96;
const OBJECT: u64 = 88;
const VIEW: u64 = 40;
const LIST: u64 = 88;
const ITEM: u64 = 16;

/// `PC_ARENA_GRAIN`: every size and offset in an arena is a multiple of it.
const GRAIN: u64 = 32;

/// No object is larger than this, so a range that passes it bounds nothing.
const MAX_BYTES: i64 = 0x7fff_0000;

/// An op that makes objects. They share one slot of the arena.
pub(super) struct Site {
    pub(super) function: usize,
    pub(super) op: Op,
    pub(super) loc: Loc,
    pub(super) bytes: u64,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Its objects hold no others.
    Fresh,
    /// Its objects keep its first operand alive.
    Derived,
    List(Items),
}

/// What the type of a list lets it hold. Each kind may hold those before it too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Items {
    Numbers,
    Refs,
    Lists,
}

impl Items {
    fn of(ctx: &Context, list: Type) -> Self {
        match ctx.get::<List>(list).and_then(|list| list.0) {
            Some(item) if !ctx.is_vm_ref(item) => Self::Numbers,
            Some(item) if c::ref_type_name(ctx, item).is_some_and(|it| it != "vm.list") => {
                Self::Refs
            }
            _ => Self::Lists,
        }
    }
}

/// Every allocation of a module.
#[derive(Default)]
pub(super) struct Sites {
    pub(super) sites: Vec<Site>,
    /// The ops that may move the items of a list to a larger block.
    pub(super) growths: Vec<(usize, Op)>,
    /// The most items that any list is made to hold.
    pub(super) longest_list: u64,
    least_capacity: Option<u64>,
}

impl Sites {
    pub(super) fn find(outline: &Outline) -> Result<Self, Unbounded> {
        let (mut sites, mut ranges) = (Self::default(), Ranges::new(outline));
        for (function, body) in outline.used() {
            for &op in body.blocks(Body::ROOT).iter().flat_map(|&block| body.ops(block)) {
                sites.add(outline, &mut ranges, function, op)?;
            }
        }
        if sites.least_capacity.is_none_or(|capacity| sites.longest_list <= capacity) {
            sites.growths.clear();
        }
        Ok(sites)
    }

    fn add(
        &mut self,
        outline: &Outline,
        ranges: &mut Ranges,
        function: usize,
        op: Op,
    ) -> Result<(), Unbounded> {
        use VmFamily::*;
        let body = outline.bodies[function];
        let (Family::Vm(family), loc) = (body.kind(op).family(), body.loc(op)) else {
            return Ok(());
        };
        let operands = body.operands(op);
        let mut bounds = |index: usize| {
            let range = operands.get(index).map(|&operand| ranges.of((function, operand)));
            let range = range.filter(|range| range.high <= MAX_BYTES);
            let Range { low, high } = range.ok_or(Unbounded::Size(loc))?;
            Ok((low.max(0) as u64, high.max(0) as u64))
        };
        let hal = &outline.plan.hal;
        let (bytes, kind) = match (hal.memory(body, op).gives, family) {
            (Gives::Buffer { length, alignment }, _) => {
                let shares = body.results(op).len() as u64 - 1;
                (buffer(bounds(length)?.1, bounds(alignment)?.1) + shares * SHARE, Kind::Fresh)
            }
            (Gives::Share, _) if hal.called_by(body, op) == Some(Builtin::CreateView) => {
                (view(operands.len().saturating_sub(Builtin::BEFORE_SHAPE)), Kind::Derived)
            }
            (Gives::Share, _) => (SHARE, Kind::Derived),
            (Gives::List, _) => {
                let (least, most) = bounds(0)?;
                self.least_capacity = Some(self.least_capacity.map_or(least, |it| it.min(least)));
                let items = Items::of(outline.plan.ctx, body.ty(body.result(op)));
                (object(LIST, 8) + object(most * ITEM, 8), Kind::List(items))
            }
            (_, ListReserve | ListResize) => {
                self.longest_list = self.longest_list.max(bounds(1)?.1);
                self.growths.push((function, op));
                return Ok(());
            }
            _ => return Ok(()),
        };
        self.sites.push(Site { function, op, loc, bytes, kind });
        Ok(())
    }

    /// The C types that the sites' objects are made of, and the size that each is taken to have.
    pub(super) fn types(&self, has_tensors: bool) -> Vec<(&'static str, u64)> {
        let has_views = self.sites.iter().any(|site| site.kind == Kind::Derived);
        let has_lists = self.least_capacity.is_some();
        let rows = [
            ("struct pc_object", OBJECT, has_tensors || !self.sites.is_empty()),
            ("pc_view", VIEW, has_tensors || has_views),
            ("pc_list", LIST, has_lists),
            ("pc_item", ITEM, has_lists),
        ];
        rows.into_iter().filter(|row| row.2).map(|row| (row.0, row.1)).collect()
    }

    /// The most that a list's items take after it has grown, which it does by half at least.
    pub(super) fn growth_bytes(&self) -> u64 {
        object((self.longest_list + self.longest_list / 2) * ITEM, 8)
    }
}

/// What the arena gives up for an allocation of `bytes`.
pub(super) const fn block(bytes: u64) -> u64 {
    bytes.next_multiple_of(GRAIN)
}

const fn object(length: u64, alignment: u64) -> u64 {
    block(OBJECT + alignment - 1 + length)
}

/// A buffer over the bytes of another.
const SHARE: u64 = object(0, 1);

fn buffer(length: u64, alignment: u64) -> u64 {
    object(length, alignment.max(16))
}

fn view(rank: usize) -> u64 {
    SHARE + object(VIEW + 8 * rank as u64, 8)
}

/// How many objects a tensor of the host's is made of.
pub(super) const TENSOR_OBJECTS: u64 = 3;

/// A buffer view over `length` bytes of its own, as the host makes one.
pub(super) fn tensor(length: u64, rank: usize) -> u64 {
    buffer(length, 0) + view(rank)
}
