//! A vector becomes an array, and an op on it a loop of a fixed length, which C compilers turn back
//! into vector instructions.
//!
//! Loads, elementwise ops and changes of shape get no loop of their own where they can do without:
//! the op that needs their lanes computes them in its loop.

mod combine;
mod flow;
mod items;
mod lanes;
mod masks;
mod memory;
mod plan;
mod print;
mod rearrange;

use std::rc::Rc;

pub(super) use items::Items;
pub(super) use masks::unmask;
use plainc_ir::ops::{Access, CompositeFamily, VectorFamily as F, arith, cf, memref, scf, ub};
use plainc_ir::types::builtin::Vector;
use plainc_ir::{AttrKind, Block, Body, Context, Cursor, Family, Op, Region, Type, Value, key};
use rustc_hash::FxHashMap;

use super::build::Build;
use super::sweep::{self, Step};
use super::{Changed, Outcome, has_op};
use lanes::{Lanes, Source, new_array, on_lane};
use plan::{Plan, is_elementwise};

/// How many vectors may go into one statement, so that it stays readable.
const MOST_FUSED: usize = 16;

/// Expands the vectors of a function whose `results` were of these types. Gives its new items.
pub(super) fn expand(
    ctx: &Context,
    body: &mut Body,
    results: &[Type],
    items: Items,
    optimise: bool,
) -> Changed {
    let is_loop = |body: &Body, op| {
        matches!(body.kind(op), scf::FOR | scf::WHILE | scf::PARALLEL | scf::FORALL | cf::COND_BR)
    };
    let is_hot = optimise && has_op(body, is_loop);
    let (plan, entry) = (Plan::new(ctx, body), body.entry());
    let (lanes, targets, entries, outputs, last_counts) = Default::default();
    let mut vectors = Vectors { plan, items, lanes, targets, entries, outputs, last_counts };
    let ops = std::mem::take(body.ops_mut(entry));
    vectors.enter_function(&mut Build::new(Cursor::new(ctx, body, entry)), results);
    body.ops_mut(entry).extend(ops);
    sweep::run(ctx, body, &mut |at, op| {
        at.unrolls = is_hot;
        vectors.step(at, op)
    })?;
    Ok(vectors.items.list)
}

/// The state of expanding one function.
struct Vectors<'s> {
    plan: Plan,
    items: Items<'s>,
    lanes: FxHashMap<Value, Rc<Lanes>>,
    /// For each block that yields vectors, the arrays that they go into.
    targets: FxHashMap<Block, Vec<Value>>,
    /// For each block that branches go to, its region and the arrays of the vectors that it takes.
    entries: FxHashMap<Block, (Region, Vec<Value>)>,
    /// The parameters that the function's vector results go into.
    outputs: Vec<Value>,
    /// The last value of each loop counter whose bounds are constant.
    last_counts: FxHashMap<Value, i64>,
}

fn is_vector(at: &Build, value: Value) -> bool {
    at.ctx.is::<Vector>(at.ty(value))
}

