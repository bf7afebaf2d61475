//! Reductions, scans and products. Each result takes its terms in the order of their positions.

use plainc_ir::ops::{arith, iteration_sizes};
use plainc_ir::{AffineExpr, AffineMap, Op, OpKind, Sign, Type, Value, key};

use super::lanes::{Reading, multiply_add};
use super::{Vectors, is_vector};
use crate::expand::build::Build;
use crate::expand::sweep::Step;

/// The entries of `position` in these `dimensions`.
fn picked<T: Copy>(position: &[T], dimensions: &[usize]) -> Vec<T> {
    dimensions.iter().map(|&dimension| position[dimension]).collect()
}

/// The op `kind` on two numbers, which may be integers with a sign.
fn combined(at: &mut Build, kind: OpKind, left: Value, right: Value) -> Value {
    let ty = at.ty(left);
    let plain = if at.ctx.is_integer(ty) { at.signless(ty) } else { ty };
    let (left, right) = (at.retyped(left, plain), at.retyped(right, plain));
    let result = at.binary(kind, left, right);
    at.retyped(result, ty)
}

/// The product of `factors` as a `ty`, combined by `kind` with `total` if there is one.
fn with_product(
    at: &mut Build,
    kind: OpKind,
    factors: [Value; 2],
    total: Option<Value>,
    ty: Type,
) -> Value {
    let is_integer = at.ctx.is_integer(ty);
    let factors = factors.map(|factor| match is_integer {
        true => at.resized(factor, ty, Sign::Signed),
        false => at.convert(arith::EXTF, factor, ty),
    });
    if let Some(sum) = total.filter(|_| kind == arith::ADDF) {
        return multiply_add(at, factors, sum);
    }
    let product =
        combined(at, if is_integer { arith::MULI } else { arith::MULF }, factors[0], factors[1]);
    total.map_or(product, |total| combined(at, kind, total, product))
}

/// Where the totals of a reduction are kept.
enum Totals {
    /// There is one, which starts as this number.
    Single(Value),
    Array(Value),
}

/// Loops over `sizes`, and has `next` give a new value for the total that each position belongs to,
/// which is the one at its entries in `kept`.
fn accumulate(
    at: &mut Build,
    sizes: &[i64],
    kept: &[usize],
    totals: Totals,
    next: impl FnOnce(&mut Build, &[Value], Value) -> Value,
) -> Step {
    let array = match totals {
        Totals::Single(first) => {
            return Step::Values(at.fold_over(sizes, &[first], |at, position, total| {
                vec![next(at, position, total[0])]
            }));
        }
        Totals::Array(array) => array,
    };
    // With the result's lanes innermost, no turn has to wait for the one before.
    let (outer, inner) = kept.split_at(kept.len().saturating_sub(1));
    let mut is_kept = vec![false; sizes.len()];
    kept.iter().for_each(|&dimension| is_kept[dimension] = true);
    let reduced: Vec<usize> = (0..sizes.len()).filter(|&dimension| !is_kept[dimension]).collect();
    let order = [outer, &reduced, inner].concat();
    at.for_each(&picked(sizes, &order), |at, counters| {
        let mut position = counters.to_vec();
        order.iter().zip(counters).for_each(|(&dimension, &counter)| position[dimension] = counter);
        let total = at.read(array, &picked(&position, kept));
        let total = next(at, &position, total);
        at.write(total, array, &picked(&position, kept));
    });
    Step::GONE
}

