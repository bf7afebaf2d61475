//! `tosa.resize`.

use plainc_ir::ops::arith;
use plainc_ir::ops::tosa::Enumeration;
use plainc_ir::{Cursor, Type, Value, key};

use super::elementwise::precise;
use super::layout::generated;
use super::numbers::{ADD, MULTIPLY, Numbers, SUBTRACT};
use super::{Layer, named_layer};
use crate::build::{Build, Size};

/// Where a row or a column of the result lies in the input.
struct Sample {
    /// The indices on either side of it.
    neighbours: [Value; 2],
    /// How far it is from the first, in parts of `unit`.
    fraction: Value,
    unit: i64,
}

impl Sample {
    fn new(c: &mut Cursor, index: Value, [unit, step]: [i64; 2], offset: i64, size: Size) -> Self {
        let last = c.size_op(arith::SUBI, size, 1.into());
        let [index, last] = [index, c.size_value(last)].map(|it| c.convert(it, Type::I32));
        // An offset is at least minus one unit, so one more makes the division round down.
        let stepped = c.apply_whole(arith::MULI, index, step);
        let position = c.apply_whole(arith::ADDI, stepped, offset + unit);
        let after = c.apply_whole(arith::DIVUI, position, unit);
        let neighbours = [c.apply_whole(arith::SUBI, after, 1), after].map(|neighbour| {
            let from_first = c.apply_whole(arith::MAXSI, neighbour, 0);
            let inside = c.apply(arith::MINSI, from_first, last);
            c.convert(inside, Type::INDEX)
        });
        Self { neighbours, fraction: c.apply_whole(arith::REMUI, position, unit), unit }
    }

    fn nearest(&self, c: &mut Cursor) -> Value {
        let half = c.whole((self.unit + 1) / 2, Type::I32);
        let is_past_half = c.test(arith::CMPI, "sge", self.fraction, half);
        c.select(is_past_half, self.neighbours[1], self.neighbours[0])
    }

    /// How much each neighbour counts. Floats add up to 1, and integers to the unit.
    fn weights(&self, c: &mut Cursor, ty: Type) -> [Value; 2] {
        let (mut second, mut whole) = (c.convert(self.fraction, ty), c.whole(self.unit, ty));
        if c.is_float(second) {
            (second, whole) = (c.apply(arith::DIVF, second, whole), c.whole(1, ty));
        }
        [c.either(SUBTRACT, whole, second), second]
    }
}

impl Layer<'_> {
    pub(super) fn resize(&self, c: &mut Cursor) -> Value {
        let (image, scale, offsets) =
            (self.inputs[0], self.shape_operand(c, 1), self.shape_operand(c, 2));
        let (sizes, ty) = (c.sizes(image), precise(c, self.element));
        let resized = generated(c, &self.sizes, self.element, |c, at| {
            let [y, x] = [0, 1].map(|axis| {
                let scale = [scale[2 * axis], scale[2 * axis + 1]];
                Sample::new(c, at[1 + axis], scale, offsets[axis], sizes[1 + axis])
            });
            let pixel = |c: &mut Cursor, row, column, ty| {
                let pixel = c.extract(image, &[at[0], row, column, at[3]]);
                c.convert(pixel, ty)
            };
            if self.says(key::MODE, Enumeration::RESIZE, "NEAREST_NEIGHBOR") {
                let (row, column) = (y.nearest(c), x.nearest(c));
                return pixel(c, row, column, self.element);
            }
            let (down, across) = (y.weights(c, ty), x.weights(c, ty));
            let [first, others @ ..] = [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(row, column)| {
                let pixel = pixel(c, y.neighbours[row], x.neighbours[column], ty);
                let part = c.either(MULTIPLY, pixel, down[row]);
                c.either(MULTIPLY, part, across[column])
            });
            let sum = others.into_iter().fold(first, |sum, part| c.either(ADD, sum, part));
            c.convert(sum, self.element)
        });
        named_layer(c, resized, "resize")
    }
}
