//! The ops that move lanes from one vector to another.

use std::rc::Rc;

use plainc_ir::ops::{VectorFamily as F, arith, vector};
use plainc_ir::types::DYNAMIC;
use plainc_ir::types::builtin::Signedness;
use plainc_ir::{Dense, Op, Sign, Type, Value, key};

use super::Vectors;
use super::lanes::{Lanes, Place, Reading, Source, Subscript, along, new_array};
use crate::expand::Outcome;
use crate::expand::build::Build;
use crate::expand::compound::strides_of;
use crate::expand::sweep::Step;

/// A longer shuffle goes through a table. A shorter one is written out, so that a compiler can see
/// which instruction it is.
const MOST_PICKS: usize = 16;

/// The position of the lane with this `number` in a vector of this shape.
fn position_of(at: &mut Build, shape: &[i64], number: usize) -> Vec<Value> {
    let strides = strides_of(shape).1;
    strides
        .iter()
        .zip(shape)
        .map(|(stride, size)| at.index(number as i64 / stride % size))
        .collect()
}

/// `position`, with its last index passed through `change`. A vector of rank 0 has the index 0.
fn with_last(
    at: &mut Build,
    position: &[Value],
    change: impl FnOnce(&mut Build, Value) -> Value,
) -> Vec<Value> {
    let mut position = position.to_vec();
    let last = position.pop().unwrap_or_else(|| at.index(0));
    position.push(change(at, last));
    position
}

/// `position`, with its last index `i` made `i * factor + offset`.
fn spread(at: &mut Build, position: &[Value], factor: i64, offset: Value) -> Vec<Value> {
    with_last(at, position, |at, last| {
        let scaled = at.scaled(last, factor);
        at.add(scaled, offset)
    })
}

