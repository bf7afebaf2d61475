//! Finds how long each vector is needed, which decides whether it can be computed where it is used
//! and whether its array can be used again.

use plainc_ir::ops::{Access, CompositeFamily, Dialect, VectorFamily as F, memref};
use plainc_ir::types::builtin::Vector;
use plainc_ir::{Block, Body, Context, Def, Effect, Family, Op, Region, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::expand::sweep::blocks_in_order;

/// The position of a use in another block.
const LATER: usize = usize::MAX;

/// The lifetimes of a function's vectors.
#[derive(Default)]
pub(super) struct Plan {
    /// The position of each op in its block.
    positions: FxHashMap<Op, usize>,
    /// The block of each op.
    homes: FxHashMap<Op, Block>,
    /// The position of the op being looked at, in each block around it.
    open: FxHashMap<Block, usize>,
    uses: FxHashMap<Value, Uses>,
    /// The vectors that need an array as soon as they are defined.
    stored: FxHashSet<Value>,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    /// The last position in the vector's own block at which its lanes may be read. A use inside an
    /// op's region counts as the position after the op.
    last: usize,
    /// Whether a lane may be read more than once.
    are_repeated: bool,
}

/// What it takes to work out one lane of an op's result.
#[derive(PartialEq)]
enum Cost {
    /// Only a change of position.
    Nothing,
    Load,
    Arithmetic,
    /// The op gives all its lanes at once.
    Whole,
}

fn cost(body: &Body, op: Op) -> Cost {
    let kind = body.kind(op);
    match kind.family() {
        Family::Composite(CompositeFamily::Vector(family)) => match family {
            F::Broadcast | F::Extract | F::ExtractSlice | F::Transpose | F::ShapeCast => {
                Cost::Nothing
            }
            F::Access(Access::Load | Access::MaskedLoad | Access::TransferRead) => Cost::Load,
            F::Fma => Cost::Arithmetic,
            _ => Cost::Whole,
        },
        _ if kind == memref::LOAD => Cost::Load,
        _ if is_elementwise(body, op) && body.results(op).len() == 1 => Cost::Arithmetic,
        _ => Cost::Whole,
    }
}

pub(super) fn is_elementwise(body: &Body, op: Op) -> bool {
    let is_scalar_op =
        matches!(body.kind(op).dialect(), Dialect::Arith | Dialect::Math | Dialect::Builtin);
    is_scalar_op && !body.operands(op).is_empty()
}

impl Plan {
    pub(super) fn new(ctx: &Context, body: &Body) -> Self {
        let mut plan = Self::default();
        body.walk_blocks(Body::ROOT, &mut |block| {
            plan.homes.extend(body.ops(block).iter().map(|&op| (op, block)));
            plan.positions.extend(body.ops(block).iter().copied().zip(0..));
        });
        plan.region(ctx, body, Body::ROOT);
        plan
    }

    /// Goes backwards, so that all uses of a vector come before its definition.
    fn region(&mut self, ctx: &Context, body: &Body, region: Region) {
        let is_vector = |&value: &Value| ctx.is::<Vector>(body.ty(value));
        for block in blocks_in_order(body, region).into_iter().rev() {
            let mut next_write = body.ops(block).len();
            for (position, &op) in body.ops(block).iter().enumerate().rev() {
                self.open.insert(block, position);
                body.regions(op).iter().for_each(|&inner| self.region(ctx, body, inner));
                let mut read_until = position;
                if let Some(result) = body.results(op).next().filter(is_vector) {
                    let uses = self.uses.get(&result).copied().unwrap_or_default();
                    match cost(body, op) {
                        Cost::Whole => {}
                        Cost::Load if uses.last > next_write => _ = self.stored.insert(result),
                        Cost::Arithmetic if uses.are_repeated => {}
                        _ => read_until = uses.last.max(position),
                    }
                }
                for value in body.inputs(op).filter(is_vector) {
                    self.note_use(body, value, block, read_until);
                }
                if !matches!(
                    body.kind(op).effect(),
                    Effect::Constant | Effect::Pure | Effect::Read | Effect::Jump
                ) {
                    next_write = position;
                }
            }
            self.open.remove(&block);
        }
    }

    fn home(&self, body: &Body, value: Value) -> Option<Block> {
        match body.def(value) {
            Def::Argument(block) => Some(block),
            Def::Result(op) => self.homes.get(&op).copied(),
            Def::Placeholder => None,
        }
    }

    fn note_use(&mut self, body: &Body, value: Value, block: Block, position: usize) {
        let home = self.home(body, value);
        let new = match home.and_then(|home| self.open.get(&home)) {
            _ if home == Some(block) => Uses { last: position, are_repeated: false },
            around => Uses { last: around.map_or(LATER, |op| op + 1), are_repeated: true },
        };
        let again =
            |old: &mut Uses| *old = Uses { last: old.last.max(new.last), are_repeated: true };
        self.uses.entry(value).and_modify(again).or_insert(new);
    }

    /// Whether `value` is loaded from memory that may change before its last use.
    pub(super) fn must_store(&self, value: Value) -> bool {
        self.stored.contains(&value)
    }

    pub(super) fn is_repeated(&self, value: Value) -> bool {
        self.uses.get(&value).is_some_and(|uses| uses.are_repeated)
    }

    /// Whether nothing reads `value` once `user` has started to run its regions, or has ended.
    pub(super) fn dies_at(&self, body: &Body, value: Value, user: Op) -> bool {
        let last = self.uses.get(&value).map(|uses| &uses.last);
        self.home(body, value).as_ref() == self.homes.get(&user)
            && last == self.positions.get(&user)
    }
}
