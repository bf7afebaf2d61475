//! Loads, stores, transfers, gathers and scatters.

use std::rc::Rc;

use plainc_ir::ops::{Access, Layout, arith, masked_dimensions, memref, scf};
use plainc_ir::types::DYNAMIC;
use plainc_ir::{AffineExpr, Op, Sign, Type, Value, key};

use super::Vectors;
use super::lanes::{Lanes, Place, Source, Subscript, along};
use crate::expand::build::Build;
use crate::expand::compound::strides_of;
use crate::expand::sweep::Step;

/// With fewer lanes than this, a second loop without tests gains nothing.
const FAST_PATH_LANES: i64 = 4;

/// How the lanes of a vector correspond to memory.
struct Transfer {
    shape: Vec<i64>,
    place: Place,
    /// The indices of the place that must be tested, each with its limit.
    limits: Vec<(usize, Value)>,
    mask: Option<Rc<Lanes>>,
    /// What to add to the last index, for each lane.
    offsets: Option<Rc<Lanes>>,
    /// Whether the last index goes up only for the lanes that are moved.
    is_packed: bool,
}

impl Transfer {
    /// The indices of the lane at `position`, and whether it is moved.
    fn locate(&self, at: &mut Build, position: &[Value]) -> (Vec<Value>, Value) {
        let indices = self.place.indices(at, position);
        let mut tests = Vec::from_iter(self.mask.as_ref().map(|mask| mask.lane(at, position)));
        tests.extend(
            self.limits.iter().map(|&(index, limit)| at.test("slt", indices[index], limit)),
        );
        (indices, at.all(tests))
    }

    /// Whether the last lane can be inside the memref. If not, a C compiler would refuse a loop over
    /// all the lanes, even one that is never run.
    fn may_fit(&self, at: &Build) -> bool {
        let least = |subscript: &Subscript| {
            let start = at.known(subscript.start).unwrap_or(0);
            start.saturating_add(subscript.dimension.map_or(0, |it| self.shape[it] - 1))
        };
        let mut last: Vec<i64> = self.place.subscripts.iter().map(least).collect();
        if let Some(strides) = &self.place.strides {
            let terms =
                last.iter().zip(strides).map(|(index, &stride)| index.saturating_mul(stride));
            last = vec![terms.fold(0, i64::saturating_add)];
        }
        let mut pairs = last.iter().zip(at.shape(self.place.memref).0);
        pairs.all(|(&index, &size)| size == DYNAMIC || index < size)
    }

    /// Whether all lanes are moved, to neighbouring elements, where that takes just one test.
    fn is_complete(&self, at: &mut Build) -> Value {
        if self.offsets.is_none()
            && self.may_fit(at)
            && self.mask.as_ref().is_none_or(|mask| mask.is_prefix())
        {
            let last: Vec<Value> = self.shape.iter().map(|size| at.index(size - 1)).collect();
            let is_complete = self.locate(at, &last).1;
            if at.known(is_complete).is_some() || strides_of(&self.shape).0 >= FAST_PATH_LANES {
                return is_complete;
            }
        }
        at.integer(0, Type::I1)
    }

    /// Calls `turn` with the position of each lane, its indices, and whether it is moved.
    fn each_lane(
        &self,
        at: &mut Build,
        is_complete: Value,
        turn: impl Fn(&mut Build, &[Value], &[Value], Value),
    ) {
        let plainly = |at: &mut Build| {
            at.fold_over(&self.shape, &[], |at, position, _| {
                let (indices, always) = (self.place.indices(at, position), at.integer(1, Type::I1));
                turn(at, position, &indices, always);
                Vec::new()
            })
        };
        let with_tests = |at: &mut Build| {
            let initial = Vec::from_iter(self.is_packed.then(|| at.index(0)));
            at.fold_over(&self.shape, &initial, |at, position, moved| {
                let (mut indices, is_moved) = self.locate(at, position);
                if let Some(&count) = moved.first() {
                    at.named(count, "moved");
                    indices =
                        self.place.indices(at, &[&position[..position.len() - 1], moved].concat());
                }
                if let Some((offsets, last)) = self.offsets.as_ref().zip(indices.last_mut()) {
                    let offset = offsets.lane(at, position);
                    let offset = at.resized(offset, Type::INDEX, Sign::Signed);
                    *last = at.add(*last, offset);
                }
                turn(at, position, &indices, is_moved);
                let counted = |&count: &Value| {
                    let step = at.resized(is_moved, Type::INDEX, Sign::Unsigned);
                    at.add(count, step)
                };
                moved.iter().map(counted).collect()
            });
            Vec::new()
        };
        at.choose(is_complete, plainly, |at| at.seldom(with_tests));
    }
}