impl Vectors<'_> {
    pub(super) fn rearrange(&mut self, at: &mut Build, op: Op, family: F) -> Outcome<Step> {
        let (source, result) = (self.operand(at, op, 0), at.body.result(op));
        let shape = at.shape(result).0;
        let subscripts = match family {
            F::Broadcast => {
                let added = shape.len() - source.shape.len();
                let followed = |(dimension, &size)| (size > 1).then_some(added + dimension);
                let subscripts = along(at, source.shape.iter().enumerate().map(followed));
                let source = Source::View(source.settled(at), subscripts);
                return Ok(self.give(at, op, source));
            }
            F::Transpose => {
                let mut dimensions = vec![None; shape.len()];
                let order = at.ints(op, key::PERMUTATION).into_iter().enumerate();
                order.for_each(|(dimension, from)| dimensions[from as usize] = Some(dimension));
                along(at, dimensions)
            }
            F::ShapeCast => {
                let source = reshaped(at, source, shape);
                return Ok(self.give(at, op, source));
            }
            F::Insert | F::InsertSlice => return Ok(self.insert(at, op, family)),
            F::Element if at.body.kind(op) == vector::INSERTELEMENT => {
                return Ok(self.insert(at, op, family));
            }
            F::Extract | F::ExtractSlice | F::Element => self.part(at, op, family, 0, shape.len()),
            F::ToElements => {
                let source = source.settled(at);
                let count = at.body.results(op).len();
                let lane = |number| {
                    let position = position_of(at, &source.shape, number);
                    source.lane(at, &position)
                };
                return Ok(Step::Values((0..count).map(lane).collect()));
            }
            _ => return self.build_result(at, op, family).map(|()| Step::GONE),
        };
        Ok(self.give(at, op, Source::View(source, subscripts)))
    }

    /// Where a part of `rank` dimensions lies in operand `whole` of `op`.
    fn part(&self, at: &mut Build, op: Op, family: F, whole: usize, rank: usize) -> Vec<Subscript> {
        let operands = at.operands(op);
        let (shape, mut dynamic) = (at.shape(operands[whole]).0, operands[whole + 1..].iter());
        let (starts, first_followed) = match family {
            F::Element => (vec![DYNAMIC; shape.len()], shape.len()),
            F::ExtractSlice | F::InsertSlice => (at.ints(op, key::OFFSETS), shape.len() - rank),
            _ => {
                let position = at.ints(op, key::STATIC_POSITION);
                let fixed = position.len();
                (position, fixed)
            }
        };
        let mut subscripts = along(at, (0..shape.len()).map(|it| it.checked_sub(first_followed)));
        for ((subscript, start), &size) in subscripts.iter_mut().zip(starts).zip(shape) {
            // A position outside the vector gives poison, so any lane will do, but no other memory.
            subscript.start = match (start == DYNAMIC).then(|| dynamic.next()).flatten() {
                Some(&given) if at.known(given).is_none() => {
                    let (given, last) =
                        (at.resized(given, Type::INDEX, Sign::Unsigned), at.index(size - 1));
                    if self.fits(at, given, 1, size) {
                        given
                    } else {
                        at.binary(arith::MINUI, given, last)
                    }
                }
                given => {
                    at.index(given.and_then(|&it| at.known(it)).unwrap_or(start).clamp(0, size - 1))
                }
            };
        }
        subscripts
    }

    fn insert(&mut self, at: &mut Build, op: Op, family: F) -> Step {
        let (part, array) = (self.operand(at, op, 0), self.array_from(at, op, 1));
        let part = part.copied_if(at, |part| part.reading(array) != Reading::Never);
        Place::new(array, self.part(at, op, family, 1, part.shape.len())).fill(at, &part);
        Step::GONE
    }

    /// The ops that fill new arrays.
    fn build_result(&mut self, at: &mut Build, op: Op, family: F) -> Outcome {
        let operands: Vec<Rc<Lanes>> =
            at.operands(op).into_iter().map(|it| self.lanes(at, it)).collect();
        let arrays: Vec<Value> =
            at.body.results(op).map(|result| self.array_for(at, result)).collect();
        let (array, shape) = (arrays[0], at.shape(arrays[0]).0);
        match family {
            F::FromElements => {
                for (number, lane) in at.operands(op).into_iter().enumerate() {
                    let position = position_of(at, shape, number);
                    at.write(lane, array, &position);
                }
            }
            F::Interleave => at.for_each(&operands[0].shape, |at, position| {
                for (side, parity) in operands.iter().zip(0..) {
                    let (lane, parity) = (side.lane(at, position), at.index(parity));
                    let position = spread(at, position, 2, parity);
                    at.write(lane, array, &position);
                }
            }),
            F::Deinterleave => {
                let source = operands[0].clone().settled(at);
                at.for_each(shape, |at, position| {
                    for (array, parity) in arrays.into_iter().zip(0..) {
                        let parity = at.index(parity);
                        let from = spread(at, position, 2, parity);
                        let lane = source.lane(at, &from);
                        at.write(lane, array, position);
                    }
                });
            }
            F::Shuffle => self.shuffle(at, op, &operands, array),
            _ => return bitcast(at, operands[0].clone(), array),
        }
        Ok(())
    }

    fn shuffle(&mut self, at: &mut Build, op: Op, sides: &[Rc<Lanes>], array: Value) {
        let (shape, element) = at.shape(array);
        let picks: Vec<i64> = at.ints(op, key::MASK).into_iter().map(|pick| pick.max(0)).collect();
        let rows = |side: &Lanes| *side.shape.first().unwrap_or(&1);
        let copy_row = |at: &mut Build, side: &Lanes, from: Value, to: Value| {
            at.for_each(&shape[1..], |at, within| {
                let lane = side.lane(at, &[&[from], within].concat()[..side.shape.len()]);
                at.write(lane, array, &[&[to], within].concat());
            });
        };
        if picks.len() <= MOST_PICKS {
            let sides = [0, 1].map(|side| sides[side].clone().settled(at));
            for (pick, row) in picks.into_iter().zip(0..) {
                let is_second = pick >= rows(&sides[0]);
                let from = at.index(if is_second { pick - rows(&sides[0]) } else { pick });
                let to = at.index(row);
                copy_row(at, &sides[usize::from(is_second)], from, to);
            }
            return;
        }
        let both =
            new_array(at, &[&[rows(&sides[0]) + rows(&sides[1])], &shape[1..]].concat(), element);
        for (side, first) in sides.iter().zip([0, rows(&sides[0])]) {
            let mut subscripts =
                along(at, (0..shape.len()).map(|it| (it < side.shape.len()).then_some(it)));
            subscripts[0].start = at.index(first);
            Place::new(both, subscripts).fill(at, side);
        }
        let bytes = picks.iter().flat_map(|&pick| (pick as i32).to_le_bytes()).collect();
        let ty = at.ctx.tensor(&shape[..1], Type::I32);
        let table = self.items.table(at, &Dense { ty, bytes, splat: false, resource: None });
        at.for_each(&shape[..1], |at, row| {
            let pick = at.read(table, row);
            let pick = at.resized(pick, Type::INDEX, Sign::Signed);
            copy_row(at, &Lanes::own(at, both), pick, row[0]);
        });
    }
}