impl Vectors<'_> {
    /// The lanes of `value`. A number is the same in all of them.
    fn lanes(&self, at: &Build, value: Value) -> Rc<Lanes> {
        self.lanes
            .get(&value)
            .cloned()
            .unwrap_or_else(|| Lanes::like(at, value, Source::Splat(value)))
    }

    fn operand(&self, at: &Build, op: Op, index: usize) -> Rc<Lanes> {
        self.lanes(at, at.body.operands(op)[index])
    }

    /// Records where the lanes of `value` come from. They are stored now if that saves work or
    /// keeps them from changing.
    fn define(&mut self, at: &mut Build, value: Value, source: Source) {
        let must_copy = |lanes: &Lanes| {
            (self.plan.must_store(value) && lanes.reads_memory())
                || (self.plan.is_repeated(value) && lanes.is_computed())
                || lanes.size() > MOST_FUSED
        };
        let lanes = Lanes::like(at, value, source).copied_if(at, must_copy);
        lanes.array().into_iter().for_each(|array| at.body.inherit_hint(array, value));
        self.lanes.insert(value, lanes);
    }

    /// Defines the only result of `op`, which may be a plain number.
    fn give(&mut self, at: &mut Build, op: Op, source: Source) -> Step {
        let result = at.body.result(op);
        if !is_vector(at, result) {
            return Lanes::like(at, result, source).lane(at, &[]).into();
        }
        self.define(at, result, source);
        Step::GONE
    }

    fn define_array(&mut self, at: &mut Build, value: Value, memref: Value) {
        self.define(at, value, Source::Array { memref, is_own: true });
    }

    /// Gives `value` a new array, for the caller to fill.
    fn array_for(&mut self, at: &mut Build, value: Value) -> Value {
        let (shape, element) = at.shape(value);
        let array = new_array(at, shape, element);
        self.define_array(at, value, array);
        array
    }

    /// The array of `value`, if `user` is the last to need it and so may change it.
    fn spare_array(&self, at: &Build, value: Value, user: Op) -> Option<Value> {
        match self.lanes.get(&value)?.source {
            Source::Array { memref, is_own: true } if self.plan.dies_at(at.body, value, user) => {
                Some(memref)
            }
            _ => None,
        }
    }

    /// An array for the result of `op` that starts as its operand `index`.
    fn array_from(&mut self, at: &mut Build, op: Op, index: usize) -> Value {
        let initial = at.body.operands(op)[index];
        let array =
            self.spare_array(at, initial, op).unwrap_or_else(|| self.lanes(at, initial).copied(at));
        self.define_array(at, at.body.result(op), array);
        array
    }

    fn step(&mut self, at: &mut Build, op: Op) -> Outcome<Step> {
        self.note_counter(at, op);
        let kind = at.body.kind(op);
        if let Family::Composite(CompositeFamily::Vector(family)) = kind.family() {
            return self.vector_op(at, op, family);
        }
        let has_vectors = at.body.inputs(op).chain(at.body.results(op)).any(|it| is_vector(at, it));
        Ok(match kind {
            _ if !has_vectors => {
                self.enter_regions(at, op);
                Step::Keep
            }
            arith::CONSTANT => {
                let source = self.constant(at, op);
                self.give(at, op, source)
            }
            ub::POISON => {
                let zero = at.zero(at.shape(at.body.result(op)).1);
                self.give(at, op, Source::Splat(zero))
            }
            memref::LOAD => self.access(at, op, Access::Load),
            memref::STORE => self.access(at, op, Access::Store),
            _ if is_elementwise(at.body, op) => self.elementwise(at, op)?,
            _ => self.pass_on(at, op)?,
        })
    }

    fn vector_op(&mut self, at: &mut Build, op: Op, family: F) -> Outcome<Step> {
        Ok(match family {
            F::Access(access) => self.access(at, op, access),
            F::Print => {
                let printed = at.body.operands(op).first().map(|&value| self.lanes(at, value));
                at.seldom(|at| print::expand(at, op, printed.as_deref(), &mut self.items))?;
                Step::GONE
            }
            F::Fma => self.elementwise(at, op)?,
            F::Step => self.give(at, op, Source::Step),
            F::CreateMask => self.give(at, op, Source::Before(at.operands(op))),
            F::ConstantMask => {
                let bounds =
                    at.ints(op, key::MASK_DIM_SIZES).into_iter().map(|it| at.index(it)).collect();
                self.give(at, op, Source::Before(bounds))
            }
            F::Reduction | F::MultiReduction => self.reduction(at, op),
            F::Scan => self.scan(at, op),
            F::Contract => self.contraction(at, op),
            F::OuterProduct => self.outer_product(at, op),
            _ => self.rearrange(at, op, family)?,
        })
    }

    fn constant(&mut self, at: &mut Build, op: Op) -> Source {
        let (ctx, element) = (at.ctx, at.shape(at.body.result(op)).1);
        let Some(AttrKind::Dense(dense)) = at.body.attr(op, key::VALUE).map(|it| ctx.attr_kind(it))
        else {
            return Source::Splat(at.zero(element));
        };
        let is_uniform =
            dense.splat || dense.element_bytes(ctx).all(|it| dense.bytes.starts_with(it));
        match dense.elements(ctx).next().filter(|_| is_uniform && ctx.byte_size(element).is_some())
        {
            Some(bits) if ctx.is_integer(element) => {
                Source::Splat(at.integer(bits as i64, element))
            }
            Some(bits) => Source::Splat(at.number(ctx.attr(AttrKind::Float(bits, element)))),
            None => Source::Array { memref: self.items.table(at, dense), is_own: false },
        }
    }

    fn elementwise(&mut self, at: &mut Build, op: Op) -> Outcome<Step> {
        let (operands, results) = (at.operands(op), at.body.results(op).collect::<Vec<_>>());
        let shape = results.first().filter(|&&it| is_vector(at, it)).map(|&it| at.shape(it).0);
        let is_condition = |index| index == 0 && at.body.kind(op) == arith::SELECT;
        let fits = |(index, &value): (usize, &Value)| match is_vector(at, value) {
            true => Some(at.shape(value).0) == shape,
            false => is_condition(index),
        };
        let Some(shape) = shape.filter(|_| operands.iter().chain(&results).enumerate().all(fits))
        else {
            return Err(format!("'{}' needs vectors of one shape", at.body.kind(op)));
        };
        let operands: Vec<_> = operands.into_iter().map(|value| self.lanes(at, value)).collect();
        if results.len() == 1 {
            return Ok(self.give(at, op, Source::Map(op, operands)));
        }
        let arrays: Vec<Value> = results.into_iter().map(|it| self.array_for(at, it)).collect();
        at.for_each(shape, |at, position| {
            let operands: Vec<Value> = operands.iter().map(|it| it.lane(at, position)).collect();
            for (lane, array) in on_lane(at, op, &operands).into_iter().zip(arrays) {
                at.write(lane, array, position);
            }
        });
        Ok(Step::GONE)
    }
}