impl Vectors<'_> {
    /// Notes the last value of the counter of `op`, if it is a loop with constant bounds.
    pub(super) fn note_counter(&mut self, at: &Build, op: Op) {
        if at.body.kind(op) == scf::FOR
            && let [Some(first @ 0..), Some(end), Some(step @ 1..)] =
                [0, 1, 2].map(|index| at.known(at.body.operands(op)[index]))
            && first < end
        {
            let counter = at.body.args(at.body.blocks(at.body.regions(op)[0])[0])[0];
            self.last_counts.insert(counter, end - 1 - (end - 1 - first) % step);
        }
    }

    /// Whether `count` elements from `start` are sure to be among the first `size`.
    pub(super) fn fits(&self, at: &Build, start: Value, count: i64, size: i64) -> bool {
        let greatest = |value| at.known(value).or_else(|| self.last_counts.get(&value).copied());
        let last = match at.body.defining_op(start).filter(|&op| at.body.kind(op) == arith::ADDI) {
            Some(sum) => at
                .body
                .operands(sum)
                .iter()
                .try_fold(0i64, |sum, &it| sum.checked_add(greatest(it)?)),
            None => greatest(start),
        };
        size != DYNAMIC && last.is_some_and(|last| (0..=size - count).contains(&last))
    }

    pub(super) fn access(&mut self, at: &mut Build, op: Op, access: Access) -> Step {
        let operands = at.operands(op);
        let last = operands[operands.len() - 1];
        let moved = match access {
            _ if !access.writes() => at.body.result(op),
            Access::Store | Access::TransferWrite => operands[0],
            _ => last,
        };
        let (shape, element) = at.shape(moved);
        let mut transfer = self.transfer(at, op, access, shape);
        let is_complete = transfer.is_complete(at);
        let (is_plain, memory) = (at.known(is_complete) == Some(1), transfer.place.memref);
        if access.writes() {
            // The stores must not change what is still to be read.
            for part in [&mut transfer.mask, &mut transfer.offsets] {
                *part = part.take().map(|part| part.copied_if(at, Lanes::reads_memory));
            }
            let is_needed_twice = at.known(is_complete).is_none();
            let must_copy = |it: &Lanes| it.reads_memory() || (is_needed_twice && it.is_computed());
            let lanes = self.lanes(at, moved).copied_if(at, must_copy);
            transfer.each_lane(at, is_complete, |at, position, indices, is_moved| {
                at.only_if(is_moved, |at| {
                    let lane = lanes.lane(at, position);
                    at.write(lane, memory, indices);
                });
            });
            return Step::GONE;
        } else if is_plain {
            return self.give(at, op, Source::Place(transfer.place, None));
        }
        let padding = match access {
            Access::Load => at.zero(element),
            Access::TransferRead => operands[1 + at.map(op, key::PERMUTATION_MAP).dims as usize],
            _ => last,
        };
        let (padding, array) = (self.lanes(at, padding), self.array_for(at, moved));
        transfer.each_lane(at, is_complete, |at, position, indices, is_moved| {
            let within = &position[position.len() - padding.shape.len()..];
            let lane = at.choose(
                is_moved,
                |at| vec![at.read(memory, indices)],
                |at| vec![padding.lane(at, within)],
            );
            at.write(lane[0], array, position);
        });
        Step::GONE
    }

    fn transfer(&self, at: &mut Build, op: Op, access: Access, shape: &[i64]) -> Transfer {
        let operands = at.operands(op);
        let (memory, rest) = (operands[access.base()], &operands[access.base() + 1..]);
        let map = at.map(op, key::PERMUTATION_MAP);
        let is_transfer = matches!(access, Access::TransferRead | Access::TransferWrite);
        let (starts, rest) = rest.split_at(if is_transfer {
            map.dims as usize
        } else {
            rest.len() - access.trailing()
        });
        let is_gathered = matches!(access, Access::Gather | Access::Scatter);
        // The vector runs along the last dimensions, which include those of an element that was one.
        let sizes = at.shape(memory).0;
        let followed =
            |index: usize| (index + shape.len()).checked_sub(sizes.len()).filter(|_| !is_gathered);
        let mut subscripts = along(at, (0..sizes.len()).map(followed));
        for (subscript, &start) in subscripts.iter_mut().zip(starts) {
            *subscript =
                Subscript { start, dimension: subscript.dimension.filter(|_| !is_transfer) };
        }
        let mut transfer = Transfer {
            shape: shape.to_vec(),
            place: Place::new(memory, subscripts),
            limits: Vec::new(),
            mask: None,
            offsets: rest.first().filter(|_| is_gathered).map(|&offsets| self.lanes(at, offsets)),
            is_packed: matches!(access, Access::ExpandLoad | Access::CompressStore),
        };
        if !is_transfer {
            transfer.mask = rest.iter().nth_back(1).map(|&mask| self.lanes(at, mask));
            return self.across_rows(at, transfer);
        }
        if let Some(&mask) = rest.get(access.trailing()) {
            let dimensions = masked_dimensions(map);
            let count = dimensions.len().max(1);
            let subscripts = along(at, (0..count).map(|index| dimensions.get(index).copied()));
            let source = Source::View(self.lanes(at, mask), subscripts);
            transfer.mask =
                Some(Rc::new(Lanes { shape: shape.to_vec(), element: Type::I1, source }));
        }
        let in_bounds = at.ints(op, key::IN_BOUNDS);
        for (dimension, expr) in map.results.iter().enumerate() {
            let AffineExpr::Dim(index) = *expr else { continue };
            let index = index as usize;
            transfer.place.subscripts[index].dimension = Some(dimension);
            if in_bounds.get(dimension) != Some(&1)
                && !self.fits(at, starts[index], shape[dimension], sizes[index])
            {
                let mut limit =
                    at.index(if sizes[index] == DYNAMIC { index as i64 } else { sizes[index] });
                if sizes[index] == DYNAMIC {
                    limit = at.op(memref::DIM).operands(&[memory, limit]).value(Type::INDEX);
                }
                transfer.limits.push((index, limit));
            }
        }
        transfer
    }

    /// LLVM lets a load, a store or a gather run past the end of a row, which an array of arrays in
    /// C does not. Lanes that are plainly past the end of the whole memref are left out.
    fn across_rows(&self, at: &mut Build, mut transfer: Transfer) -> Transfer {
        let layout = Layout::of(at.ctx, at.ty(transfer.place.memref));
        let Some(Layout { sizes, .. }) =
            layout.filter(|it| it.is_identity && !it.sizes.contains(&DYNAMIC))
        else {
            return transfer;
        };
        let may_overrun = |(subscript, &size): (&Subscript, &i64)| match subscript.dimension {
            Some(dimension) => {
                transfer.shape[dimension] > 1
                    && !self.fits(at, subscript.start, transfer.shape[dimension], size)
            }
            None => transfer.offsets.is_some(),
        };
        if transfer.place.subscripts.iter().zip(&sizes).skip(1).any(may_overrun) {
            transfer.place = transfer.place.flat(at, &sizes);
        }
        if let Some(&size) = at.shape(transfer.place.memref).0.first()
            && !transfer.is_packed
            && !transfer.may_fit(at)
        {
            transfer.limits.push((0, at.index(size)));
        }
        transfer
    }
}