/// The lanes of `source` in this shape.
fn reshaped(at: &mut Build, source: Rc<Lanes>, shape: &[i64]) -> Source {
    let is_long = |size: &&i64| **size > 1;
    if source.shape.iter().filter(is_long).eq(shape.iter().filter(is_long)) {
        let mut long = (0..shape.len()).filter(|&dimension| shape[dimension] > 1);
        let subscripts =
            along(at, source.shape.iter().map(|&size| (size > 1).then(|| long.next())?));
        return Source::View(source, subscripts);
    }
    let array = source.array().unwrap_or_else(|| source.copied(at));
    let place = Place::new(array, along(at, (0..shape.len()).map(Some)));
    Source::Place(place.flat(at, shape), Some(array))
}

/// Fills `array` with the bits of `source`. They move in pieces that fit evenly into a lane of
/// either type, the low bits first.
fn bitcast(at: &mut Build, source: Rc<Lanes>, array: Value) -> Outcome {
    let (ctx, (shape, element)) = (at.ctx, at.shape(array));
    if source.element == element {
        source.store(at, array);
        return Ok(());
    }
    let widths = ctx.bit_width(source.element).zip(ctx.bit_width(element));
    let (from, to) = widths.ok_or("an index has no fixed number of bits")?;
    let piece = (1..=from.min(to)).rfind(|width| from % width == 0 && to % width == 0).unwrap_or(1);
    let [from_type, to_type, piece_type] =
        [from, to, piece].map(|it| ctx.integer(it, Signedness::Signless));
    let source = source.copied_if(at, |source| from > piece && source.is_computed());
    let shifted = |at: &mut Build, kind, bits: Value, pieces: Value| {
        let count = at.scaled(pieces, piece.into());
        if at.known(count) == Some(0) {
            return bits;
        }
        let count = at.resized(count, at.ty(bits), Sign::Unsigned);
        at.binary(kind, bits, count)
    };
    at.for_each(shape, |at, position| {
        let zero = at.zero(to_type);
        let joined = at.fold_over(&[(to / piece).into()], &[zero], |at, nth, joined| {
            let (per_lane, mut within) = (at.index((from / piece).into()), nth[0]);
            let number = spread(at, position, (to / piece).into(), nth[0]);
            let holder = with_last(at, &number, |at, number| {
                within = at.on_indices(arith::REMUI, number, per_lane);
                at.on_indices(arith::DIVUI, number, per_lane)
            });
            let lane = source.lane(at, &holder[..source.shape.len()]);
            let bits = at.retyped(lane, from_type);
            let bits = shifted(at, arith::SHRUI, bits, within);
            let bits = at.resized(bits, piece_type, Sign::Unsigned);
            let bits = at.resized(bits, to_type, Sign::Unsigned);
            let bits = shifted(at, arith::SHLI, bits, nth[0]);
            vec![if to == piece { bits } else { at.binary(arith::ORI, joined[0], bits) }]
        });
        let lane = at.retyped(joined[0], element);
        at.write(lane, array, position);
    });
    Ok(())
}
