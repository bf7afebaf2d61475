//! The ops that combine the elements along one dimension.

use plainc_ir::ops::{arith, tosa};
use plainc_ir::{AffineExpr, Cursor, Type, Value};

use super::elementwise::precise;
use super::numbers::{ADD, MULTIPLY, Numbers, signed_limits};
use super::{Layer, element_of, named_layer, rank_of};
use crate::build::Iteration::{self, Parallel, Reduction};
use crate::build::{Build, dims};

/// `parallel` loops, and then `reducing` ones.
pub(super) fn loops(parallel: usize, reducing: usize) -> Vec<Iteration> {
    [vec![Parallel; parallel], vec![Reduction; reducing]].concat()
}

/// `tensor` with its elements as `element`.
pub(super) fn with_element(c: &mut Cursor, tensor: Value, element: Type) -> Value {
    match element_of(c, tensor) == element {
        true => tensor,
        false => c.elementwise(&[tensor], element, |c, args| c.convert(args[0], element)),
    }
}

/// Adds to `start` the products of two operands, each less its zero point.
pub(super) fn sum_of_products(
    c: &mut Cursor,
    factors: [(Value, Vec<AffineExpr>); 2],
    zero_points: [Value; 2],
    start: Value,
    reducing: usize,
) -> Value {
    let (ty, rank) = (element_of(c, start), rank_of(c, start));
    let sums = c.generic(&factors, &[(start, dims(0..rank))], &loops(rank, reducing), |c, args| {
        let [left, right] = [0, 1].map(|side| c.centred(args[side], zero_points[side], ty));
        let product = c.loosely(MULTIPLY, left, right);
        vec![c.loosely(ADD, args[2], product)]
    });
    sums.last().unwrap_or(start)
}

impl Layer<'_> {
    /// What a maximum, or else a minimum, starts from.
    pub(super) fn extreme(&self, c: &mut Cursor, ty: Type, is_maximum: bool) -> Value {
        let (least, most) = signed_limits(c.ctx.bit_width(ty).unwrap_or(64));
        match c.ctx.is_integer(ty) {
            true => c.whole(if is_maximum { least } else { most }, ty),
            false if self.ignores_nan() => c.real(f64::NAN, ty),
            false => c.real(if is_maximum { f64::NEG_INFINITY } else { f64::INFINITY }, ty),
        }
    }

    /// The input, for loops over its other dimensions and then over the axis.
    fn along_axis(&self, c: &Cursor) -> (Value, Vec<AffineExpr>) {
        let last = rank_of(c, self.inputs[0]) - 1;
        let order = (0..self.axis()).chain([last]).chain(self.axis()..last);
        (self.inputs[0], dims(order))
    }

    pub(super) fn reduce(&self, c: &mut Cursor) -> Value {
        let is_rounded = matches!(self.kind, tosa::REDUCE_SUM | tosa::REDUCE_PRODUCT);
        let ty = if is_rounded { precise(c, self.element) } else { self.element };
        let (first, kinds) = match self.kind {
            tosa::REDUCE_ALL => (c.whole(1, ty), [arith::ANDI; 2]),
            tosa::REDUCE_ANY => (c.whole(0, ty), [arith::ORI; 2]),
            tosa::REDUCE_MAX => (self.extreme(c, ty, true), self.greater()),
            tosa::REDUCE_MIN => (self.extreme(c, ty, false), self.lesser()),
            tosa::REDUCE_PRODUCT => (c.whole(1, ty), MULTIPLY),
            _ => (c.whole(0, ty), ADD),
        };
        let mut kept = self.sizes.clone();
        kept.remove(self.axis());
        let (input, start) = (self.along_axis(c), c.fill(first, &kept));
        let output = (start, dims(0..kept.len()));
        let combined = c.generic(&[input], &[output], &loops(kept.len(), 1), |c, args| {
            let element = c.convert(args[0], ty);
            let combine = if is_rounded { Cursor::loosely } else { Cursor::either };
            vec![combine(c, kinds, args[1], element)]
        });
        let name = self.kind.name().trim_start_matches("tosa.");
        let combined = named_layer(c, combined.last().unwrap_or(start), name);
        let combined = with_element(c, combined, self.element);
        c.reshape(combined, &self.sizes)
    }

    pub(super) fn arg_max(&self, c: &mut Cursor) -> Value {
        let (input, rank) = (self.along_axis(c), self.sizes.len());
        let starts = [self.extreme(c, element_of(c, input.0), true), c.whole(0, self.element)];
        let outputs = starts.map(|start| (c.fill(start, &self.sizes), dims(0..rank)));
        let results = c.generic(&[input], &outputs, &loops(rank, 1), |c, args| {
            let (value, best) = (args[0], args[1]);
            let is_better = match c.is_float(value) {
                false => c.test(arith::CMPI, "sgt", value, best),
                true => {
                    // A NaN that propagates is never beaten, and one that is ignored never wins.
                    let number = if self.ignores_nan() { value } else { best };
                    let is_number = c.test(arith::CMPF, "oeq", number, number);
                    let is_greater = c.test(arith::CMPF, "ugt", value, best);
                    c.apply(arith::ANDI, is_number, is_greater)
                }
            };
            let position = c.loop_index(rank);
            let position = c.convert(position, self.element);
            vec![c.select(is_better, value, best), c.select(is_better, position, args[2])]
        });
        named_layer(c, results.last().unwrap_or(outputs[1].0), "argmax")
    }

    pub(super) fn matrix_product(&self, c: &mut Cursor) -> Value {
        let zero_points = [2, 3].map(|operand| self.single(c, operand));
        let zero = c.whole(0, precise(c, self.element));
        let start = c.fill(zero, &self.sizes);
        let factors = [(self.inputs[0], dims([0, 1, 3])), (self.inputs[1], dims([0, 3, 2]))];
        let sums = sum_of_products(c, factors, zero_points, start, 1);
        let sums = named_layer(c, sums, "matmul");
        with_element(c, sums, self.element)
    }
}
