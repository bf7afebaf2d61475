//! Writes loads, stores, conditions and loops.

use plainc_ir::ops::{memref, scf};
use plainc_ir::{Region, Type, Value};

use super::build::Build;
use super::compound::strides_of;
use crate::kernel::UNROLL;
use crate::support::Calls;

/// No machine has registers for more lanes than this, so longer nests are not unrolled.
const MOST_UNROLLED: i64 = 256;

impl Build<'_> {
    pub(super) fn read(&mut self, memref: Value, indices: &[Value]) -> Value {
        let element = self.shape(memref).1;
        self.op(memref::LOAD).operands(&[memref]).operands(indices).value(element)
    }

    pub(super) fn write(&mut self, value: Value, memref: Value, indices: &[Value]) {
        self.op(memref::STORE).operands(&[value, memref]).operands(indices).build();
    }

    /// A region of one block, which yields what `fill` gives.
    fn yielding(&mut self, fill: impl FnOnce(&mut Self) -> Vec<Value>) -> (Region, Vec<Type>) {
        let region = self.body.create_region();
        let inner = self.body.append_block(region, &[]);
        let outer = std::mem::replace(&mut self.block, inner);
        let values = fill(self);
        self.op(scf::YIELD).operands(&values).build();
        self.block = outer;
        (region, values.into_iter().map(|value| self.ty(value)).collect())
    }

    /// `scf.if`, or just the side that a constant `condition` picks.
    pub(super) fn choose(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        if let Some(holds) = self.known(condition) {
            return if holds != 0 { then(self) } else { otherwise(self) };
        }
        let ((then, types), (otherwise, _)) = (self.yielding(then), self.yielding(otherwise));
        let op = self.op(scf::IF).operands(&[condition]).results(&types);
        let op = op.region(then).region(otherwise).build();
        self.body.results(op).collect()
    }

    /// Runs what `then` builds if `condition` holds.
    pub(super) fn only_if(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let then = |at: &mut Self| {
            then(at);
            Vec::new()
        };
        self.choose(condition, then, |_| Vec::new());
    }

    /// Loops over every position in `shape`. `turn` gets the position and the carried values, which
    /// start as `initial`, and gives the next ones.
    pub(super) fn fold_over(
        &mut self,
        shape: &[i64],
        initial: &[Value],
        turn: impl FnOnce(&mut Self, &[Value], &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        const NAMES: [&str; 3] = ["lane", "row", "plane"];
        let mut types = vec![Type::INDEX];
        types.extend(initial.iter().map(|&value| self.ty(value)));
        let (mut position, mut carried, mut loops) = (Vec::new(), initial.to_vec(), Vec::new());
        let mut inner_loops = shape.iter().filter(|&&size| size != 1).count();
        let (was_unrolling, turns) = (self.unrolls, strides_of(shape).0);
        // GCC finds no vectors in a chain of numbers, nor in what leads up to it.
        self.unrolls &= initial.is_empty() && (0..=MOST_UNROLLED).contains(&turns);
        for &size in shape {
            if size == 1 {
                position.push(self.index(0));
                continue;
            }
            let (bounds, region) =
                ([0, size, 1].map(|it| self.index(it)), self.body.create_region());
            if self.unrolls {
                self.own_text(UNROLL.with(size).name());
            }
            let op = self.op(scf::FOR).operands(&bounds).operands(&carried).results(&types[1..]);
            loops.push((op.region(region).build(), self.block));
            self.block = self.body.append_block(region, &types);
            carried = self.body.args(self.block).to_vec();
            inner_loops -= 1;
            position.push(self.named(carried.remove(0), NAMES[inner_loops.min(NAMES.len() - 1)]));
        }
        carried = turn(self, &position, &carried);
        self.unrolls = was_unrolling;
        for (op, block) in loops.into_iter().rev() {
            self.op(scf::YIELD).operands(&carried).build();
            (self.block, carried) = (block, self.body.results(op).collect());
        }
        carried
    }

    /// Calls `build` for code that need not be quick.
    pub(super) fn seldom<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let was_unrolling = std::mem::take(&mut self.unrolls);
        let built = build(self);
        self.unrolls = was_unrolling;
        built
    }

    /// Loops over every position in `shape`.
    pub(super) fn for_each(&mut self, shape: &[i64], turn: impl FnOnce(&mut Self, &[Value])) {
        self.fold_over(shape, &[], |at, position, _| {
            turn(at, position);
            Vec::new()
        });
    }
}