impl Vectors<'_> {
    /// The totals of `op`, which start as its operand `index`.
    fn totals(&mut self, at: &mut Build, op: Op, index: usize) -> Totals {
        let initial = at.body.operands(op)[index];
        if !is_vector(at, initial) {
            return Totals::Single(initial);
        }
        let is_read = |array| {
            (0..at.body.operands(op).len()).any(|other| {
                other != index && self.operand(at, op, other).reading(array) != Reading::Never
            })
        };
        if self.spare_array(at, initial, op).is_some_and(is_read) {
            let array = self.lanes(at, initial).copied(at);
            self.define_array(at, at.body.result(op), array);
            return Totals::Array(array);
        }
        Totals::Array(self.array_from(at, op, index))
    }

    pub(super) fn reduction(&mut self, at: &mut Build, op: Op) -> Step {
        let source = self.operand(at, op, 0);
        let (kind, flags) = (at.combining(op, source.element), at.body.attr(op, key::FASTMATH));
        let totals = match at.body.operands(op).len() {
            1 => Totals::Single(at.neutral(kind, source.element)),
            _ => self.totals(at, op, 1),
        };
        let mut is_kept = vec![true; source.shape.len()];
        at.ints(op, key::REDUCTION_DIMS).into_iter().for_each(|it| is_kept[it as usize] = false);
        let kept: Vec<usize> = (0..is_kept.len()).filter(|&dimension| is_kept[dimension]).collect();
        accumulate(at, &source.shape, &kept, totals, |at, position, total| {
            let lane = source.lane(at, position);
            match flags.filter(|_| !at.ctx.is_integer(source.element)) {
                Some(flags) => at
                    .op(kind)
                    .attr(key::FASTMATH, flags)
                    .operands(&[total, lane])
                    .value(source.element),
                None => combined(at, kind, total, lane),
            }
        })
    }

    pub(super) fn contraction(&mut self, at: &mut Build, op: Op) -> Step {
        let (ctx, sizes) = (at.ctx, iteration_sizes(at.ctx, at.body, op));
        let maps = at.body.attr(op, key::INDEXING_MAPS).and_then(|maps| ctx.as_array(maps));
        let dimension =
            |expr: &AffineExpr| if let AffineExpr::Dim(it) = expr { *it as usize } else { 0 };
        let dimensions =
            |&map| Some(AffineMap::of(ctx, map)?.results.iter().map(dimension).collect());
        let used: Vec<Vec<usize>> =
            maps.unwrap_or_default().iter().filter_map(dimensions).collect();
        let is_reread = |side: usize| used[side].len() < sizes.len();
        let factors = [0, 1].map(|side| {
            self.operand(at, op, side).copied_if(at, |it| is_reread(side) && it.is_computed())
        });
        let mask = at.body.operands(op).get(3).map(|&mask| self.lanes(at, mask));
        let element = at.shape(at.body.result(op)).1;
        let (kind, totals) = (at.combining(op, element), self.totals(at, op, 2));
        accumulate(at, &sizes, &used[2], totals, |at, position, total| {
            let factors = [0, 1].map(|side| factors[side].lane(at, &picked(position, &used[side])));
            let next = with_product(at, kind, factors, Some(total), element);
            let Some(mask) = mask else { return next };
            let counts = mask.lane(at, position);
            at.select(counts, next, total)
        })
    }

    pub(super) fn outer_product(&mut self, at: &mut Build, op: Op) -> Step {
        let result = at.body.result(op);
        let (shape, element) = at.shape(result);
        let sides = [0, 1].map(|side| {
            self.operand(at, op, side).copied_if(at, |it| shape.len() > 1 && it.is_computed())
        });
        let (kind, has_totals) = (at.combining(op, element), at.body.operands(op).len() > 2);
        let totals = if has_totals {
            self.totals(at, op, 2)
        } else {
            Totals::Array(self.array_for(at, result))
        };
        accumulate(at, shape, &[0, 1][..shape.len()], totals, |at, position, total| {
            let factors = [sides[0].lane(at, &position[..1]), sides[1].lane(at, &position[1..])];
            with_product(at, kind, factors, has_totals.then_some(total), element)
        })
    }

    /// As in MLIR's own lowering, an inclusive scan does not use the initial values.
    pub(super) fn scan(&mut self, at: &mut Build, op: Op) -> Step {
        let int = |key| at.body.attr(op, key).and_then(|it| at.ctx.as_int(it)).unwrap_or(0);
        let (along, is_inclusive) = (int(key::REDUCTION_DIM) as usize, int(key::INCLUSIVE) != 0);
        let (source, initial) = (self.operand(at, op, 0).settled(at), self.operand(at, op, 1));
        let arrays: Vec<Value> = at.body.results(op).map(|it| self.array_for(at, it)).collect();
        let kind = at.combining(op, source.element);
        at.for_each(&initial.shape, |at, across| {
            let at_step = |step: Value| [&across[..along], &[step], &across[along..]].concat();
            let (start, one) = (at_step(at.index(0)), at.index(1));
            let first =
                if is_inclusive { source.lane(at, &start) } else { initial.lane(at, across) };
            at.write(first, arrays[0], &start);
            let mut last = vec![first];
            if source.shape[along] > 1 {
                last = at.fold_over(&[source.shape[along] - 1], &last, |at, before, total| {
                    let here = at_step(at.add(before[0], one));
                    let lane = source
                        .lane(at, &if is_inclusive { here.clone() } else { at_step(before[0]) });
                    let total = combined(at, kind, total[0], lane);
                    at.write(total, arrays[0], &here);
                    vec![total]
                });
            }
            at.write(last[0], arrays[1], across);
        });
        Step::GONE
    }
}
